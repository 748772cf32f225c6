// Plan, tasks and commit: makes the index equal to a snapshot of its table.
import { randomBytes } from 'node:crypto'
import { sum } from '../src/collections.js'
import { LakesearchError } from '../src/errors.js'
import { sizeOf } from '../src/hudi/file-slices.js'
import type { Snapshot } from '../src/hudi/read/snapshot.js'
import { epochMsOf } from '../src/hudi/timeline/instant.js'
import type { WriteSession } from '../src/hudi/write/session.js'
import { FORMAT_VERSION, findTable, type Manifest, tableLocation } from '../src/segment/manifest.js'
import { SegmentSet } from '../src/segment/read/segment-set.js'
import { amend } from '../src/segment/update/amend.js'
import { compareSlices, countDeletions } from '../src/segment/update/checkpoint.js'
import { difference } from '../src/segment/update/diff.js'
import { commitSegments } from './commit.js'
import { shareOut } from './plan.js'
import { type TaskPool, THREAD_BYTES } from './pool.js'
import { type Task, taskMaker } from './task.js'

interface Goal extends Pick<Manifest, 'settings' | 'policy'> {
  source: Snapshot
  stored: Manifest | undefined
  rebuild: boolean
}

export async function catchUp(
  session: WriteSession,
  pool: TaskPool,
  goal: Goal,
): Promise<{ manifest: Manifest; inserted: number; updated: number; deleted: number }> {
  const { storage, observer } = session
  const { source, stored, rebuild } = goal
  const before = await startingPoint(session, goal)
  const changes = compareSlices(before.checkpoint, source)
  if (stored && JSON.stringify(stored) === JSON.stringify({ ...before, checkpoint: changes.checkpoint }))
    return { manifest: stored, inserted: 0, updated: 0, deleted: 0 }
  if (before.segments.length === 0 && sum(changes.added, sizeOf) > THREAD_BYTES * 4) await pool.warmUp()
  if (hasLostFiles(before, source)) {
    observer.onWarning?.(
      `Files of the indexed snapshot (${before.checkpoint.instant}) were cleaned or rolled back. The index is reconciled with the table's current snapshot, deletes included.`,
    )
  }

  const segments = new SegmentSet(storage, before, session.cache)
  const { checkpoint, fresh, notes, updated, repeated } =
    (await amend(source, segments, changes)) ?? (await difference(source, segments, changes))
  if (repeated.length > 0) {
    observer.onWarning?.(
      `${repeated.length} key(s), such as ${JSON.stringify(repeated[0])}, stand more than once in a partition. The row of the latest commit is indexed; "lakesearch table dedupe" removes the others.`,
    )
  }
  const total = sum(fresh, ({ positions }) => positions.length)
  const superseded = sum(notes, ({ slice, values }) => (slice === undefined ? values.length : 0))
  const unerasedSince =
    before.unerasedSince ?? (stored && (rebuild || superseded > 0) ? firstChangeMs(stored, source) : undefined)
  const shares = await shareOut(source, before, fresh, pool)
  const manifest = await commitSegments(session, before.segments, async (time) => {
    const common = {
      kind: 'build',
      table: { location: source.storage.location, fields: source.fields },
      maxTokens: pool.taskBytes / 4,
    } as const
    const begin = taskMaker(storage, time, before)
    const tasks = shares.map((share, i): Task => {
      const held = i === 0 ? notes : []
      const targets = held.map(({ target }) => target)
      return { ...common, ...begin(i, targets), ...share, notes: held }
    })
    const written = await pool.run(
      tasks,
      sum(shares, ({ textBytes }) => textBytes),
      (done) => observer.onProgress?.({ phase: 'indexing', done, total }),
    )
    return {
      manifest: { ...before, unerasedSince, checkpoint, segments: await countDeletions(segments, notes) },
      written,
    }
  })
  return { manifest, inserted: total - updated, updated, deleted: superseded - updated }
}

async function startingPoint(
  { storage }: WriteSession,
  { source, stored, rebuild, settings, policy }: Goal,
): Promise<Manifest> {
  const table = tableLocation(storage, source.storage)
  if (!stored || rebuild) {
    const checkpoint = { instant: null, completion: null, fields: [], slices: [], nextSlice: 0 }
    const secret = randomBytes(16).toString('base64')
    return {
      formatVersion: FORMAT_VERSION,
      table,
      settings,
      policy,
      secret,
      unerasedSince: stored?.unerasedSince,
      checkpoint,
      segments: [],
    }
  }
  const followed = (await findTable(storage, stored))?.location
  if (!followed || followed === source.storage.location) return { ...stored, table, policy }
  throw new LakesearchError(
    'conflict',
    `The index follows the table at ${followed}. Name that table, or add --rebuild to replace the index.`,
  )
}

function hasLostFiles({ checkpoint }: Manifest, { view }: Snapshot): boolean {
  const stored = new Set(
    [...view.files].flatMap(([partition, files]) => files.map(({ name }) => `${partition}/${name}`)),
  )
  return checkpoint.slices.some(({ partition, base }) => base && !stored.has(`${partition}/${base.name}`))
}

/** The earliest that a document can have been deleted since the checkpoint, however late the indexer runs. */
function firstChangeMs({ checkpoint }: Manifest, { view, config }: Snapshot): number {
  const { commits, start } = view.timeline
  const isArchived = (checkpoint.instant ?? '') < start
  const time = isArchived
    ? checkpoint.completion
    : commits.find(({ completion = '' }) => completion > (checkpoint.completion ?? ''))?.completion
  return Math.min(Date.now(), time ? epochMsOf(time, config.isUtc) : Infinity)
}
