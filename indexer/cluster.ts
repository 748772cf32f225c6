// Runs tasks through a scheduler such as spark_index.py, which has started this process and listens on a socket.
// Each line that it gets is a list of tickets. It runs "lakesearch index-task" on each, and answers with one line.
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { type ErrorData, fromErrorData, LakesearchError } from '../src/errors.js'
import type { WrittenSegment } from '../src/segment/write/writer.js'
import { openStorage } from '../src/storage/location.js'
import { runHere, TASK_BYTES, type TaskPool, THREAD_BYTES } from './pool.js'
import { closeTasks, decodeResult, storeTasks, type Ticket } from './stored-tasks.js'
import type { Task } from './task.js'

type Answer = { results: string[] } | { error: ErrorData }

export class ClusterPool implements TaskPool {
  /** Each task has a process to itself. */
  readonly taskBytes = TASK_BYTES.most
  private readonly socket: Socket
  private readonly answers: AsyncIterator<string>

  constructor(
    descriptor: number,
    readonly workers: number,
  ) {
    this.socket = new Socket({ fd: descriptor })
    const lines = createInterface({ input: this.socket })
    // However the scheduler goes, it shows as the end of its answers.
    lines.on('error', () => {})
    this.socket.on('error', () => {}).on('close', () => lines.close())
    this.answers = lines[Symbol.asyncIterator]()
  }

  get isLost(): boolean {
    return !this.socket.readable
  }

  async warmUp(): Promise<void> {}

  async run(tasks: Task[], bytes: number, onProgress: (done: number) => void): Promise<WrittenSegment[]> {
    if (bytes < THREAD_BYTES) return runHere(tasks, onProgress)
    const [{ index, time }] = tasks
    const storage = openStorage(index)
    const written = await this.schedule(await storeTasks(storage, tasks)).catch(async (error) => {
      // The task's error says more than a second one would, and a later run removes what is left.
      await closeTasks(storage, time, []).catch(() => {})
      throw error
    })
    await closeTasks(storage, time, written)
    return written
  }

  async close(): Promise<void> {
    this.socket.destroy()
  }

  private async schedule(tickets: Ticket[]): Promise<WrittenSegment[]> {
    this.socket.write(`${JSON.stringify(tickets)}\n`)
    const line = await this.answers.next().catch(() => undefined)
    if (!line || line.done)
      throw new LakesearchError('unavailable', 'The Spark driver has ended. Submit the job again.')
    const answer: Answer = JSON.parse(line.value)
    if ('error' in answer) throw fromErrorData(answer.error)
    if (answer.results.length === tickets.length) return answer.results.flatMap(decodeResult)
    throw new LakesearchError('unavailable', 'Spark did not give a result for every task. Submit the job again.')
  }
}
