import { getOrSet } from '../../collections.js'
import { setEntry } from '../../formats/types.js'
import type { DataFile } from '../file-slices.js'
import { epochMsOf } from '../timeline/instant.js'
import { encodeCommit, type WriteStat } from '../timeline/records.js'
import type { Timeline } from '../timeline/timeline.js'
import { MetadataChanges, type TargetGroup } from './changes.js'
import { type ColumnStats, columnStatsKey, columnStatsPayload, partitionStatsKey } from './column-stats.js'
import { mergePartitionStats } from './partition-stats.js'
import {
  ALL_PARTITIONS,
  COLUMN_STATS,
  type ColumnStatsPayload,
  FILES,
  type FileList,
  groupOf,
  PARTITION_STATS,
  PAYLOAD_SCHEMA,
  type Payload,
  partitionKey,
  RECORD_INDEX,
  RECORD_TYPE,
} from './payload.js'
import { LocationEncoder, recordIndexFileId, recordIndexPrefix } from './record-index.js'
import { type IndexDefinition, isPartitionedIndex, type MetadataTable, UNIQUE_KEYS } from './table.js'

/** The file groups that records can go to: by metadata partition, then by the prefix of their ids. */
export type Targets = Map<string, Map<string, TargetGroup[]>>

/** Turns what a commit does to a table's files and keys into one commit to its metadata table. */
export class MetadataUpdate {
  readonly changes = new MetadataChanges()
  /** Files that the caller has written into the metadata table itself. */
  readonly written: WriteStat[] = []
  private readonly partitions: FileList = {}
  private readonly files = new Map<string, FileList>()
  private readonly partitionStats = new Map<string, ColumnStatsPayload>()
  private readonly indexGroups = new Map<string, TargetGroup[]>()
  private result: { operation: string; stats: WriteStat[] } | undefined

  constructor(
    private readonly timeline: Timeline,
    readonly time: string,
    private readonly targets: Targets,
    private readonly definitions: Record<string, IndexDefinition | undefined>,
  ) {}

  static async begin(table: MetadataTable, time: string): Promise<MetadataUpdate> {
    const names = [FILES, RECORD_INDEX, COLUMN_STATS, PARTITION_STATS].filter((partition) => table.has(partition))
    const sets = await Promise.all(names.map((name) => table.groups(name)))
    const targets: Targets = new Map(names.map((name, i) => [name, sets[i].byPrefix]))
    return new MetadataUpdate(table.timeline, time, targets, await table.definitions())
  }

  get hasRecordIndex(): boolean {
    return this.targets.has(RECORD_INDEX)
  }

  addPartition(partition: string): void {
    setEntry(this.partitions, partitionKey(partition), { size: 0, isDeleted: false })
  }

  addFile(partition: string, { name, size }: DataFile, stats: ColumnStats[] = []): void {
    this.addPartition(partition)
    getOrSet(this.files, partition, (): FileList => ({}))[name] = { size, isDeleted: false }
    const definition = this.definitions[COLUMN_STATS]
    for (const column of stats) {
      if (!definition?.sourceFields.includes(column.column)) continue
      const ColumnStatsMetadata = columnStatsPayload(column, name, definition)
      this.put(COLUMN_STATS, columnStatsKey(column.column, partition, name), {
        type: RECORD_TYPE.columnStats,
        ColumnStatsMetadata,
      })
      if (!this.targets.has(PARTITION_STATS)) continue
      const key = partitionStatsKey(column.column, partition)
      const widening = { ...ColumnStatsMetadata, fileName: partition }
      this.partitionStats.set(key, mergePartitionStats(this.partitionStats.get(key), widening))
    }
  }

  removeFile(partition: string, name: string): void {
    getOrSet(this.files, partition, (): FileList => ({}))[name] = { size: 0, isDeleted: true }
    this.removeColumnStats(partition, name)
  }

  removeColumnStats(partition: string, name: string): void {
    for (const column of this.definitions[COLUMN_STATS]?.sourceFields ?? [])
      this.put(COLUMN_STATS, columnStatsKey(column, partition, name), null)
  }

  removePartition(partition: string): void {
    setEntry(this.partitions, partitionKey(partition), { size: 0, isDeleted: true })
  }

  /** Returns a function that notes a key as written at a position of a file group or, with no position, as deleted from it. */
  keysOf(partition: string, fileId: string): (key: Buffer, from: number, to: number, position?: number) => void {
    if (!this.hasRecordIndex) return () => {}
    const groups = getOrSet(this.indexGroups, partition, () => this.recordIndexGroups(partition))
    const encoder = new LocationEncoder(partition, fileId, epochMsOf(this.time, this.timeline.config.isUtc))
    return (key, from, to, position) => {
      const group = groups[groupOf(key, groups.length, from, to)]
      this.changes.putLocation(group, key, from, to, position === undefined ? undefined : encoder, position)
    }
  }

  /** Writes the files of the commit, which does not count until `complete`. */
  async write(operation = 'UPSERT_PREPPED'): Promise<void> {
    const { timeline, time } = this
    if (Object.keys(this.partitions).length > 0) {
      this.put(FILES, ALL_PARTITIONS, { type: RECORD_TYPE.partitions, filesystemMetadata: this.partitions })
    }
    for (const [partition, filesystemMetadata] of this.files) {
      const isGone = this.partitions[partitionKey(partition)]?.isDeleted
      this.put(FILES, partitionKey(partition), isGone ? null : { type: RECORD_TYPE.files, filesystemMetadata })
    }
    for (const [key, ColumnStatsMetadata] of this.partitionStats)
      this.put(PARTITION_STATS, key, { type: RECORD_TYPE.partitionStats, ColumnStatsMetadata })
    await timeline.mark(time, 'deltacommit', 'requested')
    await timeline.mark(time, 'deltacommit', 'inflight')
    const stats = [...this.written, ...(await this.changes.write(timeline.storage, time))]
    this.result = { operation, stats }
  }

  /** Returns the completion time, which is after `after`. A commit that changes no key leaves `hasUniqueKeys` out. */
  async complete(after: string, hasUniqueKeys?: boolean): Promise<string> {
    if (!this.result) await this.write()
    const { operation, stats } = this.result as NonNullable<typeof this.result>
    const extra = {
      schema: PAYLOAD_SCHEMA,
      ...(hasUniqueKeys !== undefined && { [UNIQUE_KEYS]: String(hasUniqueKeys) }),
    }
    return this.timeline.complete(this.time, 'deltacommit', encodeCommit(operation, stats, extra), after)
  }

  private put(partition: string, key: string, payload: Payload | null): void {
    const groups = this.targets.get(partition)?.values().next().value
    if (groups) this.changes.put(groups[groupOf(Buffer.from(key), groups.length)], key, payload)
  }

  private recordIndexGroups(partition: string): TargetGroup[] {
    const isPartitioned = isPartitionedIndex(this.definitions[RECORD_INDEX])
    const groups = this.targets.get(RECORD_INDEX)?.get(recordIndexPrefix(isPartitioned ? partition : undefined))
    if (!groups && !isPartitioned) throw new Error('The record index has no file groups')
    return groups ?? [{ partition: RECORD_INDEX, fileId: recordIndexFileId(partition) }]
  }
}
