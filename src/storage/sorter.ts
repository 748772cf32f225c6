// A stable sort of more records than fit in memory. A record is u32 key length, u32 value length, key, value.
import { MergeHeap } from '../bytes/heap.js'
import { ByteSink, grown, u32At } from '../bytes/sink.js'
import { sortStrings } from '../bytes/sort.js'
import { ByteStrings, compareBytes } from '../bytes/strings.js'
import { Spool } from './spool.js'

const HEADER = 8
/** For reading one run, and for all of them. */
const READ_BYTES = { least: 1 << 12, most: 1 << 17, total: 1 << 20 }

/** Steps through records. The key is `bytes[keyStart..keyEnd)` and the value `bytes[keyEnd..end)`, until `next`. */
export interface RecordCursor {
  bytes: Buffer
  keyStart: number
  keyEnd: number
  end: number
  next(): boolean
}

export class Sorter {
  /** The record being added: call `begin`, write the key here, call `endKey`, write the value, and call `end`. */
  sink: ByteSink
  /** Records added so far. */
  length = 0
  private count = 0
  private starts: Int32Array = new Int32Array(64)
  private ends: Int32Array = new Int32Array(64)
  /** Its tail holds the last run. */
  private readonly spool = new Spool()
  private readonly runEnds: number[] = []

  /** It takes twice `runBytes` of memory: for the records of a run as they come, and in order. */
  constructor(private readonly runBytes = 16 << 20) {
    this.sink = new ByteSink(256, runBytes)
  }

  begin(): void {
    if (this.count === this.starts.length) [this.starts, this.ends] = [grown(this.starts, 0), grown(this.ends, 0)]
    this.starts[this.count] = this.sink.skip(HEADER) + HEADER
  }

  endKey(): void {
    this.ends[this.count] = this.sink.length
  }

  end(): void {
    const { sink } = this
    const start = this.starts[this.count]
    const keyEnd = this.ends[this.count++]
    sink.setU32(start - HEADER, keyEnd - start)
    sink.setU32(start - 4, sink.length - keyEnd)
    this.length++
    // A little short of the limit, so that the last record does not double the buffer.
    if (sink.length <= this.runBytes * 0.95) return
    this.endRun()
    this.spool.flushAhead()
  }

  /** Of all records. */
  get bytes(): number {
    return this.spool.size + this.sink.length
  }

  /** The records by key, equal keys in the order they were added. Add none afterwards; call as often as needed. */
  sorted(): RecordCursor {
    this.endRun()
    this.sink = new ByteSink()
    const share = Math.floor(READ_BYTES.total / this.runEnds.length)
    const readBytes = Math.max(READ_BYTES.least, Math.min(READ_BYTES.most, share))
    const runs = this.runEnds.map((end, i) => new Run(this.spool, i, this.runEnds[i - 1] ?? 0, end, readBytes))
    return runs.length === 1 ? runs[0] : new Merge(runs)
  }

  close(): void {
    this.spool.clear()
  }

  private endRun(): void {
    if (this.count === 0) return
    const { starts, ends } = this
    const { bytes } = this.sink
    const order = sortStrings(new ByteStrings(bytes, starts, ends, this.count))
    if (this.runEnds.length > 0) this.spool.flush()
    const { tail } = this.spool
    // As much as the sink has, so that the next run fits too.
    tail.reserve(bytes.length)
    for (let i = 0; i < order.length; i++) {
      const start = starts[order[i]]
      tail.raw(bytes, start - HEADER, ends[order[i]] + u32At(bytes, start - 4))
    }
    this.runEnds.push(this.spool.size)
    this.count = 0
    this.sink.length = 0
  }
}

class Run implements RecordCursor {
  bytes: Buffer = Buffer.alloc(0)
  keyStart = 0
  keyEnd = 0
  end = 0
  private filled = 0

  constructor(
    private readonly spool: Spool,
    readonly rank: number,
    /** Where `bytes` starts in the spool. */
    private offset: number,
    private readonly limit: number,
    private readonly readBytes: number,
  ) {}

  next(): boolean {
    if (this.offset + this.end === this.limit) return false
    this.need(HEADER)
    const keyLength = u32At(this.bytes, this.end)
    const size = HEADER + keyLength + u32At(this.bytes, this.end + 4)
    this.need(size)
    this.keyStart = this.end + HEADER
    this.keyEnd = this.keyStart + keyLength
    this.end += size
    return true
  }

  private need(count: number): void {
    if (this.end + count <= this.filled) return
    this.offset += this.end
    this.end = 0
    this.filled = Math.min(Math.max(count, this.readBytes), this.limit - this.offset)
    if (this.bytes.length !== this.filled) this.bytes = Buffer.allocUnsafe(this.filled)
    this.spool.read(this.bytes, this.offset)
  }
}

class Merge implements RecordCursor {
  bytes: Buffer = Buffer.alloc(0)
  keyStart = 0
  keyEnd = 0
  end = 0
  private readonly heap: MergeHeap<Run>
  private current: Run | undefined

  constructor(runs: Run[]) {
    this.heap = new MergeHeap(
      runs.filter((run) => run.next()),
      (a, b) => compareBytes(a.bytes, a.keyStart, a.keyEnd, b.bytes, b.keyStart, b.keyEnd) || a.rank - b.rank,
    )
  }

  next(): boolean {
    if (this.current) this.heap.settle(this.current.next())
    const run = this.heap.top
    this.current = run
    if (!run) return false
    this.bytes = run.bytes
    this.keyStart = run.keyStart
    this.keyEnd = run.keyEnd
    this.end = run.end
    return true
  }
}
