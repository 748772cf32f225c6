// A stable sort of more records than fit in memory.
import { ByteSink, sharedBuffer } from '../bytes/sink.js'
import { awaitedLater } from '../collections.js'
import { finishSorting, type RunTask, sortRun } from './run-task.js'
import { HEADER, mergeRuns, type RecordCursor } from './sorted-runs.js'
import { Spool } from './spool.js'

export class Sorter {
  /** The record being added: call `begin`, write the key here, call `endKey`, write the value, and call `end`. */
  sink: ByteSink
  /** Records added so far, and their bytes. */
  length = 0
  bytes = 0
  private count = 0
  private keyStart = 0
  private keyEnd = 0
  /** Its tail holds the last run. */
  private readonly spool = new Spool()
  private readonly runEnds: number[] = []
  /** The run that is yet to be sorted into the tail, and the memory for such runs. */
  private offered: RunTask | undefined = undefined
  private shared: Buffer | undefined = undefined

  /**
   * It takes twice `runBytes` of memory: for the records of a run as they come, and in order. With `offer`, which gives
   * full runs after the first to `sortUnlessClaimed` on another thread, it takes three times.
   */
  constructor(
    private readonly runBytes = 16 << 20,
    private readonly offer?: (task: RunTask) => Promise<unknown>,
  ) {
    this.sink = new ByteSink(256, runBytes)
  }

  begin(): void {
    this.keyStart = this.sink.skip(HEADER) + HEADER
  }

  endKey(): void {
    this.keyEnd = this.sink.length
  }

  end(): void {
    const { sink, keyStart, keyEnd } = this
    sink.setU32(keyStart - HEADER, keyEnd - keyStart)
    sink.setU32(keyStart - 4, sink.length - keyEnd)
    this.count++
    this.length++
    this.bytes += HEADER + sink.length - keyStart
    // A little short of the limit, so that the last record does not double the buffer.
    if (sink.length <= this.runBytes * 0.95) return
    if (this.offer && this.runEnds.length > 0) this.offerRun(this.offer)
    else {
      this.endRun()
      this.spool.flushAhead()
    }
  }

  /** The records by key, equal keys in the order they were added. Add none afterwards; call as often as needed. */
  sorted(): RecordCursor {
    if (this.count > 0) this.endRun()
    this.takeOffered()
    this.sink = new ByteSink()
    this.shared = undefined
    return mergeRuns(this.spool, this.runEnds)
  }

  close(): void {
    this.offered = undefined
    this.spool.clear()
  }

  private endRun(): void {
    const copyInOrder = sortRun(this.sink.bytes, this.count)
    this.emptyTail()
    // As much as the sink has, so that the next run fits too.
    this.spool.tail.reserve(this.sink.bytes.length)
    copyInOrder(this.spool.tail)
    this.runEnds.push(this.spool.size)
    this.count = this.sink.length = 0
  }

  private offerRun(offer: (task: RunTask) => Promise<unknown>): void {
    const { sink, spool } = this
    const fitting = (bytes: Buffer | undefined) =>
      bytes?.buffer instanceof SharedArrayBuffer && bytes.length >= sink.length
        ? bytes
        : sharedBuffer(sink.bytes.length)
    this.emptyTail()
    this.shared = fitting(this.shared)
    this.shared.set(sink.view())
    spool.tail = new ByteSink(fitting(spool.tail.bytes))
    const task = {
      records: this.shared.subarray(0, sink.length),
      count: this.count,
      sorted: spool.tail.bytes,
      state: new Int32Array(new SharedArrayBuffer(4)),
    }
    this.offered = task
    this.count = sink.length = 0
    // If either step fails, the next run does it here and meets the error.
    awaitedLater(
      offer(task).then(() => {
        if (this.offered !== task) return
        this.takeOffered()
        spool.flushAhead()
      }),
    )
  }

  private takeOffered(): void {
    if (!this.offered) return
    finishSorting(this.offered)
    this.spool.tail.length = this.offered.records.length
    this.runEnds.push(this.spool.size)
    this.offered = undefined
  }

  private emptyTail(): void {
    this.takeOffered()
    if (this.runEnds.length > 0) this.spool.flush()
  }
}
