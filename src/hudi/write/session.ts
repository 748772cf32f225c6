import { basename, sep } from 'node:path'
import { hasCode, LakesearchError, MissingFile, messageOf, missingAsDamage } from '../../errors.js'
import type { Field } from '../../formats/types.js'
import type { Observer } from '../../observer.js'
import { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import { TableConfig } from '../config.js'
import { RECORD_INDEX } from '../metadata/payload.js'
import { isPartitionedIndex, readIndexDefinitions } from '../metadata/table.js'
import { Snapshot } from '../read/snapshot.js'
import { Timeline } from '../timeline/timeline.js'
import { prepareMetadataTable } from './metadata-plan.js'
import { newTableConfig } from './new-table.js'
import { type Policy, policyFor } from './policy.js'
import { liveWrites, recover } from './recovery.js'
import { recordBrokenRollback } from './rollback-record.js'
import type { Settings } from './settings.js'
import { SharedLock } from './shared-lock.js'
import { checkFilesWritable, checkWritable } from './writable.js'

const OWN_LOCK = '.hoodie/.aux/lakesearch.lock'
/** What a desktop leaves in a folder that is otherwise empty. */
const LITTER = new Set(['.hoodie', '.DS_Store', 'Thumbs.db', 'desktop.ini', '.gitkeep', 'lost+found'])

/** Thrown when another engine commits while a write is under way. */
export class Overtaken extends LakesearchError {
  constructor(location: string) {
    super(
      'conflict',
      `Another writer changed ${location} during this write. Give all writers the same lock provider, and run the command again.`,
    )
  }
}

/** Thrown when an upsert has new keys while another engine is writing, which may add them too and would not notice. */
export class KeysAtRisk extends LakesearchError {
  constructor(location: string, time: string) {
    super(
      'conflict',
      `Another engine's write (${time}) to ${location} is still under way, and may add the same new keys. Let it finish, then run the command again.`,
    )
  }
}

/** Brings catalogs up to a snapshot. It runs under the table's lock, after the commits and before any cleaning. */
export type SyncHook = (snapshot: Snapshot) => Promise<void>

export interface SessionOptions extends Observer {
  settings: Settings
  sync?: SyncHook
  role?: 'documents' | 'index'
  /** Whether to make the table if there is none. */
  create?: boolean
}

/** The table's properties or, if it is yet to be made, those that it will have. Throws if it cannot be written. */
export async function writableConfig(
  storage: Storage,
  { settings, role = 'documents', create }: SessionOptions,
): Promise<TableConfig> {
  const found = await TableConfig.find(storage)
  const isNew = create && !found
  if (isNew && (await storage.list('')).some(({ name }) => !LITTER.has(name)) && !(await TableConfig.find(storage))) {
    throw new LakesearchError(
      'conflict',
      `${storage.location} holds other files and is not a Hudi table. Choose a new or empty folder.`,
    )
  }
  const config = isNew
    ? newTableConfig(settings, basename(storage.location), role)
    : (found?.readable(storage) ?? (await TableConfig.load(storage)))
  checkWritable(storage.location, config, settings, role)
  return config
}

/** Waits for the turn among lakesearch's writers. Resolves to its release. */
export const lockTable = (storage: Storage, onWarning: Observer['onWarning']): Promise<() => Promise<void>> =>
  storage.lock(OWN_LOCK, () => onWarning?.(`Waiting for another writer of ${storage.location}.`))

/** For a write that has nothing to commit: makes up for an earlier sync that failed. */
export async function catchUpSync(storage: Storage, options: SessionOptions): Promise<void> {
  if (options.sync && (await TableConfig.find(storage))) await WriteSession.run(storage, options, async () => {})
}

/** The right to write a table. lakesearch's writers take turns, under a lock that ends with its process. */
export class WriteSession {
  readonly cache = new BlockCache()
  /** The failed writes that were rolled back when it began. */
  recovered: string[] = []
  private lastSync: { commit: string | undefined; failure?: unknown } | undefined

  private constructor(
    readonly storage: Storage,
    readonly policy: Policy,
    readonly observer: Observer,
    readonly sharedLock: SharedLock | undefined,
    private readonly hook: SyncHook | undefined,
  ) {}

  static async run<T>(
    storage: Storage,
    options: SessionOptions,
    work: (session: WriteSession) => Promise<T>,
  ): Promise<T> {
    const { onWarning, onProgress } = options
    const found = await writableConfig(storage, options)
    const sharedLock = SharedLock.of(storage, policyFor(found, options.settings, undefined).settings, onWarning)
    if (!found.isOurs) await checkFilesWritable(storage, (await Snapshot.latest(storage, new BlockCache())).slices)
    const unlock = await lockTable(storage, onWarning)
    try {
      const [config, stored, definitions] = await Promise.all([
        writableConfig(storage, options),
        TableConfig.find(storage),
        readIndexDefinitions(storage),
      ])
      if (!stored) await config.save(storage)
      const kind = isPartitionedIndex(definitions[RECORD_INDEX]) ? 'partitioned' : 'global'
      const recordIndex = config.metadataPartitions.includes(RECORD_INDEX) ? kind : undefined
      const session = new WriteSession(
        storage,
        policyFor(config, options.settings, recordIndex),
        { onWarning, onProgress },
        sharedLock,
        options.sync,
      )
      const { concurrency, lockProvider } = session.policy.settings
      await session.locked(async () => {
        session.recovered = await recover(
          await recordBrokenRollback(await Timeline.load(storage, config)),
          Boolean(concurrency ?? lockProvider),
          sharedLock !== undefined,
        )
      })
      const result = await work(session)
      await session.sync()
      const cause = session.lastSync?.failure
      if (cause === undefined) return result
      throw new LakesearchError(
        'sync_failed',
        `${messageOf(cause)} What was written to ${storage.location} is committed; the next run, or "lakesearch sync", catches up.`,
        { cause },
      )
    } catch (error) {
      // What a writer finds after its lease has passed says nothing about the table.
      if (hasCode(error, 'not_found', 'corrupt', 'gone')) await storage.checkLease?.()
      // Nobody else can have cleaned the table, unless its lock is shared or is a lease.
      const isOwnFile = error instanceof MissingFile && error.file.startsWith(storage.location + sep)
      throw isOwnFile && !sharedLock && !storage.isRemote ? missingAsDamage(error) : error
    } finally {
      storage.release()
      await unlock()
    }
  }

  snapshot(): Promise<Snapshot> {
    return Snapshot.latest(this.storage, this.cache)
  }

  /** Runs the hook, once for each commit. A failure waits for the end of the session, so that the table's own work gets done. */
  async sync(): Promise<void> {
    const { hook } = this
    if (!hook) return
    await this.locked(async () => {
      const snapshot = await this.snapshot()
      const commit = snapshot.commit?.time
      if (snapshot.fields.length === 0 || (this.lastSync && this.lastSync.commit === commit)) return
      this.lastSync = await hook(snapshot).then(
        () => ({ commit }),
        (failure) => ({ commit, failure }),
      )
    })
  }

  /** The latest snapshot, with a metadata table that a commit can keep up. `fieldsOf` gives the columns after that commit. */
  prepare(fieldsOf = (snapshot: Snapshot): Field[] => snapshot.fields): Promise<Snapshot> {
    return this.locked(async () => {
      const snapshot = await this.snapshot()
      return prepareMetadataTable(snapshot, this.policy, fieldsOf(snapshot), this.observer.onWarning)
    })
  }

  /** Runs `work` under the lock that other engines share, if there is one. */
  locked<T>(work: () => Promise<T>): Promise<T> {
    return this.sharedLock ? this.sharedLock.during(work) : work()
  }

  /** Runs a write while other engines go on. If one of them gets in its way, runs it again and keeps them waiting. */
  async optimistically<T>(write: () => Promise<T>): Promise<T> {
    const { sharedLock, storage } = this
    const isAlone = async () =>
      (await liveWrites(await Timeline.load(storage, await TableConfig.load(storage)))).length === 0
    try {
      return await write()
    } catch (error) {
      if (!sharedLock || !(error instanceof Overtaken || error instanceof KeysAtRisk || wasArchived(error))) throw error
      if (error instanceof KeysAtRisk) return sharedLock.once(isAlone, write, error)
    }
    return sharedLock.during(write).catch((error) => {
      if (!(error instanceof KeysAtRisk)) throw error
      return sharedLock.once(isAlone, write, error)
    })
  }
}

/** Whether a completed instant's file has gone since it was listed. Other engines archive only under the shared lock. */
const wasArchived = (error: unknown): boolean =>
  error instanceof MissingFile && /[\\/]\d{14,17}(_\d{17})?\.[a-z]+$/.test(error.file)
