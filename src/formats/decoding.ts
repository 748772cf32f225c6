// What the readers of Avro and ORC files share: both decode a row at a time, with a function for each column.
import { LRUCache } from 'lru-cache'
import { getOrSet } from '../collections.js'
import { hasCode, LakesearchError, messageOf } from '../errors.js'
import { MAX_COLUMNS, MAX_NESTING, MAX_RECORD_BYTES } from '../limits.js'
import { toJson } from './json.js'
import { literalKey } from './row-maker.js'
import { type DataType, type Field, type Row, typeName, type Value } from './types.js'

export interface RowFile {
  fields: Field[]
  batches(): AsyncGenerator<Row[]>
}

export interface RowOptions {
  /** Whether top-level dates, timestamps and decimals may come as `Counted`. */
  counts?: boolean
}

/** Gives a column's next value. */
export type Read<Source> = (source: Source) => Value

export const BATCH_ROWS = 2048
/** The rows of a larger batch would outlast garbage collections, and be copied by each. */
export const BATCH_BYTES = 1 << 17
/** What a value counts for besides its bytes, since a list of nulls takes none in a file. */
export const VALUE_BYTES = 8

/** Counts what a row holds before it is allocated. */
export class RowBudget {
  spent = 0

  spend(bytes: number): void {
    this.spent += bytes
    if (bytes < 0) throw new RangeError('a length is negative')
    if (!(this.spent <= MAX_RECORD_BYTES)) throw overLimit('a row', MAX_RECORD_BYTES)
  }
}

export const overLimit = (what: string, limit: number): RangeError =>
  new RangeError(`${what} is larger than the limit of ${limit >> 20} MB`)

/** `count` is how many types have been met, this one included. */
export function checkSchemaSize(count: number, depth: number): void {
  if (depth > MAX_NESTING) throw new RangeError(`its types are nested more than ${MAX_NESTING} deep`)
  if (count > MAX_COLUMNS + 1) throw new RangeError(`it has more than ${MAX_COLUMNS} columns`)
}

export function checkDistinct(names: string[]): void {
  const seen = new Set<string>()
  for (const name of names) {
    if (seen.has(name)) throw new RangeError(`it has two columns named "${name}"`)
    seen.add(name)
  }
}

/** The source of the bytes failed, which is no fault of the file. */
export class SourceFailure extends Error {}

/** Blames a user's file for what a decoder threw. */
export function unreadable(name: string, format: string, error: unknown): unknown {
  if (error instanceof SourceFailure) return error.cause
  const isKnown = error instanceof LakesearchError && hasCode(error, 'unsupported')
  const next = isKnown ? 'Export it again without that.' : 'Export or copy it again, or move it out of the source.'
  const message = `${name} cannot be read as ${format}: ${messageOf(error)}. ${next}`
  return new LakesearchError(isKnown ? 'unsupported' : 'bad_input', message, { cause: error })
}

export const notSupported = (what: string): LakesearchError =>
  new LakesearchError('unsupported', `${what} is not supported`)

type RecordFactory = (reads: unknown[]) => Read<unknown>

const factories = new LRUCache<string, RecordFactory>({ max: 256 })

/** Compiled, so that each column's call has one target and the row is an object literal. */
export function recordRead<Source>(names: string[], reads: Read<Source>[]): Read<Source> {
  const literal = names.map((name, i) => `${literalKey(name)}: read${i}(source)`).join()
  const body = `const [${names.map((_, i) => `read${i}`)}] = reads; return (source) => ({ ${literal} })`
  return getOrSet<string, RecordFactory>(factories, literal, () => new Function('reads', body) as RecordFactory)(reads)
}

export const asText = (value: Value): string => {
  if (typeof value === 'string') return value
  const json = toJson(value)
  return json[0] === '"' ? json.slice(1, -1) : json
}

/** The type that holds every branch of a union as it is. If there is none, the column holds their text. */
export function commonType(branches: DataType[]): DataType | undefined {
  const names = [...new Set(branches.map(typeName))].sort().join()
  if (names === 'int,long') return { kind: 'long' }
  if (names === 'double,float') return { kind: 'double' }
  return branches.length === 1 ? branches[0] : undefined
}

export function textRead<Source>(read: Read<Source>): Read<Source> {
  return (source) => {
    const value = read(source)
    return value === null ? null : asText(value)
  }
}
