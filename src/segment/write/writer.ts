// Writes a segment: one Parquet file in a partition of its own, and that partition's group of the record index.
import { crc32 } from 'node:zlib'
import { encodeInts } from '../../bytes/packed.js'
import { sortStrings } from '../../bytes/sort.js'
import type { ByteStrings } from '../../bytes/strings.js'
import { SNAPPY } from '../../formats/codecs.js'
import { HFileWriter } from '../../formats/hfile/writer.js'
import { Bounds } from '../../formats/parquet/bounds.js'
import type { ChunkWriter } from '../../formats/parquet/chunk-writer.js'
import { ParquetWriter } from '../../formats/parquet/writer.js'
import type { Row } from '../../formats/types.js'
import { baseFileName, newFileId } from '../../hudi/file-slices.js'
import {
  COMMIT_SEQNO,
  COMMIT_TIME,
  FILE_NAME,
  META_FIELDS,
  PARTITION_PATH,
  RECORD_KEY,
} from '../../hudi/meta-fields.js'
import { writeBaseFile } from '../../hudi/metadata/changes.js'
import { type ColumnStats, columnStatsOf } from '../../hudi/metadata/column-stats.js'
import { RECORD_INDEX } from '../../hudi/metadata/payload.js'
import { LocationEncoder, recordIndexFileId } from '../../hudi/metadata/record-index.js'
import { epochMsOf } from '../../hudi/timeline/instant.js'
import { fileStat, type WriteStat } from '../../hudi/timeline/records.js'
import { createDataFile } from '../../hudi/write/markers.js'
import { baseName, type Storage, writeTo } from '../../storage/storage.js'
import { type DocValues, encodeDocValues } from '../doc-values.js'
import { type Documents, encodeOrigins, encodeVersions, type NoteDraft } from '../documents.js'
import { encodeIds } from '../ids.js'
import { INDEX_FIELDS, type Note, partitionOf, type Section, type SegmentInfo } from '../layout.js'
import { FORMAT_VERSION } from '../manifest.js'
import type { SegmentBuffers } from './buffers.js'
import { KeywordRows } from './keyword-rows.js'
import type { KeywordSink } from './occurrences.js'

const FOOTER_KEY = 'lakesearch.segment'
const NO_BYTES = Buffer.alloc(0)

export interface SegmentDraft {
  name: string
  /** Of the commit that it is for. */
  time: string
  boosts: number[]
  documents: Documents
  columns: DocValues[]
  /** Hands every keyword to the sink, in the order of their bytes. */
  keywords: (sink: KeywordSink) => void | Promise<void>
  notes: NoteDraft[]
  /** For SQL, the documents that the notes supersede. `partitions` is empty if the table has none. */
  superseded: { target: string; ids: string[]; partitions: string[] }[]
}

/** What a commit needs to know of a new segment. Plain data, so that it can come from another thread. */
export interface WrittenSegment {
  info: SegmentInfo
  stat: WriteStat
  columnStats: ColumnStats[]
  recordIndexStat: WriteStat
}

export async function writeSegment(
  storage: Storage,
  { spools }: SegmentBuffers,
  draft: SegmentDraft,
): Promise<WrittenSegment> {
  const { name, time, documents } = draft
  const group = { partition: partitionOf(name), fileId: newFileId() }
  const fileName = baseFileName(group.fileId, time)
  const constants = { [COMMIT_TIME]: time, [PARTITION_PATH]: group.partition, [FILE_NAME]: fileName, segment: name }
  return writeTo(await createDataFile(storage, time, group.partition, fileName), async (out) => {
    const parquet = new ParquetWriter(out, [
      ...META_FIELDS.map((meta) => ({ ...meta, nullable: false })),
      ...INDEX_FIELDS,
    ])
    const ids = encodeIds(documents.ids)
    const rows = new KeywordRows(parquet.columns, spools, documents, ids, draft.boosts, Buffer.from(`${time}_0_`))
    await draft.keywords(rows.add)
    const keywords = rows.length

    const names = parquet.columns.map(({ field }) => field.name)
    const byName = keywords > 0 ? rows.finish({ ...constants, superseded_segment: null }) : undefined
    const chunks = byName ? names.map((column) => byName.get(column) as ChunkWriter) : []
    const sizes = chunks.map((chunk) => chunk.spool.size)
    const starts = byName ? await parquet.writeRowGroup(chunks) : []
    const placed = (column: string) => {
      const i = names.indexOf(column)
      return {
        firstRows: chunks[i]?.firstRows ?? [],
        offsets: byName ? [...chunks[i].offsets, sizes[i]].map((offset) => starts[i] + offset) : [],
      }
    }
    // With no keyword there is no dictionary page, and the ids lie outside the columns.
    const idsAt =
      (byName ? starts[names.indexOf('document_ids')] + rows.lists.ids.dictionaryAt : await parquet.append(ids.page)) +
      ids.piecesAt

    const superseded = draft.superseded.map((entry, i) => supersededRow(entry, `${time}_0_${keywords + i}`, constants))
    for (const row of superseded) rows.hashes.addText(row.keyword_hash as string)
    const later = await parquet.writeRows(superseded, { compressor: SNAPPY, pageBytes: 1 << 20, statistics: true })

    const section = async (bytes: Buffer): Promise<Section> => [await parquet.append(bytes), bytes.length, crc32(bytes)]
    const { pages, firstKeywords } = rows.directory(placed)
    const sections = {
      firstKeywords: await section(firstKeywords),
      wordForms: await section(rows.wordForms.encode()),
      versions: await section(encodeVersions(documents.versions)),
      origins: await section(encodeOrigins(documents.origins)),
      partitions: await section(Buffer.from(JSON.stringify(documents.partitions))),
      lengths: await section(encodeInts(documents.lengths).view()),
      idPieces: await section(ids.directory),
      pages: await section(pages),
    }
    const columns: Section[] = []
    for (const column of draft.columns) columns.push(await section(encodeDocValues(column)))
    const notes: Note[] = []
    for (const { values, ...note } of draft.notes)
      notes.push({ ...note, section: await section(encodeInts(values).view()) })
    const { occurrences, encoder } = rows
    const layout = {
      documents: documents.ids.length,
      keywords,
      occurrences,
      idBytes: ids.plainBytes,
      idsAt,
      lengths: encoder.lengths,
      sections,
      columns,
      notes,
    }
    await parquet.finish({ [FOOTER_KEY]: JSON.stringify({ formatVersion: FORMAT_VERSION, ...layout }) })

    const recordIndexStat = await writeRecordIndex(storage, group, time, rows.hashes.build())
    const recordIndex = { name: baseName(recordIndexStat.path), size: recordIndexStat.fileSizeInBytes }
    return {
      info: { name, fileId: group.fileId, file: { name: fileName, size: out.size }, recordIndex, ...layout },
      stat: fileStat(group, fileName, out.size, { numWrites: parquet.rowCount, numInserts: parquet.rowCount }),
      columnStats: columnStats(parquet, [chunks, later]),
      recordIndexStat,
    }
  })
}

function supersededRow(
  { target, ids, partitions }: SegmentDraft['superseded'][number],
  seqno: string,
  constants: Row,
): Row {
  const key = `superseded:${target}`
  return {
    ...constants,
    [COMMIT_SEQNO]: seqno,
    [RECORD_KEY]: key,
    keyword_hash: key,
    document_count: ids.length,
    document_ids: ids,
    document_partitions: partitions,
    frequencies: NO_BYTES,
    positions: NO_BYTES,
    word_forms: NO_BYTES,
    stop_word: false,
    superseded_segment: target,
  }
}

/** For the columns that have statistics in every row group. */
function columnStats({ columns, rowCount }: ParquetWriter, groups: ChunkWriter[][]): ColumnStats[] {
  const written = groups.filter((chunks) => chunks.length > 0)
  return columns.flatMap(({ leaves: [leaf] }, i) => {
    const bounds = new Bounds(leaf)
    for (const chunks of written) {
      const part = chunks[i].bounds
      if (!part) return []
      bounds.merge(part)
    }
    return rowCount > 0 ? [columnStatsOf(bounds, rowCount)] : []
  })
}

/** Of keywords whose hashes collide only the first has an entry. A lookup that meets the wrong keyword goes by the page directory. */
function writeRecordIndex(
  storage: Storage,
  group: { partition: string; fileId: string },
  time: string,
  hashes: ByteStrings,
): Promise<WriteStat> {
  const entries = new HFileWriter()
  const location = new LocationEncoder(group.partition, group.fileId, epochMsOf(time, true))
  let previous = -1
  const order = sortStrings(hashes)
  for (let i = 0; i < order.length; i++) {
    const row = order[i]
    if (previous >= 0 && hashes.compare(previous, hashes, row) === 0) continue
    const payload = location.encode(row)
    entries.add(hashes.bytes, hashes.starts[row], hashes.ends[row], payload.bytes, 0, payload.length)
    previous = row
  }
  return writeBaseFile(storage, { partition: RECORD_INDEX, fileId: recordIndexFileId(group.partition) }, time, entries)
}
