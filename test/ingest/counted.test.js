// Dates, times and decimals that go from a typed file to a table as counts, against the same values as text in JSON.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { SNAPPY } from '../../src/formats/codecs.js'
import { Counted } from '../../src/formats/counted.js'
import { ParquetWriter } from '../../src/formats/parquet/writer.js'
import { field } from '../../src/formats/types.js'
import { openTable, verify } from '../../src/index.js'
import { openParquet } from '../../src/ingest/read/parquet.js'
import { openStorage } from '../../src/storage/location.js'
import { inMemory, writeTo } from '../../src/storage/storage.js'
import { all, scratch } from '../support/files.js'
import { readBothWays } from '../support/row-files.js'
import { unordered } from '../support/rows.js'
import { setUp } from './set-up.js'

const timestamp = (unit, utc) => ({ kind: 'timestamp', unit, utc })
const decimal = (precision, scale, size) => ({ kind: 'decimal', precision, scale, size })
const COLUMNS = {
  day: ['date', ['2024-02-29', '1969-12-31', '0001-01-01', '9999-12-31']],
  at: [
    timestamp('micros', true),
    ['2024-01-31T09:30:00.000001Z', '1969-12-31T23:59:59.999999Z', '2300-01-01T00:00:00.000001Z'],
  ],
  wall: [timestamp('millis', false), ['2024-01-31T09:30:00.001', '1600-01-01T00:00:00.000', null]],
  nanos: [timestamp('nanos', true), ['2024-01-31T09:30:00.000001000Z', '1960-01-01T00:00:00.500000000Z', null]],
  price: [decimal(12, 2, 6), ['2.40', '-0.01', '0.00', '-9999999999.99', '1.28', null]],
  large: [decimal(38, 3), ['-0.128', '0.128', '9007199254740.991', '9007199254740.993', '-1234567890123456789012.345']],
}
const FIELDS = [field('_id', 'string'), ...Object.entries(COLUMNS).map(([name, [type]]) => field(name, type))]
const ROWS = Array.from({ length: 12 }, (_, i) => ({
  _id: `${i % 10}`,
  ...Object.fromEntries(Object.entries(COLUMNS).map(([name, [, values]]) => [name, values[i % values.length]])),
}))

async function parquetOf(rows) {
  const folder = scratch()
  await writeTo(await openStorage(folder).create('a.parquet'), async (out) => {
    const writer = new ParquetWriter(out, FIELDS)
    await writer.writeRows(rows, { compressor: SNAPPY, pageBytes: 32 })
    await writer.finish()
  })
  return readFileSync(join(folder, 'a.parquet'))
}

test('each column comes as counts, and they stand for its values', async () => {
  const file = inMemory('a.parquet', await parquetOf(ROWS))
  expect((await readBothWays((options) => openParquet(file, options))).rows).toEqual(ROWS)
  const [[first]] = await all((await openParquet(file, { counts: true })).batches())
  expect(Object.keys(first).filter((name) => first[name] instanceof Counted)).toEqual(Object.keys(COLUMNS))
})

test.each([
  [{}],
  [{ key: 'day', ordering: 'at', tableType: 'mor' }],
  [{ partitionBy: 'day' }],
  [{ sink: 'delta' }],
  [{ sql: 'SELECT _id, day, nanos, price * 2 AS twice FROM source' }],
  [{ conf: { 'cloudFiles.schemaHints': 'day STRING, at DATE, nanos STRING, price DECIMAL(4,2), large DOUBLE' } }],
])('counts give the table that text does, with %j', async (options) => {
  const [first, whole] = [await parquetOf(ROWS.slice(0, 1)), await parquetOf(ROWS)]
  const load = async (content, name) => {
    const { load, rows, table } = setUp(options)
    // It gives the columns their types.
    await load(first, {}, 'first.parquet')
    await load(content, {}, name)
    if (!options.sink) expect((await verify(table)).faults).toEqual([])
    const withoutPath = (row) => ({ ...row, _rescued_data: row._rescued_data?.replace(/"_file_path.*/, '') })
    return unordered((await rows()).map(withoutPath))
  }
  expect(await load(whole, 'a.parquet')).toEqual(await load(JSON.stringify(ROWS), 'a.json'))
})

test('the bounds of counts let a filter find their rows', async () => {
  const { load, table } = setUp()
  const rows = ROWS.slice(0, 10)
  await load(await parquetOf(rows), {}, 'a.parquet')
  const opened = await openTable(table)
  for (const name of ['day', 'at', 'wall', 'price', 'large'])
    for (const value of COLUMNS[name][1].filter(Boolean)) {
      const found = await all(opened.read({ where: { [name]: value } }))
      expect(found.map(({ _id }) => _id)).toEqual(rows.filter((row) => row[name] === value).map(({ _id }) => _id))
    }
  await opened.close()
})
