// What a query needs of each table that it mentions. All of this only saves reading: DuckDB still applies the whole query.
import type { Field } from '../../formats/types.js'
import {
  aliasOf,
  type Expression,
  fold,
  hasGroupBy,
  isOrderByAll,
  isOrdinaryJoin,
  isSelect,
  namesIn,
  nodesIn,
  type Query,
  type Select,
  type TableRef,
  usesWholeRow,
} from '../tree.js'
import { type Condition, conditionOf } from './conditions.js'

/** Reading may leave out any other column, and any row that fails a condition or comes after `limit` others. */
export interface Scan {
  fields: Field[]
  conditions: Condition[]
  limit: number
}

/** A table or an index, as of one commit. */
export interface Relation {
  fields: Field[]
  /** The columns by whose values rows can be found without a scan. */
  keys: string[]
  /** The local files that DuckDB may read for it. */
  paths: string[]
  /** Returns queries that together give the rows, each with all of `fields`. */
  read(scan: Scan): Promise<string[]>
}

/** `field IN (subquery)`, where the field is matched with the subquery's column at `position`. */
export interface Membership {
  field: Field
  subquery: { node: Query }
  position: number
  width: number
}

export function planScan(query: Query, table: TableRef, fields: Field[]): Scan & { memberships: Membership[] } {
  const select = nodesIn<Query>(query)
    .filter(isSelect)
    .find(({ from_table }) => joinsAbove(from_table, table))
  if (!select || table.column_name_alias?.length) return { fields, conditions: [], limit: Infinity, memberships: [] }

  const joins = joinsAbove(select.from_table, table) as TableRef[]
  const alias = aliasOf(table)
  const fieldOf = (node: Expression | null | undefined) => {
    const names = node?.column_names?.map(fold) ?? []
    const isShared = joins.some(
      (join) => join.ref_type === 'NATURAL' || join.using_columns?.map(fold).includes(names[0]),
    )
    const isOurs = names.length === 1 ? !isShared : names.length === 2 && names[0] === alias
    return isOurs ? fields.find(({ name }) => fold(name) === names.at(-1)) : undefined
  }
  const tests = testsOn(select, table, joins)
  return {
    fields: neededFields(select, table, joins, fields),
    conditions: tests.flatMap((test) => conditionOf(test, fieldOf)),
    limit: joins.length === 0 && !table.sample ? limitOf(select) : Infinity,
    memberships: tests.flatMap(({ subquery, subquery_type, comparison_type, child }) => {
      if (!subquery || subquery_type !== 'ANY' || comparison_type !== 'COMPARE_EQUAL') return []
      const sides = child?.function_name === 'row' ? (child.arguments ?? []).map((one) => one.expression) : [child]
      return sides.flatMap((side, position) => {
        const field = fieldOf(side)
        return field ? [{ field, subquery, position, width: sides.length }] : []
      })
    }),
  }
}

/** The joins from `from` down to `table`; undefined if they do not lead there. */
function joinsAbove(from: TableRef | undefined, table: TableRef): TableRef[] | undefined {
  if (from === table) return []
  if (from?.type !== 'JOIN') return undefined
  const below = joinsAbove(from.left, table) ?? joinsAbove(from.right, table)
  return below && [from, ...below]
}

/**
 * Expressions that are true of every row that reaches the result. Leaving a row out can make an outer join pad another
 * with nulls, which is harmless because a null meets no condition.
 */
function testsOn(select: Select, table: TableRef, joins: TableRef[]): Expression[] {
  const isPlain = (join: TableRef) =>
    isOrdinaryJoin(join) &&
    !join.sample &&
    (['INNER', 'LEFT', 'RIGHT', 'FULL'].includes(join.join_type ?? '') ||
      (['SEMI', 'ANTI'].includes(join.join_type ?? '') && joinsAbove(join.left, table)))
  if (table.sample || select.sample || !joins.every(isPlain)) return []
  const inner = joins.filter(({ join_type }) => join_type === 'INNER')
  return [select.where_clause, ...inner.map(({ condition }) => condition)].flatMap(conjuncts)
}

function conjuncts(node: Expression | null | undefined): Expression[] {
  if (!node) return []
  return node.type === 'CONJUNCTION_AND' ? (node.children ?? []).flatMap(conjuncts) : [node]
}

function neededFields(select: Select, table: TableRef, joins: TableRef[], fields: Field[]): Field[] {
  const named = namesIn(select)
  const { cte_map: _, ...clauses } = select
  // A star in a nested query is over that query's tables, unless it names this one.
  const own = nodesIn(clauses, (node) => !('cte_map' in node))
  const isOver = ({ relation_name = '' }: Expression) => fold(relation_name) === aliasOf(table)
  const stars = [
    ...own.filter((node) => node.class === 'STAR' && !node.relation_name && !isOrderByAll(select, node)),
    ...nodesIn(clauses).filter((node) => node.class === 'STAR' && isOver(node)),
  ]
  const isWhole =
    joins.some((join) => join.ref_type === 'NATURAL' || join.alias) ||
    own.some((node) => node.class === 'POSITIONAL_REFERENCE') ||
    usesWholeRow(select, table, fields)
  const isStarred = (name: string) => stars.some(({ exclude_list = [] }) => !exclude_list.map(fold).includes(name))
  return fields.filter(({ name }) => isWhole || named.has(fold(name)) || isStarred(fold(name)))
}

/** For a query that only picks columns. */
function limitOf(select: Select): number {
  const [modifier, ...others] = select.modifiers
  const picksColumns = select.select_list.every((item) => nodesIn(item).every((node) => !node.function_name))
  const dropsRows = select.where_clause || select.having || select.qualify || select.sample || hasGroupBy(select)
  if (!picksColumns || dropsRows || others.length > 0) return Infinity
  if (modifier?.limit_type !== 'ROW_COUNT' || modifier.offset) return Infinity
  const literal = modifier.limit?.literal
  return literal?.kind === 'INTEGER' ? Number(literal.text) : Infinity
}
