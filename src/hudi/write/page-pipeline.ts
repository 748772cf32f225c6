// Fills most of a large base file with the help of threads, which make and compress pages while this one merges the sorted
// records. `BaseFileWriter.addNew` is the plain twin, and fills the rest.
import { ByteSink, sharedBuffer } from '../../bytes/sink.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import { OrderedWork } from '../../ordered-work.js'
import type { BaseFileWriter } from './base-file-writer.js'
import { makePages, type PagesTask, ROW_HEADER, taskSpools } from './pages-task.js'
import type { WriteThreads } from './write-threads.js'

/** Fewer records than this are written before a thread is up to speed. */
export const PIPELINE_BYTES = 24 << 20
const TASK_BYTES = 2 << 20

/** A row's key is `bytes[keyStart..keyEnd)`, and its cells are `bytes[cellsStart..end)`. */
export interface NewRow {
  bytes: Buffer
  keyStart: number
  keyEnd: number
  cellsStart: number
  end: number
}

export interface NewRows {
  /** Undefined after the last. */
  peek(): NewRow | undefined
  advance(): void
}

type CellLayout = Pick<PagesTask, 'numbers' | 'cellCount'>

interface Pages {
  runs: PageRun[]
  /** Lets the next task use the memory that they lie in. */
  release(): void
}

export class PagePipeline {
  /** Copying a row into shared memory takes several times as long, so rows are gathered here. */
  private readonly gathered = new ByteSink(TASK_BYTES)
  private readonly spools = taskSpools()
  private readonly spare = { shared: [] as Buffer[], own: [] as Buffer[] }

  constructor(private readonly threads: WriteThreads) {}

  /** Takes rows while the file would stay below `maxBytes` even if they did not shrink. */
  async fill(writer: BaseFileWriter, maxBytes: number, rows: NewRows, cells: CellLayout): Promise<void> {
    const work = new OrderedWork<Pages>(this.threads.room)
    for (;;) {
      const hasRoom = writer.size + (work.length + 1) * TASK_BYTES < maxBytes
      const row = hasRoom ? rows.peek() : undefined
      // Rows that are longer than a task go one at a time, or their copies would fill memory and overfill the file.
      const isLong = row && row.end - row.keyStart > TASK_BYTES
      if (row && (isLong ? work.length === 0 : !work.isDue))
        await work.add(this.start(writer, rows, cells, work.canLend && !isLong))
      else if (work.length === 0) return
      else {
        const { runs, release } = await work.take()
        writer.addPages(runs)
        release()
        await writer.flushIfFull()
      }
    }
  }

  private start(writer: BaseFileWriter, rows: NewRows, cells: CellLayout, isLent: boolean): Pages | Promise<Pages> {
    const { dataFields: fields, stamp, sequence, pages } = writer.columns
    const gathered = this.gather(writer, rows)
    const { length } = gathered
    const spare = isLent ? this.spare.shared : this.spare.own
    const allocate = isLent ? sharedBuffer : Buffer.allocUnsafe
    const used = spare.pop()
    // Pages that do not shrink need a little more than their rows. What is never written to costs nothing.
    const memory = used && used.length >= length * 1.25 ? used : allocate(Math.max(TASK_BYTES, length) * 2)
    const release = () => void spare.push(memory)
    const { compressor, pageBytes } = pages
    const task = { ...cells, fields, stamp, sequence, codec: compressor.name, pageBytes, memory, length }
    if (!isLent) return { runs: makePages(task, gathered, compressor, this.spools), release }
    memory.set(gathered)
    return this.threads.run('pages', task).then((runs) => ({ runs, release }))
  }

  /** At least one row. Valid until the next call. */
  private gather(writer: BaseFileWriter, rows: NewRows): Buffer {
    const sink = this.gathered
    sink.length = 0
    for (let row = rows.peek(); row; row = rows.peek()) {
      const { bytes, keyStart, keyEnd, cellsStart, end } = row
      if (sink.length > 0 && sink.length + ROW_HEADER + end - keyStart > TASK_BYTES) break
      sink.u32(keyEnd - keyStart)
      sink.u32(cellsStart - keyStart)
      sink.sizedBytes(bytes, keyStart, end)
      writer.addKey(bytes, keyStart, keyEnd)
      rows.advance()
    }
    return sink.view()
  }
}
