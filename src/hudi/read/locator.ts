// Finds the file slices that hold keys: by the record index, or by reading the key column of the files that may.
import { KeyFilter } from '../../bytes/hash.js'
import { u32At } from '../../bytes/sink.js'
import { ByteStringsBuilder, compareBytes } from '../../bytes/strings.js'
import { sum } from '../../collections.js'
import type { RecordCursor } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import { mayHaveAny } from '../bloom-filter.js'
import { type FileSlice, sizeOf } from '../file-slices.js'
import type { MetadataTable } from '../metadata/table.js'
import { SliceReader } from './slice-reader.js'
import type { Snapshot } from './snapshot.js'
import { hasUniqueKeys } from './unique-keys.js'

/** Up to here, looking each key up costs less than a scan could save. */
const FEW_KEYS = 20_000
/** A lookup costs about as much as scanning the keys of this much data. */
const BYTES_PER_LOOKUP = 30_000

export interface Location {
  slice: FileSlice
  /** A hint: the row may have moved within its slice, or have been deleted in a log. */
  position?: number
}

export interface Locator {
  /** Call with ascending keys. With a partition, places outside it may be left out. */
  locate(key: Buffer, partition?: string): Promise<Location[]>
  close(): void
}

export interface Wanted {
  count: number
  /** The keys, sorted. */
  keys(): RecordCursor
  /** The only partitions that matter, if that is known. */
  partitions?: string[]
}

export async function openLocator(snapshot: Snapshot, wanted: Wanted): Promise<Locator> {
  const table = snapshot.isLatest && (await hasUniqueKeys(snapshot.view)) ? snapshot.view.metadataTable : undefined
  const kind = await table?.recordIndexKind()
  const partitions = wanted.partitions && new Set(wanted.partitions)
  const slices = snapshot.slices.filter(({ partition }) => partitions?.has(partition) ?? true)
  const isFew = wanted.count <= FEW_KEYS || wanted.count * BYTES_PER_LOOKUP < sum(slices, sizeOf)
  return table && kind && isFew ? indexLocator(snapshot, table, kind, slices) : scanLocator(snapshot, slices, wanted)
}

function indexLocator(
  snapshot: Snapshot,
  table: MetadataTable,
  kind: 'global' | 'partitioned',
  slices: FileSlice[],
): Locator {
  const everywhere = kind === 'global' ? [undefined] : [...new Set(slices.map(({ partition }) => partition))]
  return {
    async locate(key, partition) {
      const found: Location[] = []
      for (const place of kind === 'partitioned' && partition !== undefined ? [partition] : everywhere) {
        const entry = await table.locate(key, place)
        const slice = entry && snapshot.slice(entry)
        if (slice) found.push({ slice, position: entry.position })
      }
      return found
    },
    close() {},
  }
}

async function scanLocator(snapshot: Snapshot, slices: FileSlice[], { count, keys }: Wanted): Promise<Locator> {
  const filter = new KeyFilter(count)
  const few = new ByteStringsBuilder()
  for (const cursor = keys(); slices.length > 0 && cursor.next(); ) {
    filter.add(cursor.bytes, cursor.keyStart, cursor.keyEnd)
    if (count <= FEW_KEYS) few.add(cursor.bytes, cursor.keyStart, cursor.keyEnd)
  }
  const sorter = new Sorter()
  for (const [number, slice] of slices.entries()) {
    const reader = await SliceReader.open(snapshot, slice)
    if (count <= FEW_KEYS && reader.base && slice.logs.length === 0 && !mayHaveAny(reader.base.parquet, few.build()))
      continue
    await reader.forEachKey((bytes, from, to, position) => {
      if (!filter.mayHave(bytes, from, to)) return
      sorter.begin()
      sorter.sink.raw(bytes, from, to)
      sorter.endKey()
      sorter.sink.u32(number)
      sorter.sink.u32(position)
      sorter.end()
    })
  }
  const stored = sorter.sorted()
  let more = stored.next()
  let last: { key: Buffer; found: Location[] } = { key: Buffer.alloc(0), found: [] }
  return {
    async locate(key) {
      if (key.equals(last.key)) return last.found
      const found: Location[] = []
      for (; more; more = stored.next()) {
        const order = compareBytes(stored.bytes, stored.keyStart, stored.keyEnd, key, 0, key.length)
        if (order > 0) break
        if (order === 0)
          found.push({
            slice: slices[u32At(stored.bytes, stored.keyEnd)],
            position: u32At(stored.bytes, stored.keyEnd + 4),
          })
      }
      if (found.length > 0) last = { key: Buffer.from(key), found }
      return found
    },
    close: () => sorter.close(),
  }
}
