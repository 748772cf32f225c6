import { ByteSink, u32At } from '../../bytes/sink.js'
import { areEqual } from '../../bytes/strings.js'
import { groupBy } from '../../collections.js'
import type { Row } from '../../formats/types.js'
import { type RecordCursor, SortedRecord } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import type { FileSlice } from '../file-slices.js'
import { COMMIT_SEQNO, COMMIT_TIME, RECORD_KEY } from '../meta-fields.js'
import { Ordering } from '../ordering.js'
import { SliceReader } from '../read/slice-reader.js'
import type { Snapshot } from '../read/snapshot.js'
import type { WriteSession } from '../write/session.js'
import { schemaFor, Transaction } from '../write/transaction.js'
import { slicesIn } from './cluster.js'
import { replaceSorted, writeSortKey } from './sorted-rows.js'

const KEYS_SHOWN = 100

export interface DedupeResult {
  /** Null for a dry run, and if no key repeats. */
  instant: string | null
  removed: number
  /** Those in which keys repeat, each with the first hundred of those keys. */
  partitions: { partition: string; rows: number; removed: number; keys: string[] }[]
}

/** Finds the keys that repeat within a partition. */
export async function findRepeats(snapshot: Snapshot, only?: string): Promise<DedupeResult> {
  const result: DedupeResult = { instant: null, removed: 0, partitions: [] }
  for (const [partition, slices] of groupBy(slicesIn(snapshot, only), (slice) => slice.partition)) {
    const found = { partition, ...(await repeatsIn(snapshot, slices)) }
    result.removed += found.removed
    if (found.removed > 0) result.partitions.push(found)
  }
  return result
}

async function repeatsIn(snapshot: Snapshot, slices: FileSlice[]) {
  const sorter = new Sorter()
  try {
    for (const slice of slices) {
      await (await SliceReader.open(snapshot, slice)).forEachKey((bytes, from, to) => {
        sorter.begin()
        sorter.sink.raw(bytes, from, to)
        sorter.endKey()
        sorter.end()
      })
    }
    const found = { rows: sorter.length, removed: 0, keys: [] as string[] }
    const last = new SortedRecord()
    for (const cursor = sorter.sorted(); cursor.next(); last.pointAt(cursor)) {
      if (last.end === 0 || !last.hasKeyOf(cursor)) continue
      found.removed++
      const key = cursor.bytes.toString('utf8', cursor.keyStart, cursor.keyEnd)
      if (found.keys.length < KEYS_SHOWN && found.keys.at(-1) !== key) found.keys.push(key)
    }
    return found
  } finally {
    sorter.close()
  }
}

/** Overwrites the partitions in which keys repeat, keeping each key's row with the greatest ordering value, then the latest. */
export async function dedupe(session: WriteSession, only?: string): Promise<DedupeResult> {
  const result = await session.optimistically(async () => {
    const snapshot = await session.prepare()
    const repeats = await findRepeats(snapshot, only)
    if (repeats.removed === 0) return repeats
    const plan = { action: 'replacecommit', operation: 'INSERT_OVERWRITE', schemaJson: schemaFor(snapshot) } as const
    return Transaction.run(session, snapshot, plan, async (transaction) => {
      const order = { writeKey: bestFirst(snapshot), keep: firstOfEachKey }
      for (const { partition } of repeats.partitions) {
        const slices = snapshot.slices.filter((slice) => slice.partition === partition)
        await replaceSorted(transaction, slices, session.policy.maxFileBytes, order)
      }
      return { ...repeats, instant: transaction.time }
    })
  })
  // With unique keys the record index can be built again.
  if (result.instant) await session.prepare()
  return result
}

/** Sorts by record key, and within a key puts the row to keep first. */
function bestFirst({ config, fields }: Snapshot): (sink: ByteSink, row: Row) => void {
  const ordering = new Ordering(config.declaredOrderingFields, fields)
  return (sink, row) => {
    sink.sizedText(String(row[RECORD_KEY]))
    const start = sink.length
    for (const [i, value] of ordering.valuesOf(row).entries()) writeSortKey(sink, value, ordering.types[i])
    sink.text(String(row[COMMIT_TIME]))
    for (const part of String(row[COMMIT_SEQNO]).split('_').slice(1)) sink.i64BigEndian(Number(part) || 0)
    // Inverted, so that the greatest comes first.
    for (let at = start; at < sink.length; at++) sink.bytes[at] ^= 255
  }
}

/** The sort keys begin with a record key behind its u32 length. */
function firstOfEachKey(all: RecordCursor): RecordCursor {
  const last = new ByteSink()
  const cursor = Object.assign(new SortedRecord(), { next })
  function next(): boolean {
    while (all.next()) {
      const { bytes, keyStart } = all
      const recordKeyEnd = keyStart + 4 + u32At(bytes, keyStart)
      if (areEqual(bytes, keyStart, recordKeyEnd, last.bytes, 0, last.length)) continue
      last.length = 0
      last.raw(bytes, keyStart, recordKeyEnd)
      cursor.pointAt(all)
      return true
    }
    return false
  }
  return cursor
}
