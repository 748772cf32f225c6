// Compaction of the metadata table, and the removal of what it leaves behind.
import { HFileWriter } from '../../formats/hfile/writer.js'
import { type FileSlice, filesOf, parseFileName } from '../file-slices.js'
import { latestOf, nextTime } from '../timeline/instant.js'
import { encodeCommit, encodeCompactionPlan, type WriteStat } from '../timeline/records.js'
import type { Timeline } from '../timeline/timeline.js'
import { writeBaseFile } from './changes.js'
import { noteUntouched } from './completeness.js'
import type { Version } from './group-reader.js'
import { mergePartitionStats } from './partition-stats.js'
import {
  ALL_PARTITIONS,
  type ColumnStatsPayload,
  decodePayload,
  encodePayload,
  FILES,
  METADATA_ROOT,
  PARTITION_STATS,
  PAYLOAD_SCHEMA,
  RECORD_INDEX,
  RECORD_TYPE,
} from './payload.js'
import { recordIndexPrefix } from './record-index.js'
import { type MetadataTable, mergeFileLists } from './table.js'

export const lastCompaction = ({ timeline }: MetadataTable): string | undefined =>
  timeline.completed('commit').at(-1)?.time

export function commitsSinceCompaction(table: MetadataTable): number {
  const since = lastCompaction(table) ?? ''
  return table.timeline.completed('deltacommit').filter(({ time }) => time > since).length
}

/** Folds every group's logs into a base file. Does nothing while a write is pending, whose logs may yet be taken back. */
export async function compactMetadataTable(table: MetadataTable): Promise<boolean> {
  const { timeline, data } = table
  if (data.pending.length > 0 || timeline.pending.length > 0) return false
  const latest = (await allGroups(table)).map((group) => group[group.length - 1])
  const slices = latest.filter(({ logs }) => logs.length > 0)
  if (slices.length === 0) return false

  // Readers get from one compaction to the next to finish with the slices that it replaced.
  await removeReplacedSlices(table)
  const time = nextTime(latestOf([timeline.latestTime, data.latestTime]), data.config.isUtc)
  await timeline.mark(time, 'compaction', 'requested', encodeCompactionPlan(slices))
  await timeline.mark(time, 'compaction', 'inflight')
  const stats: WriteStat[] = []
  for (const slice of slices) {
    const entries = new HFileWriter()
    await (await table.reader(slice)).scan((key, versions) => {
      const payload = mergedPayload(slice.partition, key, versions)
      if (payload) entries.add(key, 0, key.length, payload)
    })
    stats.push(await writeBaseFile(timeline.storage, slice, time, entries))
  }
  const extra = { schema: PAYLOAD_SCHEMA, ...noteUntouched(latest.filter(({ logs }) => logs.length === 0)) }
  await timeline.complete(time, 'commit', encodeCommit('COMPACT', stats, extra))
  return true
}

async function allGroups(table: MetadataTable): Promise<FileSlice[][]> {
  const partitions = await Promise.all(table.data.config.metadataPartitions.map((partition) => table.groups(partition)))
  return partitions.flatMap(({ groups }) => groups)
}

export async function removeReplacedSlices(table: MetadataTable): Promise<void> {
  for (const slice of (await allGroups(table)).flatMap((group) => group.slice(0, -1)))
    await removeSlice(table.timeline, slice)
}

function mergedPayload(partition: string, key: Buffer, versions: Version[]): Buffer | undefined {
  if (partition === FILES) return mergedFiles(key, versions)
  return partition === PARTITION_STATS ? mergedPartitionStats(versions) : lastPayload(versions[versions.length - 1])
}

function mergedPartitionStats(versions: Version[]): Buffer | undefined {
  let merged: ColumnStatsPayload | undefined
  for (const { payload, schemaJson } of versions) {
    const stats = payload.length > 0 && decodePayload(payload, schemaJson).ColumnStatsMetadata
    merged = stats ? mergePartitionStats(merged, stats) : undefined
  }
  if (!merged || merged.isDeleted) return undefined
  return encodePayload({ type: RECORD_TYPE.partitionStats, ColumnStatsMetadata: merged })
}

function mergedFiles(key: Buffer, versions: Version[]): Buffer | undefined {
  if (versions[versions.length - 1].payload.length === 0) return undefined
  const type = key.toString() === ALL_PARTITIONS ? RECORD_TYPE.partitions : RECORD_TYPE.files
  return encodePayload({ type, filesystemMetadata: mergeFileLists(versions) })
}

function lastPayload({ payload, schemaJson }: Version): Buffer | undefined {
  if (payload.length === 0) return undefined
  if (schemaJson === PAYLOAD_SCHEMA) return payload
  const decoded = decodePayload(payload, schemaJson)
  const stats = decoded.ColumnStatsMetadata
  if (stats?.isDeleted) return undefined
  return encodePayload({
    ...decoded,
    ColumnStatsMetadata: stats && { ...stats, isTightBound: stats.isTightBound ?? false },
  })
}

async function removeSlice({ storage }: Timeline, slice: FileSlice): Promise<void> {
  // The base file goes last: logs with no base before them would be taken for a slice of their own.
  for (const { name } of filesOf(slice).toReversed()) await storage.remove(`${METADATA_ROOT}${slice.partition}/${name}`)
}

/** Deletes the groups that a partitioned record index has for data partitions that are gone. */
export async function removeIndexGroups(table: MetadataTable, partitions: string[]): Promise<void> {
  if (partitions.length === 0 || (await table.recordIndexKind()) !== 'partitioned') return
  const { groups, byPrefix } = await table.groups(RECORD_INDEX)
  const gone = new Set(partitions.flatMap((partition) => byPrefix.get(recordIndexPrefix(partition)) ?? []))
  for (const group of groups.filter((slices) => gone.has(slices[slices.length - 1]))) {
    for (const slice of group) await removeSlice(table.timeline, slice)
  }
}

/** Takes back what was written to the metadata table at an instant, completed or not. */
export async function undoMetadataInstant(timeline: Timeline, time: string): Promise<void> {
  const { storage } = timeline
  const instant = timeline.find(time)
  if (instant) await timeline.remove(instant, ['completed'])
  for (const entry of await storage.list(METADATA_ROOT)) {
    if (!entry.isFolder || entry.name === '.hoodie') continue
    const folder = METADATA_ROOT + entry.name
    for (const { name } of await storage.list(folder))
      if (parseFileName(name)?.instant === time) await storage.remove(`${folder}/${name}`)
  }
  await storage.remove(`${METADATA_ROOT}.hoodie/.temp/${time}`)
  if (instant) await timeline.remove(instant, ['inflight', 'requested'])
}
