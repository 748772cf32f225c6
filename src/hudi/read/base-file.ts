import { ByteStrings } from '../../bytes/strings.js'
import { promote } from '../../formats/coerce.js'
import type { ParquetFile, RowRange, StringRun } from '../../formats/parquet/reader.js'
import type { Column } from '../../formats/parquet/schema.js'
import { type NextValues, rowBatches } from '../../formats/row-maker.js'
import { rebaser } from '../../formats/spark-calendar.js'
import { type Field, type Row, typeName, type Value } from '../../formats/types.js'

const BATCH_ROWS = 512

/** The file's column for a field. */
interface Binding {
  column: Column | undefined
  /** Whether its values are the field's as they are stored. */
  isSame: boolean
  rebase: (value: Value) => Value
}

const asStored = (value: Value): Value => value

/** A Parquet file seen through the table's schema: columns match by name, missing ones are filled, types are promoted. */
export class BaseFile {
  private readonly bindings = new WeakMap<Field, Binding>()

  /** `fill` gives the value of a column that the file lacks. */
  constructor(
    readonly parquet: ParquetFile,
    readonly fill: (field: Field) => Value = () => null,
  ) {}

  get rowCount(): number {
    return this.parquet.rowCount
  }

  bind(field: Field): Binding {
    let binding = this.bindings.get(field)
    if (!binding) {
      const column = this.parquet.columns.get(field.name)
      const rebase = column && rebaser(column.field, this.parquet.file.name, (key) => this.parquet.footerValue(key))
      const isSame = column !== undefined && !rebase && typeName(column.field.type) === typeName(field.type)
      binding = { column, isSame, rebase: rebase ?? asStored }
      this.bindings.set(field, binding)
    }
    return binding
  }

  async valueAt(field: Field, row: number): Promise<Value> {
    const { column, isSame, rebase } = this.bind(field)
    if (!column) return this.fill(field)
    const value = await this.parquet.valueAt(column, row)
    return isSame ? value : promote(rebase(value), field)
  }

  /** Reads a field forwards from the row `from`. */
  scan(field: Field, from: number, convert: (value: Value, field: Field) => Value = promote): NextValues {
    const { column, isSame, rebase } = this.bind(field)
    if (!column) return async (count) => new Array(count).fill(this.fill(field))
    const scan = this.parquet.scan(column, from)
    return async (count) =>
      isSame ? scan.next(count) : (await scan.next(count)).map((value) => convert(rebase(value), field))
  }

  async *rows(fields: Field[], from = 0, to = this.rowCount): AsyncGenerator<Row[]> {
    const scans = fields.map((field) => this.scan(field, from))
    const names = fields.map(({ name }) => name)
    // Fewer rows at a time where they are large.
    const batchRows = Math.max(1, Math.min(BATCH_ROWS, Math.floor((this.rowCount * 2 ** 22) / this.parquet.file.size)))
    yield* rowBatches(names, scans, to - from, batchRows)
  }

  /** A string field as bytes, a page at a time. */
  strings(field: Field, range: RowRange): AsyncGenerator<StringRun> {
    const { column, isSame } = this.bind(field)
    if (column?.kind === 'leaf' && isSame) return this.parquet.strings(column, range)
    return this.derivedStrings([field], range, (row) => String(row[field.name] ?? ''))
  }

  /** A string made from some fields of each row. */
  async *derivedStrings(
    fields: Field[],
    { from, to }: RowRange,
    textOf: (row: Row) => string,
  ): AsyncGenerator<StringRun> {
    for await (const rows of this.rows(fields, from, to)) {
      yield { first: from, strings: ByteStrings.of(rows.map(textOf)) }
      from += rows.length
    }
  }
}
