// Splits an aggregate query into a part for each file and a part that combines them.
//
// A partial row holds a group's partial aggregates and one of its rows, under the source's own column names. So the
// final query is the user's own with only its aggregates exchanged, and DuckDB resolves every name as it would have.
import type { Field } from '../../formats/types.js'
import { type Database, quoteName } from '../database.js'
import {
  type Expression,
  fold,
  hasGroupBy,
  isGroupByAll,
  isOrderByAll,
  isSelect,
  namesIn,
  nodesIn,
  parse,
  type Query,
  rewrite,
  type Select,
  toSql,
  usesWholeRow,
} from '../tree.js'
import type { Functions } from './functions.js'
import { FILE } from './source.js'

/** Each is a query over a table `source`. */
export interface Partials {
  /** From rows with their `FILE`, to partial rows with their `FILE`. */
  ofFiles: string
  /** From partial rows to one for each group. */
  combined: string
  /** From partial rows to the result. */
  final: string
}

interface Rule {
  /** For each partial aggregate, its function and the one that combines it. */
  parts: [partial: string, combine: string][]
  /** The aggregate, given its combined parts. */
  final(...parts: string[]): string
}

const same = (name: string): Rule => ({ parts: [[name, name]], final: (part) => part })
const counting = (name: string): Rule => ({ parts: [[name, 'sum']], final: (part) => `coalesce(${part}, 0)::BIGINT` })
const MEAN: Rule = {
  parts: [
    ['sum', 'sum'],
    ['count', 'sum'],
  ],
  final: (total, count) => `${total}::DOUBLE / nullif(${count}, 0)`,
}
const RULES = new Map<string, Rule>([
  ...['sum', 'min', 'max', 'bool_and', 'bool_or'].map((name) => [name, same(name)] as const),
  ['count', counting('count')],
  ['count_star', counting('count_star')],
  ['count_if', { parts: [['count_if', 'sum']], final: (part) => part }],
  ['avg', MEAN],
  ['mean', MEAN],
])
const OBSTACLES = ['SUBQUERY', 'STAR', 'POSITIONAL_REFERENCE', 'COLLATE']

/** Undefined if the query is of another kind. The caller checks that the parts bind, and give the query's types. */
export async function splitAggregates(
  database: Database,
  query: Query,
  fields: Field[],
  functions: Functions,
): Promise<Partials | undefined> {
  if (!isSelect(query) || !isSplittable(query, fields, functions)) return undefined
  const { isAggregate } = functions
  const inline = aliasInliner(query, fields)
  const expressionOf = async (sql: string) => ((await parse(database, `SELECT ${sql}`)) as Select).select_list[0]

  const keys = groupKeys(query, inline, functions)
  const partial: Expression[] = []
  const combined: Expression[] = []
  const finals = new Map<Expression, Expression>()
  for (const call of nodesIn(query).filter(isAggregate)) {
    const operands = call.arguments?.map(({ expression }) => expression) ?? []
    if (call.distinct) {
      // It stays as it is, and sees each of its values at least once.
      keys.push(...inline([...operands, ...(call.filter ? [call.filter] : [])]))
      continue
    }
    const rule = RULES.get(fold(call.function_name ?? ''))
    if (!rule || operands.length > 1 || call.schema || call.export_state) return undefined
    const parts: string[] = []
    for (const [name, combine] of rule.parts) {
      const alias = `__lakesearch_${partial.length}`
      partial.push({ ...inline(call), alias, function_name: name, qualified_name: { path: [name] } })
      combined.push(await expressionOf(`${combine}(${alias}) AS ${alias}`))
      parts.push(`${combine}(${alias})`)
    }
    finals.set(call, { ...(await expressionOf(rule.final(...parts))), alias: call.alias })
  }

  const final = rewrite({ ...query, where_clause: null }, (node) => finals.get(node))
  const used = namesIn(final)
  const kept = fields.filter(({ name }) => used.has(fold(name))).map(({ name }) => quoteName(name))
  const oneRow = kept.length > 0 ? [await expressionOf(`unnest(first(struct_pack(${kept})))`)] : []
  // A constant groups nothing, and as a key would be taken for a position.
  const varying = keys.filter((key) => namesIn(key).size > 0).map((key) => ({ ...key, alias: '' }))
  const grouped = (select_list: Expression[], by: Expression[], where_clause: Expression | null) =>
    toSql(database, {
      ...query,
      modifiers: [],
      select_list,
      where_clause,
      group_expressions: by,
      group_sets: by.length > 0 ? [[...by.keys()]] : [],
      aggregate_handling: 'STANDARD_HANDLING',
      having: null,
      qualify: null,
    } as Select)
  const file = await expressionOf(FILE.name)
  if (oneRow.length + partial.length === 0) return undefined
  return {
    ofFiles: await grouped([file, ...oneRow, ...partial], [file, ...varying], inline(query.where_clause)),
    combined: await grouped([...oneRow, ...combined], varying, null),
    final: await toSql(database, final),
  }
}

function isSplittable(query: Select, fields: Field[], { isAggregate, isUnstable }: Functions): boolean {
  const { from_table: table } = query
  if (table.type !== 'BASE_TABLE' || table.sample || table.column_name_alias?.length) return false
  if (query.sample || query.cte_map.map.length > 0) return false
  const nodes = nodesIn(query)
  const isObstacle = (node: Expression) =>
    (OBSTACLES.includes(node.class) && !isOrderByAll(query, node)) || isUnstable(node)
  if (nodes.some(isObstacle) || usesWholeRow(query, table, fields)) return false
  return nodes.some(isAggregate) || hasGroupBy(query)
}

/** Expressions whose values together decide a row's groups. More of them would be slower, but as right. */
function groupKeys(query: Select, inline: <T>(tree: T) => T, { isAggregate }: Functions): Expression[] {
  const items = inline(query.select_list)
  if (!isGroupByAll(query)) {
    return query.group_expressions.map((key) =>
      key.literal?.kind === 'INTEGER' ? (items[Number(key.literal.text) - 1] ?? key) : inline(key),
    )
  }
  return items.flatMap((item) => {
    const nodes = nodesIn(item, (node) => !isAggregate(node))
    const isMixed = nodes.some((node) => isAggregate(node) || node.class === 'WINDOW')
    return isMixed ? nodes.filter((node) => node.column_names) : [item]
  })
}

/** Returns a function that puts the select list's expressions in place of their aliases. A column wins over an alias. */
function aliasInliner(query: Select, fields: Field[]): <T>(tree: T) => T {
  const aliases = new Map(query.select_list.filter(({ alias }) => alias).map((item) => [fold(item.alias), item]))
  for (const { name } of fields) aliases.delete(fold(name))
  const inline = <T>(tree: T, hidden: string[]): T =>
    rewrite(tree, (node) => {
      if (node.class === 'LAMBDA' && node.lhs) {
        const { class: kind, ...lambda } = node
        return { class: kind, ...inline(lambda, [...hidden, ...namesIn(node.lhs)]) }
      }
      const name = node.column_names?.length === 1 ? fold(node.column_names[0]) : ''
      const item = hidden.includes(name) ? undefined : aliases.get(name)
      return item && { ...inline(item, [...hidden, name]), alias: node.alias }
    })
  return (tree) => inline(tree, [])
}
