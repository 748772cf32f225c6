import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { GZIP } from '../../src/formats/codecs.js'
import { ParquetWriter } from '../../src/formats/parquet/writer.js'
import { field } from '../../src/formats/types.js'
import { ingest, openIndex, updateIndex } from '../../src/index.js'
import { Lines } from '../../src/ingest/read/lines.js'
import { openStorage } from '../../src/storage/location.js'
import { writeTo } from '../../src/storage/storage.js'
import { filesUnder, scratch } from '../support/files.js'
import { FIXTURES, hasFixtures } from '../support/fixtures.js'
import { unordered } from '../support/rows.js'
import { readJsonLines, setUp } from './set-up.js'

test('a folder of text and Markdown becomes searchable documents', async () => {
  const { folder, table, incoming, run, rows } = setUp()
  await run({
    'a.md': '---\ntitle: "Green tea"\n---\n# Other\nSteep it.',
    'b.md': '\r\n## Black tea ##\r\nBoil it.',
    'c.md': 'Oolong\n======\nRinse it.',
    'deep/Shopping list.txt.gz': gzipSync('milk'),
    'photo.png': 'left out',
  })
  expect((await rows()).map(({ title }) => title)).toEqual(['Green tea', 'Black tea', 'Oolong', 'Shopping list'])
  await updateIndex(table, join(folder, 'index'), { workers: 1 })
  const index = await openIndex(join(folder, 'index'))
  const { hits } = await index.search('boiling').finally(() => index.close())
  expect(hits.map(({ id }) => id)).toEqual([join(incoming, 'b.md')])
})

test('text is a row for each line, and a binary file is one row', async () => {
  const [text, binary] = [setUp({ format: 'text' }), setUp({ conf: { 'cloudFiles.format': 'binaryFile' } })]
  await text.run({ 'app.log': 'one\r\n\ntwo\n' })
  expect(await text.rows()).toEqual([{ value: 'one' }, { value: '' }, { value: 'two' }])
  const content = Buffer.from([0, 255, 128])
  await binary.run({ 'a.bin': content })
  expect(await binary.rows()).toEqual([
    { path: join(binary.incoming, 'a.bin'), modificationTime: expect.stringMatching(/Z$/), length: 3, content },
  ])
})

test('lines end in any way, wherever the reads of the file end', () => {
  const chunks = fc.array(fc.string({ unit: fc.constantFrom(...'ab\r\n'), maxLength: 4 }))
  const property = fc.property(chunks, (chunks) => {
    const found = []
    const lines = new Lines({}, (bytes, from, to, line) => found.push([line, bytes.toString('utf8', from, to)]))
    let rest = ''
    for (const chunk of chunks) rest = (rest + chunk).slice(lines.scan(Buffer.from(rest + chunk), false))
    lines.scan(Buffer.from(rest), true)
    const plain = chunks.join('').split(/\r\n|\r|\n/)
    if (plain.at(-1) === '') plain.pop()
    expect(found).toEqual(plain.map((text, i) => [i + 1, text]))
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})

describe('lines that go to a column of strings without being decoded', () => {
  const LINES = Array.from({ length: 3000 }, (_, i) => `${i} ${'é😀 '.repeat(i % 300)}`)
  const afterFirstFile = async (options) => {
    const lake = setUp({ format: 'text', ...options })
    await lake.run({ 'a.log': 'first' })
    return lake
  }

  test.each([[undefined], ['value']])('are the lines of the file, with the key %s', async (key) => {
    const { run, rows } = await afterFirstFile({ key })
    await run({ 'b.log': LINES.join('\r\n') })
    expect((await rows()).map(({ value }) => value).sort()).toEqual([...LINES, 'first'].sort())
  })

  test('are checked to be UTF-8', async () => {
    const { run } = await afterFirstFile()
    const content = Buffer.from('one\ncaf\xe9\nthree\n', 'latin1')
    await expect(run({ 'b.log': content })).rejects.toThrow(/b.log, line 2: the bytes are not valid utf-8/)
  })

  test('are set aside as text', async () => {
    const { load } = setUp()
    await load('{"_id":"a","value":"first"}')
    const bad = join(scratch(), 'bad')
    const options = { format: 'text', trigger: '1h', conf: { badRecordsPath: bad } }
    const stop = new AbortController()
    const { badRecordFiles } = await load('no key\n', { ...options, signal: stop.signal, onBatch: () => stop.abort() })
    expect(readJsonLines(badRecordFiles[0])).toMatchObject([{ record: '{"value":"no key"}' }])
  })
})

test('k=v folders become columns, and a README beside the data is not data', async () => {
  const { run, rows } = setUp({ partitionBy: 'city' })
  await run({
    'README.md': 'About',
    'city=S%C3%A3o%2FP/zip=007/a.csv': '_id\na\n',
    'city=__HIVE_DEFAULT_PARTITION__/zip=1/b.json': '{"_id":"b","Zip":"own"}',
  })
  expect(await rows()).toEqual([
    { _id: 'a', city: 'São/P', zip: '007' },
    { _id: 'b', city: null, zip: 'own' },
  ])
})

test('Parquet keeps its types, gzipped too, and a cut file is named', async () => {
  const schema =
    'n INT, f FLOAT, price DECIMAL(9,2), day DATE, at TIMESTAMP, tags ARRAY<INT>, m MAP<STRING,DATE>, r STRUCT<x: DOUBLE>'
  const writer = setUp({ sink: 'delta', conf: { schema } })
  const row = {
    n: 1,
    f: 0.1,
    price: '2.40',
    day: '2024-01-31',
    at: '2024-01-31T09:30:00.000001Z',
    tags: [1, null],
    m: { k: '2020-02-02' },
    r: { x: 2 },
  }
  await writer.run({ 'a.json': JSON.stringify(row) })
  const bytes = readFileSync(
    join(
      writer.table,
      filesUnder(writer.table).find((name) => name.endsWith('.parquet')),
    ),
  )
  const { run, rows, types } = setUp()
  await expect(
    run({ 'a.parquet': bytes, 'b.parquet.gz': gzipSync(bytes), 'c.parquet': bytes.subarray(0, -9) }),
  ).rejects.toThrow(/c.parquet: it cannot be read as Parquet.*other 2 file/)
  expect(await rows()).toEqual([row, row])
  expect(await types()).toMatchObject({
    n: 'int',
    f: 'float',
    price: 'decimal(9,2)',
    day: 'date',
    tags: 'list<int>',
    m: 'map<date>',
    r: 'record<x: double>',
  })
})

test('timestamps in nanoseconds are stored in microseconds, which Spark reads, or as text if they need more', async () => {
  const { incoming, run, rows, types } = setUp()
  const fields = ['coarse', 'fine'].map((name) => field(name, { kind: 'timestamp', unit: 'nanos', utc: true }))
  await writeTo(await openStorage(incoming).create('a.parquet'), async (out) => {
    const writer = new ParquetWriter(out, fields)
    await writer.writeRows([{ coarse: '2024-01-31T09:30:00.000001000Z', fine: '2024-01-31T09:30:00.000000010Z' }], {
      compressor: GZIP,
      pageBytes: 1024,
    })
    await writer.finish()
  })
  await run()
  expect(await types()).toMatchObject({ coarse: 'timestamp-micros', fine: 'string' })
  expect(await rows()).toEqual([{ coarse: '2024-01-31T09:30:00.000001Z', fine: '2024-01-31T09:30:00.000000010Z' }])
})

test('an array with a stray element loses only that', async () => {
  const { run, rows } = setUp()
  const { badRecordExamples } = await run({ 'a.json': '[{"_id":"a"},\n"x,y", null,\n{"_id":oops},\n{"_id":"b"}]' })
  expect(badRecordExamples.map(({ position }) => position)).toEqual([2, 2, 3])
  expect(await rows()).toEqual([{ _id: 'a' }, { _id: 'b' }])
})

describe.skipIf(!hasFixtures)('files that other programs wrote', () => {
  test('Avro', async () => {
    const { table, rows } = setUp()
    const expected = JSON.parse(readFileSync(join(FIXTURES, '../avro/expected.json'), 'utf8'))
    await ingest(join(FIXTURES, '../avro/weather*.avro'), table)
    const weather = Object.entries(expected.files ?? expected).filter(([name]) => name.startsWith('weather'))
    expect(weather).toHaveLength(5)
    expect(unordered(await rows())).toEqual(unordered(weather.flatMap(([, file]) => file.rows)))
  })

  test('ORC', async () => {
    const { table, rows } = setUp()
    await ingest(join(FIXTURES, '../orc/TestOrcFile.testSnappy.orc'), table)
    const lines = String(gunzipSync(readFileSync(join(FIXTURES, '../orc/TestOrcFile.testSnappy.jsn.gz'))))
    expect(unordered(await rows())).toEqual(
      unordered(
        lines
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line)),
      ),
    )
  })
})

test('the NaN and Infinity that Python writes in JSON are numbers', async () => {
  const { load, rows, warnings } = setUp()
  await load(
    '{"_id": "a", "x": 1.5, "note": "a \\" NaN"}\n{"_id": "b", "x": NaN, "note": "Infinity", "list": [-Infinity], "id": 12345678901234567}\n',
  )
  expect(await rows()).toEqual([
    { _id: 'a', x: 1.5, note: 'a " NaN', list: null, id: null },
    { _id: 'b', x: Number.NaN, note: 'Infinity', list: [-Infinity], id: 12345678901234567n },
  ])
  expect(warnings).toEqual([])
  await load(`{"_id": "c", "x": NaN, "note": "${'long \\n'.repeat(3_000_000)}"}\n`)
  expect((await rows()).find(({ _id }) => _id === 'c').x).toBeNaN()
})
