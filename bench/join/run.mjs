// usage: node run.mjs DOCS [--documents N] [--seconds 3] [--keep FOLDER]
// The top 10 with their documents from a table that Spark wrote with Hudi's defaults, beside one that `ingest` wrote.
// Then the same index searched by Spark SQL. --seconds is the time for each figure of the queries.
// --keep leaves `spark` and `ingest`, each with a `table` and an `index`, in a new folder.
import { equal, ok } from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { ingest, openIndex, updateIndex } from 'lakesearch'
import {
  copyFirst,
  job,
  lines,
  median,
  printHead,
  printRow,
  QUERIES,
  rounded,
  timeEach,
  workFolder,
} from '../common.mjs'
import { checkEqual, printRatio, printTimes, SETTINGS, timeQueries } from '../two-indexes.mjs'

const { values, positionals } = parseArgs({
  options: {
    documents: { type: 'string', default: 'Infinity' },
    seconds: { type: 'string', default: '3' },
    keep: { type: 'string' },
  },
  allowPositionals: true,
})
const SPARK_PYTHON = join(import.meta.dirname, '../../test/spark/spark-python')
const UNIONS = QUERIES.filter((query) => !/["+-]/.test(query))
const STARTS = 9
const CHECKED = 30

const folder = workFolder(values.keep)
const docs = join(folder, 'docs.jsonl')
const sides = ['spark', 'ingest'].map((name) => ({
  table: join(folder, name, 'table'),
  index: join(folder, name, 'index'),
}))
const [theirs, ours] = sides

const build = async ({ table, index }) => (await timeEach([table], () => updateIndex(table, index, SETTINGS)))[0]

/** The first unions that have matches: two of one keyword, and three of two. */
async function chooseForSql(location) {
  const index = await openIndex(location)
  const found = []
  for (const query of UNIONS) {
    const { total } = await index.search(query, { fields: [] })
    if (total > 0) found.push({ query, total, keywords: index.analyze(query) })
  }
  await index.close()
  return [1, 2].flatMap((length) => found.filter(({ keywords }) => keywords.length === length).slice(0, length + 1))
}

/** One session writes the table, waits while it is indexed, and searches. It has ended before lakesearch's searches are timed. */
async function runSpark() {
  const spark = spawn(SPARK_PYTHON, [join(import.meta.dirname, 'spark.py'), docs, theirs.table], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const closed = once(spark, 'close')
  const replies = lines(spark.stdout)[Symbol.asyncIterator]()
  async function reply() {
    const { value, done } = await replies.next()
    ok(!done, 'Spark ended without an answer.')
    // The JVM prints its warnings there too.
    return value.startsWith('{') ? JSON.parse(value) : reply()
  }
  try {
    ok((await reply()).written)
    const buildSeconds = await build(theirs)
    const chosen = await chooseForSql(theirs.index)
    spark.stdin.write(`${JSON.stringify({ index: theirs.index, queries: chosen.map(({ keywords }) => keywords) })}\n`)
    const { answers } = await reply()
    return { buildSeconds, searches: chosen.map((choice, number) => ({ ...choice, ...answers[number] })) }
  } finally {
    spark.stdin.end()
    await closed
  }
}

async function newProcessMs({ index }) {
  const seconds = []
  for (const query of UNIONS.slice(0, STARTS)) seconds.push((await job('search', index, query, '--no-count')).seconds)
  return median(seconds) * 1000
}

const count = await copyFirst(Number(values.documents), positionals[0], docs)
const { buildSeconds, searches } = await runSpark()
for (const { query, rows, total } of searches)
  equal(rows, total, `Spark finds ${rows} rows for "${query}", not ${total}.`)
await ingest(docs, ours.table)

console.log(`${count} documents.\n`)
printHead('', "Spark's table", "`ingest`'s table", 'Ratio')
printRatio('Indexing, s', buildSeconds, await build(ours))
await checkEqual([theirs.index, ours.index], QUERIES.slice(0, CHECKED))
printRatio('A new process, median ms', await newProcessMs(theirs), await newProcessMs(ours))
const times = sides.map(({ index }) => timeQueries(index, 'documents', values.seconds))
printTimes('Top 10 documents', ...times)

console.log("\nOn Spark's table. Spark SQL returns every match, unranked; lakesearch ranks them and returns ten.\n")
printHead('Query', 'Matches', 'Spark SQL, ms', 'lakesearch, first use, ms', 'Warm, ms')
for (const { query, rows, seconds } of searches) {
  const ms = ['first', 'warm'].map((phase) => times[0][phase][QUERIES.indexOf(query)] / 1000)
  printRow(query, rows, ...[seconds * 1000, ...ms].map(rounded))
}
