import { parse } from 'lossless-json'
import { MAX_NESTING } from '../limits.js'
import { setEntry } from './types.js'

/** A JSON number that a JavaScript number would misstate: too long, or a whole number written as a fraction. */
export class NumberText {
  constructor(readonly text: string) {}
}

/** Those that may be awkward. */
const SUSPECTS = /[:,[]\s*(-?(?:[\d.]{16}|\d+\.0+(?!\d)|[\d.]+[eE])[\d.eE+-]*)/g

/** Most long fractions are doubles as JavaScript, too, would print them. */
function isPlain(text: string): boolean {
  const number = Number(text)
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && JSON.stringify(number) === text
}

function hasAwkwardNumber(text: string): boolean {
  SUSPECTS.lastIndex = 0
  for (let found = SUSPECTS.exec(text); found; found = SUSPECTS.exec(text)) if (!isPlain(found[1])) return true
  return false
}

/** Like `JSON.parse`, except that awkward numbers are `NumberText`. Of a repeated key the last value counts. */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text)
  if (!hasNumber(value) || !hasAwkwardNumber(text)) return value
  const parseNumber = (number: string) => (hasAwkwardNumber(`:${number}`) ? new NumberText(number) : Number(number))
  return withNumbers(value, parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }))
}

/** Half of a surrogate pair, with which no text that can be stored begins. */
const NOT_FINITE_MARK = '\udc00'

/** Like `parseJson`, and takes the NaN and Infinity that Python writes and Spark reads. */
export function parseRecord(text: string): unknown {
  try {
    return parseJson(text)
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error
    let isInString = false
    const quoted = text.replace(/\\.|"|NaN|-?Infinity/g, (token) => {
      if (token === '"') isInString = !isInString
      return isInString || token === '"' || token[0] === '\\' ? token : `"${NOT_FINITE_MARK}${token}"`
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

/** Keeps the structure that `JSON.parse` gave, since lossless-json takes a key named `__proto__` for a prototype. */
function withNumbers(value: unknown, exact: unknown): unknown {
  if (typeof value === 'number') return exact instanceof NumberText ? exact : value
  if (typeof value !== 'object' || value === null) return value
  const [object, twin] = [value, exact] as Record<string, unknown>[]
  for (const key of Object.keys(object)) setEntry(object, key, withNumbers(object[key], twin[key]))
  return value
}
