import { isDeepStrictEqual } from 'node:util'
import { ascending, lazy } from '../../collections.js'
import { hasCode, LakesearchError, MissingFile, missingAsDamage } from '../../errors.js'
import type { BlockCache } from '../../storage/cache.js'
import { joinPath, type Storage } from '../../storage/storage.js'
import { TableConfig } from '../config.js'
import { type DataFile, type FileSlice, fileGroups, groupId, PARTITION_METAFILE } from '../file-slices.js'
import { listDataFiles, loadMetadataTimeline, MetadataTable } from '../metadata/table.js'
import { History } from '../timeline/history.js'
import { type Instant, isWrite } from '../timeline/instant.js'
import type { CommitMetadata } from '../timeline/records.js'
import { Timeline } from '../timeline/timeline.js'
import { checkListing, checkNoLostCommit, checkNoVanishedCommit } from './losses.js'

const ATTEMPTS = 4

/** The files that a metadata table listed, and all that they follow from. */
interface Listed {
  timeline: Timeline
  metadata: Timeline
  files: Map<string, DataFile[]>
}

/** A write loads its table several times over, mostly as it was. On an object store that should cost one round trip. */
const lastViews = new WeakMap<Storage, Listed>()

/** A table's timeline and all its stored files, from which the file slices of any instant follow. */
export class FileSystemView {
  private readonly archived = lazy(async () => {
    const history = await History.load(this.timeline)
    return new Map((await history.instants()).map((instant) => [instant.time, instant]))
  })

  private constructor(
    readonly timeline: Timeline,
    readonly metadataTable: MetadataTable | undefined,
    /** By partition: old versions, replaced groups and uncommitted files too. */
    readonly files: Map<string, DataFile[]>,
    readonly cache: BlockCache,
  ) {}

  static async load(storage: Storage, cache: BlockCache, { useMetadataTable = true } = {}): Promise<FileSystemView> {
    return retryIfMissing(async () => {
      const earlier = useMetadataTable ? lastViews.get(storage) : undefined
      const [{ timeline, unchanged }] = await Promise.all([
        listTimelines(storage, earlier),
        refuseSchemaOnRead(storage),
      ])
      const metadataTable = useMetadataTable
        ? await MetadataTable.open(timeline, cache, unchanged?.metadata)
        : undefined
      const files = metadataTable ? (unchanged?.files ?? (await metadataTable.files())) : await listPartitions(timeline)
      if (metadataTable) {
        await checkNoLostCommit(timeline, metadataTable.timeline)
        await checkNoVanishedCommit(timeline, metadataTable.timeline, () => listPartitions(timeline))
      }
      // Read now, while archival cannot have taken them yet.
      await Promise.all(timeline.completed('replacecommit').map((commit) => timeline.metadata(commit)))
      const view = new FileSystemView(
        timeline,
        metadataTable,
        new Map([...files].sort(([a], [b]) => ascending(a, b))),
        cache,
      )
      // The users of other engines delete partitions by hand.
      if (useMetadataTable && !metadataTable && timeline.config.isOurs) await checkListing(view, timeline.commits)
      if (storage.isRemote && metadataTable)
        lastViews.set(storage, { timeline, metadata: metadataTable.timeline, files })
      return view
    })
  }

  get storage(): Storage {
    return this.timeline.storage
  }

  get config(): TableConfig {
    return this.timeline.config
  }

  /** False once either timeline has moved on. */
  async isCurrent(): Promise<boolean> {
    const hasMoved = async (timeline?: Timeline) => timeline && (await timeline.reload()).version !== timeline.version
    return !(await Promise.all([this.timeline, this.metadataTable?.timeline].map(hasMoved))).includes(true)
  }

  /** Passes on what is read through this view. A file that is missing although no cleaner can have taken it is damage. */
  async *reading<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
    try {
      yield* items
    } catch (error) {
      if (!(error instanceof MissingFile)) throw error
      const isCleaning = this.timeline.pending.some(({ action }) => action === 'clean')
      if (!isCleaning && (await this.isCurrent())) throw missingAsDamage(error)
      throw new LakesearchError(
        'gone',
        `The table has moved on during this read, and ${error.file} has been cleaned. The rows so far are not all. Read again, or have the writers keep more commits with hoodie.clean.commits.retained.`,
      )
    }
  }

  /** A commit's metadata, active or archived. */
  async metadata(commit: Instant): Promise<CommitMetadata> {
    if (commit.files.completed) return this.timeline.metadata(commit)
    return (await (await this.archived()).get(commit.time)?.record()) ?? {}
  }

  /** Every commit, archived ones too, in the order they completed. */
  async allCommits(): Promise<Instant[]> {
    return [...(await this.archived()).values(), ...this.timeline.commits]
      .filter(isWrite)
      .sort((a, b) => ascending(a.completion ?? '', b.completion ?? ''))
  }

  /** The replacecommit that replaced each file group, by `groupId`. */
  async replaced(includes = (_time: string) => true): Promise<Map<string, Instant>> {
    const replaced = new Map<string, Instant>()
    for (const commit of this.timeline.completed('replacecommit').filter(({ time }) => includes(time))) {
      const { partitionToReplaceFileIds } = await this.metadata(commit)
      for (const [partition, fileIds] of Object.entries(partitionToReplaceFileIds ?? {})) {
        for (const fileId of fileIds) replaced.set(groupId({ partition, fileId }), commit)
      }
    }
    return replaced
  }

  /** Every committed slice of every group, replaced or not, oldest first. */
  async groups(
    includes = (_time: string) => true,
    partitions: Iterable<string> = this.files.keys(),
  ): Promise<FileSlice[][]> {
    const counts = (time: string) => this.timeline.isCommitted(time) && includes(time)
    const groups: FileSlice[][] = []
    for (const partition of partitions) {
      for (const group of await fileGroups(partition, this.files.get(partition) ?? [], this.timeline, counts))
        groups.push(group)
    }
    return groups
  }

  /** The latest slices, had only the commits that `includes` accepts been made. */
  async slices(includes = (_time: string) => true, partitions?: Iterable<string>): Promise<FileSlice[]> {
    const { timeline } = this
    const replaced = await this.replaced(includes)
    const slices = (await this.groups(includes, partitions)).map((group) => group[group.length - 1])
    const until = timeline.commits.findLast(({ time }) => includes(time))?.time ?? ''
    const uncommitted = this.config.version < 8 ? await uncommittedTimes(timeline) : []
    const blocks = { until, pending: uncommitted.filter((time) => time < until) }
    return slices
      .filter((slice) => !replaced.has(groupId(slice)))
      .map((slice) => (this.config.version < 8 && slice.logs.length > 0 ? { ...slice, blocks } : slice))
  }
}

/** Runs `read` again if a file that it had listed was cleaned, compacted or archived in the meantime. */
export async function retryIfMissing<T>(read: () => Promise<T>): Promise<T> {
  const missed = new Set<unknown>()
  for (let attempt = 1; ; attempt++) {
    try {
      return await read()
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error
      missed.add(error instanceof MissingFile ? error.file : error)
      if (attempt === ATTEMPTS) throw missed.size === 1 ? missingAsDamage(error) : error
    }
  }
}

/** The table's timeline and, if nothing has changed since `earlier`, the rest. Either way the properties predate the listing. */
async function listTimelines(storage: Storage, earlier?: Listed): Promise<{ timeline: Timeline; unchanged?: Listed }> {
  const [config, timeline, metadata] = await Promise.all([
    TableConfig.load(storage),
    earlier?.timeline.reload(),
    earlier && loadMetadataTimeline(earlier.timeline),
  ])
  if (!earlier || !timeline || !isDeepStrictEqual(config.properties, timeline.config.properties))
    return { timeline: await Timeline.load(storage, config) }
  const isSame =
    metadata &&
    isDeepStrictEqual([timeline.instants, metadata.instants], [earlier.timeline.instants, earlier.metadata.instants])
  return { timeline, unchanged: isSame ? { timeline, metadata, files: earlier.files } : undefined }
}

/** Of the writes that are pending or were rolled back. A rollback that finds no markers leaves their log blocks standing. */
async function uncommittedTimes(timeline: Timeline): Promise<string[]> {
  const rollbacks = await Promise.all(
    timeline.completed('rollback').map((instant) => timeline.read<{ commitsRollback: string[] }>(instant)),
  )
  // A compaction is tried again under the same time.
  const undone = rollbacks.flatMap((record) => record?.commitsRollback ?? []).filter((time) => !timeline.find(time))
  return [...timeline.pending.map(({ time }) => time), ...undone]
}

/** The data files in storage, by partition. */
export async function listPartitions(
  timeline: Timeline,
  folder = '',
  found = new Map<string, DataFile[]>(),
): Promise<Map<string, DataFile[]>> {
  const entries = await timeline.storage.list(folder)
  if (entries.some(({ name }) => name.startsWith(PARTITION_METAFILE)))
    found.set(folder, await listDataFiles(timeline, folder))
  const below = entries.filter(({ name, isFolder }) => isFolder && name !== '.hoodie' && name !== '__MACOSX')
  await Promise.all(below.map(({ name }) => listPartitions(timeline, joinPath(folder, name), found)))
  return found
}

/** Under schema-on-read a column is known by an id, and can have been renamed, or dropped and added again. */
async function refuseSchemaOnRead(storage: Storage): Promise<void> {
  if (!(await storage.list('.hoodie/.schema')).some(({ name }) => /^\d.*\.schemacommit$/.test(name))) return
  throw new LakesearchError(
    'unsupported',
    `The table at ${storage.location} uses schema-on-read (hoodie.schema.on.read.enable), which is not supported. Copy it to a plain table with Spark.`,
  )
}
