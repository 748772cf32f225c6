// Turns some new rows of a base file into pages, on any thread.
import { ByteSink, u32At } from '../../bytes/sink.js'
import { type CodecName, compressorFor } from '../../formats/codecs.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import type { Field } from '../../formats/types.js'
import { SpoolSet } from '../../storage/spool.js'
import { Cells } from './cells.js'
import { RowColumns, type Stamp } from './row-columns.js'

export interface PagesTask {
  fields: Field[]
  /** For each field, its number among the cells, and how many of those there are. */
  numbers: number[]
  cellCount: number
  stamp: Stamp
  /** Of the first row. */
  sequence: number
  codec: CodecName
  pageBytes: number
  /** Its first `length` bytes are each row's key and then its cells, each behind a u32 length. The pages replace them. */
  memory: SharedArrayBuffer
  length: number
}

const spools = new SpoolSet(2 << 20)

/** The pages of each leaf. Any that find no room in the task's memory come as a copy. */
export default async function makePages(task: PagesTask): Promise<PageRun[]> {
  const pages = { compressor: await compressorFor(task.codec), pageBytes: task.pageBytes, statistics: true, spools }
  const columns = new RowColumns(task.fields, pages, task.stamp)
  const bytes = Buffer.from(task.memory)
  columns.sequence = task.sequence
  addRows(bytes, task, columns)
  const output = new ByteSink(bytes)
  return columns.writers.flatMap((column) => column.endChunks()).map((chunk) => chunk.toRun(output))
}

function addRows(bytes: Buffer, { length, numbers, cellCount }: PagesTask, columns: RowColumns): void {
  const cells = new Cells(cellCount)
  for (let at = 0; at < length; ) {
    const keyEnd = at + 4 + u32At(bytes, at)
    const end = keyEnd + 4 + u32At(bytes, keyEnd)
    columns.addNew(bytes, at + 4, keyEnd, cells.load(bytes, keyEnd + 4, end), numbers)
    at = end
  }
}
