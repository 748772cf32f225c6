// The positions of a posting list, read where they lie.
import { maskOf } from '../../bytes/packed.js'
import { BLOCK, BLOCK_BITS } from '../../segment/layout.js'
import type { Packed, Postings } from '../../segment/read/postings.js'

const NONE = new Int32Array(0)
/** Finding one posting's positions in its block costs about as much as noting those of this many, and finding memory for them. */
const PROBE_COST = 3

export class Positions {
  readonly view: DataView
  /** Set by `seek`: where the positions start, how many they are, and their width. */
  bit = 0
  frequency = 0
  width = 0
  mask = 0
  /** For lists that phrases keep coming back to, for each field of each posting: its bit, then its frequency * 64 + its width. */
  private starts: Int32Array = NONE
  private probes = 0

  constructor(
    private readonly postings: Postings,
    private readonly cell: Packed,
  ) {
    this.view = cell.view
  }

  seek(posting: number, field: number): void {
    const { starts, postings } = this
    if (starts === NONE) {
      this.seekStored(posting, field)
      return
    }
    const at = (posting * postings.fields + field) * 2
    this.bit = starts[at] >>> 0
    this.frequency = starts[at + 1] >>> 6
    this.width = starts[at + 1] & 63
    this.mask = maskOf(this.width)
  }

  private seekStored(posting: number, field: number): void {
    const { postings } = this
    const block = posting >>> BLOCK_BITS
    const entry = (posting & (BLOCK - 1)) * postings.fields + field
    const frequencies = postings.blockFrequencies(block)
    let before = 0
    for (let i = 0; i < entry; i++) before += frequencies[i]
    this.width = postings.positionWidth(block)
    this.mask = maskOf(this.width)
    this.bit = this.cell.bit + postings.positionsAt(block) * 8 + before * this.width
    this.frequency = frequencies[entry]
    if (++this.probes * PROBE_COST > postings.count) this.noteStarts()
  }

  private noteStarts(): void {
    const { postings } = this
    const starts = new Int32Array(postings.count * postings.fields * 2)
    for (let block = 0, at = 0; block < postings.blockCount; block++) {
      const frequencies = postings.blockFrequencies(block)
      const width = postings.positionWidth(block)
      let bit = this.cell.bit + postings.positionsAt(block) * 8
      for (let i = 0, entries = postings.blockSize(block) * postings.fields; i < entries; i++) {
        starts[at++] = bit
        starts[at++] = frequencies[i] * 64 + width
        bit += frequencies[i] * width
      }
    }
    this.starts = starts
  }
}
