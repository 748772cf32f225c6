// Compares two versions of a file group without reading the rows that they share.
import { type ParquetFile, rangeOf, type StringRun } from '../../formats/parquet/reader.js'
import type { Field } from '../../formats/types.js'
import type { FileSlice } from '../file-slices.js'
import { COMMIT_TIME, META_FIELDS, RECORD_KEY } from '../meta-fields.js'
import type { BaseFile } from './base-file.js'
import { SliceReader, type TableContext } from './slice-reader.js'

const [TIME_FIELD, , KEY_FIELD] = META_FIELDS
/** Past this share of a base file's rows, and this many, comparing all of them costs no more. */
const MOST_CHANGES = { share: 1 / 16, count: 4096 }

export interface InPlaceChanges {
  /** Of the rows that are new or have a new version, ascending, and their keys. */
  positions: number[]
  keys: string[]
  /** Keys that have no row any more, if they had one. */
  deleted: string[]
}

/** For a table with meta columns. Undefined unless every row that has not changed has kept its position. */
export async function inPlaceChanges(
  table: TableContext,
  earlier: FileSlice,
  later: FileSlice,
): Promise<InPlaceChanges | undefined> {
  const hasSameBase = earlier.base?.name === later.base?.name && earlier.base?.size === later.base?.size
  if (!hasSameBase && earlier.logs.length + later.logs.length > 0) return undefined
  const [before, after] = await Promise.all([earlier, later].map((slice) => SliceReader.open(table, slice)))
  if (hasSameBase) return changesInLogs(before, after)
  return before.base && after.base && changesInBase(before.base, after.base)
}

async function changesInLogs(before: SliceReader, after: SliceReader): Promise<InPlaceChanges | undefined> {
  const [old, now] = await Promise.all([before.logged(), after.logged()])
  const changes: InPlaceChanges = { positions: [], keys: [], deleted: [] }
  if (now.rows.length < old.rows.length) return undefined
  for (const [i, row] of now.rows.entries()) {
    const [key, known] = [row[RECORD_KEY], old.rows[i]]
    if (typeof key !== 'string' || (known && known[RECORD_KEY] !== key)) return undefined
    if (known && known[COMMIT_TIME] === row[COMMIT_TIME]) continue
    changes.positions.push(after.baseRows + i)
    changes.keys.push(key)
  }
  const [wereDeleted, hidden] = [new Set(old.deleted), new Set([...now.deleted, ...changes.keys])]
  // Or a base row has come back, as after a rollback.
  if (!old.deleted.every((key) => hidden.has(key))) return undefined
  changes.deleted = now.deleted.filter((key) => !wereDeleted.has(key))
  return changes
}

async function changesInBase(before: BaseFile, after: BaseFile): Promise<InPlaceChanges | undefined> {
  if (before.rowCount !== after.rowCount) return undefined
  const most = Math.max(MOST_CHANGES.count, after.rowCount * MOST_CHANGES.share)
  const [moved, positions] = await Promise.all([
    differingRows(before, after, KEY_FIELD, 0),
    differingRows(before, after, TIME_FIELD, most),
  ])
  if (!moved || !positions) return undefined
  const keys: string[] = []
  for await (const { first, strings } of positions.length > 0 ? after.strings(KEY_FIELD, rangeOf(positions)) : []) {
    while (positions[keys.length] < first + strings.length) keys.push(strings.text(positions[keys.length] - first))
  }
  return { positions, keys, deleted: [] }
}

/** The rows whose strings differ; undefined if they are more than `most`. */
async function differingRows(
  before: BaseFile,
  after: BaseFile,
  field: Field,
  most: number,
): Promise<number[] | undefined> {
  const same = await samePages(plainPages(before.parquet, field.name), plainPages(after.parquet, field.name))
  const range = { from: 0, to: after.rowCount, wanted: (from: number) => !same.has(from) }
  const oldRuns = before.strings(field, range)
  const rows: number[] = []
  let known: StringRun | undefined
  for await (const { first, strings } of after.strings(field, range)) {
    for (let i = 0; i < strings.length; i++) {
      while (!known || first + i >= known.first + known.strings.length) {
        known = (await oldRuns.next()).value
        if (!known) return undefined
      }
      if (strings.compare(i, known.strings, first + i - known.first) !== 0 && rows.push(first + i) > most)
        return undefined
    }
  }
  return rows
}

/** A page whose stored bytes, with their `kind`, settle its values. */
interface PlainPage {
  firstRow: number
  kind: string
  bytes: Buffer
}

/** The first rows of the pages that both have. They are compared as they come, since keys can be most of a file. */
async function samePages(before: AsyncIterator<PlainPage>, after: AsyncIterable<PlainPage>): Promise<Set<number>> {
  const same = new Set<number>()
  let known = await before.next()
  for await (const { firstRow, kind, bytes } of after) {
    while (!known.done && known.value.firstRow < firstRow) known = await before.next()
    if (known.done) break
    const old = known.value
    if (old.firstRow === firstRow && old.kind === kind && old.bytes.equals(bytes)) same.add(firstRow)
  }
  return same
}

async function* plainPages(parquet: ParquetFile, name: string): AsyncGenerator<PlainPage> {
  const column = parquet.columns.get(name)
  const { groupStarts } = parquet
  for (let group = 0; column?.kind === 'leaf' && group + 1 < groupStarts.length; group++) {
    const chunk = parquet.chunk(group, column)
    const kind = `${chunk.codec} ${column.definition}`
    if (!chunk.isSealed || chunk.dictionaryPages > 0) continue
    for await (const { from, bytes } of chunk.spans(0, groupStarts[group + 1] - groupStarts[group]))
      yield { firstRow: groupStarts[group] + from, kind, bytes }
  }
}
