import type { ResourceLimits } from 'node:worker_threads'
import type { Piscina } from 'piscina'
import { awaitedLater, lazy } from './collections.js'
import { fromErrorData } from './errors.js'
import type { Outcome } from './thread-entry.js'

/** Runs a module's default export on worker threads, which start when they are first needed. */
export class Threads<Task, Result> {
  private started = false
  /** Why a thread failed outside any task, as when it could not start. */
  private failure: unknown
  private readonly pool = lazy(async (): Promise<Piscina> => {
    this.started = true
    const { Piscina } = await import('piscina')
    const pool = new Piscina({
      filename: new URL('./thread-entry.js', import.meta.url).href,
      workerData: this.module.href,
      minThreads: this.count,
      maxThreads: this.count,
      concurrentTasksPerWorker: 1 + this.options.queued,
      atomics: 'disabled',
      resourceLimits: this.options.resourceLimits,
      // The parent's own flags, such as --input-type or --eval, are not for its workers.
      execArgv: [],
    })
    // Without a listener the process would end. Ending the pool fails the tasks that would wait for ever.
    return pool.on('error', (error) => {
      this.failure ??= error
      void pool.destroy()
    })
  })

  constructor(
    private readonly module: URL,
    readonly count: number,
    /** A thread is sent `queued` tasks ahead, and so need not wait while this one is busy. */
    private readonly options: { queued: number; resourceLimits?: ResourceLimits } = { queued: 0 },
  ) {}

  /** Starts the threads ahead of their tasks. */
  async start(): Promise<void> {
    await this.pool()
  }

  async run(task: Task): Promise<Result> {
    const pool = await this.pool()
    if (this.failure) throw this.failure
    const outcome: Outcome<Result> = await pool.run(task).catch((error) => {
      throw this.failure ?? error
    })
    if ('code' in outcome) throw fromErrorData(outcome)
    if ('error' in outcome) throw Object.assign(outcome.error, outcome.details)
    return outcome.result
  }

  /** Runs a few tasks ahead of the one whose result is awaited. */
  async *inOrder(tasks: Task[]): AsyncGenerator<Result> {
    const running: Promise<Result>[] = []
    for (const task of tasks) {
      running.push(awaitedLater(this.run(task)))
      if (running.length > this.count * 2) yield await running.splice(0, 1)[0]
    }
    while (running.length > 0) yield await running.splice(0, 1)[0]
  }

  async close(): Promise<void> {
    if (this.started) await (await this.pool()).destroy()
  }
}
