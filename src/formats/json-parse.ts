import { MAX_NESTING } from '../limits.js'
import { setEntry } from './types.js'

/** A JSON number that a JavaScript number would misstate: too long, or a whole number written as a fraction. */
export class NumberText {
  constructor(readonly text: string) {}
}

/** Those that may be awkward. */
const SUSPECTS = /[:,[]\s*(-?(?:[\d.]{16}|\d+\.0+(?!\d)|[\d.]+[eE])[\d.eE+-]*)/g

/** Between them, these find every suspect in a third of the time. Spelled as `{16}`, the second is ten times as slow. */
const WHOLE_OR_EXPONENT = /\.0+(?!\d)|\d[eE]/
const LONG = new RegExp('[\\d.]'.repeat(16))
/** Half of a surrogate pair, with which no text that can be stored begins. Behind it, a number passes as a string. */
const MARK = '\udc00'

/** Most long fractions are doubles as JavaScript, too, would print them. */
export function isPlainNumber(text: string): boolean {
  const number = Number(text)
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && JSON.stringify(number) === text
}

/** Valid JSON, with each awkward number turned into a marked string. */
function markAwkward(text: string): string {
  if (!WHOLE_OR_EXPONENT.test(text) && !LONG.test(text)) return text
  let [marked, copied, passed] = ['', 0, 0]
  for (const { 0: match, 1: number, index } of text.matchAll(SUSPECTS)) {
    if (isPlainNumber(number)) continue
    // Strings that begin before it are passed, and it may prove to lie in one.
    for (let quote = text.indexOf('"', passed); quote >= 0 && quote < index; quote = text.indexOf('"', passed))
      passed = stringEnd(text, quote)
    if (passed > index) continue
    passed = index + match.length
    marked += `${text.slice(copied, passed - number.length)}"${MARK}${number}"`
    copied = passed
  }
  return marked + text.slice(copied)
}

/** The place after the closing quote. */
function stringEnd(text: string, opening: number): number {
  let at = opening + 1
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1
  return at + 1
}

/** Like `JSON.parse`, except that awkward numbers are `NumberText`. Of a repeated key the last value counts. */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text)
  const marked = hasNumber(value) ? markAwkward(text) : text
  return marked.length === text.length ? value : withNumbers(value, JSON.parse(marked))
}

/** Like `parseJson`, and takes the NaN and Infinity that Python writes and Spark reads. */
export function parseRecord(text: string): unknown {
  try {
    return parseJson(text)
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error
    let isInString = false
    const quoted = text.replace(/\\.|"|NaN|-?Infinity/g, (token) => {
      if (token === '"') isInString = !isInString
      return isInString || token === '"' || token[0] === '\\' ? token : `"${MARK}${token}"`
    })
    return withNotFinite(parseJson(quoted))
  }
}

function withNotFinite(value: unknown, depth = 0): unknown {
  if (typeof value === 'string') return /^\udc00(NaN|-?Infinity)$/.test(value) ? Number(value.slice(1)) : value
  if (typeof value !== 'object' || value === null || depth > MAX_NESTING) return value
  for (const [key, item] of Object.entries(value))
    setEntry(value as Record<string, unknown>, key, withNotFinite(item, depth + 1))
  return value
}

function hasNumber(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null || depth > MAX_NESTING) return typeof value === 'number'
  for (const key in value) if (hasNumber((value as Record<string, unknown>)[key], depth + 1)) return true
  return false
}

/** Takes the numbers that are strings in `marked`. */
function withNumbers(value: unknown, marked: unknown): unknown {
  if (typeof value === 'number') return typeof marked === 'string' ? new NumberText(marked.slice(1)) : value
  if (typeof value !== 'object' || value === null) return value
  const [object, twin] = [value, marked] as Record<string, unknown>[]
  for (const key of Object.keys(object)) {
    const exact = withNumbers(object[key], twin[key])
    if (exact instanceof NumberText) setEntry(object, key, exact)
  }
  return value
}
