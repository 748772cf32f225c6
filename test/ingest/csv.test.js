import { statSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { parse } from 'csv-parse/sync'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Content } from '../../src/ingest/read/content.js'
import { CsvScanner } from '../../src/ingest/read/csv-scanner.js'
import { readFile } from '../../src/ingest/read/read-file.js'
import { splitSettings } from '../../src/ingest/settings.js'
import { scratch, writeFile } from '../support/files.js'
import { setUp } from './set-up.js'

async function read(content, conf = {}, name = 'rows.csv') {
  const path = writeFile(join(scratch(), name), content)
  const { settings } = splitSettings(Object.entries(conf))
  const found = []
  await readFile(new Content({ path, name, size: statSync(path).size }, settings.encoding), 'csv', settings, {
    header() {},
    warn() {},
    record: (record) => found.push(record),
    reject: (line, _, text) => found.push(`${line}: ${text}`),
  })
  return found
}

const ROWS = [
  { id: '00123', name: 'Zoë "Z"', note: 'a,b;c\nd' },
  { id: '2', name: 'Al' },
]
const CLEAN = 'id,name,note\n00123,"Zoë ""Z""","a,b;c\nd"\n2,Al,\n'
const separatedBy = (mark) => CLEAN.replace(/,(?!b)/g, mark)

describe('CSV as people save it', () => {
  test.each([
    ['clean', CLEAN],
    ['semicolons', separatedBy(';')],
    ['tabs', separatedBy('\t')],
    ['bars', separatedBy('|')],
    ['a space after each comma', separatedBy(', ')],
    ["Excel's line that names the separator", `sep=;\r\n${separatedBy(';')}`],
    ['Windows line ends and a byte-order mark', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['old Mac line ends', CLEAN.replaceAll('\n', '\r')],
    ['UTF-16', Buffer.from(`\ufeff${separatedBy('\t')}`, 'utf16le')],
    ['no final line end', CLEAN.trimEnd()],
    ['empty rows', `\n,,\n${CLEAN.replace('\n2', '\n\n , ,\n2')},,\n`],
    ['a title', `People\n${CLEAN}`],
    ['a title padded with separators', `People;;\n;;\n${separatedBy(';')}`],
    ['a title with a comma, set apart', `People, 2024\nFrom the registry\n\n${CLEAN}`],
    ['names in capitals', CLEAN.replace('id,name', 'ID,Name')],
    ['spaces around the names', CLEAN.replace('id,name,note', ' id ,name , note')],
    ['a separator at the end of each row', CLEAN.replace(/(note|d"|Al,)\n/g, '$1,\n')],
    ['the header again', CLEAN.replace('\n2', '\nid,name,note\n2')],
    ['empty cells left off', CLEAN.replace('Al,', 'Al')],
  ])('%s', async (_, content) => expect(await read(content)).toEqual(ROWS))

  test.each([
    [
      'a;b\n1,5;2,5\n3,5;4,5\n',
      {},
      [
        { a: '1,5', b: '2,5' },
        { a: '3,5', b: '4,5' },
      ],
    ],
    ['name\nAl\n"Bo, Jr"\nx;y\n', {}, [{ name: 'Al' }, { name: 'Bo, Jr' }, { name: 'x;y' }]],
    [',name\n0,Al\n', {}, [{ _c0: '0', name: 'Al' }]],
    ['1,2\n', { header: false }, [{ _c0: '1', _c1: '2' }]],
    ['1,2\n', { header: false, schema: 'x INT, y INT' }, [{ x: '1', y: '2' }]],
    ['x,y\nz\na::b\n1::NA\n#2::3\n', { sep: '::', skipRows: 2, nullValue: 'NA', comment: '#' }, [{ a: '1' }]],
    ['a,b\n"x\\"y\\\\","c:\\d"\n', { escape: '\\' }, [{ a: 'x"y\\', b: 'c:\\d' }]],
    ['a,b\n"x,5" pipe\n', { quote: '' }, [{ a: '"x', b: '5" pipe' }]],
    [Buffer.from('a,b\n\x80,\xe9\n', 'latin1'), { encoding: 'cp1252' }, [{ a: '€', b: 'é' }]],
    [
      'a,b\n1,"open\n2,x\n3,"y"\n4,5,6\n7,z\nTotal\n',
      {},
      ['2: 1,"open', { a: '2', b: 'x' }, { a: '3', b: 'y' }, '5: 4,5,6', { a: '7', b: 'z' }, '7: Total'],
    ],
    ['a,b\n1,"x\n2,y"\n', { multiLine: false }, ['2: 1,"x', { a: '2', b: 'y"' }]],
  ])('%j %j', async (content, conf, rows) => expect(await read(content, conf)).toEqual(rows))

  test.each([
    ['a;b|c\n1;2|3\n', /separator could be ";" or "\|"/],
    ['People, 2024\na,b,c\n1,2,3\n', /line 1: the header has 2 cell\(s\), but most rows have 3.*skipRows=1/],
    ['1,2\n3,4\n', /header=true or header=false/],
    ['Who,,What\nid,name,n\n1,Al,2\n', /could be a header too.*skipRows=1/],
    ['a_b,A b\n1,2\n', /"a_b" and "a b" stand for the same column/],
    [Buffer.from('a,b\n1,\xe9\n', 'latin1'), /line 2: the bytes are not valid utf-8.*--encoding/],
    [Buffer.from('a,b\n1,2\n', 'utf16le'), /--encoding/],
  ])('what is ambiguous is refused: %j', (content, message) => expect(read(content)).rejects.toThrow(message))

  test('gzip, and cells across the reads of a file', async () => {
    const rows = [3, 700_000, 5, 262_140, 7].map((length, i) => ({ id: String(i), text: 'é"\n'.repeat(length) }))
    const content = `id,text\n${rows.map(({ id, text }) => `${id},"${text.replaceAll('"', '""')}"`).join('\n')}`
    expect(await read(content)).toEqual(rows)
    expect(await read(gzipSync(content), {}, 'rows.csv.gz')).toEqual(rows)
  })

  test('headers in another case or script meet the same columns', async () => {
    const { run, rows } = setUp()
    await run({
      '1.csv': '_id,first_name,名前,住所,café\na,Al,x,y,z\n',
      '2.csv': '_ID;First Name;住所;CAFE\nb;Bo;w;v\n',
    })
    expect(await rows()).toEqual([
      { _id: 'a', first_name: 'Al', u540du524d: 'x', u4f4fu6240: 'y', cafe: 'z' },
      { _id: 'b', first_name: 'Bo', u540du524d: null, u4f4fu6240: 'w', cafe: 'v' },
    ])
  })
})

test('the scanner agrees with csv-parse, wherever its input is cut', () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab ,;"\né€😀\\'), maxLength: 6 })
  const table = fc.array(fc.array(fc.tuple(cell, fc.boolean()), { minLength: 2, maxLength: 4 }), { maxLength: 6 })
  const marks = [fc.constantFrom(',', ';', '€'), fc.constantFrom('\n', '\r\n'), fc.constantFrom('"', '\\')]
  const property = fc.property(
    table,
    ...marks,
    fc.integer({ min: 1, max: 40 }),
    (rows, separator, lineEnd, escapeMark, step) => {
      const spell = ([text, isQuoted]) =>
        isQuoted || /[,;€"\n]/.test(text)
          ? `"${text.replace(/["\\]/g, (mark) => (mark === '"' || mark === escapeMark ? escapeMark + mark : mark))}"`
          : text
      const bytes = Buffer.from(rows.map((cells) => cells.map(spell).join(separator)).join(lineEnd))
      const found = []
      const scanner = new CsvScanner(
        { separator, quote: '"', escape: escapeMark === '"' ? undefined : escapeMark, lineEnd: '\n', multiLine: true },
        {
          decode: (all, from, to) => all.toString('utf8', from, to),
          row: (cells) => found.push([...cells]),
          reject: (line) => found.push(line),
        },
      )
      let start = 0
      for (let end = step; end < bytes.length; end += step) start += scanner.scan(bytes.subarray(start, end), false)
      scanner.scan(bytes.subarray(start), true)
      const options = {
        delimiter: separator,
        escape: escapeMark,
        record_delimiter: ['\r\n', '\n'],
        relax_column_count: true,
      }
      expect(found).toEqual(parse(bytes, options))
    },
  )
  fc.assert(property, { seed: 7, numRuns: 2000 })
})

test('an ordering column of dates that do not sort as text is pointed out', async () => {
  const { run, warnings } = setUp({ ordering: 'day' })
  await run({ 'a.csv': 'a b,_id,day\n,a,31/01/2024\n,a,01/02/2024\n' })
  expect(warnings).toEqual([
    expect.stringMatching(/stored as "a_b"/),
    expect.stringMatching(/--ordering compares "day" as text/),
  ])
})

test('a row of units under the header is pointed out, and a missing value is not taken for one', async () => {
  const { run, warnings } = setUp({ sink: 'delta' })
  await run({ 'a.csv': 'id,mass\n,kg\n1,2.5\n2,3\n', 'b.csv': 'id,mass\nx,n/a\ny,2.5\nz,3\n' })
  expect(warnings).toEqual([expect.stringMatching(/a.csv: .* row of units/)])
})

describe('an empty cell is no value', () => {
  test("so the folder's counts, however each spells the column", async () => {
    const { run, rows } = setUp()
    await run({ 'order_date=2024/a.csv': '_id,Order Date\n1,\n2,2025\n' })
    expect((await rows()).map(({ order_date }) => order_date)).toEqual(['2024', '2025'])
  })

  test('so an empty column _id is no key', async () => {
    const { run } = setUp()
    expect(await run({ 'a.csv': 'v\n1\n', 'b.csv': '_id,v\n,2\n,3\n' })).toMatchObject({ inserted: 3 })
  })
})

test("an empty partition cell in a file of deletes means null, and spares the key's other partitions", async () => {
  const { load, rows } = setUp({ partitionBy: 'land', conf: { 'hoodie.index.type': 'SIMPLE' } })
  await load('_id,land\na,\na,IN\nb,US\nb,IN\n', {}, 'rows.csv')
  await load('_id,land\na,\n', { operation: 'delete' }, 'one.csv')
  await load('_id\nb\n', { operation: 'delete' }, 'all.csv')
  expect(await rows()).toEqual([{ _id: 'a', land: 'IN' }])
})
