import type { WriteSession } from '../src/hudi/write/session.js'
import { schemaFor, Transaction } from '../src/hudi/write/transaction.js'
import { INDEX_FIELDS, partitionOf } from '../src/segment/layout.js'
import { MANIFEST_KEY, type Manifest } from '../src/segment/manifest.js'
import type { WrittenSegment } from '../src/segment/write/writer.js'

/** Spark expects every column of a Hudi table that it may write to allow nulls. */
const AVRO_FIELDS = INDEX_FIELDS.map((field) => ({ ...field, nullable: true }))

/**
 * One commit of the index: `write` makes new segments and gives the manifest without them. Every file group that is
 * not `kept` is replaced. The session's lock is held from the plan to here, so what the plan began from still stands.
 */
export async function commitSegments(
  session: WriteSession,
  kept: Manifest['segments'],
  write: (time: string) => Promise<{ manifest: Manifest; written: WrittenSegment[] }>,
): Promise<Manifest> {
  const snapshot = await session.prepare(() => AVRO_FIELDS)
  const live = new Set(kept.map(({ name, fileId }) => `${partitionOf(name)}/${fileId}`))
  const replaced = snapshot.slices.filter(({ partition, fileId }) => !live.has(`${partition}/${fileId}`))
  const plan = {
    action: replaced.length > 0 ? 'replacecommit' : 'commit',
    operation: replaced.length > 0 ? 'INSERT_OVERWRITE' : 'INSERT',
    schemaJson: schemaFor(snapshot, AVRO_FIELDS),
  } as const
  return Transaction.run(session, snapshot, plan, async (transaction) => {
    const { manifest, written } = await write(transaction.time)
    for (const slice of replaced) transaction.replace(slice)
    for (const { stat, columnStats, recordIndexStat } of written) {
      transaction.addFile(stat, columnStats)
      transaction.metadata?.written.push(recordIndexStat)
    }
    const next = { ...manifest, segments: [...manifest.segments, ...written.map(({ info }) => info)] }
    transaction.extraMetadata[MANIFEST_KEY] = JSON.stringify(next)
    return next
  })
}
