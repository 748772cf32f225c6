// Schema inference. A shape takes a column's values one by one, and ends with the type that holds them all unchanged.

import { hasCode, LakesearchError } from '../../errors.js'
import { coerce, misfit } from '../../formats/coerce.js'
import { Counted, countText, fits, type Unit, unitOf } from '../../formats/counted.js'
import { NumberText } from '../../formats/json-parse.js'
import { hasOwnSpelling, overflowsNanos } from '../../formats/scalars.js'
import {
  type DataType,
  type Field,
  field,
  isScalar,
  type Row,
  setEntry,
  typeName,
  type Value,
} from '../../formats/types.js'
import { Utf8 } from '../../formats/utf8.js'
import { IS_DELETED, isMetaField } from '../meta-fields.js'
import type { RowValues } from './cells.js'
import { type Evolution, exactJson } from './evolution.js'
import { NumberShape } from './number-shape.js'
import { isSettled, type KnownColumn, type Settled } from './settled.js'
import { admitsColumn, type Context, countColumn, PastLimit } from './shape-context.js'

const NUMERIC = new Set(['int', 'long', 'float', 'double', 'decimal'])
const STRING: DataType = { kind: 'string' }

/** Hudi's schemas are Avro's, whose names are ASCII. Letters of other scripts are spelled by number, to keep names apart. */
export const columnName = (name: string): string =>
  name
    .normalize('NFD')
    .replace(/(?<=[a-z])\p{M}+/giu, '')
    .normalize('NFC')
    .replace(/\W/gu, (other) =>
      /[\p{L}\p{M}\p{N}]/u.test(other) ? `u${other.toLowerCase().codePointAt(0)?.toString(16)}` : '_',
    )
    .replace(/^(?=\d)|^$/, '_')

export class Shape {
  /** A record's fields, in the order they were first seen. */
  readonly fields: Shape[] = []
  /** How many rows have had values rescued. */
  rescuedRows = 0
  private stored: Field | undefined = undefined
  private kind: DataType['kind'] | 'number' | undefined = undefined
  /** Of a top-level column whose stored type counts. Such a type never widens. */
  private unit: Unit | undefined = undefined
  private scalar: DataType | undefined = undefined
  private numbers: NumberShape | undefined = undefined
  private item: Shape | undefined = undefined
  private readonly byKey = new Map<string, Shape>()
  private readonly byLowerName = new Map<string, Shape>()
  /** The keys of the last record, and their fields. Most records have the same ones in the same order. */
  private readonly lastKeys: (string | null)[] = []
  private readonly lastFields: (Shape | null)[] = []
  /** Its place among its parent's fields. */
  private number = 0
  private readonly required: Shape[] = []
  /** Counts the records that it has taken, and for a field, the last of them that had it. */
  private records = 0
  private seenIn = 0

  private constructor(
    readonly name: string,
    private readonly path: string,
    stored: Field | undefined,
    private readonly context: Context,
    private readonly depth: number,
  ) {
    countColumn(context, path, depth, stored !== undefined)
    this.adopt(stored)
  }

  private adopt(stored: Field | undefined): void {
    const { path } = this
    const type = stored?.type
    this.stored = stored
    if (!type || (stored.untyped && type.kind === 'string')) return
    this.kind = stored.untyped ? 'record' : NUMERIC.has(type.kind) ? 'number' : type.kind
    if (stored.untyped) return
    if (this.depth === 1) this.unit = unitOf(type)
    if (this.kind === 'number') this.numbers = new NumberShape(path, stored, this.context.evolution?.widens(path))
    else if (isScalar(type)) this.scalar = type
    else if (type.kind === 'record') for (const child of type.fields) this.addField(child.name, child)
    else this.item = this.child('', type.kind === 'list' ? type.element : type.value)
  }

  /** The shape of whole rows. `names` are columns that settings refer to, whose spelling wins over the data's. */
  static ofRows(fields: Field[], names: string[], onWarning?: (message: string) => void, evolution?: Evolution): Shape {
    const spellings = new Map(names.flatMap((path) => path.split('.')).map((name) => [name.toLowerCase(), name]))
    return new Shape(
      '',
      '',
      { name: '', type: { kind: 'record', fields }, nullable: false },
      { columns: -1, undo: undefined, spellings, onWarning, evolution, rescued: undefined },
      0,
    )
  }

  /** Gives a record the columns that a file or a hint declares. Those that have a type already keep it. */
  declare(fields: Field[]): void {
    for (const declared of fields) {
      const child = this.resolve(declared.name)
      child?.declareAs(declared)
    }
  }

  private declareAs({ type, untyped }: Field): void {
    if (untyped) return
    if (isScalar(type)) {
      if (!this.kind) this.adopt(field(this.name || 'element', type))
      return
    }
    this.kind ??= type.kind
    if (this.kind !== type.kind) return
    if (type.kind === 'record') this.declare(type.fields)
    else {
      this.item ??= this.child('', undefined)
      this.item.declareAs(type.kind === 'list' ? type.element : type.value)
    }
  }

  /** Like `accept`, for a whole row: what does not fit goes to the rescue column, if there is one. */
  acceptRow(record: Row): RowValues {
    const { context } = this
    const values: RowValues = new Array(this.fields.length)
    context.rescued = undefined
    this.acceptFields(record, values)
    if (context.rescued === undefined || !context.evolution) return values
    const { rescueColumn, file } = context.evolution
    const column = this.byLowerName.get(rescueColumn.toLowerCase()) ?? this.addField(rescueColumn, undefined)
    const earlier = values[column.number] ?? null
    const rescued = {
      ...(earlier !== null && { [column.name]: earlier }),
      ...(context.rescued as object),
      _file_path: file,
    }
    values[column.number] = column.accept(exactJson(rescued))
    this.rescuedRows++
    return values
  }

  /** Some columns of an accepted row. */
  pick(values: RowValues, lowerNames: string[]): Row {
    const row: Row = {}
    for (const name of lowerNames) {
      const column = this.byLowerName.get(name)
      if (!column) continue
      const value = values[column.number] ?? null
      setEntry(row, column.name, value instanceof Counted ? countText(value.code, value.count) : value)
    }
    return row
  }

  /** Runs what accepts and stores one row. If that throws, the row leaves no trace in the columns or their types. */
  tentatively(store: () => void): void {
    const { context, rescuedRows } = this
    const { columns } = context
    context.undo = []
    try {
      store()
    } catch (error) {
      for (const step of context.undo.reverse()) step()
      context.columns = columns
      this.rescuedRows = rescuedRows
      throw error
    } finally {
      context.undo = undefined
    }
  }

  /** Returns the value under the schema's names. Throws `bad_input` if no type could hold it beside the earlier ones. */
  accept(value: unknown): Value {
    return isSettled(this.settled, value) ? (value as Value) : this.acceptOther(value)
  }

  private get settled(): Settled {
    return this.kind === 'string' || this.kind === 'boolean' ? this.kind : this.numbers?.settled
  }

  /**
   * A row's columns, by the first name that the data has had for each. Cells of settled values may be made elsewhere,
   * and left out of the records, except in the columns that the caller `needs` to see.
   */
  known(needs: (name: string) => boolean): Map<string, KnownColumn> {
    const { spellings, evolution } = this.context
    const keys = new Map([...this.byKey].reverse().map(([key, child]) => [child, key]))
    const own = new Set([...spellings.keys(), IS_DELETED, evolution?.rescueColumn.toLowerCase()])
    return new Map(
      Array.from(keys, ([{ name, number, settled, stored }, key]) => [
        key,
        {
          number,
          settled: stored?.nullable === false || own.has(name.toLowerCase()) || needs(name) ? undefined : settled,
        },
      ]),
    )
  }

  private acceptOther(value: unknown): Value {
    // Only `writeCell` and `pick` see it from here on.
    if (value instanceof Counted)
      return fits(this.unit, value.code, value.count) ? (value as unknown as Value) : this.accept(String(value))
    if (typeof value === 'string' && this.unit && this.stored && hasOwnSpelling(value, this.stored.type)) return value
    if (value === null || value === undefined)
      return this.stored?.nullable === false ? coerce(null, this.stored, this.path) : null
    if (typeof value === 'string' && !value.isWellFormed())
      throw misfit(value, this.path, 'string', 'it has half of a surrogate pair, which is not Unicode text')
    // Only `writeCell` sees it from here on.
    if (value instanceof Utf8) return value as unknown as string
    if (typeof value === 'number' || typeof value === 'bigint' || value instanceof NumberText) {
      this.become('number', value instanceof NumberText ? Number(value.text) : value)
      this.numbers ??= new NumberShape(this.path, undefined)
      return this.numbers.accept(value, this.context.undo)
    }
    if (Array.isArray(value)) {
      this.become('list', value)
      this.item ??= this.child('', undefined)
      return this.acceptItems(value, value)
    }
    const scalar = scalarOf(value)
    if (scalar) return this.acceptScalar(...scalar)
    if (typeof value !== 'object' || Symbol.iterator in value)
      throw misfit(String(value), this.path, 'JSON', 'it is not plain data')
    if (this.kind !== 'map') {
      const row: Row = {}
      this.acceptFields(value as Row, row)
      return row
    }
    const items = this.acceptItems(Object.values(value), value)
    return Object.fromEntries(Object.keys(value).map((key, i) => [key, items[i]]))
  }

  /** If any item loses something, the `whole` list or map is rescued, so that it is plain where that belongs. */
  private acceptItems(items: unknown[], whole: unknown): Value[] {
    const { context } = this
    let hasLost = false
    const accepted: Value[] = []
    for (const item of items) {
      accepted.push((this.item as Shape).accept(item))
      hasLost ||= context.rescued !== undefined
      context.rescued = undefined
    }
    if (hasLost) context.rescued = whole
    return accepted
  }

  /** The column that a name in the data stands for, if there is one. */
  column(key: string): Field | undefined {
    return (this.byKey.get(key) ?? this.byLowerName.get(columnName(key).toLowerCase()))?.toField()
  }

  /** A record's columns as they stand. */
  get columns(): Field[] {
    return this.fields.map((child) => child.toField())
  }

  toField(): Field {
    const self = { name: this.name || (this.stored?.name ?? 'element'), nullable: this.stored?.nullable ?? true }
    const item = this.item?.toField()
    if (item && this.kind === 'map' && item.name === 'element') item.name = 'value'
    if (item)
      return { ...self, type: this.kind === 'list' ? { kind: 'list', element: item } : { kind: 'map', value: item } }
    if (this.fields.length > 0 || this.depth === 0) return { ...self, type: { kind: 'record', fields: this.columns } }
    const type = this.numbers?.type ?? this.scalar
    if (type) return { ...self, type }
    // Parquet has no type for null and none for an object without fields.
    return {
      ...self,
      untyped: true,
      type: this.kind ? { kind: 'map', value: { name: 'value', type: STRING, nullable: true } } : STRING,
    }
  }

  private become(kind: Shape['kind'], value: unknown): void {
    if (!this.kind) this.takeKind(kind)
    if (this.kind !== kind) throw misfit(value, this.path, this.typeName)
  }

  private takeKind(kind: Shape['kind'], scalar?: DataType): void {
    this.kind = kind
    this.scalar = scalar
    this.context.undo?.push(() => {
      this.kind = this.scalar = this.numbers = this.item = undefined
    })
  }

  private get typeName(): string {
    return this.kind === 'record' ? 'object' : typeName(this.toField().type)
  }

  private acceptScalar(value: Value, type: DataType): Value {
    if (!this.kind) this.takeKind(type.kind, type)
    const target =
      this.kind === 'number' ? this.stored : this.scalar && { name: this.name, type: this.scalar, nullable: true }
    if (!target) throw misfit(value, this.path, this.typeName)
    const accepted = coerce(value, target, this.path)
    if (!overflowsNanos(accepted, target.type)) return accepted
    throw misfit(value, this.path, this.typeName, 'nanoseconds reach only from 1677 to 2262')
  }

  private acceptFields(record: Row, accepted: Row | RowValues): void {
    this.become('record', record)
    this.records++
    const { context, lastKeys, lastFields } = this
    let rescued: Record<string, unknown> | undefined
    let place = 0
    for (const key in record) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: in such a loop the compiler drops this call, but not `hasOwn`
      if (!Object.prototype.hasOwnProperty.call(record, key)) continue
      if (place >= lastKeys.length || lastKeys[place] !== key) this.remember(key, place)
      const child = lastFields[place++]
      if (child) this.acceptField(child, key, record[key], accepted)
      else if (context.evolution?.newColumns === 'rescue' && !isMetaField(key.toLowerCase()))
        context.rescued = record[key] ?? undefined
      if (context.rescued === undefined) continue
      rescued ??= {}
      setEntry(rescued, key, context.rescued)
      context.rescued = undefined
    }
    for (const child of this.required) if (child.seenIn !== this.records) child.accept(null)
    context.rescued = rescued
  }

  private remember(key: string, place: number): void {
    const child = this.byKey.get(key) ?? this.resolve(key)
    this.lastFields[place] = child
    this.lastKeys[place] = child && key
  }

  private acceptField(child: Shape, key: string, value: unknown, accepted: Row | RowValues): void {
    const { context } = this
    try {
      if (child.seenIn === this.records) {
        throw new LakesearchError(
          'bad_input',
          `"${key}" and another name in the same record both stand for the column "${child.path}". Rename one of them.`,
        )
      }
      child.seenIn = this.records
      if (Array.isArray(accepted)) accepted[child.number] = child.accept(value)
      else setEntry(accepted, child.name, child.accept(value))
    } catch (error) {
      const isNeeded = child.stored?.nullable === false || context.spellings.has(child.name.toLowerCase())
      if (!context.evolution || isNeeded || error instanceof PastLimit || !hasCode(error, 'bad_input')) throw error
      context.rescued = value ?? undefined
    }
  }

  /** Spark does not tell names apart by their case. Hudi's meta columns, as `table read` prints them, are dropped. */
  private resolve(key: string): Shape | null {
    if (this.depth === 0 && isMetaField(key.toLowerCase())) return null
    // A Delta table's names need not be Avro's.
    const name = this.byLowerName.has(key.toLowerCase()) ? key : columnName(key)
    const lower = name.toLowerCase()
    if (!this.byLowerName.has(lower) && !admitsColumn(this.context, key, lower)) return null
    const child = this.byLowerName.get(lower) ?? this.addField(this.context.spellings.get(lower) ?? name, undefined)
    if (name !== key)
      this.context.onWarning?.(
        `${JSON.stringify(key)} is stored as "${child.name}", since a column's name can have only letters, digits and underscores.`,
      )
    this.byKey.set(key, child)
    return child
  }

  private addField(name: string, stored: Field | undefined): Shape {
    const child = this.child(name, stored)
    child.number = this.fields.push(child) - 1
    this.byLowerName.set(name.toLowerCase(), child)
    if (stored?.nullable === false) this.required.push(child)
    if (stored) return child
    this.context.undo?.push(() => {
      this.fields.pop()
      this.byLowerName.delete(name.toLowerCase())
      this.byKey.clear()
      this.lastKeys.length = 0
    })
    return child
  }

  private child(name: string, stored: Field | undefined): Shape {
    const path = name === '' ? `${this.path}[]` : this.depth === 0 ? name : `${this.path}.${name}`
    return new Shape(name, path, stored, this.context, this.depth + 1)
  }
}

function scalarOf(value: unknown): [Value, DataType] | undefined {
  if (typeof value === 'string') return [value, STRING]
  if (typeof value === 'boolean') return [value, { kind: 'boolean' }]
  if (value instanceof Uint8Array) return [value, { kind: 'bytes' }]
  return value instanceof Date
    ? [value.toJSON() ?? 'Invalid Date', { kind: 'timestamp', unit: 'micros', utc: true }]
    : undefined
}
