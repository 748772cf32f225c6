import type { Command } from 'commander'
import { LakesearchError } from '../errors.js'
import type { Where } from '../hudi/read/filter.js'
import { type JsonFlag, repeated, withExamples, withJson } from './options.js'
import { observer, print, printAll, printJsonLines } from './output.js'
import { describeTable } from './table-info.js'
import { addTableServices, tableCommand, withTable } from './table-services.js'

interface ReadFlags extends JsonFlag {
  asOf?: string
  columns?: string
  where?: string[]
}

const COMPARISONS: Record<string, string> = { '=': 'eq', '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' }

const withSnapshot = (command: Command): Command =>
  command
    .option('--as-of <instant>', 'an earlier snapshot, by instant or time')
    .option('--columns <names>', 'only these columns')

const readOptions = ({ asOf, columns }: ReadFlags) => ({
  asOf,
  columns: columns?.split(',').map((name) => name.trim()),
})

export function addTable(program: Command): void {
  const table = program.command('table').description('read a Hudi table, or run its table services')
  withExamples(table, 'table info lake/documents', 'table help read')

  const info = tableCommand(table, 'info', "show a table's columns, partitions, file sizes and timeline")
  withExamples(withJson(info), 'table info lake/documents').action((location: string, { json }: JsonFlag) =>
    withTable(location, {}, async (opened) => print(await opened.info(), json, describeTable)),
  )

  const read = withSnapshot(tableCommand(table, 'read', 'print the rows as JSON Lines')).option(
    '--where <condition>',
    'such as country=IN or price>=10; may be repeated',
    repeated,
  )
  withExamples(withJson(read), "table read lake/documents --where 'year>=1900' --columns _id,title").action(
    (location: string, flags: ReadFlags) =>
      withTable(location, {}, async (opened) => {
        const options = { ...readOptions(flags), where: parseWhere(flags.where ?? []) }
        await printJsonLines(opened.readJsonLines(options), flags.json)
      }),
  )

  const get = tableCommand(table, 'get', 'print the rows of some record keys as JSON Lines').argument(
    '<key...>',
    "the key column's value or, with several key columns, such as country:IN,id:7",
  )
  withExamples(withJson(withSnapshot(get)), 'table get lake/documents rye-bread --columns title').action(
    (location: string, keys: string[], flags: ReadFlags) =>
      withTable(location, {}, async (opened) => {
        const rows = await opened.get(keys, readOptions(flags))
        await printAll([rows], flags.json)
        if (rows.length < new Set(keys).size) observer.onWarning(`Found ${rows.length} of ${new Set(keys).size} keys.`)
      }),
  )

  const changes = tableCommand(table, 'changes', 'print each insert, update and delete as JSON Lines').requiredOption(
    '--since <instant>',
    'a commit, a time, or earliest',
  )
  withExamples(withJson(changes), 'table changes lake/documents --since earliest').action(
    (location: string, { since, json }: JsonFlag & { since: string }) =>
      withTable(location, {}, async (opened) => {
        async function* batches() {
          for await (const change of opened.changes({ since })) yield [change]
        }
        await printAll(batches(), json)
      }),
  )
  addTableServices(table)
}

function parseWhere(conditions: string[]): Where {
  const where = new Map<string, Record<string, string>>()
  for (const condition of conditions) {
    const [, column, comparison, value] = /^\s*(\w+)\s*(<=|>=|=|<|>)\s*(.*)$/s.exec(condition) ?? []
    if (!column || where.get(column)?.[COMPARISONS[comparison]] !== undefined) {
      throw new LakesearchError(
        'usage',
        `--where ${condition} is not a condition, or repeats one. Give a column, one of = < <= > >=, and a value.`,
      )
    }
    where.set(column, { ...where.get(column), [COMPARISONS[comparison]]: value })
  }
  return Object.fromEntries(where)
}
