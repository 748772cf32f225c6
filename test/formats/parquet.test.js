import { isAscii } from 'node:buffer'
import fc from 'fast-check'
import { parquetWriteBuffer } from 'hyparquet-writer'
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js'
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js'
import { expect, test } from 'vitest'
import { compressorFor, UNCOMPRESSED } from '../../src/formats/codecs.js'
import { ChunkReader } from '../../src/formats/parquet/chunk.js'
import { ColumnWriter } from '../../src/formats/parquet/column-writer.js'
import { ParquetFile } from '../../src/formats/parquet/reader.js'
import { columnsFromElements, elementsFromFields } from '../../src/formats/parquet/schema.js'
import { checkSeal, sealStruct } from '../../src/formats/parquet/thrift.js'
import { ParquetWriter } from '../../src/formats/parquet/writer.js'
import { BlockCache } from '../../src/storage/cache.js'
import { inMemory } from '../../src/storage/storage.js'

const long = fc
  .bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })
  .map((value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value))
const moment = fc
  .date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true })
  .map((date) => date.toISOString())
const SCALARS = [
  [{ kind: 'boolean' }, fc.boolean()],
  [{ kind: 'int' }, fc.integer()],
  [{ kind: 'long' }, fc.oneof(long, fc.integer())],
  [{ kind: 'double' }, fc.double()],
  [{ kind: 'float' }, fc.integer({ min: -9999, max: 9999 }).map((value) => value / 100)],
  [{ kind: 'string' }, fc.string({ unit: 'grapheme', maxLength: 80 })],
  [{ kind: 'bytes' }, fc.uint8Array().map((bytes) => Buffer.from(bytes))],
  [{ kind: 'date' }, moment.map((text) => text.slice(0, 10))],
  [{ kind: 'timestamp', unit: 'micros', utc: true }, moment.map((text) => text.replace('Z', '123Z'))],
  [{ kind: 'decimal', precision: 20, scale: 2, size: 9 }, fc.integer().map((value) => `${value}.05`)],
]

/** A field, and its values. */
function fields(name, depth) {
  const child = (childName) => fields(childName, depth - 1)
  const scalar = fc.constantFrom(...SCALARS)
  const nested = () => [
    child('element').map(([element, values]) => [{ kind: 'list', element }, fc.array(values, { maxLength: 3 })]),
    child('value').map(([value, values]) => [
      { kind: 'map', value },
      fc.dictionary(fc.string({ maxLength: 3 }), values, { maxKeys: 3, noNullPrototype: true }),
    ]),
    fc
      .tuple(child('a'), child('b'))
      .map(([a, b]) => [
        { kind: 'record', fields: [a[0], b[0]] },
        fc.record({ a: a[1], b: b[1] }, { noNullPrototype: true }),
      ]),
  ]
  return fc
    .tuple(depth > 0 ? fc.oneof(scalar, ...nested()) : scalar, fc.boolean())
    .map(([[type, values], nullable]) => [{ name, type, nullable }, nullable ? fc.option(values, { freq: 3 }) : values])
}

async function expectColumn(bytes, name, values) {
  const parquet = await ParquetFile.open(inMemory('test', bytes), new BlockCache())
  const column = parquet.columns.get(name)
  const from = values.length >> 1
  expect(await parquet.scan(column, 0).next(values.length)).toEqual(values)
  expect(await parquet.scan(column, from).next(values.length - from)).toEqual(values.slice(from))
  expect(await Promise.all(values.map((_, row) => parquet.valueAt(column, row)))).toEqual(values)
}

test('any nested values come back, by scan and by row', async () => {
  const tables = fields('x', 3).chain(([field, values]) =>
    fc.tuple(fc.constant(field), fc.array(fc.array(values, { maxLength: 20 }), { maxLength: 3 })),
  )
  const property = fc.asyncProperty(
    tables,
    fc.constantFrom('SNAPPY', 'GZIP', 'ZSTD', 'UNCOMPRESSED'),
    fc.constantFrom(1, 40, 9999),
    async ([field, groups], codec, pageBytes) => {
      const parts = []
      const out = {
        size: 0,
        write: async (bytes) => {
          parts.push(Buffer.from(bytes))
          out.size += bytes.length
        },
      }
      const writer = new ParquetWriter(out, [field])
      for (const values of groups)
        await writer.writeRows(
          values.map((x) => ({ x })),
          { compressor: await compressorFor(codec), pageBytes, statistics: true },
        )
      await writer.finish()
      await expectColumn(Buffer.concat(parts), 'x', groups.flat())
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 300 })
})

test("a string column's bounds, taken a page at a time, are its least and greatest values", () => {
  const [column] = columnsFromElements(elementsFromFields([{ name: 'x', type: { kind: 'string' }, nullable: true }]))
  const texts = fc.array(fc.option(fc.string({ unit: fc.constantFrom('a', 'b', 'é', 'prefix'), maxLength: 4 })))
  const property = fc.property(texts, fc.constantFrom(1, 40, 9999), (values, pageBytes) => {
    const writer = new ColumnWriter(column, { compressor: UNCOMPRESSED, pageBytes, statistics: true })
    for (const value of values) writer.write(value)
    const sorted = values.filter((value) => value !== null).sort()
    const range = writer.endChunks()[0].bounds.range()
    expect(range?.map(String)).toEqual(sorted.length > 0 ? [sorted[0], sorted.at(-1)] : undefined)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test.each([
  ['STRING', 'RLE_DICTIONARY', (i) => `v${i % 7}`],
  ['STRING', 'DELTA_BYTE_ARRAY', (i) => `value ${i}`],
  ['STRING', 'DELTA_LENGTH_BYTE_ARRAY', (i) => `é${i}`],
  ['INT32', 'DELTA_BINARY_PACKED', (i) => i * 3 - 50],
  ['DOUBLE', 'BYTE_STREAM_SPLIT', (i) => i / 7],
  ['BOOLEAN', 'RLE', (i) => i % 3 === 0],
])(
  "another writer's version 2 pages of %s as %s are read, with and without an offset index",
  async (type, encoding, make) => {
    const data = Array.from({ length: 500 }, (_, i) => (i % 11 === 0 ? null : make(i)))
    for (const offsetIndex of [true, false]) {
      const bytes = parquetWriteBuffer({
        columnData: [{ name: 'x', type, encoding, data, offsetIndex }],
        pageSize: 300,
        rowGroupSize: 200,
      })
      await expectColumn(Buffer.from(bytes), 'x', data)
    }
  },
)

test("a seal holds only text, which Polars needs, and another's extension is not taken for one", () => {
  const FIELD = [0x08, 0xfe, 0xff, 0x03]
  for (let value = 0; value < 128; value++) {
    const sealed = sealStruct(Buffer.from([0x15, value, 0]))
    expect([...sealed.subarray(2, 7)]).toEqual([...FIELD, sealed.length - 8])
    expect(isAscii(sealed.subarray(7))).toBe(true)
  }
  for (const length of [4, 8]) {
    const extended = Buffer.from([0x15, 2, ...FIELD, length, ...Array(length).fill(1), 0])
    expect(checkSeal(extended, 0, extended.length, 'it', false)).toBe(false)
  }
})

test('times have the older annotation too', () => {
  const types = [
    { kind: 'time', unit: 'millis' },
    { kind: 'timestamp', unit: 'micros', utc: false },
    { kind: 'timestamp', unit: 'nanos', utc: true },
  ]
  const elements = elementsFromFields(types.map((type, i) => ({ name: `${i}`, type, nullable: true })))
  expect(elements.slice(1).map((element) => element.converted_type)).toEqual([
    'TIME_MILLIS',
    'TIMESTAMP_MICROS',
    undefined,
  ])
  expect(columnsFromElements(elements).map(({ field }) => field.type)).toEqual(types)
})

test('a map without values is a list, and a repeated group of one repeated field is an item', () => {
  const typeOf = (converted_type, repetition_type) =>
    columnsFromElements([
      { name: 'schema', num_children: 1 },
      { name: 'x', converted_type, num_children: 1 },
      { name: 'item', repetition_type: 'REPEATED', num_children: 1 },
      { name: 'n', repetition_type, type: 'INT32' },
    ])[0].field.type
  expect(typeOf('MAP', 'REQUIRED')).toMatchObject({ kind: 'list', element: { type: { kind: 'int' } } })
  expect(typeOf('LIST', 'REPEATED').element.type).toMatchObject({ kind: 'record', fields: [{ name: 'n' }] })
})

test('an encrypted file is refused as such', async () => {
  // A footer with only an algorithm, then its signature.
  const signed = Buffer.from([0x8c, 0, 0, ...Array(28).fill(1), 31, 0, 0, 0, ...Buffer.from('PAR1')])
  for (const bytes of [Buffer.from('PARE\0\0\0\0PARE'), signed])
    await expect(ParquetFile.open(inMemory('test', bytes), new BlockCache())).rejects.toThrow(
      /uses Parquet's encryption/,
    )
})

test('pages without an offset index are found behind headers with long statistics', async () => {
  const page = new ByteWriter()
  page.appendBytes(Buffer.from('PAR1'))
  const statistics = { field_5: Buffer.alloc(50_000), field_6: Buffer.alloc(50_000) }
  const header = { field_1: 1, field_2: 0, field_3: 3, field_4: 3, field_5: statistics }
  serializeTCompactProtocol(page, { field_1: 0, field_2: 4, field_3: 4, field_5: header })
  page.appendUint32(7)
  const [leaf] = columnsFromElements(elementsFromFields([{ name: 'x', type: { kind: 'int' }, nullable: false }]))
  const file = inMemory('test', Buffer.from(page.getBytes()))
  const meta_data = { codec: 'UNCOMPRESSED', data_page_offset: 4n, total_compressed_size: BigInt(file.size - 4) }
  const { pages } = await new ChunkReader(file, new BlockCache(), leaf, { meta_data }, 1, false).spanAt(0)
  expect([...pages[0].values]).toEqual([7])
})

test('scattered pages are asked for together, and no others', async () => {
  const data = Array.from({ length: 2000 }, (_, i) => `value ${i}`)
  const bytes = parquetWriteBuffer({
    columnData: [{ name: 'x', type: 'STRING', encoding: 'PLAIN', data, offsetIndex: true }],
    pageSize: 200,
    rowGroupSize: 2000,
  })
  const file = inMemory('test', Buffer.from(bytes))
  let [waiting, most] = [0, 0]
  async function read(offset, length) {
    most = Math.max(most, ++waiting)
    return file.read(offset, length).finally(() => waiting--)
  }
  const parquet = await ParquetFile.open({ ...file, read }, new BlockCache())
  const rows = [0, 300, 301, 900, 1999]
  const wanted = (from, to) => rows.some((row) => row >= from && row < to)
  const found = new Map()
  for await (const { first, strings } of parquet.strings(parquet.columns.get('x'), { from: 0, to: 2000, wanted }))
    for (const [i, text] of strings.texts().entries()) found.set(first + i, text)
  expect(rows.map((row) => found.get(row))).toEqual(rows.map((row) => data[row]))
  expect(found.size).toBeLessThan(200)
  expect(most).toBe(4)
})
