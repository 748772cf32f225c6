import { setTimeout as sleep } from 'node:timers/promises'
import { StreamSync } from '../catalog/stream-sync.js'
import { hasCode, LakesearchError, messageOf } from '../errors.js'
import { openStorage } from '../storage/location.js'
import type { Storage } from '../storage/storage.js'
import { MAX_EXAMPLES } from './checkpoint/bad-records.js'
import { Sources } from './find/sources.js'
import { type IngestOptions, type IngestResult, type Job, jobFrom } from './job.js'
import { HudiSink } from './sinks/hudi.js'
import type { Sink } from './sinks/sink.js'
import { nothingLoaded, STILL_MS, Stream } from './stream.js'

export type { IngestOptions, IngestResult }

const RETRY_MS = 5000
const COUNTS = [
  'inserted',
  'updated',
  'deleted',
  'skipped',
  'batches',
  'files',
  'records',
  'rescued',
  'badRecords',
] as const

/**
 * Loads the files that are new or have changed into a table, and makes the table if there is none. Each batch is one
 * commit. With an interval as its trigger it goes on until `signal` aborts. The result covers all batches.
 */
export async function ingest(
  sources: string | string[],
  table: string,
  options: IngestOptions = {},
): Promise<IngestResult> {
  // A batch may be read more than once, but gives each warning once.
  const said = new Set<string>()
  const onWarning = (message: string) => {
    if (!said.has(message)) options.onWarning?.(message)
    said.add(message)
  }
  const job = jobFrom(sources, { ...options, onWarning })
  const storage = openStorage(table)
  const sync = new StreamSync(storage, job.hudi, options)
  let sink: Sink | undefined
  try {
    const found = await Sources.open(job.sources, job.settings, job.onWarning)
    sink = await openSink(storage, job, sync)
    const result = await new Run(job, found, new Stream(job, sink), sync, said).toEnd()
    if (result.batches === 0 && !job.signal?.aborted) await sink.recover()
    return result
  } finally {
    await sink?.close?.()
    storage.release()
  }
}

async function openSink(storage: Storage, job: Job, { hook: sync }: StreamSync): Promise<Sink> {
  if (sync && job.sink === 'delta')
    throw new LakesearchError(
      'usage',
      'Only Hudi tables are synced to catalogs. Leave out the sync settings, or write to Hudi.',
    )
  const { hudi: settings, onProgress, onWarning } = job
  const operation = job.isComplete ? 'insert_overwrite_table' : job.operation
  const sink =
    job.sink === 'delta'
      ? await (await import('./sinks/delta.js')).DeltaSink.open(storage, job)
      : await HudiSink.open(storage, job.stream, { settings, sync, onProgress, onWarning }, operation)
  return job.sql === undefined ? sink : (await import('./sinks/sql.js')).SqlSink.open(sink, job.sql, job)
}

/** Such as a store that is down, or a race with another writer. */
const mayPass = (error: unknown): boolean =>
  hasCode(error, 'conflict')
    ? /the command again/.test(messageOf(error))
    : !hasCode(error, 'usage', 'bad_input', 'unsupported', 'corrupt')

class Run {
  private readonly total = nothingLoaded()

  constructor(
    private readonly job: Job,
    private readonly sources: Sources,
    private readonly stream: Stream,
    private readonly sync: StreamSync,
    private readonly said: Set<string>,
  ) {}

  async toEnd(): Promise<IngestResult> {
    const { job, stream } = this
    try {
      await stream.start(await this.sources.poll(job.intervalMs === undefined))
      await (job.intervalMs === undefined ? this.drain() : this.watch(job.intervalMs))
    } catch (error) {
      if (!job.signal?.aborted || !(error === job.signal.reason || hasCode(error, 'ABORT_ERR'))) throw error
    }
    return { ...this.total, unchangedFiles: stream.unchangedFiles }
  }

  private async drain(): Promise<void> {
    const { job, stream, total } = this
    do job.signal?.throwIfAborted()
    while (await this.loadBatch())
    await this.sync.catchUp().catch((error) => {
      this.warnOfFailures()
      throw error
    })
    if (job.settings.ignoreCorruptFiles) this.warnOfFailures()
    const [first, ...others] = stream.failures
    for (const message of others.slice(0, MAX_EXAMPLES)) job.onWarning?.(message)
    if (first) {
      const more = others.length > 0 ? ` ${others.length} more file(s) could not be loaded.` : ''
      throw new LakesearchError(
        'bad_input',
        `${first}${more}${total.files > 0 ? ` The other ${total.files} file(s) were loaded.` : ''}`,
      )
    }
    if (!stream.hasBegun)
      throw new LakesearchError(
        'bad_input',
        'The input has no records, so there is nothing to load. Check the files that you named.',
      )
  }

  /** After the first trigger, a failure that may pass is waited out. */
  private async watch(intervalMs: number): Promise<void> {
    const { job, stream } = this
    for (let isFirst = true; !job.signal?.aborted; isFirst = false) {
      let wakeAt = performance.now() + intervalMs
      try {
        if (!isFirst) stream.offer(await this.sources.poll())
        // A file that came just before the trigger does not wait for the next.
        if (!(await this.loadBatch()) && stream.isHolding) wakeAt = Math.min(wakeAt, performance.now() + STILL_MS)
        await this.sync.catchUp()
      } catch (error) {
        if (isFirst || job.signal?.aborted || !mayPass(error)) throw error
        const cause = hasCode(error, 'sync_failed') ? '' : 'The batch failed, and will be tried again: '
        job.onWarning?.(cause + messageOf(error))
        wakeAt = Math.max(wakeAt, performance.now() + RETRY_MS)
      }
      this.warnOfFailures()
      await sleep(Math.max(1, wakeAt - performance.now()), undefined, { signal: job.signal })
    }
  }

  private warnOfFailures(): void {
    for (const message of this.stream.failures.splice(0)) this.job.onWarning?.(message)
  }

  private async loadBatch(): Promise<boolean> {
    const { job, total } = this
    this.said.clear()
    const result = await this.stream.next()
    if (!result) return false
    const { badRecordExamples, badRecordFiles, rescued } = result
    for (const name of COUNTS) total[name] += result[name]
    total.instant = result.instant
    total.badRecordExamples = [...total.badRecordExamples, ...badRecordExamples].slice(0, MAX_EXAMPLES)
    total.badRecordFiles.push(...badRecordFiles)
    for (const { file, position, reason } of badRecordExamples)
      job.onWarning?.(`${file}, line ${position} is set aside: ${reason}`)
    if (rescued > 0) {
      const column = job.settings.rescuedDataColumn ?? '_rescued_data'
      const kept =
        job.sql === undefined ? `kept in ${column}` : `in ${column}, which the query must select to keep them`
      job.onWarning?.(
        `${rescued} record(s) have values that do not fit their columns. These are null there, and ${kept}.`,
      )
    }
    await job.onBatch?.(result)
    return true
  }
}
