import { hasBit, popcount } from '../../bytes/packed.js'
import { ByteStrings } from '../../bytes/strings.js'
import { lazy, sum } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { ParquetFile, type RowRange, type StringRun } from '../../formats/parquet/reader.js'
import { entryOf, type Field, type Row, setEntry, type Value } from '../../formats/types.js'
import type { BlockCache } from '../../storage/cache.js'
import { type InputFile, joinPath, type Storage } from '../../storage/storage.js'
import type { TableConfig } from '../config.js'
import { type DataFile, type FileSlice, filesOf, parseFileName } from '../file-slices.js'
import { KeyGenerator, partitionValue } from '../keys.js'
import { readLogBlocks } from '../log/blocks.js'
import { COMMIT_TIME, META_FIELDS, RECORD_KEY } from '../meta-fields.js'
import { Ordering } from '../ordering.js'
import { BaseFile } from './base-file.js'
import { type Logged, loggedBy, type Merged, mergeWithBase } from './base-merge.js'
import { type KeyVisitor, matching, visitKeys } from './key-visitors.js'
import { type Change, mergeLogs } from './log-merge.js'

const [TIME_FIELD, , KEY_FIELD] = META_FIELDS
const BATCH_ROWS = 512
/** More would not stay in memory until it is read. */
const PREFETCH_BYTES = 24 << 20
const SMALL_FILES = { bytes: 32 << 20, count: 96 }

export interface TableContext {
  storage: Storage
  config: TableConfig
  /** Without Hudi's meta columns. */
  fields: Field[]
  cache: BlockCache
}

/**
 * Reads one file slice. A row's position is its place in the base file or, past that, among the rows of the merged logs.
 * Positions of superseded base rows are left unused, so a base row can be read without the logs.
 */
export class SliceReader {
  readonly merged = lazy(() => this.merge())
  /** The part of `merged` that can often be had without reading the base file's keys. */
  readonly logged = lazy(() => this.mergeLogsAlone())
  readonly baseRows: number
  private readonly changes = lazy(() => this.readLogs())
  private readonly keys: KeyGenerator

  private constructor(
    private readonly table: TableContext,
    readonly slice: FileSlice,
    readonly base: BaseFile | undefined,
  ) {
    this.baseRows = base?.rowCount ?? 0
    this.keys = new KeyGenerator(table.config)
  }

  static async open(table: TableContext, slice: FileSlice): Promise<SliceReader> {
    const parquet = slice.base && (await ParquetFile.open(openFile(table, slice, slice.base), table.cache))
    return new SliceReader(table, slice, parquet && new BaseFile(parquet, (field) => fillValue(table, slice, field)))
  }

  /** For a caller that will open these slices one by one. On an object store the small files' tails are then fetched together. */
  static prefetch(table: TableContext, slices: FileSlice[]): void {
    if (!table.storage.isRemote) return
    const files = slices.flatMap((slice) => filesOf(slice).map((file) => openFile(table, slice, file)))
    const small = files.filter(({ size }) => size > 0 && size <= SMALL_FILES.bytes).slice(0, SMALL_FILES.count)
    void Promise.allSettled(small.map((file) => file.read(file.size - 1, 1)))
  }

  /** One past the last position. */
  async positionCount(): Promise<number> {
    return this.baseRows + (await this.logged()).rows.length
  }

  async rowCount(): Promise<number> {
    const { superseded = [], rows } = await this.merged()
    return this.baseRows + rows.length - sum([...superseded], popcount)
  }

  async rowAt(position: number, fields: Field[]): Promise<Row> {
    if (!this.base || position >= this.baseRows)
      return this.project((await this.logged()).rows[position - this.baseRows], fields)
    const { base } = this
    const values = await Promise.all(fields.map((field) => base.valueAt(field, position)))
    const row: Row = {}
    for (let i = 0; i < fields.length; i++) setEntry(row, fields[i].name, values[i])
    return row
  }

  /** The rows that count, in the order of their positions. */
  async *rows(fields: Field[]): AsyncGenerator<Row[]> {
    const { superseded } = await this.merged()
    let position = 0
    for await (const batch of this.base?.rows(fields) ?? []) {
      yield superseded ? batch.filter(() => !hasBit(superseded, position++)) : batch
    }
    yield* this.logRows(fields)
  }

  /** The rows that the logs add. */
  async *logRows(fields: Field[]): AsyncGenerator<Row[]> {
    const { rows } = await this.logged()
    for (let at = 0; at < rows.length; at += BATCH_ROWS)
      yield rows.slice(at, at + BATCH_ROWS).map((row) => this.project(row, fields))
  }

  /** A string column at a range of positions, superseded rows included. */
  strings(field: Field, range: RowRange): AsyncGenerator<StringRun> {
    return this.runs(
      range,
      (base, part) => base.strings(field, part),
      (row) => String(this.project(row, [field])[field.name] ?? ''),
    )
  }

  /** Like `strings`. A table without meta columns has its keys made again from its key columns. */
  recordKeys(range: RowRange): AsyncGenerator<StringRun> {
    if (this.table.config.hasMetaFields) return this.strings(KEY_FIELD, range)
    const keyOf = (row: Row) => this.keys.recordKey(row)
    return this.runs(range, (base, part) => base.derivedStrings(this.keyFields(), part, keyOf), keyOf)
  }

  /** Like `strings`. Without meta columns every row counts as written by the slice's last commit. */
  async *commitTimes(range: RowRange): AsyncGenerator<StringRun> {
    if (this.table.config.hasMetaFields) return yield* this.strings(TIME_FIELD, range)
    const strings = ByteStrings.of([this.lastWrite()]).pick(new Int32Array(range.to - range.from))
    yield { first: range.from, strings }
  }

  async keyAt(position: number): Promise<string> {
    if (this.table.config.hasMetaFields) return String((await this.rowAt(position, [KEY_FIELD]))[RECORD_KEY])
    return this.keys.recordKey(await this.rowAt(position, this.keyFields()))
  }

  async commitTimeAt(position: number): Promise<string> {
    return this.table.config.hasMetaFields
      ? String((await this.rowAt(position, [TIME_FIELD]))[COMMIT_TIME])
      : this.lastWrite()
  }

  /** Whether a position, which may be out of date, holds a live row of the key. */
  async holds(position: number | undefined, key: string): Promise<boolean> {
    return position !== undefined && (await this.isLive(position)) && (await this.keyAt(position)) === key
  }

  private async isLive(position: number): Promise<boolean> {
    const { superseded, rows } = await this.merged()
    return position < this.baseRows + rows.length && !(superseded && hasBit(superseded, position))
  }

  /** Visits the key of each row that counts, in the order of their positions. */
  async forEachKey(visit: KeyVisitor): Promise<void> {
    const { superseded } = await this.merged()
    await visitKeys(this.recordKeys({ from: 0, to: await this.positionCount() }), visit, superseded)
  }

  /** Visits, in order, each live position whose key is among the sorted `keys`, with that key's index. */
  find(keys: ByteStrings, visit: (position: number, index: number) => void): Promise<void> {
    return this.forEachKey(matching(keys, visit))
  }

  private async readLogs(): Promise<Map<string, Change>> {
    const { table, slice, ordering } = this
    const keyOf = (row: Row) => (row[RECORD_KEY] as string | null) ?? this.keys.recordKey(row)
    const logs = slice.logs.map((log) => openFile(table, slice, log))
    if (table.storage.isRemote) prefetch(logs.map((log) => [log, 0, log.size]))
    const blocks = await readLogBlocks(logs, slice.blocks)
    return mergeLogs(blocks, { fields: [...META_FIELDS, ...table.fields], ordering, keyOf, cache: table.cache })
  }

  /** Where a log wins whatever the base file has, that file need not be read. */
  private async mergeLogsAlone(): Promise<Logged> {
    if (this.slice.logs.length === 0 || this.ordering) return this.merged()
    const changes = await this.changes()
    const results = [...changes.values()]
    return results.some(({ isPartial }) => isPartial) ? this.merged() : loggedBy(changes.keys(), results)
  }

  private get ordering(): Ordering | undefined {
    return Ordering.of(this.table.config.orderingFields, this.table.fields)
  }

  private async merge(): Promise<Merged> {
    const { table, slice } = this
    if (slice.logs.length === 0) return { superseded: undefined, rows: [], deleted: [] }
    const { ordering } = this
    const fields = [...META_FIELDS, ...table.fields]
    const orderingFields = fields.filter(({ name }) => ordering?.columns.includes(name))
    if (table.storage.isRemote) this.prefetchKeys(orderingFields)
    return mergeWithBase(await this.changes(), ordering, {
      rowCount: this.baseRows,
      keys: () => this.recordKeys({ from: 0, to: this.baseRows }),
      rowAt: (position, isWhole) => this.rowAt(position, isWhole ? fields : orderingFields),
    })
  }

  /** Asks for what a merge reads of the base file: its keys and ordering values. */
  private prefetchKeys(orderingFields: Field[]): void {
    const { config } = this.table
    const keyColumns = config.hasMetaFields ? [RECORD_KEY] : config.keyFields.map((path) => path.split('.')[0])
    const names = [...keyColumns, ...orderingFields.map((field) => field.name)]
    const parquet = this.base?.parquet
    if (parquet) prefetch(names.flatMap((name) => parquet.rangesOf(name)).map((range) => [parquet.file, ...range]))
  }

  private project(row: Row, fields: Field[]): Row {
    const projected: Row = {}
    for (const field of fields) {
      const value = Object.hasOwn(row, field.name) ? entryOf(row, field.name) : fillValue(this.table, this.slice, field)
      setEntry(projected, field.name, value)
    }
    return projected
  }

  private keyFields(): Field[] {
    const names = this.table.config.keyFields.map((path) => path.split('.')[0])
    if (names.length > 0) return this.table.fields.filter(({ name }) => names.includes(name))
    throw new LakesearchError(
      'unsupported',
      `The table at ${this.table.storage.location} has neither record keys nor key columns. Copy it to a table that has.`,
    )
  }

  private async *runs(
    range: RowRange,
    fromBase: (base: BaseFile, range: RowRange) => AsyncGenerator<StringRun>,
    fromLog: (row: Row) => string,
  ): AsyncGenerator<StringRun> {
    const { base, baseRows } = this
    if (base && range.from < baseRows) yield* fromBase(base, { ...range, to: Math.min(range.to, baseRows) })
    if (range.to <= baseRows) return
    const first = Math.max(range.from, baseRows)
    yield {
      first,
      strings: ByteStrings.of((await this.logged()).rows.slice(first - baseRows, range.to - baseRows).map(fromLog)),
    }
  }

  private lastWrite(): string {
    const times = filesOf(this.slice).map(({ name }) => parseFileName(name)?.instant ?? '')
    return this.slice.blocks?.until ?? times.sort().at(-1) ?? ''
  }
}

const openFile = ({ storage }: TableContext, { partition }: FileSlice, { name, size }: DataFile) =>
  storage.open(joinPath(partition, name), size)

/** Asks at once for ranges that will be read piece by piece. */
function prefetch(ranges: [file: InputFile, offset: number, length: number][]): void {
  let room = PREFETCH_BYTES
  for (const [file, offset, length] of ranges) {
    if (length > room) continue
    room -= length
    file.read(offset, length).catch(() => {})
  }
}

/** A column that a file lacks is null, unless the table drops its partition columns from its files. */
function fillValue({ config }: TableContext, { partition }: FileSlice, field: Field): Value {
  return partitionValue(config, partition, field) ?? null
}
