// Dremel's record shredding, and plain pages from its result.
import { bitWidth } from '../../bytes/packed.js'
import { ByteSink } from '../../bytes/sink.js'
import type { SpoolPart, SpoolSet } from '../../storage/spool-set.js'
import type { Compressor } from '../codecs.js'
import { setSigned, signedToBytes, toStored } from '../scalars.js'
import { entryOf, type Row, type Value } from '../types.js'
import { Bounds } from './bounds.js'
import { ChunkWriter, writeHybrid, writeRun } from './chunk-writer.js'
import type { Column, Leaf } from './schema.js'

/** A page of few, small values ends here instead, so that finding a row in it stays cheap. */
const PAGE_ENTRIES = 8192
const body = new ByteSink()

export interface PageOptions {
  compressor: Compressor
  /** A page ends with the first row that takes it past this size. `Infinity` leaves it to `endPage`. */
  pageBytes: number
  statistics?: boolean
  /** Gives each leaf one empty spool for all its chunks. Each must then be written before the next gets a page. */
  spools?: SpoolSet
}

function writeLevels(levels: ByteSink, max: number, areAllMax: boolean): void {
  const at = body.skip(4)
  if (areAllMax) writeRun(body, levels.length, max)
  else writeHybrid(body, levels.view(), bitWidth(max))
  body.endSized(at)
}

export class LeafWriter {
  /** The values of the open page. */
  readonly values = new ByteSink()
  chunk: ChunkWriter
  private readonly definitions = new ByteSink()
  private readonly repetitions = new ByteSink()
  private readonly spool: SpoolPart | undefined
  /** Whether the values are strings or bytes behind their lengths. They reach the bounds when their page ends. */
  private readonly isSized: boolean
  private present = 0
  private rows = 0

  constructor(
    readonly leaf: Leaf,
    private readonly options: PageOptions,
  ) {
    this.spool = options.spools?.empty(leaf.index)
    this.isSized = leaf.physical === 'BYTE_ARRAY' && leaf.type.kind !== 'decimal'
    this.chunk = this.newChunk()
  }

  /** A whole row of a flat string or bytes column. */
  writeBytes(bytes: Uint8Array, from: number, to: number): void {
    this.values.sizedBytes(bytes, from, to)
    this.endValue()
  }

  /** Ends a row of such a column whose bytes the caller has put in `values`, after skipping four at `at`. */
  endBytes(at: number): void {
    this.values.endSized(at)
    this.endValue()
  }

  /** A whole row of a flat column that stores integers or doubles. A decimal is unscaled. */
  writeNumber(value: number): void {
    const { type, physical } = this.leaf
    if (type.kind !== 'decimal') this.addFixed(value)
    else if (physical === 'BYTE_ARRAY') {
      const bytes = signedToBytes(value)
      this.values.sizedBytes(bytes, 0, bytes.length)
    } else {
      const at = this.values.skip(this.leaf.size)
      setSigned(this.values.bytes, at, this.values.length, value)
    }
    this.chunk.bounds?.add(value)
    this.endValue()
  }

  /** Ends a row of a flat column whose plain value the caller has put in `values`. */
  endValue(): void {
    if (this.leaf.definition > 0) this.definitions.u8(this.leaf.definition)
    this.present++
    this.endRow()
  }

  addNull(repetition: number, definition: number): void {
    this.addLevels(repetition, definition)
    if (this.chunk.bounds) this.chunk.bounds.nulls++
  }

  add(value: Value, repetition: number): void {
    const { values, leaf } = this
    const stored = toStored(value, leaf.type)
    this.addLevels(repetition, leaf.definition)
    if (typeof stored === 'string') values.sizedText(stored)
    else if (stored instanceof Uint8Array) {
      if (leaf.physical === 'BYTE_ARRAY') values.u32(stored.length)
      values.raw(stored)
      if (!this.isSized) this.chunk.bounds?.addStored(stored)
    } else {
      this.addFixed(stored)
      this.chunk.bounds?.addStored(leaf.physical === 'FLOAT' ? Math.fround(stored as number) : stored)
    }
    this.present++
  }

  endRow(): void {
    this.rows++
    const { pageBytes } = this.options
    if (this.values.length >= pageBytes || (this.definitions.length >= PAGE_ENTRIES && pageBytes < Infinity))
      this.endPage()
  }

  endPage(): void {
    if (this.rows === 0) return
    const { leaf, definitions, repetitions, values, present } = this
    const count = leaf.definition > 0 ? definitions.length : present
    if (this.isSized) this.chunk.bounds?.addSized(values)
    body.length = 0
    if (leaf.repetition > 0) writeLevels(repetitions, leaf.repetition, false)
    if (leaf.definition > 0) writeLevels(definitions, leaf.definition, present === count)
    body.raw(values.bytes, 0, values.length)
    this.chunk.addPage(body.view(), count, this.rows, 'PLAIN')
    definitions.length = repetitions.length = values.length = this.present = this.rows = 0
  }

  /** Hands over the chunk so far, and starts the next. */
  endChunk(): ChunkWriter {
    this.endPage()
    const { chunk } = this
    this.chunk = this.newChunk()
    return chunk
  }

  private newChunk(): ChunkWriter {
    const chunk = new ChunkWriter(this.leaf, this.options.compressor, this.spool)
    if (this.options.statistics && this.leaf.repetition === 0) chunk.bounds = new Bounds(this.leaf)
    return chunk
  }

  private addLevels(repetition: number, definition: number): void {
    if (this.leaf.repetition > 0) this.repetitions.u8(repetition)
    if (this.leaf.definition > 0) this.definitions.u8(definition)
  }

  private addFixed(stored: number | bigint | boolean): void {
    const { values, present } = this
    const { physical } = this.leaf
    if (physical === 'BOOLEAN') {
      if (present % 8 === 0) values.u8(0)
      values.bytes[present >>> 3] |= Number(stored) << (present & 7)
    } else if (physical === 'INT32') values.u32(stored as number)
    else if (physical === 'DOUBLE') values.f64(stored as number)
    else if (physical === 'FLOAT') {
      const at = values.skip(4)
      values.bytes.writeFloatLE(stored as number, at)
    } else if (typeof stored === 'bigint') {
      const at = values.skip(8)
      values.bytes.writeBigInt64LE(stored, at)
    } else {
      values.u32(stored as number)
      values.u32(Math.floor((stored as number) / 2 ** 32))
    }
  }
}

/** Writes a top-level column. Values must already have its type. */
export class ColumnWriter {
  readonly leaves: LeafWriter[]
  private readonly firstLeaf: number

  constructor(
    readonly column: Column,
    options: PageOptions,
  ) {
    this.leaves = column.leaves.map((leaf) => new LeafWriter(leaf, options))
    this.firstLeaf = column.leaves[0].index
  }

  write(value: Value): void {
    this.shred(this.column, value, 0)
    for (const leaf of this.leaves) leaf.endRow()
  }

  endChunks(): ChunkWriter[] {
    return this.leaves.map((leaf) => leaf.endChunk())
  }

  private shred(column: Column, value: Value, repetition: number): void {
    if (value === null) {
      if (!column.field.nullable) throw new TypeError(`The column "${column.field.name}" cannot be null`)
      this.addNulls(column, repetition, column.definition - 1)
    } else if (column.kind === 'leaf') this.leaves[column.index - this.firstLeaf].add(value, repetition)
    else if (column.kind === 'record') {
      for (const child of column.children) this.shred(child, entryOf(value as Row, child.field.name), repetition)
    } else {
      const items = column.kind === 'list' ? (value as Value[]) : Object.keys(value)
      if (items.length === 0) this.addNulls(column, repetition, column.definition)
      for (const item of items) {
        this.shred(column.kind === 'list' ? column.element : column.key, item, repetition)
        if (column.kind === 'map') this.shred(column.value, (value as Row)[item as string], repetition)
        repetition = column.repetition + 1
      }
    }
  }

  private addNulls(column: Column, repetition: number, definition: number): void {
    for (const leaf of column.leaves) this.leaves[leaf.index - this.firstLeaf].addNull(repetition, definition)
  }
}

/** A flat string column that has one value, or null, in each of `rows` rows: a few bytes for thousands. */
export function constantChunk(leaf: Leaf, value: string | null, rows: number, compressor: Compressor): ChunkWriter {
  const chunk = new ChunkWriter(leaf, compressor)
  chunk.bounds = new Bounds(leaf)
  body.length = 0
  if (value === null) chunk.bounds.nulls = rows
  else {
    body.sizedText(value)
    chunk.bounds.addBytes(body.bytes, 4, body.length)
    chunk.addDictionary(compressor.compress(body.view()), body.length, 1)
  }
  for (let first = 0; first < rows; first += PAGE_ENTRIES) {
    const count = Math.min(PAGE_ENTRIES, rows - first)
    body.length = 0
    if (leaf.definition > 0) {
      const at = body.skip(4)
      writeRun(body, count, Number(value !== null))
      body.endSized(at)
    }
    if (value !== null) {
      body.u8(1)
      writeRun(body, count, 0)
    }
    chunk.addPage(body.view(), count, count, value === null ? 'PLAIN' : 'RLE_DICTIONARY')
  }
  return chunk
}
