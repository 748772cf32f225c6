// Writes the files for routed records: rewritten base files or logs for the edits, and small or new files for the inserts.
import { groupBy } from '../../collections.js'
import { rowToAvro } from '../../formats/avro/values.js'
import type { Field } from '../../formats/types.js'
import { writeTo } from '../../storage/storage.js'
import { storedKeyFooter } from '../bloom-filter.js'
import { type FileSlice, groupId, logFileName, newFileId, sizeOf } from '../file-slices.js'
import { AvroBlockWriter, DeleteBlockWriter } from '../log/records.js'
import { COMMIT_SEQNO, COMMIT_TIME, FILE_NAME, META_FIELDS, PARTITION_PATH, RECORD_KEY } from '../meta-fields.js'
import { RowStats } from '../metadata/row-stats.js'
import { SliceReader } from '../read/slice-reader.js'
import { fileStat } from '../timeline/records.js'
import { BaseFileWriter } from './base-file-writer.js'
import { type Batch, Incoming } from './batch.js'
import { createDataFile } from './markers.js'
import { type NewRows, PagePipeline, PIPELINE_BYTES } from './page-pipeline.js'
import { busyGroups } from './recovery.js'
import { rewriteSlice } from './rewrite.js'
import { Referee, type Routes } from './route.js'
import { type KeyedEdit, RouteQueue, SliceEdits } from './slice-edits.js'
import type { Transaction } from './transaction.js'

export interface WriteCounts {
  inserted: number
  updated: number
  deleted: number
  /** Records that changed nothing: they lost to another version of their key, or deleted a key that was not there. */
  skipped: number
}

export interface Application {
  batch: Batch
  fields: Field[]
  schemaJson: string
  /** Whether inserts may go into small files. */
  packs: boolean
  /** Slices to rewrite even without edits, because a column's type has changed. */
  outdated: Set<FileSlice>
}

/** Adds rows through `addNext`, which returns about how many bytes it took or 0 after the last, until the file is full. */
export async function fillFile(writer: BaseFileWriter, maxBytes: number, addNext: () => number): Promise<void> {
  const step = Math.min(1 << 17, maxBytes / 32)
  while (writer.size < maxBytes) {
    for (let added = 0; added < step; ) {
      const bytes = addNext()
      if (bytes === 0) return
      added += bytes
    }
    await writer.flushIfFull()
  }
}

export class Applier {
  readonly counts: WriteCounts = { inserted: 0, updated: 0, deleted: 0, skipped: 0 }
  private readonly numbers: number[]
  private readonly referee: Referee | undefined
  private readonly incoming: Incoming
  private readonly edits: RouteQueue
  private readonly inserts: RouteQueue
  private readonly total: number
  private readonly pipeline: PagePipeline | undefined

  constructor(
    private readonly transaction: Transaction,
    private readonly routes: Routes,
    private readonly job: Application,
  ) {
    const names = job.batch.fields.map(({ name }) => name)
    this.numbers = job.fields.map(({ name }) => names.indexOf(name))
    this.referee = Referee.of(job.batch, job.fields)
    this.incoming = new Incoming(names.length)
    this.edits = new RouteQueue(routes.edits.sorted())
    this.inserts = new RouteQueue(routes.direct ?? routes.inserts.sorted(), !routes.direct)
    this.total = routes.direct ? job.batch.length : routes.edits.length + routes.inserts.length
    const partitionBytes = (routes.direct ? job.batch : routes.inserts).bytes / routes.insertedPartitions.size
    const { threads } = job.batch
    this.pipeline = threads && partitionBytes > PIPELINE_BYTES ? new PagePipeline(threads) : undefined
    if (threads && job.batch.bytes > PIPELINE_BYTES && transaction.metadata)
      transaction.metadata.changes.threads = { room: threads.room, compress: (blocks) => threads.run('blocks', blocks) }
  }

  async run(): Promise<void> {
    const { transaction, job, edits, inserts } = this
    const { slices, view } = transaction.snapshot
    const busy = await busyGroups(view.timeline)
    const { smallFileBytes, maxFileBytes } = transaction.session.policy
    const isSmall = (slice: FileSlice) =>
      job.packs &&
      slice.logs.length === 0 &&
      sizeOf(slice) < Math.min(smallFileBytes, maxFileBytes * 0.95) &&
      !busy.has(groupId(slice))

    // The edits of a small slice wait for its partition's inserts, so that it is rewritten once.
    const hasInserts = new Set(Array.from(this.routes.insertedPartitions, (number) => job.batch.partitions[number]))
    const waiting = new Map<FileSlice, SliceEdits>()
    const done = new Set<FileSlice>()
    const hosts = groupBy(
      slices.filter((slice) => isSmall(slice) && hasInserts.has(slice.partition)),
      ({ partition }) => partition,
    )
    while (edits.target >= 0) {
      const slice = slices[edits.target]
      const records = new SliceEdits(edits, this.job.batch.fields.length)
      if (hosts.get(slice.partition)?.includes(slice)) waiting.set(slice, records.parked())
      else await this.change(slice, records, -1, done)
    }
    while (inserts.target >= 0) {
      const { target } = inserts
      const partition = job.batch.partitions[target]
      const small = hosts.get(partition) ?? []
      small.sort((a, b) => Number(waiting.has(b)) - Number(waiting.has(a)) || sizeOf(a) - sizeOf(b))
      for (const slice of small) {
        if (inserts.target === target) await this.change(slice, waiting.get(slice), target, done)
      }
      while (inserts.target === target) {
        await BaseFileWriter.write(transaction, { partition, fileId: newFileId() }, job.fields, (writer) =>
          this.append(writer, target),
        )
      }
    }
    for (const slice of new Set([...waiting.keys(), ...job.outdated]))
      if (!done.has(slice)) await this.change(slice, waiting.get(slice), -1, done)
    this.counts.skipped += this.routes.skipped
  }

  /** Applies a slice's edits and, unless `partition` is -1, fills it up with that partition's inserts. */
  private async change(
    slice: FileSlice,
    records: SliceEdits | undefined,
    partition: number,
    done: Set<FileSlice>,
  ): Promise<void> {
    const { transaction, job, counts } = this
    done.add(slice)
    try {
      const reader = await SliceReader.open(transaction.snapshot, slice)
      const { edits = [], absent = [], lost = 0 } = (await records?.resolve(reader, this.referee)) ?? {}
      const updates = edits.filter((edit) => edit.replacement).length
      const fileCounts = { numInserts: absent.length, numUpdateWrites: updates, numDeletes: edits.length - updates }
      const noteKey = transaction.metadata?.keysOf(slice.partition, slice.fileId)
      for (const { key } of edits.filter((edit) => edit.removesKey))
        if (records) noteKey?.(records.keys.bytes, records.keys.starts[key], records.keys.ends[key])
      counts.inserted += absent.length
      counts.updated += updates
      counts.deleted += fileCounts.numDeletes
      counts.skipped += lost

      const mustRewrite = partition >= 0 || job.outdated.has(slice)
      if (!mustRewrite && edits.length + absent.length === 0) return
      if (!mustRewrite && records && transaction.snapshot.config.isMergeOnRead)
        return await this.writeLog(slice, records, edits, absent, fileCounts)
      await BaseFileWriter.write(transaction, slice, job.fields, async (writer) => {
        const keepsKeys = partition < 0 && absent.length + fileCounts.numDeletes + slice.logs.length === 0
        if (keepsKeys && reader.base) writer.keyFooter = storedKeyFooter(reader.base.parquet)
        await rewriteSlice(reader, writer, edits, this.numbers)
        if (records) {
          const { bytes, starts, ends } = records.keys
          for (const key of absent)
            writer.addNew(bytes, starts[key], ends[key], records.record(key).cells, this.numbers)
        }
        Object.assign(writer.counts, fileCounts)
        if (partition >= 0) await this.append(writer, partition)
      })
    } finally {
      records?.close()
      this.report()
    }
  }

  private async append(writer: BaseFileWriter, partition: number): Promise<void> {
    const { maxFileBytes } = this.transaction.session.policy
    const { cells } = this.incoming
    const rows = this.insertsOf(partition)
    const addNext = () => {
      const row = rows.peek()
      if (!row) return 0
      const { bytes, keyStart, keyEnd, cellsStart, end } = row
      writer.addNew(bytes, keyStart, keyEnd, cells.load(bytes, cellsStart, end), this.numbers)
      rows.advance()
      return end - keyStart
    }
    await this.pipeline?.fill(writer, maxFileBytes, rows, {
      numbers: this.numbers,
      cellCount: this.job.batch.fields.length,
    })
    await fillFile(writer, maxFileBytes, addNext)
    this.report()
  }

  private insertsOf(partition: number): NewRows {
    const { inserts, incoming, counts } = this
    const { cursor } = inserts
    const row = { bytes: cursor.bytes, keyStart: 0, keyEnd: 0, cellsStart: 0, end: 0 }
    const peek = () => {
      if (inserts.target !== partition) return undefined
      row.bytes = cursor.bytes
      row.keyStart = inserts.keyStart
      row.keyEnd = cursor.keyEnd
      row.cellsStart = incoming.peek(cursor.bytes, cursor.keyEnd).cellsStart
      row.end = cursor.end
      return row
    }
    const advance = () => {
      inserts.advance()
      if ((++counts.inserted & 0x1fff) === 0) this.report()
    }
    return { peek, advance }
  }

  private async writeLog(
    slice: FileSlice,
    records: SliceEdits,
    edits: KeyedEdit[],
    absent: number[],
    counts: Parameters<typeof fileStat>[3],
  ): Promise<void> {
    const { transaction, job } = this
    const { time, session, stats } = transaction
    const name = logFileName(slice.fileId, time)
    const schema = JSON.parse(job.schemaJson)
    const metaFields = META_FIELDS.map((meta) => ({ name: meta.name, type: ['null', 'string'], default: null }))
    const rows = new AvroBlockWriter(JSON.stringify({ ...schema, fields: [...metaFields, ...schema.fields] }))
    const deletes = new DeleteBlockWriter(slice.partition)
    // Spark works out a partition's bounds from those of its files, logs included.
    const columnStats = new RowStats([...META_FIELDS, ...job.fields])
    const readRow = job.batch.rowReader(job.fields)
    for (const key of [...edits.filter((edit) => edit.replacement).map((edit) => edit.key), ...absent]) {
      const row = readRow(records.record(key).cells)
      const meta = {
        [COMMIT_TIME]: time,
        [COMMIT_SEQNO]: `${time}_${stats.length}_${rows.count}`,
        [RECORD_KEY]: records.keys.text(key),
        [PARTITION_PATH]: slice.partition,
        [FILE_NAME]: slice.fileId,
      }
      rows.add({ ...meta, ...rowToAvro(row, job.fields) })
      columnStats.add({ ...meta, ...row })
    }
    for (const { key } of edits.filter((edit) => edit.removesKey)) deletes.add(records.keys.at(key))
    const { hasParquetMetafiles } = transaction.snapshot.config
    await writeTo(
      await createDataFile(session.storage, time, slice.partition, name, { hasParquetMetafiles }),
      async (out) => {
        if (rows.count > 0) await rows.finish(out, time)
        if (deletes.count > 0) await deletes.finish(out, time)
        transaction.addFile(
          {
            ...fileStat(slice, name, out.size, { numWrites: rows.count, ...counts }),
            baseFile: slice.base?.name ?? '',
          },
          columnStats.result(),
        )
      },
    )
  }

  private report(): void {
    const { inserted, updated, deleted } = this.counts
    this.transaction.session.observer.onProgress?.({
      phase: 'writing',
      done: Math.min(this.total, inserted + updated + deleted),
      total: this.total,
    })
  }
}
