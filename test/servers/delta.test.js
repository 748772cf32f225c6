// delta-rs reads our tables and writes to them, and we do the same with its.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, afterEach, expect, test, vi } from 'vitest'
import { toJson } from '../../src/formats/json.js'
import { field } from '../../src/formats/types.js'
import { ingest } from '../../src/index.js'
import {
  byId,
  COLUMNS,
  EVERY_TYPE,
  everyType,
  open,
  PARTITION_COLUMNS,
  rowsOf,
  SIMPLE,
  simple,
} from '../delta/tables.js'
import { scratch, writeFile } from '../support/files.js'
import { cli } from '../support/lake.js'
import { revive } from '../support/row-files.js'

const child = spawn(join(import.meta.dirname, 'lake-python'), [join(import.meta.dirname, 'delta_rs.py')], {
  stdio: ['pipe', 'pipe', 'inherit'],
})
const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
afterAll(() => child.stdin.end())
afterEach(() => vi.useRealTimers())

async function python(path, code) {
  child.stdin.write(`${JSON.stringify([path, code])}\n`)
  const { value, done } = await answers.next()
  if (done) throw new Error('delta-rs is not running. It needs Python 3.')
  const { result, error } = JSON.parse(value, revive)
  if (error) throw new Error(error)
  return result
}

const theirRows = async (path, where = 'true') =>
  byId(await python(path, `rows(select(DeltaTable(path), ${JSON.stringify(where)}))`))
const theirWrite = (path, rows, options = '') =>
  python(path, `write_deltalake(path, pa.Table.from_pylist(${toJson(rows)}), mode="append", ${options})`)
const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')
const range = (count) => [...Array(count).keys()]

/** Leaves only what a reader of the newest checkpoint needs. */
function dropOldLog(path) {
  const names = readdirSync(join(path, '_delta_log'))
  const newest = names.findLast((name) => name.includes('.checkpoint.')).slice(0, 20)
  for (const name of names) if (name.slice(0, 20) < newest) rmSync(join(path, '_delta_log', name))
}

test.each([[[]], [PARTITION_COLUMNS]])(
  'every type, partitioned by %j, in both directions',
  async (partitionColumns) => {
    const [path, copy] = [scratch(), scratch()]
    await (await open(path)).write([everyType], { fields: EVERY_TYPE, partitionColumns })
    expect(await theirRows(path)).toEqual(everyType)
    expect(byId(await python(path, 'rows(DeltaTable(path).to_pyarrow_table())'))).toEqual(everyType)

    // delta-rs does not cut the name of a folder, so it cannot partition by the long values.
    const short = partitionColumns.filter((name) => !['text', 'double'].includes(name))
    await python(path, `write_deltalake("${copy}", select(DeltaTable(path)), partition_by=${JSON.stringify(short)})`)
    const more = everyType.map((row) => ({ ...row, id: row.id + 3 }))
    await (await open(copy)).write([more], { fields: EVERY_TYPE })
    expect(await theirRows(copy)).toEqual([...everyType, ...more])
    expect(await rowsOf(copy)).toEqual([...everyType, ...more])
  },
)

test('statistics let it skip files, and never one that matches', async () => {
  const path = scratch()
  const table = await open(path)
  for (const row of everyType) await table.write([[row]], { fields: EVERY_TYPE })
  for (const name of [...PARTITION_COLUMNS, 'debt']) {
    const { kind } = EVERY_TYPE.find((column) => column.name === name).type
    const cast =
      {
        decimal: `decimal(38, ${name === 'wide' ? 10 : 3})`,
        long: 'bigint',
        string: 'varchar',
        timestamp: 'timestamp(6)',
      }[kind] ?? kind
    for (const id of [1, 2]) {
      const where = `"${name}" = cast('${COLUMNS[name][id]}' as ${cast})`
      expect([where, (await theirRows(path, where)).map((row) => row.id)]).toEqual([where, [id]])
    }
    expect(await theirRows(path, `"${name}" is null`)).toEqual([everyType[2]])
  }
  const files = await python(
    path,
    'len(list(DeltaTable(path).to_pyarrow_dataset().get_fragments(pa.compute.field("id") == 2)))',
  )
  expect(files).toBe(1)
})

test('a hundred commits and two schema changes, from the checkpoint alone and at an earlier version', async () => {
  const path = scratch()
  const table = await open(path)
  const wall = EVERY_TYPE.find(({ name }) => name === 'wall')
  const rows = range(105).map((id) => ({
    id,
    text: `p${id % 3}`,
    score: id >= 50 ? id : null,
    wall: id >= 75 ? COLUMNS.wall[2] : null,
  }))
  for (const row of rows) {
    const fields = [...SIMPLE, field('score', 'int'), wall].slice(0, 2 + (row.id >= 50) + (row.id >= 75))
    await table.write([[row]], { fields, partitionColumns: ['text'], txn: { appId: 'app', version: row.id } })
  }
  expect(await python(path, 'select(DeltaTable(path, version=33)).shape')).toEqual([34, 2])
  expect(await python(path, 'len(list(DeltaTable(path).history()))')).toBe(105)
  dropOldLog(path)
  expect(await theirRows(path)).toEqual(rows)
  expect(await theirRows(path, 'score > 102')).toEqual(rows.slice(103))
  expect(await python(path, 'DeltaTable(path).transaction_version("app")')).toBe(104)
})

test('overwrites, with expired files and commits removed', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 86_400_000 })
  const path = scratch()
  const table = await open(path)
  for (const id of range(35)) {
    vi.advanceTimersByTime(600_000)
    await table.write([simple(id, id + 1)], { fields: SIMPLE, mode: 'overwrite' })
  }
  expect(readdirSync(join(path, '_delta_log'))[0]).toMatch(/^0+30\./)
  expect(await theirRows(path)).toEqual(simple(34, 35))
  expect(await python(path, 'rows(select(DeltaTable(path, version=30)))')).toEqual(simple(30, 31))
  await table.write([], { fields: SIMPLE, mode: 'overwrite' })
  expect(await theirRows(path)).toEqual([])
})

test('our progress outlasts its appends, compaction, checkpoint, log cleaning and vacuum', async () => {
  const path = scratch()
  await theirWrite(path, simple(0), 'name="mine", configuration={"delta.logRetentionDuration": "interval 0 seconds"}')
  const table = await open(path)
  await table.write([simple(1)], { fields: SIMPLE, txn: { appId: 'app', version: 7 } })
  await theirWrite(path, simple(2))
  await python(
    path,
    `t = DeltaTable(path)
     t.optimize.compact()
     t.vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
     t.create_checkpoint()
     t.cleanup_metadata()`,
  )
  expect(readdirSync(join(path, '_delta_log'))).not.toContain(`${'0'.repeat(19)}1.json`)
  expect((await open(path)).progress('app')).toBe(7)
  for (let id = 3; id < 15; id++) await table.write([simple(id)], { fields: SIMPLE })
  dropOldLog(path)
  expect(await theirRows(path)).toEqual(simple(...range(15)))
  expect(await python(path, 'DeltaTable(path).metadata().name')).toBe('mine')
})

test('small integers, and a change feed that shows our commits', async () => {
  const path = scratch()
  const first = 'pa.table({"id": pa.array([0], pa.int8()), "text": ["row 0"]})'
  await python(path, `write_deltalake(path, ${first}, configuration={"delta.enableChangeDataFeed": "true"})`)
  await (await open(path)).write([simple(1)], { fields: SIMPLE })
  expect(await theirRows(path)).toEqual(simple(0, 1))
  await (await open(path)).write([simple(2)], { fields: SIMPLE.with(0, field('id', 'int')), mode: 'overwrite' })
  const feed = 'pa.table(DeltaTable(path).load_cdf(starting_version=2).read_all())'
  const changes = byId(await python(path, `${feed}.select(["id", "_change_type"]).to_pylist()`))
  expect(changes.map((change) => change._change_type)).toEqual(['delete', 'delete', 'insert'])
})

test.each([
  ['deletionVectors', 'set_table_properties({"delta.enableDeletionVectors": "true"})'],
  ['checkConstraints', 'add_constraint({"positive": "id >= 0"})'],
])('a table of its with %s is refused by name', async (feature, change) => {
  const path = scratch()
  await theirWrite(path, simple(0))
  await python(path, `DeltaTable(path).alter.${change}`)
  await expect(open(path)).rejects.toMatchObject({ code: 'unsupported', message: expect.stringContaining(feature) })
})

test('counts by state stay right as CSV files arrive, through kills, restarts and a correction', async () => {
  const [incoming, path] = [scratch(), scratch()]
  const sql = 'SELECT state, count(id) FROM source GROUP BY state'
  const args = ['ingest', incoming, '--to', path, '--sink', 'delta', '--output-mode', 'complete', '--sql', sql]
  const files = new Map()
  const drop = (name, states) => {
    files.set(name, states)
    writeFile(join(incoming, `${name}.csv`), `id,state\n${states.map((state, id) => `${id},${state}\n`).join('')}`)
  }
  for (const round of range(4)) {
    for (const n of range(6)) drop(`${round}-${n}`, ['CA', 'NY', 'WA', 'CA'].slice(0, 1 + ((round + n) % 4)))
    const watcher = spawn(process.execPath, [CLI, ...args, '--trigger', '1ms', '--conf', 'maxFilesPerTrigger=1'])
    const exit = once(watcher, 'exit')
    await Promise.race([once(watcher.stdout, 'data'), exit])
    await sleep(round * 70)
    watcher.kill('SIGKILL')
    expect(await exit).toEqual([null, 'SIGKILL'])
  }
  drop('0-0', ['TX'])
  expect(await cli([...args, '--conf', 'maxFilesPerTrigger=2'])).toMatchObject({ status: 0 })
  const expected = {}
  for (const state of [...files.values()].flat()) expected[state] = (expected[state] ?? 0) + 1
  const counts = await python(path, 'rows(select(DeltaTable(path)))')
  expect(counts.map(({ state, count_id }) => [state, count_id]).sort()).toEqual(Object.entries(expected).sort())
})

test('a rewritten file replaces its rows after its checkpoint, and is refused after its compaction', async () => {
  const [incoming, path] = [scratch(), scratch()]
  const load = (contents) => {
    for (const [name, ids] of Object.entries(contents))
      writeFile(join(incoming, `${name}.json`), ids.map((id) => `{"id":${id}}\n`).join(''))
    return ingest(incoming, path, { sink: 'delta' })
  }
  await load({ a: [1, 2], b: [3] })
  await load({ c: [4] })
  await python(path, 'DeltaTable(path).create_checkpoint()')
  dropOldLog(path)
  await load({ a: [5] })
  expect(await theirRows(path)).toEqual([{ id: 3 }, { id: 4 }, { id: 5 }])
  await python(path, 'DeltaTable(path).optimize.compact()')
  await expect(load({ b: [6] })).rejects.toThrow(/another engine has rewritten/)
  expect(await theirRows(path)).toEqual([{ id: 3 }, { id: 4 }, { id: 5 }])
})
