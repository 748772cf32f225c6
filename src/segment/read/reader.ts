import { crc32 } from 'node:zlib'
import { decodeInts, PackedInts, paddedView } from '../../bytes/packed.js'
import { u32At } from '../../bytes/sink.js'
import { floorIndex } from '../../bytes/sort.js'
import { ByteSource } from '../../bytes/source.js'
import { ByteStrings } from '../../bytes/strings.js'
import { lazy } from '../../collections.js'
import { damaged } from '../../errors.js'
import { unsnappy } from '../../formats/codecs.js'
import { readPageHeader, storedBody } from '../../formats/parquet/page-header.js'
import { METADATA_ROOT, RECORD_INDEX } from '../../hudi/metadata/payload.js'
import type { BlockCache } from '../../storage/cache.js'
import type { InputFile, Storage } from '../../storage/storage.js'
import { type DocValues, decodeDocValues } from '../doc-values.js'
import { decodeOrigins, decodeVersions, type Partitions } from '../documents.js'
import { decodeIdPieces } from '../ids.js'
import { PAGED_COLUMNS, type PagedColumn, type Section, type SegmentInfo, segmentPath } from '../layout.js'
import { decodeWordForms } from '../word-forms.js'
import { IdReader } from './id-reader.js'
import type { FormNumbers, Packed, Postings } from './postings.js'
import { PostingsPage } from './postings-page.js'
import { RecordIndex } from './record-index.js'

/** A keyword's place in its segment: its page, and its row within that page. */
export interface RowAddress {
  page: number
  row: number
}

export function addressOf(firstRows: Int32Array, position: number): RowAddress {
  const page = floorIndex(firstRows, position)
  return { page, row: position - firstRows[page] }
}

/** Reads one segment's file. It knows nothing of what later segments say about it. */
export class Segment {
  readonly lengths = lazy(() => this.section(this.info.sections.lengths, (bytes) => new PackedInts(bytes)))
  readonly partitions = lazy(() =>
    this.section(this.info.sections.partitions, (bytes): Partitions => JSON.parse(String(bytes))),
  )
  readonly wordForms = lazy(() => this.section(this.info.sections.wordForms, decodeWordForms))
  /** By the place of a filterable column in the settings. */
  readonly columns: (() => Promise<DocValues>)[]
  readonly ids: IdReader
  readonly isRemote: boolean
  private readonly file: InputFile
  private readonly recordIndex: RecordIndex
  private readonly directory = lazy(() =>
    this.section(this.info.sections.pages, (bytes) => {
      const source = new ByteSource(bytes)
      return { firstRows: decodeInts(source), offsets: PAGED_COLUMNS.map(() => new PackedInts(source)) }
    }),
  )
  private readonly firstKeywords = lazy(async () => {
    const [bytes, { firstRows }] = await Promise.all([
      this.section(this.info.sections.firstKeywords, unsnappy),
      this.directory(),
    ])
    return ByteStrings.sized(bytes, 0, firstRows.length)
  })
  private readonly usesRecordIndex: boolean

  constructor(
    storage: Storage,
    readonly info: SegmentInfo,
    cache: BlockCache,
    isOneOfMany = false,
  ) {
    const { file, recordIndex } = info
    this.isRemote = storage.isRemote ?? false
    this.usesRecordIndex = !this.isRemote && !isOneOfMany
    this.columns = info.columns.map((section) => lazy(() => this.section(section, decodeDocValues)))
    this.file = storage.open(segmentPath(info), file.size)
    const pieces = lazy(() => this.section(info.sections.idPieces, decodeIdPieces))
    this.ids = new IdReader(info, pieces, (offset, length, decode) => this.read(offset, length, decode), cache)
    const group = storage.open(`${METADATA_ROOT}${RECORD_INDEX}/${recordIndex.name}`, recordIndex.size)
    this.recordIndex = new RecordIndex(group, cache, info.fileId)
  }

  originOf(): Promise<(ordinal: number) => number> {
    return this.section(this.info.sections.origins, decodeOrigins)
  }

  async origins(): Promise<Int32Array> {
    const [originOf, origins] = [await this.originOf(), new Int32Array(this.info.documents)]
    for (let ordinal = 0; ordinal < origins.length; ordinal++) origins[ordinal] = originOf(ordinal)
    return origins
  }

  versions(): Promise<ReturnType<typeof decodeVersions>> {
    return this.section(this.info.sections.versions, decodeVersions)
  }

  section<T>([offset, length, crc]: Section, decode: (bytes: Buffer) => T): Promise<T> {
    return this.read(offset, length, (bytes) => {
      if (crc32(bytes) !== crc) throw new RangeError('a section fails its checksum')
      return decode(bytes)
    })
  }

  /** Reads what `find` and `ids` start from. */
  async prefetch(): Promise<void> {
    await Promise.all([this.firstKeywords(), this.ids.pieces(), this.partitions()])
  }

  /**
   * A point lookup in the record index, so that a keyword that the segment lacks costs no page. On an object store that would be
   * one more round trip, and the blocks of many segments push each other out of the cache. Then the page is found by the first keywords.
   */
  async find(keyword: Buffer, hash: Buffer): Promise<(RowAddress & { postings: Postings }) | undefined> {
    if (this.info.keywords === 0) return undefined
    if (this.usesRecordIndex) {
      const position = await this.recordIndex.likelyRowOf(hash)
      if (position < 0) return undefined
      const { page, row } = addressOf((await this.directory()).firstRows, position)
      const rows = await this.page(page)
      // If not, the row is that of another keyword with the same hash.
      if (row < rows.keywords.length && rows.keywords.compareTo(row, keyword) === 0)
        return { page, row, postings: rows.postings(row) }
    }
    const page = await this.pageOf(keyword)
    if (page < 0) return undefined
    const early = this.isRemote ? await this.page(page) : undefined
    const keywords = early?.keywords ?? (await this.cells('keyword', page))
    const row = keywords.floor(keyword)
    if (row < 0 || keywords.compareTo(row, keyword) !== 0) return undefined
    return { page, row, postings: (early ?? (await this.page(page, keywords))).postings(row) }
  }

  /** The only page that can have a keyword; -1 if none can. */
  async pageOf(keyword: Buffer): Promise<number> {
    return (await this.firstKeywords()).floor(keyword)
  }

  /** The first keyword that has a hash. */
  async keywordOf(hash: Buffer): Promise<string | undefined> {
    const position = await this.recordIndex.rowOf(hash)
    if (position < 0 || position >= this.info.keywords) return undefined
    const { page, row } = addressOf(await this.firstRows(), position)
    return (await this.cells('keyword', page)).text(row)
  }

  /** False if the record index has an entry for each row: for each keyword, and each segment whose documents it supersedes. */
  async mayHaveCollisions(): Promise<boolean> {
    const { keywords, notes } = this.info
    return (await this.recordIndex.entryCount()) < keywords + notes.filter(({ slice }) => slice === undefined).length
  }

  /** Each page's first row. */
  async firstRows(): Promise<Int32Array> {
    return (await this.directory()).firstRows
  }

  async page(page: number, known?: ByteStrings): Promise<PostingsPage> {
    const [keywords, cells, ids] = await Promise.all([
      known ?? this.cells('keyword', page),
      this.cells('frequencies', page),
      this.body('document_ids', page, (bytes) => bytes),
    ])
    return new PostingsPage(this.info, keywords, cells, ids)
  }

  /** Returns a function that gives the `positions` cell of a row in the page. */
  async positions(page: number): Promise<(row: number) => Packed> {
    const { bytes, starts } = await this.cells('positions', page)
    const view = paddedView(bytes)
    return (row) => ({ view, bit: starts[row] * 8 })
  }

  /** Like `positions`, for `word_forms`. */
  async formNumbers(page: number): Promise<(row: number) => FormNumbers> {
    const { bytes, starts, ends } = await this.cells('word_forms', page)
    const view = paddedView(bytes)
    return (row) =>
      ends[row] > starts[row]
        ? { view, bit: starts[row] * 8 + 8, width: bytes[starts[row]] }
        : { view, bit: 0, width: 0 }
  }

  private cells(column: PagedColumn, page: number): Promise<ByteStrings> {
    // Only `keyword` can be null, and so has definition levels.
    return this.body(column, page, (bytes, count) =>
      ByteStrings.sized(bytes, column === 'keyword' ? 4 + u32At(bytes, 0) : 0, count),
    )
  }

  private async body<T>(column: PagedColumn, page: number, decode: (bytes: Buffer, count: number) => T): Promise<T> {
    const { firstRows, offsets: all } = await this.directory()
    const offsets = all[PAGED_COLUMNS.indexOf(column)]
    const count = (firstRows[page + 1] ?? this.info.keywords) - firstRows[page]
    return this.read(offsets.at(page), offsets.at(page + 1) - offsets.at(page), (stored) => {
      return decode(unsnappy(storedBody(stored, readPageHeader(stored, 0, true))), count)
    })
  }

  private async read<T>(offset: number, length: number, decode: (bytes: Buffer) => T): Promise<T> {
    try {
      return decode(await this.file.read(offset, length))
    } catch (error) {
      throw damaged(this.file.name, error)
    }
  }
}
