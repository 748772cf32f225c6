import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Snapshot } from '../../src/hudi/read/snapshot.js'
import { Timeline } from '../../src/hudi/timeline/timeline.js'
import { updateIndex, verify } from '../../src/index.js'
import { loadIndexConfig, readManifest } from '../../src/segment/manifest.js'
import { SegmentSet } from '../../src/segment/read/segment-set.js'
import { amend } from '../../src/segment/update/amend.js'
import { compareSlices } from '../../src/segment/update/checkpoint.js'
import { difference } from '../../src/segment/update/diff.js'
import { BlockCache } from '../../src/storage/cache.js'
import { openStorage } from '../../src/storage/location.js'
import { newTable } from '../hudi/tables.js'
import { scratch } from '../support/files.js'
import { random, seeds } from '../support/random.js'

/** What each way would index and supersede next. */
async function bothWays(table, index) {
  const [cache, source, target] = [new BlockCache(), openStorage(table), openStorage(index)]
  const manifest = await readManifest(await Timeline.open(target, loadIndexConfig(target)))
  const snapshot = await Snapshot.latest(source, cache)
  const outcomes = []
  for (const way of [amend, difference]) {
    const found = await way(
      snapshot,
      new SegmentSet(target, manifest, cache),
      compareSlices(manifest.checkpoint, snapshot),
    )
    outcomes.push(
      found && {
        fresh: Object.fromEntries(found.fresh.map(({ slice, positions }) => [slice.fileId, [...positions]])),
        superseded: found.notes.filter(({ slice }) => slice === undefined),
        updated: found.updated,
      },
    )
  }
  source.release()
  target.release()
  return outcomes
}

const KINDS = [{ tableType: 'cow' }, { tableType: 'mor' }, { tableType: 'mor', ordering: 'version' }]

test.each(seeds(3))('looking up the changed keys equals comparing all rows (seed %i)', async (seed) => {
  const rng = random(seed)
  const kind = KINDS[seed % KINDS.length]
  const table = await newTable({ ...kind, partitionBy: 'part', conf: { 'hoodie.parquet.page.size': 1024 } })
  const index = join(scratch(), 'index')
  const row = (number) => ({ _id: `k${number}`, part: `p${number % 2}`, text: `w${rng.int(50)}`, version: rng.int(5) })
  const some = (below) => [...new Set(rng.list(1 + rng.int(20), () => rng.int(below)))].map(row)
  await table.upsert(rng.list(3000, row))
  await updateIndex(table.location, index, { segmentDocuments: 700 })

  const steps = {
    update: () => table.upsert(some(2000)),
    add: () => table.upsert(some(3200)),
    remove: () => table.delete(rng.list(5, () => row(2000 + rng.int(1000)))),
    undo: async () => table.rollback({ instant: (await table.info()).asOf }),
  }
  const amended = []
  for (const name of ['update', 'update', 'undo', 'remove', 'undo', 'add', 'update', 'remove', 'add', 'update']) {
    await steps[name]()
    const [fast, plain] = await bothWays(table.location, index)
    if (fast) expect(fast, name).toEqual(plain)
    if (fast) amended.push(name)
    await updateIndex(table.location, index)
  }
  expect(amended.slice(0, 2)).toEqual(['update', 'update'])
  expect(amended.includes('remove')).toBe(kind.tableType === 'mor')
  expect((await verify(index)).faults).toEqual([])
})
