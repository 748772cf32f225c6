import { getOrSet, lazy } from '../../collections.js'
import { damaged, ignoreMissing, MissingFile } from '../../errors.js'
import { parseSealedJson } from '../../formats/sealed-json.js'
import { setEntry } from '../../formats/types.js'
import type { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import { PROPERTIES_PATH, TableConfig } from '../config.js'
import { type DataFile, type FileSlice, fileGroups, parseFileName } from '../file-slices.js'
import { Timeline } from '../timeline/timeline.js'
import { checkWritten } from '../written-files.js'
import { expectedFiles, isLostCommit } from './completeness.js'
import { GroupReader, type Version } from './group-reader.js'
import {
  ALL_PARTITIONS,
  decodePayload,
  FILES,
  type FileList,
  groupOf,
  METADATA_ROOT,
  partitionKey,
  RECORD_INDEX,
} from './payload.js'
import { decodeLocation, type RecordLocation, recordIndexPrefix } from './record-index.js'

export const INDEX_DEFINITIONS_PATH = '.hoodie/.index_defs/index.json'

/** Of the commit that first fills a partition. It has no counterpart on the table's own timeline. */
export const BUILD_OPERATION = 'BULK_INSERT_PREPPED'

/** In the `extraMetadata` of its commits: whether every key was then known to have one row, which the record index leads to. */
export const UNIQUE_KEYS = 'lakesearch.keys.unique'

export interface IndexDefinition {
  indexName: string
  indexType: string
  indexFunction: string
  sourceFields: string[]
  indexOptions: Record<string, string>
  version?: string
}

export const isPartitionedIndex = (definition: IndexDefinition | undefined): boolean =>
  definition?.indexOptions.isPartitioned === 'true'

const prefixOf = ({ fileId }: { fileId: string }): string => fileId.replace(/-\d{4,}(-\d+)?$/, '')

type Definitions = Record<string, IndexDefinition | undefined>

/** The latest slices of one partition's file groups. */
export class GroupSet {
  /** Each prefix's slices, by group number. A partitioned record index has a prefix for each data partition. */
  readonly byPrefix = new Map<string, FileSlice[]>()

  constructor(readonly groups: FileSlice[][]) {
    for (const slice of groups.map((slices) => slices[slices.length - 1])) {
      getOrSet(this.byPrefix, prefixOf(slice), () => []).push(slice)
    }
  }

  get slices(): FileSlice[] {
    return [...this.byPrefix.values()].flat()
  }

  sliceFor(key: Buffer, prefix?: string): FileSlice | undefined {
    const slices = prefix === undefined ? this.byPrefix.values().next().value : this.byPrefix.get(prefix)
    return slices?.[groupOf(key, slices.length)]
  }
}

/** A table's metadata table, as it agrees with one listing of the table's own timeline. */
export class MetadataTable {
  readonly definitions = lazy(() => readIndexDefinitions(this.data.storage))
  private readonly sets = new Map<string, () => Promise<GroupSet>>()
  private readonly readers = new Map<FileSlice, () => Promise<GroupReader>>()

  private constructor(
    readonly data: Timeline,
    readonly timeline: Timeline,
    private readonly cache: BlockCache,
    /** Whether an instant of its timeline belongs to that listing. */
    readonly counts: (time: string) => boolean,
  ) {}

  /** Undefined if the table has none that lists its files. Before table version 8 the files are listed in storage instead. */
  static async open(data: Timeline, cache: BlockCache, listed?: Timeline): Promise<MetadataTable | undefined> {
    if (data.config.version < 8 || !data.config.metadataPartitions.includes(FILES)) return undefined
    const timeline = listed ?? (await loadMetadataTimeline(data))
    // A writer that leaves the metadata table out would otherwise have its commit hidden.
    if (!timeline?.lastCommit || data.commits.some(({ time }) => !timeline.isCommitted(time))) return undefined
    for (const instant of timeline.pending) if (await isLostCommit(data, timeline, instant)) return undefined

    // It is committed to just before the table is, so it can be ahead: by a write that then failed, or by later ones.
    const latest = data.instants.at(-1)?.time ?? ''
    const ahead: string[] = []
    for (const commit of timeline.completed('deltacommit').filter(({ time }) => time > latest)) {
      if ((await timeline.metadata(commit)).operationType !== BUILD_OPERATION) ahead.push(commit.time)
    }
    // A clean has deleted its files by the time it commits here, whether or not it then completes.
    const isPending = (time: string) =>
      data.pending.some((pending) => pending.time === time && pending.action !== 'clean')
    const counts = (time: string) =>
      timeline.isCommitted(time) && !isPending(time) && !(ahead.length > 0 && time >= ahead[0])
    return new MetadataTable(data, timeline, cache, counts)
  }

  has(partition: string): boolean {
    return this.data.config.metadataPartitions.includes(partition)
  }

  groups(partition: string): Promise<GroupSet> {
    const load = async () => {
      const files = await listDataFiles(this.timeline, METADATA_ROOT + partition, this.counts)
      await this.checkComplete(partition, files)
      return new GroupSet(await fileGroups(partition, files, this.timeline, this.counts))
    }
    return getOrSet(this.sets, partition, () => lazy(load))()
  }

  reader(slice: FileSlice): Promise<GroupReader> {
    return getOrSet(this.readers, slice, () => lazy(() => GroupReader.open(this.data.storage, slice, this.cache)))()
  }

  async versions(partition: string, key: string): Promise<Version[]> {
    const bytes = Buffer.from(key)
    const slice = (await this.groups(partition)).sliceFor(bytes)
    return slice ? (await this.reader(slice)).versions(bytes) : []
  }

  /** Every stored file by partition, old versions and replaced groups included. */
  async files(): Promise<Map<string, DataFile[]>> {
    const lists = new Map<string, FileList>()
    const { slices } = await this.groups(FILES)
    if (slices.length === 0) throw damaged(this.locationOf(FILES), 'it has no files')
    for (const slice of slices) {
      await (await this.reader(slice)).scan((key, versions) => lists.set(key.toString(), mergeFileLists(versions)))
    }
    const partitions = Object.keys(lists.get(ALL_PARTITIONS) ?? {}).map((key) => (key === '.' ? '' : key))
    const filesIn = (partition: string) =>
      Object.entries(lists.get(partitionKey(partition)) ?? {}).map(([name, { size }]) => ({ name, size }))
    return new Map(partitions.map((partition) => [partition, filesIn(partition)]))
  }

  /** `global`, `partitioned`, or undefined if there is no record index. */
  async recordIndexKind(): Promise<'global' | 'partitioned' | undefined> {
    if (!this.has(RECORD_INDEX)) return undefined
    return isPartitionedIndex((await this.definitions())[RECORD_INDEX]) ? 'partitioned' : 'global'
  }

  /** `partition` is for a partitioned record index, and only for that. */
  async locate(key: Buffer, partition?: string): Promise<RecordLocation | undefined> {
    const slice = (await this.groups(RECORD_INDEX)).sliceFor(key, recordIndexPrefix(partition))
    if (!slice && partition === undefined) throw damaged(this.locationOf(RECORD_INDEX), 'it has no files')
    const version = slice && (await (await this.reader(slice)).latest(key))
    return version && decodeLocation(version.payload, version.schemaJson)
  }

  private async checkComplete(partition: string, files: DataFile[]): Promise<void> {
    // A search index's manifest names its own, and a rebuild must get past one that is lost.
    if (partition === RECORD_INDEX && this.data.config.isIndex) return
    const sizes = new Map(files.map(({ name, size }) => [name, size]))
    const commits = this.timeline.commits.filter(({ time }) => this.counts(time))
    // A clean deletes a partitioned record index's groups with their data partition, before it commits.
    const isCleaning = this.data.pending.some(({ action }) => action === 'clean')
    const livePrefixes = lazy(
      async () => new Set([undefined, ...(isCleaning ? [] : (await this.files()).keys())].map(recordIndexPrefix)),
    )
    for (const file of await expectedFiles(this.timeline, commits, partition)) {
      if (partition === RECORD_INDEX && !sizes.has(file.name) && !(await livePrefixes()).has(prefixOf(file))) continue
      checkWritten(this.locationOf(`${partition}/${file.name}`), file, sizes.get(file.name))
    }
  }

  private locationOf(path: string): string {
    return `${this.data.storage.location}/${METADATA_ROOT}${path}`
  }
}

export async function readIndexDefinitions(storage: Storage): Promise<Definitions> {
  const bytes = await storage.read(INDEX_DEFINITIONS_PATH).catch(ignoreMissing)
  try {
    return bytes?.length ? parseSealedJson<{ indexDefinitions: Definitions }>(bytes).indexDefinitions : {}
  } catch (error) {
    throw damaged(`${storage.location}/${INDEX_DEFINITIONS_PATH}`, error)
  }
}

export async function loadMetadataTimeline({ storage, config }: Timeline): Promise<Timeline | undefined> {
  const loading = TableConfig.find(storage, METADATA_ROOT).then((own) => {
    if (!own) throw new MissingFile(`${storage.location}/${METADATA_ROOT}${PROPERTIES_PATH}`)
    return own.with({ 'hoodie.table.timeline.timezone': config.isUtc ? 'UTC' : 'LOCAL' })
  })
  return Timeline.open(storage, loading, METADATA_ROOT).catch(ignoreMissing)
}

/** The base and log files in a folder, with their sizes, of the instants that are `wanted`. */
export async function listDataFiles(
  { storage }: Timeline,
  folder: string,
  wanted = (_time: string) => true,
): Promise<DataFile[]> {
  const entries = (await storage.list(folder)).filter(({ name, isFolder }) => {
    const instant = isFolder ? undefined : parseFileName(name)?.instant
    return instant !== undefined && wanted(instant)
  })
  const sizes = await Promise.all(
    entries.map(async ({ name, size }) => size ?? (await storage.stat(`${folder}/${name}`).catch(ignoreMissing))?.size),
  )
  return entries.flatMap(({ name }, i) => (sizes[i] === undefined ? [] : [{ name, size: sizes[i] }]))
}

/** Each version lists only what changed. A log that was appended to is listed again, with its greater size. */
export function mergeFileLists(versions: Version[]): FileList {
  let merged: FileList = {}
  for (const { payload, schemaJson } of versions) {
    if (payload.length === 0) {
      merged = {}
      continue
    }
    const changes = decodePayload(payload, schemaJson).filesystemMetadata ?? {}
    for (const [name, { size, isDeleted }] of Object.entries(changes)) {
      if (isDeleted) delete merged[name]
      else setEntry<FileList[string]>(merged, name, { size: Math.max(size, merged[name]?.size ?? 0), isDeleted })
    }
  }
  return merged
}
