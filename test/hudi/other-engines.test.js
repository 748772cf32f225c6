// What other engines leave only in rare cases, made here by editing tables.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { MissingFile } from '../../src/errors.js'
import { avroType, readAvroRecord } from '../../src/formats/avro/binary.js'
import { field } from '../../src/formats/types.js'
import { TableConfig } from '../../src/hudi/config.js'
import { partitionValue } from '../../src/hudi/keys.js'
import { BLOCK, HEADER } from '../../src/hudi/log/blocks.js'
import { columnStatsPayload, readRange } from '../../src/hudi/metadata/column-stats.js'
import { encodePayload, PAYLOAD_SCHEMA } from '../../src/hudi/metadata/payload.js'
import { mergeLogs } from '../../src/hudi/read/log-merge.js'
import { encodeCommit } from '../../src/hudi/timeline/records.js'
import { Timeline } from '../../src/hudi/timeline/timeline.js'
import { markedFiles } from '../../src/hudi/write/markers.js'
import { MemoryStorage } from '../../src/storage/memory.js'
import { all } from '../support/files.js'
import { baseFiles, expectRefusal, expectRows, newTable, numbered } from './tables.js'

const LISTED = { 'hoodie.metadata.enable': false }
const ALONE = { conf: { 'hoodie.write.concurrency.mode': 'single_writer' } }
const SLASHED = 'hoodie.datasource.write.slash.separated.date.partitioning'

/** Takes out what says that lakesearch made the table. */
function disown(table, more = '') {
  const path = join(table.location, '.hoodie/hoodie.properties')
  writeFileSync(path, `${readFileSync(path, 'latin1').replace(/^(#|lakesearch\.).*\n/gm, '')}${more}\n`, 'latin1')
}

const timelineFile = (table, name) => join(table.location, '.hoodie/timeline', name)

const completedFile = (table, instant) =>
  timelineFile(
    table,
    readdirSync(timelineFile(table, '')).find((name) => name.startsWith(`${instant}_`)),
  )

test.each(['COMPACT', 'CLUSTER'])('a %s that completes after a column was added does not hide it', async (service) => {
  const table = await newTable({ conf: LISTED })
  const { instant } = await table.upsert(numbered(0, 1))
  const { schema } = readAvroRecord(readFileSync(completedFile(table, instant))).extraMetadata
  await table.upsert(numbered(0, 1, { added: 'x' }))
  disown(table)
  const name = '21000101000000000_21000101000000001.commit'
  writeFileSync(timelineFile(table, name), encodeCommit(service, [], { schema }))
  await table.upsert(numbered(1, 2), ALONE)
  await expectRows(table, [...numbered(0, 1, { added: 'x' }), ...numbered(1, 2, { added: null })])
})

test('an unfinished write is not rolled back while it has files without markers', async () => {
  const table = await newTable({ conf: LISTED, partitionBy: 'p' })
  await table.upsert(numbered(0, 1, { p: 'a' }))
  const kept = baseFiles(table)
  const { instant } = await table.upsert(numbered(1, 2, { p: 'b' }))
  disown(table)
  rmSync(completedFile(table, instant))
  await expectRefusal(table, () => table.rollback(ALONE), 'conflict', /without markers, such as p=b/)
  for (const path of baseFiles(table).filter((name) => name.includes(instant))) rmSync(join(table.location, path))
  expect(await table.rollback(ALONE)).toEqual({ rolledBack: [instant] })
  expect(baseFiles(table)).toEqual(kept)
})

test("a table of another format's files is refused, and not taken for empty", async () => {
  const table = await newTable({ conf: LISTED })
  const { instant } = await table.upsert(numbered(0, 1))
  disown(table)
  rmSync(join(table.location, baseFiles(table)[0]))
  const path = `part-0.parquet_${instant}_hudiext`
  writeFileSync(completedFile(table, instant), JSON.stringify({ partitionToWriteStats: { '': [{ path }] } }))
  await expectRefusal(table, () => all(table.read()), 'unsupported', /XTable/)
})

test('a bucket index with consistent hashing is not written', async () => {
  const table = await newTable({ conf: LISTED })
  await table.upsert(numbered(0, 1))
  disown(table)
  const folder = join(table.location, '.hoodie/.bucket_index/consistent_hashing_metadata')
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, '00000000000000.hashing_meta'), '{}')
  await expectRefusal(table, () => table.upsert(numbered(1, 2), ALONE), 'unsupported', /bucket index/)
})

test('dates in folders with slashes are not written, nor read where the files lack them', async () => {
  const table = await newTable({ conf: LISTED, partitionBy: 'day' })
  disown(table, `${SLASHED}=true`)
  await expectRefusal(table, () => table.upsert(numbered(0, 1, { day: '2024-01-31' }), ALONE), 'unsupported', /slash/)
  disown(table, 'hoodie.datasource.write.drop.partition.columns=true')
  await expectRefusal(table, () => all(table.read()), 'unsupported', /slash/)
})

test.each([
  [9, 'SIMPLE', 'p', {}, '2024/01/31'],
  [9, 'SIMPLE', 'p', { [SLASHED]: 'true' }, undefined],
  [8, 'CUSTOM', 'p:SIMPLE', {}, '2024/01/31'],
  [6, 'CUSTOM', 'p', {}, undefined],
])('a path of version %i, %s on %s with %j, stands for %s', (version, generator, columns, more, value) => {
  const config = new TableConfig(new Map()).with({
    'hoodie.table.version': String(version),
    'hoodie.table.keygenerator.type': generator,
    'hoodie.table.partition.fields': columns,
    ...more,
  })
  expect(partitionValue(config, '2024/01/31', field('p', 'string'))).toBe(value)
})

test.each([
  ['only long strings', 'string', undefined, 9, undefined],
  ['long strings in one row group', 'string', ['a', 'b'], 4, undefined],
  ['short strings', 'string', ['a', 'b'], 0, ['a', 'b']],
  ['a NaN', 'double', [0, 0], 0, undefined],
  ['no statistics', 'int', undefined, 9, undefined],
  ['integers and nulls', 'int', [1, 2], 4, [1, 2]],
])("Spark's statistics of a file with %s", async (_, kind, range, nulls, expected) => {
  const column = field('c', kind)
  const stats = columnStatsPayload({ column: 'c', type: column.type, range, values: 9, nulls }, 'f', { version: 'V2' })
  const payload = encodePayload({ type: 3, ColumnStatsMetadata: { ...stats, totalSize: 100 } })
  const table = { has: () => true, versions: async () => [{ payload, schemaJson: PAYLOAD_SCHEMA }] }
  expect(await readRange(table, column, '', 'f')).toEqual(expected)
})

test("the deletes in Flink's changelog are deletes", async () => {
  const fields = ['_hoodie_operation', 'id'].map((name) => ({ name, type: 'string' }))
  const schema = JSON.stringify({ type: 'record', name: 'row', fields })
  const log = ['I a', 'D a', 'I b', '-U b', 'U b', 'I c', '-U c'].map((entry) => {
    const [_hoodie_operation, id] = entry.split(' ')
    return avroType(schema).toBuffer({ _hoodie_operation, id })
  })
  const int = (value) => Buffer.of(0, 0, 0, value)
  const bytes = Buffer.concat([int(3), int(log.length), ...log.flatMap((record) => [int(record.length), record])])
  const content = { name: 'log', size: bytes.length, read: async () => bytes }
  const block = { type: BLOCK.avro, header: new Map([[HEADER.schema, schema]]), content }
  const changes = await mergeLogs([block], { fields: [field('id', 'string')], keyOf: ({ id }) => id })
  expect([...changes].map(([key, { row }]) => [key, row !== null])).toEqual([
    ['a', false],
    ['b', true],
    ['c', false],
  ])
})

test.each([
  ['cow', 'Flink'],
  ['mor', 'Flink'],
  ['cow', 'lakesearch'],
  ['mor', 'lakesearch'],
])("a %s table made by %s that has Flink's changelog column is read, and not written", async (tableType, maker) => {
  const table = await newTable({ conf: LISTED, tableType })
  const first = await table.upsert(numbered(0, 2))
  const { schema } = readAvroRecord(readFileSync(completedFile(table, first.instant))).extraMetadata
  const { instant } = await table.upsert(numbered(0, 1, { _hoodie_operation: 'U' }))
  // As Flink leaves it: the newest data file has the column, and the commit's schema does not.
  const { partitionToWriteStats } = readAvroRecord(readFileSync(completedFile(table, instant)))
  const [stat] = partitionToWriteStats['']
  const path = stat.path.replace('_0-0-0', '_0-1-0')
  renameSync(join(table.location, stat.path), join(table.location, path))
  writeFileSync(completedFile(table, instant), encodeCommit('UPSERT', [{ ...stat, path }], { schema }))
  if (maker === 'Flink') disown(table)
  await expectRows(table, numbered(0, 2))
  const writes = [() => table.upsert(numbered(1, 2), ALONE), () => table.compact(ALONE)]
  // Our own table is refused only if there is something to commit, and without logs there is nothing to compact.
  for (const write of maker === 'lakesearch' && tableType === 'cow' ? writes.slice(0, 1) : writes)
    await expectRefusal(table, write, 'unsupported', /_hoodie_operation .*hoodie.allow.operation.metadata.field/)
})

test("another engine's last commit can be rolled back although its file is damaged", async () => {
  const table = await newTable({ conf: LISTED })
  await table.upsert(numbered(0, 1))
  const { instant } = await table.upsert(numbered(1, 2))
  disown(table)
  const path = join(
    table.location,
    baseFiles(table).find((name) => name.includes(instant)),
  )
  writeFileSync(path, readFileSync(path).fill(0))
  await table.rollback({ ...ALONE, instant })
  await expectRows(table, numbered(0, 1))
})

test("Spark's timeline server can list any number of markers in one file", async () => {
  const storage = new MemoryStorage()
  await storage.put('.hoodie/.temp/1/MARKERS0', 'p/a.parquet.marker.CREATE\n'.repeat(200_000))
  expect((await markedFiles(storage, '1')).length).toBe(200_000)
})

test('a write and its services outlast the archival of any commit that they read without the shared lock', async () => {
  const warnings = []
  const conf = {
    'hoodie.write.lock.provider': 'org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider',
    'hoodie.compact.inline.max.delta.commits': 1,
  }
  const table = await newTable({ conf, tableType: 'mor', onWarning: (message) => warnings.push(message) })
  await table.upsert(numbered(0, 1, { round: -1 }))
  const { metadata } = Timeline.prototype
  let readsLeft = -1
  const spy = vi.spyOn(Timeline.prototype, 'metadata').mockImplementation(async function (commit) {
    if (existsSync(join(table.location, '.hoodie/lock')) || readsLeft-- !== 0) return metadata.call(this, commit)
    throw new MissingFile(timelineFile(table, commit.files.completed))
  })
  onTestFinished(() => spy.mockRestore())
  let round = 0
  for (; readsLeft < 0; round++) {
    readsLeft = round
    await table.upsert(numbered(0, 1, { round }))
  }
  spy.mockRestore()
  expect([round > 1, warnings]).toEqual([true, []])
  await expectRows(table, numbered(0, 1, { round: round - 1 }))
})
