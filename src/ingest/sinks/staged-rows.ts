import type { ByteSink } from '../../bytes/sink.js'
import { byRuns, extendRuns, type Run, type SourceRows } from '../../delta/sources.js'
import { coerce } from '../../formats/coerce.js'
import { rowMaker } from '../../formats/row-maker.js'
import type { Row, Value } from '../../formats/types.js'
import { checkRecord } from '../../hudi/write/batch.js'
import { Cells, writeCells } from '../../hudi/write/cells.js'
import type { Shape } from '../../hudi/write/shape.js'
import { StringSpool } from '../../storage/string-spool.js'

/** The rows of a batch in the order they came, kept on disk until their schema is known. */
export class StagedRows {
  private readonly runs: Run[] = []
  /** The cells of each row. */
  private readonly spool = new StringSpool()

  constructor(readonly shape: Shape) {}

  add(record: unknown, source: string, cells?: ByteSink): void {
    const { spool, shape } = this
    writeCells(spool.sink, shape.acceptRow(checkRecord(record)), cells)
    spool.end()
    extendRuns(this.runs, source)
  }

  /** In the types that the shape has ended with. */
  bySource(): AsyncGenerator<SourceRows> {
    return byRuns(this.batches(), this.runs)
  }

  private async *batches(): AsyncGenerator<Row[]> {
    const fields = this.shape.columns
    const makeRows = rowMaker(fields.map(({ name }) => name))
    const cells = new Cells(fields.length)
    for (const { bytes, starts, ends, length } of this.spool.blocks()) {
      const columns = fields.map((): Value[] => [])
      for (let i = 0; i < length; i++) {
        cells.load(bytes, starts[i], ends[i])
        for (const [column, field] of fields.entries()) columns[column].push(coerce(cells.value(column), field))
      }
      yield makeRows(columns, length)
    }
  }

  close(): void {
    this.spool.clear()
  }
}
