import { ok } from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'

export const CLI = join(import.meta.dirname, '../dist/lib/cli.js')
/** For `node --import`: the last line on standard error is the peak memory in kB. `maxRSS` would count the parent's. */
const REPORT_MEMORY = `data:text/javascript,${encodeURIComponent(`import { readFileSync } from 'node:fs'
  process.on('exit', () => console.error(/VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]))`)}`
export const QUERIES = readFileSync(join(import.meta.dirname, 'queries.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line).query)

/** The seconds that an action takes for each item, one at a time. */
export async function timeEach(items, action) {
  const seconds = []
  for (const item of items) {
    const began = performance.now()
    await action(item)
    seconds.push((performance.now() - began) / 1000)
  }
  return seconds
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

export const mean = (values) => values.reduce((total, value) => total + value, 0) / values.length

export const p99 = (values) => values.toSorted((a, b) => a - b)[Math.ceil(0.99 * values.length) - 1]

export const rounded = (value) => Number(value.toPrecision(3))

/** The time and the peak memory of a command. */
export async function job(...args) {
  const began = performance.now()
  const child = spawn(process.execPath, ['--import', REPORT_MEMORY, CLI, ...args], {
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const [output, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')])
  ok(status === 0, output.join(''))
  return {
    seconds: rounded((performance.now() - began) / 1000),
    'peak MB': Math.round(output.join('').trim().split('\n').at(-1) / 1024),
  }
}

export const lines = (input) => createInterface({ input, crlfDelay: Infinity })

/** Copies the first documents to a file, and says how many there were. */
export async function copyFirst(limit, docs, file) {
  let count = 0
  async function* batches() {
    let batch = []
    for await (const line of lines(createReadStream(docs))) {
      batch.push(`${line}\n`)
      if (++count >= limit) break
      if (batch.length < 1000) continue
      yield batch.join('')
      batch = []
    }
    yield batch.join('')
  }
  await writeFile(file, batches())
  return count
}

/** The folder `kept`, which must be new or empty, or else a temporary one that goes when the process ends. */
export function workFolder(kept) {
  if (kept) {
    mkdirSync(kept, { recursive: true })
    ok(readdirSync(kept).length === 0, `${kept} is not empty. Give --keep a new folder.`)
    return resolve(kept)
  }
  const folder = mkdtempSync(join(tmpdir(), 'lakesearch-bench-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`)

/** The head of a Markdown table with a column of names, and then columns of numbers. */
export function printHead(...names) {
  printRow(...names)
  printRow('---', ...names.slice(1).map(() => '--:'))
}
