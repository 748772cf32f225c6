// Takes a JSON record's values from its bytes to cells, where their columns are settled on them. No object is made of
// those, which for a record of many short values is most of the work. Parsing the whole record is the plain twin.
import { isUtf8 } from 'node:buffer'
import { ByteSink, partOf, viewOf } from '../../bytes/sink.js'
import { areEqual } from '../../bytes/strings.js'
import { isPlainNumber, parseJson } from '../../formats/json-parse.js'
import type { Value } from '../../formats/types.js'
import { writeCell, writeUtf8Cell } from './cells.js'
import { isSettled, type KnownColumn } from './settled.js'

const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, POINT, ZERO] = Buffer.from('"\\,:-.0')
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]')
const [SPACE, TAB, LF, CR] = Buffer.from(' \t\n\r')
const LITERALS = [null, true, false].map((value) => ({ value, bytes: Buffer.from(String(value)) }))
/** A double holds this many digits, and these powers of ten, exactly. So their quotient is what parsing gives. */
const EXACT_DIGITS = 15
const POWERS = Float64Array.from({ length: EXACT_DIGITS }, (_, i) => Number(`1e${i}`))
/** What the methods return in place of a position. */
const FAILED = -1

interface Member extends KnownColumn {
  /** Its name, with the quotes. */
  key: DataView
  /** The member that last came after it. */
  next: Member | undefined
  /** The last record that had it. */
  seenIn: number
}

export class JsonSplitter {
  /** Of the last record. */
  readonly cells = new ByteSink()
  private readonly rest = new ByteSink()
  private readonly members = new Map<string, Member>()
  private readonly start: Pick<Member, 'next'> = { next: undefined }
  private records = 0
  private bytes: Buffer = Buffer.alloc(0)
  private data = viewOf(this.bytes)
  private end = 0

  /** `columns` are by a name as the data spells it, and no two have one number. */
  constructor(columns: Map<string, KnownColumn>) {
    for (const [name, { number, settled }] of columns) {
      const key = JSON.stringify(name)
      this.members.set(key, { number, settled, key: viewOf(Buffer.from(key)), next: undefined, seenIn: 0 })
    }
  }

  /** The record without the values that are now `cells`. Undefined if it is invalid or unusual, and must be parsed whole. */
  split(bytes: Buffer, from: number, to: number): unknown {
    if (bytes !== this.bytes) [this.bytes, this.data] = [bytes, viewOf(bytes)]
    this.end = to
    this.records++
    this.cells.length = this.rest.length = 0
    try {
      if (!this.takeMembers(from) || !isUtf8(partOf(bytes, from, to))) return undefined
      return parseJson(`{${this.rest.bytes.toString(undefined, 1, this.rest.length)}}`)
    } catch {
      return undefined
    }
  }

  private takeMembers(from: number): boolean {
    const { bytes, rest } = this
    let at = this.skipSpace(from)
    if (bytes[at] !== OPEN_OBJECT) return false
    let last = this.start
    do {
      const keyStart = this.skipSpace(at + 1)
      const member = last.next && this.isAt(last.next.key, keyStart) ? last.next : this.lookUp(keyStart)
      // An unknown name may be another spelling of a column that has a cell.
      if (!member || member.seenIn === this.records) return false
      member.seenIn = this.records
      last = last.next = member
      at = this.skipSpace(keyStart + member.key.byteLength)
      if (bytes[at] !== COLON) return false
      const valueStart = this.skipSpace(at + 1)
      at = member.settled ? this.takeValue(member, valueStart) : FAILED
      if (at === FAILED) {
        at = this.valueEnd(valueStart)
        rest.u8(COMMA)
        rest.raw(bytes, keyStart, at)
      }
      at = this.skipSpace(at)
    } while (at < this.end && bytes[at] === COMMA)
    return bytes[at] === CLOSE_OBJECT && this.skipSpace(at + 1) === this.end
  }

  private isAt(key: DataView, at: number): boolean {
    const { data } = this
    const length = key.byteLength
    if (at + length > this.end) return false
    let i = 0
    for (; i + 4 <= length; i += 4) if (key.getInt32(i, true) !== data.getInt32(at + i, true)) return false
    for (; i < length; i++) if (key.getUint8(i) !== data.getUint8(at + i)) return false
    return true
  }

  private lookUp(at: number): Member | undefined {
    return this.members.get(this.bytes.toString(undefined, at, this.stringEnd(at)))
  }

  /** Returns the place after the value, if it became a cell or is null. */
  private takeValue(member: Member, at: number): number {
    const first = this.bytes[at]
    if (first === QUOTE) return member.settled === 'string' ? this.takeString(member, at) : FAILED
    if (first <= ZERO + 9) return this.takeNumber(member, at)
    for (const { value, bytes } of LITERALS) {
      if (first !== bytes[0] || !areEqual(bytes, 0, bytes.length, this.bytes, at, at + bytes.length)) continue
      return value === null ? at + bytes.length : this.take(member, value, at + bytes.length)
    }
    return FAILED
  }

  private takeString(member: Member, start: number): number {
    const { bytes, end } = this
    let at = start + 1
    while (at < end && bytes[at] !== QUOTE && bytes[at] !== BACKSLASH && bytes[at] >= SPACE) at++
    if (bytes[at] === QUOTE) {
      writeUtf8Cell(this.cells, member.number, bytes, start + 1, at)
      return at + 1
    }
    at = this.stringEnd(at - 1)
    return this.take(member, JSON.parse(bytes.toString(undefined, start, at)), at)
  }

  private takeNumber(member: Member, start: number): number {
    const { bytes, end } = this
    const first = bytes[start] === MINUS ? start + 1 : start
    let at = first
    let point = -1
    let digits = 0
    for (; at < end; at++) {
      const digit = bytes[at] - ZERO
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit
      else if (bytes[at] === POINT && point < 0) point = at
      else break
    }
    const whole = (point < 0 ? at : point) - first
    const places = point < 0 ? 0 : at - point - 1
    const hasExponent = (bytes[at] | 32) === 101
    if (whole === 0 || (whole > 1 && bytes[first] === ZERO) || hasExponent) return FAILED
    // A fraction makes its column one of doubles, even if it is 2.0.
    if (point >= 0 && (places === 0 || member.settled !== 'number')) return FAILED
    if (whole + places <= EXACT_DIGITS)
      return this.take(member, (first > start ? -digits : digits) / POWERS[places], at)
    const text = bytes.toString('latin1', start, at)
    return isPlainNumber(text) ? this.take(member, Number(text), at) : FAILED
  }

  private take({ number, settled }: Member, value: Value, end: number): number {
    if (!isSettled(settled, value)) return FAILED
    writeCell(this.cells, number, value)
    return end
  }

  /** Checks nothing, since the rest is parsed. */
  private valueEnd(start: number): number {
    const { bytes, end } = this
    let at = start
    for (let depth = 0; at < end; ) {
      const byte = bytes[at]
      if (depth === 0 && (byte === COMMA || byte === CLOSE_OBJECT)) break
      if (byte === OPEN_OBJECT || byte === OPEN_LIST) depth++
      else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) depth--
      at = byte === QUOTE ? this.stringEnd(at) : at + 1
    }
    return at
  }

  /** The place after the first quote behind `start` that is not escaped. */
  private stringEnd(start: number): number {
    const { bytes, end } = this
    let at = start + 1
    while (at < end && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1
    return Math.min(at + 1, end)
  }

  private skipSpace(start: number): number {
    const { bytes, end } = this
    let at = start
    while (
      at < end &&
      bytes[at] <= SPACE &&
      (bytes[at] === SPACE || bytes[at] === LF || bytes[at] === TAB || bytes[at] === CR)
    )
      at++
    return at
  }
}
