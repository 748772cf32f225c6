// The metadata table's own files are found by listing, so a lost one would take its keys and files with it unseen.

import { type FileSlice, filesOf, parseFileName } from '../file-slices.js'
import type { Instant } from '../timeline/instant.js'
import type { CommitMetadata } from '../timeline/records.js'
import type { Timeline } from '../timeline/timeline.js'
import { filesInUse, type WrittenFile } from '../written-files.js'
import { METADATA_ROOT } from './payload.js'

/** In the `extraMetadata` of a compaction: the files that it left as they were, so that no earlier commit need be read. */
const UNTOUCHED = 'lakesearch.files.untouched'

export const noteUntouched = (slices: FileSlice[]): Record<string, string> => ({
  [UNTOUCHED]: JSON.stringify(
    slices.flatMap((slice) =>
      filesOf(slice).map((file) => ({ partition: slice.partition, fileId: slice.fileId, ...file })),
    ),
  ),
})

/** The files that a partition must have, by the commits since it was built or compacted. */
export async function expectedFiles(timeline: Timeline, commits: Instant[], partition: string): Promise<WrittenFile[]> {
  const records: CommitMetadata[] = []
  const lastCompaction = commits.findLastIndex(({ action }) => action !== 'deltacommit')
  timeline.prefetch(commits.slice(Math.max(0, lastCompaction)))
  for (const commit of commits.toReversed()) {
    const record = await timeline.metadata(commit)
    records.unshift(record)
    const isBuild = /BULK_INSERT/.test(record.operationType ?? '') && record.partitionToWriteStats?.[partition]
    if (isBuild || commit.action !== 'deltacommit') break
  }
  const written = filesInUse(records).filter((file) => file.partition === partition)
  const rebased = new Set(written.filter(({ name }) => !name.startsWith('.')).map(({ fileId }) => fileId))
  const untouched: WrittenFile[] = JSON.parse(records[0]?.extraMetadata?.[UNTOUCHED] ?? '[]')
  return [...untouched.filter((file) => file.partition === partition && !rebased.has(file.fileId)), ...written]
}

/**
 * Whether a pending instant of the metadata table has in fact lost its completed file. A write that failed is pending in the
 * table too, and a build that failed has files only in a partition that is not yet listed.
 */
export async function isLostCommit(data: Timeline, metadata: Timeline, { time, action }: Instant): Promise<boolean> {
  // No compaction begins while another is pending.
  if (action === 'compaction') return metadata.completed('commit').some((later) => later.time > time)
  if (action !== 'deltacommit' || data.pending.some((pending) => pending.time === time)) return false
  // It may belong to a write that began after `data` was listed.
  if (!data.find(time) && (await data.reload()).find(time)) return false
  for (const partition of data.config.metadataPartitions) {
    const entries = await data.storage.list(METADATA_ROOT + partition)
    if (entries.some(({ name }) => parseFileName(name)?.instant === time)) return true
  }
  return false
}
