// usage: measure.mjs DOCS poll [FILES] | latency [ROWS IN THE TABLE] | memory [MB,MB...] [csv|json]
import { equal, ok } from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { ingest, openIndex, updateIndex } from 'lakesearch'
import { CLI, job, median, rounded, timeEach } from '../common.mjs'

const [POLL_MS, IDLE_MS, DROPS] = [500, 10_000, 40]
const [docs, part, ...options] = process.argv.slice(2)
const folder = mkdtempSync(join(tmpdir(), 'formats-'))
const [incoming, table, index] = ['incoming', 'table', 'index'].map((name) => join(folder, name))

/** The documents over and over, under new keys, in pieces of text, while `goesOn` says so. */
async function* documents(spell, goesOn) {
  for (let [count, bytes, text] = [0, 0, '']; ; ) {
    for await (const line of createInterface({ input: createReadStream(docs) })) {
      if (!goesOn(count, bytes)) return yield text
      const row = spell({ ...JSON.parse(line), _id: `${count++}` })
      bytes += Buffer.byteLength(row) + 1
      text += `${row}\n`
      if (text.length < 1 << 20) continue
      yield text
      text = ''
    }
  }
}

async function poll(files = 100_000) {
  for (let n = 0; n < files; n++) writeFileSync(join(incoming, `${n}.json`), `{"_id":"${n}"}\n`)
  await ingest(incoming, table)
  const [again] = await timeEach([0], async () => equal((await ingest(incoming, table)).unchangedFiles, Number(files)))
  const stop = new AbortController()
  const watching = ingest(incoming, table, { trigger: `${POLL_MS}ms`, signal: stop.signal })
  await sleep(again * 1000 + 4000)
  const before = process.cpuUsage()
  await sleep(IDLE_MS)
  const { user, system } = process.cpuUsage(before)
  stop.abort()
  equal((await watching).files, 0)
  console.table({
    [`${files} files, none new`]: {
      'a new run, s': rounded(again),
      "a watcher's poll, CPU ms": rounded((user + system) / 1000 / (IDLE_MS / POLL_MS)),
    },
  })
}

async function latency(rows = 100_000) {
  await writeFile(
    join(incoming, 'start.json'),
    documents(JSON.stringify, (count) => count < rows),
  )
  await ingest(incoming, table)
  await updateIndex(table, index, { fields: 'title,text' })
  const watchers = [
    ['ingest', incoming, '--to', table],
    ['index', table, '--to', index],
  ].map((args) => spawn(process.execPath, [CLI, ...args, '--watch'], { stdio: ['ignore', 'ignore', 'inherit'] }))
  const exits = watchers.map((child) => once(child, 'exit'))
  const reader = await openIndex(index)
  try {
    const seconds = []
    for (let n = 0; n <= DROPS; n++) {
      const word = `dropped${n}x`
      const waits = await timeEach([word], async () => {
        writeFileSync(join(incoming, `${word}.json`), JSON.stringify({ _id: word, text: word }))
        while ((await reader.search(word)).total === 0) {
          ok(watchers.every(({ exitCode }) => exitCode === null))
          await sleep(10)
        }
      })
      // The first waits for the watchers to start.
      if (n > 0) seconds.push(...waits)
      // Searches go on, so a drop comes at any time between two of the reader's looks for commits.
      for (const end = performance.now() + 500 + Math.random() * 1000; performance.now() < end; await sleep(10))
        await reader.search(word)
    }
    console.table({
      [`from a drop to a hit, among ${rows} rows`]: {
        'median s': rounded(median(seconds)),
        'worst s': rounded(Math.max(...seconds)),
      },
    })
  } finally {
    for (const child of watchers) child.kill()
    await Promise.all([...exits, reader.close()])
  }
}

async function memory(sizes = '400,4000', format = 'json') {
  const asCsv = (row) =>
    Object.values(row)
      .map((cell) => `"${cell.replaceAll('"', '""')}"`)
      .join()
  const results = {}
  for (const size of sizes.split(',')) {
    const path = join(incoming, `documents.${format}`)
    await writeFile(path, format === 'csv' ? '_id,title,text,source\n' : '')
    await writeFile(
      path,
      documents(format === 'csv' ? asCsv : JSON.stringify, (_, bytes) => bytes < size * 1e6),
      { flag: 'a' },
    )
    results[`${size} MB of ${format}`] = await job('ingest', path, '--to', table)
    rmSync(table, { recursive: true })
  }
  console.table(results)
}

try {
  mkdirSync(incoming)
  await { poll, latency, memory }[part](...options)
} finally {
  rmSync(folder, { recursive: true })
}
