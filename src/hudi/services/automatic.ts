import { messageOf } from '../../errors.js'
import { commitsSinceCompaction, compactMetadataTable } from '../metadata/services.js'
import { FileSystemView } from '../read/file-system-view.js'
import type { Timeline } from '../timeline/timeline.js'
import type { WriteSession } from '../write/session.js'
import { archive } from './archive.js'
import { clean } from './clean.js'
import { cluster } from './cluster.js'
import { compact } from './compact.js'

/** Runs the table services that are due after a write. The write stands whatever becomes of them, so a failure is a warning. */
export async function runServices(session: WriteSession): Promise<void> {
  const { policy, storage, cache } = session
  const load = () => FileSystemView.load(storage, cache)
  try {
    // Without the lock, another engine could archive the commits that are being counted.
    const [compacts, clusters] = await session.locked(async () => {
      const { config, timeline } = await load()
      return [
        config.isMergeOnRead && (await commitsSince(timeline, 'COMPACT')) >= policy.compactEvery,
        policy.clusterEvery < Infinity && (await commitsSince(timeline, 'CLUSTER')) >= policy.clusterEvery,
      ]
    })
    if (compacts) await compact(session)
    if (clusters) await cluster(session, undefined, true)
    await session.locked(async () => {
      if (policy.autoClean) await clean(session, policy.retention)
      let view = await load()
      const table = view.metadataTable
      if (table && commitsSinceCompaction(table) >= policy.metadataCompactEvery && (await compactMetadataTable(table)))
        view = await load()
      if (policy.autoArchive) await archive(view, policy)
    })
  } catch (error) {
    session.observer.onWarning?.(
      `The write is committed, but a table service failed and will be tried again after the next one: ${messageOf(error)}`,
    )
  }
}

async function commitsSince(timeline: Timeline, operation: string): Promise<number> {
  let count = 0
  for (const commit of timeline.commits.toReversed()) {
    const { operationType } = await timeline.metadata(commit)
    if (operationType === operation) break
    if (operationType !== 'COMPACT' && operationType !== 'CLUSTER') count++
  }
  return count
}
