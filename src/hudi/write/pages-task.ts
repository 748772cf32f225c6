// Turns some new rows of a base file into pages, on any thread.
import { asBuffer, ByteSink, u32At } from '../../bytes/sink.js'
import { type CodecName, type Compressor, compressorFor } from '../../formats/codecs.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import type { Field } from '../../formats/types.js'
import { SpoolSet } from '../../storage/spool-set.js'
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
  /** For a thread, its first `length` bytes are the rows. The pages replace them. */
  memory: Uint8Array
  length: number
}

/** A row is u32 key length, u32 where its cells start, u32 length, and then its key, a gap and its cells. */
export const ROW_HEADER = 12

export const taskSpools = (): SpoolSet => new SpoolSet(4 << 20)

/** Only a thread uses these, and they end with it. */
const ownSpools = taskSpools()
const ownRows = new ByteSink()

/** Copying each value out of shared memory would take longer than one copy of them all. */
export async function makeSharedPages(task: PagesTask): Promise<PageRun[]> {
  const compressor = await compressorFor(task.codec)
  ownRows.length = 0
  ownRows.raw(task.memory, 0, task.length)
  return makePages(task, ownRows.view(), compressor, ownSpools)
}

/** The pages of each leaf. Any that find no room in the task's memory come as a copy. */
export function makePages(task: PagesTask, rows: Buffer, compressor: Compressor, spools: SpoolSet): PageRun[] {
  const columns = new RowColumns(
    task.fields,
    { compressor, pageBytes: task.pageBytes, statistics: true, spools },
    task.stamp,
  )
  columns.sequence = task.sequence
  addRows(rows, task, columns)
  const output = new ByteSink(asBuffer(task.memory))
  const chunks = columns.writers.flatMap((column) => column.endChunks())
  const runs = chunks.map((chunk) => chunk.toRun(output))
  for (const { spool } of chunks) spool.clear()
  return runs
}

function addRows(bytes: Buffer, { numbers, cellCount }: PagesTask, columns: RowColumns): void {
  const cells = new Cells(cellCount)
  for (let at = 0; at < bytes.length; ) {
    const start = at + ROW_HEADER
    const end = start + u32At(bytes, at + 8)
    columns.addNew(
      bytes,
      start,
      start + u32At(bytes, at),
      cells.load(bytes, start + u32At(bytes, at + 4), end),
      numbers,
    )
    at = end
  }
}
