// A posting list with the impacts that its postings have in one snapshot of the index.
import { hasBit, type PackedInts } from '../../bytes/packed.js'
import { fieldWeight, impact, scaledImpact } from '../../segment/bm25.js'
import { BLOCK, BLOCK_BITS } from '../../segment/layout.js'
import type { Postings } from '../../segment/read/postings.js'
import type { Deletions } from '../../segment/read/segment-set.js'
import { DECODE_COST, type DocList } from './doc-list.js'
import { SEARCH_COST } from './stored-probe.js'
import { TopDocs } from './top-docs.js'

/** What scoring in one segment depends on. */
export interface Norms {
  /** By ordinal and field. */
  lengths: PackedInts
  boosts: Float64Array
  /** Of the live documents of the whole index. */
  means: Float64Array
  /** The most by which those means have raised a weighted frequency since the segment's bounds were stored. */
  growth: number
  deletions: Deletions | undefined
}

const NONE = new Float32Array(0)
/** Scoring one posting by itself costs about as much as scoring this many in a block. */
const PROBE_COST = 3
/** Covers the rounding of the stored bounds' own arithmetic. */
const SLACK = 1.00001

/** What `readBlock` read last, of any list. */
export const blockDocs = new Int32Array(BLOCK)
export const blockImpacts = new Float32Array(BLOCK)

export class ScoredList {
  /** No impact is above this. */
  best = 0
  /** Nor is any in a block above its bound. The bounds are exact once `impacts` is there. */
  readonly bounds: Float32Array
  /** Empty until `isScored`. */
  impacts: Float32Array = NONE
  /** Done without `impacts`, in postings. */
  private work = 0
  private rank = 0
  private impactAtRank = 0

  private constructor(
    readonly docs: DocList,
    /** Its postings whose documents are not superseded. */
    readonly liveCount: number,
    private readonly stored: Postings | undefined,
    private readonly norms: Norms,
  ) {
    this.bounds = new Float32Array((docs.count + BLOCK - 1) >>> BLOCK_BITS)
  }

  static stored(docs: DocList, postings: Postings, norms: Norms): ScoredList {
    const list = new ScoredList(docs, docs.count - countDeleted(docs, norms.deletions), postings, norms)
    const { bounds } = list
    let best = 0
    for (let block = 0; block < bounds.length; block++) {
      bounds[block] = scaledImpact(postings.bound(block), norms.growth) * SLACK
      if (bounds[block] > best) best = bounds[block]
    }
    list.best = best
    return list
  }

  /** For the matches of a phrase, a group or a pattern, which are all live. */
  static of(docs: DocList, impacts: Float32Array, norms: Norms): ScoredList {
    const list = new ScoredList(docs, docs.count, undefined, norms)
    list.adopt(impacts)
    return list
  }

  /** Whether `impacts` and the ordinals are there as arrays. They are made once doing without them has cost as much. */
  isScored(): boolean {
    if (this.impacts !== NONE) return true
    const { count } = this.docs
    if (this.work <= count * DECODE_COST) return false
    const impacts = new Float32Array(count)
    const docs = this.docs.decode()
    for (let first = 0; first < count; first += BLOCK) this.scoreStoredBlock(first >>> BLOCK_BITS, docs, impacts, first)
    this.adopt(impacts)
    return true
  }

  /** Like `isScored`, for a caller that will otherwise pass over all the postings. */
  passedOver(): boolean {
    if (this.impacts === NONE) this.work += this.docs.count
    return this.isScored()
  }

  /** Fills `blockDocs` and `blockImpacts`, and returns how many postings the block has. */
  readBlock(block: number): number {
    const from = block << BLOCK_BITS
    const size = Math.min(BLOCK, this.docs.count - from)
    this.docs.copy(from, from + size, blockDocs, 0)
    if (this.isScored()) blockImpacts.set(this.impacts.subarray(from, from + size))
    else this.scoreStoredBlock(block, blockDocs, blockImpacts, 0)
    return size
  }

  /** The impact of posting `i`, which is of `doc`. */
  impactAt(i: number, doc: number): number {
    return this.impacts !== NONE ? this.impacts[i] : this.scoreStored(i, doc)
  }

  /** An impact that `rank` live postings reach, or 0. The blocks with the highest bounds give one near the best. */
  impactOfRank(rank: number): number {
    if (rank > this.liveCount) return 0
    if (rank === this.rank) return this.impactAtRank
    const { bounds } = this
    const [blocks, top] = [new TopDocs(rank, 0), new TopDocs(rank, 0)]
    const deleted = this.norms.deletions?.bits
    for (let block = 0; block < bounds.length; block++)
      if (bounds[block] > blocks.bar) blocks.offer(block, bounds[block])
    for (const block of blocks.docs) {
      const size = bounds[block] > top.bar ? this.readBlock(block) : 0
      for (let i = 0; i < size; i++)
        if (blockImpacts[i] > top.bar && !(deleted && hasBit(deleted, blockDocs[i])))
          top.offer(blockDocs[i], blockImpacts[i])
    }
    this.rank = rank
    this.impactAtRank = top.bar
    return top.bar
  }

  /** The block's ordinals are at `at` in `docs`, and its impacts go to the same place. */
  private scoreStoredBlock(block: number, docs: Int32Array, impacts: Float32Array, at: number): void {
    const stored = this.stored as Postings
    const { lengths, boosts, means } = this.norms
    const { fields } = stored
    const frequencies = stored.blockFrequencies(block)
    const size = stored.blockSize(block)
    for (let i = 0; i < size; i++) {
      let weighted = 0
      for (let field = 0; field < fields; field++) {
        const length = lengths.at(docs[at + i] * fields + field)
        weighted += frequencies[i * fields + field] * fieldWeight(boosts[field], length, means[field])
      }
      impacts[at + i] = impact(weighted)
    }
    this.work += size
  }

  private scoreStored(i: number, doc: number): number {
    const stored = this.stored as Postings
    this.work += PROBE_COST
    if (this.isScored()) return this.impacts[i]
    const { lengths, boosts, means } = this.norms
    let weighted = 0
    for (let field = 0; field < stored.fields; field++) {
      weighted +=
        stored.frequency(i, field) * fieldWeight(boosts[field], lengths.at(doc * stored.fields + field), means[field])
    }
    return impact(weighted)
  }

  private adopt(impacts: Float32Array): void {
    const { bounds } = this
    let best = 0
    for (let block = 0, i = 0; block < bounds.length; block++) {
      let most = 0
      for (const end = Math.min(impacts.length, i + BLOCK); i < end; i++) most = Math.max(most, impacts[i])
      bounds[block] = most
      best = Math.max(best, most)
    }
    this.impacts = impacts
    this.best = best
    this.rank = 0
  }
}

function countDeleted(list: DocList, deletions: Deletions | undefined): number {
  if (!deletions) return 0
  const { ordinals, bits } = deletions
  let count = 0
  if (ordinals.length * (list.hasTable() ? 2 : SEARCH_COST) < list.count) {
    for (let i = 0; i < ordinals.length; i++) count += Number(list.indexOf(ordinals[i]) >= 0)
    return count
  }
  for (let from = 0; from < list.count; from += BLOCK) {
    const size = Math.min(BLOCK, list.count - from)
    list.copy(from, from + size, blockDocs, 0)
    for (let i = 0; i < size; i++) count += Number(hasBit(bits, blockDocs[i]))
  }
  return count
}
