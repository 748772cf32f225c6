// Checks a condition against the columns' types, and turns each of its tests into ranges of a segment's ordinals.
import { hasCode, LakesearchError } from '../../errors.js'
import { NumberText } from '../../formats/json-parse.js'
import { compareValues, splitNumber } from '../../formats/scalars.js'
import { type ScalarType, typeName, type Value } from '../../formats/types.js'
import { MAX_FILTER_DIGITS } from '../../limits.js'
import { type DocValues, valueOfOrdinal } from '../../segment/doc-values.js'
import type { Deadline } from '../deadline.js'
import { ANY_ONE, ANY_RUN, codePoints, matchesGlob } from '../query/patterns.js'
import { type Column, findColumn } from '../view/columns.js'
import { type Comparison, type Condition, compare, type Literal } from './parser.js'

/** Negations are pushed down to the tests, so that a null, which is neither true nor false, fails a test and its opposite alike. */
export type Filter = { kind: 'and' | 'or'; parts: Filter[] } | Test

export interface Test {
  kind: 'test'
  column: Column
  /** Sets to 1 the ordinals that pass. */
  mark(values: DocValues, marks: Uint8Array, deadline?: Deadline): void
  /** Passes the documents with no ordinal that passes, other than those that are null. */
  isNegated: boolean
}

const NEVER: Filter = { kind: 'or', parts: [] }

export function bindFilter(condition: Condition, columns: Column[], isNegated = false): Filter {
  if (condition.kind === 'not') return bindFilter(condition.part, columns, !isNegated)
  if ('parts' in condition)
    return {
      kind: (condition.kind === 'and') === isNegated ? 'or' : 'and',
      parts: condition.parts.map((part) => bindFilter(part, columns, isNegated)),
    }
  const column = findColumn(columns, condition.column, 'filter by')
  const test = (mark: Test['mark']): Test => ({ kind: 'test', column, mark, isNegated })
  if (condition.kind === 'null') return test((_, marks) => marks.fill(1, 0, 1))
  if (condition.kind === 'like') return condition.pattern === null ? NEVER : test(likeMarker(column, condition))
  if (condition.kind === 'between') {
    const { low, high } = condition
    if (low === null || high === null) {
      const parts = [compare(column.name, '>=', [low]), compare(column.name, '<=', [high])]
      return bindFilter({ kind: 'and', parts }, columns, isNegated)
    }
    const [from, to] = [rangeOf(column, '>=', low), rangeOf(column, '<=', high)]
    return test((values, marks) => marks.fill(1, from(values)[0], to(values)[1]))
  }
  const ranges = condition.values.flatMap((value) =>
    value === null ? [] : [rangeOf(column, condition.comparison, value)],
  )
  if (isNegated && ranges.length < condition.values.length) return NEVER
  return test((values, marks, deadline) => {
    for (const range of ranges) {
      deadline?.check()
      marks.fill(1, ...range(values))
    }
  })
}

function rangeOf(
  column: Column,
  comparison: Comparison,
  literal: NonNullable<Literal>,
): (values: DocValues) => [from: number, to: number] {
  const orderOf = comparator(column, literal)
  return (values) => {
    const end = values.texts.length + 1
    const firstWhere = (holds: (order: number) => boolean) => {
      let [low, high] = [1, end]
      while (low < high) {
        const middle = (low + high) >>> 1
        if (holds(orderOf(valueOfOrdinal(values, middle, column.type)))) high = middle
        else low = middle + 1
      }
      return low
    }
    const [atLeast, above] = [firstWhere((order) => order >= 0), firstWhere((order) => order > 0)]
    if (comparison === '=') return [atLeast, above]
    if (comparison === '<') return [1, atLeast]
    if (comparison === '<=') return [1, above]
    return [comparison === '>' ? above : atLeast, end]
  }
}

/** Returns a function that orders a value of the column against the literal, exactly. */
function comparator(column: Column, literal: NonNullable<Literal>): (value: Value) => number {
  const { name, type } = column
  const text = literal instanceof NumberText ? literal.text : String(literal)
  try {
    const [as, operand] = commonType(column, literal, text)
    compareValues(operand, operand, as)
    return (value) => compareValues(value, operand, as)
  } catch (error) {
    if (hasCode(error, 'usage')) throw error
    const shown = typeof literal === 'string' ? `'${text.slice(0, 60)}'` : text
    throw new LakesearchError(
      'usage',
      `The filter compares "${name}", which holds ${typeName(type)} values, with ${shown}. Give a value of that type${type.kind === 'string' ? ', in single quotes' : ''}.`,
    )
  }
}

function commonType({ name, type }: Column, literal: NonNullable<Literal>, text: string): [ScalarType, Value] {
  const { kind } = type
  if (kind === 'boolean' && /^(true|false)$/i.test(text)) return [type, text.toLowerCase() === 'true']
  if (kind === 'float' || kind === 'double') {
    // It throws for text that is not a number.
    splitNumber(text)
    return [{ kind: 'double' }, Number(text)]
  }
  if (kind === 'int' || kind === 'long' || kind === 'decimal') {
    const { digits, exponent } = splitNumber(text)
    if (Math.max(digits.length, digits.length + exponent, -exponent) > MAX_FILTER_DIGITS)
      throw new LakesearchError(
        'usage',
        `The filter compares "${name}" with a number of more than ${MAX_FILTER_DIGITS} digits. Round it.`,
      )
    const scale = Math.max(kind === 'decimal' ? type.scale : 0, -exponent)
    return [{ kind: 'decimal', precision: Infinity, scale }, text]
  }
  if (typeof literal !== 'string' || kind === 'boolean') throw new TypeError('It is of another type')
  if (kind === 'time') return [{ kind, unit: 'nanos' }, text]
  return [kind === 'string' ? type : { kind: 'timestamp', unit: 'nanos', utc: true }, text]
}

function likeMarker(
  { name, type }: Column,
  { pattern, ignoresCase, escape: escaper }: Condition & { kind: 'like' },
): Test['mark'] {
  if (type.kind !== 'string' || typeof pattern !== 'string')
    throw new LakesearchError(
      'usage',
      `The filter has LIKE on "${name}". Use it on a column of strings, with a pattern in single quotes.`,
    )
  // Where a word ends, Σ becomes ς, and a pattern cannot know where that is.
  const pointsOf = (text: string) => codePoints(ignoresCase ? text.toLowerCase().replaceAll('ς', 'σ') : text)
  const [escapeCharacter] = escaper
  const characters = [...pattern]
  const glob: number[] = []
  for (let i = 0; i < characters.length; i++) {
    if (characters[i] === escapeCharacter && i + 1 < characters.length) glob.push(...pointsOf(characters[++i]))
    else if (characters[i] === '_') glob.push(ANY_ONE)
    else if (characters[i] !== '%') glob.push(...pointsOf(characters[i]))
    else if (glob.at(-1) !== ANY_RUN) glob.push(ANY_RUN)
  }
  return ({ texts }, marks) => {
    for (let i = 0; i < texts.length; i++) marks[i + 1] = Number(matchesGlob(glob, pointsOf(texts.text(i))))
  }
}
