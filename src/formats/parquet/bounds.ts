import type { Statistics } from 'hyparquet'
import { ByteSink } from '../../bytes/sink.js'
import { ByteStrings, compareBytes, compareWords } from '../../bytes/strings.js'
import { type Stored, signedFromBytes } from '../scalars.js'
import type { Page } from './page.js'
import type { Leaf } from './schema.js'

const MAX_BOUND_BYTES = 64

/** As stored, except that a decimal is its unscaled integer. */
export type Bound = Buffer | number | bigint | boolean

/** Plain data. */
export interface BoundsSummary {
  range: Stored[] | undefined
  nulls: number
  hasNaN: boolean
}

/** A lower and an upper bound on a flat column's values, and its number of nulls. Bytes, such as photographs, get no bounds. */
export class Bounds {
  nulls = 0
  hasNaN = false
  private empty = true
  private min: number | bigint = 0
  private max: number | bigint = 0
  private readonly minBytes = new ByteSink(32)
  private readonly maxBytes = new ByteSink(32)

  constructor(readonly leaf: Leaf) {}

  add(value: number | bigint): void {
    if (Number.isNaN(value)) {
      this.hasNaN = true
      return
    }
    if (this.empty || value < this.min) this.min = value
    if (this.empty || value > this.max) this.max = value
    this.empty = false
  }

  addBytes(bytes: Uint8Array, from: number, to: number): void {
    if (this.leaf.type.kind === 'bytes') return
    const { minBytes: min, maxBytes: max } = this
    if (this.empty || compareBytes(bytes, from, to, max.bytes, 0, max.length) > 0) replace(max, bytes, from, to)
    if (this.empty || compareBytes(bytes, from, to, min.bytes, 0, min.length) < 0) replace(min, bytes, from, to)
    this.empty = false
  }

  /** Takes strings that each follow their u32 length. */
  addSized({ bytes, data, length }: ByteSink): void {
    if (length === 0 || this.leaf.type.kind === 'bytes') return
    const first = 4 + data.getInt32(0, true)
    let [min, minEnd, max, maxEnd] = [4, first, 4, first]
    for (let end = first; end < length; ) {
      const start = end + 4
      end = start + data.getInt32(end, true)
      const order = compareWords(data, start, end, data, max, maxEnd)
      if (order > 0) {
        max = start
        maxEnd = end
      } else if (order < 0 && compareWords(data, start, end, data, min, minEnd) < 0) {
        min = start
        minEnd = end
      }
    }
    this.addBytes(bytes, min, minEnd)
    if (max !== min) this.addBytes(bytes, max, maxEnd)
  }

  addStored(stored: Stored): void {
    if (!(stored instanceof Uint8Array)) this.add(typeof stored === 'bigint' ? stored : Number(stored))
    else if (this.leaf.type.kind === 'decimal') this.add(signedFromBytes(stored))
    else this.addBytes(stored, 0, stored.length)
  }

  addPage({ count, values }: Page): void {
    this.nulls += count - values.length
    for (let i = 0; i < values.length; i++) {
      if (!(values instanceof ByteStrings)) this.addStored(values[i])
      else if (this.leaf.type.kind === 'decimal') this.addStored(values.at(i))
      else this.addBytes(values.bytes, values.starts[i], values.ends[i])
    }
  }

  merge(other: Bounds): void {
    this.addSummary(other.summary())
  }

  summary(): BoundsSummary {
    return { range: this.range(), nulls: this.nulls, hasNaN: this.hasNaN }
  }

  addSummary({ range = [], nulls, hasNaN }: BoundsSummary): void {
    for (const bound of range) this.addStored(bound)
    this.nulls += nulls
    this.hasNaN ||= hasNaN
  }

  /** NaN aside. Long strings are cut to short ones that still enclose them. */
  range(): [Bound, Bound] | undefined {
    const { min, max } = this
    const { type, physical } = this.leaf
    if (this.empty) return undefined
    if (type.kind === 'string') return [shortened(this.minBytes.view()), raised(this.maxBytes.view())]
    if (type.kind === 'decimal' || physical === 'INT64') return [BigInt(min), BigInt(max)]
    if (type.kind === 'fixed') return [this.minBytes.view(), this.maxBytes.view()]
    if (physical === 'BOOLEAN') return [min === 1, max === 1]
    // -0 and 0 compare equal, and Parquet wants the bounds to hold both.
    return physical === 'INT32' ? [min, max] : [min === 0 ? -0 : min, max === 0 ? 0 : max]
  }

  statistics(): Statistics {
    const [min_value, max_value] = (this.hasNaN ? undefined : this.range()) ?? []
    return { min_value, max_value, null_count: BigInt(this.nulls) }
  }
}

function replace(sink: ByteSink, bytes: Uint8Array, from: number, to: number): void {
  sink.length = 0
  sink.raw(bytes, from, to)
}

function shortened(text: Buffer): Buffer {
  let end = Math.min(text.length, MAX_BOUND_BYTES)
  while (end < text.length && (text[end] & 0xc0) === 0x80) end--
  return text.subarray(0, end)
}

function raised(text: Buffer): Buffer {
  if (text.length <= MAX_BOUND_BYTES) return text
  const points = Array.from(shortened(text).toString(), (character) => character.codePointAt(0) as number)
  // Only below the surrogates do UTF-8 and UTF-16 agree on what comes next.
  const last = points.findLastIndex((point) => point < 0xd7ff)
  return last < 0 ? text : Buffer.from(String.fromCodePoint(...points.slice(0, last), points[last] + 1))
}
