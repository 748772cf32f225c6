import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createTable, openTable } from '../../src/index.js'
import { scratch } from '../support/files.js'
import { baseFiles, expectRefusal, expectRows, newTable, numbered } from './tables.js'

const LOCKS = 'org.apache.hudi.client.transaction.lock'

function editProperties(table, edit) {
  const path = join(table.location, '.hoodie/hoodie.properties')
  writeFileSync(path, edit(readFileSync(path, 'latin1').replace(/^#.*\n/, '')), 'latin1')
}

test('older spellings have effect', async () => {
  const conf = {
    'hoodie.datasource.write.storage.type': 'COPY_ON_WRITE',
    'hoodie.datasource.write.recordkey.field': 'id',
    'hoodie.datasource.write.precombine.field': 'ts',
    'hoodie.cleaner.policy': 'KEEP_LATEST_FILE_VERSIONS',
    'hoodie.cleaner.fileversions.retained': '1',
  }
  const table = await newTable({ conf })
  for (const ts of [1, 3, 2]) await table.upsert([{ id: 1, ts }])
  await expectRows(table, [{ id: 1, ts: 3 }])
  expect(baseFiles(table)).toHaveLength(1)
  expect(table.warnings).toEqual([])
})

test('an edit to the properties that leaves their checksum is refused by the names of what changed', async () => {
  const table = await newTable()
  const path = join(table.location, '.hoodie/hoodie.properties')
  const text = readFileSync(path, 'latin1').replace('hoodie.table.version=9', 'hoodie.table.version=12')
  writeFileSync(path, `${text}hoodie.table.cdc.enabled=true\n`, 'latin1')
  await expect(openTable(table.location)).rejects.toThrow(
    /hoodie.table.version=12, hoodie.table.cdc.enabled=true.*delete its first line/,
  )
})

test('a setting without effect gets a warning', async () => {
  const table = await newTable()
  await table.upsert(numbered(0, 1), { conf: { 'hoodie.upsert.shuffle.parallelism': 2 } })
  expect(table.warnings).toEqual(['hoodie.upsert.shuffle.parallelism has no effect in lakesearch.'])
})

test.each([
  [{ 'hoodie.table.cdc.enabled': true }, 'unsupported', /hoodie.table.cdc.enabled=true/],
  [{ 'hoodie.populate.meta.fields': false }, 'unsupported', /hoodie.populate.meta.fields=false/],
  [{ 'hoodie.datasource.write.payload.class': 'com.example.Mine' }, 'unsupported', /com.example.Mine/],
  [{ 'hoodie.write.lock.provider': `${LOCKS}.ZookeeperBasedLockProvider` }, 'unsupported', /Zookeeper/],
  [{ 'hoodie.write.concurrency.mode': 'optimistic_concurrency_control' }, 'unsupported', /needs a lock provider/],
  [{ 'hoodie.allow.operation.metadata.field': true }, 'unsupported', /hoodie.allow.operation.metadata.field=true/],
  [{ 'hoodie.clean.automatic': '__proto__' }, 'usage', /true or false/],
  [{ 'hoodie.index.type': 'BUCKET' }, 'usage', /hoodie.index.type=BUCKET/],
  [{ 'hoodie.parquet.max.file.size': '1GB' }, 'usage', /whole number/],
  [{ 'hoodie.clean.commits.retained': 1, 'hoodie.cleaner.commits.retained': 2 }, 'usage', /contradicts/],
])('%j is refused before anything is written', async (conf, code, message) => {
  const location = join(scratch(), 'new')
  await expect(createTable(location, { conf })).rejects.toThrow(message)
  expect(existsSync(location)).toBe(false)
  const table = await newTable()
  await expectRefusal(table, () => table.upsert(numbered(0, 1), { conf }), code, message)
})

test('a setting that contradicts the table is refused', async () => {
  const table = await newTable()
  await expectRefusal(table, () => table.write(numbered(0, 1), { key: 'n' }), 'conflict', /key .* "_id", not "n"/)
})

test.each([
  ['hoodie.table.cdc.enabled=true', /hoodie.table.cdc.enabled/],
  ['hoodie.bucket.index.num.buckets=4', /bucket index/],
  ['hoodie.table.keygenerator.type=TIMESTAMP', /key generator TIMESTAMP/],
])('a table with %s is read but not written', async (property, message) => {
  const table = await newTable()
  await table.upsert(numbered(0, 1))
  editProperties(table, (text) => `${text}\n${property}\n`)
  await expectRefusal(table, () => table.upsert(numbered(1, 2)), 'unsupported', message)
  await expectRows(table, numbered(0, 1))
})

test('InProcessLockProvider is taken as a single writer, with a warning', async () => {
  const table = await newTable()
  const conf = {
    'hoodie.write.concurrency.mode': 'optimistic_concurrency_control',
    'hoodie.write.lock.provider': `${LOCKS}.InProcessLockProvider`,
  }
  await table.upsert(numbered(0, 1), { conf })
  expect(table.warnings).toEqual([expect.stringMatching(/InProcessLockProvider .* single_writer/)])
  await expectRows(table, numbered(0, 1))
})

test.each([
  { 'hoodie.write.concurrency.mode': 'single_writer' },
  { 'hoodie.write.lock.provider': `${LOCKS}.FileSystemBasedLockProvider` },
])("another engine's table is written only with %j", async (conf) => {
  const table = await newTable()
  await table.upsert(numbered(0, 1))
  editProperties(table, (text) => text.replace(/^lakesearch\..*$/gm, ''))
  for (const attempt of [() => table.upsert(numbered(1, 2)), () => table.clean(), () => table.cluster()])
    await expectRefusal(table, attempt, 'conflict', /made by another engine/)
  await table.upsert(numbered(1, 2), { conf })
  await expectRows(table, numbered(0, 2))
})
