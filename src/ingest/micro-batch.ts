// One attempt at a batch: its files are read into a writer, and committed with the checkpoint that names them.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { sum } from '../collections.js'
import { hasCode, LakesearchError, messageOf } from '../errors.js'
import { type Field, field, fieldAt, typeName } from '../formats/types.js'
import type { Evolution } from '../hudi/write/evolution.js'
import { OPERATIONS } from '../hudi/write/settings.js'
import { columnName } from '../hudi/write/shape.js'
import type { WriteResult } from '../hudi/write/write.js'
import { BadRecords, FailFast } from './checkpoint/bad-records.js'
import type { Checkpoint, QueryState } from './checkpoint/checkpoint.js'
import type { Entries, Entry } from './checkpoint/ledger.js'
import { FileReader, type Intake, lowerName } from './file-reader.js'
import { describeAgain } from './find/local.js'
import type { SourceFile } from './find/source-file.js'
import type { Job } from './job.js'
import { Content, fetchAhead } from './read/content.js'
import type { Format } from './read/formats.js'
import { readFile } from './read/read-file.js'
import { firstHasDefaultKey } from './sample.js'
import type { BatchWriter, Origin, Sink } from './sinks/sink.js'
import type { TextColumn } from './text-types.js'

/** A file that is read this long after its last change cannot change again and keep its stamp. */
const CLOCK_TICK_MS = 15
/** Small files are read without a pause, so signals are let in after this many. */
const FILES_PER_TURN = 256
const FILES_AHEAD = 32
const MAX_WARNINGS = 20
const NEW_COLUMNS = { rescue: 'rescue', failOnNewColumns: 'fail', none: 'ignore' } as const

export interface Input {
  file: SourceFile
  format: Format
  /** Of a file that was loaded before. Of one that has grown, only the new records are taken. */
  change?: 'grown' | 'changed'
}

export interface Plan {
  inputs: Input[]
  /** Entries that are committed along with those of the inputs. */
  restamped: Entries
  /** Columns that the stream has kept outside the table. */
  keptFields: Field[]
  sample?: Map<string, TextColumn>
}

/** A file that one operation has taken is new to another. */
export const ledgerKey = ({ isComplete, operation }: Job, path: string): string =>
  `${isComplete ? 'complete' : operation} ${path}`

export class MicroBatch {
  /** The files that were read, by their keys in the ledger. */
  readonly loaded = new Map<string, { entry: Omit<Entry, 'rows'>; origin: Origin }>()
  /** By path, why a file cannot be loaded; undefined if it has vanished. */
  readonly failures = new Map<string, string | undefined>()
  /** Said only if the batch is committed. */
  readonly warnings = new Set<string>()
  records = 0
  /** Whether a file failed after some of its rows or columns were taken, so that the batch must be read again. */
  isSpoiled = false
  private bytesRead = 0

  private constructor(
    private readonly job: Job,
    private readonly sink: Sink,
    readonly bad: BadRecords,
    private readonly plan: Plan,
    private readonly base: Checkpoint,
    readonly writer: BatchWriter,
    private readonly evolution: Evolution,
  ) {}

  static async begin(job: Job, sink: Sink, checkpoint: Checkpoint, plan: Plan): Promise<MicroBatch> {
    const { settings } = job
    const hinted = hintedNames(job)
    const evolution: Evolution = {
      rescueColumn: columnName(settings.rescuedDataColumn ?? '_rescued_data'),
      file: '',
      newColumns: 'add',
      widens: (path) => !hinted.has(path.split(/[.[]/)[0].toLowerCase()),
    }
    const bad = new BadRecords(settings.mode === 'FAILFAST')
    const writer = await sink.begin({
      evolution,
      checkpoint,
      bytes: bytesOf(plan),
      setAside: (record, text) => bad.add(record, text),
      hasDefaultKey: () => firstHasDefaultKey(plan.inputs, settings),
    })
    return new MicroBatch(job, sink, bad, plan, checkpoint, writer, evolution)
  }

  async read(): Promise<void> {
    const { job, plan, writer, bad } = this
    this.declareColumns()
    const total = bytesOf(plan)
    const onRead = (bytes: number) => {
      job.signal?.throwIfAborted()
      this.bytesRead += bytes
      job.onProgress?.({ phase: 'reading', done: Math.min(total, this.bytesRead), total })
    }
    const intake: Intake = {
      job,
      writer,
      hinted: hintedNames(job),
      sample: plan.sample,
      conversions: new Map(),
      setAside: (record, text) => bad.add(record, text),
      warn: (message) => this.warn(message),
    }

    const ahead = plan.inputs.slice(0, FILES_AHEAD).map(({ file }) => fetchAhead(file))
    for (const [i, input] of plan.inputs.entries()) {
      if (i + FILES_AHEAD < plan.inputs.length) ahead.push(fetchAhead(plan.inputs[i + FILES_AHEAD].file))
      const fetched = ahead.shift()

      if (i % FILES_PER_TURN === FILES_PER_TURN - 1) await nextTurn()
      const taken = () => this.records + bad.count + writer.shape.fields.length
      const before = taken()
      try {
        await this.readOne(input, intake, (file) => new Content(file, job.settings.encoding, onRead, fetched))
      } catch (error) {
        const isThisFile = (error as NodeJS.ErrnoException | undefined)?.path === input.file.path
        const hasVanished = hasCode(error, 'not_found') || (isThisFile && hasCode(error, 'ENOENT'))
        const isUnreadable = hasCode(error, 'bad_input') || (isThisFile && hasCode(error, 'EACCES'))
        if (error instanceof FailFast || !(hasVanished || isUnreadable)) throw error
        this.failures.set(input.file.path, hasVanished ? undefined : messageOf(error))
        this.isSpoiled ||= taken() !== before
      }
    }
  }

  /** Undefined if another loader has done some of its work. */
  async commit(): Promise<{ written: WriteResult; checkpoint: Checkpoint } | undefined> {
    const { job, base, loaded, writer } = this
    const origins = Array.from(loaded.values(), ({ origin }) => origin)
    let checkpoint = base
    const written = await writer.commit(origins, async (pointer: number, sql?: QueryState) => {
      const current = await base.refresh(async () => pointer)
      const isTaken = (key: string) => current.ledger.get(key)?.sha1 !== base.ledger.get(key)?.sha1
      if (pointer !== base.pointer && (sql || (!job.overwrites && [...loaded.keys()].some(isTaken)))) return undefined
      // Files that the other loader was killed before publishing must outlast its checkpoint.
      const bad = [...(pointer === base.pointer ? [] : current.manifest.bad), ...(await this.bad.stage(current))]
      const restamped = pointer === base.pointer ? this.plan.restamped : []
      const entries = new Map(restamped)
      for (const [key, { entry, origin }] of loaded) entries.set(key, { ...entry, rows: origin.rows })
      checkpoint = await current.stage(entries, { sql: sql ?? current.manifest.sql, bad })
      return checkpoint.pointer
    })
    return written && { written, checkpoint }
  }

  close(): void {
    this.writer.close()
    this.bad.close()
  }

  private warn(message: string): void {
    if (this.warnings.size < MAX_WARNINGS) this.warnings.add(message)
  }

  /** Hints come first, since a column keeps the first type that it is given. */
  private declareColumns(): void {
    const { writer, evolution, plan } = this
    const { schema, schemaHints = [], rescuedDataColumn, schemaEvolutionMode } = this.job.settings
    const hints = [...schemaHints, ...(schema ?? [])]
    writer.shape.declare([...hints, ...plan.keptFields])
    for (const hint of schemaHints) checkHint(hint, writer.shape.column(hint.name))
    if (rescuedDataColumn || this.job.sql?.includes(evolution.rescueColumn))
      writer.shape.declare([field(evolution.rescueColumn, 'string')])
    const mode = schemaEvolutionMode ?? (schema ? 'rescue' : 'addNewColumns')
    const isSettled = writer.hasSchema || schema !== undefined || plan.keptFields.length > 0
    if (isSettled && mode in NEW_COLUMNS) evolution.newColumns = NEW_COLUMNS[mode as keyof typeof NEW_COLUMNS]
  }

  private async readOne(
    { file: listed, format, change }: Input,
    intake: Intake,
    open: (file: SourceFile) => Content,
  ): Promise<void> {
    const { job } = this
    const { ledger } = this.base
    const file = listed.storage ? listed : describeAgain(listed)
    if (!file) throw new LakesearchError('not_found', `${listed.path} is gone.`)
    const age = Date.now() - (file.changedMs ?? 0)
    if (Math.abs(age) < CLOCK_TICK_MS) await sleep(CLOCK_TICK_MS)
    const key = ledgerKey(job, file.path)
    const rowsUnder = (operation: string) => ledger.get(`${operation} ${file.path}`)?.rows ?? 0
    const earlierRows = job.overwrites ? 0 : Math.max(...OPERATIONS.map(rowsUnder))
    // Delta has no key to meet the rows that another operation has loaded from this file, so they are replaced too.
    const hasOtherRows = job.sink === 'delta' && earlierRows > (ledger.get(key)?.rows ?? 0)
    const isReplaced = change === 'changed' || hasOtherRows
    const kept = change === 'grown' && !isReplaced ? ledger.get(key) : undefined
    const origin = { path: file.path, isReplaced, earlierRows, rows: kept?.rows ?? 0 }
    if (origin.isReplaced && earlierRows > 0) await this.sink.checkReplaceable(origin)
    const reader = new FileReader(intake, file, format === 'document', kept?.records ?? 0, origin)
    const content = open(file)
    this.evolution.file = file.path
    try {
      await readFile(content, format, job.settings, reader)
    } finally {
      this.records += reader.added
    }
    const canGrow = keepsRecordsAsItGrows(format, reader, job)
    const entry = { canGrow, stamp: file.stamp, size: content.size, sha1: content.sha1, records: reader.count }
    this.loaded.set(key, { entry, origin })
  }
}

/** A quote that is open in CSV may yet be closed, which makes one record of several. So may a first line of JSON. */
function keepsRecordsAsItGrows(format: Format, { hasParsed, hasUnparsed }: FileReader, { settings }: Job): boolean {
  if (format === 'json') return hasParsed || !hasUnparsed
  return format === 'csv' ? !hasUnparsed : format === 'text' && !settings.wholeText
}

const bytesOf = ({ inputs }: Plan): number => sum(inputs, ({ file }) => file.size)

const hintedNames = ({ settings: { schema = [], schemaHints = [] } }: Job): Set<string> =>
  new Set([...schema, ...schemaHints].map(({ name }) => lowerName(name)))

function checkHint(hint: Field, column: Field | undefined): void {
  if (!column) return
  const { type } = hint
  if (type.kind === 'record' && column.type.kind === 'record') {
    for (const child of type.fields) checkHint(child, fieldAt(column.type.fields, child.name))
  } else if (type.kind !== column.type.kind || (type.kind === 'decimal' && typeName(type) !== typeName(column.type))) {
    throw new LakesearchError(
      'conflict',
      `The column "${column.name}" holds ${typeName(column.type)} values already, so it cannot be hinted as ${typeName(type)}. Leave the hint out, or load into a new table.`,
    )
  }
}
