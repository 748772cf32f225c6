// DuckDB's parse tree, as `json_serialize_sql` gives it. Only the parts that we look at have types.
import { LakesearchError } from '../errors.js'
import type { Database } from './database.js'

export interface Expression {
  class: string
  type: string
  alias: string
  column_names?: string[]
  function_name?: string
  schema?: string
  qualified_name?: { path: string[] }
  arguments?: { name: string; expression: Expression }[]
  distinct?: boolean
  export_state?: boolean
  filter?: Expression | null
  literal?: { kind: string; text: string }
  left?: Expression
  right?: Expression
  lhs?: Expression
  input?: Expression
  lower?: Expression
  upper?: Expression
  child?: Expression | null
  children?: Expression[]
  relation_name?: string
  exclude_list?: string[]
  type_expr?: { type_name: string; children: unknown[] }
  subquery?: { node: Query }
  subquery_type?: string
  comparison_type?: string
  case_checks?: { then_expr: Expression }[]
  else_expr?: Expression
  orders?: { expression: Expression }[]
  order_bys?: { orders?: { expression: Expression }[] }
}

export interface TableRef {
  type: string
  alias: string
  sample: unknown
  table_name?: string
  qualified_name?: { path: string[] }
  column_name_alias?: string[]
  subquery?: { node: Query }
  function?: Expression
  left?: TableRef
  right?: TableRef
  condition?: Expression | null
  join_type?: string
  ref_type?: string
  using_columns?: string[]
  show_type?: string
}

export interface Query {
  type: string
  modifiers: {
    type: string
    orders?: { expression: Expression }[]
    limit?: Expression | null
    offset?: Expression | null
    limit_type?: string
  }[]
  cte_map: { map: { key: string; value: { query_node: Query; aliases?: string[] } }[] }
}

export interface Select extends Query {
  select_list: Expression[]
  from_table: TableRef
  where_clause: Expression | null
  group_expressions: Expression[]
  group_sets: number[][]
  aggregate_handling: string
  having: Expression | null
  qualify: Expression | null
  sample: unknown
}

/** Any other could read a file, change a setting, or run SQL that we have not seen. */
const TABLE_FUNCTIONS = ['unnest', 'explode', 'range', 'generate_series', 'json_each', 'json_tree']

export const isSelect = (query: Query): query is Select => query.type === 'SELECT_NODE'

export const isGroupByAll = (select: Select): boolean => select.aggregate_handling !== 'STANDARD_HANDLING'

export const hasGroupBy = (select: Select): boolean => select.group_sets.length > 0 || isGroupByAll(select)

/** It pairs rows by their values alone, which an ASOF or a positional join does not. */
export const isOrdinaryJoin = ({ ref_type = '' }: TableRef): boolean =>
  ['REGULAR', 'NATURAL', 'CROSS'].includes(ref_type)

/** A mention of the table `name` in the place of `table`, under the name that the query knows it by. */
export const redirected = (table: TableRef, name: string): TableRef => ({
  ...table,
  alias: table.alias || (table.table_name ?? ''),
  table_name: name,
  qualified_name: { path: [name] },
})

/** ORDER BY ALL is parsed as a star, but is over the select list. */
export const isOrderByAll = (query: Query, star: Expression & { columns?: boolean; expr?: unknown }): boolean =>
  star.columns === true &&
  !star.expr &&
  query.modifiers.some(({ orders }) => orders?.length === 1 && orders[0].expression === star)

/** SQL's names ignore the case of ASCII letters. */
export const fold = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())

/** Every object in a tree, parents first. Nothing is taken from below one that `enters` rejects. */
export function nodesIn<T = Expression>(tree: unknown, enters: (node: T) => boolean = () => true): T[] {
  const found: T[] = []
  const visit = (node: unknown) => {
    if (typeof node !== 'object' || node === null) return
    if (!Array.isArray(node)) {
      found.push(node as T)
      if (!enters(node as T)) return
    }
    for (const child of Object.values(node)) visit(child)
  }
  visit(tree)
  return found
}

/** A copy of a tree, in which each node that `replace` gives another for is that one. */
export function rewrite<T>(tree: T, replace: (node: Expression) => object | undefined): T {
  if (typeof tree !== 'object' || tree === null) return tree
  if (Array.isArray(tree)) return tree.map((item) => rewrite(item, replace)) as T
  const copy = () => Object.fromEntries(Object.entries(tree).map(([key, child]) => [key, rewrite(child, replace)]))
  return (replace(tree as unknown as Expression) ?? copy()) as T
}

export const columnRef = (...names: string[]): Expression => ({
  class: 'COLUMN_REF',
  type: 'COLUMN_REF',
  alias: '',
  column_names: names,
})

/** Parses one query. */
export async function parse(database: Database, sql: string): Promise<Query> {
  const [[json]] = await database.all<[string]>('SELECT json_serialize_sql($1::VARCHAR)', sql)
  const parsed = JSON.parse(json, (key, value) => (key.startsWith('query_location') ? undefined : value))
  if (parsed.error_type === 'parser') {
    const place = parsed.position ? ` (character ${Number(parsed.position) + 1})` : ''
    const hint = /lateral\s+view/i.test(sql) ? 'For LATERAL VIEW write: FROM t, unnest(items) AS u(item).' : ''
    const message = `The query is not valid: ${parsed.error_message.replace(/\. Use "SET .*/, '')}${place}. The dialect is DuckDB's. ${hint}`
    throw new LakesearchError('usage', message.trim())
  }
  if (parsed.error || parsed.statements.length !== 1) {
    throw new LakesearchError('usage', 'Give one SELECT statement. A PIVOT must list its values with IN.')
  }
  return parsed.statements[0].node
}

/** Parses a query that a user wrote, and refuses one that reaches for anything but its tables. */
export async function parseUsers(database: Database, sql: string): Promise<Query> {
  if (typeof sql !== 'string') throw new LakesearchError('usage', 'The query is missing. Give a SELECT statement.')
  const query = await parse(database, sql)
  for (const node of nodesIn<TableRef>(query)) {
    if (node.type === 'VALUE_PARAMETER') {
      throw new LakesearchError('usage', 'The query has a parameter, such as ? or $1. Write its value instead.')
    }
    const name = node.type === 'TABLE_FUNCTION' ? fold(node.function?.function_name ?? '') : undefined
    if (name === undefined || TABLE_FUNCTIONS.includes(name)) continue
    throw new LakesearchError(
      'usage',
      `A query reads only the tables that it is given, so ${name}() is not available. The table functions are: ${TABLE_FUNCTIONS.join(', ')}.`,
    )
  }
  return query
}

export async function toSql(database: Database, node: Query): Promise<string> {
  const json = JSON.stringify({ error: false, statements: [{ node, named_param_map: [] }] })
  return (await database.all<[string]>('SELECT json_deserialize_sql($1::VARCHAR::JSON)', json))[0][0]
}

/** Each mention of a stored table, as opposed to one that a WITH clause defines. */
export function storedTables(tree: unknown, defined: string[] = []): TableRef[] {
  if (typeof tree !== 'object' || tree === null) return []
  const { cte_map, cte_name, ...rest } = tree as Partial<Query & TableRef & { cte_name: string }>
  if (rest.type === 'BASE_TABLE') {
    const isDefined = rest.qualified_name?.path.length === 1 && defined.includes(fold(rest.table_name ?? ''))
    return isDefined ? [] : [tree as TableRef]
  }
  const found: TableRef[] = []
  const visible = cte_name ? [...defined, fold(cte_name)] : [...defined]
  for (const { key, value } of cte_map?.map ?? []) {
    found.push(...storedTables(value, visible))
    visible.push(fold(key))
  }
  return [...found, ...Object.values(rest).flatMap((child) => storedTables(child, visible))]
}

/** Refuses a table that is not among `names`. DuckDB would try its name as a file's. */
export function checkTables(query: Query, names: string[]): void {
  for (const { qualified_name, table_name = '' } of storedTables(query)) {
    if (qualified_name?.path.length === 1 && names.map(fold).includes(fold(table_name))) continue
    const known = names.length > 0 ? `The tables are: ${names.join(', ')}.` : 'Name one with --table NAME=LOCATION.'
    throw new LakesearchError('usage', `There is no table "${qualified_name?.path.join('.')}". ${known}`)
  }
}

/** Every name in a tree that may be a column's. `a.lower()` is a call on the column `a`. */
export function namesIn(tree: unknown, enters?: (node: Expression) => boolean): Set<string> {
  const names = nodesIn<Expression & TableRef>(tree, enters).flatMap((node) => [
    ...(node.column_names ?? []),
    ...(node.using_columns ?? []),
    ...(node.relation_name ? [node.relation_name] : []),
    ...(node.function_name ? (node.qualified_name?.path.slice(0, -1) ?? []) : []),
  ])
  return new Set(names.map(fold))
}

export const aliasOf = (table: TableRef): string => fold(table.alias || (table.table_name ?? ''))

/** Whether a tree uses a table's alias for its whole row. A column of that name, among `columns`, wins. */
export function usesWholeRow(tree: unknown, table: TableRef, columns: { name: string }[]): boolean {
  const alias = aliasOf(table)
  if (columns.some(({ name }) => fold(name) === alias)) return false
  return nodesIn(tree).some((node) => fold(node.column_names?.at(-1) ?? node.schema ?? '') === alias)
}

/** Whether the query may use some of `columns` without naming them: by a star, by position or as a whole row. */
export function usesUnnamedColumns(query: Query, columns: { name: string }[]): boolean {
  return nodesIn<TableRef>(query).some(
    (node) =>
      ['STAR', 'POSITIONAL_REFERENCE', 'PIVOT', 'SHOW_REF'].includes(node.type) ||
      node.ref_type === 'NATURAL' ||
      (node.type === 'BASE_TABLE' && (node.column_name_alias?.length || usesWholeRow(query, node, columns))),
  )
}
