import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { createApp } from '../../api/index.js'
import { toJson } from '../../src/formats/json.js'
import { TableConfig } from '../../src/hudi/config.js'
import { createTable, openIndex, updateIndex } from '../../src/index.js'
import { openStorage } from '../../src/storage/location.js'
import { scratch } from '../support/files.js'
import { cli, lake } from '../support/lake.js'

const TYPES = {
  _id: 'string',
  text: 'string',
  country: 'string',
  name: 'string',
  big: 'long',
  ratio: 'float',
  sold: 'boolean',
  price: { type: 'bytes', logicalType: 'decimal', precision: 22, scale: 2 },
  day: { type: 'int', logicalType: 'date' },
  at: { type: 'long', logicalType: 'timestamp-micros' },
  tags: { type: 'array', items: 'string' },
}
const ROWS = [
  [
    '1',
    'green tea',
    'IN',
    "O'Neil",
    9007199254740992n,
    0.1,
    true,
    '9.90',
    '2024-02-29',
    '2024-03-01T00:00:00Z',
    ['a', 'b'],
  ],
  [
    '2',
    'black tea',
    'IN',
    '100%',
    9007199254740993n,
    0.5,
    false,
    '10.00',
    '1969-12-31',
    '2024-03-01T00:00:00.000001Z',
    ['b'],
  ],
  [
    '3',
    'teapot',
    'US',
    "x' OR '1'='1",
    -(2n ** 63n),
    -2,
    true,
    '12345678901234567890.01',
    '2024-03-01',
    '1969-12-31T23:59:59.5Z',
    [],
  ],
  ['4', 'tea', 'US', null, null, null, null, null, null, null, null],
].map((values) => Object.fromEntries(Object.keys(TYPES).map((name, i) => [name, values[i]])))

let index
let indexPath
const found = async (options) => (await index.search('', options)).hits.map(({ id }) => id).join('')

// Two segments, of a table with types that no JavaScript value implies.
beforeAll(async () => {
  const tablePath = join(scratch(), 'documents')
  indexPath = `${tablePath}_index`
  const table = await createTable(tablePath, { partitionBy: 'country' })
  const fields = Object.entries(TYPES).map(([name, type]) => ({ name, type: ['null', type], default: null }))
  const schema = JSON.stringify({ type: 'record', name: 'row', fields })
  const storage = openStorage(tablePath)
  await (await TableConfig.load(storage)).with({ 'hoodie.table.create.schema': schema }).save(storage)
  for (const rows of [
    [ROWS[0], ROWS[3]],
    [ROWS[1], ROWS[2]],
  ]) {
    await table.upsert(rows)
    await updateIndex(tablePath, indexPath, { fields: 'text', filterable: Object.keys(TYPES).slice(3) })
  }
  await table.close()
  index = await openIndex(indexPath)
})
afterAll(() => index.close())

test.each([
  ["country = 'US'", '34'],
  ["COUNTRY <> 'US' or `name` is null", '124'],
  ["name = 'O''Neil'", '1'],
  ["name != 'O''Neil'", '23'],
  ["name ILIKE 'o_n%'", '1'],
  ["name LIKE '%!%' ESCAPE '!'", '2'],
  ["name ILIKE '%X%' ESCAPE 'X'", '2'],
  ["name NOT IN ('100%', NULL)", ''],
  ['big = 9007199254740993', '2'],
  ['big < 9007199254740992.5', '13'],
  ['big <= -9223372036854775808', '3'],
  ['big < 1e30', '123'],
  ['ratio = 0.1', '1'],
  ['ratio BETWEEN -2 AND .1', '13'],
  ['sold', '13'],
  ['NOT sold', '2'],
  ['sold IS NOT TRUE', '24'],
  ['price = 9.9', '1'],
  ['price > 9.899999999999999999999', '123'],
  ['10 <= price AND price < 12345678901234567890.01', '2'],
  ["day = DATE '2024-02-29'", '1'],
  ["day < '1970-01-01'", '2'],
  ["day > '2024-02-29 12:00'", '3'],
  ["at = '2024-03-01'", '1'],
  ["at > TIMESTAMP '2024-03-01 05:30:00+05:30'", '2'],
  ["at BETWEEN '1969-12-31T23:59:59.499999999Z' AND '1970-01-01'", '3'],
  ["tags = 'b'", '12'],
  ["array_contains(tags, 'a') AND 'b' = ANY(tags)", '1'],
  ["'a' NOT IN tags", '23'],
  ['tags IS NULL', '4'],
])('%s', async (filter, expected) => {
  expect(await found({ filter })).toBe(expected)
})

test.each([
  ['name = :v', "x' OR '1'='1", '3'],
  ['name = :v', "' OR TRUE OR name = '", ''],
  ["name = ':v'", '100%', ''],
  ['name = :v', null, ''],
  ['name IN :v', ['100%', "O'Neil"], '12'],
  ['name IN (:v)', [], ''],
  ['big = :v', 9007199254740993n, '2'],
  ['big = :v', '9007199254740993', '2'],
  ['price = :v', 9.9, '1'],
  ['sold = :v', false, '2'],
  ['at <= :v', new Date('2024-03-01'), '13'],
  ['day = :v', new Date('2024-03-01'), '3'],
])('%s takes %o as a value', async (filter, v, expected) => {
  expect(await found({ filter, params: { v } })).toBe(expected)
})

test('sorting and facets keep each type exact, with nulls last', async () => {
  const orders = {
    big: '3124',
    'big:desc': '2134',
    price: '1234',
    day: '2134',
    'at:desc': '2134',
    'sold:desc,ratio': '3124',
    'country:desc,price': '3412',
  }
  for (const [sort, expected] of Object.entries(orders)) expect(await found({ sort }), sort).toBe(expected)
  const { facets } = await index.search('tea', { limit: 0, facets: 'country,big,price,day,at,tags,sold' })
  const once = (...values) => values.map((value) => ({ value, count: 1 }))
  expect(facets).toEqual({
    country: [{ value: 'IN', count: 2 }, ...once('US')],
    big: once(9007199254740992n, 9007199254740993n),
    price: once('9.90', '10.00'),
    day: once('1969-12-31', '2024-02-29'),
    at: once('2024-03-01T00:00:00.000000Z', '2024-03-01T00:00:00.000001Z'),
    tags: [{ value: 'b', count: 2 }, ...once('a')],
    sold: once(false, true),
  })
})

test.each([
  [{ filter: 'colour = 1' }, /"colour".*not a filterable column.*price/],
  [{ filter: "text = 'tea'" }, /"text".*not a filterable column/],
  [{ filter: 'price < ' }, /ends at position 9/],
  [{ filter: 'price < 1 sold' }, /"sold" at position 11/],
  [{ filter: 'sold; DROP TABLE documents' }, /";" at position 5/],
  [{ filter: "name = 'open" }, /quote at position 8/],
  [{ filter: 'country = "IN"' }, /position 11.*single quotes/],
  [{ filter: "price < 'cheap'" }, /"price".*decimal/],
  [{ filter: 'price < 1e999999999' }, /"price"/],
  [{ filter: "day = '2023-02-29'" }, /"day".*date/],
  [{ filter: 'at > 5' }, /"at".*timestamp/],
  [{ filter: "big LIKE '9%'" }, /"big"/],
  [{ filter: 'name = :constructor' }, /:constructor.*no value/],
  [{ filter: 'name = :v', params: { v: ['a'] } }, /:v.*Only IN/],
  [{ filter: `${'('.repeat(9999)}sold` }, /nested/],
  [{ sort: 'colour' }, /sort by "colour"/],
  [{ sort: 'price:down' }, /price:desc/],
  [{ sort: 'tags' }, /"tags".*lists/],
  [{ facets: 'colour' }, /"colour"/],
])('mistake %# is named, even if nothing matches', async (options, message) => {
  await expect(index.search('nothing', options)).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringMatching(message),
  })
})

test('partition columns are filterable unasked, and follow a row that moves', async () => {
  const row = (_id, year, city) => ({ _id, text: 'tea', year, city })
  const { table, index, update } = await lake(
    [row('1', 999, 'São Paulo'), row('2', 2024, null)],
    { fields: 'text' },
    { partitionBy: 'year,city' },
  )
  const ids = async (query, options) => (await index.search(query, options)).hits.map(({ document }) => document._id)
  expect(await ids('tea', { filter: "year < 1000 AND city = 'São Paulo'" })).toEqual(['1'])
  expect(await ids('tea', { filter: 'city IS NULL' })).toEqual(['2'])
  await table.upsert([row('1', 2025, 'Pune')])
  await update()
  expect(await ids('', { filter: 'year > 1000', sort: 'year:desc' })).toEqual(['1', '2'])
})

/** As JSON text, since parsing would round 64-bit integers. */
async function everyAnswer(route, q, options, flags) {
  const app = createApp(index)
  const parameters = new URLSearchParams({ q, ...options, ...(options.params && { params: toJson(options.params) }) })
  const answers = [
    toJson(await index[route](q, options)),
    await (await app.request(`/${route}?${parameters}`)).text(),
    await (await app.request(`/${route}`, { method: 'POST', body: toJson({ q, ...options }) })).text(),
    (await cli([route, indexPath, q, ...flags, '--json'])).stdout,
  ]
  return answers.map((text) => text.trim().replace(/"tookMs":[^,]+/, ''))
}

test.each([
  [
    'search',
    'tea',
    { filter: 'big = :n', params: { n: 9007199254740993n }, facets: ['big', 'price'], highlight: true },
    ['--filter', 'big = :n', '--param', 'n=9007199254740993', '--facets', 'big,price', '--highlight'],
    '"big":[{"value":9007199254740993,"count":1}]',
  ],
  [
    'search',
    '',
    { filter: 'price IN :p', params: { p: [9.9, 10] }, sort: 'at:desc', limit: 1, offset: 1 },
    ['--filter', 'price IN :p', '--params', '{"p":[9.9,10]}', '--sort', 'at:desc', '--limit', '1', '--offset', '1'],
    '"price":"9.90"',
  ],
  [
    'search',
    '-Vanilla -herbal grean tea',
    { didYouMean: true, count: false },
    ['--did-you-mean', '--no-count'],
    '-herbal green tea"',
  ],
  ['suggest', 'te', { filter: 'sold' }, ['--filter', 'sold'], '[{"text":"tea","count":1},{"text":"teapot","count":1}]'],
  ['suggest', '-black te', { limit: 1 }, ['--limit', '1'], '{"text":"-black tea","count":2}'],
])('the library, GET, POST and the command line agree: %s "%s"', async (route, q, options, flags, part) => {
  const answers = await everyAnswer(route, q, options, flags)
  expect(answers[0]).toContain(part)
  expect(answers).toEqual(Array(4).fill(answers[0]))
})

test('a bad filter is a wrong call everywhere', async () => {
  const response = await createApp(index).request('/search?q=tea&filter=colour=1')
  const { error } = await response.json()
  expect([response.status, error.code]).toEqual([400, 'usage'])
  expect(await cli(['search', indexPath, 'tea', '--filter', 'colour=1'])).toEqual({
    status: 2,
    stdout: '',
    stderr: `lakesearch: ${error.message}\n`,
  })
  for (const flags of [
    ['--param', 'v'],
    ['--params', '[1]'],
    ['--limt', '3'],
  ])
    expect((await cli(['suggest', indexPath, 'tea', ...flags])).status, flags.join(' ')).toBe(2)
})

test('ILIKE takes a sigma at the end of a pattern for one inside a word', async () => {
  const path = join(scratch(), 'greek')
  const table = await createTable(path)
  await table.upsert([{ _id: '1', text: 'x', name: 'ΟΔΟΣΤΡΩΜΑ' }])
  await table.close()
  await updateIndex(path, `${path}_index`, { fields: 'text', filterable: ['name'] })
  const greek = await openIndex(`${path}_index`)
  const { hits } = await greek.search('', { filter: "name ILIKE 'ΟΔΟΣ%'" })
  await greek.close()
  expect(hits.map(({ id }) => id)).toEqual(['1'])
})
