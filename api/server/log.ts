// The log is JSON Lines on standard error. If nothing takes them, lines are dropped, and the service still answers and stops.
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import pino from 'pino'

/** How long a full pipe is waited for before that counts as a failure. Waiting keeps the process alive. */
const STALL_MS = 1000

let wroteAt = performance.now()
let isFailing = false

const destination = pino.destination({
  // Opening `process.stderr` makes a pipe non-blocking. A process cannot end while one of its writes is blocked.
  dest: process.stderr.fd,
  sync: false,
  minLength: 8192,
  maxLength: 4 << 20,
  periodicFlush: 200,
  retryEAGAIN: () => performance.now() - wroteAt < STALL_MS,
})

// Unheard, an error such as a full disk would end the process. The lines are kept, and tried again at the next flush.
destination.on('error', () => {
  isFailing = true
})
destination.on('write', () => {
  isFailing = false
  wroteAt = performance.now()
})

// At exit pino repeats a failing write without end, so the last lines are tried before then, and given up if that fails.
process.once('beforeExit', () => destination.flush())
process.prependListener('exit', () => {
  try {
    if (!isFailing) destination.flushSync()
  } catch {
    // The pipe has filled since.
  }
  destination.destroy()
})

export const logger = pino({ base: { pid: process.pid }, formatters: { level: (level) => ({ level }) } }, destination)

/** Adds another process's log to this one. */
export function relayLog(input: Readable): void {
  createInterface({ input }).on('line', (line) => destination.write(`${line}\n`))
}
