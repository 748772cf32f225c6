// Goes through all the matches of a plan without ranking them: for totals, facets, sorting, and groups inside other groups.
import { lowestBit, popcount, setBit } from '../../bytes/packed.js'
import { addScores, CAPACITY, docs, dropMembers, dropUnwanted, keepMembers, scores, takeMembers } from './candidates.js'
import { requiredLists, scorePhrases, sift } from './conjunction.js'
import { DocList } from './doc-list.js'
import type { SegmentPlan } from './plan.js'
import { ScoredList } from './scored-list.js'

/** A probe of another list costs about as much as marking this many postings. */
const PROBE_COST = 2

/** A plan that asks for nothing matches every document. */
export const isBrowsing = ({ scorers, phrases }: SegmentPlan): boolean => scorers.length + phrases.length === 0

/** Makes candidates of the matches, in ascending order and a few thousand at a time, until `visit` returns true. Returns how many it made. */
export function forEachMatch(plan: SegmentPlan, visit: (size: number) => unknown): number {
  const lists = plan.scorers.length === 1 && plan.phrases.length === 0 ? [plan.scorers[0].list] : requiredLists(plan)
  let total = 0
  if (lists.length > 0) {
    for (let start = 0; start < lists[0].docs.count; start += CAPACITY) {
      const size = sift(plan, lists, takeMembers(lists[0].docs, start))
      total += size
      if (visit(size) === true) break
    }
    return total
  }
  const words = markMatches(plan)
  const bits = marks
  for (let i = 0; i < words; ) {
    let size = 0
    for (; i < words && size < CAPACITY; i++)
      for (let word = bits[i]; word !== 0; word &= word - 1) docs[size++] = i * 32 + lowestBit(word)
    scores.fill(0, 0, size)
    total += size
    if (visit(size) === true) break
  }
  return total
}

/** For a plan without phrases and with one required list at most. */
export function countMatches(plan: SegmentPlan): number {
  const { scorers, excluded, rejected } = plan
  const required = scorers.find(({ isRequired }) => isRequired || scorers.length === 1)
  if (required && (rejected || excluded.length > 1)) return forEachMatch(plan, () => {})
  if (required) return required.list.liveCount - (excluded[0] ? countBoth(required.list.docs, excluded[0], plan) : 0)
  const lists = scorers.map(({ list }) => list).sort((a, b) => b.docs.count - a.docs.count)
  if (lists.length > 1 && !rejected && excluded.length === 0 && prefersProbes(lists, plan))
    return countUnion(lists, plan)
  let count = 0
  for (let i = markMatches(plan) - 1, bits = marks; i >= 0; i--) count += popcount(bits[i])
  return count
}

/** Marking costs a pass over the segment's bits and all postings, but probing grows with the square of the lists. */
function prefersProbes(lists: ScoredList[], { documents }: SegmentPlan): boolean {
  let probes = 0
  let marking = documents >>> 5
  for (let t = 0; t < lists.length; t++) {
    const { count } = lists[t].docs
    probes += t * count
    marking += Math.min(count, documents >>> 5)
  }
  return lists.length === 2 || probes * PROBE_COST < marking
}

/** Each list adds its documents that are in no earlier one. `lists` are at least two, the longest first. */
function countUnion(lists: ScoredList[], plan: SegmentPlan): number {
  let count = lists[0].liveCount + lists[1].liveCount - countBoth(lists[0].docs, lists[1].docs, plan)
  for (let t = 2; t < lists.length; t++) {
    for (let start = 0; start < lists[t].docs.count; start += CAPACITY) {
      let size = takeMembers(lists[t].docs, start)
      for (let u = 0; u < t; u++) size = dropMembers(size, lists[u].docs)
      count += dropUnwanted(size, plan)
    }
  }
  return count
}

function countBoth(a: DocList, b: DocList, plan: SegmentPlan): number {
  const [shorter, longer] = a.count < b.count ? [a, b] : [b, a]
  const live = { ...plan, excluded: [] }
  let count = 0
  if (shorter.isDense() && longer.isDense()) return countBothBits(shorter.table, longer.table, plan)
  for (let start = 0; start < shorter.count; start += CAPACITY)
    count += dropUnwanted(keepMembers(takeMembers(shorter, start), longer), live)
  return count
}

function countBothBits(a: Int32Array, b: Int32Array, { norms }: SegmentPlan): number {
  const deleted = norms.deletions?.bits
  let count = 0
  for (let i = 0; i < a.length; i += 2) count += popcount(a[i] & b[i] & ~(deleted ? deleted[i >>> 1] : 0))
  return count
}

let marks = new Int32Array(0)

/** Sets a bit in `marks` for each match of a plan that requires nothing. Returns how many words that takes. */
function markMatches(plan: SegmentPlan): number {
  const words = (plan.documents >>> 5) + 1
  if (marks.length < words) marks = new Int32Array(words)
  const bits = marks.fill(isBrowsing(plan) ? -1 : 0, 0, words)
  bits[words - 1] &= ~(-1 << plan.documents)
  for (const { list } of plan.scorers) mark(list.docs, words)
  for (const list of plan.excluded) for (const doc of list.decode()) bits[doc >>> 5] &= ~(1 << doc)
  for (const unwanted of [plan.rejected?.bits(plan.deadline), plan.norms.deletions?.bits])
    if (unwanted) for (let i = 0; i < words; i++) bits[i] &= ~unwanted[i]
  return words
}

function mark(list: DocList, words: number): void {
  const bits = marks
  if (list.isDense()) {
    const { table } = list
    for (let i = 0; i < words; i++) bits[i] |= table[i * 2]
    return
  }
  for (let start = 0; start < list.count; start += CAPACITY) {
    const size = takeMembers(list, start)
    // Neighbours often share a word, and each would wait for the other's write, so two halves take turns.
    for (let c = 0, half = size >>> 1; c < size - half; c++) {
      setBit(bits, docs[c])
      setBit(bits, docs[c + half])
    }
  }
}

/** Completes the scores of the candidates that `forEachMatch` made. */
function addWordScores(size: number, plan: SegmentPlan): void {
  if (isBrowsing(plan)) scores.fill(1, 0, size)
  for (const scorer of plan.scorers) addScores(size, scorer, 0)
}

/** Visits the scores of some documents, which must be matches. */
export function scoreMatches(
  plan: SegmentPlan,
  matches: Int32Array,
  visit: (doc: number, score: number) => void,
): void {
  for (let start = 0; start < matches.length; start += CAPACITY) {
    docs.set(matches.subarray(start, start + CAPACITY))
    const size = scorePhrases(Math.min(CAPACITY, matches.length - start), plan)
    addWordScores(size, plan)
    for (let c = 0; c < size; c++) visit(docs[c], scores[c])
  }
}

/** Every match with its score over `weight`, as a list that can then be treated like a word's. Undefined if there is none. */
export function listMatches(plan: SegmentPlan, weight: number): ScoredList | undefined {
  const [matches, impacts]: number[][] = [[], []]
  forEachMatch(plan, (size) => {
    addWordScores(size, plan)
    for (let c = 0; c < size; c++) {
      matches.push(docs[c])
      impacts.push(scores[c] / weight)
    }
  })
  return matches.length > 0
    ? ScoredList.of(DocList.of(Int32Array.from(matches), plan.documents), Float32Array.from(impacts), plan.norms)
    : undefined
}
