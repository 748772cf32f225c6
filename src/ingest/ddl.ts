// Spark's spelling of a schema, such as `id BIGINT, tags ARRAY<STRING>, user.born DATE`.
import { LakesearchError } from '../errors.js'
import { type DataType, type Field, field } from '../formats/types.js'
import { MAX_NESTING } from '../limits.js'

const SCALARS = new Map<string, DataType>()
for (const [names, type] of [
  ['string varchar char text', { kind: 'string' }],
  ['boolean bool', { kind: 'boolean' }],
  ['tinyint byte smallint short int integer', { kind: 'int' }],
  ['bigint long', { kind: 'long' }],
  ['float real', { kind: 'float' }],
  ['double', { kind: 'double' }],
  ['binary bytes', { kind: 'bytes' }],
  ['date', { kind: 'date' }],
  ['timestamp timestamp_ltz', { kind: 'timestamp', unit: 'micros', utc: true }],
  ['timestamp_ntz', { kind: 'timestamp', unit: 'micros', utc: false }],
] as const) {
  for (const name of names.split(' ')) SCALARS.set(name, type)
}

/** In as few bytes as hold the precision, as Spark stores it. */
export const decimalType = (precision: number, scale: number): DataType => ({
  kind: 'decimal',
  precision,
  scale,
  size: Math.ceil((precision * Math.log2(10) + 1) / 8),
})

/** A dotted name gives a record with that one field, so a column may come more than once. */
export function parseDdl(text: string): Field[] {
  const tokens: string[] = text.match(/`[^`]*`|[\p{L}\p{N}_]+|\S/gu) ?? []
  let at = 0
  const wrong = (wanted: string) =>
    new LakesearchError(
      'usage',
      `In the schema "${text.slice(0, 200)}", ${wanted} is expected ${at < tokens.length ? `at "${tokens[at]}"` : 'at the end'}. Write it like "id BIGINT, price DECIMAL(10,2), tags ARRAY<STRING>".`,
    )
  const skip = (token: string) => {
    const isNext = tokens[at]?.toLowerCase() === token
    if (isNext) at++
    return isNext
  }
  const expect = (token: string) => {
    if (!skip(token)) throw wrong(`"${token}"`)
  }

  function fields(depth: number): Field[] {
    const found = [column(depth)]
    while (skip(',')) found.push(column(depth))
    return found
  }

  function column(depth: number): Field {
    if (depth > MAX_NESTING || !/^[`\p{L}\p{N}_]/u.test(tokens[at] ?? '')) throw wrong('a name')
    const name = tokens[at++].replaceAll('`', '')
    if (skip('.')) return field(name, { kind: 'record', fields: [column(depth + 1)] })
    skip(':')
    const found = field(name, type(depth))
    if (skip('not')) expect('null')
    return found
  }

  function sizes(): number[] {
    if (!skip('(')) return []
    const found = [Number(tokens[at++])]
    if (skip(',')) found.push(Number(tokens[at++]))
    expect(')')
    return found
  }

  function type(depth: number): DataType {
    const word = tokens[at]?.toLowerCase()
    if (skip('decimal') || skip('numeric') || skip('dec')) {
      const [precision = 10, scale = 0] = sizes()
      if (!(precision >= 1 && precision <= 38 && scale <= precision)) throw wrong('a precision from 1 to 38')
      return decimalType(precision, scale)
    }
    const scalar = SCALARS.get(word)
    if (depth > MAX_NESTING || !(scalar || ['array', 'map', 'struct'].includes(word))) throw wrong('a type')
    at++
    if (scalar) {
      sizes()
      return scalar
    }
    expect('<')
    const nested = nestedType(word, depth + 1)
    expect('>')
    return nested
  }

  function nestedType(word: string, depth: number): DataType {
    if (word === 'struct') return { kind: 'record', fields: fields(depth) }
    if (word === 'array') return { kind: 'list', element: field('element', type(depth)) }
    expect('string')
    expect(',')
    return { kind: 'map', value: field('value', type(depth)) }
  }

  if (tokens.length === 0) return []
  const all = fields(0)
  if (at < tokens.length) throw wrong('a comma')
  return all
}
