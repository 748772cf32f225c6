// usage: node summary.mjs REPORT.json [--chart FILE.svg]
// One Markdown table, and a chart of it, from the output of `compare --json`.
import { readFileSync, writeFileSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { mean, printHead, printRow } from '../common.mjs'
import { chart } from './chart.mjs'

const NAMES = {
  lakesearch: 'lakesearch',
  lucene: 'Lucene',
  tantivy: 'Tantivy',
  lancedb: 'LanceDB',
  sqlite: 'SQLite FTS5',
  duckdb: 'DuckDB',
  minisearch: 'MiniSearch',
  orama: 'Orama',
}

const { values, positionals } = parseArgs({ options: { chart: { type: 'string' } }, allowPositionals: true })
const report = JSON.parse(readFileSync(positionals[0], 'utf8'))
const engines = Object.keys(NAMES).filter((engine) => engine in report.engines)

const TIMES = {
  'Top 10, warm, µs': (engine) => report.engines[engine].warm_us.ids,
  'First use, µs': (engine) => report.engines[engine].first_pass_us.ids,
  'With documents, µs': (engine) => report.engines[engine].warm_us.documents,
}
const lists = Object.values(TIMES).flatMap((timesOf) => engines.map(timesOf))
/** The queries that every engine could express and had time for. */
const shared = [...report.queries.keys()].filter((number) => lists.every((times) => times[number] !== null))

const figure = (title, key) => ({ title, values: engines.map((engine) => report.figures[key].values[engine]) })
const columns = [
  figure('Load and index, s', 'build_all_cores/load+index/wall_s'),
  figure('Index, MB', 'size/index_before_merge/mb'),
  figure('Start to first answer, ms', 'start/first_answer/ms'),
  ...Object.entries(TIMES).map(([title, timesOf]) => ({
    title,
    values: engines.map((engine) => mean(shared.map((number) => timesOf(engine)[number]))),
  })),
]

const format = (value) => (value === null ? 'in memory' : value.toLocaleString('en', { maximumSignificantDigits: 3 }))
const names = engines.map((engine) => NAMES[engine])
const caption = `${report.documents.toLocaleString('en')} documents, ${report.cores} cores. Times are means over the ${shared.length} of ${report.queries.length} queries that every engine ran.`

printHead('', ...columns.map(({ title }) => title))
for (const [row, name] of names.entries()) printRow(name, ...columns.map(({ values }) => format(values[row])))
console.log(`\n${caption}`)
for (const engine of Object.keys(report.errors)) console.log(`${NAMES[engine]} failed, and is left out.`)
if (values.chart) writeFileSync(values.chart, chart({ names, marked: NAMES.lakesearch, columns, format, caption }))
