import { availableParallelism } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { syncHook } from '../src/catalog/hook.js'
import { checkOptionNames, hasCode, ignoring, LakesearchError, messageOf } from '../src/errors.js'
import { TableConfig } from '../src/hudi/config.js'
import { Timeline } from '../src/hudi/timeline/timeline.js'
import type { SyncHook } from '../src/hudi/write/session.js'
import { type Conf, isSyncKey } from '../src/hudi/write/settings.js'
import { MAX_WORKERS } from '../src/limits.js'
import { isRemote, openStorage } from '../src/storage/location.js'
import { ClusterPool } from './cluster.js'
import { type IndexResult, type JobOptions, runJob } from './job.js'
import { type TaskPool, ThreadPool } from './pool.js'

export type { IndexResult }

export interface IndexOptions extends JobOptions {
  /** Threads; by default one for each core, up to four. */
  workers?: number
  /** Hudi's sync keys, which register the index in catalogs after each run. */
  conf?: Conf
  /** Set by the Spark driver: the descriptor of a socket on which it takes the tasks. */
  scheduler?: number
}

export interface WatchOptions extends IndexOptions {
  /** Ends the watch once the run that is under way is done. */
  signal?: AbortSignal
  /** Between looks at the table's timeline; 250 by default, and 1000 on an object store. */
  pollMs?: number
  onRun?: (result: IndexResult) => void
}

const OPTIONS = [
  'fields',
  'filterable',
  'return',
  'language',
  'synonyms',
  'eraseAfter',
  'merge',
  'purge',
  'rebuild',
  'segmentDocuments',
  'workers',
  'scheduler',
  'conf',
  'onProgress',
  'onWarning',
]
/** A quiet index still runs this often, to let go of old files. */
const IDLE_RUN_MS = 60_000
const RETRY_MS = 5000

function poolFor({ workers = Math.min(4, availableParallelism()), scheduler }: IndexOptions): TaskPool {
  if (scheduler !== undefined) return new ClusterPool(scheduler, workers)
  if (Number.isInteger(workers) && workers >= 1 && workers <= MAX_WORKERS) return new ThreadPool(workers)
  throw new LakesearchError('usage', `"workers" is ${workers}. Give a whole number from 1 to ${MAX_WORKERS}.`)
}

function hookFor({ conf = {}, onWarning }: IndexOptions): SyncHook | undefined {
  for (const key of Object.keys(conf)) if (!isSyncKey(key)) onWarning?.(`${key} has no effect on an index.`)
  return syncHook({ conf, onWarning })
}

/** Creates the index of a table, or brings it up to date. */
export async function updateIndex(table: string, index: string, options: IndexOptions = {}): Promise<IndexResult> {
  checkOptionNames(options, new Set(OPTIONS))
  const pool = poolFor(options)
  try {
    return await runJob(openStorage(table), openStorage(index), options, pool, hookFor(options))
  } finally {
    await pool.close()
  }
}

/** Runs `updateIndex` after each commit of the table. Only a failure of the first run ends it; later ones are warnings, and are retried. */
export async function watchIndex(table: string, index: string, options: WatchOptions = {}): Promise<void> {
  checkOptionNames(options, new Set([...OPTIONS, 'signal', 'pollMs', 'onRun']))
  const { signal, pollMs = isRemote(table) ? 1000 : 250, onRun, onWarning } = options
  const sync = hookFor(options)
  const [source, target, pool] = [openStorage(table), openStorage(index), poolFor(options)]
  let last: { commit: string; at: number } | undefined
  try {
    while (!signal?.aborted && !pool.isLost) {
      let waitMs = pollMs
      try {
        const { commits } = await Timeline.open(source, TableConfig.load(source))
        const commit = commits.map(({ time }) => time).join()
        if (commit !== last?.commit || performance.now() - last.at > IDLE_RUN_MS) {
          const result = await runJob(
            source,
            target,
            last ? { ...options, rebuild: false, merge: false, purge: false } : options,
            pool,
            sync,
          )
          if (commit !== last?.commit) onRun?.(result)
          last = { commit, at: performance.now() }
        }
      } catch (error) {
        if (!last) throw error
        const cause = hasCode(error, 'sync_failed') ? '' : 'The index is not up to date, and will be tried again: '
        onWarning?.(cause + messageOf(error))
        waitMs = Math.max(pollMs, RETRY_MS)
      }
      await sleep(waitMs, undefined, { signal }).catch(ignoring('ABORT_ERR'))
    }
  } finally {
    await pool.close()
  }
}
