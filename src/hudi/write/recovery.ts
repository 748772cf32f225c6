// Takes back writes that failed.
import { ignoreMissing, LakesearchError, missingAsDamage } from '../../errors.js'
import { baseName, folderOf, joinPath } from '../../storage/storage.js'
import { METADATA_PARTITIONS, TableConfig } from '../config.js'
import { groupId, PARTITION_METAFILE, parseFileName } from '../file-slices.js'
import { removeMetadata } from '../metadata/build.js'
import { isLostCommit } from '../metadata/completeness.js'
import { METADATA_ROOT } from '../metadata/payload.js'
import { undoMetadataInstant } from '../metadata/services.js'
import { loadMetadataTimeline } from '../metadata/table.js'
import { parseProperties, splitList } from '../properties.js'
import { listPartitions } from '../read/file-system-view.js'
import { checkNoLostCommit } from '../read/losses.js'
import { type Instant, isWrite } from '../timeline/instant.js'
import type { ClusteringRequest, CompactionPlan } from '../timeline/records.js'
import type { Timeline } from '../timeline/timeline.js'
import { heartbeatTimes, markedFiles, markerTimes, removeMarkers, writerOf } from './markers.js'
import { keyOf } from './settings.js'

/**
 * Removes every trace of a pending write. Its timeline files go last, since files older than the active timeline count as
 * committed. Stopping half way leaves it pending, for the next writer to finish.
 */
export async function undoWrite(timeline: Timeline, instant: Instant): Promise<void> {
  const { storage } = timeline
  const metadata = await loadMetadataTimeline(timeline)
  if (metadata) await undoMetadataInstant(metadata, instant.time)
  const paths = (await markedFiles(storage, instant.time)).filter(
    (path) => parseFileName(baseName(path))?.instant === instant.time,
  )
  for (const path of paths) await storage.remove(path)
  for (const partition of new Set(paths.map(folderOf))) {
    const metafile = await storage.read(joinPath(partition, PARTITION_METAFILE)).catch(ignoreMissing)
    if (!metafile || parseProperties(metafile.toString('latin1')).get('commitTime') === instant.time)
      await removeEmptyPartition(timeline, partition)
  }
  await timeline.remove(instant, ['inflight', 'requested'])
  await removeMarkers(storage, instant.time)
}

/**
 * Files without markers would stay, and count once the timeline began after their write. They may also be those of a commit that
 * has lost its completed file, so they are not deleted either.
 */
async function checkAllMarked(timeline: Timeline, time: string): Promise<void> {
  const { storage } = timeline
  const marked = new Set(await markedFiles(storage, time))
  const unmarked = [...(await listPartitions(timeline))]
    .flatMap(([partition, files]) => files.map(({ name }) => joinPath(partition, name)))
    .find((path) => parseFileName(baseName(path))?.instant === time && !marked.has(path))
  if (!unmarked) return
  throw new LakesearchError(
    'conflict',
    `The unfinished write ${time} in ${storage.location} has files without markers, such as ${unmarked}. If it failed, delete the data files with ${time} in their names. If it was committed, restore its completed file in ${timeline.config.timelineFolder}.`,
  )
}

/** Removes a partition's folder, and those above it, if its metafile is all that is left. */
export async function removeEmptyPartition({ storage, config }: Timeline, partition: string): Promise<void> {
  // The request of a writer that has stood still could arrive once the partition is in use again. An index's never is.
  if (storage.isRemote && !config.isIndex) return
  const isLeftover = ({ name }: { name: string }) =>
    name.startsWith(PARTITION_METAFILE) || /^\..*\.(crc|tmp)$/.test(name)
  const entries = await storage.list(partition)
  if (partition === '' || !entries.every(isLeftover)) return
  for (const { name } of entries) await storage.remove(joinPath(partition, name))
  for (const levels = partition.split('/'); levels.length > 0; levels.pop())
    await storage.removeIfEmpty(levels.join('/'))
}

/** The file groups that a pending compaction or clustering will rewrite; undefined for any other instant. */
export async function plannedGroups(
  timeline: Timeline,
  instant: Instant,
): Promise<{ partition: string; fileId: string }[] | undefined> {
  if (!['compaction', 'logcompaction', 'clustering', 'replacecommit'].includes(instant.action)) return undefined
  const plan = await timeline.read<Partial<CompactionPlan & ClusteringRequest>>(instant, 'requested')
  const groups = plan?.operations ?? plan?.clusteringPlan?.inputGroups.flatMap(({ slices }) => slices)
  return groups?.map(({ partitionPath, fileId }) => ({ partition: partitionPath, fileId }))
}

/** The `groupId` of each group that a pending table service will rewrite. */
export async function busyGroups(timeline: Timeline): Promise<Set<string>> {
  const plans = await Promise.all(timeline.pending.map((instant) => plannedGroups(timeline, instant)))
  return new Set(plans.flatMap((groups) => groups?.map(groupId) ?? []))
}

/** The pending writes of other engines whose heartbeat is fresh. Table services add no keys, and are left out. */
export async function liveWrites(timeline: Timeline): Promise<Instant[]> {
  const live: Instant[] = []
  for (const instant of timeline.pending.filter(isWrite)) {
    if ((await writerOf(timeline.storage, instant.time)) !== 'alive') continue
    if (!(await plannedGroups(timeline, instant).catch(ignoreMissing))) live.push(instant)
  }
  return live
}

/** A writer that has stood still can store a requested or inflight file after its write, heartbeat and all, was rolled back. */
async function isLateMark(timeline: Timeline, instant: Instant): Promise<boolean> {
  const names = Object.values(instant.files)
  return isWrite(instant) && names.length === 1 && Boolean(await timeline.storage.isOurs?.(timeline.path(names[0])))
}

/** The metadata partitions that were being built or dropped when a writer died. An empty name stands for all. */
async function unlistedMetadata({ storage, config: earlier }: Timeline): Promise<string[]> {
  if (!earlier.isOurs) return []
  const folders = (await storage.list(METADATA_ROOT)).filter(({ isFolder }) => isFolder).map(({ name }) => name)
  const unlistedBy = (config: TableConfig) => {
    const listed = [...config.metadataPartitions, ...splitList(config.get(`${METADATA_PARTITIONS}.inflight`))]
    if (listed.length === 0) return folders.length > 0 ? [''] : []
    return folders.filter((name) => name !== '.hoodie' && !listed.includes(name))
  }
  // Another engine may have built one before the caller got the shared lock.
  return unlistedBy(earlier).length > 0 ? unlistedBy(await TableConfig.load(storage)) : []
}

/**
 * Call under the table's own lock, which proves that a pending write of lakesearch is dead. Another engine's is rolled back
 * only if `mayUndoOthers` and it has no live heartbeat. Its table services are left for it to finish.
 * Returns the times that were rolled back.
 */
export async function recover(timeline: Timeline, mayUndoOthers: boolean, isShared: boolean): Promise<string[]> {
  const undone: string[] = []
  // A commit that has lost its completed file must not be taken for a failed write.
  const witness = timeline.pending.some(isWrite) ? await loadMetadataTimeline(timeline) : undefined
  if (witness) await checkNoLostCommit(timeline, witness).catch((error) => Promise.reject(missingAsDamage(error)))
  for (const instant of timeline.pending) {
    if (!(await hasFailed(timeline, instant, mayUndoOthers, isShared))) continue
    await undoWrite(timeline, instant)
    undone.push(instant.time)
  }
  await recoverMetadataTable(timeline)
  await removeLeftovers(timeline)
  return undone
}

/** Whether a pending instant is to be rolled back. Throws if it can be neither that nor written beside. */
async function hasFailed(
  timeline: Timeline,
  instant: Instant,
  mayUndoOthers: boolean,
  isShared: boolean,
): Promise<boolean> {
  const { storage } = timeline
  const writer = (await isLateMark(timeline, instant)) ? 'lakesearch' : await writerOf(storage, instant.time)
  const isService = !isWrite(instant) || (await plannedGroups(timeline, instant)) !== undefined
  // A clean cannot be taken back, so the next one finishes it.
  if (writer === 'lakesearch') return instant.action !== 'clean'
  if (!isService && writer === 'unknown' && mayUndoOthers) {
    await checkAllMarked(timeline, instant.time)
    return true
  }
  const isInTheWay = isService ? ['restore', 'indexing'].includes(instant.action) : !isShared
  if (!isInTheWay) return false
  const next =
    isService || writer === 'alive'
      ? 'Let it finish first'
      : `If that writer is dead, --conf ${keyOf('concurrency')}=single_writer rolls it back`
  throw new LakesearchError(
    'conflict',
    `Another engine has an unfinished ${instant.action} (${instant.time}) in ${storage.location}. ${next}.`,
  )
}

const isPending = (timeline: Timeline, time: string): boolean =>
  timeline.pending.some((instant) => instant.time === time)

/** Its own commits and compactions are made under the lock that the caller holds, so those that are pending have failed. */
async function recoverMetadataTable(timeline: Timeline): Promise<void> {
  const metadata = await loadMetadataTimeline(timeline)
  if (!metadata) return
  for (const instant of metadata.pending.filter(isWrite)) {
    // Undoing a lost commit would hide the loss. Left as it is, it has the metadata table built anew.
    if (isPending(timeline, instant.time) || (await isLostCommit(timeline, metadata, instant))) continue
    await undoMetadataInstant(metadata, instant.time)
  }
}

/** Half-built metadata partitions, and the markers and heartbeats of lakesearch's actions that are over. */
async function removeLeftovers(timeline: Timeline): Promise<void> {
  const { storage } = timeline
  const [heartbeats, marked, unlisted] = await Promise.all([
    heartbeatTimes(storage),
    markerTimes(storage),
    unlistedMetadata(timeline),
  ])
  for (const name of unlisted) await removeMetadata(storage, name)
  for (const time of new Set([...heartbeats, ...marked])) {
    if (isPending(timeline, time)) continue
    // In an object store, a marker can arrive after its write has been cleared away.
    const isLate = storage.isRemote && timeline.config.isOurs && !heartbeats.includes(time)
    if (isLate || (await writerOf(storage, time)) === 'lakesearch') await removeMarkers(storage, time)
  }
}
