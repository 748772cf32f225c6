// usage: node summary.mjs REPORT.json [--chart FILE.svg]
// One Markdown table, and a chart of it, from the output of `compare --json`.
import { readFileSync, writeFileSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { printHead, printRow } from '../common.mjs'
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

const FIGURES = {
  'Load and index, s': 'build_all_cores/load+index/wall_s',
  'Index, MB': 'size/index_before_merge/mb',
  'Start to first answer, ms': 'start/first_answer/ms',
  'Top 10, warm, µs': 'warm:top10/all/mean_us',
  'First use, µs': 'first_pass:top10/all/mean_us',
  'With documents, µs': 'warm:top10+documents/all/mean_us',
}

function label(value, isPartial) {
  if (value === null) return 'in memory'
  return `${isPartial ? '~' : ''}${value.toLocaleString('en', { maximumSignificantDigits: 3 })}`
}

const columns = Object.entries(FIGURES).map(([title, key]) => {
  const { values, partial } = report.figures[key]
  return {
    title,
    values: engines.map((engine) => values[engine]),
    labels: engines.map((engine) => label(values[engine], partial.includes(engine))),
  }
})
const names = engines.map((engine) => NAMES[engine])
const hasPartial = Object.values(FIGURES).some((key) => report.figures[key].partial.length > 0)
const caption = `${report.documents.toLocaleString('en')} documents, ${report.cores} cores, means of ${report.queries.length} queries${hasPartial ? '; ~ of those that the engine could express and had time for' : ''}.`

printHead('', ...columns.map(({ title }) => title))
for (const [row, name] of names.entries()) printRow(name, ...columns.map(({ labels }) => labels[row]))
console.log(`\n${caption}`)
for (const engine of Object.keys(report.errors)) console.log(`${NAMES[engine]} failed, and is left out.`)
if (values.chart) writeFileSync(values.chart, chart({ names, marked: NAMES.lakesearch, columns, caption }))
