// Whether a query works row by row, so that its result over all batches is its results over each.
import {
  type Expression,
  fold,
  hasGroupBy,
  isOrdinaryJoin,
  isSelect,
  nodesIn,
  type Query,
  type Select,
  type TableRef,
} from '../tree.js'
import { type Functions, outsideSubqueries } from './functions.js'

/** A relation does not read `source`, or follows it row by row, or needs all its rows `because` of something. */
type Flow = 'constant' | 'rows' | { because: string }
/** The tables that WITH clauses define. */
type Scope = Map<string, Flow>

/** What makes a query's result depend on other batches, if anything does. */
export function needsAllRows(query: Query, functions: Functions): string | undefined {
  function ofQuery(node: Query, outer: Scope): Flow {
    const scope = new Map(outer)
    for (const { key, value } of node.cte_map.map) scope.set(fold(key), ofQuery(value.query_node, scope))
    const flow = isSelect(node) ? ofSelect(node, scope) : ofSetOperation(node, scope)
    const modifier = node.modifiers.find(({ type }) => type !== 'ORDER_MODIFIER')
    if (flow !== 'rows' || !modifier) return flow
    return { because: modifier.type === 'DISTINCT_MODIFIER' ? 'DISTINCT' : 'LIMIT or OFFSET' }
  }

  function ofSetOperation(node: Query, outer: Scope): Flow {
    const { cte_map: _, ...operation } = node as Query & { setop_type?: string; setop_all?: boolean; cte_name?: string }
    const scope: Scope = operation.cte_name ? new Map([...outer, [fold(operation.cte_name), 'constant']]) : outer
    const flows = queriesIn(operation).map((side) => ofQuery(side, scope))
    if (flows.every((flow) => flow === 'constant')) return 'constant'
    if (!operation.setop_type) return { because: 'a recursive query' }
    if (!operation.setop_type.startsWith('UNION') || !operation.setop_all) return { because: operation.setop_type }
    if (flows.includes('constant')) return { because: 'a UNION with rows that are not from source' }
    return flows.find((flow) => flow !== 'rows') ?? 'rows'
  }

  function ofSelect(node: Select, scope: Scope): Flow {
    const { cte_map: _, from_table, ...clauses } = node
    if (readsSource(clauses, scope)) return { because: 'a subquery over source' }
    const flow = ofTable(from_table, scope)
    if (flow !== 'rows') return flow
    const expressions = nodesIn(clauses, outsideSubqueries)
    const aggregate = expressions.find(functions.isAggregate)?.function_name
    if (aggregate) return { because: `the aggregate ${aggregate.replace('_star', '')}()` }
    if (hasGroupBy(node) || node.having) return { because: 'GROUP BY or HAVING' }
    if (expressions.some((expression) => expression.class === 'WINDOW')) return { because: 'a window function' }
    return node.sample ? { because: 'a sample' } : flow
  }

  function ofTable(table: TableRef, scope: Scope): Flow {
    const flow = ofUnsampled(table, scope)
    return flow === 'rows' && table.sample ? { because: 'a sample' } : flow
  }

  function ofUnsampled(table: TableRef, scope: Scope): Flow {
    if (table.type === 'BASE_TABLE') return scope.get(fold(table.table_name ?? '')) ?? 'rows'
    if (table.type === 'SUBQUERY' && table.subquery) return ofQuery(table.subquery.node, scope)
    if (table.left && table.right) return ofJoin(table, ofTable(table.left, scope), ofTable(table.right, scope), scope)
    const { source, ...rest } = table as TableRef & { source?: TableRef; aggregates?: Expression[] }
    if (readsSource(rest, scope)) return { because: 'a subquery over source' }
    const flow = source ? ofTable(source, scope) : 'constant'
    return flow === 'rows' && rest.aggregates?.length ? { because: 'PIVOT' } : flow
  }

  function ofJoin(join: TableRef, left: Flow, right: Flow, scope: Scope): Flow {
    const { join_type = '', ref_type, condition } = join
    if (readsSource(condition, scope)) return { because: 'a subquery over source' }
    if (left !== 'constant' && right !== 'constant') return { because: 'a join of source with itself' }
    const flow = left === 'constant' ? right : left
    if (flow !== 'rows') return flow
    const isLeft = left === 'rows'
    const kinds = isLeft ? ['INNER', 'LEFT', 'SEMI', 'ANTI'] : ['INNER', 'RIGHT']
    const isByRow = isOrdinaryJoin(join) || (isLeft && ref_type === 'ASOF')
    return isByRow && kinds.includes(join_type) ? flow : { because: 'a join that looks at all the rows of source' }
  }

  const readsSource = (tree: unknown, scope: Scope) => queriesIn(tree).some((sub) => ofQuery(sub, scope) !== 'constant')

  const flow = ofQuery(query, new Map())
  if (flow === 'rows') return undefined
  return flow === 'constant' ? 'no row of source' : flow.because
}

/** The outermost queries in a tree. */
function queriesIn(tree: unknown): Query[] {
  const isQuery = (node: Query) => 'cte_map' in node
  return nodesIn<Query>(tree, (node) => !isQuery(node)).filter(isQuery)
}
