// Writes that are large enough for threads to share the work.
import { randomBytes } from 'node:crypto'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ByteStrings } from '../../src/bytes/strings.js'
import { keyFooter, mayHaveAny } from '../../src/hudi/bloom-filter.js'
import { PIPELINE_BYTES } from '../../src/hudi/write/page-pipeline.js'
import { verify } from '../../src/index.js'
import { StringSpool } from '../../src/storage/string-spool.js'
import { all } from '../support/files.js'
import { random } from '../support/random.js'
import { withoutMeta } from '../support/rows.js'
import { baseFiles, newTable } from './tables.js'

const MAX_FILE_BYTES = 8 << 20

function manyRows() {
  const rng = random(1)
  const noise = Buffer.from(rng.list(3 << 20, () => rng.int(256))).toString('base64')
  const text = (length) => noise.substr(rng.int(noise.length - length), length)
  return rng.list(10_000, (i) => ({
    // So long that each group of the record index is compressed in several tasks.
    _id: `k${String(i).padStart(5, '0')}`.padEnd(1000, '.'),
    // One row is larger than a task.
    text: rng.chance(0.05) ? null : text(i === 100 ? 3 << 20 : rng.int(3500)),
    score: i === 7000 ? -1.5 : i + 0.5,
    tags: rng.chance(0.2) ? null : rng.list(rng.int(3), () => text(3)),
    place: { isOpen: rng.chance(0.5), name: rng.chance(0.5) ? null : 'é' },
  }))
}

test('a large write has the rows, statistics, record index and file sizes that small ones have', async () => {
  const rows = manyRows()
  expect(JSON.stringify(rows).length).toBeGreaterThan(PIPELINE_BYTES * 1.1)
  const table = await newTable({ conf: { 'hoodie.parquet.max.file.size': MAX_FILE_BYTES } })
  // The later row of a key counts, in whichever run of the sort it is.
  const outdated = rows.filter((_, i) => i % 10 === 0).map(({ _id }) => ({ _id, text: 'outdated' }))
  await table.upsert([...outdated, ...rows.toReversed()])

  const stored = await all(table.read())
  const byKey = stored.map(withoutMeta).sort((a, b) => (a._id < b._id ? -1 : 1))
  expect(JSON.stringify(byKey) === JSON.stringify(rows)).toBe(true)
  expect(new Set(stored.map((row) => row._hoodie_commit_seqno)).size).toBe(rows.length)
  expect((await all(table.read({ where: { score: -1.5 } }))).map(withoutMeta)).toEqual([rows[7000]])
  expect((await table.get([rows[9999]._id, rows[101]._id])).map(withoutMeta)).toEqual([rows[9999], rows[101]])
  const sizes = baseFiles(table).map((name) => statSync(join(table.location, name)).size / MAX_FILE_BYTES)
  expect(sizes.filter((share) => share < 0.95 || share > 1.05)).toHaveLength(1)
  expect((await verify(table.location)).faults).toEqual([])
})

test('a file of long rows ends with the first row that fills it', async () => {
  const table = await newTable({ conf: { 'hoodie.parquet.max.file.size': MAX_FILE_BYTES } })
  const rows = Array.from({ length: 6 }, (_, i) => ({ _id: `${i}`, content: randomBytes(5 << 20) }))
  await table.upsert(rows)
  expect(baseFiles(table).map((name) => statSync(join(table.location, name)).size >> 20)).toEqual([10, 10, 10])
})

test("a file's key range and bloom filter cover keys that have waited on disk", () => {
  const keys = Array.from({ length: 6000 }, (_, i) => `${(i + 2000) % 6000}`.padStart(1000, '0'))
  // By UTF-16 units the first is the greater, and by bytes the second.
  keys.splice(100, 0, '～')
  keys.push('😀')
  const spool = new StringSpool()
  for (const key of keys) spool.add(Buffer.from(key), 0, Buffer.byteLength(key))
  expect([...spool.blocks()].flatMap((block) => block.texts()).join() === keys.join()).toBe(true)
  const footer = keyFooter(spool, 1e-9)
  spool.clear()
  expect([footer.hoodie_min_record_key, footer.hoodie_max_record_key]).toEqual(['0'.repeat(1000), '～'])
  const mayHave = (key) => mayHaveAny({ footerValue: (name) => footer[name] }, ByteStrings.of([key]))
  expect([keys.every(mayHave), mayHave('other')]).toEqual([true, false])
})
