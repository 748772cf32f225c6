import { u32At } from '../../bytes/sink.js'
import { coerce } from '../../formats/coerce.js'
import { type Unit, unitOf } from '../../formats/counted.js'
import { ColumnWriter, type LeafWriter, type PageOptions } from '../../formats/parquet/column-writer.js'
import { columnsFromElements, elementsFromFields } from '../../formats/parquet/schema.js'
import type { DataType, Field } from '../../formats/types.js'
import { META_FIELDS } from '../meta-fields.js'
import type { Cells } from './cells.js'
import { isSettled, type Settled, settledNumbers } from './settled.js'

/** The meta columns that differ from row to row; the other two are the same throughout a file. */
export const ROW_META_FIELDS = META_FIELDS.slice(0, 3)
const [TIME, SEQNO, KEY] = [0, 1, 2]

/** What makes the meta columns of the rows that a write brings. */
export interface Stamp {
  time: string
  /** Among the write's files. */
  fileNumber: number
}

/** Turns rows, as cells, into the pages of those columns of a base file that differ from row to row. */
export class RowColumns {
  /** The commit time, the sequence number, the record key, then the data columns. */
  readonly fields: Field[]
  readonly writers: ColumnWriter[]
  /** Of the next row that this write brings. */
  sequence = 0
  private readonly kinds: DataType['kind'][]
  private readonly settled: Settled[]
  private readonly units: (Unit | undefined)[]
  private readonly firstLeaves: LeafWriter[]
  private readonly time: Buffer
  private readonly seqnoPrefix: Buffer

  constructor(
    readonly dataFields: Field[],
    readonly pages: PageOptions,
    readonly stamp: Stamp,
  ) {
    const all = columnsFromElements(elementsFromFields([...META_FIELDS, ...dataFields]))
    const varying = [...all.slice(0, ROW_META_FIELDS.length), ...all.slice(META_FIELDS.length)]
    this.fields = [...ROW_META_FIELDS, ...dataFields]
    this.writers = varying.map((column) => new ColumnWriter(column, pages))
    this.kinds = this.fields.map(({ type }) => type.kind)
    this.settled = this.kinds.map(settledNumbers)
    this.units = this.fields.map(({ type }) => unitOf(type))
    this.firstLeaves = this.writers.map(({ leaves }) => leaves[0])
    this.time = Buffer.from(stamp.time)
    this.seqnoPrefix = Buffer.from(`${stamp.time}_${stamp.fileNumber}_`)
  }

  /** Adds a row that this write brings. `numbers` gives, for each data column, its number among the cells. */
  addNew(key: Buffer, from: number, to: number, cells: Cells, numbers: number[]): void {
    this.writeTime()
    this.writeSeqno()
    this.writers[KEY].leaves[0].writeBytes(key, from, to)
    for (let i = 0; i < numbers.length; i++) this.writeCell(i + ROW_META_FIELDS.length, cells, numbers[i])
  }

  /** Writes one column of a row that this write brings. */
  writeNew(column: number, cells: Cells, number: number): void {
    if (column === TIME) this.writeTime()
    else if (column === SEQNO) this.writeSeqno()
    else this.writeCell(column, cells, number)
  }

  writeCell(column: number, cells: Cells, number: number): void {
    if (this.copyCell(column, cells, number)) return
    const [value, kind] = [cells.value(number), this.kinds[column]]
    // Such a column never changes its type, and has checked the value already.
    const isChecked = value !== null && (kind === 'date' || kind === 'timestamp')
    this.writers[column].write(isChecked ? value : coerce(value, this.fields[column]))
  }

  /** Takes a string, number or count that has its column's type as it is, and says whether it did. */
  private copyCell(column: number, cells: Cells, number: number): boolean {
    const kind = this.kinds[column]
    const leaf = this.firstLeaves[column]
    if (kind === 'string') {
      const at = cells.stringAt(number)
      if (at >= 0) leaf.writeBytes(cells.bytes, at, at + u32At(cells.bytes, at - 4))
      return at >= 0
    }
    const unit = this.units[column]
    if (unit) {
      const count = cells.countAt(number, unit)
      if (!Number.isNaN(count)) leaf.writeNumber(count)
      return !Number.isNaN(count)
    }
    const value = cells.numberAt(number)
    if (Number.isNaN(value) || !isSettled(this.settled[column], value)) return false
    // An integer is never -0.
    leaf.writeNumber(kind === 'double' ? value : value + 0)
    return true
  }

  private writeTime(): void {
    this.writers[TIME].leaves[0].writeBytes(this.time, 0, this.time.length)
  }

  private writeSeqno(): void {
    const leaf = this.writers[SEQNO].leaves[0]
    const at = leaf.values.skip(4)
    leaf.values.raw(this.seqnoPrefix)
    leaf.values.decimal(this.sequence++)
    leaf.endBytes(at)
  }
}
