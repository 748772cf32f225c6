// Ranks by MAXSCORE: the weightiest lists propose candidates and the lighter ones only add to them, and a candidate is dropped as
// soon as the lists that are left cannot take it to the bar.
import { BLOCK, BLOCK_BITS } from '../../segment/layout.js'
import { addScores, CAPACITY, collect, docs, dropMembers, dropUnwanted, Proposer, scores } from './candidates.js'
import { remainingBounds, type SegmentPlan, SLACK } from './plan.js'
import { blockDocs, blockImpacts } from './scored-list.js'
import type { TopDocs } from './top-docs.js'

/** With more lists than this, probing each for the candidates of each other costs more than summing them. */
const MAX_SEPARATE_LISTS = 4
const WINDOW = CAPACITY
const sums = new Float64Array(WINDOW)

/** For a plan without phrases. */
export function rankWords(plan: SegmentPlan, top: TopDocs): void {
  const { scorers } = plan
  const firstRequired = scorers.findIndex(({ isRequired }) => isRequired)
  if (firstRequired < 0 && scorers.length > MAX_SEPARATE_LISTS) rankByWindow(plan, top)
  else rankByList(plan, top, firstRequired < 0 ? scorers.length : firstRequired + 1)
}

/** Each of the first `leads` lists in turn proposes its documents that are in no earlier one. */
function rankByList(plan: SegmentPlan, top: TopDocs, leads: number): void {
  const { scorers } = plan
  const rest = remainingBounds(scorers)
  for (let t = 0; t < leads && rest[t] >= top.bar; t++) {
    const { list, weight } = scorers[t]
    seed(plan, t, top)
    for (const proposer = new Proposer(list); !proposer.isDone; ) {
      const bar = top.bar / SLACK
      let size = dropUnwanted(proposer.next((bar - rest[t + 1]) / weight, weight), plan)
      for (let u = t + 1; u < scorers.length && size > 0; u++) size = addScores(size, scorers[u], bar - rest[u + 1])
      for (let u = 0; u < t && size > 0; u++) size = dropMembers(size, scorers[u].list.docs)
      collect(size, top)
    }
  }
}

/** In each window of ordinals, the lists that could reach the bar by themselves are summed, and the others probed. */
function rankByWindow(plan: SegmentPlan, top: TopDocs): void {
  const { scorers } = plan
  const rest = remainingBounds(scorers)
  const cursors = new Int32Array(scorers.length)
  seed(plan, 0, top)
  let leads = scorers.length
  for (let start = 0; start < plan.documents; start += WINDOW) {
    const bar = top.bar / SLACK
    while (leads > 0 && rest[leads - 1] < bar) leads--
    let touched = 0
    for (let t = 0; t < leads; t++) touched = addToWindow(plan, t, cursors, start + WINDOW, touched)
    let size = takeWindow(touched, bar - rest[leads])
    for (let u = leads; u < scorers.length && size > 0; u++) size = addScores(size, scorers[u], bar - rest[u + 1])
    collect(dropUnwanted(size, plan), top)
  }
}

/** Returns how many documents of the window have a sum now. */
function addToWindow({ scorers }: SegmentPlan, t: number, cursors: Int32Array, end: number, touched: number): number {
  const { list, weight } = scorers[t]
  const { count } = list.docs
  for (let i = cursors[t]; i < count; ) {
    const isScored = list.isScored()
    const members = isScored ? list.docs.docs : blockDocs
    const impacts = isScored ? list.impacts : blockImpacts
    const first = isScored ? 0 : i & -BLOCK
    const size = isScored ? count : list.readBlock(i >>> BLOCK_BITS)
    for (i -= first; i < size && members[i] < end; i++) {
      const slot = members[i] & (WINDOW - 1)
      const sum = sums[slot]
      docs[touched] = members[i]
      touched += Number(sum === 0)
      sums[slot] = sum + weight * impacts[i]
    }
    cursors[t] = first + i
    if (i < size) break
    i += first
  }
  return touched
}

function takeWindow(touched: number, floor: number): number {
  let size = 0
  for (let c = 0; c < touched; c++) {
    const doc = docs[c]
    const score = sums[doc & (WINDOW - 1)]
    sums[doc & (WINDOW - 1)] = 0
    docs[size] = doc
    scores[size] = score
    size += Number(score >= floor)
  }
  return size
}

/** Starts from a bar that one list guarantees alone. Every live document of that list must be a match. */
function seed({ scorers, excluded, rejected }: SegmentPlan, t: number, top: TopDocs): void {
  const isOnlyRequirement = scorers.every(({ isRequired }, i) => !isRequired || i === t)
  if (excluded.length === 0 && !rejected && isOnlyRequirement)
    top.bar = Math.max(top.bar, scorers[t].weight * scorers[t].list.impactOfRank(top.capacity))
}
