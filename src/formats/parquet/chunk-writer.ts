import type { Encoding } from 'hyparquet'
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js'
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js'
import { ByteSink, partOf } from '../../bytes/sink.js'
import { SpoolPart } from '../../storage/spool-set.js'
import type { Compressor } from '../codecs.js'
import type { Bounds, BoundsSummary } from './bounds.js'
import { type PageHeader, writePageHeader } from './page-header.js'
import type { Leaf } from './schema.js'

const scratch = new ByteWriter()
const pageHeader = new ByteSink()

/** Appends `count` times one value in Parquet's run-length encoding. */
export function writeRun(sink: ByteSink, count: number, value: number, width = 1): void {
  if (count === 0) return
  sink.varint(count * 2)
  for (let bit = 0; bit < width; bit += 8) sink.u8(value >>> bit)
}

/** Appends values in Parquet's mix of runs and bit-packed groups. */
export function writeHybrid(sink: ByteSink, values: Uint8Array | Int32Array, width: number): void {
  scratch.offset = scratch.index = 0
  writeRleBitPackedHybrid(scratch, values, width)
  sink.raw(scratch.getBytes())
}

/** Plain pages as plain data, on their way from one thread to another. */
export interface PageRun extends Pick<ChunkWriter, 'offsets' | 'firstRows' | 'rowCount' | 'valueCount' | 'plainBytes'> {
  bytes: Uint8Array
  bounds: BoundsSummary | undefined
}

/** The finished pages of one leaf in one row group. */
export class ChunkWriter {
  readonly encodings = new Set<Encoding>(['RLE'])
  /** For each data page, where it starts in the chunk and its first row. */
  readonly offsets: number[] = []
  readonly firstRows: number[] = []
  /** Where the body of the dictionary page starts in the chunk, or 0. */
  dictionaryAt = 0
  rowCount = 0
  valueCount = 0
  plainBytes = 0
  /** Set to get statistics for the chunk. */
  bounds: Bounds | undefined = undefined
  /** Set for a sorted column, to get a column index. */
  pageBounds: { min: Uint8Array[]; max: Uint8Array[] } | undefined

  constructor(
    readonly leaf: Leaf,
    readonly compressor: Compressor,
    readonly spool = new SpoolPart(),
  ) {}

  /** Comes before the data pages. `stored` is the plain values, `plainBytes` long, after compression. */
  addDictionary(stored: Uint8Array, plainBytes: number, count: number): void {
    this.encodings.add('PLAIN')
    this.append('dictionary', count, 'PLAIN', plainBytes, stored)
    this.dictionaryAt = this.spool.size - stored.length
  }

  /** `body` is a version 1 page of `count` entries that ends with a row. */
  addPage(
    body: Uint8Array,
    count: number,
    rows: number,
    encoding: Encoding,
    stored = this.compressor.compress(body),
  ): void {
    this.notePage(count, rows, encoding)
    this.append('data', count, encoding, body.length, stored)
  }

  /** Takes over a plain page of the same column and codec without decoding it. */
  copyPage(page: Buffer, header: PageHeader, rows: number): void {
    this.notePage(header.count, rows, 'PLAIN')
    if (header.isSealed) {
      this.plainBytes += header.headerBytes + header.bodyBytes
      this.spool.write(page)
    } else
      this.append('data', header.count, 'PLAIN', header.bodyBytes, page.subarray(header.headerBytes, header.totalBytes))
  }

  /** All its pages, which must be plain. They are copied to `sink`. */
  toRun(sink: ByteSink): PageRun {
    const { offsets, firstRows, rowCount, valueCount, plainBytes, spool } = this
    const at = sink.skip(spool.size)
    const bytes = partOf(sink.bytes, at, sink.length)
    spool.read(bytes)
    return { bytes, offsets, firstRows, rowCount, valueCount, plainBytes, bounds: this.bounds?.summary() }
  }

  addRun(run: PageRun): void {
    for (const [i, offset] of run.offsets.entries()) {
      this.offsets.push(this.spool.size + offset)
      this.firstRows.push(this.rowCount + run.firstRows[i])
    }
    this.encodings.add('PLAIN')
    this.rowCount += run.rowCount
    this.valueCount += run.valueCount
    this.plainBytes += run.plainBytes
    if (run.bounds) this.bounds?.addSummary(run.bounds)
    this.spool.write(run.bytes)
  }

  private notePage(count: number, rows: number, encoding: Encoding): void {
    this.offsets.push(this.spool.size)
    this.firstRows.push(this.rowCount)
    this.encodings.add(encoding)
    this.rowCount += rows
    this.valueCount += count
  }

  private append(
    kind: 'data' | 'dictionary',
    count: number,
    encoding: Encoding,
    plainBytes: number,
    stored: Uint8Array,
  ): void {
    pageHeader.length = 0
    writePageHeader(pageHeader, kind, count, encoding, plainBytes, stored)
    this.plainBytes += pageHeader.length + plainBytes
    this.spool.write(pageHeader.bytes, 0, pageHeader.length)
    this.spool.write(stored)
  }
}
