// Rows out of DuckDB. They pass through a Parquet file, so a query has failed or succeeded before its first row is seen.

import { hasCode, LakesearchError } from '../errors.js'
import { ParquetFile } from '../formats/parquet/reader.js'
import { type Field, field } from '../formats/types.js'
import { BlockCache } from '../storage/cache.js'
import { fieldOf, sqlType } from './columns.js'
import type { Database } from './database.js'
import type { Result } from './types.js'

const BATCH_ROWS = 2048
const BATCH_BYTES = 4 << 20

/** Runs a query, and gives its columns `names`. A HUGEINT column, as of a sum, is a long if all its values fit one. */
export async function runQuery(database: Database, sql: string, names: string[]): Promise<Result> {
  const columns = await database.describe(sql)
  const fields = columns.map(({ type }, i) => fieldOf(names[i], type))
  const save = (from: string) =>
    database.save(`SELECT ${fields.map(({ type }, i) => `CAST(#${i + 1} AS ${sqlType(type)}) AS c${i}`)} FROM ${from}`)
  const huge = [...columns.keys()].filter((i) => String(columns[i].type) === 'HUGEINT')
  if (huge.length === 0) return open(database, await save(`(${sql})`), fields)

  await database.run(`CREATE OR REPLACE TEMP TABLE __result AS ${sql}`)
  const tests = huge.map((i) => `count(#${i + 1}) = count(TRY_CAST(#${i + 1} AS BIGINT))`)
  const [fits] = await database.all<boolean[]>(`SELECT ${tests} FROM __result`)
  for (const i of huge.filter((_, n) => fits[n])) fields[i] = field(names[i], 'long')
  const file = await save('__result')
  await database.run('DROP TABLE __result')
  return open(database, file, fields)
}

async function open({ scratch }: Database, file: string, fields: Field[]): Promise<Result> {
  const { size } = await scratch.stat(file)
  const parquet = await ParquetFile.open(scratch.open(file, size), new BlockCache(1 << 20))
  const { rowCount } = parquet
  async function* batches() {
    const names = fields.map(({ name }) => name)
    const step = Math.max(1, Math.min(BATCH_ROWS, Math.floor((rowCount * BATCH_BYTES) / size)))
    try {
      yield* parquet.rows([...parquet.columns.values()], step, { names })
    } catch (cause) {
      if (!hasCode(cause, 'corrupt') || !((cause as Error).cause instanceof RangeError)) throw cause
      const message = 'The result has a date or time that is infinite or out of range. Cast that column to VARCHAR.'
      throw new LakesearchError('bad_input', message, { cause })
    } finally {
      scratch.release()
      await scratch.remove(file)
    }
  }
  return { fields, rowCount, batches: batches() }
}
