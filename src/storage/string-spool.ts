import { ByteStrings, ByteStringsBuilder } from '../bytes/strings.js'
import { Spool } from './spool.js'

const BLOCK_BYTES = 1 << 19

/** More byte strings than fit in memory. They come back in the order they were added, a block at a time. */
export class StringSpool {
  length = 0
  private readonly open = new ByteStringsBuilder()
  /** Write a string here and call `end`, or use `add`. */
  readonly sink = this.open.sink
  /** A block is its strings' offsets, as in the builder, and then their bytes. */
  private readonly spool = new Spool()
  private readonly closed: { start: number; count: number }[] = []

  add(bytes: Uint8Array, from: number, to: number): void {
    this.sink.raw(bytes, from, to)
    this.end()
  }

  end(): void {
    const { open, spool } = this
    open.end()
    this.length++
    if (this.sink.length + open.length * 4 < BLOCK_BYTES) return
    this.closed.push({ start: spool.size, count: open.length })
    spool.write(new Uint8Array(open.offsets.buffer, 0, (open.length + 1) * 4))
    spool.write(this.sink.view())
    open.clear()
  }

  /** None is empty. */
  *blocks(): Generator<ByteStrings> {
    for (const { start, count } of this.closed) {
      const offsets = new Int32Array(count + 1)
      this.spool.read(new Uint8Array(offsets.buffer), start)
      const bytes = Buffer.allocUnsafe(offsets[count])
      this.spool.read(bytes, start + offsets.byteLength)
      yield new ByteStrings(bytes, offsets.subarray(0, count), offsets.subarray(1))
    }
    if (this.open.length > 0) yield this.open.build()
  }

  /** Empties it, after which it can be used again. */
  clear(): void {
    this.spool.clear()
    this.open.clear()
    this.length = this.closed.length = 0
  }
}
