import { LRUCache } from 'lru-cache'
import { allEnded, getOrSet } from '../collections.js'
import type { Row, Value } from './types.js'

type RowMaker = (columns: Value[][], count: number) => Row[]
export type RecordMaker = (values: unknown[]) => Record<string, unknown>

const makers = new LRUCache<string, RowMaker>({ max: 64 })
const recordMakers = new LRUCache<string, RecordMaker>({ max: 64 })

/** Names enter code only as JSON strings. Unless it is computed, the key `__proto__` would set the prototype. */
export const literalKey = (name: string): string => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name))

/** Returns a function that turns columns into rows. It is compiled, since an object literal is many times faster than setting names in a loop. */
export function rowMaker(names: string[]): RowMaker {
  const keys = names.map(literalKey)
  const literal = keys.map((key, i) => `${key}: columns[${i}][row]`).join()
  const body = `const rows = new Array(count); for (let row = 0; row < count; row++) rows[row] = { ${literal} }; return rows`
  return getOrSet<string, RowMaker>(makers, literal, () => new Function('columns', 'count', body) as RowMaker)
}

/** The same for one row's values. */
export function recordMaker(names: string[]): RecordMaker {
  const body = `return { ${names.map((name, i) => `${literalKey(name)}: values[${i}]`)} }`
  return getOrSet<string, RecordMaker>(recordMakers, body, () => new Function('values', body) as RecordMaker)
}

/** Gives a column's values for the next `count` rows. */
export type NextValues = (count: number) => Promise<Value[]>

/** The next `rowCount` rows of some columns, `batchRows` at a time. */
export async function* rowBatches(
  names: string[],
  columns: NextValues[],
  rowCount: number,
  batchRows: number,
): AsyncGenerator<Row[]> {
  const toRows = rowMaker(names)
  for (let left = rowCount; left > 0; left -= batchRows) {
    const count = Math.min(batchRows, left)
    yield toRows(await allEnded(columns.map((next) => next(count))), count)
  }
}
