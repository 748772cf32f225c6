// Reads back and merges the runs of a sort. A record is u32 key length, u32 value length, key, value.
import { MergeHeap } from '../bytes/heap.js'
import { ByteSink, u32At, viewOf } from '../bytes/sink.js'
import { areEqual, compareWords } from '../bytes/strings.js'
import type { Spool } from './spool.js'

export const HEADER = 8
/** For reading one run, and for all of them. */
const READ_BYTES = { least: 1 << 12, most: 1 << 17, total: 1 << 20 }

/** The key is `bytes[keyStart..keyEnd)` and the value `bytes[keyEnd..end)`. */
export class SortedRecord {
  bytes: Buffer = Buffer.alloc(0)
  keyStart = 0
  keyEnd = 0
  end = 0

  pointAt(other: SortedRecord): void {
    this.bytes = other.bytes
    this.keyStart = other.keyStart
    this.keyEnd = other.keyEnd
    this.end = other.end
  }

  hasKeyOf(other: SortedRecord): boolean {
    return areEqual(this.bytes, this.keyStart, this.keyEnd, other.bytes, other.keyStart, other.keyEnd)
  }
}

/** Steps through records. */
export interface RecordCursor extends SortedRecord {
  next(): boolean
}

/** A record's bytes outlast one more step, so it can be compared with the next without a copy. */
export function mergeRuns(spool: Spool, runEnds: number[]): RecordCursor {
  const share = Math.floor(READ_BYTES.total / runEnds.length)
  const readBytes = Math.max(READ_BYTES.least, Math.min(READ_BYTES.most, share))
  return new Merge(runEnds.map((end, i) => new Run(spool, i, runEnds[i - 1] ?? 0, end, readBytes)))
}

/** Of a record that is longer than one read, `bytes` has only the key. */
class Run extends SortedRecord {
  data = viewOf(this.bytes)
  /** Holds the record before, after a read. */
  private other = this.bytes

  constructor(
    private readonly spool: Spool,
    readonly rank: number,
    /** Where `bytes` starts in the spool. */
    private offset: number,
    private readonly limit: number,
    private readonly readBytes: number,
  ) {
    super()
  }

  next(): boolean {
    if (this.offset + this.end === this.limit) return false
    if (this.end + HEADER > this.bytes.length || this.end + this.nextSize() > this.bytes.length) this.readOn()
    this.keyStart = this.end + HEADER
    this.keyEnd = this.keyStart + u32At(this.bytes, this.end)
    this.end += this.nextSize()
    return true
  }

  /** Fills `target` with a record that is longer than one read. */
  readWhole(target: Uint8Array): void {
    this.spool.read(target, this.offset)
  }

  private nextSize(): number {
    return HEADER + u32At(this.bytes, this.end) + u32At(this.bytes, this.end + 4)
  }

  private readOn(): void {
    ;[this.bytes, this.other] = [this.other, this.bytes]
    this.offset += this.end
    this.end = 0
    this.read(Math.min(this.readBytes, this.limit - this.offset))
    const keyEnd = HEADER + u32At(this.bytes, 0)
    if (keyEnd > this.bytes.length) this.read(keyEnd)
    this.data = viewOf(this.bytes)
  }

  private read(count: number): void {
    if (this.bytes.length !== count) this.bytes = Buffer.allocUnsafe(count)
    this.spool.read(this.bytes, this.offset)
  }
}

class Merge extends SortedRecord {
  private readonly heap: MergeHeap<Run>
  private current: Run | undefined = undefined
  /** The last two long records. If each run held its own, memory would grow with their number. */
  private readonly long = [new ByteSink(), new ByteSink()]

  constructor(runs: Run[]) {
    super()
    this.heap = new MergeHeap(
      runs.filter((run) => run.next()),
      (a, b) => compareWords(a.data, a.keyStart, a.keyEnd, b.data, b.keyStart, b.keyEnd) || a.rank - b.rank,
    )
  }

  next(): boolean {
    if (this.current) this.heap.settle(this.current.next())
    const run = this.heap.top
    this.current = run
    if (!run) return false
    this.pointAt(run)
    if (run.end <= run.bytes.length) return true
    const [sink] = this.long.reverse()
    sink.length = 0
    sink.skip(run.end)
    run.readWhole(sink.view())
    this.bytes = sink.bytes
    return true
  }
}
