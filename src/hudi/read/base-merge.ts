// Settles what the merged logs of a file slice do to the rows of its base file.
import { emptyBits, setBit } from '../../bytes/packed.js'
import { sortStrings } from '../../bytes/sort.js'
import { ByteStrings } from '../../bytes/strings.js'
import type { StringRun } from '../../formats/parquet/reader.js'
import type { Row } from '../../formats/types.js'
import type { Ordering } from '../ordering.js'
import { matching, visitKeys } from './key-visitors.js'
import { type Change, combine } from './log-merge.js'

/** What the logs do to a slice's keys. */
export interface Logged {
  /** The rows that they add, which follow the base file's in position. */
  rows: Row[]
  /** The keys that they leave without a row. */
  deleted: string[]
}

export interface Merged extends Logged {
  /** The base rows that they replace or delete; undefined if there are no logs. */
  superseded: Int32Array | undefined
}

interface BaseRows {
  rowCount: number
  keys(): AsyncIterable<StringRun>
  /** Only the ordering columns, unless `isWhole`. */
  rowAt(position: number, isWhole: boolean): Promise<Row>
}

export async function mergeWithBase(
  changes: Map<string, Change>,
  ordering: Ordering | undefined,
  base: BaseRows,
): Promise<Merged> {
  const unsorted = ByteStrings.of(changes.keys())
  const order = sortStrings(unsorted)
  const matches: [position: number, index: number][] = []
  await visitKeys(
    base.keys(),
    matching(unsorted.pick(order), (position, i) => matches.push([position, order[i]])),
  )

  const superseded = emptyBits(base.rowCount + changes.size)
  const logged = [...changes.values()]
  const results: (Change | undefined)[] = [...logged]
  // A key can stand in the base file more than once. Its change counts if it beats any of those rows.
  const hasWon = new Set<number>()
  for (const [position, index] of matches) {
    const change = logged[index]
    const row = change.isPartial || change.ordering ? await base.rowAt(position, change.isPartial === true) : {}
    const stored: Change = { row, ordering: change.ordering && ordering?.valuesOf(row) }
    const result = combine(stored, change, ordering)
    if (result !== stored) {
      setBit(superseded, position)
      hasWon.add(index)
      results[index] = result
    } else if (!hasWon.has(index)) results[index] = undefined
  }
  return { superseded, ...loggedBy(changes.keys(), results) }
}

/** `results` has what counts for each key in turn: a change, or undefined if the base file's row does. */
export function loggedBy(keys: Iterable<string>, results: (Change | undefined)[]): Logged {
  return {
    rows: results.flatMap((change) => (change?.row ? [change.row] : [])),
    deleted: [...keys].filter((_, i) => results[i]?.row === null),
  }
}
