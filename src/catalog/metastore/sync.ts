// Brings a Hive metastore or Glue up to a snapshot, by comparing the two. It needs no history, so any sync makes up for all before it.
import { createHash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { LakesearchError } from '../../errors.js'
import { RAW_SUFFIX } from '../index-view.js'
import { checkName, taken } from '../names.js'
import type { SyncRun } from '../run.js'
import { keyOf } from '../settings.js'
import type { SyncChange } from '../types.js'
import { isSameLocation, isWithin } from '../uris.js'
import { hiveName, tablesOf, viewOf } from './entries.js'
import { type Partitioning, partitioningOf } from './partitioning.js'
import { SPARK_SCHEMA } from './schema.js'
import { type Column, Incompatible, type Metastore, type Partition, type Table } from './types.js'

/** A hash of the columns and partitions as they were last synced. While it holds, the catalog's partitions need not be listed. */
const DIGEST = 'lakesearch.partitions.digest'
const LAST_COMMIT = 'last_commit_time_sync'
const LAST_COMPLETION = 'last_commit_completion_time_sync'

export async function syncMetastore(run: SyncRun, store: Metastore): Promise<string[]> {
  try {
    const { settings, snapshot } = run
    const [pattern, allowed] =
      store.kind === 'glue'
        ? [/^[\w-]+$/, 'letters, digits, underscores and dashes']
        : [/^\w+$/, 'letters, digits and underscores']
    const givenDatabase = settings.database ?? (snapshot.config.get('hoodie.database.name') || 'default')
    const database = checkName(givenDatabase, pattern, allowed, 'database').toLowerCase()
    const name = checkName(settings.table ?? snapshot.config.name, pattern, allowed, 'table').toLowerCase()
    return await new DatabaseSync(run, store, database, partitioningOf(run)).sync(name)
  } finally {
    store.close()
  }
}

class DatabaseSync {
  constructor(
    private readonly run: SyncRun,
    private readonly store: Metastore,
    private readonly database: string,
    private readonly partitioning: Partitioning,
  ) {}

  async sync(name: string): Promise<string[]> {
    const { run, store, database } = this
    const tables = tablesOf(run, store.kind, name, this.partitioning)
    const view = run.isIndex ? viewOf(store.kind, database, name) : undefined
    // Everything is looked at before anything is changed, so that a refusal leaves nothing behind.
    const stored = new Map<Table, Table | undefined>()
    const hasDatabase = await store.hasDatabase(database)
    if (hasDatabase) {
      for (const wanted of view ? [...tables, view] : tables)
        stored.set(wanted, this.checkOurs(wanted, await store.getTable(database, wanted.Name)))
    } else if (run.settings.createsDatabase === false) {
      throw new LakesearchError(
        'not_found',
        `There is no database ${database}. Create it, or leave out ${keyOf('createsDatabase')}.`,
      )
    } else {
      await run.apply({ action: 'create', kind: 'database', name: database }, () => store.createDatabase(database))
    }
    for (const wanted of tables) await this.syncTable(wanted, stored.get(wanted))
    if (view && !stored.get(view))
      await run.apply({ ...this.change('create', 'view', view), sql: view.ViewExpandedText }, () =>
        store.createTable(database, view),
      )
    return (view ? [view] : tables).map(({ Name }) => `${database}.${Name}`)
  }

  private checkOurs(wanted: Table, stored: Table | undefined): Table | undefined {
    if (!stored) return undefined
    const name = `${this.database}.${wanted.Name}`
    if (wanted.ViewExpandedText) {
      if (stored.ViewExpandedText?.includes(hiveName(this.database, wanted.Name + RAW_SUFFIX))) return stored
      throw taken(name, `is not a view of ${wanted.Name}${RAW_SUFFIX}`, 'table')
    }
    // Hive reads the location, and Spark the path.
    const { Location, SerdeInfo } = stored.StorageDescriptor ?? {}
    const places = [Location, SerdeInfo?.Parameters?.path].flatMap((place) => place || [])
    if (places.length > 0 && places.every((place) => isSameLocation(place, locationOf(wanted)))) return stored
    throw taken(name, places.length > 0 ? `points at ${[...new Set(places)].join(' and ')}` : 'is a view', 'table')
  }

  private async syncTable(wanted: Table, stored: Table | undefined): Promise<void> {
    const { run, store, database } = this
    const { commit } = run.snapshot
    const digestAt = (time: string | undefined) =>
      createHash('sha256')
        .update(JSON.stringify([time, wanted.StorageDescriptor, [...this.partitioning.values]]))
        .digest('base64')
    // Another engine's sync moves the last commit, and so voids the digest.
    const isListed = run.isIncremental && stored?.Parameters?.[DIGEST] === digestAt(stored?.Parameters?.[LAST_COMMIT])
    const changesBefore = run.changes.length
    const isKept = stored !== undefined && (await this.alter(wanted, stored))
    if (!isKept) await run.apply(this.change('create', 'table', wanted), () => store.createTable(database, wanted))
    if (this.partitioning.keys.length > 0) {
      if (!(isKept && isListed)) await this.syncPartitions(wanted, isKept)
      await this.syncPartitionIndexes(wanted, isKept)
    }

    if (!commit || (run.settings.isConditional && run.changes.length === changesBefore)) return
    await this.setParameters(wanted, {
      [LAST_COMMIT]: commit.time,
      [LAST_COMPLETION]: commit.completion ?? commit.time,
      [DIGEST]: digestAt(commit.time),
    })
  }

  /** False if the table could not be changed, and has been dropped as the settings allow. */
  private async alter(wanted: Table, stored: Table): Promise<boolean> {
    const { run, store, database } = this
    const next = merged(wanted, stored)
    try {
      const [before, after] = [stored, wanted].map(
        (table) => table.PartitionKeys?.map(({ Name }) => Name.toLowerCase()) ?? [],
      )
      if (String(before) !== String(after)) throw new Incompatible(`its partition keys are "${before}", not "${after}"`)
      const hasNewColumns = !hasSameColumns(stored, wanted)
      if (!isDeepStrictEqual(next, stored))
        await run.apply(this.change('update', 'table', wanted), () => store.updateTable(database, next, hasNewColumns))
      return true
    } catch (error) {
      if (!(error instanceof Incompatible)) throw error
      const setting = store.kind === 'glue' ? 'glueRecreates' : 'hiveRecreates'
      if (!run.settings[setting]) {
        throw new LakesearchError(
          'conflict',
          `${database}.${wanted.Name} cannot be altered (${error.message}). With ${keyOf(setting)}=true it is dropped and made again; its files stay.`,
        )
      }
      await run.apply(this.change('drop', 'table', wanted), () => store.dropTable(database, wanted.Name))
      return false
    }
  }

  private async syncPartitions(table: Table, mayHaveSome: boolean): Promise<void> {
    const { run, store, database } = this
    const base = locationOf(table)
    const listed = mayHaveSome ? await store.getPartitions(database, table.Name) : []
    const unmatched = new Map(listed.map((partition) => [JSON.stringify(partition.Values), partition]))
    const create: Partition[] = []
    const update: Partition[] = []
    for (const [path, Values] of this.partitioning.values) {
      const wanted = { Values, StorageDescriptor: { ...table.StorageDescriptor, Location: `${base}/${path}` } }
      const stored = unmatched.get(JSON.stringify(Values))
      unmatched.delete(JSON.stringify(Values))
      if (!stored) create.push(wanted)
      else if (!isSameLocation(locationOf(stored), locationOf(wanted)) || !hasSameColumns(stored, wanted))
        update.push({ ...stored, StorageDescriptor: { ...stored.StorageDescriptor, ...wanted.StorageDescriptor } })
    }
    // A partition that someone added from elsewhere is theirs to drop.
    const drop = [...unmatched.values()].filter((partition) => isWithin(locationOf(partition), base))
    // A sync that stops half way must not leave a digest that the table could come back to.
    if (mayHaveSome && create.length + update.length + drop.length > 0)
      await this.setParameters(table, { [DIGEST]: 'none' })
    // Drops come first, since a metastore's database may take "IN" and "in" for the same value.
    for (const [action, partitions] of [
      ['drop', drop],
      ['update', update],
      ['create', create],
    ] as const) {
      if (partitions.length === 0) continue
      await run.apply({ ...this.change(action, 'partitions', table), partitions: partitions.map(locationOf) }, () =>
        store[`${action}Partitions`](database, table.Name, partitions),
      )
    }
  }

  private async syncPartitionIndexes(table: Table, mayHaveSome: boolean): Promise<void> {
    const { run, database } = this
    const { partitionIndexes: indexes } = this.store
    if (!indexes || !run.settings.hasPartitionIndexes) return
    const named = run.settings.partitionIndexes?.map((index) => index.split(';').map((key) => key.trim().toLowerCase()))
    const stored = mayHaveSome ? (await indexes.list(database, table.Name)).map(String) : []
    for (const keys of named ?? [(table.PartitionKeys ?? []).map(({ Name }) => Name)]) {
      if (!stored.includes(String(keys)))
        await run.apply(this.change('create', 'partition index', table), () =>
          indexes.create(database, table.Name, keys),
        )
    }
  }

  /** Reads the table again, since Glue takes an update only of the latest version. */
  private setParameters({ Name }: Table, changes: Record<string, string>): Promise<void> {
    return this.run.apply(undefined, async () => {
      const stored = await this.store.getTable(this.database, Name)
      const Parameters = { ...stored?.Parameters, ...changes }
      if (stored && !isDeepStrictEqual(Parameters, stored.Parameters))
        await this.store.updateTable(this.database, { ...stored, Parameters }, false)
    })
  }

  private change(action: SyncChange['action'], kind: SyncChange['kind'], { Name }: Table): SyncChange {
    return { action, kind, name: `${this.database}.${Name}` }
  }
}

const locationOf = (entry: Table | Partition): string => entry.StorageDescriptor?.Location ?? ''

const spelled = ({ Name, Type }: Column) => `${Name} ${Type.replaceAll(' ', '')}`.toLowerCase()

const hasSameColumns = (a: Table | Partition, b: Table | Partition): boolean =>
  isDeepStrictEqual(a.StorageDescriptor?.Columns?.map(spelled), b.StorageDescriptor?.Columns?.map(spelled))

/** `wanted`, with all that others have set on the stored table: its owner, comments and further parameters. */
function merged(wanted: Table, stored: Table): Table {
  const [next, old] = [wanted.StorageDescriptor, stored.StorageDescriptor]
  const byName = new Map(old?.Columns?.map((column) => [column.Name.toLowerCase(), column]))
  const kept = Object.entries(stored.Parameters ?? {}).filter(([key]) => !key.startsWith(SPARK_SCHEMA))
  const serdeParameters = { ...old?.SerdeInfo?.Parameters, ...next?.SerdeInfo?.Parameters }
  return {
    ...stored,
    Parameters: { ...Object.fromEntries(kept), ...wanted.Parameters },
    StorageDescriptor: {
      ...old,
      ...next,
      Location: old?.Location,
      Columns: hasSameColumns(stored, wanted)
        ? old?.Columns
        : next?.Columns?.map((column) => ({ ...byName.get(column.Name), ...column })),
      SerdeInfo: { ...old?.SerdeInfo, ...next?.SerdeInfo, Parameters: serdeParameters },
    },
  }
}
