import { createHash } from 'node:crypto'
import type { ByteSink } from '../../bytes/sink.js'
import { getOrSet } from '../../collections.js'
import { OWN_FOLDER } from '../../delta/actions.js'
import { DeltaTable } from '../../delta/table.js'
import { inTurn } from '../../delta/turns.js'
import { messageOf } from '../../errors.js'
import { fieldAt } from '../../formats/types.js'
import { Shape } from '../../hudi/write/shape.js'
import { NOTHING_WRITTEN } from '../../hudi/write/write.js'
import type { Storage } from '../../storage/storage.js'
import type { Job } from '../job.js'
import {
  type BatchStart,
  type BatchWriter,
  currentPointer,
  notReplaceable,
  type Origin,
  type Seal,
  type Sink,
} from './sink.js'
import { StagedRows } from './staged-rows.js'

/** The pointer is the version of the stream's `txn` action, which every engine's checkpoints keep. */
export class DeltaSink implements Sink {
  readonly folder = OWN_FOLDER
  private readonly appId: string

  private constructor(
    readonly storage: Storage,
    private readonly table: DeltaTable,
    private readonly job: Job,
  ) {
    this.appId = `lakesearch.ingest.${job.stream}`
  }

  static async open(storage: Storage, job: Job): Promise<DeltaSink> {
    return new DeltaSink(storage, await DeltaTable.open(storage), job)
  }

  async *pointers(): AsyncGenerator<number> {
    await this.table.refresh()
    const pointer = this.table.progress(this.appId)
    if (pointer !== undefined) yield pointer
  }

  async recover(): Promise<void> {
    if (this.table.version >= 0) await inTurn(this.table, this.job)
  }

  async checkReplaceable({ path, earlierRows }: Origin): Promise<void> {
    const remedy = 'Load all the files with --operation insert_overwrite_table'
    if (this.table.isAppendOnly) throw notReplaceable(path, 'the table has delta.appendOnly set', 'Put the file back')
    const { counts, isAll } = this.table.rowsBySource()
    if (!isAll && (counts.get(this.sourceOf(path)) ?? 0) < earlierRows)
      throw notReplaceable(path, 'another engine has rewritten the files that held them', remedy)
  }

  /** 72 bits, for the log to hold in place of a path. */
  private sourceOf(path: string): string {
    return createHash('sha1').update(`${this.job.stream} ${path}`).digest('base64url').slice(0, 12)
  }

  async begin({ evolution }: BatchStart): Promise<BatchWriter> {
    const { table, appId, job } = this
    const replaces = job.overwrites || job.isComplete
    const stored = replaces ? [] : table.fields
    const partitionColumns = job.hudi.partitionBy
    // A column of a Delta table keeps its type.
    const widens = (path: string) => !fieldAt(stored, path.replace(/\[.*/, '')) && Boolean(evolution?.widens(path))
    const fixed = evolution && Object.assign(Object.create(evolution), { widens })
    const staged = new StagedRows(
      Shape.ofRows(stored, partitionColumns ?? table.partitionColumns, job.onWarning, fixed),
    )
    const sources = new Map<string, string>()
    const sourceOf = ({ path }: Origin) => getOrSet(sources, path, () => this.sourceOf(path))
    const add = (record: unknown, origin: Origin, cells?: ByteSink) => {
      staged.add(record, sourceOf(origin), cells)
      origin.rows++
    }
    const write = async (origins: Origin[], seal: Seal, id: string) => {
      const current = await currentPointer(this.pointers())
      // Another engine may have rewritten files since the batch was planned.
      const changed = origins.filter(({ isReplaced, earlierRows }) => isReplaced && earlierRows > 0)
      for (const origin of changed) await this.checkReplaceable(origin)
      const checked = table.version
      const pointer = await seal(current)
      if (pointer === undefined) return undefined
      const { committed, version, rows, upkeepError } = await table.write(staged.bySource(), {
        fields: staged.shape.columns,
        mode: replaces ? 'overwrite' : 'append',
        partitionColumns,
        id,
        replaced: new Set(changed.map(sourceOf)),
        txn: { appId, version: pointer },
        recheck: () => (table.progress(appId) ?? 0) === current && (changed.length === 0 || table.version === checked),
      })
      if (upkeepError) job.onWarning?.(`The batch is committed, but the log was not tidied: ${messageOf(upkeepError)}`)
      return committed ? { ...NOTHING_WRITTEN, instant: String(version), inserted: rows } : undefined
    }
    const commit = (origins: Origin[], seal: Seal) => inTurn(table, job, (id) => write(origins, seal, id))
    return {
      shape: staged.shape,
      hasSchema: stored.length > 0,
      takesCells: true,
      add,
      commit,
      close: () => staged.close(),
    }
  }
}
