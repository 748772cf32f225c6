import { i32BigEndianAt } from '../../bytes/sink.js'
import { type ByteStrings, ByteStringsBuilder } from '../../bytes/strings.js'
import { groupBy } from '../../collections.js'
import type { RecordCursor } from '../../storage/sorted-runs.js'
import { Spool } from '../../storage/spool.js'
import type { SliceReader } from '../read/slice-reader.js'
import { INTENT, Incoming } from './batch.js'
import type { Edit } from './rewrite.js'
import { type Referee, ROUTE_BYTES } from './route.js'

const PARKED_BYTES = 1 << 20

/** An edit, and the index of its key. */
export interface KeyedEdit extends Edit {
  key: number
  /** Whether the key is gone from the slice afterwards. */
  removesKey: boolean
}

/** Records that were routed somewhere, in order, and whether any are left. */
export class RouteQueue {
  private more: boolean

  /** Keys that are not `numbered` are all routed to 0. */
  constructor(
    readonly cursor: RecordCursor,
    private readonly numbered = true,
  ) {
    this.more = cursor.next()
  }

  /** The slice or partition of the current record; -1 after the last. */
  get target(): number {
    return !this.more ? -1 : this.numbered ? i32BigEndianAt(this.cursor.bytes, this.cursor.keyStart) : 0
  }

  /** Of the current record key. */
  get keyStart(): number {
    return this.cursor.keyStart + (this.numbered ? ROUTE_BYTES : 0)
  }

  advance(): void {
    this.more = this.cursor.next()
  }
}

/** The records for one slice: their keys in memory, and their rows on disk. */
export class SliceEdits {
  readonly keys: ByteStrings
  private readonly spool = new Spool(32 << 20)
  private readonly offsets = [0]
  private readonly incoming: Incoming
  private buffer = Buffer.alloc(0)

  /** Takes the queue's records for its current slice. */
  constructor(queue: RouteQueue, columnCount: number) {
    const keys = new ByteStringsBuilder()
    const { cursor, target } = queue
    for (; queue.target === target; queue.advance()) {
      keys.add(cursor.bytes, queue.keyStart, cursor.keyEnd)
      this.spool.write(cursor.bytes, cursor.keyEnd, cursor.end)
      this.offsets.push(this.spool.size)
    }
    this.keys = keys.build()
    this.incoming = new Incoming(columnCount)
  }

  /** For records that have to wait while those of other slices are read. */
  parked(): this {
    if (this.spool.size > PARKED_BYTES) this.spool.spill()
    return this
  }

  /** Valid until the next call. */
  record(index: number): Incoming {
    const length = this.offsets[index + 1] - this.offsets[index]
    if (this.buffer.length < length) this.buffer = Buffer.allocUnsafe(length * 2)
    this.spool.read(this.buffer.subarray(0, length), this.offsets[index])
    return this.incoming.load(this.buffer, 0, length)
  }

  /**
   * Matches the records to the slice's rows. `edits` are those that win, by position; `absent` are the indices of rows to
   * write whose keys the slice turned out not to have.
   */
  async resolve(
    reader: SliceReader,
    referee: Referee | undefined,
  ): Promise<{ edits: KeyedEdit[]; absent: number[]; lost: number }> {
    const matches: { position: number; key: number }[] = []
    await reader.find(this.keys, (position, key) => matches.push({ position, key }))
    const byKey = groupBy(matches, ({ key }) => key)
    const edits: KeyedEdit[] = []
    let lost = 0
    for (const [key, copies] of byKey) {
      const { intent } = this.record(key)
      const values = referee?.valuesOf(this.buffer, 0, this.offsets[key + 1] - this.offsets[key])
      let wins = true
      if (referee && values) {
        const { ordering, fields } = referee
        for (const { position } of copies)
          wins &&= ordering.laterWins(ordering.valuesOf(await reader.rowAt(position, fields)), values)
      }
      if (!wins) {
        lost++
        continue
      }
      for (const [i, { position }] of copies.entries()) {
        const replacement = intent === INTENT.write && i === 0 ? () => this.record(key).cells : undefined
        edits.push({ position, key, replacement, removesKey: intent !== INTENT.write && i === 0 })
      }
    }
    const absent: number[] = []
    for (let key = 0; key < this.keys.length; key++)
      if (!byKey.has(key) && this.record(key).intent === INTENT.write) absent.push(key)
    return { edits: edits.sort((a, b) => a.position - b.position), absent, lost }
  }

  close(): void {
    this.spool.clear()
  }
}
