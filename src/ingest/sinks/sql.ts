// Passes each batch through `--sql` on its way to another sink.

import { posix } from 'node:path'
import type { ByteSink } from '../../bytes/sink.js'
import { hasCode, LakesearchError, messageOf } from '../../errors.js'
import type { Field, Row } from '../../formats/types.js'
import { type Evolution, exactJson } from '../../hudi/write/evolution.js'
import { Shape } from '../../hudi/write/shape.js'
import { NOTHING_WRITTEN, type WriteResult } from '../../hudi/write/write.js'
import { type FileRows, openTransform, stateFiles, type Transform } from '../../sql/transform.js'
import type { Storage } from '../../storage/storage.js'
import type { Checkpoint, QueryState } from '../checkpoint/checkpoint.js'
import type { Job } from '../job.js'
import { portableFields } from '../portable-types.js'
import type { Use } from '../text-types.js'
import { type BatchStart, type BatchWriter, DEFAULT_KEY, type Origin, type Seal, type Sink } from './sink.js'
import { StagedRows } from './staged-rows.js'

export class SqlSink implements Sink {
  readonly storage: Storage
  readonly folder: string

  private constructor(
    readonly inner: Sink,
    readonly transform: Transform,
    readonly job: Job,
  ) {
    this.storage = inner.storage
    this.folder = inner.folder
  }

  static async open(inner: Sink, sql: string, job: Job): Promise<SqlSink> {
    return new SqlSink(inner, await openTransform(sql, job.isComplete ? 'complete' : 'append'), job)
  }

  pointers(): AsyncIterable<number> {
    return this.inner.pointers()
  }

  async resume({ manifest }: Checkpoint): Promise<void> {
    const query = this.job.isComplete ? manifest.sql?.totals?.query : undefined
    if (query === undefined || (await this.transform.isSameQuery(query))) return
    throw new LakesearchError(
      'conflict',
      `The table holds the result of another query: ${query}\nUse that query, or work the result out anew with --conf checkpointLocation=NEW_NAME.`,
    )
  }

  async checkReplaceable(origin: Origin): Promise<void> {
    if (!this.job.isComplete) await this.inner.checkReplaceable(origin)
  }

  recover(): Promise<void> {
    return this.inner.recover()
  }

  async begin(start: BatchStart): Promise<BatchWriter> {
    return new SqlWriter(this, start)
  }

  close(): Promise<void> {
    return this.transform.close()
  }
}

class SqlWriter implements BatchWriter {
  readonly shape: Shape
  readonly hasSchema: boolean
  readonly takesCells = true
  private readonly staged: StagedRows
  private readonly checkpoint: Checkpoint
  /** Of the result. One row that does not fit must not stop a stream, but a total that does not is an error. */
  private readonly evolution: Evolution | undefined
  /** How many rows of the result each file has given. */
  private readonly positions = new Map<Origin, number>()
  private refusal: unknown
  private hasStored = false
  private writer: BatchWriter | undefined

  constructor(
    private readonly sink: SqlSink,
    private readonly start: BatchStart,
  ) {
    const { evolution, checkpoint } = start
    const fields = checkpoint.manifest.sql?.fields ?? []
    this.checkpoint = checkpoint
    this.evolution =
      evolution && !sink.job.isComplete ? { ...evolution, newColumns: 'add', widens: () => true } : undefined
    this.hasSchema = fields.length > 0
    this.shape = Shape.ofRows(fields, [], sink.job.onWarning, evolution)
    this.staged = new StagedRows(this.shape)
  }

  useOf(column: string): Use | undefined {
    return this.sink.transform.useOf(column)
  }

  add(record: unknown, { path }: Origin, cells?: ByteSink): void {
    this.staged.add(record, path, cells)
  }

  commit(origins: Origin[], seal: Seal): Promise<WriteResult | undefined> {
    return this.sink.job.isComplete ? this.replaceResult(origins, seal) : this.appendResult(origins, seal)
  }

  close(): void {
    this.staged.close()
    this.writer?.close()
  }

  private async appendResult(origins: Origin[], seal: Seal): Promise<WriteResult | undefined> {
    const byPath = new Map(origins.map((origin) => [origin.path, origin]))
    let declared: Field[] | undefined
    for await (const { file, fields, rows } of this.sink.transform.append(this.input())) {
      const writer = await this.writerFor(fields)
      if (fields !== declared) writer.shape.declare(portableFields(fields, rows))
      declared = fields
      for (const row of rows) this.addResult(writer, row, byPath.get(file) as Origin)
    }
    const writer = await this.writerFor([])
    // Without a row there is nothing to make a table from. The files are read again by the next run.
    if (!declared && !writer.hasSchema) return NOTHING_WRITTEN
    const state = { files: [], ...this.checkpoint.manifest.sql, fields: this.shape.columns }
    // If no row can be stored, an option is the likelier cause. A stream that is under way goes on all the same.
    const isUnderWay = writer.hasSchema && this.sink.job.maxFiles < Infinity
    if (this.refusal && !this.hasStored && !isUnderWay) throw this.refusal
    this.shape.rescuedRows += writer.shape.rescuedRows
    return writer.commit(origins, (current) => seal(current, state))
  }

  private addResult(writer: BatchWriter, row: Row, origin: Origin): void {
    if (this.evolution) this.evolution.file = origin.path
    const position = (this.positions.get(origin) ?? 0) + 1
    this.positions.set(origin, position)
    try {
      writer.shape.tentatively(() => writer.add(row, origin))
      this.hasStored = true
    } catch (error) {
      if (!hasCode(error, 'bad_input')) throw error
      this.refusal ??= error
      const reason = `In row ${position} of the query's result for this file: ${messageOf(error)}`
      this.start.setAside({ file: origin.path, position, reason }, exactJson(row))
    }
  }

  private async replaceResult(origins: Origin[], seal: Seal): Promise<WriteResult | undefined> {
    const { checkpoint } = this
    const { storage, transform } = this.sink
    const result = await transform.complete({
      storage,
      folder: checkpoint.files.path(`${checkpoint.nextPointer()}.state`),
      state: checkpoint.manifest.sql?.totals,
      input: this.input(),
      replaced: origins.filter(({ isReplaced }) => isReplaced).map(({ path }) => path),
    })
    const writer = await this.writerFor(result.fields)
    const origin = { path: 'result', isReplaced: false, earlierRows: 0, rows: 0 }
    for await (const rows of result.batches) {
      if (origin.rows === 0) writer.shape.declare(portableFields(result.fields, rows))
      for (const row of rows) writer.add(row, origin)
    }
    writer.shape.declare(portableFields(result.fields, []))
    const files = stateFiles(result.state).map((path) => posix.basename(posix.dirname(path)))
    const state: QueryState = { fields: this.shape.columns, totals: result.state, files }
    return writer.commit([origin], (current) => seal(current, state))
  }

  private async writerFor(fields: Field[]): Promise<BatchWriter> {
    const hasDefaultKey = async () => fields.some(({ name }) => name.toLowerCase() === DEFAULT_KEY)
    this.writer ??= await this.sink.inner.begin({
      ...this.start,
      bytes: undefined,
      evolution: this.evolution,
      hasDefaultKey,
    })
    return this.writer
  }

  private async *input(): AsyncGenerator<FileRows> {
    const fields = this.shape.columns
    for await (const { source, rows } of this.staged.bySource()) yield { file: source, fields, rows }
  }
}
