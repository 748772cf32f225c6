import type { ByteSink } from '../../bytes/sink.js'
import { groupBy } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { fieldAt, isScalar, type Row, valueAt } from '../../formats/types.js'
import { joinPath } from '../../storage/storage.js'
import { type DataFile, type FileSlice, groupId, sizeOf } from '../file-slices.js'
import { META_FIELDS, RECORD_KEY } from '../meta-fields.js'
import type { Snapshot } from '../read/snapshot.js'
import { encodeReplaceRequest } from '../timeline/records.js'
import { busyGroups } from '../write/recovery.js'
import type { WriteSession } from '../write/session.js'
import { schemaFor, Transaction } from '../write/transaction.js'
import { replaceSorted, writeSortKey } from './sorted-rows.js'

export interface ClusterResult {
  /** Null if there was nothing to cluster. */
  instant: string | null
  filesBefore: number
  filesAfter: number
}

/** The slices of one partition or, without one, of all. */
export function slicesIn({ slices }: Snapshot, partition: string | undefined): FileSlice[] {
  const path = partition?.replace(/\/$/, '')
  const found = slices.filter(
    (slice) => path === undefined || slice.partition === path || slice.partition.startsWith(`${path}/`),
  )
  if (found.length > 0 || path === undefined) return found
  throw new LakesearchError(
    'usage',
    `The table has no partition "${partition}". "lakesearch table info" lists those that it has.`,
  )
}

/** Rewrites each partition's small files as fewer, sorted ones. `isInline` leaves alone a file that is the only small one. */
export function cluster(session: WriteSession, partition?: string, isInline = false): Promise<ClusterResult> {
  const { settings, maxFileBytes } = session.policy
  const {
    clusterSortColumns: columns = [],
    clusterTargetBytes: targetBytes = maxFileBytes,
    clusterSmallBytes,
  } = settings
  return session.optimistically(async () => {
    const snapshot = await session.prepare()
    const writeKey = keyWriter(snapshot, columns.length > 0 ? columns : [RECORD_KEY])
    const resorts = columns.length > 0 && !isInline
    const smallBytes = clusterSmallBytes ?? (resorts ? Infinity : targetBytes * 0.75)
    const busy = await busyGroups(snapshot.view.timeline)
    const small = slicesIn(snapshot, partition).filter(
      (slice) => sizeOf(slice) < smallBytes && !busy.has(groupId(slice)),
    )
    const byPartition = groupBy(small, (slice) => slice.partition)
    const groups = [...byPartition.values()].filter((slices) => slices.length > 1 || resorts)
    if (groups.length === 0) return { instant: null, filesBefore: 0, filesAfter: 0 }

    const request = encodeReplaceRequest(clusteringPlan(session, groups, columns))
    const plan = { action: 'clustering', operation: 'CLUSTER', schemaJson: schemaFor(snapshot), request } as const
    return Transaction.run(session, snapshot, plan, async (transaction) => {
      for (const [i, slices] of groups.entries()) {
        await replaceSorted(transaction, slices, targetBytes, { writeKey })
        session.observer.onProgress?.({ phase: 'clustering', done: i + 1, total: groups.length })
      }
      return {
        instant: transaction.time,
        filesBefore: transaction.replaced.length,
        filesAfter: transaction.stats.length,
      }
    })
  })
}

function keyWriter({ fields }: Snapshot, paths: string[]): (sink: ByteSink, row: Row) => void {
  const keys = paths.map((path) => {
    const type = fieldAt([...META_FIELDS.slice(0, 3), ...fields], path)?.type
    if (type && isScalar(type)) return { path, type }
    throw new LakesearchError(
      'usage',
      `Cannot sort by "${path}". Choose among the columns of plain values: ${fields.map(({ name }) => name).join(', ')}.`,
    )
  })
  return (sink, row) => {
    for (const { path, type } of keys) writeSortKey(sink, valueAt(row, path), type)
  }
}

function clusteringPlan({ storage }: WriteSession, groups: FileSlice[][], columns: string[]): object {
  const describe = ({ partition, fileId, base, logs }: FileSlice) => {
    const path = ({ name }: DataFile) => joinPath(storage.location, partition, name)
    return { dataFilePath: base ? path(base) : '', deltaFilePaths: logs.map(path), fileId, partitionPath: partition }
  }
  return {
    inputGroups: groups.map((slices) => ({ slices: slices.map(describe), metrics: {} })),
    strategy: {
      strategyClassName: 'org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy',
      strategyParams: columns.length > 0 ? { 'hoodie.clustering.plan.strategy.sort.columns': columns.join() } : {},
    },
    extraMetadata: {},
  }
}
