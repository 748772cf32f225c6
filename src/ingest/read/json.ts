// Cuts JSON text into records: one on each line or, for a file that is an array or is indented, one for each outermost object.
import { sum } from '../../collections.js'
import { messageOf } from '../../errors.js'
import { parseRecord } from '../../formats/json-parse.js'
import { JsonSplitter } from '../../hudi/write/json-splitter.js'
import type { KnownColumn } from '../../hudi/write/settled.js'
import { MAX_RECORD_BYTES } from '../../limits.js'
import { type Content, decodeUtf8, LF, unreadable } from './content.js'
import type { Receiver } from './formats.js'
import { HEAD_BYTES, Lines, type Scanner, scanText, type Take, TOO_LONG } from './lines.js'

const [QUOTE, COMMA, BACKSLASH] = Buffer.from('",\\')
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}')
const SPACE = 32
/** A splitter is made after a file's first records, and then anew now and then, as the columns settle. */
const [FIRST_RECORDS, RENEWAL_RECORDS] = [16, 2048]
/** With fewer settled columns, it is no faster than parsing. */
const SPLIT_COLUMNS = 12

class Objects implements Scanner {
  /** Where the record that is being read began. */
  private line = 1
  private currentLine = 1
  private at = 0
  private depth = 0
  private inString = false
  private inList = false
  /** Within something that stands where an object should. */
  private isStray = false

  constructor(
    private readonly path: string,
    private readonly take: Take,
  ) {}

  scan(bytes: Buffer, isLast: boolean): number {
    let start = 0
    let { at } = this
    const emit = (end: number) => {
      this.take(bytes, start, end, this.line)
      this.isStray = false
      start = end
    }
    for (; at < bytes.length; at++) {
      if (this.inString) at = this.skipString(bytes, at)
      if (at >= bytes.length) break
      const byte = bytes[at]
      if (this.isStray && this.depth === 0 && (byte === COMMA || byte === CLOSE_LIST || byte === LF)) emit(at)
      if (byte === LF) this.currentLine++
      if (this.depth === 0 && !this.isStray) {
        const isBracket = byte === (this.inList ? CLOSE_LIST : OPEN_LIST)
        if (isBracket) this.inList = !this.inList
        if (isBracket || byte <= SPACE || byte === COMMA) {
          start = at + 1
          continue
        }
        this.line = this.currentLine
        this.isStray = byte !== OPEN_OBJECT
      }
      if (byte === QUOTE) this.inString = true
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.depth++
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && this.depth > 0 && --this.depth === 0) emit(at + 1)
    }
    const where = `${this.path}, line ${this.line}`
    if (isLast && (this.depth > 0 || this.inList))
      throw unreadable(
        where,
        'the record is not valid JSON, since the file ends in the middle of it. Copy the file again.',
      )
    if (isLast && this.isStray) emit(bytes.length)
    if (bytes.length - start > MAX_RECORD_BYTES) throw unreadable(where, TOO_LONG)
    this.at = at - start
    return start
  }

  /** Returns the place after the closing quote. A line end closes a string too, so that a stray quote spoils one record only. */
  private skipString(bytes: Buffer, from: number): number {
    let at = from
    for (; at < bytes.length; at++) {
      const byte = bytes[at]
      if (byte === BACKSLASH) at++
      else if (byte === QUOTE || byte === LF) {
        this.inString = false
        return byte === LF ? at : at + 1
      }
    }
    return at
  }
}

function leavesOpen(line: string): boolean {
  const outsideStrings = line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, '')
  return outsideStrings.split('{').length > outsideStrings.split('}').length
}

/** By the first line that is not blank: a whole object there makes it JSON Lines. */
function isIndented(head: Buffer): boolean {
  const text = head.toString('latin1', 0, HEAD_BYTES).trimStart()
  if (text[0] === '[') return /^\[\s*([{\]]|$)/.test(text) || !/^[^\n]*\n\{/.test(text)
  const [first] = text.split(/[\r\n]/, 1)
  const continues = /^\s+["}]|^\s*[ \t][{[]/.test(text.slice(first.length, first.length + 200))
  const itemsFollow = first.length < text.length && /(\[|\},)$/.test(first.trimEnd()) && leavesOpen(first)
  return text[0] === '{' && (itemsFollow || (continues && !first.trimEnd().endsWith('}')))
}

/** Lines that were cut from an array keep their commas, and the last one its bracket. */
function recordEnd(bytes: Buffer, from: number, to: number): number {
  let last = to - 1
  while (last > from && bytes[last] <= SPACE) last--
  const isMarked = bytes[last] === COMMA || (bytes[last] === CLOSE_LIST && bytes[last - 1] === CLOSE_OBJECT)
  let first = from
  while (isMarked && first < last && bytes[first] <= SPACE) first++
  if (!isMarked || bytes[first] !== OPEN_OBJECT) return to
  return bytes[last] === CLOSE_LIST && leavesOpen(bytes.toString('latin1', from, last)) ? to : last
}

function splitterFor(columns: Map<string, KnownColumn> | undefined): JsonSplitter | undefined {
  const count = sum([...(columns?.values() ?? [])], ({ settled }) => (settled ? 1 : 0))
  return columns && count >= SPLIT_COLUMNS ? new JsonSplitter(columns) : undefined
}

export function readJson(content: Content, multiLine: boolean | undefined, receiver: Receiver): Promise<void> {
  const { path } = content.file
  let splitter: JsonSplitter | undefined
  let count = 0
  const take: Take = (bytes, from, to, line) => {
    if (count++ % RENEWAL_RECORDS === FIRST_RECORDS) splitter = splitterFor(receiver.knownColumns?.())
    const end = recordEnd(bytes, from, to)
    const rest = splitter?.split(bytes, from, end)
    if (splitter && rest) {
      const whole = () => parseRecord(bytes.toString('utf8', from, end))
      return receiver.record(rest, line, { cells: splitter.cells, whole })
    }
    const text = decodeUtf8(bytes, from, to, path, line)
    const trimmed = text.trim()
    if (trimmed === '') return
    let record: unknown
    try {
      record = parseRecord(end < to ? text.slice(0, end - to).trim() : trimmed)
    } catch (error) {
      return receiver.reject(line, `The record is not valid JSON (${messageOf(error).slice(0, 160)}).`, text)
    }
    receiver.record(record, line)
  }
  return scanText(content.text(), (head) =>
    multiLine || isIndented(head) ? new Objects(path, take) : new Lines(receiver, take),
  )
}
