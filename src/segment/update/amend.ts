// The usual update leaves every other row of its file group where it was: it adds a log, or rewrites the base file with the same
// keys in the same order. Such a slice keeps its number, and only the keys that changed are looked up in the index, so the work
// follows the change and not the table. `difference` is the plain twin, and takes every other case.
import { hasBit } from '../../bytes/packed.js'
import { sortStrings } from '../../bytes/sort.js'
import { ByteStrings } from '../../bytes/strings.js'
import { getOrSet, mapAtOnce, sum } from '../../collections.js'
import { ignoring } from '../../errors.js'
import { groupId } from '../../hudi/file-slices.js'
import { type InPlaceChanges, inPlaceChanges } from '../../hudi/read/in-place.js'
import type { Snapshot } from '../../hudi/read/snapshot.js'
import { hasUniqueKeys } from '../../hudi/read/unique-keys.js'
import { ordinalsOf } from '../documents.js'
import type { IndexedSlice } from '../manifest.js'
import type { SegmentSet } from '../read/segment-set.js'
import type { SliceChanges } from './checkpoint.js'
import type { Difference } from './diff.js'
import { livePositions } from './slice-keys.js'

const AT_ONCE = 16

/** Undefined if any row has moved, or if a key may now stand twice. */
export async function amend(
  table: Snapshot,
  index: SegmentSet,
  { checkpoint, added, retired }: SliceChanges,
): Promise<Difference | undefined> {
  const earlier = index.manifest.checkpoint.slices.filter(({ number }) => retired.has(number))
  const byGroup = new Map(added.map((slice) => [groupId(slice), slice]))
  const isAmendable = (slice: IndexedSlice) => !slice.hasRepeats && byGroup.has(groupId(slice))
  if (earlier.length === 0 || !earlier.every(isAmendable) || !table.config.hasMetaFields) return undefined
  if (checkpoint.ordering !== index.manifest.checkpoint.ordering) return undefined
  const amended = await mapAtOnce(earlier, AT_ONCE, async (before) => {
    const slice = { ...(byGroup.get(groupId(before)) as IndexedSlice), number: before.number }
    // The earlier version may have been cleaned. If it is the later that is at fault, `difference` says so.
    const changes = await inPlaceChanges(table, before, slice).catch(ignoring('not_found', 'corrupt'))
    return changes && { slice, changes }
  })
  if (!amended.every((entry) => entry !== undefined)) return undefined

  const superseded = new Map<string, number[]>()
  const found = await mapAtOnce(amended, AT_ONCE, ({ slice, changes }) => supersede(index, slice, changes, superseded))
  const updated = sum(found, (count) => count)
  const successors = new Map(amended.map(({ slice }) => [groupId(slice), slice]))
  const others = added.filter((slice) => !successors.has(groupId(slice)))
  const addsKeys = others.length > 0 || updated < sum(amended, ({ changes }) => changes.positions.length)
  if (addsKeys && !(table.isLatest && (await hasUniqueKeys(table.view)))) return undefined

  const fresh = [
    ...amended.map(({ slice, changes }) => ({ slice, positions: Int32Array.from(changes.positions), tied: [] })),
    ...(await mapAtOnce(others, AT_ONCE, async (slice) => ({
      slice,
      positions: await livePositions(table, slice),
      tied: [],
    }))),
  ]
  return {
    checkpoint: { ...checkpoint, slices: checkpoint.slices.map((slice) => successors.get(groupId(slice)) ?? slice) },
    fresh: fresh.filter(({ positions }) => positions.length > 0),
    notes: [...index.segments.keys()].flatMap((target) => {
      const ordinals = superseded.get(target)
      return ordinals ? [{ target, values: Int32Array.from(ordinals).sort() }] : []
    }),
    updated,
    repeated: [],
  }
}

/** Adds to `superseded`, by segment, the slice's documents that have the keys. Returns how many of them have a new version. */
async function supersede(
  index: SegmentSet,
  slice: IndexedSlice,
  { keys: written, deleted }: InPlaceChanges,
  superseded: Map<string, number[]>,
): Promise<number> {
  const keys = ByteStrings.of([...written, ...deleted])
  const order = sortStrings(keys)
  const holders = [...index.segments.values()].filter(({ info }) => index.slicesOf(info.name).includes(slice.number))
  let updated = 0
  await mapAtOnce(keys.length > 0 ? holders : [], AT_ONCE, async (segment) => {
    const { name, documents } = segment.info
    const [ordinals, deletions, originOf, places] = await Promise.all([
      segment
        .partitions()
        .then((all) => segment.ids.find(keys.pick(order), ...ordinalsOf(all, slice.partition, documents))),
      index.deletions(name),
      segment.originOf(),
      index.places(name),
    ])
    for (const [i, ordinal] of ordinals.entries()) {
      if (ordinal < 0 || (deletions && hasBit(deletions.bits, ordinal))) continue
      // A log can delete a key that its slice never had.
      if (places.runOf(originOf(ordinal)).slice.number !== slice.number) continue
      getOrSet(superseded, name, () => []).push(ordinal)
      if (order[i] < written.length) updated++
    }
  })
  return updated
}
