// Puts the records of one run in order. A run that is offered to a thread is sorted by whichever thread claims it first.
import { asBuffer, ByteSink, u32At } from '../bytes/sink.js'
import { sortStrings } from '../bytes/sort.js'
import { ByteStrings } from '../bytes/strings.js'
import { HEADER } from './sorted-runs.js'

const [OFFERED, CLAIMED, SORTED] = [0, 1, 2]
/** A sort takes a fraction of a second, so after these its thread has died. */
const MAX_WAIT_SECONDS = 120

/** All in shared memory. */
export interface RunTask {
  records: Uint8Array
  count: number
  /** Gets the records in order. */
  sorted: Uint8Array
  state: Int32Array
}

/** Sorts the keys of `count` records, and returns what appends the records in that order. */
export function sortRun(records: Buffer, count: number): (sink: ByteSink) => void {
  const [starts, ends] = [new Int32Array(count), new Int32Array(count)]
  for (let i = 0, at = 0; i < count; i++) {
    starts[i] = at + HEADER
    ends[i] = starts[i] + u32At(records, at)
    at = ends[i] + u32At(records, at + 4)
  }
  const order = sortStrings(new ByteStrings(records, starts, ends))
  return (sink) => {
    for (let i = 0; i < count; i++) {
      const start = starts[order[i]]
      sink.raw(records, start - HEADER, ends[order[i]] + u32At(records, start - 4))
    }
  }
}

export function sortUnlessClaimed({ records, count, sorted, state }: RunTask): void {
  if (Atomics.compareExchange(state, 0, OFFERED, CLAIMED) !== OFFERED) return
  let outcome = OFFERED
  try {
    sortRun(asBuffer(records), count)(new ByteSink(asBuffer(sorted)))
    outcome = SORTED
  } finally {
    Atomics.store(state, 0, outcome)
    Atomics.notify(state, 0)
  }
}

/** Sorts the run here or, if a thread has begun to, blocks until that is done. */
export function finishSorting(task: RunTask): void {
  for (let seconds = 0; seconds < MAX_WAIT_SECONDS; seconds++) {
    sortUnlessClaimed(task)
    Atomics.wait(task.state, 0, CLAIMED, 1000)
    if (Atomics.load(task.state, 0) === SORTED) return
  }
  throw new Error('A thread that was sorting rows has stopped')
}
