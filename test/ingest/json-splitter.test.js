// JSON whose values go from its bytes to cells, against parsing each record whole.
import { isUtf8 } from 'node:buffer'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteSink } from '../../src/bytes/sink.js'
import { DeltaTable } from '../../src/delta/table.js'
import { parseJson } from '../../src/formats/json-parse.js'
import { field } from '../../src/formats/types.js'
import { Cells, writeCells } from '../../src/hudi/write/cells.js'
import { JsonSplitter } from '../../src/hudi/write/json-splitter.js'
import { Shape } from '../../src/hudi/write/shape.js'
import { openStorage } from '../../src/storage/location.js'
import { random } from '../support/random.js'
import { unordered } from '../support/rows.js'
import { readJsonLines, setUp } from './set-up.js'

const FIELDS = ['string', 'boolean', 'int', 'long', 'double', 'float'].map((kind) => field(kind, kind))
const FIRST = { key: 'k', string: '', boolean: true, int: 1, long: 1, double: 1, float: 1, list: [1], 'a "b"': 0.5 }
const VALUES = [
  ...'null true false 0 -0 7 -12 2.0 -0.0 0.00 2.50 0.1 1e3 1E-7 2147483648 999999999999999 9007199254740993'.split(
    ' ',
  ),
  ...'0.30000000000000004 0.12345678901234567891 123456789.012345 0.000000000000001 [1,2] [] {"a":"}"}'.split(' '),
  ...['""', '"a, b}"', '"é😀"', '"\\"\\\\\\n\\u00e9"', '"\\ud800"', '"a\\\\"'],
]
const INVALID = ['01', '1.', '.5', '-', '+1', '1.2.3', 'nul', 'truer', 'NaN', '"\t"', '"\\x"', '[1}', '1 2', '']

/** What a shape makes of a record, as a list of its columns and their values, or why it refuses it. */
function stored(read) {
  const evolution = { rescueColumn: 'rescued', file: '', newColumns: 'add', widens: () => true }
  const shape = Shape.ofRows(FIELDS, ['key'], undefined, evolution)
  shape.acceptRow(FIRST)
  const { record, cells } = read(shape)
  if (!record) return undefined
  const sink = new ByteSink()
  try {
    writeCells(sink, shape.acceptRow(record), cells)
  } catch (error) {
    if (error.code !== 'bad_input') throw error
    return error.message
  }
  const found = new Cells(shape.columns.length).load(sink.bytes, 0, sink.length)
  return shape.columns.map((column, i) => [column, found.value(i)])
}

test('a record that is split gives the cells and types of one that is parsed, and an invalid one is never split', () => {
  const space = fc.constantFrom('', '', ' ', '\t\r\n')
  const decimal = fc.stringMatching(/^-?(0|[1-9]\d{0,9})\.\d{1,9}$/)
  const value = fc.oneof(
    { arbitrary: fc.constantFrom(...VALUES), weight: 12 },
    { arbitrary: decimal, weight: 6 },
    { arbitrary: fc.constantFrom(...INVALID), weight: 1 },
  )
  const name = fc.constantFrom(...Object.keys(FIRST), 'Long').map((name) => JSON.stringify(name))
  const member = fc.tuple(space, name, space, fc.constant(':'), space, value, space).map((parts) => parts.join(''))
  const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...Buffer.from('"\\,:{}[ 0\0'), 0xff)), { freq: 2 })
  let splits = 0
  const property = fc.property(fc.array(member, { maxLength: 4 }), damage, (members, damage) => {
    const json = Buffer.from(`{${members}}`)
    if (damage) json[damage[0] % json.length] = damage[1]
    const split = stored((shape) => {
      const splitter = new JsonSplitter(shape.known(() => false))
      const [before, after] = [Buffer.from(JSON.stringify(FIRST)), Buffer.from('"}')]
      const bytes = Buffer.concat([before, json, after])
      expect(splitter.split(bytes, 0, before.length)).toEqual({ key: 'k', float: 1, list: [1] })
      return { record: splitter.split(bytes, before.length, before.length + json.length), cells: splitter.cells }
    })
    if (!split) return
    splits++
    expect(isUtf8(json)).toBe(true)
    expect(split).toEqual(stored(() => ({ record: parseJson(String(json)) })))
  })
  fc.assert(property, { seed: 1, numRuns: 4000 })
  expect(splits).toBeGreaterThan(800)
})

function wideLines() {
  const rng = random(1)
  return rng.list(200, (i) => {
    const counts = Object.fromEntries(rng.list(14, (n) => [`n${n}`, rng.chance(0.1) ? null : rng.int(100)]))
    const row = { _id: `${i}`, group: rng.pick(['a', 'b']), day: '2024-01-31', land: null, ...counts }
    const odd = { 50: { n1: 1.5 }, 60: { n2: 'text' }, 70: { _id: null }, 80: { N3: 1 }, 90: { late: true } }[i]
    return JSON.stringify({ ...row, _hoodie_is_deleted: i === 100, ...(i === 110 && { land: 'own' }), ...odd })
  })
}

test.each([[{}], [{ sink: 'delta' }], [{ sql: 'SELECT * FROM source' }]])(
  'a file of wide records gives the table of files that are too short to be split, with %j',
  async (sink) => {
    const lines = wideLines()
    const load = async (linesPerFile) => {
      const { run, rows } = setUp({ ...sink, partitionBy: 'group', conf: { 'cloudFiles.schemaHints': 'day DATE' } })
      const starts = [...lines.keys()].filter((i) => i % linesPerFile === 0)
      const files = starts.map((i) => [`land=IN/${i}.json`, lines.slice(i, i + linesPerFile).join('\n')])
      const { badRecordFiles } = await run(Object.fromEntries(files))
      const withoutPath = (row) => ({ ...row, _rescued_data: row._rescued_data?.replace(/"_file_path.*/, '') })
      const bad = badRecordFiles.flatMap(readJsonLines).map(({ record }) => record)
      return { bad, rows: unordered((await rows()).map(withoutPath)) }
    }
    const split = await load(lines.length)
    expect(split.rows.length).toBeGreaterThan(195)
    expect(split).toEqual(await load(10))
  },
)

test("a record's own value outranks its folder's in a Delta column whose name has a space", async () => {
  const { table, run, rows } = setUp({ sink: 'delta' })
  const row = Object.fromEntries(['my land', ...'abcdefghijklmn'].map((name) => [name, 'own']))
  const fields = Object.keys(row).map((name) => field(name, 'string'))
  await (await DeltaTable.open(openStorage(table))).write([[row]], { fields, mode: 'append' })
  await run({ 'my land=IN/a.json': `${JSON.stringify(row)}\n`.repeat(30) })
  expect(await rows()).toEqual(Array(31).fill(row))
})
