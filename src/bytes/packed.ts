// Integers of a fixed bit width, lowest bit first: the layout of Parquet's bit-packed runs.
// A width is at most 25 bits, or 32, so that one 32-bit read always holds a whole value.
import { ByteSink, viewOf } from './sink.js'
import { ByteSource } from './source.js'

export function bitWidth(max: number): number {
  const width = 32 - Math.clz32(max)
  return width > 25 ? 32 : width
}

/** The least width that holds `values[from..to)`. */
export function widthOf(values: Int32Array, from: number, to: number): number {
  let all = 0
  for (let i = from; i < to; i++) all |= values[i]
  return bitWidth(all)
}

export const maskOf = (width: number): number => (width === 32 ? -1 : (1 << width) - 1)

const packedBytes = (count: number, width: number): number => Math.ceil((count * width) / 8)

export function popcount(word: number): number {
  word -= (word >>> 1) & 0x55555555
  word = (word & 0x33333333) + ((word >>> 2) & 0x33333333)
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24
}

/** The place of a word's lowest bit that is set. */
export const lowestBit = (word: number): number => 31 - Math.clz32(word & -word)

export const hasBit = (bits: Int32Array, i: number): boolean => ((bits[i >>> 5] >>> i) & 1) === 1

export function setBit(bits: Int32Array, i: number): void {
  bits[i >>> 5] |= 1 << i
}

export const emptyBits = (length: number): Int32Array => new Int32Array((length >>> 5) + 1)

/** Appends `values[from..to)`, ending on a whole byte. */
export function pack(values: Int32Array, from: number, to: number, width: number, sink: ByteSink): void {
  if (width === 0) return
  sink.reserve((to - from) * 4 + 4)
  const { data } = sink
  let at = sink.length
  let pending = 0
  let bits = 0
  for (let i = from; i < to; i++) {
    // All four bytes are stored each time, which is cheaper than a branch on how many are complete.
    pending |= values[i] << bits
    data.setInt32(at, pending, true)
    bits += width
    at += bits >>> 3
    pending = bits === 32 ? 0 : pending >>> (bits & 24)
    bits &= 7
  }
  sink.length = at + (bits > 0 ? 1 : 0)
}

/** Reads the value that starts at `bit`. The view comes from `paddedView`. */
export const unpack = (view: DataView, bit: number, mask: number): number =>
  (view.getInt32(bit >>> 3, true) >>> (bit & 7)) & mask

/** A view that runs at least four bytes past `bytes`, as `unpack` needs; a copy only if their buffer has none to spare. */
export function paddedView(bytes: Uint8Array): DataView {
  if (bytes.byteOffset + bytes.length + 4 > bytes.buffer.byteLength)
    return viewOf(Buffer.concat([bytes], bytes.length + 4))
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length + 4)
}

/** A whole array: varint count, u8 width, packed values. */
export function encodeInts(values: Int32Array, sink = new ByteSink()): ByteSink {
  const width = widthOf(values, 0, values.length)
  sink.varint(values.length)
  sink.u8(width)
  pack(values, 0, values.length, width, sink)
  return sink
}

/** What `encodeInts` wrote, read where it lies. */
export class PackedInts {
  readonly length: number
  private readonly width: number
  private readonly mask: number
  private readonly view: DataView

  constructor(from: ByteSource | Buffer) {
    const source = from instanceof ByteSource ? from : new ByteSource(from)
    this.length = source.varint()
    this.width = source.u8()
    this.mask = maskOf(this.width)
    this.view = paddedView(source.raw(packedBytes(this.length, this.width)))
  }

  at(i: number): number {
    return unpack(this.view, i * this.width, this.mask)
  }

  decode(): Int32Array {
    const values = new Int32Array(this.length)
    if (this.width > 0) for (let i = 0; i < values.length; i++) values[i] = this.at(i)
    return values
  }
}

export const decodeInts = (from: ByteSource | Buffer): Int32Array => new PackedInts(from).decode()
