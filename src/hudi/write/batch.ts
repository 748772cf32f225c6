import type { ByteSink } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { LakesearchError } from '../../errors.js'
import { coerce } from '../../formats/coerce.js'
import { NumberText } from '../../formats/json-parse.js'
import { type Field, field, fieldAt, isRow, isSameSchema, type Row, setEntry, typeName } from '../../formats/types.js'
import type { RecordCursor } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import type { TableConfig } from '../config.js'
import { checkPartitionPath, KeyGenerator } from '../keys.js'
import { IS_DELETED, RECORD_KEY } from '../meta-fields.js'
import { Ordering } from '../ordering.js'
import { SliceReader } from '../read/slice-reader.js'
import type { Snapshot } from '../read/snapshot.js'
import { Cells, writeCells } from './cells.js'
import type { Evolution } from './evolution.js'
import { columnName, Shape } from './shape.js'
import { WriteThreads } from './write-threads.js'

/** What a record asks for. Its value in the sorter is this byte, a varint partition number, and its cells. */
export const INTENT = { write: 0, deleteIfNewer: 1, delete: 2, deleteAnywhere: 3 }

const RUN_BYTES = 8 << 20
const KEY_TYPES = ['string', 'int', 'long', 'boolean', 'date', 'decimal']

/** The parts of a record of a batch. */
export class Incoming {
  intent = 0
  partition = 0
  readonly cells: Cells
  private readonly source = new ByteSource(Buffer.alloc(0))

  constructor(columnCount: number) {
    this.cells = new Cells(columnCount)
  }

  /** After `peek`. */
  get cellsStart(): number {
    return this.source.at
  }

  /** Reads the intent and the partition only. */
  peek(bytes: Buffer, from: number): this {
    this.source.bytes = bytes
    this.source.at = from
    this.intent = this.source.u8()
    this.partition = this.source.varint()
    return this
  }

  load(bytes: Buffer, from: number, to: number): this {
    this.peek(bytes, from).cells.load(bytes, this.source.at, to)
    return this
  }
}

/** The rows of one write: checked, sorted by key on disk, and with the schema that they need. Nothing is in the table yet. */
export class Batch {
  readonly partitions: string[] = []
  /** They start with the second run of the sort, or when `expect` foresees it. */
  readonly threads = WriteThreads.ofSpareCores()
  private readonly sorter = new Sorter(RUN_BYTES, this.threads && (async (run) => this.threads?.run('sort', run)))
  private readonly partitionNumbers = new Map<string, number>()
  private shape: Shape
  private readonly partitionFields: string[]
  /** The key and partition fields, and in lower case the top-level columns that hold them. */
  private readonly keyPaths: string[]
  private readonly keyColumns: Set<string>
  private readonly routedBy: string[]

  private constructor(
    readonly config: TableConfig,
    /** The table's columns when the batch began. */
    readonly baseFields: Field[],
    private readonly keys: KeyGenerator,
    private readonly onWarning?: (message: string) => void,
  ) {
    this.partitionFields = config.partitionFields
    this.keyPaths = [...config.keyFields, ...config.partitionFields]
    this.shape = this.evolve(undefined)
    this.keyColumns = new Set(this.keyPaths.map((path) => path.split('.')[0].toLowerCase()))
    this.routedBy = [...this.keyColumns, IS_DELETED]
  }

  /** `snapshot` is undefined for a table that is yet to be made. */
  static async begin(
    config: TableConfig,
    snapshot: Snapshot | undefined,
    onWarning?: (message: string) => void,
  ): Promise<Batch> {
    return new Batch(
      config,
      snapshot?.fields ?? [],
      new KeyGenerator(config, snapshot && (await namesKeyField(snapshot))),
      onWarning,
    )
  }

  get length(): number {
    return this.sorter.length
  }

  get bytes(): number {
    return this.sorter.bytes
  }

  /** A hint, before any row is added: the size of the files that they come from. */
  expect(bytes: number): void {
    if (bytes > RUN_BYTES * 2) this.threads?.start()
  }

  /** Sets how rows are fitted to the columns. Call it before any row is added. */
  evolve(evolution: Evolution | undefined): Shape {
    const names = [...this.keyPaths, ...this.config.declaredOrderingFields]
    this.shape = Shape.ofRows(this.baseFields, names, this.onWarning, evolution)
    return this.shape
  }

  /** Throws `bad_input` if the row cannot be stored as it is. `cells` are those that a `JsonSplitter` took out of it. */
  add(given: unknown, cells?: ByteSink): void {
    const values = this.shape.acceptRow(checkRecord(given))
    const row = this.shape.pick(values, this.routedBy)
    this.append(
      this.keys.recordKey(row),
      row[IS_DELETED] === true ? INTENT.deleteIfNewer : INTENT.write,
      this.keys.partitionPath(row),
    )
    writeCells(this.sorter.sink, values, cells)
    this.sorter.end()
  }

  /** Whether a column holds strings that are only stored, so that `add` takes them as `Utf8` too. */
  takesUtf8(name: string): boolean {
    const column = this.shape.column(name)
    return column?.type.kind === 'string' && !column.untyped && !this.keyColumns.has(column.name.toLowerCase())
  }

  /** Only the key and partition columns matter. Without the latter, the key is deleted from every partition. */
  addDelete(given: unknown): void {
    const wanted = Object.entries(checkRecord(given)).filter(([key]) =>
      this.keyColumns.has(columnName(key).toLowerCase()),
    )
    // A shape of its own, so that 7 deletes the key "7" and no delete changes the schema.
    const row = Shape.ofRows([], this.keyPaths).accept(Object.fromEntries(wanted)) as Row
    const isPlaced = this.partitionFields.every((path) => Object.hasOwn(row, path.split('.')[0]))
    this.deleteKey(this.keys.recordKey(row), isPlaced ? this.keys.partitionPath(row) : undefined)
  }

  deleteKey(key: string, partition?: string): void {
    this.append(key, partition === undefined ? INTENT.deleteAnywhere : INTENT.delete, partition ?? '')
    this.sorter.end()
  }

  /** The records by key, those of one key in the order they were added. */
  sorted(): RecordCursor {
    return this.sorter.sorted()
  }

  /** The columns that the cells are numbered by. */
  get fields(): Field[] {
    return this.shape.columns
  }

  /** The table's columns after the write, given those that it has now. */
  fieldsAfter(current: Field[]): Field[] {
    const fields = mergeFields(current, this.baseFields, this.fields)
    if (fields.length === 0) return fields
    for (const path of this.keyPaths) {
      const type = fieldAt(fields, path)?.type
      if (type && KEY_TYPES.includes(type.kind) && !(type.kind === 'decimal' && type.scale > 0)) continue
      const cause = type ? `holds ${typeName(type)} values` : 'is in no record'
      throw new LakesearchError(
        type ? 'bad_input' : 'usage',
        `The key or partition column "${path}" ${cause}. Use a column of strings or integers; there are: ${fields.map(({ name }) => name).join(', ')}.`,
      )
    }
    Ordering.of(this.config.declaredOrderingFields, fields)
    return fields
  }

  /** Returns a function that reads columns of a record in the types that `fields` give them. */
  rowReader(fields: Field[]): (cells: Cells) => Row {
    const names = this.shape.fields.map(({ name }) => name)
    const columns = fields.map(({ name }) => names.indexOf(name))
    return (cells) => {
      const row: Row = {}
      for (const [i, target] of fields.entries()) setEntry(row, target.name, coerce(cells.value(columns[i]), target))
      return row
    }
  }

  close(): void {
    this.sorter.close()
    this.threads?.close()
  }

  private append(key: string, intent: number, partition: string): void {
    let number = this.partitionNumbers.get(partition)
    if (number === undefined) {
      checkPartitionPath(partition)
      number = this.partitions.push(partition) - 1
      this.partitionNumbers.set(partition, number)
    }
    const { sorter } = this
    sorter.begin()
    sorter.sink.text(key)
    sorter.endKey()
    sorter.sink.u8(intent)
    sorter.sink.varint(number)
  }
}

export function checkRecord(given: unknown): Row {
  if (isRow(given) && !(given instanceof NumberText || given instanceof Date || Symbol.iterator in given)) return given
  throw new LakesearchError('bad_input', 'The record is not an object. Give each one as {"column": value, ...}.')
}

/** Another writer may have changed the schema from `base` to `current` while the batch was being read. */
function mergeFields(current: Field[], base: Field[], wanted: Field[]): Field[] {
  const find = (fields: Field[], name: string) =>
    fields.find((other) => other.name.toLowerCase() === name.toLowerCase())
  const merged = current.map((now) => {
    const [before, ours] = [find(base, now.name), find(wanted, now.name)]
    if (!ours || isSameSchema(before, ours) || (ours.untyped && ours.name === now.name)) return now
    if (isSameSchema(before, now) || isSameSchema(ours, now) || (now.untyped && ours.name === now.name)) return ours
    throw new LakesearchError(
      'conflict',
      `Another writer changed the column "${now.name}" during this write. Run the command again.`,
    )
  })
  return [...merged, ...wanted.filter(({ name }) => !find(current, name))]
}

/** Before version 9, whether a complex key of one field names that field depends on the release that wrote it. */
async function namesKeyField(snapshot: Snapshot): Promise<boolean | undefined> {
  const { config, fields } = snapshot
  if (config.keyFields.length > 1 || !['COMPLEX', 'CUSTOM'].includes(config.keyGenerator)) return undefined
  for (const slice of snapshot.slices) {
    const columns = [
      field(RECORD_KEY, 'string'),
      ...fields.filter(({ name }) => name === config.keyFields[0].split('.')[0]),
    ]
    for await (const [row] of (await SliceReader.open(snapshot, slice)).rows(columns)) {
      if (row) return row[RECORD_KEY] !== new KeyGenerator(config, false).recordKey(row)
    }
  }
  return undefined
}
