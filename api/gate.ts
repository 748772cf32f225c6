// Searches hold the event loop, so waiting requests would pile up unseen in the system's sockets. When the loop has been busy
// for a while, the gate pauses to let them in, and refuses those that wait too long.
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises'
import { LakesearchError } from '../src/errors.js'
import { MAX_HTTP_PENDING, MAX_HTTP_WAIT_MS } from '../src/limits.js'

const SLICE_MS = 100
const PAUSE_MS = 2

interface Waiter {
  since: number
  resolve: () => void
  reject: (error: Error) => void
}

const overloaded = () =>
  new LakesearchError('overloaded', 'The service has more requests than it can answer. Try again in a second.')

/** Pauses until the loop has had nothing to do. It accepts one connection a turn, so a backlog of them takes a while. */
async function letIn(): Promise<void> {
  const began = performance.now()
  const { idleTime } = performance.nodeTiming
  do await sleep(PAUSE_MS)
  while (performance.nodeTiming.idleTime - idleTime < PAUSE_MS / 8 && performance.now() - began < SLICE_MS)
}

export class Gate {
  private readonly queue: Waiter[] = []
  private pending = 0
  private idleMs = 0
  private busySince = 0

  constructor(
    private readonly maxPending = MAX_HTTP_PENDING,
    private readonly maxWaitMs = MAX_HTTP_WAIT_MS,
  ) {}

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.pending >= this.maxPending) throw overloaded()
    this.pending++
    try {
      if (this.queue.length > 0 || this.isBusy()) await this.wait()
      return await work()
    } finally {
      this.pending--
    }
  }

  private isBusy(): boolean {
    const now = performance.now()
    const { idleTime } = performance.nodeTiming
    if (idleTime > this.idleMs + PAUSE_MS / 2) {
      this.idleMs = idleTime
      this.busySince = now
    }
    return now - this.busySince > SLICE_MS
  }

  private wait(): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.queue.push({ since: performance.now(), resolve, reject }) === 1) this.drain()
    })
  }

  private async drain(): Promise<void> {
    const { queue } = this
    do {
      await letIn()
      this.busySince = performance.now()
      while (queue.length > 0 && performance.now() - this.busySince <= SLICE_MS) {
        if (performance.now() - queue[0].since > this.maxWaitMs) queue[0].reject(overloaded())
        else queue[0].resolve()
        // It stays in the queue while it runs, so that no second `drain` begins.
        await turn()
        queue.shift()
      }
    } while (queue.length > 0)
  }
}
