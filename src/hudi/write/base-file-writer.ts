import { u32At } from '../../bytes/sink.js'
import { sum } from '../../collections.js'
import { compressorFor } from '../../formats/codecs.js'
import { coerce } from '../../formats/coerce.js'
import { Bounds } from '../../formats/parquet/bounds.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import { constantChunk, type PageOptions } from '../../formats/parquet/column-writer.js'
import type { Leaf } from '../../formats/parquet/schema.js'
import { ParquetWriter } from '../../formats/parquet/writer.js'
import { entryOf, type Field, type Row } from '../../formats/types.js'
import type { StringSpool } from '../../storage/string-spool.js'
import { keyFooter } from '../bloom-filter.js'
import { baseFileName } from '../file-slices.js'
import { META_FIELDS, RECORD_KEY } from '../meta-fields.js'
import { columnStatsOf } from '../metadata/column-stats.js'
import { fileStat } from '../timeline/records.js'
import type { Cells } from './cells.js'
import { createDataFile } from './markers.js'
import { ROW_META_FIELDS, RowColumns } from './row-columns.js'
import type { Transaction } from './transaction.js'

/** A file group to write a base file in. `instant` is that of its latest slice, if it has one. */
export interface Target {
  partition: string
  fileId: string
  instant?: string
}

/** Writes one base file. Rows are added whole, or column by column through `columns` and `addedRows`. */
export class BaseFileWriter {
  readonly columns: RowColumns
  /** The key of each row so far. */
  readonly keys: StringSpool
  /** Takes the place of `keys` for a file that has just the keys of its earlier version. */
  keyFooter: Record<string, string> | undefined
  readonly counts = { numInserts: 0, numUpdateWrites: 0, numDeletes: 0 }
  readonly noteKey: (key: Buffer, from: number, to: number, position?: number) => void
  /** These columns are written like the others, for their statistics, and then left out. */
  private readonly dropped: string[]
  private groupRows = 0
  private readonly bounds: Bounds[] = []

  private constructor(
    readonly transaction: Transaction,
    private readonly target: Target,
    private readonly name: string,
    private readonly parquet: ParquetWriter,
    pages: PageOptions,
    dataFields: Field[],
  ) {
    this.columns = new RowColumns(dataFields, pages, { time: transaction.time, fileNumber: transaction.stats.length })
    this.dropped = transaction.snapshot.config.droppedFields
    this.keys = transaction.buffers.keys
    this.noteKey = transaction.metadata?.keysOf(target.partition, target.fileId) ?? (() => {})
  }

  /** Runs `fill` on a new base file of the target, and adds the file to the transaction. */
  static async write(
    transaction: Transaction,
    target: Target,
    fields: Field[],
    fill: (writer: BaseFileWriter) => Promise<void>,
  ): Promise<void> {
    const { storage, policy } = transaction.session
    const name = baseFileName(target.fileId, transaction.time)
    const pages = {
      compressor: await compressorFor(policy.codec),
      pageBytes: policy.pageBytes,
      statistics: true,
      spools: transaction.buffers.spools,
    }
    const { droppedFields, hasParquetMetafiles } = transaction.snapshot.config
    const stored = fields.filter((field) => !droppedFields.includes(field.name))
    const out = await createDataFile(storage, transaction.time, target.partition, name, {
      kind: target.instant ? 'MERGE' : 'CREATE',
      hasParquetMetafiles,
    })
    try {
      const writer = new BaseFileWriter(
        transaction,
        target,
        name,
        new ParquetWriter(out, [...META_FIELDS, ...stored]),
        pages,
        fields,
      )
      await fill(writer)
      await writer.finish()
    } finally {
      transaction.buffers.keys.clear()
      await out.abort()
    }
  }

  /** About the size that the file would have if it ended now. */
  get size(): number {
    return this.parquet.out.size + this.pendingBytes
  }

  /** Adds a row that this write brings. `numbers` gives, for each data column, its number among the cells. */
  addNew(key: Buffer, from: number, to: number, cells: Cells, numbers: number[]): void {
    this.columns.addNew(key, from, to, cells, numbers)
    this.endRow(key, from, to)
  }

  /** Adds a row that keeps its commit time. `numbers` gives the number among the cells of each of the columns' fields. */
  addMoved(cells: Cells, numbers: number[]): void {
    for (let i = 0; i < numbers.length; i++) this.columns.writeCell(i, cells, numbers[i])
    const at = cells.stringAt(numbers[2])
    this.endRow(cells.bytes, at, at + u32At(cells.bytes, at - 4))
  }

  /** Adds a row that stays in its file group. */
  addKept(row: Row): void {
    for (const [i, field] of this.columns.fields.entries())
      this.columns.writers[i].write(coerce(entryOf(row, field.name), field))
    this.keys.sink.text(String(row[RECORD_KEY]))
    this.keys.end()
    this.addedRows(1)
  }

  /** Counts a row that this write brings, whose pages `addPages` gets later. */
  addKey(key: Buffer, from: number, to: number): void {
    this.columns.sequence++
    this.noteNewRow(key, from, to)
  }

  /** Takes, for each leaf, the pages of some rows. */
  addPages(runs: PageRun[]): void {
    const leaves = this.columns.writers.flatMap((column) => column.leaves)
    for (const [i, leaf] of leaves.entries()) {
      leaf.endPage()
      leaf.chunk.addRun(runs[i])
    }
    this.groupRows += runs[0].rowCount
  }

  addedRows(count: number): void {
    this.groupRows += count
  }

  /** Call between rows, now and then. */
  async flushIfFull(): Promise<void> {
    if (this.pendingBytes >= this.transaction.session.policy.rowGroupBytes) await this.flush()
  }

  private get pendingBytes(): number {
    return sum(this.columns.writers, ({ leaves }) =>
      sum(leaves, (leaf) => leaf.chunk.spool.size + (leaf.values.length >>> 1)),
    )
  }

  private endRow(key: Buffer, from: number, to: number): void {
    this.noteNewRow(key, from, to)
    this.groupRows++
  }

  private noteNewRow(key: Buffer, from: number, to: number): void {
    this.noteKey(key, from, to, this.keys.length)
    this.keys.add(key, from, to)
    this.counts.numInserts++
  }

  private async flush(): Promise<void> {
    if (this.groupRows === 0) return
    const chunks = this.columns.writers.flatMap((column) => column.endChunks())
    const constants = [this.target.partition, this.name].map((value, i) =>
      constantChunk(
        this.parquet.columns[ROW_META_FIELDS.length + i] as Leaf,
        value,
        this.groupRows,
        this.columns.pages.compressor,
      ),
    )
    chunks.splice(ROW_META_FIELDS.length, 0, ...constants)
    for (const { bounds, leaf } of chunks) {
      if (!bounds) continue
      this.bounds[leaf.index] ??= new Bounds(leaf)
      this.bounds[leaf.index].merge(bounds)
    }
    await this.parquet.writeRowGroup(chunks.filter(({ leaf }) => !this.dropped.includes(leaf.path[0])))
    for (const { spool } of chunks) spool.clear()
    this.groupRows = 0
  }

  private async finish(): Promise<void> {
    const { parquet, transaction } = this
    await this.flush()
    await parquet.finish(this.keyFooter ?? keyFooter(this.keys, transaction.session.policy.bloomErrorRate))
    await parquet.out.close()
    const stats = this.bounds.flatMap((bounds) => [columnStatsOf(bounds, parquet.rowCount)])
    transaction.addFile(
      fileStat(this.target, this.name, parquet.out.size, { numWrites: parquet.rowCount, ...this.counts }),
      stats,
    )
  }
}
