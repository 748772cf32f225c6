// What a query does with its columns, which decides the types of those that arrive as text. Spark reads text as a number
// or a date wherever a query needs one. DuckDB refuses to add text up, and puts '10' before '9'.
import { getOrSet } from '../../collections.js'
import {
  type Expression,
  fold,
  hasGroupBy,
  isOrderByAll,
  isSelect,
  nodesIn,
  type Query,
  type TableRef,
} from '../tree.js'
import type { ColumnUse } from '../types.js'
import type { Functions } from './functions.js'

type Demand = 'computed' | 'compared' | 'text'

/** These take any type, and their result depends on its order. */
const BY_ORDER = /^(min|max|greatest|least|median|mad|quantile(_disc)?|approx_quantile)$/
/** These order by their second argument. */
const BY_SECOND = /^(arg_?(min|max)(_null)?|(min|max)_by)$/
/** These give one of the values of their first argument. */
const PICKS = /^(first|last|any_value|arbitrary|mode|lag|lead|(first|last|nth)_value)$/
const CHOOSES = /^(nvl|ifnull|nullif|if)$/
const EQUALITY = /^COMPARE_(NOT_?)?(EQUAL|IN|DISTINCT_FROM)$/

const operandsOf = (node: Expression): Expression[] =>
  node.arguments?.map(({ expression }) => expression) ??
  node.children ??
  [node.left, node.right, node.input, node.lower, node.upper, node.child].filter((side) => side != null)

const selectListsOf = (query: Query): Expression[][] =>
  isSelect(query)
    ? [query.select_list]
    : nodesIn<Query>(Object.values(query), (node) => !isSelect(node))
        .filter(isSelect)
        .map(({ select_list }) => select_list)

/** The expressions whose values a node hands on unchanged. */
function passedOn(node: Expression): Expression[] {
  const name = fold(node.function_name ?? '')
  if (node.case_checks) return [...node.case_checks.map(({ then_expr }) => then_expr), node.else_expr as Expression]
  if (node.subquery_type === 'SCALAR' && node.subquery) return selectListsOf(node.subquery.node).flat()
  if (node.type === 'OPERATOR_COALESCE' || BY_ORDER.test(name)) return operandsOf(node)
  if (CHOOSES.test(name)) return operandsOf(node).slice(name === 'if' ? 1 : 0)
  return PICKS.test(name) || BY_SECOND.test(name) ? operandsOf(node).slice(0, 1) : []
}

const isNumber = (node: Expression): boolean =>
  /^(INTEGER|NUMERIC)$/.test(node.literal?.kind ?? '') ||
  (node.function_name === '-' && operandsOf(node).every(isNumber))

/** Names are followed through aliases, whatever their scope. Returns the use of a column, by its name in lower case. */
export function columnUses(query: Query, functions: Functions): (column: string) => ColumnUse | undefined {
  const nodes = nodesIn<Expression & TableRef & Query>(query)
  const aliased = aliasesIn(nodes)
  const demands = new Map<string, Set<Demand>>()
  const demand = (node: Expression, kind: Demand) => {
    const name = node.class === 'STAR' ? '*' : node.column_names?.at(-1)
    if (name === undefined) {
      for (const inner of passedOn(node)) demand(inner, kind)
      return
    }
    const known = getOrSet(demands, fold(name), () => new Set())
    if (known.has(kind)) return
    known.add(kind)
    for (const item of aliased.get(fold(name)) ?? []) demand(item, kind)
  }

  for (const node of nodes) {
    const name = fold(node.function_name ?? '')
    const operands = operandsOf(node)
    if (node.type?.startsWith('COMPARE_') || node.comparison_type) {
      const isEquality = EQUALITY.test(node.comparison_type ?? node.type)
      const isTyped = operands.some((side) => isNumber(side) || (!isEquality && side.class === 'CAST'))
      if (isTyped || !isEquality) for (const side of operands) demand(side, isTyped ? 'computed' : 'compared')
    }
    const choices = passedOn(node)
    if (choices.length > 1 && choices.some(isNumber)) for (const choice of choices) demand(choice, 'computed')
    for (const [i, operand] of name ? operands.entries() : []) {
      const isOrdered = BY_ORDER.test(name) || (i === 1 && BY_SECOND.test(name))
      const kind = isOrdered ? 'compared' : functions.needs(name, operands, i)
      if (kind) demand(operand, kind)
    }
    for (const key of sortKeys(node)) demand(key, 'compared')
    // A group's label, such as a postcode, must not turn null when a later one is no number.
    for (const key of groupKeys(node)) demand(key, 'text')
  }

  return (column) => {
    const has = (kind: Demand) => demands.get(column)?.has(kind) || demands.get('*')?.has(kind)
    if (has('computed')) return 'computed'
    if (!has('compared')) return undefined
    return has('text') ? 'comparedAsText' : 'compared'
  }
}

/** What each alias may stand for. */
function aliasesIn(nodes: (Expression & TableRef & Query)[]): Map<string, Expression[]> {
  const aliased = new Map<string, Expression[]>()
  const add = (alias: string | undefined, item: Expression) => {
    if (alias) getOrSet(aliased, fold(alias), () => []).push(item)
  }
  const rename = (query: Query, names: (string | undefined)[] = []) => {
    for (const list of selectListsOf(query)) for (const [i, item] of list.entries()) add(names[i], item)
  }
  for (const node of nodes) {
    if (node.class) add(node.alias, node)
    else if (node.subquery) rename(node.subquery.node, node.column_name_alias)
    if (!node.cte_map) continue
    for (const { value } of node.cte_map.map) rename(value.query_node, value.aliases)
    // A union's columns have the names of its first side.
    if (!isSelect(node))
      rename(
        node,
        selectListsOf(node)[0]?.map((item) => item.alias || item.column_names?.at(-1)),
      )
  }
  return aliased
}

function groupKeys(node: Query): Expression[] {
  if (!isSelect(node) || !hasGroupBy(node)) return []
  return [...node.group_expressions, ...node.select_list].filter((key) => key.column_names)
}

/** What a query, a window or an aggregate sorts by. */
function sortKeys(node: Expression & Query): Expression[] {
  const own = [...(node.class ? (node.orders ?? []) : []), ...(node.order_bys?.orders ?? [])]
  if (!node.cte_map) return own.map(({ expression }) => expression)
  const lists = selectListsOf(node)
  return node.modifiers
    .flatMap(({ orders = [] }) => orders)
    .flatMap(({ expression: key }) => {
      if (isOrderByAll(node, key)) return lists.flat()
      if (key.literal?.kind !== 'INTEGER') return [key]
      const position = Number(key.literal.text)
      return lists.flatMap((list) => {
        const stars = list.slice(0, position).filter((item) => item.class === 'STAR')
        return stars.length > 0 ? stars : list.slice(position - 1, position)
      })
    })
}
