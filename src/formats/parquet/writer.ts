import type { ColumnChunk, RowGroup, SchemaElement } from 'hyparquet'
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js'
import { writeMetadata } from 'hyparquet-writer/src/metadata.js'
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js'
import { ByteSink } from '../../bytes/sink.js'
import { sum } from '../../collections.js'
import type { OutputFile } from '../../storage/storage.js'
import { entryOf, type Field, type Row } from '../types.js'
import type { ChunkWriter } from './chunk-writer.js'
import { ColumnWriter, type PageOptions } from './column-writer.js'
import { CREATED_BY } from './footer.js'
import { writeOffsetIndex } from './offset-index.js'
import { type Column, columnsFromElements, elementsFromFields } from './schema.js'
import { sealStruct } from './thrift.js'

const MAGIC = Buffer.from('PAR1')
const ASCENDING = 1

/** Lays finished chunks out as a Parquet file with an offset index. */
export class ParquetWriter {
  readonly columns: Column[]
  rowCount = 0
  private readonly schema: SchemaElement[]
  private readonly groups: RowGroup[] = []
  private readonly indexes: { chunk: ColumnChunk; offsets: Buffer; bounds: Buffer | undefined }[] = []

  constructor(
    readonly out: OutputFile,
    fields: Field[],
  ) {
    this.schema = elementsFromFields(fields)
    this.columns = columnsFromElements(this.schema)
  }

  /** Bytes that belong to no column. Returns where they start. */
  async append(bytes: Uint8Array): Promise<number> {
    if (this.out.size === 0) await this.out.write(MAGIC)
    await this.out.write(bytes)
    return this.out.size - bytes.length
  }

  /** Takes a chunk for each leaf, in order; one chunk may stand for several like columns. Returns where each starts. */
  async writeRowGroup(chunks: ChunkWriter[]): Promise<number[]> {
    const { rowCount } = chunks[0]
    const leaves = this.columns.flatMap((column) => column.leaves)
    if (chunks.length !== leaves.length || chunks.some((chunk) => chunk.rowCount !== rowCount)) {
      throw new Error('The columns of a row group differ in length')
    }
    const starts: number[] = []
    const columns: ColumnChunk[] = []
    for (const [i, chunk] of chunks.entries()) {
      starts.push(await this.append(Buffer.alloc(0)))
      await chunk.spool.copyTo(this.out)
      columns.push(this.describe(chunk, leaves[i].path, starts[i]))
    }
    const total_byte_size = BigInt(sum(chunks, (chunk) => chunk.plainBytes))
    this.groups.push({ columns, total_byte_size, num_rows: BigInt(rowCount) })
    this.rowCount += rowCount
    for (const chunk of chunks) chunk.spool.clear()
    return starts
  }

  /** A row group of rows that are few enough to be objects. */
  async writeRows(rows: Row[], options: PageOptions): Promise<ChunkWriter[]> {
    if (rows.length === 0) return []
    const chunks = this.columns.flatMap((column) => {
      const writer = new ColumnWriter(column, options)
      for (const row of rows) writer.write(entryOf(row, column.field.name))
      return writer.endChunks()
    })
    await this.writeRowGroup(chunks)
    return chunks
  }

  /** Writes the page indexes and the footer. The file is for the caller to close. */
  async finish(footerValues: Record<string, string> = {}): Promise<void> {
    const start = await this.append(Buffer.alloc(0))
    const footer = new ByteSink()
    for (const { chunk, offsets, bounds } of this.indexes) {
      for (const [kind, index] of [
        ['column', bounds],
        ['offset', offsets],
      ] as const) {
        if (!index) continue
        const at = footer.length
        footer.raw(index)
        chunk[`${kind}_index_offset`] = BigInt(start + at)
        chunk[`${kind}_index_length`] = footer.length - at
      }
    }
    const pairs = Object.entries(footerValues).map(([key, value]) => ({ key, value }))
    const metadata = {
      version: 1,
      schema: this.schema,
      num_rows: BigInt(this.rowCount),
      row_groups: this.groups,
      key_value_metadata: pairs.length > 0 ? pairs : undefined,
      created_by: CREATED_BY,
      metadata_length: 0,
    }
    const struct = new ByteWriter()
    writeMetadata(struct, metadata, Infinity)
    // It ends with its own length, which the seal changes.
    const at = footer.length
    footer.raw(sealStruct(struct.getBytes().subarray(0, -4)))
    footer.u32(footer.length - at)
    await this.out.write(footer.view())
    await this.out.write(MAGIC)
  }

  private describe(writer: ChunkWriter, path: string[], start: number): ColumnChunk {
    const { offsets, firstRows, pageBounds, spool } = writer
    const chunk: ColumnChunk = {
      file_offset: BigInt(start),
      meta_data: {
        type: writer.leaf.physical,
        encodings: [...writer.encodings],
        path_in_schema: path,
        codec: writer.compressor.name,
        num_values: BigInt(writer.valueCount),
        total_uncompressed_size: BigInt(writer.plainBytes),
        total_compressed_size: BigInt(spool.size),
        data_page_offset: BigInt(start + offsets[0]),
        dictionary_page_offset: writer.dictionaryAt > 0 ? BigInt(start) : undefined,
        statistics: writer.bounds?.statistics(),
      },
    }
    // Thrift's ColumnIndex. hyparquet-writer's own leaves out the index of a single page, and parquet-mr then skips no page in any column.
    const bounds = pageBounds && {
      field_1: offsets.map(() => false),
      field_2: pageBounds.min,
      field_3: pageBounds.max,
      field_4: ASCENDING,
    }
    this.indexes.push({
      chunk,
      offsets: writeOffsetIndex(start, spool.size, offsets, firstRows),
      bounds: bounds && serialized(bounds),
    })
    return chunk
  }
}

function serialized(struct: object): Buffer {
  const writer = new ByteWriter()
  serializeTCompactProtocol(writer, struct as Record<`field_${number}`, never>)
  return sealStruct(writer.getBytes())
}
