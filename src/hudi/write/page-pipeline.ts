// Fills most of a large base file with the help of threads, which make and compress pages while this one merges the sorted
// records. `BaseFileWriter.addNew` is the plain twin, and fills the rest.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { ByteSink, sharedBuffer } from '../../bytes/sink.js'
import { awaitedLater } from '../../collections.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import type { BaseFileWriter } from './base-file-writer.js'
import { makePages, type PagesTask, ROW_HEADER } from './pages-task.js'
import { TASKS_PER_THREAD, type WriteThreads } from './write-threads.js'

/** Fewer records than this are written before a thread is up to speed. */
export const PIPELINE_BYTES = 24 << 20
const TASK_BYTES = 1 << 20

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

interface Started {
  pages: Promise<PageRun[]>
  isDone: boolean
  /** Lets the next task use the memory that the pages lie in. */
  release(): void
}

export class PagePipeline {
  /** Copying a row into shared memory takes several times as long, so rows are gathered here. */
  private readonly gathered = new ByteSink(TASK_BYTES)
  private readonly spare = { shared: [] as Buffer[], own: [] as Buffer[] }
  private lent = 0

  constructor(private readonly threads: WriteThreads) {}

  /** Takes rows while the file would stay below `maxBytes` even if they did not shrink. */
  async fill(writer: BaseFileWriter, maxBytes: number, rows: NewRows, cells: CellLayout): Promise<void> {
    const started: Started[] = []
    const most = (this.threads.count + 1) * TASKS_PER_THREAD
    for (;;) {
      const hasRoom = started.length < most && writer.size + (started.length + 1) * TASK_BYTES < maxBytes
      if (hasRoom && !started[0]?.isDone && rows.peek()) {
        started.push(this.start(writer, rows, cells))
        // The threads' answers come in meanwhile.
        await nextTurn()
        continue
      }
      const oldest = started.shift()
      if (!oldest) return
      writer.addPages(await oldest.pages)
      oldest.release()
      await writer.flushIfFull()
    }
  }

  /** This thread makes the pages itself if the others have enough to do. */
  private start(writer: BaseFileWriter, rows: NewRows, cells: CellLayout): Started {
    const { dataFields: fields, stamp, sequence, pages } = writer.columns
    const gathered = this.gather(writer, rows)
    const isLent = this.lent < this.threads.count * TASKS_PER_THREAD
    const spare = isLent ? this.spare.shared : this.spare.own
    const least = Math.max(TASK_BYTES, gathered.length)
    let memory = spare.pop() as Buffer
    if (!(memory?.length >= least)) memory = isLent ? sharedBuffer(least) : Buffer.allocUnsafe(least)
    const { compressor, pageBytes } = pages
    const task = {
      ...cells,
      fields,
      stamp,
      sequence,
      codec: compressor.name,
      pageBytes,
      memory,
      length: gathered.length,
    }
    const release = () => void spare.push(memory)
    if (!isLent) return { pages: Promise.resolve(makePages(task, gathered, compressor)), isDone: true, release }
    memory.set(gathered)
    this.lent++
    const started = { pages: this.threads.run('pages', task), isDone: false, release }
    awaitedLater(
      started.pages.finally(() => {
        this.lent--
        started.isDone = true
      }),
    )
    return started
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
