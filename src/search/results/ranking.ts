// Runs a query's plans over the segments, and gathers the first matches, the total and the facets.
import type { DocValues } from '../../segment/doc-values.js'
import { docs } from '../rank/candidates.js'
import { rankConjunction } from '../rank/conjunction.js'
import { countMatches, forEachMatch, isBrowsing } from '../rank/matches.js'
import type { SegmentPlan } from '../rank/plan.js'
import { TopDocs } from '../rank/top-docs.js'
import { rankWords } from '../rank/union.js'
import type { Column } from '../view/columns.js'
import type { Facet } from './facets.js'
import { compareMatches, type Match, SortedCollector, type SortKey } from './sort.js'

const NO_KEYS: never[] = []

export class Ranking {
  /** In order, and within a segment then by ordinal. Ties for the last place are all there, since only ids can decide them. */
  matches: Match[] = []
  total = 0

  constructor(
    private readonly capacity: number,
    private readonly counts: boolean,
    private readonly sort: SortKey[],
    private readonly facets: Facet[],
  ) {}

  /** `valuesOf` gives the segment's part of a column that is sorted or counted by. */
  add(plan: SegmentPlan, segment: number, valuesOf: (column: Column) => DocValues): void {
    const { capacity, sort, facets, matches } = this
    const sorted =
      sort.length > 0
        ? new SortedCollector(
            sort,
            sort.map(({ column }) => valuesOf(column)),
            capacity,
          )
        : undefined
    const visitsAll = sorted !== undefined || facets.length > 0
    if (visitsAll) {
      const counters = facets.map((facet) => facet.begin(valuesOf(facet.column)))
      this.total += forEachMatch(plan, (size) => {
        sorted?.add(size)
        for (const count of counters) count(size)
      })
    }
    const before = matches.length
    if (sorted) for (const match of sorted.finish(plan, segment)) matches.push(match)
    else {
      const top = new TopDocs(capacity, before >= capacity ? matches[capacity - 1].score : 0)
      const total = rankSegment(plan, top, this.counts && !visitsAll)
      if (!visitsAll) this.total += total
      for (let i = 0; i < top.docs.length; i++)
        matches.push({ segment, doc: top.docs[i], score: top.scores[i], keys: NO_KEYS })
    }
    if (matches.length === before) return
    matches.sort((a, b) => compareMatches(a, b, sort) || a.doc - b.doc)
    while (matches.length > capacity && compareMatches(matches[matches.length - 1], matches[capacity - 1], sort) > 0)
      matches.pop()
  }
}

/** Returns the number of matches if `counts`. */
function rankSegment(plan: SegmentPlan, top: TopDocs, counts: boolean): number {
  let required = 0
  for (const { isRequired } of plan.scorers) required += Number(isRequired)
  if (plan.phrases.length > 0 || required > 1) return rankConjunction(plan, top, counts)
  if (!isBrowsing(plan)) rankWords(plan, top)
  else {
    forEachMatch(plan, (size) => {
      for (let c = 0; c < size && top.docs.length < top.capacity; c++) top.offer(docs[c], 1)
      return top.docs.length === top.capacity
    })
  }
  return counts ? countMatches(plan) : 0
}
