import type { ByteSink } from '../../bytes/sink.js'
import { LakesearchError } from '../../errors.js'
import { field } from '../../formats/types.js'
import { TableConfig } from '../../hudi/config.js'
import { History } from '../../hudi/timeline/history.js'
import { isWrite } from '../../hudi/timeline/instant.js'
import { Timeline } from '../../hudi/timeline/timeline.js'
import { checkRecord } from '../../hudi/write/batch.js'
import { type SessionOptions, writableConfig } from '../../hudi/write/session.js'
import type { Operation } from '../../hudi/write/settings.js'
import { Shape } from '../../hudi/write/shape.js'
import { beginBatch, commitBatch, finishInterrupted } from '../../hudi/write/write.js'
import type { Storage } from '../../storage/storage.js'
import {
  type BatchStart,
  type BatchWriter,
  currentPointer,
  DEFAULT_KEY,
  isInsert,
  notReplaceable,
  type Origin,
  ROW_KEY,
  type Seal,
  type Sink,
} from './sink.js'

/** Other ways to spell a number keep it in a cache, which slows every garbage collection. */
const rowKey = (path: string, row: number): string => `${path}:${JSON.stringify(row)}`

export class HudiSink implements Sink {
  readonly folder = '.hoodie/.aux/lakesearch'
  /** In each commit's `extraMetadata`. lakesearch's writers carry it forward; other engines do not. */
  private readonly pointerKey: string

  private constructor(
    readonly storage: Storage,
    private readonly stream: string,
    private readonly session: SessionOptions,
    private readonly operation: Operation,
  ) {
    this.pointerKey = `lakesearch.ingest.${stream}`
  }

  /** Refuses a table that cannot be written before any file is read. */
  static async open(
    storage: Storage,
    stream: string,
    session: SessionOptions,
    operation: Operation,
  ): Promise<HudiSink> {
    const isNew = operation !== 'delete' && !(await TableConfig.find(storage))
    const key = session.settings.key ?? (isNew ? [DEFAULT_KEY] : undefined)
    await writableConfig(storage, { ...session, settings: { ...session.settings, key }, create: isNew })
    return new HudiSink(storage, stream, { ...session, create: operation !== 'delete' }, operation)
  }

  async *pointers(): AsyncGenerator<number> {
    const config = await TableConfig.find(this.storage)
    if (config) yield* this.pointersOn(await Timeline.load(this.storage, config))
  }

  private async *pointersOn(timeline: Timeline): AsyncGenerator<number> {
    let isFound = false
    for (const commit of timeline.commits.toReversed()) {
      const pointer = (await timeline.metadata(commit)).extraMetadata?.[this.pointerKey]
      isFound ||= pointer !== undefined
      if (pointer) yield Number(pointer)
    }
    if (isFound || (await this.storage.list(`${this.folder}/${this.stream}`)).length === 0) return
    // Another engine has archived the stream's last commit.
    for (const instant of (await (await History.load(timeline)).instants()).filter(isWrite).reverse()) {
      const pointer = (await instant.record())?.extraMetadata?.[this.pointerKey]
      if (pointer) return yield Number(pointer)
    }
  }

  recover(): Promise<void> {
    return finishInterrupted(this.storage, this.session)
  }

  async checkReplaceable({ path }: Origin): Promise<void> {
    const config = isInsert(this.operation) ? await TableConfig.find(this.storage) : undefined
    if (config && String(config.keyFields) !== ROW_KEY)
      throw notReplaceable(path, `${this.operation} updates none`, 'Load it with --operation upsert')
  }

  async begin({ evolution, hasDefaultKey, bytes = 0 }: BatchStart): Promise<BatchWriter> {
    const { storage, operation } = this
    const given = (await TableConfig.find(storage))?.keyFields ?? this.session.settings.key
    const key = given ?? [(await hasDefaultKey()) ? DEFAULT_KEY : ROW_KEY]
    const session = { ...this.session, settings: { ...this.session.settings, key } }
    const batch = await beginBatch(storage, session)
    const isKeyedByRow = String(key) === ROW_KEY && operation !== 'delete'
    const ordering = batch.config.declaredOrderingFields.map((name) => name.toLowerCase())
    if (isKeyedByRow && batch.config.orderingFields.length > 0)
      throw new LakesearchError('usage', 'An ordering column needs a key. Name one with --key.')
    batch.expect(bytes)
    // A delete changes no column, whatever its files declare.
    const shape = operation === 'delete' ? Shape.ofRows(batch.baseFields, key) : batch.evolve(evolution)
    const add = (record: unknown, origin: Origin, cells?: ByteSink) => {
      if (operation === 'delete') return batch.addDelete(record)
      if (isKeyedByRow) checkRecord(record)[ROW_KEY] = rowKey(origin.path, origin.rows + 1)
      batch.add(record, cells)
      origin.rows++
    }
    const commit = async (origins: Origin[], seal: Seal) => {
      if (isKeyedByRow) shape.declare([field(ROW_KEY, 'string')])
      for (const { path, rows, earlierRows } of isKeyedByRow ? origins : [])
        for (let row = rows + 1; row <= earlierRows; row++) batch.deleteKey(rowKey(path, row))

      let pointer: number | undefined
      const result = await commitBatch(storage, batch, {
        ...session,
        // A changed file replaces its rows, which an insert would repeat.
        operation: isKeyedByRow && isInsert(operation) ? 'upsert' : operation,
        extraMetadata: async ({ view }) => {
          pointer = await seal(await currentPointer(this.pointersOn(view.timeline)))
          return pointer === undefined ? undefined : { [this.pointerKey]: String(pointer) }
        },
      })
      return pointer === undefined ? undefined : result
    }
    return {
      shape,
      hasSchema: batch.baseFields.length > 0,
      guessedNoKey: isKeyedByRow && !given,
      useOf: (column) => (ordering.includes(column) ? 'ordering' : undefined),
      takesUtf8: (name) => operation !== 'delete' && batch.takesUtf8(name),
      takesCells: operation !== 'delete',
      add,
      commit,
      close: () => batch.close(),
    }
  }
}
