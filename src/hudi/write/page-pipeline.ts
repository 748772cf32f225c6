// Fills most of a large base file on threads, which make and compress the pages while this one merges the sorted records.
// `BaseFileWriter.addNew` is the plain twin, and fills the rest.
import { availableParallelism } from 'node:os'
import { ByteSink } from '../../bytes/sink.js'
import { awaitedLater } from '../../collections.js'
import type { PageRun } from '../../formats/parquet/chunk-writer.js'
import { Threads } from '../../threads.js'
import type { BaseFileWriter } from './base-file-writer.js'
import type { PagesTask } from './pages-task.js'

/** Fewer records than this are written before a thread is up to speed. */
export const PIPELINE_BYTES = 24 << 20
const TASK_BYTES = 2 << 20
/** Merging feeds no more. */
const MAX_THREADS = 2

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

export class PagePipeline {
  private readonly threads = new Threads<PagesTask, PageRun[]>(
    new URL('./pages-task.js', import.meta.url),
    Math.min(MAX_THREADS, availableParallelism()),
    { queued: 1 },
  )
  private readonly spareMemory: SharedArrayBuffer[] = []

  /** Undefined unless a batch of that size may gain from it. The threads start at once, while the batch is routed. */
  static start(batchBytes: number): PagePipeline | undefined {
    if (batchBytes <= PIPELINE_BYTES || availableParallelism() === 1) return undefined
    const pipeline = new PagePipeline()
    // The first task meets any error.
    awaitedLater(pipeline.threads.start())
    return pipeline
  }

  /** Takes rows while the file would stay below `maxBytes` even if they did not shrink. */
  async fill(writer: BaseFileWriter, maxBytes: number, rows: NewRows, cells: CellLayout): Promise<void> {
    const running: { memory: SharedArrayBuffer; pages: Promise<PageRun[]> }[] = []
    for (;;) {
      const hasRoom = writer.size + (running.length + 1) * TASK_BYTES < maxBytes
      const task = hasRoom && running.length < this.threads.count * 2 ? this.gather(writer, rows, cells) : undefined
      if (task) {
        running.push({ memory: task.memory, pages: awaitedLater(this.threads.run(task)) })
        continue
      }
      const oldest = running.shift()
      if (!oldest) return
      writer.addPages(await oldest.pages)
      this.spareMemory.push(oldest.memory)
      await writer.flushIfFull()
    }
  }

  close(): Promise<void> {
    return this.threads.close()
  }

  /** Undefined if no row is left. */
  private gather(writer: BaseFileWriter, rows: NewRows, cells: CellLayout): PagesTask | undefined {
    const first = rows.peek()
    if (!first) return undefined
    const { dataFields: fields, stamp, sequence, pages } = writer.columns
    const spare = this.spareMemory.pop()
    const least = Math.max(TASK_BYTES, sizeOf(first))
    const memory = spare && spare.byteLength >= least ? spare : new SharedArrayBuffer(least)
    const sink = new ByteSink(Buffer.from(memory))
    for (let row: NewRow | undefined = first; row && sink.length + sizeOf(row) <= least; row = rows.peek()) {
      sink.sizedBytes(row.bytes, row.keyStart, row.keyEnd)
      sink.sizedBytes(row.bytes, row.cellsStart, row.end)
      writer.addKey(row.bytes, row.keyStart, row.keyEnd)
      rows.advance()
    }
    const { compressor, pageBytes } = pages
    return { ...cells, fields, stamp, sequence, codec: compressor.name, pageBytes, memory, length: sink.length }
  }
}

const sizeOf = ({ keyStart, keyEnd, cellsStart, end }: NewRow): number => 8 + keyEnd - keyStart + end - cellsStart
