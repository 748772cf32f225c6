// A query's result over every file so far, from partial aggregates where it can be and otherwise from kept rows.

import { sum } from '../../collections.js'
import { hasCode, LakesearchError } from '../../errors.js'
import { type Field, isScalar, typeName } from '../../formats/types.js'
import { noRows, storableNames } from '../columns.js'
import type { Database, ResultColumn } from '../database.js'
import { runQuery } from '../result.js'
import { RowSpool } from '../spool.js'
import type { Query } from '../tree.js'
import type { CompleteBatch, Result, SqlState, StateFile } from '../types.js'
import type { Functions } from './functions.js'
import { type Partials, splitAggregates } from './partials.js'
import { FILE, NUMBERS, SOURCE, Source } from './source.js'
import { StateFiles } from './state-files.js'

/** The newest parts are merged once there are this many of a like size, so their number grows as a logarithm. */
const MERGE_PARTS = 8

export const filesOf = (state: SqlState): StateFile[] => (state.totals ? [...state.parts, state.totals] : state.parts)

const over = (rows: string, sql: string) => `WITH ${SOURCE} AS NOT MATERIALIZED (${rows}) SELECT * FROM (${sql})`
const union = (queries: string[]) => queries.map((sql) => `(${sql})`).join(' UNION ALL ')

export class CompleteQuery {
  private readonly files: StateFiles

  constructor(
    private readonly database: Database,
    private readonly query: Query,
    private readonly sql: string,
    private readonly functions: Functions,
  ) {
    this.files = new StateFiles(database)
  }

  async advance(batch: CompleteBatch, text: string): Promise<Result & { state: SqlState }> {
    const { database, files } = this
    const { state } = batch
    await files.keepCopies(state ? filesOf(state) : [])
    const source = new Source(database, this.query, state?.fields ?? [])
    try {
      for await (const rows of batch.input) await source.add(rows)
      const rows = await source.finish()
      const { fields, needed } = source
      const columns = await database.describe(over(noRows(fields), this.sql))
      const partials = state && !state.totals ? undefined : await this.split(source, columns)
      if (state?.totals) checkTypes(state.fields, needed, partials)

      const contribution = partials ? over(rows, partials.ofFiles) : rows
      const added = await files.write(batch, contribution)
      const layout = await database.describe(contribution)
      const read = async (parts: StateFile[], as = layout) => {
        const queries: string[] = []
        for (const part of parts) queries.push(await files.select(batch, part, as))
        return union(queries)
      }
      const earlier = await this.without(batch, read)
      const parts = [...earlier, added]
      const next: SqlState = { query: text, fields, parts }
      let sql: string
      if (partials) {
        const isAddition = state?.totals && earlier === state.parts
        const inputs = isAddition ? [state.totals as StateFile, added] : parts
        const withoutFile = layout.slice(1)
        next.totals = await files.write(batch, over(await read(inputs, withoutFile), partials.combined))
        sql = over(await read([next.totals], withoutFile), partials.final)
      } else {
        sql = over(`SELECT ${source.selectList} FROM (${await read(parts)})`, this.sql)
      }
      const merging = partsToMerge(parts)
      if (merging.length > 0)
        next.parts = [...parts.slice(0, -merging.length), await files.write(batch, await read(merging))]
      return { ...(await runQuery(database, sql, storableNames(columns.map(({ name }) => name)))), state: next }
    } finally {
      await source.clear()
    }
  }

  /** The partial queries, if they give the types that the query does. A mean of timestamps, for one, has no sum. */
  private async split({ needed }: Source, columns: ResultColumn[]): Promise<Partials | undefined> {
    const { database } = this
    const partials = await splitAggregates(database, this.query, needed, this.functions)
    if (!partials) return undefined
    try {
      const sql = over(over(over(noRows([FILE, ...needed]), partials.ofFiles), partials.combined), partials.final)
      const types = (all: ResultColumn[]) => all.map(({ type }) => type).join()
      return types(await database.describe(sql)) === types(columns) ? partials : undefined
    } catch (error) {
      if (!hasCode(error, 'usage')) throw error
      return undefined
    }
  }

  /** The earlier parts without the replaced files: the same array if there are none. */
  private async without(batch: CompleteBatch, read: (parts: StateFile[]) => Promise<string>): Promise<StateFile[]> {
    const { database } = this
    const parts = batch.state?.parts ?? []
    const replaced = [...(batch.replaced ?? [])]
    if (replaced.length === 0) return parts
    const spool = await RowSpool.create(database, [FILE])
    try {
      await spool.add(replaced.map((file) => ({ [FILE.name]: file })))
      await spool.finish()
      const isReplaced = `${FILE.name} IN (${spool.select()})`
      const kept: StateFile[] = []
      for (const part of parts) {
        const rows = await read([part])
        const isTouched = (await database.all(`SELECT 1 FROM (${rows}) WHERE ${isReplaced} LIMIT 1`)).length > 0
        kept.push(isTouched ? await this.files.write(batch, `FROM (${rows}) WHERE NOT ${isReplaced}`) : part)
      }
      return kept
    } finally {
      await spool.remove()
    }
  }
}

/** The longest run of newest parts in which none is more than a quarter of the whole, if it is long enough. */
function partsToMerge(parts: StateFile[]): StateFile[] {
  for (let from = 0; from + MERGE_PARTS <= parts.length; from++) {
    const run = parts.slice(from)
    if (run[0].size * 4 <= sum(run, ({ size }) => size)) return run
  }
  return []
}

/** Partial aggregates survive a column of numbers getting wider, but not one becoming text: 9 is less than 10, '9' is not. */
function checkTypes(before: Field[], needed: Field[], partials: Partials | undefined): void {
  const changed = needed.flatMap((now) => before.filter((old) => old.name === now.name && !isWidened(old, now)))[0]
  if (partials && !changed) return
  const what = changed
    ? `The column "${changed.name}" no longer holds ${typeName(changed.type)} values`
    : 'The columns have changed'
  throw new LakesearchError(
    'conflict',
    `${what}, so the totals so far cannot be carried on. Fix the types with schema hints, or load all the files into a new table.`,
  )
}

function isWidened({ type: a, untyped }: Field, { type: b }: Field): boolean {
  if (untyped) return true
  if (a.kind === 'list' && b.kind === 'list') return isWidened(a.element, b.element)
  if (a.kind === 'map' && b.kind === 'map') return isWidened(a.value, b.value)
  if (a.kind === 'record' && b.kind === 'record') return a.fields.every((child, i) => isWidened(child, b.fields[i]))
  return isScalar(a) && (a.kind === b.kind || (NUMBERS.includes(a.kind) && NUMBERS.includes(b.kind)))
}
