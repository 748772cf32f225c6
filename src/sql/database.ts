// DuckDB, shut in: no extensions, no network, and no files but those in a private folder and those handed to it.
import { rmSync } from 'node:fs'
import { mkdtemp, realpath, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { DuckDBConnection, DuckDBInstance, DuckDBType } from '@duckdb/node-api'
import { LakesearchError, messageOf } from '../errors.js'
import { loadOptional } from '../optional.js'
import { LocalStorage } from '../storage/local.js'
import { blameTemporaryFolder } from '../storage/spool.js'
import { MissingColumn } from './types.js'

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`
export const quoteText = (text: string): string => `'${text.replaceAll("'", "''")}'`

export interface ResultColumn {
  name: string
  type: DuckDBType
}

/** Spark's names for what DuckDB has. */
const SPARK_FUNCTIONS = [
  'explode(items) AS unnest(items)',
  'explode(items) AS TABLE SELECT unnest(items) AS col',
  'size(items) AS len(items)',
  'nvl(a, b) AS coalesce(a, b)',
  'collect_list(item) AS coalesce(list(item) FILTER (item IS NOT NULL), [])',
  'collect_set(item) AS coalesce(list(DISTINCT item) FILTER (item IS NOT NULL), [])',
]

const TEXT_HINT = "A column holds text. Convert it, as with TRY_CAST(amount AS DOUBLE) or strptime(day, '%m/%d/%Y')."

const folders = new Set<string>()
process.once('exit', () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true })
})

export class Database {
  /** The private folder. */
  readonly scratch: LocalStorage
  private files = 0

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly connection: DuckDBConnection,
    private readonly folder: string,
  ) {
    this.scratch = new LocalStorage(folder)
  }

  /** It runs no user's SQL until `seal` has been called. Past `memoryBytes` it spills to its folder. */
  static async open(memoryBytes?: number): Promise<Database> {
    const duckdb = await loadOptional('@duckdb/node-api', 'SQL', () => import('@duckdb/node-api'))
    const folder = await realpath(await mkdtemp(join(tmpdir(), 'lakesearch-sql-')).catch(blameTemporaryFolder))
    folders.add(folder)
    const instance = await duckdb.DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      allow_community_extensions: 'false',
      allow_persistent_secrets: 'false',
      enable_external_file_cache: 'false',
      temp_directory: join(folder, 'spill'),
      ...(memoryBytes && { memory_limit: `${memoryBytes}B` }),
    })
    const database = new Database(instance, await instance.connect(), folder)
    await database.run(`SET TimeZone = 'UTC'; SET Calendar = 'gregorian'`)
    await database.run(SPARK_FUNCTIONS.map((macro) => `CREATE MACRO ${macro}`).join(';'))
    return database
  }

  /** From now on only the private folder and `paths` can be opened, and no setting can change. */
  async seal(paths: string[] = []): Promise<void> {
    await this.run(`SET allowed_directories = [${quoteText(this.folder)}];
      SET allowed_paths = [${paths.map(quoteText)}];
      SET enable_external_access = false;
      SET lock_configuration = true`)
  }

  /** Once `signal` aborts, whatever runs is interrupted. Returns a function that ends this. */
  stopOn(signal: AbortSignal): () => void {
    // An interrupt between two statements would be lost, so it is repeated.
    const timer = setInterval(() => signal.aborted && this.connection.interrupt(), 50).unref()
    return () => clearInterval(timer)
  }

  /** A name for a new file in `scratch`. */
  newFile(): string {
    return `${this.files++}.parquet`
  }

  pathOf(file: string): string {
    return join(this.folder, file)
  }

  async run(sql: string): Promise<void> {
    await this.connection.run(sql).catch(rethrow)
  }

  /** For small results. */
  async all<T extends unknown[]>(sql: string, ...parameters: string[]): Promise<T[]> {
    return (await this.connection.runAndReadAll(sql, parameters).catch(rethrow)).getRowsJS() as T[]
  }

  /** The columns of a query, which is bound but not run. */
  async describe(sql: string): Promise<ResultColumn[]> {
    const statement = await this.connection.prepare(sql).catch(rethrow)
    try {
      return Array.from({ length: statement.columnCount }, (_, i) => ({
        name: statement.columnName(i),
        type: statement.columnType(i),
      }))
    } finally {
      statement.destroySync()
    }
  }

  /** Writes a query's result to a new Parquet file in `scratch`, and returns its name. */
  async save(sql: string): Promise<string> {
    const file = this.newFile()
    await this.run(`COPY (${sql}) TO ${quoteText(this.pathOf(file))} (FORMAT parquet, ROW_GROUP_SIZE 16384)`)
    return file
  }

  async close(): Promise<void> {
    if (!folders.has(this.folder)) return
    this.connection.closeSync()
    this.instance.closeSync()
    this.scratch.release()
    await rm(this.folder, { recursive: true, force: true })
    folders.delete(this.folder)
  }
}

/** A table expression for Parquet files, whose folders' names add no columns. */
export const readParquet = (paths: string[]): string =>
  `read_parquet([${paths.map(quoteText)}], hive_partitioning = false)`

function rethrow(cause: unknown): never {
  // The quoted line would be from our rewriting of the query.
  const text = messageOf(cause)
    .replace(/\n+LINE \d+:.*/s, '')
    .replace(/\s+Candidate functions:.*/s, '')
    .replace(/^Failed to [a-z ]+: /, '')
    .trim()
  const isQuery = /^(Binder|Catalog|Parser|Not implemented|Permission) Error/.test(text)
  if (/^Binder Error: (Referenced column|.* does not have a column named|Could not find key)/.test(text)) {
    const hint = "Text goes in 'single quotes'; double quotes name a column."
    throw new MissingColumn('usage', `The query failed. ${text}\n${hint}`, { cause })
  }
  const hint = /^Binder Error.*VARCHAR/.test(text) ? `\n${TEXT_HINT}` : ''
  throw new LakesearchError(isQuery ? 'usage' : 'bad_input', `The query failed. ${text}${hint}`, { cause })
}
