import { cpSync, existsSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { TableConfig } from '../../src/hudi/config.js'
import { createTable, openIndex, openTable, updateIndex, watchIndex } from '../../src/index.js'
import { openStorage } from '../../src/storage/location.js'
import { filesUnder, fingerprint, scratch, writeFile } from '../support/files.js'
import { FOUR, lake, texts } from '../support/lake.js'
import { random } from '../support/random.js'
import { readTable } from '../support/rows.js'
import { randomQuery, randomText } from '../support/text.js'

const segmentFiles = (indexPath) => filesUnder(indexPath).filter((name) => /^segment=.*parquet$/.test(name))

afterEach(() => vi.useRealTimers())

describe('the smallest example', () => {
  test('finds its documents', async () => {
    const { ids } = await lake(FOUR)
    expect(await ids('eat')).toEqual(['3', '1'])
    expect((await ids('i had food today and coffee and banana')).sort()).toEqual(['1', '2', '4'])
  })

  test('has an index row keyed by the hash of each keyword', async () => {
    const { indexPath, index } = await lake(FOUR)
    expect(index.analyze('I was eating')).toEqual([{ keyword: 'eat', hash: '5037579567001233479' }])
    const table = await openTable(indexPath)
    expect(await table.get('5037579567001233479')).toMatchObject([
      { keyword: 'eat', keyword_hash: '5037579567001233479', document_count: 2, document_ids: ['1', '3'] },
    ])
    expect(await table.info()).toMatchObject({
      version: 9,
      key: ['keyword_hash'],
      metadataPartitions: ['column_stats', 'files', 'record_index'],
    })
  })
})

describe('following the table', () => {
  test.each([
    ['no other change', []],
    ['a later commit', [{ _id: '2', text: 'other', at: 2, revision: 2 }]],
  ])('a row that wins because the ordering field was changed is indexed, with %s', async (_, later) => {
    const rows = [
      { _id: '1', text: 'first', at: 1, revision: 2 },
      { _id: '2', text: 'other', at: 1, revision: 1 },
    ]
    const { table, update, ids } = await lake(rows, {}, { tableType: 'mor', ordering: 'at' })
    await table.upsert([{ _id: '1', text: 'second', at: 2, revision: 1 }])
    await update()
    expect([await ids('first'), await ids('second')]).toEqual([[], ['1']])

    const storage = openStorage(table.location)
    await (await TableConfig.load(storage)).with({ 'hoodie.table.ordering.fields': 'revision' }).save(storage)
    await table.upsert(later)
    expect(await table.get('1')).toMatchObject([{ text: 'first' }])
    await update()
    expect([await ids('first'), await ids('second')]).toEqual([['1'], []])
  })

  test('a run reports what changed, and with no change writes nothing', async () => {
    const { table, update, ids, indexPath } = await lake(FOUR)
    await table.upsert([
      { _id: '3', text: 'pasta' },
      { _id: '5', text: 'eating soup' },
    ])
    await table.delete([{ _id: '1' }])
    expect(await update()).toMatchObject({ inserted: 1, updated: 1, deleted: 1, documents: 4 })
    expect([await ids('eat'), await ids('pasta'), await ids('pizza broccoli')]).toEqual([['5'], ['3'], []])
    const before = fingerprint(indexPath)
    expect(await update()).toMatchObject({ inserted: 0, updated: 0, deleted: 0 })
    expect(fingerprint(indexPath)).toEqual(before)
  })

  test('rows that only moved are not indexed again, and still join', async () => {
    const { table, update, index, indexPath } = await lake(FOUR, {}, { conf: { 'hoodie.parquet.small.file.limit': 0 } })
    await table.upsert([{ _id: '0', text: 'zucchini' }])
    await update()
    const keywords = (await readTable(indexPath)).length
    await table.cluster({ conf: { 'hoodie.clustering.plan.strategy.sort.columns': 'text' } })
    expect(await update()).toMatchObject({ inserted: 0, updated: 0, deleted: 0 })
    expect(await readTable(indexPath)).toHaveLength(keywords)
    expect((await index.search('pizza')).hits[0].document).toEqual(FOUR[2])
  })

  test('slices that have not changed are not read', async () => {
    const { table, tablePath, update } = await lake(
      [{ _id: '1', part: 'old', text: 'one' }],
      {},
      { partitionBy: 'part' },
    )
    await table.upsert([{ _id: '2', part: 'new', text: 'two' }])
    writeFile(
      join(
        tablePath,
        filesUnder(tablePath).find((name) => /^part=old.*parquet$/.test(name)),
      ),
      'not Parquet',
    )
    expect(await update()).toMatchObject({ inserted: 1, documents: 2 })
  })

  test('an overwrite leaves only its rows', async () => {
    const { table, update, ids } = await lake(texts('word a', 'word b'))
    await table.write([{ _id: 'c', text: 'word c' }], { operation: 'insert_overwrite' })
    await update()
    expect(await ids('word')).toEqual(['c'])
  })

  test('after the cleaner and archival have passed the checkpoint, it reconciles and says so', async () => {
    const conf = {
      'hoodie.clean.commits.retained': 1,
      'hoodie.keep.min.commits': 2,
      'hoodie.keep.max.commits': 3,
      'hoodie.metadata.compact.max.delta.commits': 2,
    }
    const { table, update, ids, index } = await lake(texts('word', 'word', 'word'), {}, { conf })
    const { asOf } = await table.info()
    await table.delete([{ _id: '2' }])
    for (let i = 0; i < 6; i++) await table.upsert([{ _id: '3', text: `word v${i}` }])
    expect((await table.info()).timeline.map(({ instant }) => instant)).not.toContain(asOf)
    const warnings = []
    expect(await update({ onWarning: (message) => warnings.push(message) })).toMatchObject({
      inserted: 0,
      updated: 1,
      deleted: 1,
    })
    expect([await ids('word'), await ids('v5'), (await index.search('word')).behind]).toEqual([['1', '3'], ['3'], 0])
    expect(warnings).toEqual([expect.stringContaining('reconciled')])
  })

  test('a commit that began earlier and completes later is indexed, once', async () => {
    const { table, tablePath, update, ids } = await lake(
      texts('word'),
      {},
      { conf: { 'hoodie.parquet.small.file.limit': 0, 'hoodie.metadata.enable': false } },
    )
    const { instant: slow } = await table.upsert([{ _id: 'a', text: 'word' }])
    const { instant: quick } = await table.upsert([{ _id: 'b', text: 'word' }])
    const completed = filesUnder(tablePath).find((name) => name.includes(`timeline/${slow}_`))
    renameSync(join(tablePath, completed), join(tablePath, 'held'))
    await update()
    expect(await ids('word')).toEqual(['1', 'b'])
    renameSync(join(tablePath, 'held'), join(tablePath, `.hoodie/timeline/${slow}_${BigInt(quick) + 10_000n}.commit`))
    expect(await update()).toMatchObject({ inserted: 1, updated: 0, asOf: slow })
    expect(await ids('word')).toEqual(['1', 'a', 'b'])
  })

  test('one key in two partitions is two documents', async () => {
    const rows = ['a', 'b'].map((tenant) => ({ _id: '1', tenant, text: `word of ${tenant}` }))
    const { table, update, index } = await lake(
      rows,
      { fields: 'text' },
      { partitionBy: 'tenant', conf: { 'hoodie.index.type': 'BLOOM' } },
    )
    const found = async () =>
      (await index.search('word')).hits.map(({ partition, document }) => [partition, document.text]).sort()
    expect(await found()).toEqual([
      ['tenant=a', 'word of a'],
      ['tenant=b', 'word of b'],
    ])
    await table.delete([{ _id: '1', tenant: 'a' }])
    await update()
    expect(await found()).toEqual([['tenant=b', 'word of b']])
  })

  test('a repeated key gives one hit, chosen again when a copy goes, with a warning', async () => {
    const { table, update, index } = await lake(texts('word first'))
    const { instant } = await table.write([{ _id: '1', text: 'word second' }], { operation: 'bulk_insert' })
    const warnings = []
    await update({ onWarning: (message) => warnings.push(message) })
    expect((await index.search('word')).hits.map(({ document }) => document.text)).toEqual(['word second'])
    expect(warnings).toEqual([expect.stringContaining('more than once')])
    await table.rollback({ instant })
    await update()
    expect((await index.search('word')).hits.map(({ document }) => document.text)).toEqual(['word first'])
  })

  test('a table that is dropped and written anew is followed', async () => {
    const { tablePath, update, index } = await lake(texts('old one', 'old two'))
    rmSync(tablePath, { recursive: true })
    await (await createTable(tablePath)).upsert(texts('new one'))
    expect(await update()).toMatchObject({ updated: 1, deleted: 1 })
    expect((await index.search('old new')).hits.map(({ document }) => document.text)).toEqual(['new one'])
  })

  test('a lake that is copied joins its own table', async () => {
    const { folder } = await lake(FOUR)
    const copy = join(scratch(), 'a copy')
    cpSync(folder, copy, { recursive: true })
    rmSync(folder, { recursive: true })
    expect((await (await openIndex(join(copy, 'inverted_index'))).search('pizza')).hits[0].document).toEqual(FOUR[2])
  })

  test('watching runs after each commit until it is stopped', async () => {
    const { table, tablePath, indexPath } = await lake(FOUR)
    const stop = new AbortController()
    const runs = []
    const watching = watchIndex(tablePath, indexPath, {
      signal: stop.signal,
      pollMs: 5,
      onRun: (run) => runs.push(run),
    })
    await vi.waitFor(() => expect(runs).toHaveLength(1), 10_000)
    await table.upsert([{ _id: '9', text: 'late' }])
    await vi.waitFor(() => expect(runs[1]).toMatchObject({ inserted: 1, documents: 5 }), 10_000)
    stop.abort()
    await watching
  })

  test('indexers that run at once leave one right index', async () => {
    const { table, tablePath, indexPath, index, ids } = await lake(texts('word', 'word', 'word'))
    await table.delete([{ _id: '2' }])
    await table.upsert([{ _id: '4', text: 'word' }])
    const runs = await Promise.all(
      [{ merge: true }, {}, {}].map((options) => updateIndex(tablePath, indexPath, options)),
    )
    await index.refresh()
    expect([await ids('word'), runs.map(({ inserted }) => inserted).sort()]).toEqual([
      ['1', '3', '4'],
      [0, 0, 1],
    ])
  })
})

describe('segments', () => {
  test('are merged by themselves, and their files go once no reader can need them', async () => {
    const { table, update, ids, indexPath } = await lake(texts('word'))
    let run
    for (let i = 0; i < 12; i++) {
      await table.upsert([{ _id: `n${i}`, text: 'word' }])
      run = await update()
      expect(run.segments).toBeLessThan(4)
    }
    expect(segmentFiles(indexPath).length).toBeGreaterThan(12)
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11 * 60_000 })
    await update()
    expect(segmentFiles(indexPath)).toHaveLength(run.segments)
    expect(filesUnder(indexPath).filter((name) => name.includes('record-index-'))).toHaveLength(run.segments)
    expect(await ids('word')).toHaveLength(13)
  })

  test('a reader whose segment was cleaned moves on to the latest commit', async () => {
    const { table, tablePath, indexPath } = await lake(texts('word', 'word'))
    const stale = await openIndex(indexPath, { refreshMs: Infinity })
    await table.delete([{ _id: '1' }])
    await updateIndex(tablePath, indexPath, { merge: true })
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11 * 60_000 })
    await updateIndex(tablePath, indexPath)
    expect((await stale.search('word')).hits.map(({ id }) => id)).toEqual(['2'])
  })

  test('worker threads build and merge what one thread does', async () => {
    const rng = random(1)
    const rows = rng.list(30_000, () => ({
      _id: `d${rng.int(1e9)}`,
      text: `${randomText(rng, 70)} r${rng.int(30_000)}`,
    }))
    const { tablePath, folder, index, update } = await lake(rows, { workers: 2 })
    expect((await index.info()).segments).toBe(2)
    const phases = []
    await updateIndex(tablePath, join(folder, 'one'), { workers: 1, onProgress: (progress) => phases.push(progress) })
    expect(phases.at(-1)).toEqual({
      phase: 'indexing',
      done: (await index.info()).documents,
      total: (await index.info()).documents,
    })
    const one = await openIndex(join(folder, 'one'))
    for (const merge of [false, true]) {
      expect((await update({ merge })).segments).toBe(merge ? 1 : 2)
      for (const query of rng.list(30, () => randomQuery(rng))) {
        const [a, b] = [await index.search(query), await one.search(query)]
        expect([a.hits, a.total], query).toEqual([b.hits, b.total])
      }
    }
  })

  test('documents without any words are documents too', async () => {
    const { table, update, ids } = await lake([
      { _id: '1', text: '' },
      { _id: '2', text: null },
      { _id: '3', text: '...' },
    ])
    expect(await ids('anything')).toEqual([])
    await table.upsert([{ _id: '2', text: 'anything' }])
    expect(await update({ merge: true })).toMatchObject({ updated: 1, documents: 3 })
    expect(await ids('anything')).toEqual(['2'])
    await table.delete([{ _id: '1' }, { _id: '2' }, { _id: '3' }])
    expect(await update()).toMatchObject({ deleted: 3, documents: 0, segments: 0 })
    expect(await ids('anything')).toEqual([])
  })
})

describe('settings', () => {
  const rows = [{ _id: 'key', title: 'Running', text: 'the body', secret: 'hidden', year: 1999 }]

  test('by default the string columns other than the key are searched and shown', async () => {
    const { index, ids } = await lake(rows)
    expect([await ids('key'), await ids('hidden'), await ids('runs')]).toEqual([[], ['key'], ['key']])
    expect(Object.keys((await index.search('body')).hits[0].document)).toEqual(['_id', 'title', 'text', 'secret'])
  })

  test('hits show no more than the index was told to', async () => {
    const { index } = await lake(rows, { fields: 'text', return: 'year' })
    expect((await index.search('body')).hits[0].document).toEqual({ _id: 'key', text: 'the body', year: 1999 })
    await expect(index.search('body', { fields: ['secret'] })).rejects.toThrow(/does not show a column "secret"/)
  })

  test('without a language nothing is stemmed or stripped', async () => {
    const { ids } = await lake(rows, { language: 'none' })
    expect([await ids('run'), await ids('RUNNING'), await ids('+the +absent'), await ids('the absent')]).toEqual([
      [],
      ['key'],
      [],
      ['key'],
    ])
  })

  test('a change is refused without a rebuild, which is one commit and keeps the other settings', async () => {
    const { update, ids, index, indexPath } = await lake(rows, { fields: 'text', return: 'year' })
    for (const change of [{ fields: 'title' }, { fields: 'text^2' }, { return: '*' }, { language: 'none' }]) {
      await expect(update(change)).rejects.toThrow(/--rebuild/)
    }
    await update({ fields: ['text'], language: 'english' })
    await update({ fields: 'title', rebuild: true })
    expect([await ids('body'), await ids('run'), (await index.info()).columns]).toEqual([
      [],
      ['key'],
      ['_id', 'title', 'year'],
    ])
    expect((await (await openTable(indexPath)).info()).timeline.map(({ action }) => action)).toEqual([
      'commit',
      'replacecommit',
    ])
  })

  test.each([
    [{ fields: 'nope' }, /no column "nope".*title/],
    [{ fields: 'year' }, /holds long values/],
    [{ fields: 'text^x' }, /not a field/],
    [{ fields: 'text,text' }, /twice/],
    [{ return: 'nope' }, /no column "nope"/],
    [{ language: 'klingon' }, /not a language/],
    [{ workers: 0 }, /workers/],
    [{ feilds: 'text' }, /Unknown option "feilds"/],
  ])('%j is refused, and no index is made', async (options, message) => {
    const { tablePath, folder } = await lake(rows)
    await expect(updateIndex(tablePath, join(folder, 'other'), options)).rejects.toThrow(message)
    expect(existsSync(join(folder, 'other'))).toBe(false)
  })

  test('a location that holds something else is left alone', async () => {
    const { tablePath, indexPath, folder } = await lake(rows)
    const other = await lake(rows)
    writeFile(join(folder, 'notes/todo.txt'), 'keep')
    const before = [fingerprint(folder), fingerprint(other.folder)]
    await expect(updateIndex(tablePath, other.tablePath, { rebuild: true })).rejects.toThrow(/not a search index/)
    await expect(updateIndex(tablePath, join(folder, 'notes'))).rejects.toThrow(/holds other files/)
    await expect(updateIndex(tablePath, join(tablePath, 'index'))).rejects.toThrow(/inside its table/)
    await expect(updateIndex(other.tablePath, indexPath)).rejects.toThrow(/follows the table at/)
    await expect(updateIndex(join(folder, 'missing'), indexPath)).rejects.toThrow(/no Hudi table at/)
    await expect((await openTable(indexPath)).upsert([{ keyword_hash: '1' }])).rejects.toThrow(/is a search index/)
    await expect(openIndex(tablePath)).rejects.toThrow(/not a search index/)
    expect([fingerprint(folder), fingerprint(other.folder)]).toEqual(before)
  })
})
