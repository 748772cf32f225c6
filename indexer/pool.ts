import { mapAtOnce } from '../src/collections.js'
import type { WrittenSegment } from '../src/segment/write/writer.js'
import { Threads } from '../src/threads.js'
import type { Task } from './task.js'

/** Less text than this is indexed before a thread could start. */
export const THREAD_BYTES = 2 << 20
export const TASK_BYTES = { least: 16 << 20, most: 48 << 20 }
/** The text that all threads together turn into postings at a time. That takes about twice as much memory. */
const TEXT_IN_FLIGHT = 96 << 20
/** A merge of more than this takes the memory of two tasks that build, so half as many run at a time. */
const LARGE_MERGE_BYTES = 64 << 20
const PROGRESS_MS = 100

/** Where tasks run. */
export interface TaskPool {
  /** How many run at once. */
  readonly workers: number
  /** The most text for one task. */
  readonly taskBytes: number
  /** Set once it can run no more. */
  readonly isLost?: boolean
  /** Says that tasks are coming. */
  warmUp(): Promise<void>
  /** The tasks are for one commit, and read about `bytes`. Whether or not one fails, no file stays that the commit does not know of. */
  run(tasks: Task[], bytes: number, onProgress: (done: number) => void): Promise<WrittenSegment[]>
  close(): Promise<void>
}

/** Runs tasks in turn, on this thread. */
export async function runHere(tasks: Task[], onProgress: (done: number) => void): Promise<WrittenSegment[]> {
  const { runTask } = await import('./run-task.js')
  const written: WrittenSegment[] = []
  let done = 0
  const advance = (count: number) => {
    done += count
  }
  for (const task of tasks) written.push(...(await runTask(task, advance)))
  onProgress(done)
  return written
}

/** Runs tasks on worker threads, which start when they are first needed. */
export class ThreadPool implements TaskPool {
  readonly taskBytes: number
  private threads: Threads<{ task: Task; progress: Int32Array }, WrittenSegment[]>

  constructor(readonly workers: number) {
    this.taskBytes = Math.min(TASK_BYTES.most, Math.max(TASK_BYTES.least, TEXT_IN_FLIGHT / workers))
    this.threads = newThreads(workers)
  }

  warmUp(): Promise<void> {
    return this.threads.start()
  }

  async run(tasks: Task[], bytes: number, onProgress: (done: number) => void): Promise<WrittenSegment[]> {
    if (bytes < THREAD_BYTES) return runHere(tasks, onProgress)
    const isLarge = tasks[0].kind === 'merge' && bytes / tasks.length > LARGE_MERGE_BYTES
    const atOnce = isLarge ? Math.ceil(this.workers / 2) : this.workers
    if (isLarge) await this.renew(atOnce)
    const progress = new Int32Array(new SharedArrayBuffer(4))
    const timer = setInterval(() => onProgress(Atomics.load(progress, 0)), PROGRESS_MS)
    try {
      const results = await mapAtOnce(tasks, atOnce, (task) => this.threads.run({ task, progress }))
      onProgress(progress[0])
      return results.flat()
    } finally {
      clearInterval(timer)
      if (isLarge) await this.renew(this.workers)
    }
  }

  close(): Promise<void> {
    return this.threads.close()
  }

  /** Only a thread that ends gives all its memory back. */
  private async renew(count: number): Promise<void> {
    await this.threads.close()
    this.threads = newThreads(count)
  }
}

const newThreads = (count: number): ThreadPool['threads'] =>
  new Threads(new URL('./run-task.js', import.meta.url), count)
