import { SpoolSet } from '../../storage/spool-set.js'

/** The large buffers of one segment after another. Memory that the system has to hand out anew costs as much as filling it. */
export class SegmentBuffers {
  /** Enough for the columns of a segment that is built from text. Those of a merge spill. */
  readonly spools = new SpoolSet(32 << 20)
  private readonly arrays = { tokens: new Int32Array(0), pairs: new Int32Array(0) }

  /** Holds anything. Memory that is never written to costs nothing, so it is made with room to spare. */
  ints(use: keyof SegmentBuffers['arrays'], length: number): Int32Array {
    if (this.arrays[use].length < length) this.arrays[use] = new Int32Array(Math.ceil(length * 1.5))
    return this.arrays[use]
  }
}
