// Between values and the numbers and bytes that Avro and Parquet store for them.
import { asBuffer } from '../bytes/sink.js'
import { compareText } from '../bytes/strings.js'
import type { DataType, ScalarType, TimeUnit, Value } from './types.js'

export type Stored = boolean | number | bigint | string | Uint8Array

const DAY_MS = 86_400_000
const DIGITS: Record<TimeUnit, number> = { millis: 3, micros: 6, nanos: 9 }
const PER_SECOND: Record<TimeUnit, number> = { millis: 1e3, micros: 1e6, nanos: 1e9 }
/** As `decimalText` spells a fraction, which is never as -0.0. */
const PLAIN_DECIMAL = /^(?:-(?!0\.0+$))?(?:0|[1-9]\d*)\.\d+$/
const PLAIN_TIMESTAMP = /^\d{4}-\d\d-\d\d(?:T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?Z?)?$/
const POWERS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9]
/** Of a year that is not a leap year, before each month and in all. */
const DAYS_BEFORE = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]
/** From the first day of the year 1. */
const DAYS_BEFORE_1970 = 719_162
const NUMBER = /^([+-]?)(\d*)\.?(\d*)(?:e([+-]?\d{1,4}))?$/i
const TIMESTAMP = /^([+-]\d{6}|\d{4})(-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i

export function narrow(value: bigint): number | bigint {
  const number = Number(value)
  return Number.isSafeInteger(number) ? number : value
}

export function fromStored(stored: Stored, type: ScalarType): Value {
  switch (type.kind) {
    case 'long':
      return typeof stored === 'bigint' ? narrow(stored) : stored
    case 'float':
      return shortestFloat(stored as number)
    case 'string':
      return stored instanceof Uint8Array ? asBuffer(stored).toString() : stored
    case 'bytes':
    case 'fixed':
      return Buffer.from(stored as Uint8Array)
    case 'decimal':
      return decimalText(stored instanceof Uint8Array ? signedValue(stored) : (stored as bigint), type.scale)
    case 'date':
      return dateText(stored as number)
    case 'time':
      // SQL has the time 24:00:00.
      return timestampText(stored as bigint, type.unit, false)
        .replace(/^1970-01-02T00/, 'T24')
        .split('T')[1]
    case 'timestamp':
      return timestampText(stored as bigint, type.unit, type.utc)
    default:
      return stored
  }
}

/** Throws a `RangeError` if the text is not a value of the type, or would lose digits. */
export function toStored(value: Value, type: ScalarType): Stored {
  switch (type.kind) {
    case 'decimal':
      return signedToBytes(unscaled(String(value), type.precision, type.scale), type.size)
    case 'date': {
      const text = String(value)
      const days = (text.length === 10 ? plainDays(text) : undefined) ?? Number(ticks(text, 'millis')) / DAY_MS
      if (!Number.isInteger(days)) throw new RangeError('it has a time of day')
      return days
    }
    case 'time': {
      const time = ticks(`1970-01-01T${value}`, type.unit)
      return type.unit === 'millis' ? Number(time) : time
    }
    case 'timestamp':
      return ticks(String(value), type.unit)
    default:
      return value as Stored
  }
}

/** `fromStored` of `toStored`. Most values have that spelling already, which takes less to check than to make. */
export function respelled(value: Value, type: ScalarType): Value {
  return typeof value === 'string' && hasOwnSpelling(value, type) ? value : fromStored(toStored(value, type), type)
}

/** Whether a time lies beyond 64 bits of nanoseconds. ORC and Parquet's INT96 can hold one, and nothing that is written. */
export function overflowsNanos(value: unknown, type: DataType): boolean {
  if (type.kind !== 'timestamp' || type.unit !== 'nanos' || value === null) return false
  const text = String(value)
  if (text >= '1678' && text < '2262') return false
  const nanos = ticks(text, 'nanos')
  return BigInt.asIntN(64, nanos) !== nanos
}

export function hasOwnSpelling(text: string, type: DataType): boolean {
  if (type.kind === 'decimal') return isPlainDecimal(text, type.precision, type.scale)
  if (type.kind === 'date') return text.length === 10 && plainDays(text) !== undefined
  if (type.kind !== 'timestamp' || text.length !== 20 + DIGITS[type.unit] + Number(type.utc)) return false
  return plainDays(text) !== undefined && (text[text.length - 1] === 'Z') === type.utc
}

/** A 32-bit 0.1 is 0.1 to its writer, not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  const size = Math.abs(value)
  if (size >= 1e-4 && size < 1e6) {
    // In this range a power of ten and its product with a float are exact, so arithmetic rounds as `toPrecision` does.
    let scale = 1
    while (size * scale < 1e5) scale *= 10
    for (; scale <= 1e12; scale *= 10) {
      const short = Math.round(size * scale) / scale
      if (Math.fround(short) === size) return value < 0 ? -short : short
    }
  }
  for (let digits = 6; digits <= 9 && value !== 0 && Number.isFinite(value); digits++) {
    const short = Number(value.toPrecision(digits))
    if (Math.fround(short) === value) return short
  }
  return value
}

export function decimalText(value: number | bigint, scale: number): string {
  const digits = String(value < 0 ? -value : value).padStart(scale + 1, '0')
  const point = digits.length - scale
  return `${value < 0 ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`
}

/** A number's text as `digits` times ten to the power of `exponent`, with no zeros at either end of the digits. */
export function splitNumber(text: string): { negative: boolean; digits: string; exponent: number } {
  const [, sign, whole = '', fraction = '', power = '0'] = NUMBER.exec(text) ?? []
  if (whole + fraction === '') throw new RangeError('it is not a number')
  const all = (whole + fraction).replace(/^0+/, '')
  let end = all.length
  while (all[end - 1] === '0') end--
  return {
    negative: sign === '-',
    digits: all.slice(0, end),
    exponent: end && Number(power) - fraction.length + all.length - end,
  }
}

const isPlainDecimal = (text: string, precision: number, scale: number): boolean =>
  text[text.length - scale - 1] === '.' && text.length - 1 <= precision && PLAIN_DECIMAL.test(text)

function unscaled(text: string, precision: number, scale: number): number | bigint {
  if (isPlainDecimal(text, precision, scale)) {
    const point = text.length - scale - 1
    if (text.length > 16) return BigInt(text.slice(0, point) + text.slice(point + 1))
    const isNegative = text[0] === '-'
    const size = digitsAt(text, point + 1, text.length, digitsAt(text, Number(isNegative), point))
    return isNegative ? -size : size
  }
  const { negative, digits, exponent } = splitNumber(text)
  if (exponent + scale < 0) throw new RangeError(`it has more than ${scale} decimal places`)
  if (digits && digits.length + exponent + scale > precision) throw new RangeError('it has too many digits')
  return BigInt(digits + '0'.repeat(exponent + scale)) * (negative ? -1n : 1n)
}

export const signedFromBytes = (bytes: Uint8Array): bigint => BigInt(signedValue(bytes))

export function signedValue(bytes: Uint8Array): number | bigint {
  let value = (bytes[0] << 24) >> 24
  for (let i = 1; i < bytes.length; i++) value = value * 256 + bytes[i]
  if (Math.abs(value) < 2 ** 52) return value
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${asBuffer(bytes).toString('hex')}`))
}

/** A safe integer in two's complement, highest byte first. */
export function setSigned(bytes: Uint8Array, from: number, to: number, value: number): void {
  for (let at = to - 1, rest = value; at >= from; at--, rest = Math.floor(rest / 256)) bytes[at] = rest & 255
}

export function signedToBytes(
  value: number | bigint,
  size = ((value < 0 ? ~BigInt(value) : value).toString(2).length >> 3) + 1,
): Buffer {
  if (Number.isSafeInteger(Number(value))) {
    const bytes = Buffer.allocUnsafe(size)
    setSigned(bytes, 0, size, Number(value))
    return bytes
  }
  return Buffer.from(
    BigInt.asUintN(size * 8, BigInt(value))
      .toString(16)
      .padStart(size * 2, '0'),
    'hex',
  )
}

/** Recent days, each in the slot of its low bits: `Date` takes a microsecond to spell one. */
const slotDays = new Float64Array(1 << 14).fill(Number.NaN)
const slotTexts = new Array<string>(slotDays.length).fill('')

export function dateText(days: number): string {
  const slot = days & (slotDays.length - 1)
  if (slotDays[slot] !== days) {
    slotTexts[slot] = new Date(days * DAY_MS).toISOString().slice(0, -14)
    slotDays[slot] = days
  }
  return slotTexts[slot]
}

/** The characters of a time in the years 0 to 9999, by its unit and whether it is in UTC. */
const CLOCKS = Object.fromEntries(
  Object.entries(DIGITS).map(([unit, digits]) => [
    unit,
    ['', 'Z'].map((zone) => [...Buffer.from(`0000-00-00T00:00:00.${'0'.repeat(digits)}${zone}`)]),
  ]),
)

function setDigits(codes: number[], from: number, to: number, value: number): void {
  for (let at = to - 1, rest = value | 0; at >= from; at--, rest = (rest / 10) | 0) codes[at] = 48 + (rest % 10)
}

/** `fraction` counts `unit`s after the second. Text that was joined from pieces would slow each of its readers. */
export function secondsText(seconds: number, fraction: number, unit: TimeUnit, utc: boolean): string {
  const days = Math.floor(seconds / 86_400)
  const time = seconds - days * 86_400
  const date = dateText(days)
  const codes = CLOCKS[unit][Number(utc)]
  for (let i = 0; i < 10; i++) codes[i] = date.charCodeAt(i)
  setDigits(codes, 11, 13, time / 3600)
  setDigits(codes, 14, 16, (time / 60) % 60)
  setDigits(codes, 17, 19, time % 60)
  setDigits(codes, 20, codes.length - Number(utc), fraction)
  const text = String.fromCharCode(...codes)
  return date.length === 10 ? text : date + text.slice(10)
}

function timestampText(stored: number | bigint, unit: TimeUnit, utc: boolean): string {
  const value = typeof stored === 'bigint' ? narrow(stored) : stored
  const perSecond = PER_SECOND[unit]
  const isSmall = typeof value === 'number'
  const rest = isSmall ? value % perSecond : Number(value % BigInt(perSecond))
  const seconds = isSmall ? (value - rest) / perSecond : Number(value / BigInt(perSecond))
  return rest < 0 ? secondsText(seconds - 1, rest + perSecond, unit, utc) : secondsText(seconds, rest, unit, utc)
}

/** They follow those of `value`. */
function digitsAt(text: string, from: number, to: number, value = 0): number {
  for (let i = from; i < to; i++) value = value * 10 + text.charCodeAt(i) - 48
  return value
}

/** The day, counted from 1970, of a valid date or time in the spelling that values have. */
function plainDays(text: string): number | undefined {
  if (!PLAIN_TIMESTAMP.test(text)) return undefined
  const year = digitsAt(text, 0, 4)
  const month = digitsAt(text, 5, 7)
  const day = digitsAt(text, 8, 10)
  if (year < 1 || month < 1 || month > 12 || day < 1) return undefined
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0
  if (day > DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + (month === 2 ? leapDay : 0)) return undefined
  const years = year - 1
  const beforeYear = years * 365 + (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0)
  return beforeYear + DAYS_BEFORE[month - 1] + (month > 2 ? leapDay : 0) + day - 1 - DAYS_BEFORE_1970
}

/** For that spelling, several times as fast as the general way. */
function plainTicks(text: string, unit: TimeUnit): bigint | undefined {
  const days = plainDays(text)
  let places = Math.max(0, text.length - (text[text.length - 1] === 'Z' ? 21 : 20))
  while (places > DIGITS[unit] && text[19 + places] === '0') places--
  if (days === undefined || places > DIGITS[unit]) return undefined
  const time =
    text.length > 10 ? digitsAt(text, 11, 13) * 3600 + digitsAt(text, 14, 16) * 60 + digitsAt(text, 17, 19) : 0
  const seconds = days * 86_400 + time
  const fraction = digitsAt(text, 20, 20 + places) * POWERS[DIGITS[unit] - places]
  const whole = seconds * PER_SECOND[unit]
  return Math.abs(whole) < 2 ** 52
    ? BigInt(whole + fraction)
    : BigInt(seconds) * BigInt(PER_SECOND[unit]) + BigInt(fraction)
}

/** A time without a zone is taken as UTC. */
function ticks(text: string, unit: TimeUnit): bigint {
  const plain = plainTicks(text, unit)
  if (plain !== undefined) return plain
  const [, year, day, minutes = '00:00', seconds = ':00', fraction = '', zone = 'Z'] = TIMESTAMP.exec(text) ?? []
  const local = `${year}${day}T${minutes}${seconds}`
  const ms = Date.parse(`${local}Z`)
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(ms) || !new Date(ms).toISOString().startsWith(local)) {
    throw new RangeError('it is not an ISO 8601 time such as 2024-01-31 or 2024-01-31T09:30:00Z')
  }
  if (/[1-9]/.test(fraction.slice(DIGITS[unit]))) throw new RangeError(`it is finer than ${unit}`)
  const offset = zone.length === 1 ? 0 : Number(zone.slice(1, 3)) * 60 + (zone.length > 3 ? Number(zone.slice(-2)) : 0)
  const whole = BigInt(ms / 1000 - (zone[0] === '-' ? -60 : 60) * offset)
  return whole * 10n ** BigInt(DIGITS[unit]) + BigInt(fraction.slice(0, DIGITS[unit]).padEnd(DIGITS[unit], '0'))
}

/** Orders two values of one type, null first. */
export function compareValues(a: Value, b: Value, type: ScalarType): number {
  if (a === null || b === null) return Number(b === null) - Number(a === null)
  if (type.kind === 'string') return compareText(a as string, b as string)
  if (a instanceof Uint8Array) return Buffer.compare(a, b as Uint8Array)
  const [x, y] = [a, b].map((value) =>
    type.kind === 'decimal' ? unscaled(String(value), Infinity, type.scale) : toStored(value, type),
  )
  // As in Java and Spark, NaN is above every number.
  return x < y ? -1 : x > y ? 1 : Number(Number.isNaN(x)) - Number(Number.isNaN(y))
}
