// Copies a file slice into a new base file, with some rows replaced or dropped. A page that no edit touches is copied as it is.
import { hasBit } from '../../bytes/packed.js'
import { ByteStrings } from '../../bytes/strings.js'
import { damaged } from '../../errors.js'
import { coerce, promote } from '../../formats/coerce.js'
import { Bounds } from '../../formats/parquet/bounds.js'
import type { ChunkReader } from '../../formats/parquet/chunk.js'
import type { LeafWriter } from '../../formats/parquet/column-writer.js'
import type { Page } from '../../formats/parquet/page.js'
import { type PageHeader, readPageHeader, storedBody } from '../../formats/parquet/page-header.js'
import type { Leaf } from '../../formats/parquet/schema.js'
import type { Field, Value } from '../../formats/types.js'
import { RECORD_KEY } from '../meta-fields.js'
import type { BaseFile } from '../read/base-file.js'
import type { SliceReader } from '../read/slice-reader.js'
import type { BaseFileWriter } from './base-file-writer.js'
import type { Cells } from './cells.js'

const BATCH_ROWS = 1024

/** What becomes of the row at a position: it is dropped unless it has a replacement. */
export interface Edit {
  position: number
  /** Reads the replacement; what it returns is valid until the next such call. */
  replacement?: () => Cells
}

/** `edits` are in order of position. `numbers` gives, for each data column, its number among a replacement's cells. */
export async function rewriteSlice(
  reader: SliceReader,
  writer: BaseFileWriter,
  edits: Edit[] = [],
  numbers: number[] = [],
): Promise<void> {
  const { base, baseRows } = reader
  const { superseded, rows } = await reader.merged()
  const byPosition = new Map(edits.map((edit) => [edit.position, edit]))
  const inBase = edits.filter(({ position }) => position < baseRows)
  for (let position = 0; superseded && position < baseRows; position++)
    if (hasBit(superseded, position)) inBase.push({ position })
  inBase.sort((a, b) => a.position - b.position)

  if (!writer.keyFooter)
    await reader.forEachKey((bytes, from, to, position) => {
      const edit = byPosition.get(position)
      if (position < baseRows && (!edit || edit.replacement)) writer.keys.add(bytes, from, to)
    })
  const starts = base?.parquet.groupStarts ?? []
  for (let group = 0; base && group + 1 < starts.length; group++) {
    const here = inBase.filter(({ position }) => position >= starts[group] && position < starts[group + 1])
    for (let column = 0; column < writer.columns.fields.length; column++)
      await new ColumnCopier(base, group, writer, column, here, numbers).copy()
    writer.addedRows(starts[group + 1] - starts[group] - here.filter((edit) => !edit.replacement).length)
    await writer.flushIfFull()
  }
  for (const [i, row] of rows.entries()) {
    const edit = byPosition.get(baseRows + i)
    if (!edit) writer.addKept(row)
    else if (edit.replacement) {
      const key = Buffer.from(String(row[RECORD_KEY]))
      writer.addNew(key, 0, key.length, edit.replacement(), numbers)
      writer.counts.numInserts--
    }
    if (i % BATCH_ROWS === 0) await writer.flushIfFull()
  }
}

/** Copies one column of a row group, and applies the group's edits on the way. */
class ColumnCopier {
  private readonly field: Field
  /** The positions of the group's rows. */
  private readonly start: number
  private readonly end: number
  private readonly edits: Edit[]
  private applied = 0
  /** The column's number among a replacement's cells. */
  private readonly number: number

  constructor(
    private readonly base: BaseFile,
    private readonly group: number,
    private readonly writer: BaseFileWriter,
    private readonly index: number,
    edits: Edit[],
    numbers: number[],
  ) {
    this.field = writer.columns.fields[index]
    this.start = base.parquet.groupStarts[group]
    this.end = base.parquet.groupStarts[group + 1]
    // A replacement has the key of the row that it replaces.
    this.edits = this.field.name === RECORD_KEY ? edits.filter((edit) => !edit.replacement) : edits
    this.number = numbers[index - (writer.columns.fields.length - numbers.length)]
  }

  async copy(): Promise<void> {
    const { base, field } = this
    if (this.start === this.end) return
    const { column, isSame } = base.bind(field)
    if (column?.kind !== 'leaf' || !isSame || field.type.kind !== 'string') return this.copyValues()
    await this.copyPages(base.parquet.chunk(this.group, column), column).catch((error) => {
      throw damaged(base.parquet.file.name, error)
    })
  }

  private async copyValues(): Promise<void> {
    const { start, end } = this
    const output = this.writer.columns.writers[this.index]
    const scan = this.base.scan(this.field, start, convert)
    for (let at = start; at < end; at += BATCH_ROWS) {
      const values = await scan(Math.min(BATCH_ROWS, end - at))
      for (const [i, value] of values.entries()) if (!this.applyEdit(at + i)) output.write(value)
    }
  }

  /** For strings that the file has in the table's type. */
  private async copyPages(chunk: ChunkReader, column: Leaf): Promise<void> {
    const { writer, start, end } = this
    const [output] = writer.columns.writers[this.index].leaves
    const isAlike = chunk.codec === writer.columns.pages.compressor.name && column.definition === output.leaf.definition
    const decoded = new Bounds(column)
    const unread = new Set<number>()
    for await (const span of chunk.spans(0, end - start)) {
      const header = readPageHeader(span.bytes, 0, chunk.isSealed)
      if (isAlike && isWorthKeeping(header, writer.columns.pages.pageBytes) && !this.hasEditBefore(start + span.to)) {
        // A damaged page must fail the write while older versions of the file are still there.
        storedBody(span.bytes, header)
        output.endPage()
        output.chunk.copyPage(span.bytes, header, header.count)
        unread.add(span.from)
      } else {
        const [page] = await chunk.decode(span)
        decoded.addPage(page)
        copyStrings(page, column, output, (row) => this.applyEdit(start + span.from + row))
      }
    }
    const stored = storedBounds(chunk)
    if (stored && !reaches(decoded, stored)) {
      for (const bound of stored) output.chunk.bounds?.addStored(bound)
    } else {
      for await (const span of chunk.spans(0, end - start, (from) => unread.has(from)))
        output.chunk.bounds?.addPage((await chunk.decode(span))[0])
    }
  }

  private hasEditBefore(position: number): boolean {
    return this.applied < this.edits.length && this.edits[this.applied].position < position
  }

  /** Says whether the row at a position has an edit. Call it for the rows in order. */
  private applyEdit(position: number): boolean {
    if (this.applied === this.edits.length || this.edits[this.applied].position !== position) return false
    const cells = this.edits[this.applied++].replacement?.()
    if (cells) this.writer.columns.writeNew(this.index, cells, this.number)
    return true
  }
}

/** Very small and very large pages are cut anew, or each append and each foreign writer would leave its mark for good. */
function isWorthKeeping({ bodyBytes, count, encoding, v2 }: PageHeader, pageBytes: number): boolean {
  const isWellSized = bodyBytes * 2 >= pageBytes && (bodyBytes <= pageBytes * 8 || count === 1)
  return isWellSized && encoding === 'PLAIN' && !v2
}

/** A stored bound that a changed page reaches may quote a row that is gone. */
function reaches(changed: Bounds, [min, max]: Uint8Array[]): boolean {
  const [least, most] = (changed.range() ?? []) as Buffer[]
  return least !== undefined && (least.compare(min) <= 0 || most.compare(max) >= 0)
}

/** The bounds in a string chunk's statistics, if it has no nulls. They spare decoding the pages that are copied. */
function storedBounds({ chunk }: ChunkReader): Uint8Array[] | undefined {
  const { min_value: min, max_value: max, null_count: nulls } = chunk.meta_data?.statistics ?? {}
  return nulls === 0n && min instanceof Uint8Array && max instanceof Uint8Array ? [min, max] : undefined
}

/** Refuses to change a number, as widening a long column to double could. */
function convert(value: Value, field: Field): Value {
  return field.type.kind === 'string' || field.type.kind === 'bytes' ? promote(value, field) : coerce(value, field)
}

function copyStrings(
  { count, definitions, values }: Page,
  stored: Leaf,
  output: LeafWriter,
  edited: (row: number) => boolean,
): void {
  for (let row = 0, value = 0; row < count; row++) {
    const isNull = definitions !== undefined && definitions[row] < stored.definition
    if (!edited(row)) {
      if (!isNull && values instanceof ByteStrings)
        output.writeBytes(values.bytes, values.starts[value], values.ends[value])
      else {
        output.addNull(0, 0)
        output.endRow()
      }
    }
    if (!isNull) value++
  }
}
