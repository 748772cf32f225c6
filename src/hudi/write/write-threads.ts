import { availableParallelism } from 'node:os'
import { awaitedLater } from '../../collections.js'
import { Threads } from '../../threads.js'
import type { Work } from './write-task.js'

/** One thread's reading and merging feeds no more. */
const MAX_THREADS = 3
const TASKS_PER_THREAD = 3

type Output<Name extends keyof Work> = Awaited<ReturnType<Work[Name]>>

/** The other cores' share of a large write: sorting its rows, making its pages and compressing its record index. */
export class WriteThreads {
  /** How many tasks they take at once. */
  readonly room: number
  private readonly threads: Threads<{ name: keyof Work; input: unknown }, { output: unknown }>

  private constructor(count: number) {
    this.room = count * TASKS_PER_THREAD
    this.threads = new Threads(new URL('./write-task.js', import.meta.url), count, {
      queued: TASKS_PER_THREAD - 1,
      // Left alone, it grows to 48 MB in a long write, and holds more dead buffers between collections.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    })
  }

  /** Undefined on a single core. They start with the first task. */
  static ofSpareCores(): WriteThreads | undefined {
    const count = Math.min(MAX_THREADS, availableParallelism() - 1)
    return count > 0 ? new WriteThreads(count) : undefined
  }

  /** Ahead of the first task, which meets any error. */
  start(): void {
    awaitedLater(this.threads.start())
  }

  async run<Name extends keyof Work>(name: Name, input: Parameters<Work[Name]>[0]): Promise<Output<Name>> {
    return (await this.threads.run({ name, input })).output as Output<Name>
  }

  close(): void {
    awaitedLater(this.threads.close())
  }
}
