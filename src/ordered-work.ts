import { setImmediate as nextTurn } from 'node:timers/promises'
import { awaitedLater } from './collections.js'

/** Tasks that are lent to threads while those have room and otherwise done here, and whose results are taken in order. */
export class OrderedWork<Result> {
  private readonly tasks: { result: Result | Promise<Result>; isDone: boolean }[] = []
  private lent = 0

  /** `room` is how many the threads take at once. */
  constructor(private readonly room: number) {}

  get length(): number {
    return this.tasks.length
  }

  get canLend(): boolean {
    return this.lent < this.room
  }

  /** Whether to `take` before the next task is added. */
  get isDue(): boolean {
    return this.tasks.length >= this.room * 2 || this.tasks[0]?.isDone === true
  }

  /** Takes the promise of a task that was lent, or a result. It lets the threads' answers in. */
  async add(result: Result | Promise<Result>): Promise<void> {
    const task = { result, isDone: !(result instanceof Promise) }
    this.tasks.push(task)
    if (result instanceof Promise) {
      this.lent++
      awaitedLater(
        result.finally(() => {
          this.lent--
          task.isDone = true
        }),
      )
    }
    await nextTurn()
  }

  /** The oldest result. There must be one. */
  async take(): Promise<Result> {
    return this.tasks.splice(0, 1)[0].result
  }
}
