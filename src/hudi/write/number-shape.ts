import { coerce, misfit } from '../../formats/coerce.js'
import { NumberText } from '../../formats/json-parse.js'
import { narrow, splitNumber } from '../../formats/scalars.js'
import type { Field, ScalarType, Value } from '../../formats/types.js'
import { MAX_DECIMAL_DIGITS } from '../../limits.js'
import { isSettled, type Settled, settledNumbers } from './settled.js'
import type { Undo } from './shape-context.js'

/** Leaves 20 digits before the point, enough for any 64-bit integer. */
const DEFAULT_SCALE = 18

/** Finds the narrowest type that holds every number of a column unchanged. */
export class NumberShape {
  private hasFraction: boolean
  private hasMisfit: boolean
  private readonly storedKind: string | undefined
  /** An integer that a double cannot hold. */
  private hasLong = false
  /** A number that neither a long nor a double can hold. */
  private needsDecimal = false
  private wholeDigits = 0
  private scale = 0

  constructor(
    private readonly path: string,
    private readonly stored: Field | undefined,
    private readonly widens = true,
  ) {
    this.hasMisfit = !stored
    this.storedKind = stored?.type.kind
    this.hasFraction = this.storedKind === 'float' || this.storedKind === 'double'
  }

  get settled(): Settled {
    return this.hasMisfit ? (this.hasFraction ? 'number' : 'safeInteger') : settledNumbers(this.storedKind)
  }

  /** Returns a number, a bigint, or the text of a decimal. A number that it refuses leaves no trace. */
  accept(given: number | bigint | NumberText, undo: Undo): Value {
    const value = given instanceof NumberText ? fromText(given.text) : typeof given === 'bigint' ? narrow(given) : given
    const isWhole =
      typeof value === 'bigint' ||
      (Number.isSafeInteger(value) && !(given instanceof NumberText && /[.e]/i.test(given.text)))
    const isMisfit = this.hasMisfit || !this.fitsStored(value)
    if (typeof value !== 'number' || isMisfit !== this.hasMisfit || !(isWhole || this.hasFraction))
      undo?.push(this.restorer())
    if (typeof value !== 'number') {
      const { digits, exponent } = splitNumber(String(value))
      const wholeDigits = Math.max(this.wholeDigits, digits.length + exponent)
      const scale = Math.max(this.scale, -exponent)
      if (wholeDigits + scale > MAX_DECIMAL_DIGITS)
        throw misfit(value, this.path, 'number', `it needs more than ${MAX_DECIMAL_DIGITS} digits`)
      this.wholeDigits = wholeDigits
      this.scale = scale
      this.hasLong ||= typeof value === 'bigint'
      this.needsDecimal ||= typeof value === 'string' || BigInt.asIntN(64, value) !== value
    }
    this.hasFraction ||= !isWhole
    this.hasMisfit = isMisfit
    return value
  }

  get type(): ScalarType {
    if (!this.hasMisfit) return this.stored?.type as ScalarType
    if (!this.needsDecimal && !(this.hasLong && this.hasFraction)) return { kind: this.hasFraction ? 'double' : 'long' }
    const scale = this.hasFraction
      ? Math.max(this.scale, Math.min(DEFAULT_SCALE, MAX_DECIMAL_DIGITS - this.wholeDigits))
      : 0
    return { kind: 'decimal', precision: MAX_DECIMAL_DIGITS, scale, size: 16 }
  }

  private restorer(): () => void {
    const before = { ...this }
    return () => Object.assign(this, before)
  }

  private fitsStored(value: Value): boolean {
    const stored = this.stored as Field
    if (isSettled(this.settled, value)) return true
    try {
      coerce(value, stored, this.path)
      return true
    } catch (error) {
      // A decimal's scale is its owner's choice, so it never widens by itself.
      if (this.storedKind === 'decimal' || !this.widens) throw error
      return false
    }
  }
}

function fromText(text: string): number | bigint | string {
  if (!/[.e]/i.test(text)) return narrow(BigInt(text))
  const double = Number(text)
  const given = splitNumber(text)
  const isSame = (other: string) => {
    const { digits, exponent } = splitNumber(other)
    return digits === given.digits && exponent === given.exponent
  }
  // It is a double if it is how some program would print one.
  const isDouble =
    Number.isFinite(double) &&
    (isSame(String(double)) || (given.digits.length <= 100 && isSame(double.toPrecision(given.digits.length))))
  return isDouble ? double : text
}
