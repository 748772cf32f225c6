import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { openIndex } from '../../src/index.js'
import { expectPage, plainIndex } from '../support/plain-search.js'
import { checkSound, storedRows } from './checks.js'

export const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')

/** Starts a command. `ended` gives its status, or the signal that killed it. Its output waits for a reader. */
export function start(...args) {
  const child = spawn(process.execPath, [CLI, ...args])
  const run = { child, stderr: '', ended: once(child, 'exit').then(([status, signal]) => signal ?? status) }
  child.stderr.on('data', (text) => {
    run.stderr += text
  })
  onTestFinished(() => child.kill('SIGKILL'))
  return run
}

/** The output of a command that must succeed. */
export async function outputOf(run) {
  const [pieces, status] = await Promise.all([run.child.stdout.toArray(), run.ended])
  expect(status, run.stderr).toBe(0)
  return String(Buffer.concat(pieces))
}

export const numbered = (from, to, word) =>
  Array.from({ length: to - from }, (_, i) => ({
    _id: `k${from + i}`,
    part: `p${(from + i) % 4}`,
    text: `${word} river w${(from + i) % 7}`,
  }))

export const texts = (rows) => rows.map(({ _id, text }) => `${_id} ${text}`).sort()

export async function expectRightSearch(table, location, options) {
  await checkSound(location)
  const plain = await plainIndex(await storedRows(table), { text: 1 })
  const index = await openIndex(location, options)
  const page = { limit: 20, count: true }
  for (const query of ['river', 'w1 first', '"second river"'])
    expectPage(await index.search(query, page), plain(query), page, query)
  await index.close()
}
