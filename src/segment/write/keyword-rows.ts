import { STOP_BYTE } from '../../analysis/analyzer.js'
import { keywordHash } from '../../analysis/keyword-hash.js'
import { encodeInts } from '../../bytes/packed.js'
import { asBuffer, ByteSink } from '../../bytes/sink.js'
import { ByteStringsBuilder } from '../../bytes/strings.js'
import { type Compressor, GZIP_HUFFMAN, SNAPPY, snappyStored, UNCOMPRESSED } from '../../formats/codecs.js'
import type { ChunkWriter } from '../../formats/parquet/chunk-writer.js'
import { constantChunk, LeafWriter } from '../../formats/parquet/column-writer.js'
import type { Column, Leaf } from '../../formats/parquet/schema.js'
import { COMMIT_SEQNO, RECORD_KEY } from '../../hudi/meta-fields.js'
import type { SpoolSet } from '../../storage/spool-set.js'
import type { Documents } from '../documents.js'
import type { EncodedIds } from '../ids.js'
import { PAGED_COLUMNS } from '../layout.js'
import { WordFormsBuilder } from '../word-forms.js'
import { ListColumns } from './list-columns.js'
import type { KeywordSink } from './occurrences.js'
import { PostingsEncoder } from './postings-encoder.js'

/** A lookup reads a page of each paged column, so they are small, and a long list has its own. */
const PAGE_ROWS = 128
const PAGE_POSTINGS = 2048
/** For the columns that only SQL reads. */
const LARGE_PAGE_BYTES = 1 << 17
/** Packed postings do not shrink, but a page of many short cells does. */
const COMPRESSIBLE_ROWS = 48

/** The row group of a segment that has a row for each keyword. */
export class KeywordRows {
  /** Each row's `keyword_hash`. */
  readonly hashes = new ByteStringsBuilder()
  readonly wordForms = new WordFormsBuilder()
  readonly encoder: PostingsEncoder
  readonly lists: ListColumns
  occurrences = 0
  private readonly keyword: LeafWriter
  private readonly frequencies: LeafWriter
  private readonly positions: LeafWriter
  private readonly forms: LeafWriter
  private readonly hash: LeafWriter
  private readonly count: LeafWriter
  private readonly stopWord: LeafWriter
  private readonly seqno: LeafWriter
  private readonly firstKeywords = new ByteSink()
  private readonly pageBounds = { min: [] as Uint8Array[], max: [] as Uint8Array[] }
  /** Where the last keyword starts in its page. */
  private lastKeywordAt = 0
  private pageRows = 0
  private pagePostings = 0
  private isStopPage = false

  constructor(
    private readonly columns: Column[],
    spools: SpoolSet,
    documents: Documents,
    ids: EncodedIds,
    boosts: number[],
    private readonly seqnoPrefix: Buffer,
  ) {
    const stored = new ByteSink()
    const cells: Compressor = {
      name: 'SNAPPY',
      compress: (bytes) => (this.pageRows >= COMPRESSIBLE_ROWS ? SNAPPY.compress(bytes) : snappyStored(bytes, stored)),
    }
    const writer = (name: string, compressor: Compressor, pageBytes: number, statistics = false) =>
      new LeafWriter(this.leaf(name), { compressor, pageBytes, statistics, spools })
    this.keyword = writer('keyword', SNAPPY, Infinity, true)
    this.frequencies = writer('frequencies', cells, Infinity)
    this.positions = writer('positions', cells, Infinity)
    this.forms = writer('word_forms', cells, Infinity)
    this.hash = writer('keyword_hash', GZIP_HUFFMAN, LARGE_PAGE_BYTES, true)
    this.count = writer('document_count', SNAPPY, LARGE_PAGE_BYTES, true)
    this.stopWord = writer('stop_word', SNAPPY, LARGE_PAGE_BYTES)
    this.seqno = writer(COMMIT_SEQNO, SNAPPY, LARGE_PAGE_BYTES)
    this.encoder = new PostingsEncoder(documents.lengths, boosts)
    this.lists = new ListColumns(
      { ids: this.leaf('document_ids'), partitions: this.leaf('document_partitions') },
      spools,
      documents,
      ids,
    )
  }

  get length(): number {
    return this.hashes.length
  }

  /** Keywords come in the order of their bytes. */
  readonly add: KeywordSink = ({ keyword, forms, pairs, from, to }) => {
    const { encoder, frequencies, seqno, hashes } = this
    const isStopWord = keyword.bytes[0] === STOP_BYTE
    encoder.encode(pairs, from, to, forms.length)
    const { count } = encoder
    this.wordForms.add(forms, hashes.length, encoder.formCounts)
    if (this.pageRows === PAGE_ROWS || this.pagePostings + count > PAGE_POSTINGS || isStopWord !== this.isStopPage)
      this.endPage()
    this.isStopPage = isStopWord
    this.pageRows++
    this.pagePostings += count
    this.occurrences += (to - from) >>> 1

    this.lastKeywordAt = this.keyword.values.length + 4
    this.keyword.writeBytes(keyword.bytes, 0, keyword.length)
    this.lists.add(encoder.docs, isStopWord ? 0 : count)
    let at = frequencies.values.skip(4)
    encoder.writeFrequencies(frequencies.values, isStopWord)
    frequencies.endBytes(at)
    this.positions.writeBytes(encoder.positions.bytes, 0, encoder.positions.length)
    this.forms.writeBytes(encoder.forms.bytes, 0, encoder.forms.length)
    this.count.add(count, 0)
    this.count.endRow()
    this.stopWord.add(isStopWord, 0)
    this.stopWord.endRow()
    at = seqno.values.skip(4)
    seqno.values.raw(this.seqnoPrefix)
    seqno.values.decimal(hashes.length)
    seqno.endBytes(at)
    at = hashes.sink.length
    hashes.addText(keywordHash(keyword.view()))
    this.hash.writeBytes(hashes.sink.bytes, at, hashes.sink.length)
  }

  /** A chunk for each column. `constants` are the values of those that have but one. */
  finish(constants: Record<string, string | null>): Map<string, ChunkWriter> {
    this.endPage()
    this.lists.finish()
    this.keyword.chunk.pageBounds = this.pageBounds
    const writers = [
      this.keyword,
      this.frequencies,
      this.positions,
      this.forms,
      this.hash,
      this.count,
      this.stopWord,
      this.seqno,
    ]
    const chunks = new Map(
      [...writers.map((writer) => writer.endChunk()), this.lists.ids, this.lists.partitions].map((chunk) => [
        chunk.leaf.path[0],
        chunk,
      ]),
    )
    chunks.set(RECORD_KEY, chunks.get('keyword_hash') as ChunkWriter)
    for (const [name, value] of Object.entries(constants))
      chunks.set(name, constantChunk(this.leaf(name), value, this.length, UNCOMPRESSED))
    return chunks
  }

  /**
   * The two sections that lead to a row's pages. `pages` is each page's first row, then for each paged column where each page starts
   * and the last ends. `firstKeywords` is each page's first keyword behind its u32 length.
   */
  directory(placed: (name: string) => { firstRows: number[]; offsets: number[] }): {
    pages: Buffer
    firstKeywords: Buffer
  } {
    const pages = encodeInts(Int32Array.from(placed('keyword').firstRows))
    for (const name of PAGED_COLUMNS) encodeInts(Int32Array.from(placed(name).offsets), pages)
    return { pages: pages.view(), firstKeywords: asBuffer(SNAPPY.compress(this.firstKeywords.view())) }
  }

  private leaf(name: string): Leaf {
    return (this.columns.find(({ field }) => field.name === name) as Column).leaves[0]
  }

  private endPage(): void {
    if (this.pageRows === 0) return
    const { bytes, length } = this.keyword.values
    const firstEnd = 4 + bytes.readUInt32LE(0)
    this.firstKeywords.raw(bytes, 0, firstEnd)
    this.pageBounds.min.push(Buffer.from(bytes.subarray(4, firstEnd)))
    this.pageBounds.max.push(Buffer.from(bytes.subarray(this.lastKeywordAt, length)))
    for (const writer of [this.keyword, this.lists, this.frequencies, this.positions, this.forms]) writer.endPage()
    this.pageRows = this.pagePostings = 0
  }
}
