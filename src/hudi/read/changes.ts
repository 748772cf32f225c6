// A table's changes, commit by commit, from the difference between the file slices before and after each.
// Hudi's own incremental query cannot show deletes.
import { ignoring, LakesearchError } from '../../errors.js'
import { isWrite } from '../timeline/instant.js'
import { isService } from '../timeline/records.js'
import { type Change, difference } from './difference.js'
import type { FileSystemView } from './file-system-view.js'
import { Snapshot } from './snapshot.js'

/**
 * The changes of the commits that completed after `since`: the instant of a commit, or any other time. Without one they begin
 * with the rows of the oldest snapshot that is still whole, as inserts.
 */
export async function* readChanges(view: FileSystemView, since?: string): AsyncGenerator<Change> {
  let commits = await view.allCommits()
  if (view.config.version < 8) {
    // Without completion times, going past a pending write would lose it for a reader that resumes later.
    const firstPending = view.timeline.pending.find(isWrite)?.time
    commits = commits.filter(({ time }) => firstPending === undefined || time < firstPending)
  }
  const upTo = (count: number) => Snapshot.after(view, commits.slice(0, count), commits.slice(count))
  let count = 0
  let before: Snapshot | undefined
  if (since !== undefined) {
    const position = commits.find(({ time }) => time === since)?.completion ?? since
    count = commits.filter(({ completion = '' }) => completion <= position).length
    before = await upTo(count).catch(ignoring('gone'))
    if (!before) {
      throw new LakesearchError(
        'gone',
        `The changes since ${since} have been cleaned. Start again with --since earliest, and compare with the keys that you have.`,
      )
    }
  } else {
    // Snapshots are whole from some commit on, savepoints aside.
    count = Math.max(0, commits.length - 1)
    while (count > 0 && (await upTo(count).catch(ignoring('gone')))) count--
  }
  for (; count < commits.length; count++) {
    const commit = commits[count]
    const after = await upTo(count + 1)
    if (!before || !isService(await view.metadata(commit))) yield* difference(before, after, commit.time)
    before = after
  }
}
