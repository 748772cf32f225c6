// usage: node updates.mjs DOCS [--documents N] [--only queries|runs] [--runs 100] [--seconds 3] [--keep FOLDER]
// `runs`: an index run for 1,000 changed documents, beside a full build.
// `queries`: searching after many runs that together update a tenth of the documents, beside a merged index.
// --seconds is the time for each figure of the queries. --keep leaves `table`, `updated` and `merged` in a new folder.
import { equal, ok } from 'node:assert/strict'
import { cpSync, createReadStream, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { ingest, updateIndex } from 'lakesearch'
import {
  copyFirst,
  job,
  lines,
  mean,
  median,
  printHead,
  printRow,
  QUERIES,
  rounded,
  timeEach,
  workFolder,
} from './common.mjs'
import { checkEqual, printTimes, SETTINGS, timeQueries } from './two-indexes.mjs'

const { values, positionals } = parseArgs({
  options: {
    documents: { type: 'string', default: 'Infinity' },
    only: { type: 'string' },
    runs: { type: 'string', default: '100' },
    seconds: { type: 'string', default: '3' },
    keep: { type: 'string' },
  },
  allowPositionals: true,
})
ok([undefined, 'queries', 'runs'].includes(values.only), '--only takes queries or runs.')
const CHANGES = 1000
const ROUNDS = 3
const folder = workFolder(values.keep)

async function corpusOf(limit, name) {
  const file = join(folder, name)
  return { file, count: await copyFirst(limit, positionals[0], file) }
}

/** Writes `batches` files, each with new versions of `size` random documents. No document is in two. */
async function writeChanges({ file, count }, batches, size) {
  const batchOf = new Map()
  for (let seed = 1; batchOf.size < batches * size; ) {
    seed = (seed * 48271) % 0x7fffffff
    if (!batchOf.has(seed % count)) batchOf.set(seed % count, batchOf.size % batches)
  }
  const texts = Array(batches).fill('')
  let number = 0
  for await (const line of lines(createReadStream(file))) {
    const batch = batchOf.get(number++)
    if (batch === undefined) continue
    const row = JSON.parse(line)
    texts[batch] += `${JSON.stringify({ ...row, text: `${row.text} Revised.` })}\n`
  }
  return texts.map((text, batch) => {
    const path = join(folder, `changes-${batch}.jsonl`)
    writeFileSync(path, text)
    return path
  })
}

/** The command and the library each keep an index of their own. */
async function measureRuns(corpus, tableType) {
  const scratch = join(folder, 'runs')
  const [table, byCommand, byLibrary] = ['table', 'command', 'library'].map((name) => join(scratch, name))
  const size = Math.min(CHANGES, Math.floor(corpus.count / ROUNDS))
  const flags = Object.entries(SETTINGS).map(([name, value]) => `--${name}=${value}`)
  async function indexBoth(expected) {
    const { seconds: command } = await job('index', table, '--to', byCommand, ...flags)
    const [library] = await timeEach([byLibrary], async (index) => {
      const { inserted, updated } = await updateIndex(table, index, SETTINGS)
      equal(inserted + updated, expected)
    })
    return { command, library }
  }
  await ingest(corpus.file, table, { tableType })
  const build = await indexBoth(corpus.count)
  const runs = []
  for (const changes of await writeChanges(corpus, ROUNDS, size)) {
    await ingest(changes, table)
    runs.push(await indexBoth(size))
  }
  for (const way of ['command', 'library']) {
    const run = median(runs.map((seconds) => seconds[way]))
    printRow(`${tableType}, ${way}`, corpus.count, size, ...[build[way], run, run / build[way]].map(rounded))
  }
  rmSync(scratch, { recursive: true })
}

async function measureQueries(corpus, runs) {
  const [table, updated, merged] = ['table', 'updated', 'merged'].map((name) => join(folder, name))
  const size = Math.ceil(corpus.count / 10 / runs)
  await ingest(corpus.file, table, { tableType: 'mor' })
  let last = await updateIndex(table, updated, SETTINGS)
  const [loads, indexings] = [[], []]
  for (const changes of await writeChanges(corpus, runs, size)) {
    loads.push(...(await timeEach([changes], (file) => ingest(file, table))))
    const began = performance.now()
    last = await updateIndex(table, updated)
    indexings.push((performance.now() - began) / 1000)
    equal(last.updated, size)
    if (loads.length % 10 === 0) console.error(`run ${loads.length} of ${runs}: ${last.segments} segment(s)`)
  }
  cpSync(updated, merged, { recursive: true })
  const { segments } = await updateIndex(table, merged, { merge: true })
  await checkEqual([updated, merged], QUERIES)

  console.log(
    `${runs} runs of ${size} updates to ${corpus.count} documents, merge-on-read. Both indexes give equal results.\n`,
  )
  printHead('Seconds a run, with compaction and merges', 'Median', 'Mean', 'Most')
  for (const [name, seconds] of Object.entries({ ingest: loads, index: indexings }))
    printRow(name, ...[median(seconds), mean(seconds), Math.max(...seconds)].map(rounded))
  console.log('')
  printHead('', 'After the runs', 'Merged', 'Ratio')
  printRow('Segments', last.segments, segments, '')
  for (const mode of ['ids', 'documents'])
    printTimes(`Top 10 ${mode}`, ...[updated, merged].map((index) => timeQueries(index, mode, values.seconds)))
}

const all = await corpusOf(Number(values.documents), 'docs.jsonl')
if (values.only !== 'queries') {
  printHead('Table and interface', 'Documents', 'Changed', 'Full build, s', `Run, median s of ${ROUNDS}`, 'Run / build')
  await measureRuns(all, 'cow')
  await measureRuns(all, 'mor')
  await measureRuns(await corpusOf(Math.ceil(all.count / 10), 'tenth.jsonl'), 'mor')
  console.log('')
}
if (values.only !== 'runs') await measureQueries(all, Number(values.runs))
