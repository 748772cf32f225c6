import { groupBy } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { writeAvroRecord } from '../../formats/avro/binary.js'
import { joinPath } from '../../storage/storage.js'
import { dropMetadataPartitions } from '../metadata/build.js'
import { FILES } from '../metadata/payload.js'
import { FileSystemView } from '../read/file-system-view.js'
import { Snapshot } from '../read/snapshot.js'
import { type Instant, latestOf } from '../timeline/instant.js'
import { ROLLBACK_PLAN } from '../timeline/records.js'
import { beat, markFile } from '../write/markers.js'
import { undoWrite } from '../write/recovery.js'
import { recordRollback } from '../write/rollback-record.js'
import type { WriteSession } from '../write/session.js'
import { drawTime } from '../write/transaction.js'
import { writeManifests } from './manifests.js'

export interface RollbackResult {
  /** The instants that were taken back, failed writes included. */
  rolledBack: string[]
}

/** Takes back the commit at `time`, which must be the last. Without a time, only failed writes are, as by every writer. */
export function rollback(session: WriteSession, time?: string): Promise<RollbackResult> {
  return session.locked(async () => {
    const { storage, cache, recovered } = session
    if (time === undefined || recovered.includes(time)) return { rolledBack: recovered }
    const view = await FileSystemView.load(storage, cache)
    const { timeline } = view
    const commit = await checkUndoable(view, time)
    const stats = Object.values((await timeline.metadata(commit)).partitionToWriteStats ?? {})
      .flat()
      .filter(({ path }) => path)

    // A manifest must not go on listing the files that are about to be deleted.
    await writeManifests(storage, await view.slices((other) => other !== time))
    // The metadata table may have compacted the commit into its base files, so it is built anew afterwards.
    if (view.config.metadataPartitions.length > 0) await dropMetadataPartitions(storage, view.config, [FILES])
    // Once its completed file is gone it is a failed write like any other, which the next writer would finish off.
    await beat(storage, time)
    for (const { path } of stats) await markFile(storage, time, path)
    if (!commit.files.inflight && !commit.files.requested) await timeline.mark(time, commit.action, 'inflight')
    // The plan goes first. Its time keeps later commits from taking that of this one, which an index may have seen.
    const rollbackTime = await drawTime(timeline)
    const RollbackRequests = [...groupBy(stats, (stat) => stat.partitionPath)].map(([partitionPath, written]) => ({
      partitionPath,
      fileId: '',
      latestBaseInstant: '',
      filesToBeDeleted: written.map(({ path }) => joinPath(storage.location, path)),
      logBlocksToBeDeleted: {},
    }))
    const plan = { instantToRollback: { commitTime: time, action: commit.action }, RollbackRequests, version: 1 }
    await beat(storage, rollbackTime)
    await timeline.mark(rollbackTime, 'rollback', 'requested', writeAvroRecord(ROLLBACK_PLAN, plan))
    const completed = timeline.path(commit.files.completed as string)
    await (storage.retract?.(completed) ?? storage.remove(completed))
    const pending = await timeline.reload()
    await undoWrite(pending, pending.find(time) as Instant)
    await recordRollback(pending, pending.find(rollbackTime) as Instant)
    await session.prepare()
    return { rolledBack: [...recovered, time] }
  })
}

async function checkUndoable(view: FileSystemView, time: string): Promise<Instant> {
  const { timeline } = view
  const commit = timeline.lastCommit
  const refuse = (why: string) => new LakesearchError('conflict', `${time} cannot be rolled back: ${why}.`)
  if (commit?.time !== time) {
    throw refuse(
      commit
        ? `only the last commit can, which is ${commit.time}. Roll the later ones back first`
        : 'the table has no commits',
    )
  }
  if (timeline.completed('savepoint').some((savepoint) => savepoint.time >= time))
    throw refuse('it has a savepoint. Delete that with Spark first')
  if (timeline.pending.length > 0) throw refuse('another engine has unfinished work in the table. Let it finish first')
  const times = (await view.allCommits()).map((other) => other.time)
  const earlier = latestOf(times.filter((other) => other !== time))
  if (earlier && timeline.commits.length === 1)
    throw refuse('the commits before it are archived. Write the rows that you want instead')
  if (earlier) await Snapshot.asOf(view, earlier)
  return commit
}
