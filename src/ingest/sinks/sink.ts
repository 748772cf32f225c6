import type { ByteSink } from '../../bytes/sink.js'
import { LakesearchError } from '../../errors.js'
import type { Evolution } from '../../hudi/write/evolution.js'
import type { Operation } from '../../hudi/write/settings.js'
import type { Shape } from '../../hudi/write/shape.js'
import type { WriteResult } from '../../hudi/write/write.js'
import type { Storage } from '../../storage/storage.js'
import type { BadRecord } from '../checkpoint/bad-records.js'
import type { Checkpoint, QueryState } from '../checkpoint/checkpoint.js'
import type { Use } from '../text-types.js'

/** The key column of a table whose records bring none: the file's path and the row's number in it. */
export const ROW_KEY = '_row_key'
export const DEFAULT_KEY = '_id'

/** Where a stream's rows go. */
export interface Sink {
  readonly storage: Storage
  /** Holds the checkpoints of the table's streams, where the table's other readers and writers leave them alone. */
  readonly folder: string
  /** The stream's pointers that the table has or could go back to, the current one first. */
  pointers(): AsyncIterable<number>
  /** Throws if it cannot go on from the checkpoint that a run starts with. */
  resume?(checkpoint: Checkpoint): Promise<void>
  /** Throws `bad_input` if a changed file's rows would stay beside its new ones. */
  checkReplaceable(origin: Origin): Promise<void>
  begin(start: BatchStart): Promise<BatchWriter>
  /** Cleans up after a loader that died. A commit does that too, so this is for a run that made none. */
  recover(): Promise<void>
  close?(): Promise<void>
}

export interface BatchStart {
  /** Undefined if a value that does not fit is an error. */
  evolution: Evolution | undefined
  checkpoint: Checkpoint
  /** Of the files, if the rows are theirs. */
  bytes?: number
  /** Whether the records have the column `_id`. It is asked only for a new table. */
  hasDefaultKey(): Promise<boolean>
  /** For a record that turns out not to be storable during `commit`, before `seal`. */
  setAside(bad: BadRecord, record: string): void
}

/** The file that rows come from. */
export interface Origin {
  path: string
  /** Whether the rows that it gave before no longer count. */
  isReplaced: boolean
  /** How many row keys it has used before, and how many it uses now, which the writer counts on. */
  earlierRows: number
  rows: number
}

/**
 * Stages the checkpoint that follows the table's `current` one, and returns its pointer. Undefined calls the commit
 * off, since another loader has done some of its work.
 */
export type Seal = (current: number, state?: QueryState) => Promise<number | undefined>

export interface BatchWriter {
  readonly shape: Shape
  /** Whether rows have been written before, so that the shape's columns are settled. */
  readonly hasSchema: boolean
  /** Whether a new table is keyed by row only because its first record has no `_id`. */
  readonly guessedNoKey?: boolean
  /** What is done with a column, by its name in lower case, for which numbers must not stay text. */
  useOf?(column: string): Use | undefined
  /** Whether `add` takes a column's values as `Utf8`. */
  takesUtf8?(name: string): boolean
  /** Whether `add` takes some values as cells, of the columns that `shape` knows. */
  readonly takesCells: boolean
  /** Throws `bad_input` for a record that cannot be stored. */
  add(record: unknown, origin: Origin, cells?: ByteSink): void
  /** `origins` are all the batch's files, those without rows too. Undefined if `seal` called it off. */
  commit(origins: Origin[], seal: Seal): Promise<WriteResult | undefined>
  close(): void
}

export const isInsert = (operation: Operation): boolean => operation === 'insert' || operation === 'bulk_insert'

export const notReplaceable = (path: string, because: string, remedy: string): LakesearchError =>
  new LakesearchError(
    'bad_input',
    `${path} has changed since it was loaded, and loading it again would repeat its rows, since ${because}. ${remedy}, or pass over changed files with --conf cloudFiles.allowOverwrites=false.`,
  )

export async function currentPointer(pointers: AsyncIterable<number>): Promise<number> {
  for await (const pointer of pointers) return pointer
  return 0
}
