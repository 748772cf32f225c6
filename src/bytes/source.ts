import { i32BigEndianAt, u32At } from './sink.js'

/** Reads what a `ByteSink` wrote. */
export class ByteSource {
  constructor(
    public bytes: Buffer,
    public at = 0,
  ) {}

  u8(): number {
    return this.bytes[this.at++]
  }

  u32(): number {
    this.at += 4
    return u32At(this.bytes, this.at - 4)
  }

  i32BigEndian(): number {
    this.at += 4
    if (this.at > this.bytes.length) throw new RangeError('a number runs past the end')
    return i32BigEndianAt(this.bytes, this.at - 4)
  }

  i64BigEndian(): number {
    return this.i32BigEndian() * 2 ** 32 + (this.i32BigEndian() >>> 0)
  }

  f64(): number {
    this.at += 8
    return this.bytes.readDoubleLE(this.at - 8)
  }

  varint(): number {
    let byte = this.bytes[this.at++]
    let value = byte & 127
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++]
      value += (byte & 127) * scale
    }
    return value
  }

  /** The next `count` bytes, not copied. */
  raw(count: number): Buffer {
    if (count < 0 || this.at + count > this.bytes.length) throw new RangeError(`a length of ${count} runs past the end`)
    this.at += count
    return this.bytes.subarray(this.at - count, this.at)
  }

  sizedText(): string {
    const length = this.u32()
    this.at += length
    return this.bytes.toString(undefined, this.at - length, this.at)
  }
}
