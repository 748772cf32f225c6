/** Below this, a loop beats the call into `set`. */
const SHORT_COPY = 32

/** Each doubling of a buffer has the system hand out all its memory anew. Memory that is never written to costs nothing. */
const LARGE = 1 << 19

/** Like `subarray`, which for a Buffer takes several times as long. */
export const partOf = (bytes: Uint8Array, from: number, to: number): Uint8Array =>
  new Uint8Array(bytes.buffer, bytes.byteOffset + from, to - from)

export function copyBytes(source: Uint8Array, from: number, to: number, target: Uint8Array, at: number): void {
  if (to - from > SHORT_COPY) target.set(partOf(source, from, to), at)
  else while (from < to) target[at++] = source[from++]
}

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

export const sharedBuffer = (length: number): Buffer => Buffer.from(new SharedArrayBuffer(length))

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)

export const u32At = (bytes: Uint8Array, at: number): number =>
  bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)

const eightBytes = new DataView(new ArrayBuffer(8))

/** Several times as fast as `readDoubleLE`, and needs no view of the bytes. */
export function f64At(bytes: Uint8Array, at: number): number {
  eightBytes.setInt32(0, u32At(bytes, at), true)
  eightBytes.setInt32(4, u32At(bytes, at + 4), true)
  return eightBytes.getFloat64(0, true)
}

export const i32BigEndianAt = (bytes: Uint8Array, at: number): number =>
  (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8) | bytes[at + 3]

/** A copy of `values` with room for at least `length`. */
export function grown(values: Int32Array, length: number): Int32Array {
  const larger = new Int32Array(Math.max(length, values.length * 2))
  larger.set(values)
  return larger
}

/** A growing buffer. Set `length` to 0 to use it again. Integers are little-endian unless named otherwise. */
export class ByteSink {
  bytes: Buffer
  length = 0
  /** A field that came later would give sinks two hidden classes, and slow every loop over them. */
  private dataView: DataView | undefined = undefined

  /** It starts with `room`, or with a buffer of that size. Once it is large, it grows to the `expected` size in one step. */
  constructor(
    room: number | Buffer = 256,
    private readonly expected = 0,
  ) {
    this.bytes = typeof room === 'number' ? Buffer.allocUnsafe(room) : room
  }

  /** Over `bytes`, for loops that move four at a time. */
  get data(): DataView {
    this.dataView ??= viewOf(this.bytes)
    return this.dataView
  }

  /** Makes room for `count` more bytes, which may replace `bytes`. */
  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.grow(count)
  }

  /** Adds `count` bytes for the caller to fill, and returns where they start. */
  skip(count: number): number {
    this.reserve(count)
    this.length += count
    return this.length - count
  }

  u8(value: number): void {
    this.reserve(1)
    this.bytes[this.length++] = value
  }

  u32(value: number): void {
    this.setU32(this.skip(4), value)
  }

  setU32(at: number, value: number): void {
    const { bytes } = this
    bytes[at] = value
    bytes[at + 1] = value >>> 8
    bytes[at + 2] = value >>> 16
    bytes[at + 3] = value >>> 24
  }

  i32BigEndian(value: number): void {
    this.u32((value >>> 24) | ((value >>> 8) & 0xff00) | ((value << 8) & 0xff0000) | (value << 24))
  }

  i64BigEndian(value: number): void {
    this.i32BigEndian(Math.floor(value / 2 ** 32))
    this.i32BigEndian(value | 0)
  }

  f64(value: number): void {
    const at = this.skip(8)
    this.data.setFloat64(at, value, true)
  }

  /** Seven bits a byte, lowest first, for values below 2^53. */
  varint(value: number): void {
    this.reserve(8)
    for (; value > 127; value = Math.floor(value / 128)) this.bytes[this.length++] = value | 128
    this.bytes[this.length++] = value
  }

  /** A whole number below 2^31, in decimal digits. */
  decimal(value: number): void {
    let digits = 1
    for (let rest = value; rest > 9; rest = (rest / 10) | 0) digits++
    const start = this.skip(digits)
    for (let at = start + digits - 1; at >= start; at--, value = (value / 10) | 0) this.bytes[at] = 48 + (value % 10)
  }

  raw(source: Uint8Array, from = 0, to = source.length): void {
    const at = this.skip(to - from)
    copyBytes(source, from, to, this.bytes, at)
  }

  text(value: string): void {
    this.reserve(value.length < 1 << 16 ? value.length * 3 : Buffer.byteLength(value))
    const { bytes, length } = this
    let i = 0
    if (value.length <= SHORT_COPY) {
      for (; i < value.length && value.charCodeAt(i) < 128; i++) bytes[length + i] = value.charCodeAt(i)
    }
    this.length += i === value.length ? i : bytes.write(value, length)
  }

  /** Bytes behind their u32 length. */
  sizedBytes(source: Uint8Array, from: number, to: number): void {
    this.u32(to - from)
    this.raw(source, from, to)
  }

  /** UTF-8 behind its u32 length. */
  sizedText(value: string): void {
    const at = this.skip(4)
    this.text(value)
    this.endSized(at)
  }

  /** Fills the four bytes skipped at `at` with the length of what has followed them. */
  endSized(at: number): void {
    this.setU32(at, this.length - at - 4)
  }

  /** What has been written; valid until the next write. */
  view(): Buffer {
    return this.bytes.subarray(0, this.length)
  }

  private grow(count: number): void {
    const size = Math.max(this.length + count, this.bytes.length * 2)
    // The garbage collector counts unused room too, and would run for each buffer that took the large step too soon.
    const larger = Buffer.allocUnsafe(size > Math.max(LARGE, this.expected / 16) ? Math.max(size, this.expected) : size)
    this.bytes.copy(larger, 0, 0, this.length)
    this.bytes = larger
    this.dataView = undefined
  }
}
