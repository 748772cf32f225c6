import { setTimeout as sleep } from 'node:timers/promises'
import { LakesearchError } from '../errors.js'
import { promote } from '../formats/coerce.js'
import { entryOf, type Field, type Row } from '../formats/types.js'
import { baseName, type Storage } from '../storage/storage.js'
import { type AddFile, decodedPath, liesInside, OWN_FOLDER, unsupported } from './actions.js'
import { canCheckpoint } from './checkpoint.js'
import { cleanLog, expireTombstones, logRetentionMs } from './clean.js'
import { rowConverter } from './conform.js'
import { DataFiles } from './data-files.js'
import { DeltaLog } from './log.js'
import { parquetRows } from './parquet-rows.js'
import { checkPartitionFields, partitionValue } from './partitions.js'
import { commitActions, type Plan, planWrite, type WriteRequest } from './plan.js'
import { checkProtocol } from './protocol.js'
import { fromDelta, holds, parseSchema } from './schema.js'
import { byRuns, countBySource, runsOf, type SourceRows } from './sources.js'

const FILE_BYTES = 128 << 20
const CHECKPOINT_EVERY = 10
const COMMIT_ATTEMPTS = 100
/** Cleaning lists the whole log, so it runs this many times in a retention period. */
const CLEANS_PER_RETENTION = 10
/** Tells the files of a first write that was killed from someone else's. */
const MARKER = `${OWN_FOLDER}/table`

export interface DeltaWriteOptions extends WriteRequest {
  /** A file is closed once it has about this size. */
  fileBytes?: number
  /** A UUID for the names of its files. */
  id?: string
  /** Asked before committing on top of other writers' commits; the table shows them. False drops the write. */
  recheck?: (table: DeltaTable) => boolean | Promise<boolean>
}

export interface DeltaWriteResult {
  /** False if `txn` was in the table already, or `recheck` said no. */
  committed: boolean
  version: number
  rows: number
  files: number
  /** What went wrong in checkpointing or cleaning after the commit. It is tried again with the next one. */
  upkeepError?: unknown
}

/** A Delta Lake table, or the empty folder in which the first write makes one. Make one call at a time. */
export class DeltaTable {
  private readonly log: DeltaLog
  private cleanedAt = -Infinity
  private counted: { version: number; rows: ReturnType<typeof countBySource> } | undefined

  private constructor(readonly storage: Storage) {
    this.log = new DeltaLog(storage)
  }

  static async open(storage: Storage): Promise<DeltaTable> {
    const table = new DeltaTable(storage)
    await table.refresh()
    return table
  }

  /** -1 before the first commit. */
  get version(): number {
    return this.log.state.version
  }

  /** Empty before the first commit. */
  get fields(): Field[] {
    const { metadata } = this.log.state
    return metadata ? fromDelta(parseSchema(metadata.schemaString)) : []
  }

  get partitionColumns(): string[] {
    return this.log.state.metadata?.partitionColumns ?? []
  }

  get isAppendOnly(): boolean {
    return this.log.state.isAppendOnly
  }

  rowsBySource(): ReturnType<typeof countBySource> {
    const { version, files } = this.log.state
    if (this.counted?.version !== version) this.counted = { version, rows: countBySource(files.values()) }
    return this.counted.rows
  }

  /** Takes in other writers' commits. */
  async refresh(): Promise<void> {
    const { storage, log } = this
    await log.refresh()
    if (this.version < 0 && !(await isFree(storage))) {
      // The files may be of a first commit that another writer has made since.
      await log.refresh()
      this.checkExists()
    }
    checkProtocol(log.state, storage.location)
  }

  /** The version of the last `txn` for `appId`, as of the last refresh or write. */
  progress(appId: string): number | undefined {
    const txn = this.log.state.txns.get(appId)
    return txn && Number(txn.version)
  }

  /** One commit. Values must have the types of `options.fields`. */
  async write(
    batches: AsyncIterable<Row[] | SourceRows> | Iterable<Row[]>,
    options: DeltaWriteOptions,
  ): Promise<DeltaWriteResult> {
    const { storage } = this
    const skipped = () => ({ committed: false, version: this.version, rows: 0, files: 0 })
    const seen = this.version
    await this.refresh()
    if (!(await this.isWanted(options, seen))) return skipped()
    const plan = planWrite(this.log.state, options, storage.location)
    const fields = fromDelta(plan.columns)
    const partitions = plan.partitionColumns.map((name) => fields.find((column) => column.name === name) as Field)
    checkPartitionFields(partitions, fields)
    if (this.version < 0) await storage.put(MARKER, '')
    const convert = rowConverter(plan.columns, options.fields)
    const files = new DataFiles(storage, fields, partitions, options.fileBytes ?? FILE_BYTES, options.id)
    const attempt = { seen: this.version, mayHaveCommitted: false }
    try {
      const rewritten = await this.copyKeptRows(options.replaced, fields, files)
      const copied = files.rows
      for await (const batch of batches) {
        const { rows, source } = Array.isArray(batch) ? { rows: batch, source: undefined } : batch
        await files.write(convert ? rows.map(convert) : rows, source)
      }
      const added = await files.finish()
      const outcome = await this.commit(plan, added, rewritten, options, attempt)
      return outcome
        ? { ...outcome, committed: true, version: this.version, rows: files.rows - copied, files: added.length }
        : skipped()
    } finally {
      if (!attempt.mayHaveCommitted) await Promise.allSettled([files.discard()])
    }
  }

  /** Removes the files of a write that has ended, unless it committed. */
  async removeUncommitted(id: string): Promise<void> {
    const { storage, log } = this
    await this.refresh()
    const isOfWrite = (path: string) => baseName(path).endsWith(`-${id}.snappy.parquet`)
    if ([...log.state.files.keys(), ...log.state.tombstones.keys()].some(isOfWrite)) return
    for await (const { path } of storage.walk('')) if (isOfWrite(path)) await storage.remove(path)
  }

  /** Every row, as of the last refresh or write. */
  async *batches(): AsyncGenerator<Row[]> {
    for (const file of [...this.log.state.files.values()]) yield* this.rowsOf(file, this.fields)
  }

  private async *rowsOf(file: AddFile, fields: Field[]): AsyncGenerator<Row[]> {
    const { storage, partitionColumns } = this
    const path = decodedPath(file)
    if (!liesInside(path)) throw unsupported(storage.location, `a file outside its folder (${path})`)
    const cell = (row: Row, column: Field) =>
      partitionColumns.includes(column.name)
        ? partitionValue(file.partitionValues[column.name], column)
        : promote(entryOf(row, column.name), column)
    for await (const rows of parquetRows(storage.open(path, file.size), fields)) {
      yield rows.map((row) => Object.fromEntries(fields.map((column) => [column.name, cell(row, column)])))
    }
  }

  /** Returns the files that have rows of the `replaced` sources, once their other rows are in `target`. */
  private async copyKeptRows(
    replaced: Set<string> | undefined,
    fields: Field[],
    target: DataFiles,
  ): Promise<AddFile[]> {
    if (!replaced?.size) return []
    const rewritten: AddFile[] = []
    for (const file of [...this.log.state.files.values()]) {
      const runs = runsOf(file)
      if (!runs?.some(({ source }) => replaced.has(source))) continue
      rewritten.push(file)
      for await (const { source, rows } of byRuns(this.rowsOf(file, fields), runs))
        if (!replaced.has(source)) await target.write(rows, source)
    }
    return rewritten
  }

  private async commit(
    written: Plan,
    added: AddFile[],
    rewritten: AddFile[],
    options: DeltaWriteOptions,
    attempt: { seen: number; mayHaveCommitted: boolean },
  ): Promise<{ upkeepError?: unknown } | undefined> {
    const { location } = this.storage
    const { txn } = options
    const overwrites = options.mode === 'overwrite'
    for (let tries = 0; tries < COMMIT_ATTEMPTS; tries++) {
      if (tries > 1) await sleep(Math.random() * Math.min(tries * 10, 500))
      await this.refresh()
      if (!(await this.isWanted(options, attempt.seen))) return undefined
      attempt.seen = this.version
      const { state } = this.log
      if (rewritten.some((file) => !state.files.has(decodedPath(file)))) return undefined
      const plan = planWrite(state, { ...options, partitionColumns: written.partitionColumns }, location)
      if (!holds(plan.columns, written.columns)) {
        throw new LakesearchError(
          'conflict',
          `Another writer changed the columns of ${location}. Run the command again.`,
        )
      }
      const actions = commitActions(state, plan, overwrites, added, rewritten)
      if (txn) actions.push({ txn: { ...txn, lastUpdated: Date.now() } })
      // A request that fails may still have arrived, so from here on the files must stay.
      attempt.mayHaveCommitted = true
      if (await this.log.commit(actions)) {
        return this.upkeep(overwrites).then(
          () => ({}),
          (upkeepError) => ({ upkeepError }),
        )
      }
      attempt.mayHaveCommitted = false
    }
    throw new LakesearchError('conflict', `Other writers kept committing to ${location} first. Run the command again.`)
  }

  private async isWanted({ txn, recheck }: DeltaWriteOptions, seen: number): Promise<boolean> {
    const done = txn && this.log.state.txns.get(txn.appId)
    if (done && done.version >= txn.version) return false
    return this.version === seen || !recheck || recheck(this)
  }

  /** Only a writer that replaces the table removes data files: otherwise that is for its owner's VACUUM. */
  private async upkeep(overwrites: boolean): Promise<void> {
    const { storage, log } = this
    const { state } = log
    const interval = Number(state.setting('delta.checkpointInterval')) || CHECKPOINT_EVERY
    if (state.version - log.checkpointVersion < interval || !canCheckpoint(state)) return
    await expireTombstones(storage, state, overwrites)
    await log.checkpoint()
    if (Date.now() - this.cleanedAt < logRetentionMs(state) / CLEANS_PER_RETENTION) return
    await cleanLog(storage, state)
    this.cleanedAt = Date.now()
  }

  private checkExists(): void {
    if (this.version >= 0) return
    const fact = `${this.storage.location} holds files but no Delta table`
    throw new LakesearchError('conflict', `${fact}. Give an empty folder, or the folder of a Delta table.`)
  }
}

/** Hidden names are no table's data, except for the folder that makes one a Hudi table. */
async function isFree(storage: Storage): Promise<boolean> {
  const names = (await storage.list('')).map(({ name }) => name)
  if (names.includes('.hoodie')) return false
  if (names.every((name) => /^[._]/.test(name))) return true
  return (await storage.list(OWN_FOLDER)).some(({ name }) => `${OWN_FOLDER}/${name}` === MARKER)
}
