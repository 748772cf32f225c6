// The options of `ingest`, checked and with their defaults.
import { createHash } from 'node:crypto'
import { checkOptionNames, LakesearchError } from '../errors.js'
import { settingsFrom, WRITE_OPTIONS, type WriteOptions } from '../hudi/write/options.js'
import type { Operation, Settings } from '../hudi/write/settings.js'
import type { WriteResult } from '../hudi/write/write.js'
import type { Observer } from '../observer.js'
import { openStorage } from '../storage/location.js'
import type { BadRecord } from './checkpoint/bad-records.js'
import type { Format } from './read/formats.js'
import { type LoaderSettings, splitSettings } from './settings.js'

export interface IngestOptions extends WriteOptions {
  /** By default it comes from each file's name. */
  format?: Format
  /** Of files without a byte-order mark; `utf-8` by default. */
  encoding?: string
  /** `once`, `available-now`, or an interval such as `500ms` or `2m`, with which it runs until `signal` aborts. */
  trigger?: string
  /** Names the stream. Under a new name, every file is loaded again. */
  checkpointLocation?: string
  /** A query on the table `source`, whose result is written in place of the incoming rows. */
  sql?: string
  /** `hudi` by default. */
  sink?: 'hudi' | 'delta'
  /** With `complete`, the result of `sql` over all files so far replaces the table's rows. `append` by default. */
  outputMode?: 'append' | 'complete'
  /** Stops the run. A batch that is being read is dropped, and one that is being committed is finished. */
  signal?: AbortSignal
  /** Called after each commit. */
  onBatch?: (result: IngestResult) => unknown
}

export interface IngestResult extends WriteResult {
  batches: number
  files: number
  /** Files that the same operation has loaded before, and that have not changed. */
  unchangedFiles: number
  records: number
  /** Records with values in `_rescued_data`. */
  rescued: number
  /** Records that were set aside, the first few of them, and the JSON Lines files that hold them all. */
  badRecords: number
  badRecordExamples: BadRecord[]
  badRecordFiles: string[]
}

export interface Job extends Observer, Pick<IngestOptions, 'sql' | 'signal' | 'onBatch'> {
  sources: string[]
  settings: LoaderSettings
  hudi: Settings
  sink: 'hudi' | 'delta'
  /** Tells the table's streams apart. */
  stream: string
  operation: Operation
  /** Whether it reads all its inputs whenever it runs. */
  overwrites: boolean
  isComplete: boolean
  /** Undefined for a run that stops by itself. */
  intervalMs: number | undefined
  maxFiles: number
  maxBytes: number
}

const OPTIONS = new Set([
  ...WRITE_OPTIONS,
  ...['format', 'encoding', 'trigger', 'checkpointLocation', 'sql', 'sink', 'outputMode', 'signal', 'onBatch'],
])
const DEFAULT_FILES_PER_TRIGGER = 1000
const UNIT_MS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
]
/** What a timer can wait. */
const MAX_INTERVAL_MS = 2 ** 31 - 1

const usage = (message: string) => new LakesearchError('usage', message)

export function jobFrom(given: string | string[], options: IngestOptions): Job {
  checkOptionNames(options, OPTIONS)
  const { format, encoding, checkpointLocation, sql, sink = 'hudi', outputMode = 'append' } = options
  const { signal, onBatch, onProgress, onWarning } = options
  if (sink !== 'hudi' && sink !== 'delta') throw usage(`"${sink}" is not a sink. Give hudi or delta.`)
  if (outputMode !== 'append' && outputMode !== 'complete')
    throw usage(`"${outputMode}" is not an output mode. Give append or complete.`)
  const named = Object.entries({ format, encoding, checkpointLocation }).filter(([, value]) => value !== undefined)
  const { settings, rest: conf } = splitSettings([
    ...Object.entries(options.conf ?? {}),
    ...(named as [string, string][]),
  ])
  const hudi = settingsFrom({ ...options, conf })

  const sources = [given].flat()
  if (sources.length === 0 && settings.sourceRoot) sources.push(settings.sourceRoot)
  else if (settings.sourceRoot && !sources.includes(settings.sourceRoot))
    onWarning?.('hoodie.deltastreamer.source.dfs.root has no effect, since other sources are named.')
  if (sources.length === 0) throw usage('No source is named. Give a file, a folder or a glob.')

  const isComplete = outputMode === 'complete'
  const operation = hudi.operation ?? 'upsert'
  const overwrites = operation.startsWith('insert_overwrite')
  if (isComplete && sql === undefined)
    throw usage(
      '--output-mode complete needs --sql. To replace the rows with those of all the files, use --operation insert_overwrite_table.',
    )
  if (isComplete && hudi.operation)
    throw usage('--output-mode complete replaces all rows by itself. Leave the operation out.')
  if (sink === 'delta') checkDelta(hudi)

  const trigger = options.trigger === undefined ? undefined : String(options.trigger).trim().toLowerCase()
  const isOneBatch = trigger === 'once' || overwrites
  return {
    sources,
    settings,
    hudi,
    sink,
    operation,
    overwrites,
    isComplete,
    sql,
    signal,
    onBatch,
    onProgress,
    onWarning,
    stream: settings.checkpointLocation ? streamAt(settings.checkpointLocation) : 'default',
    intervalMs: trigger === undefined || /^(once|available[-_]?now)$/.test(trigger) ? undefined : intervalOf(trigger),
    maxFiles: isOneBatch ? Infinity : (settings.maxFilesPerTrigger ?? (trigger ? DEFAULT_FILES_PER_TRIGGER : Infinity)),
    maxBytes: isOneBatch ? Infinity : (settings.maxBytesPerTrigger ?? Infinity),
  }
}

/** By the name alone, so that a run from another folder or machine is the same stream. */
function streamAt(location: string): string {
  const name = /^file:/i.test(location) ? openStorage(location).location : location.replace(/^\.\/|\/+$/g, '')
  return createHash('sha1').update(name).digest('hex').slice(0, 16)
}

function intervalOf(trigger: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) *([a-z]+)$/.exec(trigger) ?? []
  const ms = Number(amount) * (UNIT_MS.find(([pattern]) => pattern.test(unit))?.[1] ?? Number.NaN)
  if (ms <= MAX_INTERVAL_MS) return ms
  throw usage(`"${trigger}" is not a trigger. Give once, available-now, or an interval such as 500ms or 2m.`)
}

function checkDelta({ key, ordering, tableType, operation = 'insert' }: Settings): void {
  if (key || ordering || tableType || !['insert', 'bulk_insert', 'insert_overwrite_table'].includes(operation))
    throw usage(
      'A Delta table is appended to or replaced, and has no key. Leave out the key, ordering, table type and operation, or write to Hudi.',
    )
}
