// Dates, times and decimals on their way from one file to another. As values they are text, and spelling that and parsing
// it again would take most of a load's time.
import { MAX_DECIMAL_DIGITS } from '../limits.js'
import { fromStored, type Stored, signedValue } from './scalars.js'
import type { DataType, ScalarType, Value } from './types.js'

/** What a type counts in. Counts below `limit` in size are sure to be values of it. */
export interface Unit {
  /** Equal for types in which a count means the same. Below 256. */
  code: number
  limit: number
}

/** By their codes. */
const TYPES: ScalarType[] = [
  { kind: 'date' },
  ...(['millis', 'micros'] as const).flatMap((unit) =>
    [false, true].map((utc) => ({ kind: 'timestamp' as const, unit, utc })),
  ),
  ...Array.from({ length: MAX_DECIMAL_DIGITS + 1 }, (_, scale) => ({
    kind: 'decimal' as const,
    precision: MAX_DECIMAL_DIGITS,
    scale,
  })),
]
const [DAYS, MILLIS, MICROS, DECIMAL] = [0, 1, 3, 5]
/** From the year 1 to 1970. */
const MOST_DAYS = 719_162

export function unitOf(type: DataType): Unit | undefined {
  if (type.kind === 'date') return { code: DAYS, limit: MOST_DAYS }
  if (type.kind === 'decimal' && type.scale >= 0 && type.scale <= MAX_DECIMAL_DIGITS)
    return { code: DECIMAL + type.scale, limit: Math.min(Number(`1e${type.precision}`), 2 ** 53) }
  if (type.kind !== 'timestamp' || type.unit === 'nanos') return undefined
  return type.unit === 'millis'
    ? { code: MILLIS + Number(type.utc), limit: MOST_DAYS * 86_400_000 }
    : { code: MICROS + Number(type.utc), limit: 2 ** 53 }
}

export const fits = (unit: Unit | undefined, code: number, count: number): boolean =>
  unit?.code === code && Math.abs(count) < unit.limit

export const countText = (code: number, count: number): Value => fromStored(count, TYPES[code])

/** Stands for the value of a top-level column. Whoever does not take it as it is takes its text. */
export class Counted {
  constructor(
    readonly code: number,
    readonly count: number,
    /** Whether the file has nanoseconds, where this has microseconds. */
    private readonly isNanos: boolean,
  ) {}

  toString(): string {
    const text = countText(this.code, this.count) as string
    return this.isNanos ? text.replace(/Z?$/, '000$&') : text
  }
}

/** Makes a `Counted` of a count, in microseconds if the type has nanoseconds; undefined if it must be text. */
export type Counter = (count: number) => Value | undefined

export function counterOf(type: DataType): Counter | undefined {
  const isNanos = type.kind === 'timestamp' && type.unit === 'nanos'
  const unit = unitOf(isNanos ? { ...type, unit: 'micros' } : type)
  if (!unit) return undefined
  const { code, limit } = unit
  return (count) => (Math.abs(count) < limit ? (new Counted(code, count, isNanos) as unknown as Value) : undefined)
}

/** Like `fromStored`, but it gives a `Counted` where it can. Undefined for a type that has none. */
export function countingReader(type: ScalarType): ((stored: Stored) => Value) | undefined {
  const counter = counterOf(type)
  if (!counter) return undefined
  if (type.kind === 'timestamp' && type.unit === 'nanos')
    return (stored) => {
      const nanos = BigInt(stored as bigint)
      return (nanos % 1000n === 0n ? counter(Number(nanos / 1000n)) : undefined) ?? fromStored(stored, type)
    }
  return (stored) =>
    counter(Number(stored instanceof Uint8Array ? signedValue(stored) : stored)) ?? fromStored(stored, type)
}
