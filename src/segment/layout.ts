// What the writer and the readers of a segment agree on. docs/index-format.md has the whole layout.
import { type Field, field } from '../formats/types.js'
import type { DataFile } from '../hudi/file-slices.js'
import { MAX_SLOP } from '../limits.js'

/** Postings are packed in blocks of this many. */
export const BLOCK_BITS = 5
export const BLOCK = 1 << BLOCK_BITS
/** Ids are compressed in pieces of this many. */
export const PIECE_BITS = 6

/** Positions left empty between the items of a list: more than any slop. */
export const LIST_GAP = MAX_SLOP + 1

/** An occurrence's slot is its document's ordinal and, in the low bits, its field's number. */
export const FIELD_BITS = 8
export const FIELD_MASK = (1 << FIELD_BITS) - 1

const stringList = { kind: 'list', element: field('element', 'string', false) } as const

export const INDEX_FIELDS: Field[] = [
  field('keyword', 'string'),
  field('keyword_hash', 'string', false),
  field('document_count', 'int', false),
  field('document_ids', stringList, false),
  field('document_partitions', stringList, false),
  field('frequencies', 'bytes', false),
  field('positions', 'bytes', false),
  field('word_forms', 'bytes', false),
  field('stop_word', 'boolean', false),
  field('superseded_segment', 'string'),
  field('segment', 'string', false),
]

/** The columns whose pages hold the same rows, in the order that the page directory lists them. */
export const PAGED_COLUMNS = ['keyword', 'document_ids', 'frequencies', 'positions', 'word_forms'] as const
export type PagedColumn = (typeof PAGED_COLUMNS)[number]

/** Bytes outside every column: offset, length, CRC-32. */
export type Section = [offset: number, length: number, crc: number]

export type SectionName =
  'lengths' | 'origins' | 'versions' | 'partitions' | 'idPieces' | 'pages' | 'firstKeywords' | 'wordForms'

/**
 * What a segment says about the documents of its `target`, which may be itself. With `slice`, where they lie in that slice of the
 * documents table; without, that they are superseded. It counts while its target and its slice are in the manifest.
 */
export interface Note {
  target: string
  slice?: number
  section: Section
}

/** Everything needed to read a segment, as the manifest holds it. */
export interface SegmentInfo {
  name: string
  fileId: string
  file: DataFile
  /** In the metadata table's `record_index`. */
  recordIndex: DataFile
  documents: number
  keywords: number
  /** Words, stop words included. */
  occurrences: number
  /** Of all ids as plain text, and where their compressed pieces start. */
  idBytes: number
  idsAt: number
  /** By field, the sum of the documents' lengths. */
  lengths: number[]
  sections: Record<SectionName, Section>
  /** One for each filterable column, in the order of the settings. */
  columns: Section[]
  notes: Note[]
  /** Its documents that later segments supersede: how many, and their lengths by field. */
  deleted?: { count: number; lengths: number[] }
}

export const partitionOf = (segment: string): string => `segment=${segment}`

/** Of its file, from the index's location. */
export const segmentPath = ({ name, file }: SegmentInfo): string => `${partitionOf(name)}/${file.name}`

export const liveDocuments = (info: SegmentInfo): number => info.documents - (info.deleted?.count ?? 0)

/** A stop word's ordinals are a bitmap where that is smaller than packing them. */
export const isBitmap = (count: number, idWidth: number, documents: number): boolean => count * idWidth > documents

export const bitmapBytes = (documents: number): number => ((documents >>> 5) + 1) * 4

export const idWidthFor = (documents: number): number => Math.max(1, 32 - Math.clz32(Math.max(0, documents - 1)))

/** With one field no frequency is 0, so it is stored less one. */
export const frequencyBias = (fields: number): number => (fields === 1 ? 1 : 0)
