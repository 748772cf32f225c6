// The documents that are still in the running, and the short loops that thin them out. Most loops have no branch that depends on
// the data: each candidate is written, and counted only if it stays. Ranking is synchronous, so one set of arrays serves all queries.
import { BLOCK, BLOCK_BITS } from '../../segment/layout.js'
import type { Deadline } from '../deadline.js'
import type { Rejected } from '../filter/evaluate.js'
import type { DocList } from './doc-list.js'
import type { Scorer, SegmentPlan } from './plan.js'
import { blockDocs, blockImpacts, type ScoredList } from './scored-list.js'
import type { TopDocs } from './top-docs.js'

export const CAPACITY = 2048
export const docs = new Int32Array(CAPACITY + BLOCK)
export const scores = new Float64Array(CAPACITY + BLOCK)
/** Each candidate's posting in the list that was probed last. */
const indices = new Int32Array(CAPACITY + BLOCK)
/** Most postings have at least this share of their list's best impact. */
const USUAL_IMPACT = 0.4

/** Goes through a list in steps that each give at most `CAPACITY` candidates. */
export class Proposer {
  private block = 0
  /** Small at first, so that the bar rises before many are let in. */
  private wanted = 64

  constructor(private readonly list: ScoredList) {}

  get isDone(): boolean {
    return this.block << BLOCK_BITS >= this.list.docs.count
  }

  /** Makes candidates of the next postings whose impact is at least `least`, scored at `weight`. Returns how many. */
  next(least: number, weight: number): number {
    const { list, wanted } = this
    const { bounds } = list
    const isScored = list.isScored()
    const from = isScored ? list.docs.docs : blockDocs
    const impacts = isScored ? list.impacts : blockImpacts
    let block = nextReaching(bounds, this.block, least)
    let size = 0
    for (; block < bounds.length && size < wanted; block = nextReaching(bounds, block + 1, least)) {
      let i = isScored ? block << BLOCK_BITS : 0
      for (const end = isScored ? Math.min(i + BLOCK, impacts.length) : list.readBlock(block); i < end; i++) {
        docs[size] = from[i]
        scores[size] = weight * impacts[i]
        size += Number(impacts[i] >= least)
      }
    }
    this.block = block
    this.wanted = Math.min(CAPACITY, wanted * 2)
    return size
  }

  /** Like `next`, without scores. While few impacts can be too low, it is cheaper not to look at them. */
  nextMembers(least: number): number {
    if (least > this.list.best * USUAL_IMPACT) return this.next(least, 0)
    const size = takeMembers(this.list.docs, this.block << BLOCK_BITS, this.wanted)
    this.block += Math.ceil(size / BLOCK)
    this.wanted = Math.min(CAPACITY, this.wanted * 2)
    return size
  }
}

function nextReaching(bounds: Float32Array, block: number, least: number): number {
  while (block < bounds.length && bounds[block] < least) block++
  return block
}

/** Makes candidates of a list's postings from `start` on, without scores. Returns how many. */
export function takeMembers(list: DocList, start: number, most = CAPACITY): number {
  const size = Math.min(most, list.count - start)
  list.copy(start, start + size, docs, 0)
  return size
}

/** Keeps the candidates that the list has, without their scores. */
export function keepMembers(size: number, list: DocList): number {
  if (list.hasTable()) {
    const { table, shift } = list
    let hopeful = 0
    for (let c = 0; c < size; c++) {
      const doc = docs[c]
      const slot = doc >>> shift
      docs[hopeful] = doc
      hopeful += (table[(slot >>> 5) * 2] >>> slot) & 1
    }
    if (shift === 0) return hopeful
    size = hopeful
  }
  list.indicesOf(docs, size, indices)
  let kept = 0
  for (let c = 0; c < size; c++) {
    docs[kept] = docs[c]
    kept += Number(indices[c] >= 0)
  }
  return kept
}

export function dropMembers(size: number, list: DocList): number {
  list.indicesOf(docs, size, indices)
  let kept = 0
  for (let c = 0; c < size; c++) {
    docs[kept] = docs[c]
    scores[kept] = scores[c]
    kept += Number(indices[c] < 0)
  }
  return kept
}

/** Drops the candidates that are superseded, filtered out or excluded. */
export function dropUnwanted(size: number, { excluded, rejected, norms, deadline }: SegmentPlan): number {
  deadline?.check()
  if (rejected) size = dropRejected(size, rejected, deadline)
  if (norms.deletions) size = dropBits(size, norms.deletions.bits)
  for (let i = 0; i < excluded.length && size > 0; i++) size = dropMembers(size, excluded[i])
  return size
}

function dropBits(size: number, bits: Int32Array): number {
  let kept = 0
  for (let c = 0; c < size; c++) {
    const doc = docs[c]
    docs[kept] = doc
    scores[kept] = scores[c]
    kept += (~bits[doc >>> 5] >>> doc) & 1
  }
  return kept
}

/** Adds a list's scores to the candidates, and keeps those that reach `floor` and, if the list is required, are in it. */
export function addScores(size: number, { list, weight, isRequired }: Scorer, floor: number): number {
  const members = list.docs
  const floorWithout = isRequired ? Infinity : floor
  if (members.hasTable()) {
    const { table, shift } = members
    let hopeful = 0
    for (let c = 0; c < size; c++) {
      const doc = docs[c]
      const score = scores[c]
      const slot = doc >>> shift
      docs[hopeful] = doc
      scores[hopeful] = score
      hopeful += ((table[(slot >>> 5) * 2] >>> slot) & 1) | Number(score >= floorWithout)
    }
    size = hopeful
  }
  members.indicesOf(docs, size, indices)
  let kept = 0
  for (let c = 0; c < size; c++) {
    const doc = docs[c]
    const i = indices[c]
    const score = i < 0 ? scores[c] : scores[c] + weight * list.impactAt(i, doc)
    docs[kept] = doc
    scores[kept] = score
    kept += Number(score >= (i < 0 ? floorWithout : floor))
  }
  return kept
}

export function collect(size: number, top: TopDocs): void {
  for (let c = 0; c < size; c++) if (scores[c] >= top.bar) top.offer(docs[c], scores[c])
}

function dropRejected(size: number, rejected: Rejected, deadline: Deadline | undefined): number {
  const bits = rejected.probed(size, deadline)
  if (bits) return dropBits(size, bits)
  let kept = 0
  for (let c = 0; c < size; c++) {
    docs[kept] = docs[c]
    scores[kept] = scores[c]
    kept += Number(!rejected.has(docs[c]))
  }
  return kept
}
