import { LakesearchError } from '../../errors.js'
import { fieldsToAvro } from '../../formats/avro/schema.js'
import { isSameSchema } from '../../formats/types.js'
import { baseName } from '../../storage/storage.js'
import { TableConfig } from '../config.js'
import { type FileSlice, groupId } from '../file-slices.js'
import { dropMetadataPartitions } from '../metadata/build.js'
import type { ColumnStats } from '../metadata/column-stats.js'
import { RECORD_INDEX } from '../metadata/payload.js'
import { loadMetadataTimeline } from '../metadata/table.js'
import { MetadataUpdate } from '../metadata/update.js'
import { SliceReader } from '../read/slice-reader.js'
import type { Snapshot } from '../read/snapshot.js'
import { hasUniqueKeys } from '../read/unique-keys.js'
import { latestOf, nextTime, timeAfter } from '../timeline/instant.js'
import { encodeCommit, encodeReplaceRequest, type WriteStat } from '../timeline/records.js'
import { Timeline } from '../timeline/timeline.js'
import { FileBuffers } from './file-buffers.js'
import { removeMarkers, startHeartbeat } from './markers.js'
import { checkUnused } from './metadata-plan.js'
import { liveWrites, plannedGroups, undoWrite } from './recovery.js'
import { KeysAtRisk, Overtaken, type WriteSession } from './session.js'
import { checkOwnFilesWritable } from './writable.js'

/** Entries of `extraMetadata` with this prefix pass from each commit to the next, so that archival cannot lose them. */
const CARRIED_PREFIX = 'lakesearch.'
const COMPLETES_AS: Record<string, string> = { compaction: 'commit', clustering: 'replacecommit' }

export interface WritePlan {
  action: 'commit' | 'deltacommit' | 'replacecommit' | 'compaction' | 'clustering'
  /** Hudi's name for it, such as `UPSERT`. */
  operation: string
  /** The table's Avro schema after the write. */
  schemaJson: string
  /** The body of the requested file, for a compaction or clustering. */
  request?: Buffer
}

/** The table's Avro schema if it had the columns `next`. */
export function schemaFor({ config, fields, schemaJson }: Snapshot, next = fields): string {
  if (schemaJson && isSameSchema(fields, next)) return schemaJson
  const name = config.name.replace(/\W/g, '_').replace(/^(?=\d)/, '_')
  return fieldsToAvro(next, `${name}_record`, `hoodie.${name}`)
}

/** A time after everything on the table's timeline and on its metadata table's. */
export async function drawTime(timeline: Timeline): Promise<string> {
  return timeAfterBoth(timeline, await loadMetadataTimeline(timeline))
}

const timeAfterBoth = (timeline: Timeline, metadata: Timeline | undefined): string =>
  nextTime(latestOf([timeline.latestTime, metadata?.latestTime ?? '']), timeline.config.isUtc)

/** One write, from its requested file to its commit or its rollback. */
export class Transaction {
  readonly stats: WriteStat[] = []
  readonly replaced: { partition: string; fileId: string }[] = []
  readonly buffers = new FileBuffers()
  readonly extraMetadata: Record<string, string> = {}
  /** Set if the write leaves a key in two places, which a record index cannot express. */
  repeatsKeys = false
  /** Set if it is an upsert that has found keys to be new. */
  addsKeys = false

  private constructor(
    readonly session: WriteSession,
    readonly snapshot: Snapshot,
    readonly time: string,
    readonly metadata: MetadataUpdate | undefined,
  ) {}

  /** `snapshot` comes from `session.prepare`. If `write` or the commit fails, the table is left as it was. */
  static async run<T>(
    session: WriteSession,
    snapshot: Snapshot,
    plan: WritePlan,
    write: (transaction: Transaction) => Promise<T>,
  ): Promise<T> {
    const { storage } = session
    const { timeline, metadataTable } = snapshot.view
    if (snapshot.config.isOurs) await checkOwnFilesWritable(storage, snapshot.slices)
    let time = ''
    let stopHeartbeat = async () => {}
    let transaction: Transaction | undefined
    try {
      await session.locked(async () => {
        time = timeAfterBoth(...(await Promise.all([timeline.reload(), loadMetadataTimeline(timeline)])))
        // Files of a write that was just undone may be cached under their names, so its time is not used again.
        for (const undone of session.recovered) if (time <= undone) time = timeAfter(undone)
        stopHeartbeat = await startHeartbeat(storage, time)
        await timeline.mark(
          time,
          plan.action,
          'requested',
          plan.request ?? (plan.action === 'replacecommit' ? encodeReplaceRequest() : ''),
        )
      })
      await timeline.mark(time, plan.action, 'inflight')
      const started = new Transaction(
        session,
        snapshot,
        time,
        metadataTable && (await MetadataUpdate.begin(metadataTable, time)),
      )
      transaction = started
      const result = await write(started)
      await session.locked(() => started.commit(plan))
      await stopHeartbeat()
      // The commit stands, and the next writer removes what is left.
      await removeMarkers(storage, time).catch(() => {})
      return result
    } catch (error) {
      await stopHeartbeat()
      // If the rollback fails as well, the next writer finishes it.
      if (time) await session.locked(() => abandon(timeline, time)).catch(() => {})
      throw error
    } finally {
      transaction?.metadata?.changes.close()
    }
  }

  addFile(stat: WriteStat, columnStats?: ColumnStats[]): void {
    this.stats.push(stat)
    this.metadata?.addFile(stat.partitionPath, { name: baseName(stat.path), size: stat.fileSizeInBytes }, columnStats)
  }

  replace({ partition, fileId }: Pick<FileSlice, 'partition' | 'fileId'>): void {
    this.replaced.push({ partition, fileId })
  }

  /** Replaces a slice whose keys are gone unless this write adds them again. Returns how many rows it had. */
  async replaceRows(slice: FileSlice): Promise<number> {
    const noteKey = this.metadata?.keysOf(slice.partition, slice.fileId)
    let rows = 0
    this.replace(slice)
    await (await SliceReader.open(this.snapshot, slice)).forEachKey((bytes, from, to) => {
      noteKey?.(bytes, from, to)
      rows++
    })
    return rows
  }

  private async commit(plan: WritePlan): Promise<void> {
    const { session, snapshot, metadata, time } = this
    const { storage } = session
    const timeline = await Timeline.open(storage, TableConfig.load(storage))
    await this.checkAlone(timeline)
    const action = COMPLETES_AS[plan.action] ?? plan.action
    const extra = { ...(await carried(snapshot.view.timeline)), ...this.extraMetadata, schema: plan.schemaJson }
    const body = encodeCommit(plan.operation, this.stats, extra, action === 'replacecommit' ? this.replaced : undefined)

    await metadata?.write()
    const repeatsKeys = this.repeatsKeys || metadata?.changes.hasRepeats
    const wasUnique =
      plan.operation === 'INSERT_OVERWRITE_TABLE' ? metadata?.hasRecordIndex : await hasUniqueKeys(snapshot.view)
    if (metadata?.hasRecordIndex && repeatsKeys) {
      await checkUnused(timeline, [RECORD_INDEX])
      await dropMetadataPartitions(storage, timeline.config, [RECORD_INDEX])
      session.observer.onWarning?.(
        'Some keys now stand in the table more than once, so its record index is off until "lakesearch table dedupe" or an upsert makes them unique.',
      )
    }
    await session.sharedLock?.check()
    await timeline.complete(
      time,
      action,
      body,
      await metadata?.complete(timeline.latestTime, Boolean(wasUnique && !repeatsKeys)),
    )
  }

  /** Any commit since the snapshot is a conflict, so writers behave as if they took turns, new keys included. */
  private async checkAlone(timeline: Timeline): Promise<void> {
    const { view, storage } = this.snapshot
    const lastCompaction = (metadata: Timeline | undefined) => metadata?.completed('commit').at(-1)?.time
    const isUnchanged =
      timeline.find(this.time)?.state === 'inflight' &&
      timeline.lastCommit?.time === view.timeline.lastCommit?.time &&
      String(timeline.config.metadataPartitions) === String(view.config.metadataPartitions) &&
      (!view.metadataTable ||
        lastCompaction(await loadMetadataTimeline(timeline)) === lastCompaction(view.metadataTable.timeline))
    if (!isUnchanged) throw new Overtaken(storage.location)
    // Hudi compares file groups, so whoever commits after this would not see that it repeats a key.
    const [rival] = this.addsKeys ? await liveWrites(timeline) : []
    if (rival) throw new KeysAtRisk(storage.location, rival.time)

    const groupOf = ({ partitionPath, fileId }: WriteStat) => ({ partition: partitionPath, fileId })
    const rewritten = [...this.stats.filter((stat) => !stat.logFiles).map(groupOf), ...this.replaced]
    const logged = this.stats.filter((stat) => stat.logFiles).map(groupOf)
    for (const instant of timeline.pending.filter(({ time }) => time !== this.time)) {
      const planned = new Set((await plannedGroups(timeline, instant))?.map(groupId))
      // A compaction leaves room for new logs.
      const clash = [...rewritten, ...(instant.action.endsWith('compaction') ? [] : logged)].find((group) =>
        planned.has(groupId(group)),
      )
      if (!clash) continue
      throw new LakesearchError(
        'conflict',
        `The file group ${groupId(clash)} is part of the pending ${instant.action} ${instant.time}. Let the engine that planned it finish it, then run the command again.`,
      )
    }
  }
}

async function abandon(earlier: Timeline, time: string): Promise<void> {
  const timeline = await earlier.reload()
  const instant = timeline.find(time) ?? { time, action: 'commit', state: 'inflight', files: {} }
  // A commit can be reported as failed after it has been published.
  if (instant.state !== 'completed') await undoWrite(timeline, instant)
}

async function carried(timeline: Timeline): Promise<Record<string, string>> {
  for (const commit of timeline.commits.toReversed()) {
    const entries = Object.entries((await timeline.metadata(commit)).extraMetadata ?? {}).filter(([key]) =>
      key.startsWith(CARRIED_PREFIX),
    )
    if (entries.length > 0) return Object.fromEntries(entries)
    if (commit === timeline.lastCommit) timeline.prefetch(timeline.commits)
  }
  return {}
}
