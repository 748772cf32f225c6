// A query that works row by row, run over the input a piece at a time.

import { floorIndex } from '../../bytes/sort.js'
import { LakesearchError } from '../../errors.js'
import type { Field } from '../../formats/types.js'
import { noRows, storableNames } from '../columns.js'
import type { Database } from '../database.js'
import { runQuery } from '../result.js'
import { columnRef, fold, isSelect, type Query, redirected, toSql } from '../tree.js'
import type { FileRows } from '../types.js'
import { SOURCE, Source } from './source.js'

const PIECE_BYTES = 32 << 20
/** The last column of a result: which input row a row came from. */
const ORIGIN = '__lakesearch_row'

export const notByRow = (because: string): LakesearchError =>
  new LakesearchError(
    'usage',
    `The query has ${because}, so its result depends on rows in other batches, and appending each batch's result would be wrong. ` +
      'Use --output-mode complete, which keeps the result for all the files loaded so far.',
  )

export class RowByRow {
  /** All the columns that the input has had. */
  private fields: Field[] = []

  constructor(
    private readonly database: Database,
    private readonly query: Query,
    private readonly sql: string,
  ) {}

  async *apply(input: Iterable<FileRows> | AsyncIterable<FileRows>): AsyncGenerator<FileRows> {
    const source = new Source(this.database, this.query, this.fields)
    let files: string[] = []
    let starts = [0]
    try {
      for await (const batch of input) {
        await source.add(batch)
        if (batch.rows.length === 0) continue
        files.push(batch.file)
        starts.push(starts[starts.length - 1] + batch.rows.length)
        if (source.bytes < PIECE_BYTES) continue
        yield* this.piece(source, files, starts)
        files = []
        starts = [0]
      }
      if (files.length > 0) yield* this.piece(source, files, starts)
      this.fields = source.fields
    } finally {
      await source.clear()
    }
  }

  /** The rows of `files[i]` begin at `starts[i]`. */
  private async *piece(source: Source, files: string[], starts: number[]): AsyncGenerator<FileRows> {
    const { database } = this
    await database.run(`CREATE OR REPLACE VIEW ${SOURCE} AS ${noRows(source.fields)}`)
    const names = storableNames((await database.describe(this.sql)).map(({ name }) => name))
    // An aggregate in a subquery belongs to the outer query if its columns do, which the parse tree does not show.
    if ((await database.all(`SELECT 1 FROM (${this.sql}) LIMIT 1`)).length > 0) throw notByRow('an aggregate')
    const result = await runQuery(database, await this.withOrigins(source), [...names, ORIGIN])
    await source.clear()

    const fields = result.fields.slice(0, -1)
    for await (const rows of result.batches) {
      let run: FileRows | undefined
      for (const { [ORIGIN]: origin, ...row } of rows) {
        const file = files[floorIndex(starts, origin as number)]
        if (run && run.file !== file) yield run
        if (run?.file !== file) run = { file, fields, rows: [] }
        run.rows.push(row)
      }
      if (run) yield run
    }
  }

  /** Loads the rows, and returns the query with `ORIGIN` added. */
  private async withOrigins(source: Source): Promise<string> {
    const { database, query } = this
    const { needed, selectList: list } = source
    const rows = await source.finish()
    // A table's rowid is a column that `*` leaves out. Only a view keeps the type of a bare NULL.
    const isPlain = !needed.some(({ name, untyped }) => untyped || fold(name) === 'rowid')
    if (isPlain && isSelect(query) && query.from_table.type === 'BASE_TABLE' && query.cte_map.map.length === 0) {
      await database.run(`CREATE OR REPLACE TABLE __rows AS SELECT ${list} FROM (${rows})`)
      const from_table = redirected(query.from_table, '__rows')
      const select_list = [...query.select_list, { ...columnRef(from_table.alias, 'rowid'), alias: ORIGIN }]
      return toSql(database, { ...query, from_table, select_list } as Query)
    }
    // DuckDB turns this run for each row into one join.
    await database.run(
      `CREATE OR REPLACE TABLE __rows AS SELECT row_number() OVER () - 1 AS ${ORIGIN}, * FROM (${rows})`,
    )
    return `SELECT result.*, __each.${ORIGIN} FROM (SELECT ${ORIGIN} FROM __rows) __each, LATERAL (
        WITH ${SOURCE} AS NOT MATERIALIZED (SELECT ${list} FROM __rows WHERE __rows.${ORIGIN} = __each.${ORIGIN})
        SELECT * FROM (${this.sql})
      ) result ORDER BY __each.${ORIGIN}`
  }
}
