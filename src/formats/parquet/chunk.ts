import type { ColumnChunk, ColumnMetaData } from 'hyparquet'
import { floorIndex } from '../../bytes/sort.js'
import { ByteStrings } from '../../bytes/strings.js'
import { awaitedLater, lazy, sum } from '../../collections.js'
import { MAX_BLOCK_BYTES } from '../../limits.js'
import type { BlockCache } from '../../storage/cache.js'
import type { InputFile } from '../../storage/storage.js'
import { canJoinPages, joinPages } from './joined-pages.js'
import { readOffsetIndex } from './offset-index.js'
import { type Page, pageBytes, readDictionary, readPage, type Values } from './page.js'
import { type PageHeader, readPageHeader } from './page-header.js'
import type { Leaf } from './schema.js'
import { checkSeal, structEnd } from './thrift.js'

/** Enough for most page headers. Some writers put a page's least and greatest value there whole. */
const HEADER_BYTES = 1 << 14
/** As stored. */
const CHEAP_BYTES = 1 << 13
const SCAN_BYTES = 1 << 20

/**
 * A chunk's spans: runs of whole pages that begin and end with a row. Span `i` is bytes `offsets[i]..ends[i]` and
 * rows `rows[i]..rows[i + 1]`. It is one page, except in a repeated column with no offset index.
 */
interface Directory {
  offsets: number[]
  ends: number[]
  rows: number[]
}

/** Rows `from..to` of a row group, as they are stored. */
export interface Span {
  from: number
  to: number
  bytes: Buffer
}

export interface DecodedSpan {
  from: number
  to: number
  pages: Page[]
}

export type Wanted = (from: number, to: number) => boolean

/** One leaf in one row group. Rows count from the start of the group. */
export class ChunkReader {
  readonly codec: string
  /** Where it lies in the file. */
  readonly start: number
  readonly end: number
  /** At most this many of the first pages use the dictionary. */
  readonly dictionaryPages: number
  private last: DecodedSpan | undefined
  private readonly directory = lazy(() => this.readDirectory())

  constructor(
    private readonly file: InputFile,
    private readonly cache: BlockCache,
    readonly leaf: Leaf,
    readonly chunk: ColumnChunk,
    private readonly rowCount: number,
    readonly isSealed: boolean,
  ) {
    const meta = chunk.meta_data
    if (!meta) throw new RangeError('a column has no metadata')
    this.codec = meta.codec
    this.start = Number(meta.dictionary_page_offset || meta.data_page_offset)
    this.end = this.start + Number(meta.total_compressed_size)
    this.dictionaryPages = meta.dictionary_page_offset ? countDictionaryPages(meta) : 0
  }

  /** The spans that hold rows `from..to` and are `wanted`, read in large pieces and not cached. */
  async *spans(from: number, to: number, wanted?: Wanted): AsyncGenerator<Span> {
    for await (const spans of this.pieces(from, to, wanted)) yield* spans
  }

  /** Like `spans`, decoded. Neighbours may come as one. */
  async *decodedSpans(from: number, to: number, wanted?: Wanted): AsyncGenerator<DecodedSpan> {
    const joins = canJoinPages(this.leaf, this.codec)
    for await (const spans of this.pieces(from, to, wanted)) {
      for (let i = 0; i < spans.length; ) {
        const joined = joins ? joinPages(spans, i, this.leaf, this.isSealed) : undefined
        const end = joined?.end ?? i + 1
        const pages = joined ? [joined.page] : await this.decode(spans[i])
        yield { from: spans[i].from, to: spans[end - 1].to, pages }
        i = end
      }
    }
  }

  /** The span that holds a row. Only one that would be costly to read again is cached, and the last. */
  async spanAt(row: number): Promise<DecodedSpan> {
    const { last } = this
    if (last && last.from <= row && row < last.to) return last
    const { offsets, ends, rows } = await this.directory()
    const i = floorIndex(rows, row)
    const read = async (): Promise<DecodedSpan> => {
      const [from, to] = [rows[i], rows[i + 1]]
      const dictionary = i < this.dictionaryPages ? lazy(this.dictionary) : undefined
      // It is read beside the page, which saves a round trip. If the page needs it, that meets the error.
      if (dictionary) awaitedLater(dictionary())
      const bytes = await this.file.read(offsets[i], ends[i] - offsets[i])
      return { from, to, pages: await this.decode({ from, to, bytes }, dictionary) }
    }
    const isSmall = ends[i] - offsets[i] < CHEAP_BYTES
    // Whoever wants a row again keeps the row, so a page of hardly more than that is not kept either.
    const isCheap = isSmall || rows[i + 1] - rows[i] <= 2
    if (!this.file.isLocal || this.codec === 'GZIP' || i < this.dictionaryPages || !isCheap)
      return this.cache.get(`${offsets[i]} ${this.file.name}`, read, ({ pages }) => sum(pages, pageBytes))
    const span = await read()
    if (isSmall) this.last = span
    return span
  }

  async decode({ from, to, bytes }: Span, dictionary = this.dictionary): Promise<Page[]> {
    const pages: Page[] = []
    const isFlat = this.leaf.repetition === 0
    const most = isFlat ? to - from : Number(this.chunk.meta_data?.num_values)
    let count = 0
    for (let at = 0; at < bytes.length; ) {
      const header = readPageHeader(bytes, at, this.isSealed)
      if (header.kind === 'data') {
        count += header.count
        if (count > most) throw new RangeError('a page has more values than its column')
        pages.push(await readPage(bytes.subarray(at), header, this.leaf, this.codec, dictionary))
      }
      at += header.totalBytes
    }
    if (count < to - from) throw new RangeError('a page has fewer values than rows')
    return pages
  }

  /** The offset index or the column index, checked. */
  async readIndex(at: bigint, length: number): Promise<Buffer> {
    const bytes = await this.file.read(Number(at), length)
    checkSeal(bytes, 0, this.isSealed ? length : structEnd(bytes), 'a page index', this.isSealed)
    return bytes
  }

  /** The spans of each read. */
  private async *pieces(from: number, to: number, wanted: Wanted = () => true): AsyncGenerator<Span[]> {
    const { offsets, ends, rows } = await this.directory()
    const read = async ([first, end]: [number, number]): Promise<Span[]> => {
      const base = offsets[first]
      const bytes = await this.file.read(base, ends[end - 1] - base)
      const spans: Span[] = []
      for (let i = first; i < end; i++)
        spans.push({ from: rows[i], to: rows[i + 1], bytes: bytes.subarray(offsets[i] - base, ends[i] - base) })
      return spans
    }
    for (let i = floorIndex(rows, from); i < offsets.length && rows[i] < to; ) {
      // Scattered runs of spans are asked for together, since an object store makes each request wait.
      const runs: [first: number, end: number][] = []
      for (let bytes = 0; i < offsets.length && rows[i] < to && bytes < SCAN_BYTES; i++) {
        if (!wanted(rows[i], rows[i + 1])) continue
        const last = runs.at(-1)
        if (last?.[1] === i) last[1]++
        else runs.push([i, i + 1])
        bytes += ends[i] - offsets[i]
      }
      yield* await Promise.all(runs.map(read))
    }
  }

  private readonly dictionary = (): Promise<Values> =>
    this.cache.get(
      `dictionary ${this.start} ${this.file.name}`,
      async () => {
        const { file, start } = this
        // It ends where the data begins, but not every writer says truly where that is.
        const length = Math.max(HEADER_BYTES, Number(this.chunk.meta_data?.data_page_offset) - start)
        let bytes = await file.read(start, Math.min(length, file.size - start))
        const header = readPageHeader(bytes, 0, this.isSealed)
        // What is kept must not hold on to a longer read.
        if (header.totalBytes !== bytes.length) bytes = await file.read(start, header.totalBytes)
        return readDictionary(bytes, header, this.leaf, this.codec)
      },
      (values) => values.length * 8 + (values instanceof ByteStrings ? values.bytes.length : 0),
    )

  private async headerAt(offset: number): Promise<PageHeader> {
    const most = Math.min(this.file.size - offset, MAX_BLOCK_BYTES)
    for (let length = HEADER_BYTES; ; length *= 8) {
      const bytes = await this.file.read(offset, Math.min(length, most))
      try {
        return readPageHeader(bytes, 0, this.isSealed)
      } catch (error) {
        if (this.isSealed || !(length < most)) throw error
      }
    }
  }

  private async readDirectory(): Promise<Directory> {
    const directory: Directory = { offsets: [], ends: [], rows: [] }
    const add = (offset: number, length: number, row: number) => {
      directory.offsets.push(offset)
      directory.ends.push(offset + length)
      directory.rows.push(row)
    }
    const { offset_index_offset: indexAt, offset_index_length: indexBytes } = this.chunk
    if (indexAt && indexBytes) {
      readOffsetIndex(await this.readIndex(indexAt, indexBytes), add)
    } else if (this.leaf.repetition > 0) add(this.start, this.end - this.start, 0)
    else {
      for (let at = this.start, row = 0; row < this.rowCount; ) {
        const header = await this.headerAt(at)
        if (header.kind === 'data') add(at, header.totalBytes, row)
        if (header.kind === 'data') row += header.count
        at += header.totalBytes
      }
    }
    directory.rows.push(this.rowCount)
    if (directory.rows.some((row, i, rows) => (i === 0 ? row !== 0 : !(row >= rows[i - 1]))))
      throw new RangeError('the pages of a column are out of order')
    return directory
  }
}

function countDictionaryPages({ encoding_stats: stats }: ColumnMetaData): number {
  const pages = stats?.filter(
    ({ page_type: type, encoding }) => type !== 'DICTIONARY_PAGE' && /DICTIONARY/.test(encoding),
  )
  return pages ? sum(pages, ({ count }) => count) : Infinity
}
