// Which segments to merge. Small ones are merged early, since each costs a lookup for every word of a query.
import { groupBy } from '../src/collections.js'
import { MAX_SEGMENT_DOCUMENTS, MERGE_LIMITS } from '../src/limits.js'
import { liveDocuments, type SegmentInfo } from '../src/segment/layout.js'
import { type IndexPolicy, type Manifest, noteCounts } from '../src/segment/manifest.js'

const MB = 1 << 20
/** Segments below each size are merged once there are this many of them. */
const TIERS = [
  { below: MB, count: 4 },
  { below: 4 * MB, count: 4 },
  { below: 16 * MB, count: 5 },
  { below: 128 * MB, count: 16 },
  { below: Infinity, count: 4 },
]
const MAX_DELETED_SHARE = 0.25
/** Open files and page buffers grow with a merge's inputs. */
const MAX_INPUTS = 64

const liveShare = (info: SegmentInfo): number => (info.documents === 0 ? 1 : liveDocuments(info) / info.documents)

const liveBytes = (info: SegmentInfo): number => info.file.size * liveShare(info)

/** How much of each cap a segment's live documents take. */
function loadOf(info: SegmentInfo): number[] {
  const [documents, share] = [liveDocuments(info), liveShare(info)]
  return [
    1,
    documents,
    documents * info.lengths.length,
    info.idBytes * share,
    info.occurrences * share,
    liveBytes(info),
  ]
}

/** Puts each segment into the first group that has room for it. */
function pack(segments: SegmentInfo[], { segmentDocuments = Infinity }: IndexPolicy): SegmentInfo[][] {
  const documents = Math.min(MAX_SEGMENT_DOCUMENTS, segmentDocuments)
  const { fieldEntries, idBytes, occurrences, bytes } = MERGE_LIMITS
  const caps = [MAX_INPUTS, documents, fieldEntries, idBytes, occurrences, bytes]
  const groups: { members: SegmentInfo[]; room: number[] }[] = []
  for (const segment of segments) {
    const load = loadOf(segment)
    let group = groups.find(({ room }) => load.every((amount, i) => amount <= room[i]))
    if (!group) {
      group = { members: [], room: caps }
      groups.push(group)
    }
    group.members.push(segment)
    group.room = group.room.map((left, i) => left - load[i])
  }
  return groups.map(({ members }) => members)
}

export type MergeGoal = 'routine' | 'no deletions' | 'fewest'

const hasDeletions = (info: SegmentInfo): boolean =>
  info.deleted !== undefined || info.notes.some(({ slice }) => slice === undefined)

/** The merges to make next. `fewest` leaves no superseded document either. */
export function planMerges(manifest: Manifest, goal: MergeGoal): SegmentInfo[][] {
  const { segments, policy } = manifest
  if (goal === 'fewest') return pack(segments, policy).filter((group) => group.length > 1 || hasDeletions(group[0]))
  if (goal === 'no deletions' && segments.some(hasDeletions)) return pack(segments.filter(hasDeletions), policy)
  const counts = noteCounts(manifest)
  const isWasted = (info: SegmentInfo) =>
    info.documents === 0 ? !info.notes.some(counts) : liveShare(info) < 1 - MAX_DELETED_SHARE
  const merges: SegmentInfo[][] = []
  const tierOf = (info: SegmentInfo) => TIERS.find(({ below }) => liveBytes(info) < below) ?? TIERS[0]
  for (const [tier, members] of groupBy(segments, tierOf)) {
    const groups = members.length >= tier.count ? pack(members, policy) : members.map((info) => [info])
    merges.push(...groups.filter((group) => group.length > 1 || isWasted(group[0])))
  }
  return merges
}
