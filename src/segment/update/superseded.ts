import { groupBy, mapAtOnce } from '../../collections.js'
import type { NoteDraft } from '../documents.js'
import { PIECE_BITS } from '../layout.js'
import { partitionAt, type SegmentSet } from '../read/segment-set.js'
import type { SegmentDraft } from '../write/writer.js'

const SEGMENTS_AT_ONCE = 16
/** An object store joins the reads that are asked for together. */
const PIECES_AT_ONCE = 256

/** Spells out, for SQL, the documents that notes supersede. */
export function supersededRows(index: SegmentSet, notes: NoteDraft[]): Promise<SegmentDraft['superseded']> {
  const deletions = notes.filter(({ slice }) => slice === undefined)
  return mapAtOnce(deletions, SEGMENTS_AT_ONCE, async ({ target, values }) => {
    const segment = index.get(target)
    const partitions = await segment.partitions()
    const pieces = [...groupBy(values, (ordinal) => ordinal >>> PIECE_BITS)]
    const ids = await mapAtOnce(pieces, PIECES_AT_ONCE, async ([piece, ordinals]) => {
      const texts = await segment.ids.all(piece, piece + 1)
      return ordinals.map((ordinal) => texts.text(ordinal - (piece << PIECE_BITS)))
    })
    const isPartitioned = partitions.paths.some((path) => path !== '')
    return {
      target,
      ids: ids.flat(),
      partitions: isPartitioned ? Array.from(values, (ordinal) => partitionAt(partitions, ordinal)) : [],
    }
  })
}
