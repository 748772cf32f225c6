// What a new snapshot of the documents table changes in the manifest.
import { sliceId } from '../../hudi/file-slices.js'
import type { Snapshot } from '../../hudi/read/snapshot.js'
import type { NoteDraft } from '../documents.js'
import type { SegmentInfo } from '../layout.js'
import type { Checkpoint, IndexedSlice } from '../manifest.js'
import type { SegmentSet } from '../read/segment-set.js'

export interface SliceChanges {
  checkpoint: Checkpoint
  /** Those of its slices that have to be read. */
  added: IndexedSlice[]
  /** The numbers of the earlier checkpoint's slices that are not among them any more. */
  retired: Set<number>
}

export function compareSlices(earlier: Checkpoint, snapshot: Snapshot): SliceChanges {
  const { commit, fields, config } = snapshot
  const ordering = (config.isMergeOnRead && config.orderingFields.join()) || undefined
  // Under another ordering, the same logs may give other rows.
  const unchanged = earlier.slices.filter(({ logs }) => logs.length === 0 || ordering === earlier.ordering)
  const known = new Map(unchanged.map((slice) => [sliceId(slice), slice]))
  const current = new Set(snapshot.slices.map(sliceId))
  const differing = [
    ...snapshot.slices.filter((slice) => !known.has(sliceId(slice))),
    ...earlier.slices.filter((slice) => !current.has(sliceId(slice))),
  ]
  const touched = new Set(differing.map(({ partition }) => partition))
  let { nextSlice } = earlier
  const slices = snapshot.slices.map((slice): IndexedSlice => {
    const same = known.get(sliceId(slice))
    // Which copy of a repeated key counts is decided again whenever its partition changes.
    return same && !(same.hasRepeats && touched.has(slice.partition)) ? same : { ...slice, number: nextSlice++ }
  })
  const kept = new Set(slices.map(({ number }) => number))
  return {
    checkpoint: {
      instant: commit?.time ?? null,
      completion: commit?.completion ?? null,
      fields,
      ordering,
      slices,
      nextSlice,
    },
    added: slices.filter(({ number }) => number >= earlier.nextSlice),
    retired: new Set(earlier.slices.map(({ number }) => number).filter((number) => !kept.has(number))),
  }
}

/** The segments with the notes' deletions counted. The manifest has these statistics so that a search need not read a segment for them. */
export function countDeletions(index: SegmentSet, notes: NoteDraft[]): Promise<SegmentInfo[]> {
  const counted = index.manifest.segments.map(async (info) => {
    const ordinals = notes.find(({ target, slice }) => target === info.name && slice === undefined)?.values
    if (!ordinals) return info
    const all = await index.get(info.name).lengths()
    const fields = info.lengths.length
    const lengths = info.lengths.map((_, field) =>
      ordinals.reduce((total, ordinal) => total + all.at(ordinal * fields + field), info.deleted?.lengths[field] ?? 0),
    )
    return { ...info, deleted: { count: (info.deleted?.count ?? 0) + ordinals.length, lengths } }
  })
  return Promise.all(counted)
}
