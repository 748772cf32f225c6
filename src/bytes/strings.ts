import { ByteSink, grown, u32At } from './sink.js'

const SHORT_BYTES = 64
/** A string keeps the piece that it was cut from in memory. */
const PIECE_BYTES = 1024

/** Unsigned byte order, which for UTF-8 is the order of code points. */
export function compareBytes(a: Uint8Array, i: number, aEnd: number, b: Uint8Array, j: number, bEnd: number): number {
  for (; i < aEnd && j < bEnd; i++, j++) if (a[i] !== b[j]) return a[i] - b[j]
  return aEnd - i - (bEnd - j)
}

/** Like `compareBytes`, four at a time, for keys that begin alike. */
export function compareWords(a: DataView, i: number, aEnd: number, b: DataView, j: number, bEnd: number): number {
  for (; i + 4 <= aEnd && j + 4 <= bEnd && a.getInt32(i, true) === b.getInt32(j, true); i += 4) j += 4
  for (; i < aEnd && j < bEnd; i++, j++) if (a.getUint8(i) !== b.getUint8(j)) return a.getUint8(i) - b.getUint8(j)
  return aEnd - i - (bEnd - j)
}

/** It looks from the end, where neighbours in a sorted list differ. */
export function areEqual(a: Uint8Array, i: number, aEnd: number, b: Uint8Array, j: number, bEnd: number): boolean {
  if (aEnd - i !== bEnd - j) return false
  while (aEnd > i) if (a[--aEnd] !== b[--bEnd]) return false
  return true
}

/** Orders strings as their UTF-8 bytes are ordered. JavaScript's `<` differs above U+D7FF. */
export function compareText(a: string, b: string): number {
  let i = 0
  while (i < a.length && a.charCodeAt(i) === b.charCodeAt(i)) i++
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1)
}

/** Decodes UTF-8, best in ascending order. A call to the decoder costs more than a short string does, so short ones in ASCII are cut from a shared piece. */
export class TextCutter {
  private piece = ''
  private from = 0

  constructor(private readonly bytes: Buffer) {}

  text(start: number, end: number): string {
    const { bytes } = this
    let bits = end - start > SHORT_BYTES || start < this.from ? 0x80 : 0
    for (let at = start; at < end && bits < 0x80; at++) bits = bytes[at]
    if (bits >= 0x80) return bytes.toString(undefined, start, end)
    if (end > this.from + this.piece.length) {
      // So one piece has all of a small dictionary, whichever entry comes first.
      this.from = start - (start % PIECE_BYTES)
      this.piece = bytes.toString('latin1', this.from, this.from + PIECE_BYTES + SHORT_BYTES)
    }
    return this.piece.slice(start - this.from, end - this.from)
  }
}

/** Many strings as ranges of one buffer, so that handling them makes no object for each. */
export class ByteStrings {
  constructor(
    public bytes: Buffer,
    public starts: Int32Array,
    public ends: Int32Array,
    public length = starts.length,
  ) {}

  /** `count` strings that each follow their u32 length, as in a plain Parquet page. */
  static sized(bytes: Buffer, at: number, count: number): ByteStrings {
    if (count * 4 > bytes.length - at) throw new RangeError('more strings than there are bytes for')
    const [starts, ends] = [new Int32Array(count), new Int32Array(count)]
    for (let i = 0; i < count; i++) {
      starts[i] = at + 4
      const length = u32At(bytes, at)
      at += 4 + length
      if (length < 0 || at > bytes.length) throw new RangeError('a string runs past its page')
      ends[i] = at
    }
    return new ByteStrings(bytes, starts, ends)
  }

  /** `count` strings of one size, end to end. */
  static fixed(bytes: Buffer, at: number, count: number, size: number): ByteStrings {
    const offsets = new Int32Array(count + 1)
    for (let i = 0; i <= count; i++) offsets[i] = at + i * size
    return new ByteStrings(bytes, offsets.subarray(0, count), offsets.subarray(1))
  }

  static of(values: Iterable<string | Uint8Array>): ByteStrings {
    const builder = new ByteStringsBuilder()
    for (const value of values) {
      if (typeof value === 'string') builder.addText(value)
      else builder.add(value, 0, value.length)
    }
    return builder.build()
  }

  text(i: number): string {
    return this.bytes.toString(undefined, this.starts[i], this.ends[i])
  }

  /** All as text. */
  texts(): string[] {
    const { starts, ends, length } = this
    const texts = new Array<string>(length)
    const cutter = new TextCutter(this.bytes)
    for (let i = 0; i < length; i++) {
      const isRepeat = i > 0 && starts[i] === starts[i - 1] && ends[i] === ends[i - 1]
      texts[i] = isRepeat ? texts[i - 1] : cutter.text(starts[i], ends[i])
    }
    return texts
  }

  at(i: number): Buffer {
    return this.bytes.subarray(this.starts[i], this.ends[i])
  }

  compare(i: number, other: ByteStrings, j: number): number {
    return compareBytes(this.bytes, this.starts[i], this.ends[i], other.bytes, other.starts[j], other.ends[j])
  }

  compareTo(i: number, key: Uint8Array, from = 0, to = key.length): number {
    return compareBytes(this.bytes, this.starts[i], this.ends[i], key, from, to)
  }

  /** Among sorted strings `low..high`, the last that is not after `key`; `low - 1` if there is none. */
  floor(key: Uint8Array, from = 0, to = key.length, low = 0, high = this.length): number {
    while (low < high) {
      const middle = (low + high) >>> 1
      if (this.compareTo(middle, key, from, to) <= 0) low = middle + 1
      else high = middle
    }
    return low - 1
  }

  /** The strings at `indices`, on the same bytes. An index of -1 gives an empty string. */
  pick(indices: ArrayLike<number>): ByteStrings {
    const [starts, ends] = [new Int32Array(indices.length), new Int32Array(indices.length)]
    for (let i = 0; i < indices.length; i++) {
      const index = indices[i]
      if (index >= this.length) throw new RangeError(`no string ${index} among ${this.length}`)
      if (index < 0) continue
      starts[i] = this.starts[index]
      ends[i] = this.ends[index]
    }
    return new ByteStrings(this.bytes, starts, ends)
  }

  slice(from: number, to: number): ByteStrings {
    return new ByteStrings(this.bytes, this.starts.subarray(from, to), this.ends.subarray(from, to))
  }
}

export class ByteStringsBuilder {
  /** Write a string here and call `end`, or use one of the `add` methods. */
  readonly sink = new ByteSink()
  length = 0
  /** String `i` is the bytes `offsets[i]..offsets[i + 1]` of the sink. */
  offsets: Int32Array = new Int32Array(16)

  end(): void {
    if (++this.length === this.offsets.length) this.offsets = grown(this.offsets, 0)
    this.offsets[this.length] = this.sink.length
  }

  add(source: Uint8Array, from: number, to: number): void {
    this.sink.raw(source, from, to)
    this.end()
  }

  addFrom(strings: ByteStrings, i: number): void {
    this.add(strings.bytes, strings.starts[i], strings.ends[i])
  }

  addText(value: string): void {
    this.sink.text(value)
    this.end()
  }

  /** Whether string `i` is `bytes[from..to)`. */
  equals(i: number, bytes: Uint8Array, from: number, to: number): boolean {
    return areEqual(this.sink.bytes, this.offsets[i], this.offsets[i + 1], bytes, from, to)
  }

  /** Starts again in the same memory, which what was built must no longer use. */
  clear(): void {
    this.length = this.sink.length = 0
  }

  build(): ByteStrings {
    const { offsets, length } = this
    return new ByteStrings(this.sink.view(), offsets.subarray(0, length), offsets.subarray(1, length + 1))
  }
}
