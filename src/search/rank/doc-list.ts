// The ordinals of a posting list. At first it is used where it is stored. If it is used enough, it gains a flat array to walk,
// and a table that answers a probe from one cache line.
import { popcount } from '../../bytes/packed.js'
import { BLOCK } from '../../segment/layout.js'
import type { Postings } from '../../segment/read/postings.js'
import { floorPosting, probeStored, SEARCH_COST } from './stored-probe.js'

const NONE = new Int32Array(0)
/** Decoding a list costs about as much as this many passes over it. Most of that is for the memory. */
export const DECODE_COST = 6

export class DocList {
  /** Empty until `decode`. */
  docs: Int32Array = NONE
  /** Empty until `hasTable`. Pairs: 32 bits, one for each 2^shift ordinals, then the index of the first posting that they cover. */
  table: Int32Array = NONE
  /** Leaves 32 to 64 bits of table for each posting. */
  readonly shift: number
  /** Done without the table, in postings. */
  private work = 0

  private constructor(
    readonly count: number,
    private readonly documents: number,
    private readonly stored: Postings | undefined,
  ) {
    this.shift = stored?.isBitmap ? 0 : Math.max(0, 26 - Math.clz32(documents / Math.max(1, count)))
  }

  static stored(postings: Postings): DocList {
    const list = new DocList(postings.count, postings.documents, postings)
    if (!postings.isBitmap) return list
    const table = list.emptyTable()
    for (let i = 0, before = 0; i * 2 < table.length; i++) {
      table[i * 2] = postings.word(i)
      table[i * 2 + 1] = before
      before += popcount(table[i * 2])
    }
    list.table = table
    return list
  }

  /** `docs` ascend. */
  static of(docs: Int32Array, documents: number): DocList {
    const list = new DocList(docs.length, documents, undefined)
    list.docs = docs
    return list
  }

  /** The most memory that it can come to use. */
  get bytes(): number {
    return this.count * 4 + (this.documents >>> (this.shift + 2)) + 200
  }

  decode(): Int32Array {
    if (this.docs === NONE && this.stored) {
      this.docs = new Int32Array(this.count)
      this.stored.readDocs(this.docs)
    }
    return this.docs
  }

  /** Copies the ordinals of postings `from..to` to `target` at `at`. */
  copy(from: number, to: number, target: Int32Array, at: number): void {
    this.work += to - from
    if (this.isStored()) (this.stored as Postings).copyDocs(from, to, target, at)
    else if (to - from > BLOCK) target.set(this.docs.subarray(from, to), at)
    else for (const { docs } = this; from < to; ) target[at++] = docs[from++]
  }

  /** Whether `table` is there. It is made once doing without it has cost as much. */
  hasTable(): boolean {
    if (this.table !== NONE) return true
    if (this.stored && this.work <= this.count * DECODE_COST) return false
    const { shift } = this
    const docs = this.decode()
    const table = this.emptyTable()
    for (let i = docs.length - 1; i >= 0; i--) {
      const slot = docs[i] >>> shift
      table[(slot >>> 5) * 2] |= 1 << slot
      table[(slot >>> 5) * 2 + 1] = i
    }
    this.table = table
    return true
  }

  /** Whether `table` has a bit for each ordinal, and fewer words of them than there are postings. */
  isDense(): boolean {
    return this.shift === 0 && this.count > this.documents >>> 5 && this.hasTable()
  }

  /** Sets `indices[c]` to the index of the posting of `docs[c]`, or to -1. */
  indicesOf(docs: Int32Array, size: number, indices: Int32Array): void {
    if (this.hasTable()) for (let c = 0; c < size; c++) indices[c] = this.indexOf(docs[c])
    else this.work += probeStored(this.stored as Postings, docs, size, indices)
  }

  /** The index of a document's posting, or -1. */
  indexOf(doc: number): number {
    if (this.table === NONE && !this.hasTable()) return this.search(doc)
    const { table, shift } = this
    const slot = doc >>> shift
    const word = table[(slot >>> 5) * 2]
    if (((word >>> slot) & 1) === 0) return -1
    let i = table[(slot >>> 5) * 2 + 1] + popcount(word & ~(-1 << slot))
    if (shift === 0) return i
    const { docs } = this
    while (docs[i] < doc && i + 1 < docs.length) i++
    return docs[i] === doc ? i : -1
  }

  private search(doc: number): number {
    const stored = this.stored as Postings
    const i = floorPosting(stored, doc)
    this.work += SEARCH_COST
    return stored.doc(i) === doc ? i : -1
  }

  /** If not, `docs` is there. */
  private isStored(): boolean {
    if (this.docs !== NONE || !this.stored) return false
    if (!this.stored.isBitmap && this.work <= this.count * DECODE_COST) return true
    this.decode()
    return false
  }

  private emptyTable(): Int32Array {
    return new Int32Array(((this.documents >>> (this.shift + 5)) + 1) * 2)
  }
}
