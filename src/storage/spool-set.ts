// Many streams of scratch bytes in one spool. With a spool each, memory would be the sum of the most that each ever held,
// which grows with the input where one column after another has the bulk of the rows' bytes.
import { partOf } from '../bytes/sink.js'
import { Spool } from './spool.js'
import type { OutputFile } from './storage.js'

/** For the columns of one file after another. New buffers for each would pile up until the garbage collector came. */
export class SpoolSet {
  private readonly shared: Shared
  private readonly parts: SpoolPart[] = []

  /** `memoryBytes` is for all parts together. */
  constructor(memoryBytes?: number) {
    this.shared = { spool: new Spool(memoryBytes), size: 0 }
  }

  /** Whatever last had this number must be done with it. */
  empty(number: number): SpoolPart {
    this.parts[number] ??= new SpoolPart(this.shared)
    this.parts[number].clear()
    return this.parts[number]
  }
}

interface Shared {
  readonly spool: Spool
  /** Of the parts that are not cleared. The spool starts anew when there are none. */
  size: number
}

export class SpoolPart {
  size = 0
  /** The start and end in the spool of each piece. */
  private readonly ranges: number[] = []

  constructor(private readonly shared: Shared = { spool: new Spool(), size: 0 }) {}

  write(bytes: Uint8Array, from = 0, to = bytes.length): void {
    const { ranges, shared } = this
    const start = shared.spool.size
    shared.spool.write(bytes, from, to)
    if (ranges.at(-1) !== start) ranges.push(start, start)
    ranges[ranges.length - 1] += to - from
    this.size += to - from
    shared.size += to - from
  }

  /** Fills `target`, which has its size. */
  read(target: Uint8Array): void {
    const { ranges } = this
    for (let i = 0, at = 0; i < ranges.length; i += 2) {
      const end = at + ranges[i + 1] - ranges[i]
      this.shared.spool.read(partOf(target, at, end), ranges[i])
      at = end
    }
  }

  /** No part of its set may be written to meanwhile. */
  copyTo(out: Pick<OutputFile, 'write'>): Promise<void> {
    return this.shared.spool.copyTo(out, this.ranges)
  }

  clear(): void {
    this.shared.size -= this.size
    this.size = this.ranges.length = 0
    if (this.shared.size === 0) this.shared.spool.clear()
  }
}
