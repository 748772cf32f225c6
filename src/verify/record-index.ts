// Compares the record index with the keys in the files. Both go through one sort on disk, so memory does not grow with the table.
import { u32At } from '../bytes/sink.js'
import { getOrSet } from '../collections.js'
import { damaged } from '../errors.js'
import { METADATA_ROOT, RECORD_INDEX } from '../hudi/metadata/payload.js'
import { decodeLocation, recordIndexPrefix } from '../hudi/metadata/record-index.js'
import { SliceReader } from '../hudi/read/slice-reader.js'
import type { Snapshot } from '../hudi/read/snapshot.js'
import { hasUniqueKeys } from '../hudi/read/unique-keys.js'
import { type RecordCursor, SortedRecord } from '../storage/sorted-runs.js'
import { Sorter } from '../storage/sorter.js'
import type { Report } from './report.js'

/** A sorted record's key is u32 scope and the record key; its value is u8 source, u32 slice number, u32 position. */
const SOURCE = { entry: 0, row: 1 }
const SCOPE_BYTES = 4

interface Rules {
  /** Whether a key may have but one row. */
  isUnique: boolean
  /** Whether an entry needs a row. Spark leaves some behind, which mislead no lookup. */
  isExact: boolean
  /** In an index a search goes straight to the position. In other tables it is a hint. */
  hasPositions: boolean
}

export async function checkRecordIndex(snapshot: Snapshot, report: Report): Promise<void> {
  const { view, slices, config, storage } = snapshot
  const table = view.metadataTable
  const kind = await table?.recordIndexKind()
  if (!table || !kind) return
  const folder = `${storage.location}/${METADATA_ROOT}${RECORD_INDEX}`
  const numbers = new Map(slices.map((slice, i) => [slice, i]))
  const scopes = new Map(slices.map(({ partition }, i) => [partition, kind === 'global' ? 0 : i]))
  const sorter = new Sorter()
  const add = (source: number, number: number, position: number, key: Buffer, from = 0, to = key.length) => {
    sorter.begin()
    sorter.sink.u32(scopes.get(slices[number].partition) ?? 0)
    sorter.sink.raw(key, from, to)
    sorter.endKey()
    sorter.sink.u8(source)
    sorter.sink.u32(number)
    sorter.sink.u32(position)
    sorter.end()
  }
  try {
    const groups = await table.groups(RECORD_INDEX)
    const total = groups.slices.length + slices.length
    for (const [i, group] of groups.slices.entries()) {
      await (await table.reader(group)).scan((key, versions) => {
        const { payload, schemaJson } = versions[versions.length - 1]
        const entry = payload.length > 0 ? decodeLocation(payload, schemaJson) : undefined
        const slice = entry && snapshot.slice(entry)
        // No lookup would find an entry that lies in another group than its key's.
        if (slice && groups.sliceFor(key, recordIndexPrefix(kind === 'global' ? undefined : slice.partition)) === group)
          add(SOURCE.entry, numbers.get(slice) as number, entry.position ?? 0, key)
      })
      report.progress('keys', i + 1, total)
    }
    for (const [number, slice] of slices.entries()) {
      const reader = await SliceReader.open(snapshot, slice)
      await reader.forEachKey((bytes, from, to, position) => add(SOURCE.row, number, position, bytes, from, to))
      report.progress('keys', groups.slices.length + number + 1, total)
    }
    const isUnique = !config.isIndex && (await hasUniqueKeys(view))
    const { keys, problems } = compare(sorter.sorted(), {
      isUnique,
      isExact: isUnique && config.isOurs,
      hasPositions: config.isIndex,
    })
    report.checked.keys += keys
    const texts = [...problems].map(([what, { count, key }]) => `${what} (${count}, such as ${JSON.stringify(key)})`)
    if (texts.length > 0) report.add(`${folder}/`, texts.join('; '))
  } catch (error) {
    throw damaged(`${folder}/`, error)
  } finally {
    sorter.close()
  }
}

function compare(cursor: RecordCursor, { isUnique, isExact, hasPositions }: Rules) {
  const problems = new Map<string, { count: number; key: string }>()
  const last = new SortedRecord()
  const lastKey = () => last.bytes.toString('utf8', last.keyStart + SCOPE_BYTES, last.keyEnd)
  const note = (what: string) => {
    const problem = getOrSet(problems, what, () => ({ count: 0, key: lastKey() }))
    problem.count++
  }
  let keys = 0
  for (let more = cursor.next(); more; ) {
    let [entrySlice, entryPosition, rows, isFound] = [-1, 0, 0, false]
    // The sort is stable, so a key's entry comes before its rows.
    do {
      const { bytes, keyEnd } = cursor
      const [slice, position] = [u32At(bytes, keyEnd + 1), u32At(bytes, keyEnd + 5)]
      if (bytes[keyEnd] === SOURCE.entry) [entrySlice, entryPosition] = [slice, position]
      else {
        rows++
        isFound ||= slice === entrySlice && (!hasPositions || position === entryPosition)
      }
      last.pointAt(cursor)
      more = cursor.next()
    } while (more && last.hasKeyOf(cursor))
    if (rows > 0) keys++
    if (rows > 0 && !isFound) note(entrySlice < 0 ? 'lacks keys' : 'has keys in the wrong place')
    else if (rows > 1 && isUnique) note('has one place for keys that repeat')
    else if (rows === 0 && isExact) note('has keys that the table lacks')
  }
  return { keys, problems }
}
