// Turns a stream of rows into Parquet files, a few for each partition, in bounded memory.
import { randomUUID } from 'node:crypto'
import { batchesOf, getOrSet, sum } from '../collections.js'
import { SNAPPY } from '../formats/codecs.js'
import { Bounds } from '../formats/parquet/bounds.js'
import { ColumnWriter } from '../formats/parquet/column-writer.js'
import { type Column, columnsFromElements, elementsFromFields } from '../formats/parquet/schema.js'
import { ParquetWriter } from '../formats/parquet/writer.js'
import { entryOf, type Field, type Row } from '../formats/types.js'
import { joinPath, type Storage } from '../storage/storage.js'
import type { AddFile, PartitionValues } from './actions.js'
import { partitionFolder, partitionText } from './partitions.js'
import { extendRuns, type Run, tagsOf } from './sources.js'
import { INDEXED_COLUMNS, statisticsText } from './statistics.js'

const PAGES = { compressor: SNAPPY, pageBytes: 256 << 10, statistics: true }
/** Of encoded rows that wait for their row group, in all partitions together. */
const MEMORY_BYTES = 64 << 20
/** What an empty column writer takes. */
const LEAF_BYTES = 2048
const OPEN_FILES = 16
const STEP_ROWS = 512

export class DataFiles {
  rows = 0
  private readonly added: AddFile[] = []
  private readonly created: string[] = []
  private readonly pending = new Map<string, DataFile>()
  private readonly stored: Field[]
  private readonly columns: Column[]
  private heldBytes = 0
  private openFiles = 0
  private named = 0

  constructor(
    private readonly storage: Storage,
    fields: Field[],
    private readonly partitions: Field[],
    private readonly fileBytes: number,
    private readonly writeId: string = randomUUID(),
  ) {
    this.stored = fields.filter((column) => !partitions.includes(column))
    this.columns = columnsFromElements(elementsFromFields(this.stored))
  }

  async write(rows: Row[], source?: string): Promise<void> {
    for (const step of batchesOf(rows, STEP_ROWS)) {
      const touched = new Set<DataFile>()
      for (const row of step) {
        const file = this.fileFor(row)
        file.add(row)
        if (source !== undefined) extendRuns(file.runs, source)
        touched.add(file)
      }
      for (const file of touched) {
        this.heldBytes += file.measure()
        if (file.heldBytes + (file.writer?.out.size ?? 0) >= this.fileBytes) await this.close(file)
      }
      if (this.heldBytes > MEMORY_BYTES) await this.relieve()
    }
    this.rows += rows.length
  }

  async finish(): Promise<AddFile[]> {
    for (const file of this.pending.values()) await this.close(file)
    return this.added
  }

  /** For files that no commit names. */
  async discard(): Promise<void> {
    await Promise.allSettled([...this.pending.values()].map((file) => file.discard()))
    for (const path of this.created) await this.storage.remove(path)
  }

  private fileFor(row: Row): DataFile {
    const texts = this.partitions.map((column) => partitionText(entryOf(row, column.name), column))
    const key = texts.length > 0 ? JSON.stringify(texts) : ''
    return getOrSet(this.pending, key, () => {
      const values = Object.fromEntries(this.partitions.map(({ name }, i) => [name, texts[i]]))
      const path = joinPath(
        partitionFolder(values, this.partitions),
        `part-${this.named++}-${this.writeId}.snappy.parquet`,
      )
      return new DataFile(key, path, values, this.columns)
    })
  }

  /** Writes out the largest buffers. A file stays open for more only while few are. */
  private async relieve(): Promise<void> {
    for (const file of [...this.pending.values()].sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (this.heldBytes <= MEMORY_BYTES / 2) break
      if (file.rowsHeld > 0 && (file.writer || this.openFiles < OPEN_FILES)) await this.flush(file)
      else await this.close(file)
    }
  }

  private async flush(file: DataFile): Promise<ParquetWriter> {
    if (!file.writer) {
      this.created.push(file.path)
      file.writer = new ParquetWriter(await this.storage.create(file.path), this.stored)
      this.openFiles++
    }
    await file.writeGroup(file.writer)
    this.heldBytes += file.measure()
    return file.writer
  }

  private async close(file: DataFile): Promise<void> {
    const writer = await this.flush(file)
    await writer.finish()
    await writer.out.close()
    this.pending.delete(file.key)
    this.heldBytes -= file.heldBytes
    this.openFiles--
    this.added.push({
      path: file.path.replaceAll('%', '%25'),
      partitionValues: file.values,
      size: writer.out.size,
      modificationTime: Date.now(),
      dataChange: true,
      stats: statisticsText(writer.rowCount, file.bounds),
      ...(file.runs.length > 0 && { tags: tagsOf(file.runs) }),
    })
  }
}

class DataFile {
  writer: ParquetWriter | undefined
  rowsHeld = 0
  heldBytes = 0
  readonly bounds: Bounds[]
  readonly runs: Run[] = []
  private group: ColumnWriter[]

  constructor(
    readonly key: string,
    readonly path: string,
    readonly values: PartitionValues,
    private readonly columns: Column[],
  ) {
    this.group = this.newGroup()
    const flat = columns.flatMap((column) => column.leaves).filter((leaf) => leaf.repetition === 0)
    this.bounds = flat.slice(0, INDEXED_COLUMNS).map((leaf) => new Bounds(leaf))
  }

  add(row: Row): void {
    for (const writer of this.group) writer.write(entryOf(row, writer.column.field.name))
    this.rowsHeld++
  }

  /** Updates `heldBytes`, and returns by how much. */
  measure(): number {
    const before = this.heldBytes
    this.heldBytes = sum(this.group, ({ leaves }) =>
      sum(leaves, (leaf) => leaf.values.length + leaf.chunk.spool.size + LEAF_BYTES),
    )
    return this.heldBytes - before
  }

  async writeGroup(writer: ParquetWriter): Promise<void> {
    if (this.rowsHeld === 0) return
    const chunks = this.group.flatMap((column) => column.endChunks())
    for (const bounds of this.bounds) bounds.merge(chunks[bounds.leaf.index].bounds as Bounds)
    await writer.writeRowGroup(chunks)
    this.group = this.newGroup()
    this.rowsHeld = 0
  }

  async discard(): Promise<void> {
    for (const leaf of this.group.flatMap((column) => column.leaves)) leaf.chunk.spool.clear()
    await this.writer?.out.abort()
  }

  private newGroup(): ColumnWriter[] {
    return this.columns.map((column) => new ColumnWriter(column, PAGES))
  }
}
