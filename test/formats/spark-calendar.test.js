import avsc from 'avsc'
import { parquetWriteBuffer } from 'hyparquet-writer'
import { describe, expect, test } from 'vitest'
import { openAvro } from '../../src/formats/avro/container.js'
import { ParquetFile } from '../../src/formats/parquet/reader.js'
import { BaseFile } from '../../src/hudi/read/base-file.js'
import { openParquet } from '../../src/ingest/read/parquet.js'
import { BlockCache } from '../../src/storage/cache.js'
import { inMemory } from '../../src/storage/storage.js'
import { all } from '../support/files.js'

const ofSpark = (marks) => Object.entries(marks).map(([key, value]) => [`org.apache.spark.${key}`, value])

function parquetFile(marks, day, ms) {
  const column = (name, type, converted_type) => ({ name, type, converted_type, repetition_type: 'REQUIRED' })
  const bytes = parquetWriteBuffer({
    schema: [
      { name: 'root', num_children: 2 },
      column('day', 'INT32', 'DATE'),
      column('at', 'INT64', 'TIMESTAMP_MILLIS'),
    ],
    columnData: [
      { name: 'day', data: [new Date(day * 86_400_000)] },
      { name: 'at', data: [new Date(ms)] },
    ],
    kvMetadata: ofSpark(marks).map(([key, value]) => ({ key, value })),
  })
  return inMemory('x', Buffer.from(bytes))
}

const parquet = (marks, day, ms, options) => openParquet(parquetFile(marks, day, ms), options)

async function baseFile(...parts) {
  const base = new BaseFile(await ParquetFile.open(parquetFile(...parts), new BlockCache()))
  const fields = Array.from(base.parquet.columns.values(), ({ field }) => field)
  async function* batches() {
    for await (const rows of base.rows(fields)) {
      expect(await base.valueAt(fields[0], 0)).toBe(rows[0].day)
      yield rows
    }
  }
  return { batches }
}

function avro(marks, day, ms, options) {
  const encode = (type, value) => avsc.Type.forSchema(type).toBuffer(value)
  const fields = [
    { name: 'day', type: { type: 'int', logicalType: 'date' } },
    { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } },
  ]
  const schema = { type: 'record', name: 'R', fields }
  const metadata = Object.fromEntries([['avro.schema', JSON.stringify(schema)], ...ofSpark(marks)])
  const marker = Buffer.alloc(16)
  const header = [Buffer.from('Obj\x01'), encode({ type: 'map', values: 'string' }, metadata), marker]
  const block = [encode('long', 1), encode('bytes', encode(schema, { day, at: ms })), marker]
  async function* chunks() {
    yield Buffer.concat([...header, ...block])
  }
  return openAvro(chunks(), 'x', options)
}

const JULIAN_FIRST_DAY = -719_164
const YEAR_1900 = Date.parse('1900-01-01T00:00:00Z')

describe.each([
  ['Parquet', parquet],
  ['Avro', avro],
  ["A table's base file", baseFile],
])('%s', (_, open) => {
  const read = async (...parts) => (await all((await open(...parts)).batches())).flat()

  test.each([
    [{ version: '2.4.8' }, '0001-01-01', true],
    [{ version: '3.5.1', legacyDateTime: '' }, '0001-01-01', true],
    [{ version: '3.5.1', legacyINT96: '' }, '0000-12-30', true],
    [{ version: '3.0.3' }, '0000-12-30', true],
    [{ version: '3.5.1' }, '0000-12-30', false],
    [{}, '0000-12-30', false],
  ])('marked %o has the date %s', async (marks, day, refusesEarlyInstants) => {
    expect(await read(marks, JULIAN_FIRST_DAY, YEAR_1900)).toEqual([{ day, at: '1900-01-01T00:00:00.000Z' }])
    const early = read(marks, 0, YEAR_1900 - 1)
    if (refusesEarlyInstants) await expect(early).rejects.toThrow("x has a timestamp before 1900 in Spark's legacy")
    else expect(await early).toEqual([{ day: '1970-01-01', at: '1899-12-31T23:59:59.999Z' }])
  })
})

test.each([
  ['Parquet', parquet],
  ['Avro', avro],
])('counts from %s are held to the old calendar too', async (_, open) => {
  const read = async (...parts) =>
    (await all((await open({ version: '2.4.8' }, ...parts, { counts: true })).batches())).flat()
  expect(String((await read(-354_280, 0))[0].day)).toBe('1000-01-01')
  await expect(read(0, YEAR_1900 - 1)).rejects.toThrow(/before 1900/)
})
