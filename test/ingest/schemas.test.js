import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LakesearchError } from '../../src/errors.js'
import { field } from '../../src/formats/types.js'
import { Shape } from '../../src/hudi/write/shape.js'
import { MAX_COLUMNS } from '../../src/limits.js'
import { readJsonLines, setUp } from './set-up.js'

const rescuedOf = ({ _rescued_data }) => {
  const { _file_path, ...values } = JSON.parse(_rescued_data)
  expect(_file_path).toMatch(/\d\.(json|csv)$/)
  return values
}

test('CSV is text unless types are asked for, and inference changes no value', async () => {
  const content =
    'zip,price,id,n,x,mixed,ok,day,odd\n00123,2.40,12345678901234567890,1,1.5,2.40,true,2024-01-31,2024-02-30\n7,1.00,1,-2,3,2.5,FALSE,,\n'
  const [plain, typed] = [setUp(), setUp({ conf: { 'cloudFiles.inferColumnTypes': true } })]
  for (const { run } of [plain, typed]) await run({ '1.csv': content })
  const texts = {
    zip: '00123',
    price: '2.40',
    id: '12345678901234567890',
    mixed: '2.40',
    day: '2024-01-31',
    odd: '2024-02-30',
  }
  expect((await plain.rows())[0]).toEqual({ ...texts, n: '1', x: '1.5', ok: 'true' })
  expect((await typed.rows())[0]).toEqual({ ...texts, n: 1, x: 1.5, ok: true })
  expect(await typed.types()).toMatchObject({
    zip: 'string',
    price: 'decimal(38,2)',
    id: 'decimal(38,0)',
    day: 'date',
    odd: 'string',
  })

  expect(await typed.run({ '2.csv': 'n,price,day,added\n007,1.234,soon,5\n' })).toMatchObject({ rescued: 1 })
  const last = (await typed.rows()).at(-1)
  expect([last.n, last.added, rescuedOf(last)]).toEqual([null, 5, { n: '007', price: 1.234, day: 'soon' }])
})

test('an ordering column of numbers is ordered as numbers', async () => {
  const { run, rows } = setUp({ ordering: 'v' })
  await run({ '1.csv': '_id,v\na,10\na,9\n' })
  expect(await rows()).toEqual([{ _id: 'a', v: 10 }])
})

test('what does not fit is rescued exactly, and the rest of its record stays', async () => {
  const { run, rows } = setUp()
  await run({
    '1.json': '{"_id":"a","n":1,"s":"x","r":{"a":1,"b":1},"l":[1]}',
    '2.json':
      '{"_id":"b","n":"three","s":12345678901234567890123,"r":{"a":2,"b":[]},"l":[2,"x"],"t":"t","T":"u","h":"\\ud83d"}',
  })
  const [, row] = await rows()
  expect(row).toMatchObject({ n: null, s: null, r: { a: 2, b: null }, l: null, t: 't', h: null })
  expect(row._rescued_data).toContain(
    '{"n":"three","s":12345678901234567890123,"r":{"b":[]},"l":[2,"x"],"T":"u","h":"\\ud83d",',
  )
})

test('hints give types, and one that contradicts the table is refused', async () => {
  const { run, rows } = setUp({ conf: { 'cloudFiles.schemaHints': 'n INT, zip STRING, user.born DATE' } })
  await run({ '1.json': '{"_id":"a","n":"007","zip":123,"user":{"born":"2000-01-02"}}', '2.csv': '_id,n\nb,2.5\n' })
  const [a, b] = await rows()
  expect([a, rescuedOf(b)]).toMatchObject([{ n: 7, zip: '123', user: { born: '2000-01-02' } }, { n: 2.5 }])
  const hinted = (hints) => run({ '3.csv': '_id\nc\n' }, { conf: { 'cloudFiles.schemaHints': hints } })
  await expect(hinted('zip INT')).rejects.toThrow(/"zip" holds string values already/)
  await expect(hinted('zip WORD')).rejects.toThrow(/a type is expected at "WORD"/)
})

test.each([
  ['addNewColumns', { _id: 'b', more: 1 }],
  ['rescue', { _id: 'b', _rescued_data: expect.stringContaining('{"more":1,') }],
  ['none', { _id: 'b' }],
  ['failOnNewColumns', undefined],
])('a new column under %s', async (mode, row) => {
  const { run, rows } = setUp({ conf: { 'cloudFiles.schemaEvolutionMode': mode } })
  await run({ '1.json': '{"_id":"a"}' })
  const second = run({ '2.json': '{"_id":"b","more":1}' })
  await (row ? second : expect(second).rejects.toThrow(/2.json has the new column "more"/))
  expect((await rows())[1]).toEqual(row)
})

test('a schema location keeps each version, and gives another table its types', async () => {
  const first = setUp()
  const conf = { 'cloudFiles.schemaLocation': join(first.folder, 'schemas') }
  for (const [i, content] of ['{"n":1}', '{"n":2}', '{"ok":true}'].entries())
    await first.run({ [`${i}.json`]: content }, { conf })
  expect(readdirSync(join(first.folder, 'schemas/_schemas'))).toEqual(['0', '1'])
  const second = setUp({ conf })
  await second.run({ '1.csv': 'n,ok\n3,true\n' })
  expect(await second.rows()).toEqual([{ n: 3, ok: true }])
})

test('one bad record is set aside once, and adds no column', async () => {
  const { run, rows, warnings, incoming } = setUp()
  const bad = `{"_id":"b","text":"${'x'.repeat(3_000_000)}`
  const result = await run({ '1.json': `{"_id":"a"}\n${bad}\n{"_id":"c"}\n{"keyless":1}\n` })
  expect([result.records, result.badRecords, await rows()]).toEqual([2, 2, [{ _id: 'a' }, { _id: 'c' }]])
  expect(result.badRecordFiles.flatMap(readJsonLines)).toEqual([
    { file: join(incoming, '1.json'), position: 2, reason: expect.stringMatching(/^.{1,200}$/), record: bad },
    { file: join(incoming, '1.json'), position: 4, reason: expect.stringContaining('key'), record: '{"keyless":1}' },
  ])
  expect(warnings[0]).toMatch(/1.json, line 2 is set aside: The record is not valid JSON/)
  expect(await run()).toMatchObject({ files: 0, badRecords: 0 })
})

test.each([[{}], [{ sink: 'delta' }], [{ sql: 'SELECT * FROM source' }]])(
  'a record that is not an object takes nothing from the row before it, with %j',
  async (options) => {
    const { run, rows } = setUp(options)
    const result = await run({ '1.json': '{"_id":"a","x":1}\n5\n{"_id":"b","y":"y"}\nnull\n{"_id":"c","z":2}\n[]\n' })
    expect([result.badRecords, await rows()]).toEqual([
      3,
      [
        { _id: 'a', x: 1, y: null, z: null },
        { _id: 'b', x: null, y: 'y', z: null },
        { _id: 'c', x: null, y: null, z: 2 },
      ],
    ])
  },
)

test('a record that is set aside changes no type', async () => {
  const { run, rows, types } = setUp()
  await run({ '1.json': '{"_id":"a","n":1,"x":null}' })
  await run({ '2.json': '{"n":1.5,"x":[1]}\n{"_id":"b","n":2,"x":"text"}' })
  expect(await types()).toEqual({ _id: 'string', n: 'long', x: 'string' })
  expect((await rows()).at(-1)).toEqual({ _id: 'b', n: 2, x: 'text' })
})

/** Each step is a row and whether it is refused after the shape has taken it. */
function shapeAfter(steps) {
  const evolution = { rescueColumn: 'rescued', file: '', newColumns: 'add', widens: () => true }
  const shape = Shape.ofRows([field('a', 'int')], [], undefined, evolution)
  const refusal = new LakesearchError('bad_input', 'refused')
  const rows = []
  for (const [row, isRefused] of steps) {
    const store = () => {
      const accepted = shape.acceptRow(row)
      if (isRefused) throw refusal
      rows.push(accepted)
    }
    try {
      shape.tentatively(store)
    } catch (error) {
      if (error !== refusal) throw error
    }
  }
  return { rows, columns: shape.columns, rescued: shape.rescuedRows }
}

test('the columns and rows are those that there would be without the refused rows', () => {
  const { row } = fc.letrec((tie) => ({
    row: fc.dictionary(fc.constantFrom(...'abcd'), tie('value')),
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, true, 'x', 1, 1.5, 2 ** 40, 2n ** 60n, 10n ** 25n),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('row'),
    ),
  }))
  const property = fc.property(fc.array(fc.tuple(row, fc.boolean())), (steps) => {
    expect(shapeAfter(steps)).toEqual(shapeAfter(steps.filter(([, isRefused]) => !isRefused)))
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})

test('refused rows do not count towards the limit on columns', () => {
  const refused = Array(MAX_COLUMNS + 1).fill([{ list: [1] }, true])
  expect(shapeAfter([...refused, [{ b: 1 }, false]]).rows).toEqual([[undefined, 1]])
})
