// For each column of a stripe, a function that gives its next value.

import { MAX_DECIMAL_DIGITS } from '../../limits.js'
import { type Counter, counterOf } from '../counted.js'
import { asText, commonType, type Read, type RowBudget, recordRead, textRead, VALUE_BYTES } from '../decoding.js'
import { dateText, decimalText, fromStored, secondsText, shortestFloat } from '../scalars.js'
import { type Row, type ScalarType, setEntry, type Value } from '../types.js'
import { readVarint, unzigzag } from '../varints.js'
import type { Message } from './message.js'
import { BitRuns, ByteRuns, IntRuns } from './runs.js'
import type { OrcColumn } from './schema.js'
import type { Stream, StripeMemory } from './stream.js'
import { fromJulian, isBeforeJavaZones, secondsFromJulian, zoneNamed } from './time.js'

export const STREAMS = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5 }
type StreamName = keyof typeof STREAMS
type Next = Read<RowBudget>

/** 38 digits at seven bits a byte. */
const DECIMAL_BYTES = 19
/** What a dictionary entry takes in memory besides its text. */
const ENTRY_BYTES = 32
// The numbers in orc_proto.proto: the fields of a column's encoding, and its kinds.
const ENCODING = { kind: 1, dictionarySize: 2 }
const ENCODINGS = ['DIRECT', 'DICTIONARY', 'DIRECT_V2', 'DICTIONARY_V2']
const NANO_SCALES = [1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8]

export interface Stripe {
  has(column: number, name: StreamName): boolean
  /** A missing stream is empty. */
  stream(column: number, name: StreamName): Stream
  /** By column. */
  encodings: Message[]
  memory: StripeMemory
  zone: string
  byJava: boolean
  isJulian: boolean
}

export class StripeColumns {
  private readonly counters: Map<OrcColumn, Counter | undefined>

  /** The values of the `counted` columns may come as `Counted`. */
  constructor(
    private readonly stripe: Stripe,
    counted: OrcColumn[],
  ) {
    this.counters = new Map(counted.map((column) => [column, counterOf(column.type)]))
  }

  /** Within a union that becomes text, inner unions keep their values, so that nothing is quoted twice. */
  read(column: OrcColumn, inText = false): Next {
    const next = this.values(column, inText)
    if (!this.stripe.has(column.id, 'present')) return next
    const present = new BitRuns(this.stripe.stream(column.id, 'present'))
    return (budget) => (present.next() ? next(budget) : null)
  }

  private values(column: OrcColumn, inText: boolean): Next {
    const data = this.stripe.stream(column.id, 'data')
    switch (column.kind) {
      case 'boolean': {
        const bits = new BitRuns(data)
        return () => bits.next()
      }
      case 'byte': {
        const bytes = new ByteRuns(data)
        return () => (bytes.next() << 24) >> 24
      }
      case 'short':
      case 'int':
      case 'date':
        return this.smallInts(column)
      case 'long': {
        const longs = this.ints(column, 'data', true)
        const type = column.type as ScalarType
        return type.kind === 'long' ? () => longs.next() : () => fromStored(longs.next(), type)
      }
      case 'float':
        return () => shortestFloat(data.f32())
      case 'double':
        return () => data.f64()
      case 'string': {
        if (this.encoding(column).startsWith('DICTIONARY')) return this.dictionary(column)
        const lengths = this.ints(column, 'length')
        return (budget) => data.text(sized(lengths, budget, 1))
      }
      case 'binary': {
        const lengths = this.ints(column, 'length')
        return (budget) => data.take(sized(lengths, budget, 1))
      }
      case 'decimal':
        return this.decimals(column, data)
      case 'timestamp':
      case 'instant':
        return this.timestamps(column)
      case 'struct': {
        const reads = column.children.map((child) => this.read(child, inText))
        return recordRead(column.names, reads)
      }
      case 'union':
        return this.unions(column, new ByteRuns(data), inText)
      default:
        return this.collections(column, inText)
    }
  }

  private smallInts(column: OrcColumn): Next {
    const ints = this.ints(column, 'data', true)
    const next = (): number => {
      const value = ints.next()
      if (typeof value === 'bigint' || (value | 0) !== value) throw new RangeError(`${value} does not fit its column`)
      return value
    }
    if (column.kind !== 'date') return next
    const counter = this.counters.get(column)
    return () => {
      const days = this.stripe.isJulian ? fromJulian(next()) : next()
      return counter?.(days) ?? dateText(days)
    }
  }

  private dictionary(column: OrcColumn): Next {
    const lengths = this.ints(column, 'length')
    const texts = this.stripe.stream(column.id, 'dictionary')
    const size = this.stripe.encodings[column.id].number(ENCODING.dictionarySize)
    const entries: string[] = []
    this.stripe.memory.add(size * ENTRY_BYTES)
    while (entries.length < size) entries.push(texts.text(this.stripe.memory.add(lengths.size())))
    const indices = this.ints(column, 'data')
    return (budget) => {
      const index = indices.size()
      if (index >= size) throw new RangeError('a value lies outside its dictionary')
      budget.spend(entries[index].length)
      return entries[index]
    }
  }

  /** Each value has a scale of its own, which need not be the column's. */
  private decimals(column: OrcColumn, data: Stream): Next {
    const scales = this.ints(column, 'secondary', true)
    const declared = column.type.kind === 'decimal' ? column.type.scale : undefined
    const counter = this.counters.get(column)
    return () => {
      const digits = unzigzag(readVarint(data, DECIMAL_BYTES))
      const scale = Number(scales.next())
      const target = declared ?? Math.max(0, scale)
      if (Math.abs(scale) > MAX_DECIMAL_DIGITS) throw new RangeError(`a decimal has the scale ${scale}`)
      if (scale === target) return counter?.(Number(digits)) ?? decimalText(digits, scale)
      const factor = 10n ** BigInt(Math.abs(target - scale))
      if (scale < target) return decimalText(BigInt(digits) * factor, target)
      if (BigInt(digits) % factor !== 0n) throw new RangeError('a decimal has more places than its column')
      return decimalText(BigInt(digits) / factor, target)
    }
  }

  private timestamps(column: OrcColumn): Next {
    const { unit, utc } = column.type as ScalarType & { kind: 'timestamp' }
    const { byJava, isJulian } = this.stripe
    const zone = zoneNamed(column.kind === 'instant' ? 'UTC' : this.stripe.zone)
    const wholes = this.ints(column, 'data', true)
    const fractions = this.ints(column, 'secondary')
    const counter = this.counters.get(column)
    return () => {
      // The low three bits say how many zeros were taken off the end.
      const packed = Number(fractions.next())
      let nanos = Math.floor(packed / 8) * NANO_SCALES[packed & 7]
      let seconds = Number(wholes.next()) + zone.epoch
      if (Math.abs(nanos) >= 1e9) throw new RangeError('a timestamp has a fraction of more than a second')
      // Before 1970 writers round towards zero: Java's by milliseconds, and Arrow's with a negative fraction.
      if (nanos < 0 || (seconds < 0 && nanos > 999_999)) seconds--
      if (nanos < 0) nanos += 1e9
      if (!utc || isBeforeJavaZones(seconds)) {
        seconds += byJava ? zone.javaOffsetAt(seconds) : zone.offsetAt(seconds)
        if (isJulian) seconds = secondsFromJulian(seconds)
        if (utc) seconds = zone.instantOf(seconds)
      }
      if (unit === 'micros' && nanos % 1000 !== 0) throw new RangeError('a timestamp is finer than its column')
      // Beyond these seconds the sum might be rounded to a count that passes.
      const counted =
        nanos % 1000 === 0 && Math.abs(seconds) < 9e9 ? counter?.(seconds * 1e6 + nanos / 1000) : undefined
      return counted ?? secondsText(seconds, unit === 'micros' ? nanos / 1000 : nanos, unit, utc)
    }
  }

  private unions(column: OrcColumn, tags: ByteRuns, inText: boolean): Next {
    const isText = !commonType(column.children.map((child) => child.type))
    const branches = column.children.map((child) => this.read(child, inText || isText))
    const next: Next = (budget) => {
      const branch = branches[tags.next()]
      if (!branch) throw new RangeError('a value is of no type in its union')
      return branch(budget)
    }
    return isText && !inText ? textRead(next) : next
  }

  private collections(column: OrcColumn, inText: boolean): Next {
    const lengths = this.ints(column, 'length')
    const [first, second] = column.children.map((child) => this.read(child, inText))
    const itemBytes = (columnCount(column) - 1) * VALUE_BYTES
    if (column.kind === 'list') {
      return (budget) => {
        const items: Value[] = []
        for (let left = sized(lengths, budget, itemBytes); left > 0; left--) items.push(first(budget))
        return items
      }
    }
    return (budget) => {
      const map: Row = {}
      for (let left = sized(lengths, budget, itemBytes); left > 0; left--) {
        setEntry(map, asText(first(budget)), second(budget))
      }
      return map
    }
  }

  private encoding({ id }: OrcColumn): string {
    const name = ENCODINGS[this.stripe.encodings[id]?.number(ENCODING.kind)]
    if (!name) throw new RangeError('a column has no known encoding')
    return name
  }

  private ints(column: OrcColumn, name: StreamName, signed = false): IntRuns {
    return new IntRuns(this.stripe.stream(column.id, name), signed, this.encoding(column).endsWith('_V2') ? 2 : 1)
  }
}

function sized(lengths: IntRuns, budget: RowBudget, itemBytes: number): number {
  const length = lengths.size()
  budget.spend(length * itemBytes)
  return length
}

export const columnCount = ({ children }: OrcColumn): number =>
  children.reduce((count, child) => count + columnCount(child), 1)
