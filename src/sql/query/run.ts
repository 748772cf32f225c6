// Runs a query over tables: binds it to their schemas, reads what each mention of a table needs, and puts that in its place.

import { ignoring } from '../../errors.js'
import { MAX_SQL_LOOKUPS } from '../../limits.js'
import type { Storage } from '../../storage/storage.js'
import { distinctNames, noRows } from '../columns.js'
import { quoteName } from '../database.js'
import { runQuery } from '../result.js'
import {
  checkTables,
  fold,
  isSelect,
  parse,
  parseUsers,
  type Query,
  redirected,
  storedTables,
  type TableRef,
  toSql,
} from '../tree.js'
import type { Result } from '../types.js'
import type { Catalog } from './catalog.js'
import type { Condition } from './conditions.js'
import type { Context } from './parts.js'
import { type Membership, planScan, type Relation } from './scans.js'

export async function runOver(
  { database }: Context,
  catalog: Catalog,
  text: string,
  tables: Map<string, Storage>,
): Promise<Result> {
  const query = await parseUsers(database, text)
  checkTables(query, [...tables.keys()])
  const mentions = storedTables(query)
  const relations = new Map<string, Relation>()
  for (const [name, storage] of tables) {
    if (!isAboutSchemas(query) && !mentions.some(({ table_name = '' }) => fold(table_name) === fold(name))) continue
    const relation = await catalog.open(storage)
    relations.set(fold(name), relation)
    await database.run(`CREATE VIEW ${quoteName(name)} AS ${noRows(relation.fields)}`)
  }
  await database.seal([...relations.values()].flatMap(({ paths }) => paths))
  const names = (await database.describe(await toSql(database, query))).map(({ name }) => name)

  // All are planned before any is exchanged, since that changes the tree.
  const pending = new Map(
    mentions.map((mention) => {
      const relation = relations.get(fold(mention.table_name ?? '')) as Relation
      return [mention, { relation, scan: planScan(query, mention, relation.fields) }]
    }),
  )
  let made = 0

  async function load(mention: TableRef): Promise<void> {
    const planned = pending.get(mention)
    if (!planned) return
    pending.delete(mention)
    const { relation, scan } = planned
    for (const membership of scan.memberships.filter(({ field }) => relation.keys.includes(field.name))) {
      scan.conditions.push(...(await valuesOf(membership)))
    }
    const view = `__scan_${made++}`
    await database.run(`CREATE VIEW ${view} AS ${(await relation.read(scan)).join(' UNION ALL ')}`)
    Object.assign(mention, redirected(mention, view))
  }

  /** Runs a subquery that stands alone ahead of the query, which then uses the same rows. */
  async function valuesOf({ field, subquery, position, width }: Membership): Promise<Condition[]> {
    const inner = storedTables(subquery.node)
    // A table of an outer WITH clause is not one of the mentions, and is out of reach here.
    if (!inner.every((table) => mentions.includes(table))) return []
    for (const mention of inner) await load(mention)
    const sql = await toSql(database, subquery.node)
    const columns = await database.describe(sql).catch(ignoring('usage'))
    const types = field.type.kind === 'string' ? ['VARCHAR'] : ['INTEGER', 'BIGINT']
    if (columns?.length !== width || !types.includes(String(columns[position].type))) return []
    const table = `__keys_${made++}`
    await database.run(`CREATE TABLE ${table} AS ${sql}`)
    subquery.node = await parse(database, `FROM ${table}`)
    const values = await database.all<[string]>(
      `SELECT DISTINCT #${position + 1}::VARCHAR FROM ${table} WHERE #${position + 1} IS NOT NULL LIMIT ${MAX_SQL_LOOKUPS + 1}`,
    )
    return values.length > MAX_SQL_LOOKUPS ? [] : [values.map(([value]) => ({ field, operator: 'eq', value }))]
  }

  if (!isAboutSchemas(query)) for (const mention of mentions) await load(mention)
  return runQuery(database, await toSql(database, query), distinctNames(names))
}

/** DESCRIBE or SHOW TABLES, which need no rows. */
const isAboutSchemas = (query: Query): boolean =>
  isSelect(query) &&
  query.from_table.type === 'SHOW_REF' &&
  query.from_table.show_type !== 'SUMMARY' &&
  query.select_list.length === 1 &&
  !query.where_clause
