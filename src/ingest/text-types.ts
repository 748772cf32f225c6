// Types for values that arrive as text. A type is inferred only if every value reads back from it as it was written.

import { NumberText } from '../formats/json-parse.js'
import type { DataType } from '../formats/types.js'
import { MAX_DECIMAL_DIGITS } from '../limits.js'
import type { ColumnUse } from '../sql/types.js'
import { decimalType } from './ddl.js'

const PLAIN_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.(\d+))?$/
const ANY_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$/i
const BOOLEAN = /^(true|false)$/i
const DATE = /^\d{4}-\d\d-\d\d$/
const TIMESTAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/
/** Such as `$9`, `1,5 kg`, `31/01/2024 10:00` or `31 Jan 2024`. */
const QUANTITY = /^\s*[-+\p{Sc}]?\d[\d.,/: -]*([a-z%\p{Sc}]{1,9}( \d{4})?)?$/iu
/** What people write for a value that they do not have. */
const NO_VALUE = /^(|n\/?a|nan|null|none|unknown|-+|\?|#n\/a|\\n)$/i

/** What is done with a column: by a query, or by Hudi to find a row's latest version. */
export type Use = ColumnUse | 'ordering'

export const isNoValue = (text: string): boolean => NO_VALUE.test(text.trim())

/** Whether text stands for a number or a date whose order is not that of its characters. */
export const sortsOtherwise = (text: string): boolean => QUANTITY.test(text) && !/^\d{4}-\d\d-\d\d/.test(text)

export class TextColumn {
  private isEmpty = true
  private readonly counts = { values: 0, numbers: 0, dates: 0, timestamps: 0 }
  private hasFraction = false
  private hasLongNumber = false
  private hasLeadingZero = false
  private isBoolean = true
  private isDate = true
  private isLong = true
  private isDouble = true
  private isNumber = true
  /** The number of decimal places that all values have, or -1. */
  private scale: number | undefined

  /** `isQueried` says that a query uses the column, for which most values are enough to give a type. */
  constructor(private readonly isQueried: boolean) {}

  add(text: string): void {
    this.isEmpty = false
    if (this.isQueried) this.count(text.trim())
    this.isBoolean &&= BOOLEAN.test(text)
    this.isDate &&= DATE.test(text) && new Date(text).toJSON()?.startsWith(text) === true
    if (!this.isNumber) return
    const number = text.length <= MAX_DECIMAL_DIGITS && !/^-[0.]*$/.test(text) ? PLAIN_NUMBER.exec(text) : null
    this.isNumber = number !== null || /^-0\.0+$/.test(text)
    const scale = number ? (number[1]?.length ?? 0) : -1
    this.scale = (this.scale ?? scale) === scale ? scale : -1
    this.isLong &&= scale === 0 && (text.length < 19 || BigInt.asIntN(64, BigInt(text)) === BigInt(text))
    this.isDouble &&=
      number !== null && String(Number(text)) === text && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER
  }

  private count(text: string): void {
    const { counts } = this
    if (ANY_NUMBER.test(text)) {
      counts.numbers++
      this.hasFraction ||= /[.e]/i.test(text)
      this.hasLongNumber ||= Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER
      this.hasLeadingZero ||= /^0\d/.test(text)
    } else if (DATE.test(text)) counts.dates++
    else if (TIMESTAMP.test(text)) counts.timestamps++
    else if (isNoValue(text)) return
    counts.values++
  }

  /**
   * The type of most values, since one `n/a` must not make a maximum alphabetical. Undefined until it has seen a value.
   * Unless the column `mayWiden`, it leaves room for the fractions of later batches.
   */
  typeForQuery(use: ColumnUse, mayWiden: boolean): DataType | undefined {
    const { values, numbers, dates, timestamps } = this.counts
    if (values === 0 && use === 'computed') return undefined
    if (numbers * 2 >= values && numbers > 0 && !this.hasLeadingZero)
      return { kind: this.hasFraction || !(mayWiden || this.hasLongNumber) ? 'double' : 'long' }
    if ((dates + timestamps) * 2 > values)
      return timestamps > 0 ? { kind: 'timestamp', unit: 'micros', utc: true } : { kind: 'date' }
    return this.type(false)
  }

  /** Undefined until it has seen a value. Where values are compared, `2.40` and `2.5` are numbers like any other. */
  type(isCompared: boolean): DataType | undefined {
    if (this.isEmpty) return undefined
    if (isCompared && this.isNumber && this.scale !== 0) return { kind: 'double' }
    if (this.isBoolean) return { kind: 'boolean' }
    if (this.isDate) return { kind: 'date' }
    if (this.isLong) return { kind: 'long' }
    if (this.isDouble) return { kind: 'double' }
    return this.scale !== undefined && this.scale >= 0
      ? decimalType(MAX_DECIMAL_DIGITS, this.scale)
      : { kind: 'string' }
  }
}

export type Conversion = (value: unknown) => unknown

/**
 * Reads text as a column's type; undefined if a shape does that by itself. What cannot be read is left as it is, to be
 * rescued. Only under a hint is `007` a number, and is a number taken for a column of strings.
 */
export function conversionTo({ kind }: DataType, isHinted: boolean): Conversion | undefined {
  if (kind === 'boolean')
    return (value) => (typeof value === 'string' && BOOLEAN.test(value) ? value.toLowerCase() === 'true' : value)
  if (kind === 'string') return isHinted ? toText : undefined
  if (!['int', 'long', 'float', 'double', 'decimal'].includes(kind)) return undefined
  return (value) => {
    if (typeof value !== 'string') return value
    const text = value.trim()
    if (!(isHinted ? ANY_NUMBER : PLAIN_NUMBER).test(text)) return value
    const number = Number(text)
    return text.length < 16 && String(number) === text && !text.includes('e') ? number : new NumberText(text)
  }
}

function toText(value: unknown): unknown {
  if (value instanceof NumberText) return value.text
  return ['number', 'bigint', 'boolean'].includes(typeof value) ? String(value) : value
}
