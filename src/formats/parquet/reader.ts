import { floorIndex } from '../../bytes/sort.js'
import type { ByteStrings } from '../../bytes/strings.js'
import { sum } from '../../collections.js'
import { damaged } from '../../errors.js'
import type { BlockCache } from '../../storage/cache.js'
import type { InputFile } from '../../storage/storage.js'
import { countingReader } from '../counted.js'
import type { RowOptions } from '../decoding.js'
import { rowBatches } from '../row-maker.js'
import type { Stored } from '../scalars.js'
import type { Row, Value } from '../types.js'
import { assemble, LeafCursor } from './assemble.js'
import { ChunkReader, type DecodedSpan, type Wanted } from './chunk.js'
import { type Footer, readFooter } from './footer.js'
import { type Page, pageStrings, pageValues } from './page.js'
import { type Column, columnsFromElements, type Leaf } from './schema.js'

/** Rows `from..to`. A reader may leave out the parts that are not `wanted`. */
export interface RowRange {
  from: number
  to: number
  wanted?: Wanted
}

/** The range that wants just some ascending rows, at least one. */
export const rangeOf = (rows: ArrayLike<number>): RowRange => ({
  from: rows[0],
  to: rows[rows.length - 1] + 1,
  wanted: (from, to) => rows[floorIndex(rows, to - 1)] >= from,
})

/** The strings of consecutive rows. A null is empty. */
export interface StringRun {
  first: number
  strings: ByteStrings
}

/** Reads a Parquet file by column. Rows count from the start of the file. */
export class ParquetFile {
  readonly rowCount: number
  readonly columns: Map<string, Column>
  /** The first row of each row group, then `rowCount`. */
  readonly groupStarts = [0]
  private readonly chunks: ChunkReader[][]

  private constructor(
    readonly file: InputFile,
    private readonly cache: BlockCache,
    private readonly metadata: Footer,
  ) {
    this.columns = new Map(columnsFromElements(metadata.schema).map((column) => [column.field.name, column]))
    this.chunks = metadata.row_groups.map(() => [])
    let rows = 0
    for (const group of metadata.row_groups) {
      rows += Number(group.num_rows)
      this.groupStarts.push(rows)
    }
    this.rowCount = rows
  }

  static async open(file: InputFile, cache: BlockCache): Promise<ParquetFile> {
    try {
      return new ParquetFile(file, cache, await readFooter(file))
    } catch (error) {
      throw damaged(file.name, error)
    }
  }

  footerValue(key: string): string | undefined {
    return this.metadata.key_value_metadata?.find((entry) => entry.key === key)?.value
  }

  /** A column's size before compression. */
  plainBytes(name: string): number {
    const chunks = this.metadata.row_groups.flatMap((group) => group.columns)
    return sum(chunks, ({ meta_data: meta }) =>
      meta?.path_in_schema[0] === name ? Number(meta.total_uncompressed_size) : 0,
    )
  }

  /** Where a column's chunks are stored. */
  rangesOf(name: string): [offset: number, length: number][] {
    const leaves = this.columns.get(name)?.leaves ?? []
    const chunks = leaves.flatMap(({ index }) => this.metadata.row_groups.map(({ columns }) => columns[index]))
    return chunks.map(({ meta_data: meta }) => [
      Number(meta?.dictionary_page_offset || meta?.data_page_offset),
      Number(meta?.total_compressed_size),
    ])
  }

  chunk(group: number, leaf: Leaf): ChunkReader {
    const rows = this.groupStarts[group + 1] - this.groupStarts[group]
    this.chunks[group][leaf.index] ??= new ChunkReader(
      this.file,
      this.cache,
      leaf,
      this.metadata.row_groups[group].columns[leaf.index],
      rows,
      this.metadata.isSealed,
    )
    return this.chunks[group][leaf.index]
  }

  /** Starts reading a column forwards from a row. */
  scan(column: Column, from: number, counts = false): ColumnScan {
    if (column.kind !== 'leaf') return new NestedScan(this, column, from)
    return new FlatScan(this, column, from, counts && !column.storedAs ? countingReader(column.type) : undefined)
  }

  /** Every row, with some columns, up to `batchRows` at a time. */
  async *rows(
    columns: Column[],
    batchRows: number,
    { names = columns.map(({ field }) => field.name), counts = false }: RowOptions & { names?: string[] } = {},
  ): AsyncGenerator<Row[]> {
    const scans = columns.map((column) => this.scan(column, 0, counts))
    yield* rowBatches(
      names,
      scans.map((scan) => (count) => scan.next(count)),
      this.rowCount,
      batchRows,
    )
  }

  /** A flat string column as bytes, a page at a time. */
  async *strings(leaf: Leaf, range: RowRange): AsyncGenerator<StringRun> {
    for await (const span of this.pages(leaf, range)) {
      const first = Math.max(range.from, span.from)
      yield { first, strings: pageStrings(span.pages[0], leaf).slice(first - span.from, range.to - span.from) }
    }
  }

  /** One value, through the cache. */
  async valueAt(column: Column, row: number): Promise<Value> {
    try {
      const group = floorIndex(this.groupStarts, row)
      const inGroup = row - this.groupStarts[group]
      const cursors: LeafCursor[] = []
      const spans = await Promise.all(column.leaves.map((leaf) => this.chunk(group, leaf).spanAt(inGroup)))
      for (const [i, leaf] of column.leaves.entries()) {
        const { from, pages } = spans[i]
        cursors[leaf.index] = new LeafCursor(leaf, pages)
        cursors[leaf.index].skipRows(inGroup - from)
      }
      return assemble(column, cursors)
    } catch (error) {
      throw damaged(this.file.name, error)
    }
  }

  /** The decoded spans of a leaf that hold a range of rows. */
  async *pages(leaf: Leaf, { from, to, wanted }: RowRange): AsyncGenerator<DecodedSpan> {
    try {
      const { groupStarts } = this
      for (let group = floorIndex(groupStarts, from); groupStarts[group] < Math.min(to, this.rowCount); group++) {
        const start = groupStarts[group]
        if (start === groupStarts[group + 1]) continue
        const chunk = this.chunk(group, leaf)
        for await (const span of chunk.decodedSpans(
          Math.max(0, from - start),
          to - start,
          wanted && ((first, end) => wanted(start + first, start + end)),
        )) {
          yield { from: start + span.from, to: start + span.to, pages: span.pages }
        }
      }
    } catch (error) {
      throw damaged(this.file.name, error)
    }
  }
}

/** Reads a column forwards, decoding each page once. */
export interface ColumnScan {
  /** The values of the next `count` rows. */
  next(count: number): Promise<Value[]>
}

/** For a column that is one leaf, whose pages need no assembly. */
class FlatScan implements ColumnScan {
  private readonly spans
  private page: Page = { count: 0, definitions: undefined, repetitions: undefined, values: [] }
  /** The next of each in the page. */
  private row = 0
  private value = 0

  constructor(
    private readonly parquet: ParquetFile,
    private readonly leaf: Leaf,
    private readonly from: number,
    private readonly make: ((stored: Stored) => Value) | undefined,
  ) {
    this.spans = parquet.pages(leaf, { from, to: parquet.rowCount })
  }

  async next(count: number): Promise<Value[]> {
    let taken: Value[] = []
    try {
      while (taken.length < count) {
        if (this.row === this.page.count) await this.turnPage()
        const more = this.take(Math.min(count - taken.length, this.page.count - this.row))
        if (taken.length === 0) taken = more
        else for (const value of more) taken.push(value)
      }
    } catch (error) {
      throw damaged(this.parquet.file.name, error)
    }
    return taken
  }

  private async turnPage(): Promise<void> {
    const { value: span } = await this.spans.next()
    if (!span || span.pages[0]?.count !== span.to - span.from)
      throw new RangeError('a column has fewer rows than its file')
    this.page = span.pages[0]
    this.row = this.value = 0
    this.skip(Math.max(0, this.from - span.from))
  }

  /** Only these rows' values are made: those of a whole page of each column would outlast many garbage collections. */
  private take(count: number): Value[] {
    const { page, leaf, row, value } = this
    const { definitions } = page
    this.skip(count)
    const present = pageValues(page, value, this.value, leaf, this.make)
    if (!definitions) return present
    const values = new Array<Value>(count)
    for (let i = 0, next = 0; i < count; i++)
      values[i] = definitions[row + i] === leaf.definition ? present[next++] : null
    return values
  }

  private skip(count: number): void {
    const { definitions } = this.page
    this.value += count
    for (let i = 0; definitions && i < count; i++) if (definitions[this.row + i] !== this.leaf.definition) this.value--
    this.row += count
  }
}

class NestedScan implements ColumnScan {
  private readonly cursors: LeafCursor[] = []
  private readonly leaves

  constructor(
    private readonly parquet: ParquetFile,
    private readonly column: Column,
    private row: number,
  ) {
    this.leaves = column.leaves.map((leaf) => ({
      leaf,
      spans: parquet.pages(leaf, { from: row, to: parquet.rowCount }),
      end: 0,
    }))
  }

  async next(count: number): Promise<Value[]> {
    const { cursors, column } = this
    const values: Value[] = []
    try {
      for (const last = this.row + count; this.row < last; ) {
        let end = last
        for (const state of this.leaves) {
          if (state.end <= this.row) {
            const { value: span } = await state.spans.next()
            if (!span) throw new RangeError('a column has fewer rows than its file')
            cursors[state.leaf.index] = new LeafCursor(state.leaf, span.pages)
            cursors[state.leaf.index].skipRows(this.row - span.from)
            state.end = span.to
          }
          end = Math.min(end, state.end)
        }
        for (; this.row < end; this.row++) values.push(assemble(column, cursors))
      }
    } catch (error) {
      throw damaged(this.parquet.file.name, error)
    }
    return values
  }
}
