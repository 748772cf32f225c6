import { spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  appendFileSync,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { DeltaTable } from '../../src/delta/table.js'
import { TableConfig } from '../../src/hudi/config.js'
import { History } from '../../src/hudi/timeline/history.js'
import { encodeCommit } from '../../src/hudi/timeline/records.js'
import { Timeline } from '../../src/hudi/timeline/timeline.js'
import { ingest, openTable } from '../../src/index.js'
import { Checkpoint } from '../../src/ingest/checkpoint/checkpoint.js'
import { CheckpointFiles } from '../../src/ingest/checkpoint/files.js'
import { LocalSource } from '../../src/ingest/find/local.js'
import { openStorage } from '../../src/storage/location.js'
import { MemoryBucket } from '../storage/memory-bucket.js'
import { filesUnder, scratch, writeFile } from '../support/files.js'
import { readData, unordered } from '../support/rows.js'
import { readJsonLines, setUp } from './set-up.js'

const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')
const COUNTS = 'SELECT state, count(id) FROM source GROUP BY state'
const WAIT = { timeout: 60_000, interval: 20 }
const numbered = (count, content = (n) => `{"n":${n}}\n`) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.json`, content(n)]))
const numbers = async (rows) => (await rows()).map(({ n }) => n).sort((a, b) => a - b)
const upTo = (count) => [...Array(count).keys()]

test('triggers and limits cut the backlog into batches', async () => {
  const batches = async (options) => {
    const sizes = []
    await setUp({ sink: 'delta' }).run(numbered(5), { ...options, onBatch: ({ files }) => sizes.push(files) })
    return sizes
  }
  const conf = { 'cloudFiles.maxFilesPerTrigger': 2 }
  expect(await batches({ trigger: 'available-now', conf })).toEqual([2, 2, 1])
  expect(await batches({ trigger: 'once', conf })).toEqual([5])
  expect(await batches({ conf: { 'cloudFiles.maxBytesPerTrigger': '20b' } })).toEqual([3, 2])
  await expect(batches({ trigger: 'often' })).rejects.toThrow(/not a trigger/)
})

test('a watcher takes a file that is renamed into place once, waits for a cut one, and stops when told', async () => {
  const { incoming, drop, run, rows, warnings } = setUp({ sink: 'delta' })
  const [stop, whole] = [new AbortController(), gzipSync('{"n":2}')]
  const running = run({ 'part.json.tmp': '{"n":', 'first.json': '{"n":0}' }, { trigger: '20ms', signal: stop.signal })
  await expect.poll(() => numbers(rows), WAIT).toEqual([0])
  drop({ 'part.json.tmp': '{"n":1}', 'new/cut.json.gz': whole.subarray(0, -4) })
  renameSync(join(incoming, 'part.json.tmp'), join(incoming, 'part.json'))
  await expect.poll(() => warnings.join(), WAIT).toMatch(/not a whole gzip file/)
  drop({ 'new/cut.json.gz': whole })
  await expect.poll(() => numbers(rows), WAIT).toEqual([0, 1, 2])
  stop.abort()
  expect(await running).toMatchObject({ files: 3, records: 3 })
})

test('a file that has just been written does not wait for the next trigger', async () => {
  const { drop, run, rows } = setUp()
  const stop = new AbortController()
  drop({ 'new.json': '{"n":1}' })
  // The file is in the midst of being written when the first trigger looks at it.
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now())
  const running = run({}, { trigger: '1h', signal: stop.signal })
  await sleep(500).finally(() => clock.mockRestore())
  await expect.poll(() => numbers(rows), WAIT).toEqual([1])
  stop.abort()
  expect(await running).toMatchObject({ batches: 1 })
})

test('polls find a change in place among more files than one of them looks at', async () => {
  const folder = scratch()
  for (let n = 0; n < 5100; n++) writeFileSync(join(folder, `${n}`), 'a')
  const source = LocalSource.ofFolder(folder, { entersFolder: () => true, takesFile: () => true })
  const names = (await source.poll()).map(({ name }) => name)
  const changed = [names[0], names.at(-1)]
  await sleep(20)
  for (const name of changed) {
    const { atime, mtime } = statSync(join(folder, name))
    utimesSync(writeFile(join(folder, name), 'b'), atime, mtime)
  }
  const polls = [await source.poll(), await source.poll(), await source.poll()]
  expect(polls.map((files) => files.map(({ name }) => name))).toEqual([[changed[0]], [changed[1]], []])
})

test('a file that vanishes or fails part-way leaves no row, and the others are loaded', async () => {
  const { incoming, run, rows } = setUp()
  const onProgress = () => rmSync(join(incoming, '1.json'), { force: true })
  const files = { ...numbered(3), '2.json': Buffer.from('{"n":2,"more":1}\n{"n":"\xe9"}', 'latin1') }
  await expect(run(files, { onProgress })).rejects.toThrow(/2.json, line 2.*The other 1 file/)
  expect(await rows()).toEqual([{ n: 0 }])
  expect(await run({}, { conf: { ignoreCorruptFiles: true } })).toMatchObject({ files: 0, unchangedFiles: 1 })
})

test('of a file that grows, only the new lines are taken', async () => {
  for (const sink of ['hudi', 'delta']) {
    const { incoming, run, rows } = setUp({ sink })
    await run({ '1.json': '{"n":0}\nbad\n' })
    appendFileSync(join(incoming, '1.json'), '{"n":1}\n')
    expect([await run(), await numbers(rows)]).toMatchObject([{ records: 1, badRecords: 0 }, [0, 1]])
  }
})

test.each([
  ['1.log', 'a\rb\rc', '\nd\n'],
  ['1.log', 'a\nb', '\rc\n'],
  ['1.log', 'a\nb\r', '\nc\r\n'],
  ['1.csv', 'h\n1', '\r2\n'],
  ['1.csv', 'h\r1', '\r2\r'],
  ['1.json', '{\n', '  "n": 1\n}\n'],
])('%s with %j and then %j gives the rows of one load', async (name, first, added) => {
  const options = name.endsWith('log') ? { format: 'text' } : {}
  const [grown, whole] = [setUp(options), setUp(options)]
  const other = { [name.replace('1', '0')]: name.endsWith('json') ? '{"n":0}' : 'h\n0\n' }
  await grown.run({ ...other, [name]: first })
  appendFileSync(join(grown.incoming, name), added)
  await grown.run()
  await whole.run({ ...other, [name]: first + added })
  expect(unordered(await grown.rows())).toEqual(unordered(await whole.rows()))
})

test('a CSV file that was read in the middle of a quoted cell is read whole again', async () => {
  const { incoming, run, rows } = setUp()
  await run({ '1.csv': 'a,b\n1,x\n2,"y\nz\n' })
  appendFileSync(join(incoming, '1.csv'), '"\n3,w\n')
  await run()
  expect((await rows()).map(({ b }) => b)).toEqual(['x', 'y\nz\n', 'w'])
})

test("a job's own settings carry over, and a new checkpoint location is a new stream", async () => {
  const { table, incoming, drop, run, rows, warnings } = setUp({ sink: 'delta' })
  drop({ ...numbered(1), 'other.csv': 'n\n9' })
  const conf = { 'hoodie.deltastreamer.source.dfs.root': incoming, pathGlobFilter: '*.json', checkpointLocation: 'a' }
  for (const files of [1, 0]) expect(await ingest([], table, { sink: 'delta', conf })).toMatchObject({ files })
  await run({}, { conf: { ...conf, checkpointLocation: 'b', 'cloudFiles.useNotifications': true } })
  expect(warnings).toEqual(['cloudFiles.useNotifications has no effect in lakesearch.'])
  const later = { conf: { checkpointLocation: 'c', 'cloudFiles.includeExistingFiles': false, allowOverwrites: false } }
  expect(await run({}, later)).toMatchObject({ files: 0 })
  await run({ '0.json': '{"n":7}', '1.json': '{"n":1}' }, later)
  expect(await numbers(rows)).toEqual([0, 0, 1])
})

test('a folder, a glob and a file in an object store, beside their table', async () => {
  const { root } = new MemoryBucket()
  const [bucket, table] = [openStorage(root), `${root}/in/table`]
  const files = { 'day=1/a.csv': 'n\n1\n', 'day=2/b.json.gz': gzipSync('{"n":"2"}'), '_temporary/c.csv': 'n\n9\n' }
  for (const [name, content] of Object.entries(files)) await bucket.put(`in/${name}`, content)
  expect(await ingest(`${root}/in/*/*.csv`, table)).toMatchObject({ files: 1 })
  expect(await ingest(`${root}/in`, table)).toMatchObject({ files: 1, unchangedFiles: 1 })
  expect(await readData(table)).toMatchObject([
    { n: '1', day: '1' },
    { n: '2', day: '2' },
  ])
  expect(await ingest(`${root}/in/day=1/a.csv`, table)).toMatchObject({ files: 0 })
  await bucket.put('in/day=1/a.csv', 'n\n3\n')
  expect(await ingest(`${root}/in/day=1/a.csv`, table)).toMatchObject({ updated: 1 })
})

describe('a file that is rewritten', () => {
  test('replaces its rows in Delta, unless another engine has moved them', async () => {
    const { table, run, rows } = setUp({ sink: 'delta', partitionBy: 'p' })
    await run({ 'a.csv': 'p,n\nx,1\ny,2\n', 'b.csv': 'p,n\nx,3\n', 'c.csv': 'p,n\nx,4\n' })
    await run({ 'b.csv': 'p,n\nx,3\ny,5\n' })
    expect(await run({ 'b.csv': 'p,n,more\nz,6,m\n' })).toMatchObject({ inserted: 1 })
    expect(await numbers(rows)).toEqual(['1', '2', '4', '6'])
    await run({ 'a.csv': 'p,n\n' })
    expect(await numbers(rows)).toEqual(['4', '6'])

    const other = await DeltaTable.open(openStorage(table))
    await other.write([await rows()], { fields: other.fields, mode: 'overwrite' })
    await expect(run({ 'c.csv': 'p,n\nx,7\n', 'd.csv': 'p,n\nx,8\n' })).rejects.toThrow(
      /c.csv has changed.*another engine/,
    )
    expect(await numbers(rows)).toEqual(['4', '6', '8'])
    await run({ 'd.csv': 'p,n\nx,8\nx,9\n', 'e.csv': 'p,n\nx,10\n' }, { operation: 'insert_overwrite_table' })
    await run()
    expect(await numbers(rows)).toEqual(['6', '7', '8', '9', '10'])
  })

  test('is not inserted again into a keyed table, and is done with once it is upserted', async () => {
    const { run, rows } = setUp({ key: 'k', operation: 'insert' })
    await run({ 'a.csv': 'k,n\nx,1\n' })
    await expect(run({ 'a.csv': 'k,n\nx,2\n' })).rejects.toThrow(/would repeat its rows.*--operation upsert/)
    await run({}, { operation: 'upsert' })
    expect([await run(), await numbers(rows)]).toMatchObject([{ unchangedFiles: 1 }, ['2']])
  })
})

describe('the checkpoint', () => {
  test('goes back with a rollback, outlasts archival by another engine, and is not guessed if it is damaged', async () => {
    const { table, run, rows } = setUp({ operation: 'insert', key: 'n' })
    await run(numbered(1))
    const { instant } = await run(numbered(2))
    const opened = await openTable(table)
    await opened.rollback({ instant })
    expect(await run()).toMatchObject({ files: 1, unchangedFiles: 1 })

    // A commit as Spark makes one, without the pointer, and then its archiver.
    await opened.upsert([{ n: 2 }])
    await opened.close()
    const storage = openStorage(table)
    const timeline = await Timeline.load(storage, await TableConfig.load(storage))
    const last = timeline.path(timeline.lastCommit.files.completed)
    const { partitionToWriteStats, extraMetadata } = await timeline.metadata(timeline.lastCommit)
    await storage.put(
      last,
      encodeCommit('UPSERT', Object.values(partitionToWriteStats).flat(), { schema: extraMetadata.schema }),
    )
    const old = timeline.instants.filter(({ time }) => time < timeline.lastCommit.time)
    await (await History.load(timeline)).append(old)
    for (const archived of old) await timeline.remove(archived, ['requested', 'inflight', 'completed'])
    expect([await run(), await numbers(rows)]).toMatchObject([{ files: 0, unchangedFiles: 2 }, upTo(3)])

    const folder = join(table, '.hoodie/.aux/lakesearch/default')
    for (const name of readdirSync(folder)) if (name.endsWith('.ledger')) writeFileSync(join(folder, name), 'junk')
    await expect(run()).rejects.toThrow(/record of loaded files.*is damaged/)
  })

  test('stays a few files, and drops the attempts that were never committed', async () => {
    const files = new CheckpointFiles(openStorage(scratch()), 'stream')
    const entry = (n) => new Map([[`file ${n}`, { stamp: '', size: 0, sha1: String(n), records: n, rows: n }]])
    let checkpoint = Checkpoint.empty(files)
    for (const n of upTo(30)) {
      if (n % 10 === 0) await checkpoint.stage(entry(99), { bad: [] })
      checkpoint = await checkpoint.stage(entry(n), { bad: [] })
    }
    const rival = await checkpoint.stage(entry(99), { bad: [] })
    await checkpoint.tidy([])
    const reopen = ({ pointer }) => Checkpoint.empty(files).refresh(async () => pointer)
    const { ledger } = await reopen(checkpoint)
    expect([...upTo(30), 99].map((n) => ledger.get(`file ${n}`)?.rows)).toEqual([...upTo(30), undefined])
    expect((await reopen(rival)).ledger.get('file 99').rows).toBe(99)
    expect((await files.list()).length).toBeLessThanOrEqual(10)
  })
})

describe('SQL', () => {
  test.each(['delta', 'hudi'])('keeps a %s table of counts current, across restarts and corrections', async (sink) => {
    const { table, incoming, run, rows } = setUp({ sink, sql: COUNTS, outputMode: 'complete' })
    const counts = async () => Object.fromEntries((await rows()).map(({ state, count_id }) => [state, count_id]))
    await run({ '1.csv': 'id,state\n1,CA\n2,CA\n3,NY\n', '2.csv': 'ID;State\n4;WA\n' })
    rmSync(join(incoming, '1.csv'))
    await run({ '3.csv': 'id,state,age\nA5,NY,30\n' })
    expect(await counts()).toEqual({ CA: 2, NY: 2, WA: 1 })
    await run({ '2.csv': 'id,state\n4,CA\n' })
    expect(await counts()).toEqual({ CA: 3, NY: 2 })
    await expect(run({}, { sql: 'SELECT count(*) FROM source' })).rejects.toThrow(/another query/)
    if (sink === 'hudi') return
    for (const name of filesUnder(table)) if (name.endsWith('.state')) writeFileSync(join(table, name), 'junk')
    await expect(run({ '4.csv': 'id,state\n6,CA\n' })).rejects.toThrow(/result so far, is damaged.*checkpointLocation/)
  })

  test('transforms each batch, reads the text that it computes with as numbers, and replaces a changed file', async () => {
    const { run, rows } = setUp({ sql: 'SELECT zip, n * 2 AS n FROM source WHERE n > 9' })
    expect(await run({ '0.csv': 'zip,n\n0,1\n' })).toMatchObject({ inserted: 0 })
    await run({ '1.csv': 'zip,n\n1,10\n2,9\n3,11\n', '2.csv': 'zip,n\n4,12\n' })
    await run({ '1.csv': 'zip,n\n005,13\n' })
    expect(await rows()).toEqual([
      { zip: '005', n: 26 },
      { zip: '4', n: 24 },
    ])
    await expect(run({}, { sql: COUNTS })).rejects.toThrow(/--output-mode complete/)
  })

  test('numbers and times in CSV are not compared as text, whatever words and fractions come among them', async () => {
    const sql = 'SELECT sum(n) AS total, max(n) AS most, max(ts) AS latest, max(price) AS price FROM source'
    const { run, rows, warnings } = setUp({
      sink: 'delta',
      sql,
      outputMode: 'complete',
      conf: { maxFilesPerTrigger: 1 },
    })
    await expect(run({ '0.csv': 'other\n1\n' })).rejects.toThrow(/Referenced column "n"/)
    const result = await run({
      '1.csv': 'n,ts,price\n9,2024-01-31 10:00,$9\n10,2024-01-31T09:00:00-05:00,$10\nn/a,,\n',
      '2.csv': 'n\n100.5\nlots\n',
    })
    expect(result).toMatchObject({ files: 3, rescued: 2 })
    expect(await rows()).toEqual([{ total: 119.5, most: 100.5, latest: '2024-01-31T14:00:00.000000Z', price: '$9' }])
    expect(warnings.join()).toMatch(/compares "price" as text/)
  })

  test('a row of the result that cannot be stored is set aside, unless all are so', async () => {
    const { run, rows } = setUp({ key: 'k', sql: 'SELECT k FROM source' })
    await expect(run({ '0.csv': 'k,n\n,1\n' })).rejects.toThrow(/The key "k" is null/)
    expect([await run({ '1.csv': 'k,n\nx,2\n' }), await rows()]).toMatchObject([{ badRecords: 1 }, [{ k: 'x' }]])
  })

  test('a watcher waits for a column, and Delta has room for a later fraction', async () => {
    const { drop, run, rows, warnings } = setUp({ sink: 'delta', sql: 'SELECT n FROM source WHERE n > 5' })
    const stop = new AbortController()
    const running = run({ '0.csv': 'other\n1\n' }, { trigger: '20ms', signal: stop.signal })
    await expect.poll(() => warnings.join(), WAIT).toMatch(/wait for one that has the column/)
    drop({ '1.csv': 'n\n10\n' })
    await expect.poll(() => numbers(rows), WAIT).toEqual([10])
    drop({ '2.csv': 'n\n7.5\n' })
    await expect.poll(() => numbers(rows), WAIT).toEqual([7.5, 10])
    stop.abort()
    expect(await running).toMatchObject({ files: 3 })
  })
})

describe.each([
  ['hudi', ['--operation', 'insert', '--key', 'n'], { operation: 'insert', key: 'n' }],
  ['delta', ['--sink', 'delta'], { sink: 'delta' }],
])('exactly once into %s', (_, flags, options) => {
  test('with two loaders', async () => {
    const { drop, run, rows } = setUp(options)
    drop(numbered(6))
    const results = await Promise.all([2, 3].map((files) => run({}, { conf: { maxFilesPerTrigger: files } })))
    expect([results[0].files + results[1].files, await numbers(rows)]).toEqual([6, upTo(6)])
  })

  test('through kills, and a signal ends a watcher cleanly', async () => {
    const { folder, table, incoming, drop, run, rows } = setUp(options)
    const bad = join(folder, 'bad')
    drop(numbered(16, (n) => `{"n":${n}}\nbad ${n}\n`))
    const settings = ['--conf', 'cloudFiles.maxFilesPerTrigger=1', '--conf', `badRecordsPath=${bad}`]
    for (const signal of ['SIGKILL', 'SIGKILL', 'SIGKILL', 'SIGTERM']) {
      const child = spawn(process.execPath, [
        CLI,
        'ingest',
        incoming,
        '--to',
        table,
        '--trigger',
        '1ms',
        ...flags,
        ...settings,
      ])
      const exit = once(child, 'exit')
      drop({ [`${signal}${child.pid}.json`]: '' })
      await Promise.race([once(child.stdout, 'data'), exit])
      await sleep(Math.random() * 60)
      child.kill(signal)
      expect(await exit).toEqual(signal === 'SIGTERM' ? [0, null] : [null, signal])
    }
    await run({}, { conf: { badRecordsPath: bad } })
    expect(await numbers(rows)).toEqual(upTo(16))
    const names = existsSync(bad) ? readdirSync(bad).filter((name) => name.endsWith('.jsonl')) : []
    const records = names.flatMap((name) => readJsonLines(join(bad, name))).map(({ record }) => record)
    expect(records.sort()).toEqual(
      upTo(16)
        .map((n) => `bad ${n}`)
        .sort(),
    )
  })
})

test('a temporary folder that is missing fails the load, and is not taken for a file that has gone', async () => {
  const { folder, run, rows } = setUp()
  await run({ 'a.json': '{"n":0}' })
  const large = { 'b.json': `${JSON.stringify({ n: 1, text: 'x'.repeat(1 << 20) })}\n`.repeat(10) }
  for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, join(folder, 'missing'))
  onTestFinished(() => vi.unstubAllEnvs())
  for (const options of [{}, { operation: 'insert_overwrite_table' }, { sql: 'SELECT * FROM source' }])
    await expect(run(large, options)).rejects.toThrow(/No temporary file can be made in .*missing. Set TMPDIR/)
  expect(await rows()).toEqual([{ n: 0 }])
})
