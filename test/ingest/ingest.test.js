import { copyFileSync, existsSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { ingest, openTable } from '../../src/index.js'
import { fingerprint, writeFile, writeJsonLines } from '../support/files.js'
import { readData, readTable } from '../support/rows.js'
import { setUp } from './set-up.js'

const ROWS = [
  { _id: 'a', text: 'café “quoted” {[', n: 1 },
  { _id: 'b', text: 'two\nlines \\', n: 2 },
]
const LINES = ROWS.map((row) => JSON.stringify(row))

describe('JSON as people save it', () => {
  test.each([
    ['no final line end', LINES.join('\n')],
    ['Windows line ends', `${LINES.join('\r\n')}\r\n`],
    ['old Mac line ends', `${LINES.join('\r')}\r`],
    ['empty and blank lines', `\n\n${LINES.join('\n \t\n\n')}\n\n`],
    ['a byte-order mark', `\ufeff${LINES.join('\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${LINES.join('\r\n')}`, 'utf16le')],
    ['a comma after each line', `${LINES.join(',\n')},\n`],
    ['a comma after the last line only', `${LINES.join('\n')},`],
    ['the tail of an array', `${LINES.join(' , \n')}]\n`],
    ['mixed line ends', `\r\n${LINES.join('\r')}\n`],
    ['an array', JSON.stringify(ROWS)],
    ['an indented array', JSON.stringify(ROWS, null, 2)],
    ['indented objects', ROWS.map((row) => JSON.stringify(row, null, 2)).join('\n')],
    ['names in another case', `${LINES[0]}\n${LINES[1].replace('"text"', '"Text"').replace('_id', '_ID')}`],
  ])('%s', async (_, content) => {
    const { table, load } = setUp()
    await load(content)
    expect(await readData(table)).toEqual(ROWS)
  })

  test.each(['{"data": [{"a":1},\n{"a":2},\n{"a":3}]}', '{"data":[\n{"a":1},\n{"a":2},\n{"a":3}\n]}\n'])(
    'an object whose list has an item on each line is one record: %j',
    async (content) => {
      const { load, rows } = setUp()
      await load(content)
      expect(await rows()).toEqual([{ data: [{ a: 1 }, { a: 2 }, { a: 3 }] }])
    },
  )

  test.each(['{"a":2,', '{"a":"x},', '{"a'])('among lines with commas, %s is the only bad one', async (bad) => {
    const { load, rows } = setUp()
    const { badRecords } = await load(`{"a":"{"},\n${bad}\n{"a":"3"},\n${bad}`)
    expect([badRecords, await rows()]).toEqual([2, [{ a: '{' }, { a: '3' }]])
  })

  test('gzip, and an encoding that is named', async () => {
    const { table, load } = setUp()
    await load(gzipSync(LINES.join('\n')), {}, 'rows.jsonl.gz')
    const latin = Buffer.from('{"_id":"c","text":"caf\xe9 \x80"}', 'latin1')
    await expect(load(latin)).rejects.toThrow(/line 1: the bytes are not valid utf-8.*--encoding/)
    await load(latin, { encoding: 'windows-1252' })
    expect(await readData(table)).toEqual([...ROWS, { _id: 'c', text: 'café €', n: null }])
  })

  test('records of any size, across the reads of a file', async () => {
    const rows = [3, 3_000_000, 5, 1_048_570, 7].map((length, i) => ({
      _id: String(i),
      text: 'é"\\'.repeat(length / 3),
    }))
    for (const content of [rows.map((row) => JSON.stringify(row)).join('\n'), JSON.stringify(rows)]) {
      const { table, load } = setUp()
      await load(content)
      expect(await readData(table)).toEqual(rows)
    }
  })
})

test('values keep their exact types', async () => {
  const { table, load } = setUp()
  await load(
    `{"_id":9223372036854775807,"min":-9223372036854775808,"safe":12,"whole":2.0,"tiny":1e-300,"zip":"00123","flag":false,"huge":123456789012345678901234567890,"fine":0.12345678901234567890123,"list":[1,null,9007199254740993],"nested":{"a":{"b":[]},"__proto__":1.50},"nothing":null}`,
  )
  const [row] = await readData(table)
  expect(row).toEqual({
    _id: 9223372036854775807n,
    min: -9223372036854775808n,
    safe: 12,
    whole: 2,
    tiny: 1e-300,
    zip: '00123',
    flag: false,
    huge: '123456789012345678901234567890',
    fine: '0.12345678901234567890123',
    list: [1, null, 9007199254740993n],
    nested: JSON.parse('{"a":{"b":[]},"__proto__":1.5}'),
    nothing: null,
  })
  const opened = await openTable(table)
  expect((await opened.info()).columns.slice(0, 4).map(({ type }) => type)).toEqual(['long', 'long', 'long', 'double'])
  expect(await opened.get('9223372036854775807')).toHaveLength(1)
})

const FAIL_FAST = { conf: { mode: 'FAILFAST' } }

describe('bad input names its cause and leaves the table as it was', () => {
  test.each([
    ['{"_id":"c"}\n{"_id":"d",\n{"_id":"e"}', FAIL_FAST, /input1.jsonl, line 2: The record is not valid JSON/],
    ['{"_id":"c"}\n\n{"_id":null}', FAIL_FAST, /line 3: The key "_id" is null/],
    ['{"text":"x"}', {}, /line 1: The key "_id" is null, empty or missing/],
    ['{"_id":"c"}\n{"_id":"d","a":[{"b":1}]', FAIL_FAST, /line 2: .*Expected ',' or '}'/],
    ['{"_id":"c"}\n17', FAIL_FAST, /line 2: The record is not an object/],
    ['{"_id":7}', {}, /line 1: The column "_id" holds string values, and 7 does not fit/],
    [`{"_id":"c","x":${'['.repeat(20_000)}1${']'.repeat(20_000)}}`, {}, /nested more than/],
    [`{"_id":"${'k'.repeat(9000)}"}`, {}, /key is longer than/],
    ['[{"_id":"c"},\n{"_id":', {}, /line 2: the record is not valid JSON/],
    ['{"_id":"c"}', { key: 'text' }, /The key of the table.* is "_id", not "text"/],
    ['{"_id":"c"}', { partitionBy: 'n' }, /partitioning/],
    ['{"_id":"c"}', { operation: 'merge' }, /not an operation/],
    ['{"_id":"c"}', { kye: '_id' }, /Unknown option "kye"/],
  ])('%#', async (content, options, message) => {
    const { table, load } = setUp()
    await load(LINES.join('\n'))
    const before = fingerprint(table)
    await expect(load(content, options)).rejects.toThrow(message)
    expect(fingerprint(table)).toEqual(before)
  })

  test.each([
    ['{"_id":"a"}\nnonsense', FAIL_FAST, /line 2/],
    ['{"text":"a"}\n{"_id":"b"}', {}, /the first record has none/],
    ['{"_id":"a"}', { key: 'nope' }, /"nope" is null, empty or missing/],
    ['{"_id":"a"}', { partitionBy: 'nope' }, /"nope" is in no record/],
    ['{"_id":"a"}', { ordering: 'nope' }, /"nope" does not exist/],
    ['{"_id":"a"}', { operation: 'delete' }, /no Hudi table/],
    ['\n', {}, /no records/],
  ])('and makes no table: %j %j', async (content, options, message) => {
    const { folder, load } = setUp()
    await expect(load(content, options)).rejects.toThrow(message)
    expect(existsSync(join(folder, 'lake'))).toBe(false)
  })

  test('a source that is not there', async () => {
    const { folder, table } = setUp()
    await expect(ingest(join(folder, 'nope.jsonl'), table)).rejects.toThrow(/There is no file or folder/)
    await expect(ingest(join(folder, '*.jsonl'), table)).rejects.toThrow(/No file matches/)
  })
})

describe('files', () => {
  test('a glob enters a temporary folder only if it names it', async () => {
    const { folder, table } = setUp()
    writeFile(join(folder, '_in/day1/rows.json'), LINES[0])
    writeFile(join(folder, '_in/_temporary/0/rows.json'), LINES[1])
    await ingest(join(folder, '_in/**/*.json'), table)
    expect(await readData(table)).toEqual([ROWS[0]])
    await ingest(join(folder, '_in/_temp*/*/*.json'), table)
    expect(await readData(table)).toEqual(ROWS)
  })

  test('a glob that matches a folder takes all that is in it', async () => {
    const { folder, table } = setUp()
    writeFile(join(folder, 'in/day1/deep/rows.json'), LINES[0])
    writeFile(join(folder, 'in/other/rows.json'), LINES[1])
    await ingest(join(folder, 'in/day*'), table)
    expect(await readData(table)).toEqual([ROWS[0]])
  })

  test('a delete adds none of the columns of its file', async () => {
    const { table, load } = setUp()
    await load(LINES.join('\n'))
    await load('_id,why\nb,old\n', { operation: 'delete' }, 'gone.csv')
    expect(await readData(table)).toEqual([ROWS[0]])
  })

  test('folders, globs and URIs; later names win, and temporary files are left out', async () => {
    const { folder, table } = setUp()
    for (const day of [9, 10]) writeJsonLines(join(folder, `in/day${day}.json`), [{ _id: 'a', day }])
    writeJsonLines(join(folder, 'in/deeper/more.ndjson'), [{ _id: 'b', day: 1 }])
    for (const name of ['.hidden.json', '_temporary/part.json', 'copy.json.tmp'])
      writeFile(join(folder, 'in', name), '{"half')
    expect(await ingest(join(folder, 'in/*.json'), pathToFileURL(table).href)).toMatchObject({ files: 2, inserted: 1 })
    expect(await ingest(folder, table)).toMatchObject({ files: 1, unchangedFiles: 2 })
    expect(await readData(table)).toEqual([
      { _id: 'a', day: 10 },
      { _id: 'b', day: 1 },
    ])
  })

  test('a corrected file is loaded, an unchanged one is not, and a copy adds no duplicates', async () => {
    const { folder, table, load } = setUp()
    await load('{"_id":"a","v":1}', {}, 'day1.json')
    utimesSync(join(folder, 'day1.json'), 1, 1)
    expect(await ingest(folder, table)).toMatchObject({ files: 0, unchangedFiles: 1, instant: null })
    expect(await load('{"_id":"a","v":2}', {}, 'day1.json')).toMatchObject({ updated: 1 })
    copyFileSync(join(folder, 'day1.json'), join(folder, 'day2.json'))
    await ingest(folder, table)
    expect(await readData(table)).toEqual([{ _id: 'a', v: 2 }])
    expect(await ingest(join(folder, 'day1.json'), table, { operation: 'delete' })).toMatchObject({ deleted: 1 })
  })

  test('without a key, rows are keyed by file and number, and a changed file replaces its own', async () => {
    const { table, load } = setUp()
    await load('{"id":1,"v":"a"}\n{"id":1,"v":"b"}\n{"id":1,"v":"c"}', {}, 'one.json')
    await load('{"id":1,"v":"d"}', {}, 'two.json')
    await load('{"id":1,"v":"e"}', {}, 'one.json')
    expect((await readData(table)).map(({ v }) => v).sort()).toEqual(['d', 'e'])
  })

  test('an overwrite reads all its inputs every time', async () => {
    const { folder, table } = setUp()
    for (let i = 0; i < 2501; i++) {
      writeJsonLines(join(folder, `in/${i}.json`), [{ _id: i }])
      if (i >= 2499) await ingest(join(folder, 'in'), table, { operation: 'insert_overwrite_table' })
    }
    expect(await readData(table)).toHaveLength(2501)
  })

  test('loaders that race take each file once', async () => {
    const { folder, table } = setUp()
    const file = writeJsonLines(join(folder, 'rows.json'), ROWS)
    const results = await Promise.all([1, 2, 3].map(() => ingest(file, table, { operation: 'insert' })))
    expect([results.map(({ files }) => files).sort(), await readData(table)]).toEqual([[0, 0, 1], ROWS])
  })

  test('partitions are hive-style, stay inside the table, and a key that changes partition moves', async () => {
    const { table, load } = setUp()
    await load('{"_id":"a","p":"../../x"}\n{"_id":"b","p":null}\n{"_id":"c","p":"IN"}', { partitionBy: 'p' })
    await load('{"_id":"c","p":"US"}')
    expect((await readTable(table)).map((row) => [row._id, row._hoodie_partition_path])).toEqual([
      ['a', 'p=..%2F..%2Fx'],
      ['c', 'p=US'],
      ['b', 'p=__HIVE_DEFAULT_PARTITION__'],
    ])
  })
})
