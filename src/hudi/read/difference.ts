// The rows by which two snapshots differ. Keys can repeat, and can move between file groups and partitions.
import { hash } from 'node:crypto'
import { getOrSet, groupBy } from '../../collections.js'
import { toJson } from '../../formats/json.js'
import type { Row } from '../../formats/types.js'
import { type FileSlice, groupId, sliceId } from '../file-slices.js'
import { COMMIT_SEQNO, COMMIT_TIME, META_FIELDS } from '../meta-fields.js'
import { findRows } from './lookup.js'
import { SliceReader } from './slice-reader.js'
import type { Snapshot } from './snapshot.js'

export interface Change {
  op: 'insert' | 'update' | 'delete'
  key: string
  /** For a delete, the row as it last was. */
  row: Row
  partition: string
  /** Of the commit that made the change. */
  instant: string
}

/** A row, by its place among the live rows of its slice. */
interface Entry {
  slice: FileSlice
  key: string
  ordinal: number
  /** Equal for two rows of a key exactly when no write came between them. */
  version: string
}

export async function* difference(
  before: Snapshot | undefined,
  after: Snapshot,
  instant: string,
): AsyncGenerator<Change> {
  const only = (snapshot?: Snapshot, other?: Snapshot) => {
    const shared = new Set(other?.slices.map(sliceId))
    return snapshot?.slices.filter((slice) => !shared.has(sliceId(slice))) ?? []
  }
  const added = new Map(only(after, before).map((slice) => [groupId(slice), slice]))
  // One group at a time, keeping only what differs, since that may turn up in another group.
  const missing = new Map<string, Entry[]>()
  const changed = new Map<FileSlice, Entry[]>()
  for (const slice of only(before, after)) {
    const old = groupBy(await entriesOf(before as Snapshot, slice), ({ key }) => key)
    const next = added.get(groupId(slice))
    if (next) {
      const entries = await entriesOf(after, next)
      const differing = entries.filter(({ key, version }) => !take(old, key, (entry) => entry.version === version))
      changed.set(next, differing)
    }
    for (const [key, entries] of old) getOrSet(missing, key, () => []).push(...entries)
  }
  for (const slice of added.values()) {
    const { partition } = slice
    const isHere = (entry: Entry) => entry.slice.partition === partition
    const entries = changed.get(slice) ?? (await entriesOf(after, slice))
    const written = entries.filter(
      ({ key, version }) => !take(missing, key, (entry) => isHere(entry) && entry.version === version),
    )
    for await (const [{ key }, row] of rowsOf(after, slice, written)) {
      const isUpdate = take(missing, key, isHere) || take(missing, key, () => true)
      yield { op: isUpdate ? 'update' : 'insert', key, row, partition, instant }
    }
  }
  if (before && missing.size > 0) yield* deletions(before, after, missing, instant)
}

/** `missing` has, by key, the rows of `before` that nothing has replaced. */
async function* deletions(
  before: Snapshot,
  after: Snapshot,
  missing: Map<string, Entry[]>,
  instant: string,
): AsyncGenerator<Change> {
  const gone = groupBy([...missing.values()].flat(), (entry) => entry.slice)
  for (const [slice, entries] of gone) {
    entries.sort((a, b) => a.ordinal - b.ordinal)
    for await (const [{ key }, row] of rowsOf(before, slice, entries))
      yield { op: 'delete', key, row, partition: slice.partition, instant }
  }
  // Whoever applies changes by key would lose a key that has lost only one of its rows.
  const partitions = [...new Set(Array.from(gone.keys(), ({ partition }) => partition))]
  for (const { key, reader, position } of await findRows(after, [...missing.keys()], partitions)) {
    const { partition } = reader.slice
    if (!missing.get(key)?.some(({ slice }) => slice.partition === partition)) continue
    const row = await reader.rowAt(position, [...META_FIELDS, ...after.fields])
    yield { op: 'update', key, row, partition, instant }
  }
}

/** Removes the first entry of a key that passes the test, and says whether there was one. */
function take(entries: Map<string, Entry[]>, key: string, test: (entry: Entry) => boolean): boolean {
  const copies = entries.get(key)
  const index = copies?.findIndex(test) ?? -1
  if (!copies || index < 0) return false
  copies.splice(index, 1)
  if (copies.length === 0) entries.delete(key)
  return true
}

async function entriesOf(snapshot: Snapshot, slice: FileSlice): Promise<Entry[]> {
  const reader = await SliceReader.open(snapshot, slice)
  const { hasMetaFields } = snapshot.config
  const entries: Entry[] = []
  await reader.forEachKey((bytes, from, to) =>
    entries.push({ slice, key: bytes.toString('utf8', from, to), ordinal: entries.length, version: '' }),
  )
  let next = 0
  for await (const rows of reader.rows(hasMetaFields ? META_FIELDS.slice(0, 2) : snapshot.fields)) {
    for (const row of rows) {
      // Without meta columns only the values can tell.
      entries[next++].version = hasMetaFields
        ? String(row[COMMIT_SEQNO] ?? row[COMMIT_TIME])
        : hash('sha1', toJson(Object.entries(row).filter(([, value]) => value !== null)))
    }
  }
  return entries
}

/** `entries` are in order. */
async function* rowsOf(snapshot: Snapshot, slice: FileSlice, entries: Entry[]): AsyncGenerator<[Entry, Row]> {
  if (entries.length === 0) return
  let [next, ordinal] = [0, 0]
  for await (const rows of (await SliceReader.open(snapshot, slice)).rows([...META_FIELDS, ...snapshot.fields])) {
    for (; next < entries.length && entries[next].ordinal < ordinal + rows.length; next++)
      yield [entries[next], rows[entries[next].ordinal - ordinal]]
    if (next === entries.length) return
    ordinal += rows.length
  }
}
