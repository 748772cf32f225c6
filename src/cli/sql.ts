import type { Command } from 'commander'
import { sum } from '../collections.js'
import { LakesearchError } from '../errors.js'
import { toJson } from '../formats/json.js'
import type { Value } from '../formats/types.js'
import type { SqlBatch } from '../sql/query.js'
import { type JsonFlag, repeated, stopSignal, withExamples, withJson } from './options.js'
import { count, observer, printAll, printable, write } from './output.js'

/** A terminal shows this many rows, and no column narrower than this unless its values are. */
const SHOWN_ROWS = 1000
const MIN_WIDTH = 12
const GAP = '  '
const NUMBER = /^(int|long|float|double|decimal)/

export function addSql(program: Command): void {
  const command = program
    .command('sql')
    .description('query tables and indexes with SQL')
    .argument('<query>', "a SELECT statement in DuckDB's dialect")
    .option('--table <name=location>', 'a table or an index, and its name in the query; may be repeated', repeated)
  withExamples(
    withJson(command),
    "sql 'SELECT count(*) FROM documents' --table documents=lake/documents",
    `sql "SELECT explode(document_ids) AS id FROM words WHERE keyword = 'bread'" --table words=lake/index`,
  ).action(async (query: string, { table = [], json }: JsonFlag & { table?: string[] }) => {
    const tables = parseTables(table)
    const { sqlBatches } = await import('../sql/query.js')
    // Stopping in good order removes the temporary files.
    const stop = new AbortController()
    stopSignal().addEventListener('abort', () => stop.abort(new Error('The query was stopped.')))
    const batches = sqlBatches(query, { tables, onWarning: observer.onWarning, signal: stop.signal })
    if (json || !process.stdout.isTTY) await printAll(rowsOf(batches), json)
    else await write(`${(await drawTable(batches, process.stdout.columns || 120)).join('\n')}\n`)
  })
}

function parseTables(pairs: string[]): Record<string, string> {
  const tables = new Map<string, string>()
  for (const pair of pairs) {
    const [, name, location] = /^([^=/\\]+)=(.+)$/s.exec(pair) ?? []
    if (!name)
      throw new LakesearchError('usage', `--table ${pair} is not NAME=LOCATION, such as documents=lake/documents.`)
    if (tables.has(name)) throw new LakesearchError('usage', `Two tables are named ${name}. Rename one.`)
    tables.set(name, location)
  }
  return Object.fromEntries(tables)
}

async function* rowsOf(batches: AsyncIterable<SqlBatch>): AsyncGenerator<unknown[]> {
  for await (const { rows } of batches) yield rows
}

/** The lines of a table. Its widest columns of text are cut until it fits `width`; numbers never are. */
export async function drawTable(batches: AsyncIterable<SqlBatch>, width: number): Promise<string[]> {
  const shown: SqlBatch = { columns: [], total: 0, rows: [] }
  for await (const { rows, ...result } of batches) {
    Object.assign(shown, result)
    shown.rows.push(...rows.slice(0, SHOWN_ROWS - shown.rows.length))
    if (shown.rows.length === SHOWN_ROWS) break
  }
  const { rows, total } = shown
  const columns = shown.columns.map(({ name, type }) => {
    const isNumber = NUMBER.test(type)
    const cells = [name, ...rows.map((row) => textOf(row[name]))].map((text) => [
      ...printable(text).slice(0, 2 * width + 80),
    ])
    return { cells, isNumber, width: Math.max(...cells.map(({ length }) => length)) }
  })
  let excess = sum(columns, (column) => column.width + GAP.length) - GAP.length - width
  const cuttable = columns.filter(({ isNumber }) => !isNumber)
  for (; excess > 0; excess--) {
    const [widest] = cuttable.sort((a, b) => b.width - a.width)
    if (!widest || widest.width <= MIN_WIDTH) break
    widest.width--
  }
  const line = (row: number) =>
    columns.map(({ cells, isNumber, width }) => {
      const cell = cells[row].length > width ? [...cells[row].slice(0, width - 1), '…'] : cells[row]
      const padding = ' '.repeat(width - cell.length)
      return isNumber ? padding + cell.join('') : cell.join('') + padding
    })
  const lines = [line(0), columns.map(({ width }) => '─'.repeat(width)), ...rows.map((_, row) => line(row + 1))]
  const rest =
    total > rows.length ? `, of which ${rows.length.toLocaleString('en')} are shown. --json prints them all.` : ''
  return [...lines.map((cells) => cells.join(GAP).trimEnd()), `${count(total, 'row')}${rest}`]
}

function textOf(value: Value): string {
  if (value === null) return 'NULL'
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64')
  return typeof value === 'object' ? toJson(value) : String(value)
}
