// Deletes the file versions that no retained snapshot needs.
import { ascending, groupBy, mapAtOnce, sum } from '../../collections.js'
import { damaged } from '../../errors.js'
import { writeAvroRecord } from '../../formats/avro/binary.js'
import { baseName, joinPath } from '../../storage/storage.js'
import { type DataFile, type FileSlice, filesOf, groupId, parseFileName } from '../file-slices.js'
import { removeIndexGroups, undoMetadataInstant } from '../metadata/services.js'
import { MetadataUpdate } from '../metadata/update.js'
import { FileSystemView } from '../read/file-system-view.js'
import { hasLostCompletion } from '../read/losses.js'
import { type Instant, isWrite, timeAt } from '../timeline/instant.js'
import { CLEAN, CLEAN_PLAN, type CleanPlan, type Savepoint } from '../timeline/records.js'
import { beat, removeMarkers, writerOf } from '../write/markers.js'
import type { Retention } from '../write/policy.js'
import { busyGroups, removeEmptyPartition } from '../write/recovery.js'
import type { WriteSession } from '../write/session.js'
import { drawTime } from '../write/transaction.js'
import { heldFiles, writeManifests } from './manifests.js'

/** On an object store each partition takes several round trips. */
const REMOTE_PARTITIONS = 16

export interface CleanResult {
  /** Null if there was nothing to clean. */
  instant: string | null
  /** Relative to the table. */
  files: string[]
  bytes: number
}

interface CleanOptions {
  dryRun?: boolean
  /** Old files must go now: manifests are brought up to date whatever the settings, and no query is waited for. */
  erases?: boolean
}

export async function clean(
  session: WriteSession,
  retention: Retention,
  { dryRun, erases }: CleanOptions = {},
): Promise<CleanResult> {
  await session.sync()
  const view = await (dryRun ? loadView(session) : finishPendingCleans(session))
  if (!view) return { instant: null, files: [], bytes: 0 }
  const { doomed: old, earliest } = await findOldSlices(view, retention)
  if (erases) await writeManifests(session.storage, await view.slices())
  const doomed = erases || old.length === 0 ? old : await withoutHeld(session, old)
  const files = doomed.flatMap((slice) => filesOf(slice).map((file) => ({ ...file, partition: slice.partition })))
  const result = {
    instant: null,
    files: files.map(({ partition, name }) => joinPath(partition, name)),
    bytes: sum(files, ({ size }) => size),
  }
  if (dryRun || files.length === 0) return result

  const plan = cleanPlan(view, files, retention, earliest)
  const time = await drawTime(view.timeline)
  await beat(session.storage, time)
  const request = writeAvroRecord(CLEAN_PLAN, { ...plan, filesToBeDeletedPerPartition: {}, version: 2 })
  await view.timeline.mark(time, 'clean', 'requested', request)
  await execute(view, { time, action: 'clean', state: 'requested', files: {} }, plan)
  return { ...result, instant: time }
}

const loadView = ({ storage, cache }: WriteSession) => FileSystemView.load(storage, cache)

/** Returns the view afterwards; undefined if one is another engine's, which may still be running and would trip over ours. */
async function finishPendingCleans(session: WriteSession): Promise<FileSystemView | undefined> {
  let view = await loadView(session)
  for (const instant of view.timeline.pending.filter(({ action }) => action === 'clean')) {
    const metadata = view.metadataTable?.timeline
    const isRecorded = metadata && (await hasLostCompletion(view.timeline, metadata, instant))
    if (!isRecorded && (await writerOf(session.storage, instant.time)) !== 'lakesearch') return undefined
    if (metadata && !isRecorded) await undoMetadataInstant(metadata, instant.time)
    view = await loadView(session)
    const plan = await view.timeline.read<CleanPlan>(instant, 'requested')
    if (!plan) {
      const path = view.timeline.path(`${instant.time}.clean.requested`)
      throw damaged(`${view.storage.location}/${path}`, 'it has no plan')
    }
    await execute(view, instant, plan, isRecorded)
    view = await loadView(session)
  }
  return view
}

function cleanPlan(
  view: FileSystemView,
  files: (DataFile & { partition: string })[],
  retention: Retention,
  earliest: Instant | undefined,
): CleanPlan {
  const byPartition = groupBy(files, ({ partition }) => partition)
  const isWriting = view.timeline.pending.some(isWrite)
  const emptied = [...byPartition].filter(
    ([partition, gone]) => partition !== '' && !isWriting && gone.length === view.files.get(partition)?.length,
  )
  return {
    earliestInstantToRetain: earliest
      ? { timestamp: earliest.time, action: earliest.action, state: 'COMPLETED' }
      : null,
    lastCompletedCommitTimestamp: view.timeline.lastCommit?.time ?? '',
    policy: retention.policy,
    filePathsToBeDeletedPerPartition: Object.fromEntries(
      [...byPartition].map(([partition, gone]) => [
        partition,
        gone.map(({ name }) => ({
          filePath: joinPath(view.storage.location, partition, name),
          isBootstrapBaseFile: false,
        })),
      ]),
    ),
    partitionsToBeDeleted: emptied.map(([partition]) => partition),
    extraMetadata: {
      savepointed_timestamps: view.timeline
        .completed('savepoint')
        .map(({ time }) => time)
        .join(),
    },
  }
}

async function withoutHeld({ storage, observer }: WriteSession, old: FileSlice[]): Promise<FileSlice[]> {
  const { listed, released } = await heldFiles(storage)
  const unlisted = old.filter(({ base }) => !(base && listed.has(base.name)))
  if (unlisted.length < old.length) {
    observer.onWarning?.(
      `${old.length - unlisted.length} old file(s) of ${storage.location} are not cleaned, because a BigQuery manifest still lists them. Run "lakesearch sync bigquery", or delete the manifest under .hoodie if nothing reads it.`,
    )
  }
  return unlisted.filter(({ base }) => !(base && released.has(base.name)))
}

async function findOldSlices(
  view: FileSystemView,
  { policy, amount }: Retention,
): Promise<{ doomed: FileSlice[]; earliest?: Instant }> {
  const { timeline } = view
  const commits = timeline.commits.toSorted((a, b) => ascending(a.time, b.time))
  const cutoff = timeAt(Date.now() - amount * 3_600_000, timeline.config.isUtc)
  let earliest =
    policy === 'KEEP_LATEST_COMMITS'
      ? commits[Math.max(0, commits.length - amount)]
      : commits.find(({ completion = '' }) => completion > cutoff)
  // A pending write may be building on the slices that were the latest when it began.
  const firstPending = timeline.pending.find(isWrite)
  if (firstPending && (!earliest || earliest.time > firstPending.time))
    earliest = commits.findLast(({ time }) => time < firstPending.time) ?? commits[0]
  const byVersions = policy === 'KEEP_LATEST_FILE_VERSIONS'
  const isLongGone = (supersededAt: string) => !earliest || supersededAt < earliest.time

  const saved = await savedSlices(view)
  const busy = await busyGroups(timeline)

  const replaced = await view.replaced()
  const doomed = (await view.groups()).flatMap((slices) => {
    const replacedAt = replaced.get(groupId(slices[0]))?.time
    return slices.filter((slice, i) => {
      const supersededAt = slices[i + 1]?.instant ?? replacedAt
      if (!supersededAt || busy.has(groupId(slice)) || saved.has(versionOf(slice))) return false
      return byVersions
        ? !firstPending && (replacedAt !== undefined || i < slices.length - amount)
        : isLongGone(supersededAt)
    })
  })
  return { doomed, earliest: byVersions ? undefined : (earliest ?? commits.at(-1)) }
}

const versionOf = (slice: Pick<FileSlice, 'partition' | 'fileId' | 'instant'>): string =>
  `${groupId(slice)} ${slice.instant}`

/** The `versionOf` each slice that a savepoint keeps, by its time or by its list of files. */
async function savedSlices(view: FileSystemView): Promise<Set<string>> {
  const saved = new Set<string>()
  for (const savepoint of view.timeline.instants.filter(({ action }) => action === 'savepoint')) {
    for (const slice of await view.slices((time) => time <= savepoint.time)) saved.add(versionOf(slice))
    const record = await view.timeline.read<Savepoint>(savepoint)
    for (const [partition, { savepointDataFile }] of Object.entries(record?.partitionMetadata ?? {})) {
      for (const file of savepointDataFile.map(parseFileName)) if (file) saved.add(versionOf({ partition, ...file }))
    }
  }
  return saved
}

/**
 * Safe to repeat. Only the names of data files in a plan are used, so nothing else can be deleted.
 * `isRecorded` says that the metadata table has this clean already.
 */
async function execute(
  view: FileSystemView,
  { time, state }: Instant,
  plan: CleanPlan,
  isRecorded = false,
): Promise<void> {
  const { timeline, storage } = view
  const metadataTable = isRecorded ? undefined : view.metadataTable
  const began = performance.now()
  if (state === 'requested') await timeline.mark(time, 'clean', 'inflight')
  const update = metadataTable && (await MetadataUpdate.begin(metadataTable, time))
  const emptied = plan.partitionsToBeDeleted ?? []
  let totalFilesDeleted = 0
  const doomed = Object.entries(plan.filePathsToBeDeletedPerPartition ?? {})
  const atOnce = storage.isRemote ? REMOTE_PARTITIONS : 1
  const partitionMetadata = await mapAtOnce(doomed, atOnce, async ([partitionPath, files]) => {
    const names = files.map(({ filePath }) => baseName(filePath ?? '')).filter(parseFileName)
    // Logs first: without their base file they would be taken for a slice of their own.
    for (const name of names.toSorted()) await storage.remove(joinPath(partitionPath, name))
    for (const name of names) update?.removeFile(partitionPath, name)
    // A write may have come between the plan and a second attempt at it.
    const isPartitionDeleted =
      emptied.includes(partitionPath) && (view.files.get(partitionPath) ?? []).every(({ name }) => names.includes(name))
    if (isPartitionDeleted) {
      update?.removePartition(partitionPath)
      if (metadataTable) await removeIndexGroups(metadataTable, [partitionPath])
      await removeEmptyPartition(timeline, partitionPath)
    }
    totalFilesDeleted += names.length
    return [
      partitionPath,
      {
        partitionPath,
        policy: plan.policy,
        deletePathPatterns: names,
        successDeleteFiles: names,
        failedDeleteFiles: [],
        isPartitionDeleted,
      },
    ]
  })
  const body = writeAvroRecord(CLEAN, {
    startCleanTime: time,
    timeTakenInMillis: Math.round(performance.now() - began),
    totalFilesDeleted,
    earliestCommitToRetain: plan.earliestInstantToRetain?.timestamp ?? '',
    lastCompletedCommitTimestamp: plan.lastCompletedCommitTimestamp,
    partitionMetadata: Object.fromEntries(partitionMetadata),
    extraMetadata: plan.extraMetadata,
    version: 2,
  })
  await timeline.complete(time, 'clean', body, await update?.complete(timeline.latestTime))
  update?.changes.close()
  await removeMarkers(storage, time)
}
