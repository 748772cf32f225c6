import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { onTestFinished } from 'vitest'
import { createTable, openIndex, updateIndex } from '../../src/index.js'
import { scratch } from './files.js'

const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')

export const FOUR = [
  { _id: '1', text: 'I like to eat broccoli and bananas.' },
  { _id: '2', text: 'I ate a banana and spinach smoothie for breakfast.' },
  { _id: '3', text: 'I eat a pizza' },
  { _id: '4', text: 'i had coffee ' },
]

export const texts = (...list) => list.map((text, i) => ({ _id: String(i + 1), text }))

/** A table of the rows and its index, open until the test ends. */
export async function lake(rows, indexOptions = {}, tableOptions = {}, openOptions = {}) {
  const folder = scratch()
  const [tablePath, indexPath] = [join(folder, 'documents'), join(folder, 'inverted_index')]
  const table = await createTable(tablePath, tableOptions)
  await table.upsert(rows)
  await updateIndex(tablePath, indexPath, indexOptions)
  const index = await openIndex(indexPath, openOptions)
  onTestFinished(() => Promise.all([index.close(), table.close()]))
  return {
    folder,
    tablePath,
    indexPath,
    table,
    index,
    async update(options) {
      const result = await updateIndex(tablePath, indexPath, options)
      await index.refresh()
      return result
    },
    ids: async (query, options) => (await index.search(query, { limit: 1000, ...options })).hits.map(({ id }) => id),
  }
}

export function cli(args, env = {}) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [CLI, ...args],
      { env: { ...process.env, ...env }, maxBuffer: 1 << 28 },
      (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
    )
  })
}

/** A command that keeps running, until the test ends at the latest. */
export function background(args, env = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...process.env, ...env } })
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const exited = once(child, 'close')
  let stderr = ''
  child.stderr.on('data', (text) => {
    stderr += text
  })
  onTestFinished(() => child.kill('SIGKILL'))
  return {
    stderr: () => stderr,
    /** The next line of its output that matches. */
    async line(pattern) {
      for (let next = await lines.next(); !next.done; next = await lines.next())
        if (pattern.test(next.value)) return next.value.match(pattern)
      throw new Error(`It ended without printing ${pattern}: ${stderr}`)
    },
    async stop(signal = 'SIGTERM') {
      child.kill(signal)
      return (await exited)[0]
    },
  }
}
