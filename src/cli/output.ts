// Results go to standard output; progress and warnings go to standard error.
import { once } from 'node:events'
import { createRequire } from 'node:module'
import type { SingleBar } from 'cli-progress'
import { asBuffer } from '../bytes/sink.js'
import { escapeControls, toJson, toPrintableJson } from '../formats/json.js'
import type { Observer } from '../observer.js'

/** Into a pipe or a log, a line this often shows that long work is alive. */
const LOG_EVERY_MS = 10_000
/** Items are gathered into writes of about this many characters. */
const WRITE_LENGTH = 1 << 16

/** Keeps a document's control characters from acting on the terminal. */
export const printable = (text: string): string => text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ')

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`
}

export async function write(text: string | Uint8Array): Promise<void> {
  endProgress()
  if (!process.stdout.write(text)) await once(process.stdout, 'drain')
}

/** Prints a result as one JSON value, or as the lines that `describe` makes of it. */
export function print<T>(
  result: T,
  json: boolean | undefined,
  describe: (result: T) => string | string[],
): Promise<void> {
  return write(`${json ? toPrintableJson(result) : [describe(result)].flat().map(printable).join('\n')}\n`)
}

/** Prints items as JSON Lines or, with `json`, as one array. */
export const printAll = (batches: AsyncIterable<unknown[]> | unknown[][], json: boolean | undefined): Promise<void> =>
  printJsonLines(jsonLinesOf(batches), json)

async function* jsonLinesOf(batches: AsyncIterable<unknown[]> | unknown[][]): AsyncGenerator<Uint8Array> {
  let text = ''
  for await (const items of batches) {
    for (const item of items) text += `${toJson(item)}\n`
    if (text.length < WRITE_LENGTH) continue
    yield Buffer.from(escapeControls(text))
    text = ''
  }
  yield Buffer.from(escapeControls(text))
}

/** Each piece is whole lines. With `json` they become one array, still with an item on each line. */
export async function printJsonLines(pieces: AsyncIterable<Uint8Array>, json: boolean | undefined): Promise<void> {
  if (!json) {
    for await (const lines of pieces) await write(lines)
    return
  }
  let isEmpty = true
  for await (const lines of pieces) {
    if (lines.length === 0) continue
    // Latin-1 gives every byte back as it was, and needs no decoding.
    const items = asBuffer(lines)
      .toString('latin1', 0, lines.length - 1)
      .replaceAll('\n', ',\n')
    await write(isEmpty ? '[' : ',\n')
    await write(Buffer.from(items, 'latin1'))
    isEmpty = false
  }
  await write(isEmpty ? '[]\n' : ']\n')
}

export function columns(rows: (string | number)[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? cell.toLocaleString('en') : cell)))
  const widths = cells[0]?.map((_, i) => cells.reduce((widest, row) => Math.max(widest, row[i].length), 0))
  return cells.map((row) => `  ${row.map((cell, i) => cell.padEnd(widths[i])).join('  ')}`.trimEnd())
}

let shown: { phase: string; bar: SingleBar } | undefined
let loggedAt = performance.now()

function startBar(phase: string, done: number, total: number): SingleBar {
  // Loaded only for a terminal, and without waiting, since progress is reported synchronously.
  const progress: typeof import('cli-progress') = createRequire(import.meta.url)('cli-progress')
  const options = { format: `${phase.padEnd(10)} {bar} {percentage}%`, clearOnComplete: true, linewrap: true }
  const bar = new progress.SingleBar(options, progress.Presets.shades_classic)
  bar.start(total, done)
  return bar
}

export function endProgress(): void {
  shown?.bar.stop()
  shown = undefined
}

export const observer: Required<Observer> = {
  onProgress({ phase, done, total }) {
    if (!process.stderr.isTTY) {
      if (performance.now() - loggedAt < LOG_EVERY_MS || done === total) return
      loggedAt = performance.now()
      console.error(`${phase} ${Math.floor((100 * done) / total)}%`)
      return
    }
    if (shown?.phase !== phase) {
      endProgress()
      shown = { phase, bar: startBar(phase, done, total) }
    }
    shown.bar.update(done)
  },
  onWarning(message) {
    endProgress()
    console.error(`warning: ${printable(message)}`)
  },
}
