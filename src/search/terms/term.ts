import { sum } from '../../collections.js'
import { idf } from '../../segment/bm25.js'
import type { Postings } from '../../segment/read/postings.js'
import type { RowAddress } from '../../segment/read/reader.js'
import type { DocList } from '../rank/doc-list.js'
import type { Positions } from '../rank/positions.js'
import type { ScoredList } from '../rank/scored-list.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'

/** A keyword in one segment. It outlasts snapshots, since a segment never changes. */
export interface KeywordRow extends RowAddress {
  postings: Postings
  docs: DocList
  positions: Positions | undefined
  positionBytes: number
}

/** A keyword, or several words that count as one, in one snapshot. The arrays are in the order of the snapshot's segments. */
export interface Term {
  snapshot: IndexSnapshot
  /** Live documents that have it. */
  frequency: number
  idf: number
  lists: (ScoredList | undefined)[]
  /** Empty unless it is one keyword. */
  rows: (KeywordRow | undefined)[]
  hasPositions: boolean
  /** Whether it is a pattern that stands for more words than its limit. */
  isTruncated: boolean
}

export function termOf(
  snapshot: IndexSnapshot,
  lists: Term['lists'],
  rows: Term['rows'] = [],
  isTruncated = false,
): Term {
  const frequency = sum(lists, (list) => list?.liveCount ?? 0)
  return { snapshot, frequency, idf: idf(snapshot.documents, frequency), lists, rows, hasPositions: false, isTruncated }
}
