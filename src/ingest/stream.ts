// A stream takes the files that it is offered to its sink, in batches, each file once.
import { hasCode, ignoring, LakesearchError, messageOf } from '../errors.js'
import { NOTHING_WRITTEN } from '../hudi/write/write.js'
import { MissingColumn } from '../sql/types.js'
import { openStorage } from '../storage/location.js'
import type { Storage } from '../storage/storage.js'
import { publishBadRecords } from './checkpoint/bad-records.js'
import { Checkpoint } from './checkpoint/checkpoint.js'
import { CheckpointFiles } from './checkpoint/files.js'
import type { Entries } from './checkpoint/ledger.js'
import { SchemaLog } from './checkpoint/schemas.js'
import { NeedsSample } from './file-reader.js'
import { describeAgain } from './find/local.js'
import type { SourceFile } from './find/source-file.js'
import type { IngestResult, Job } from './job.js'
import { type Input, ledgerKey, MicroBatch, type Plan } from './micro-batch.js'
import { Content } from './read/content.js'
import { type Format, formatOf } from './read/formats.js'
import { sampleText } from './sample.js'
import { currentPointer, isInsert, ROW_KEY, type Sink } from './sinks/sink.js'

const TIDY_EVERY = 10
/** A watcher leaves a file alone until it has been still for this long, since it may be being written, but not for ever. */
export const STILL_MS = 150
const MAX_HOLD_MS = 10_000

export const nothingLoaded = (): IngestResult => ({
  ...NOTHING_WRITTEN,
  batches: 0,
  files: 0,
  unchangedFiles: 0,
  records: 0,
  rescued: 0,
  badRecords: 0,
  badRecordExamples: [],
  badRecordFiles: [],
})

export class Stream {
  /** Why files could not be loaded. They stay out of the ledger, and are tried again when they change or at the next start. */
  readonly failures: string[] = []
  unchangedFiles = 0
  /** Whether the last call of `next` left a file alone that may be being written. */
  isHolding = false
  private readonly queue = new Map<string, SourceFile>()
  /** Every file seen, for a job that reads them all. */
  private readonly seen = new Map<string, SourceFile>()
  private readonly heldSince = new Map<string, number>()
  private restamped: Entries = new Map()
  private checkpoint: Checkpoint
  private readonly badRecords: Storage
  private readonly schemas: SchemaLog | undefined
  private batches = 0
  /** Files that lack a column which the query names. They wait for one that has it. */
  private lacking: { error: Error; files: Set<SourceFile>; isReported: boolean } | undefined

  constructor(
    private readonly job: Job,
    private readonly sink: Sink,
  ) {
    const { badRecordsPath, schemaLocation } = job.settings
    this.checkpoint = Checkpoint.empty(new CheckpointFiles(sink.storage, `${sink.folder}/${job.stream}`))
    this.badRecords = openStorage(badRecordsPath ?? `${sink.storage.location}/${sink.folder}/bad-records`)
    this.schemas = schemaLocation === undefined ? undefined : new SchemaLog(openStorage(schemaLocation))
  }

  get hasBegun(): boolean {
    return !this.checkpoint.isNew || this.batches > 0
  }

  /** `existing` are the files that the sources have now. */
  async start(existing: SourceFile[]): Promise<void> {
    const { job } = this
    await this.schemas?.load()
    await this.refresh()
    await this.sink.resume?.(this.checkpoint)
    if (job.settings.includeExistingFiles === false && this.checkpoint.isNew) {
      const entries = existing.map(
        ({ path, stamp, size }) =>
          [this.keyOf(path), { stamp, size, sha1: '', records: 0, rows: 0, canGrow: false }] as const,
      )
      await this.checkpoint.start(new Map(entries))
      await this.refresh()
    }
    this.offer(existing)
  }

  offer(files: SourceFile[]): void {
    const { location } = this.badRecords
    for (const file of files) {
      if (file.path.startsWith(`${location}/`)) continue
      this.queue.set(file.path, file)
      if (this.job.overwrites) this.seen.set(file.path, file)
    }
  }

  /** Commits the next batch; undefined if no file is ready. */
  async next(): Promise<IngestResult | undefined> {
    let sample: Plan['sample']
    this.isHolding = false
    while (this.queue.size > 0) {
      await this.refresh()
      const plan = { ...(await this.plan()), sample }
      if (plan.inputs.length === 0 || this.waitsForColumn(plan)) return undefined
      const batch = await MicroBatch.begin(this.job, this.sink, this.checkpoint, plan)
      try {
        await batch.read()
        const result = this.isFit(batch, plan) ? await this.commit(batch, plan) : undefined
        if (result) return result
        sample = undefined
      } catch (error) {
        if (error instanceof NeedsSample)
          sample = await sampleText(plan.inputs, this.job.settings, (column) => Boolean(batch.writer.useOf?.(column)))
        else if (error instanceof MissingColumn) {
          this.lacking = { error, files: new Set(plan.inputs.map(({ file }) => file)), isReported: false }
          sample = undefined
        } else if (!(await this.isOvertaken(error))) throw error
      } finally {
        batch.close()
      }
    }
    return undefined
  }

  /** A loader that is far ahead has removed the state that this one began with. */
  private async isOvertaken(error: unknown): Promise<boolean> {
    return hasCode(error, 'not_found') && (await currentPointer(this.sink.pointers())) !== this.checkpoint.pointer
  }

  /** A run that stops by itself has no later file to wait for. */
  private waitsForColumn({ inputs }: Plan): boolean {
    const { lacking, job } = this
    if (!lacking || inputs.some(({ file }) => !lacking.files.has(file))) return false
    if (job.intervalMs === undefined) throw lacking.error
    if (!lacking.isReported) job.onWarning?.(`${lacking.error.message}\nThe files wait for one that has the column.`)
    lacking.isReported = true
    return true
  }

  private keyOf(path: string): string {
    return ledgerKey(this.job, path)
  }

  private async refresh(): Promise<void> {
    const earlier = this.checkpoint
    const current = await earlier.refresh(() => currentPointer(this.sink.pointers()))
    if (current.pointer !== earlier.pointer) {
      this.restamped = new Map()
      await publishBadRecords(current, this.badRecords)
    }
    this.checkpoint = current
  }

  private async plan(): Promise<Plan> {
    const { job, queue, restamped } = this
    const plan = { restamped, keptFields: this.schemas?.fields ?? [] }
    if (job.overwrites) return { ...plan, inputs: [...this.seen.values()].map((file) => this.inputOf(file)) }
    const inputs: Input[] = []
    let bytes = 0
    for (const file of queue.values()) {
      if (!this.lacking && (inputs.length >= job.maxFiles || bytes >= job.maxBytes)) break
      const input = this.inputOf(file)
      const isKnown = this.checkpoint.ledger.get(this.keyOf(file.path)) !== undefined
      const change = isKnown ? await this.changeOf(file) : undefined
      if (change === 'same') {
        queue.delete(file.path)
        this.unchangedFiles++
      } else if (!this.isBeingWritten(file)) {
        inputs.push({ ...input, change })
        bytes += file.size
      }
    }
    return { ...plan, inputs }
  }

  private inputOf(file: SourceFile): Input {
    return { file, format: this.job.settings.format ?? (formatOf(file.name) as Format) }
  }

  private async changeOf(file: SourceFile): Promise<Input['change'] | 'same'> {
    const { settings } = this.job
    const key = this.keyOf(file.path)
    const entry = this.restamped.get(key) ?? this.checkpoint.ledger.get(key)
    if (!entry) return undefined
    if (entry.stamp === file.stamp || settings.allowOverwrites === false) return 'same'
    if (entry.sha1 === '') return undefined
    // A correction that could not be inserted has been upserted.
    if (isInsert(this.job.operation) && this.checkpoint.ledger.get(`upsert ${file.path}`)?.stamp === file.stamp)
      return 'same'
    const now = file.storage ? file : describeAgain(file)
    const change = await (now && new Content(now).compare(entry))?.catch(ignoring('not_found', 'ENOENT', 'EACCES'))
    if (!change) return 'same'
    if (change === 'same') this.restamped.set(key, { ...entry, stamp: file.stamp })
    return change === 'grown' && !entry.canGrow ? 'changed' : change
  }

  private isBeingWritten(file: SourceFile): boolean {
    if (this.job.intervalMs === undefined || file.storage) return false
    const now = Date.now()
    const since = this.heldSince.get(file.path) ?? now
    const isHeld = Math.abs(now - (describeAgain(file)?.changedMs ?? 0)) < STILL_MS && now - since < MAX_HOLD_MS
    this.isHolding ||= isHeld
    if (isHeld) this.heldSince.set(file.path, since)
    else this.heldSince.delete(file.path)
    return isHeld
  }

  private fail(path: string, message: string | undefined): void {
    this.queue.delete(path)
    this.seen.delete(path)
    if (message !== undefined) this.failures.push(message)
  }

  /** Drops the files that failed, and says whether what was read can be committed. */
  private isFit(batch: MicroBatch, { inputs }: Plan): boolean {
    const { job } = this
    const { failures, records, bad, writer } = batch
    const [cause] = [...failures.values()].filter(Boolean)
    if (cause && job.overwrites && !job.settings.ignoreCorruptFiles) throw new LakesearchError('bad_input', cause)
    for (const [path, message] of failures) this.fail(path, message)
    if (batch.isSpoiled || batch.loaded.size === 0) return false
    // A run of nothing but bad records has a wrong option more often than wrong files, so they are not marked as loaded.
    const isSuspect = bad.count > 0 && this.batches === 0 && job.intervalMs === undefined
    if (records > 0 || (writer.hasSchema && !isSuspect)) return true
    for (const { file } of inputs) this.fail(file.path, undefined)
    const [first] = bad.examples
    if (first) this.failures.push(`${first.file}, line ${first.position}: ${first.reason} No record could be loaded.`)
    return false
  }

  private async commit(batch: MicroBatch, { inputs }: Plan): Promise<IngestResult | undefined> {
    const { job } = this
    const committed = await batch.commit()
    if (!committed) return undefined
    const { written, checkpoint } = committed
    const { shape } = batch.writer
    this.checkpoint = checkpoint
    this.restamped = new Map()
    this.lacking = undefined
    for (const { file } of inputs) this.queue.delete(file.path)
    const badRecordFiles = await publishBadRecords(checkpoint, this.badRecords)
    if (job.operation !== 'delete') await this.schemas?.save(shape.columns.filter(({ name }) => name !== ROW_KEY))
    for (const warning of batch.warnings) job.onWarning?.(warning)
    if (this.batches++ % TIDY_EVERY === 0 && checkpoint.pointer > 0) await this.tidy()
    return {
      ...nothingLoaded(),
      ...written,
      batches: 1,
      files: batch.loaded.size,
      records: batch.records,
      rescued: shape.rescuedRows,
      badRecords: batch.bad.count,
      badRecordExamples: batch.bad.examples,
      badRecordFiles,
    }
  }

  private async tidy(): Promise<void> {
    try {
      const pointers: number[] = []
      for await (const pointer of this.sink.pointers()) pointers.push(pointer)
      await this.checkpoint.tidy(pointers)
    } catch (error) {
      this.job.onWarning?.(`The batch is committed, but old checkpoints were not removed: ${messageOf(error)}`)
    }
  }
}
