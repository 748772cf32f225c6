import { childrenOf, type Field, isScalar, typeName } from '../../formats/types.js'
import { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import { TableConfig } from '../config.js'
import { loadMetadataTimeline } from '../metadata/table.js'
import { Snapshot } from '../read/snapshot.js'
import { runServices } from '../services/automatic.js'
import { Timeline } from '../timeline/timeline.js'
import { Applier, type WriteCounts } from './apply.js'
import { Batch } from './batch.js'
import { heartbeatTimes, writerOf } from './markers.js'
import { Routes, route } from './route.js'
import { lockTable, type SessionOptions, WriteSession, writableConfig } from './session.js'
import type { Operation } from './settings.js'
import { schemaFor, Transaction, type WritePlan } from './transaction.js'

export interface WriteResult extends WriteCounts {
  /** Of the commit; null if there was nothing to commit. */
  instant: string | null
}

export interface BatchOptions extends SessionOptions {
  operation: Operation
  /** Entries for the commit's `extraMetadata`. Called under the lock; undefined calls the write off. */
  extraMetadata?: (snapshot: Snapshot) => Promise<Record<string, string> | undefined>
}

export const NOTHING_WRITTEN: WriteResult = { instant: null, inserted: 0, updated: 0, deleted: 0, skipped: 0 }

/** Starts a batch for a table, which need not exist yet. It takes no lock. */
export async function beginBatch(storage: Storage, options: SessionOptions): Promise<Batch> {
  const [config, stored] = await Promise.all([writableConfig(storage, options), TableConfig.find(storage)])
  const snapshot = stored && (await Snapshot.latest(storage, new BlockCache()))
  return Batch.begin(config, snapshot, options.onWarning)
}

/** Writes a batch in one commit, then runs the table services that are due. */
export async function commitBatch(storage: Storage, batch: Batch, options: BatchOptions): Promise<WriteResult> {
  batch.fieldsAfter(batch.fields)
  // Another writer may make the table first, and the batch's keys and paths must suit that table.
  const { config } = batch
  const dropsPartitions = config.droppedFields.length > 0
  const settings = {
    ...options.settings,
    key: config.keyFields,
    partitionBy: config.partitionFields,
    hiveStyle: config.isHiveStyle,
    urlEncode: config.encodesPartitions,
    dropsPartitions,
  }
  return WriteSession.run(storage, { ...options, settings }, async (session) => {
    const result = await session.optimistically(() => writeOnce(session, batch, options))
    if (dropsPartitions) await declareSchema(session)
    await runServices(session)
    return result
  })
}

/** For a run that has nothing to write: finishes what a writer left undone that died after its commit. */
export async function finishInterrupted(storage: Storage, options: SessionOptions): Promise<void> {
  const config = await TableConfig.find(storage)
  if (!config) return
  const writers = await Promise.all((await heartbeatTimes(storage)).map((time) => writerOf(storage, time)))
  const metadata = config.isOurs ? await loadMetadataTimeline(await Timeline.load(storage, config)) : undefined
  if (writers.includes('lakesearch') || metadata?.pending.length) await WriteSession.run(storage, options, runServices)
  // On a disk, taking the lock syncs what its last holder could not.
  else if (!storage.isRemote) await (await lockTable(storage, options.onWarning))()
}

/** Spark's commits leave dropped columns out of their schema, and readers then look here for those columns' types. */
function declareSchema(session: WriteSession): Promise<void> {
  return session.locked(async () => {
    const key = 'hoodie.table.create.schema'
    const config = await TableConfig.load(session.storage)
    if (config.get(key) !== undefined) return
    const { schemaJson } = await session.snapshot()
    if (schemaJson) await config.with({ [key]: schemaJson }).save(session.storage)
  })
}

async function writeOnce(
  session: WriteSession,
  batch: Batch,
  { operation, extraMetadata }: BatchOptions,
): Promise<WriteResult> {
  const snapshot = await session.prepare(({ fields }) => batch.fieldsAfter(fields))
  const extra = extraMetadata ? await extraMetadata(snapshot) : {}
  const fields = batch.fieldsAfter(snapshot.fields)
  if (!extra || fields.length === 0) return { ...NOTHING_WRITTEN, skipped: batch.length }

  const overwrites = operation === 'insert_overwrite' || operation === 'insert_overwrite_table'
  const partitions = new Set(batch.partitions)
  const replaced = new Set(
    snapshot.slices.filter(
      (slice) => overwrites && (operation === 'insert_overwrite_table' || partitions.has(slice.partition)),
    ),
  )
  const isRetyped = changesType(snapshot.fields, fields)
  const outdated = new Set(isRetyped ? snapshot.slices.filter((slice) => !replaced.has(slice)) : [])
  const schemaJson = schemaFor(snapshot, fields)
  const action = overwrites ? 'replacecommit' : snapshot.config.isMergeOnRead ? 'deltacommit' : 'commit'
  const plan: WritePlan = { action, operation: operation.toUpperCase(), schemaJson }
  const routes = new Routes()
  try {
    const onProgress = (done: number) => session.observer.onProgress?.({ phase: 'sorting', done, total: batch.length })
    await route({ snapshot, batch, fields, operation, policy: session.policy, replaced, onProgress }, routes)
    return await Transaction.run(session, snapshot, plan, async (transaction) => {
      Object.assign(transaction.extraMetadata, extra)
      transaction.repeatsKeys = routes.repeatsKeys
      // Spark reads the bounds of old file versions too, as values of the column's new type.
      for (const [partition, files] of isRetyped ? snapshot.view.files : [])
        for (const { name } of files) transaction.metadata?.removeColumnStats(partition, name)
      const applier = new Applier(transaction, routes, {
        batch,
        fields,
        schemaJson,
        packs: operation === 'upsert' || operation === 'insert',
        outdated,
      })
      for (const slice of replaced) applier.counts.deleted += await transaction.replaceRows(slice)
      await applier.run()
      transaction.addsKeys = operation === 'upsert' && applier.counts.inserted > 0
      return { instant: transaction.time, ...applier.counts }
    })
  } finally {
    routes.close()
  }
}

/** Whether some stored column has another type afterwards. Not every reader promotes types, so all files are then rewritten. */
function changesType(before: Field[], after: Field[]): boolean {
  return before.some(({ name, type }) => {
    const next = after.find((other) => other.name === name)?.type
    if (!next || next.kind !== type.kind || isScalar(type)) return !next || typeName(next) !== typeName(type)
    return changesType(childrenOf(type), childrenOf(next))
  })
}
