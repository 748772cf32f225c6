// The table `source`: incoming rows, under a schema that can grow.

import { sum } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { promote } from '../../formats/coerce.js'
import { type DataType, entryOf, type Field, field, isScalar, typeName } from '../../formats/types.js'
import { MAX_DECIMAL_DIGITS } from '../../limits.js'
import { noRows, selectList } from '../columns.js'
import type { Database } from '../database.js'
import { RowSpool } from '../spool.js'
import { fold, namesIn, type Query, usesUnnamedColumns } from '../tree.js'
import type { FileRows } from '../types.js'

export const SOURCE = 'source'
/** The column that says which file a row came from. Queries do not see it. */
export const FILE = field('__lakesearch_file', 'string')

export class Source {
  private spools: RowSpool[] = []
  /** Those of `fields` that the query can see. */
  needed: Field[]
  private last: { fields: Field[]; narrower: Set<string> } | undefined
  private isOpen = false

  /** `fields` are all the columns that earlier rows had. Only those that the query needs are kept. */
  constructor(
    private readonly database: Database,
    private readonly query: Query,
    public fields: Field[],
  ) {
    this.needed = neededOf(query, fields)
  }

  get bytes(): number {
    return sum(this.spools, ({ bytes }) => bytes)
  }

  /** Selects the needed columns. SQL has no empty list, so `FILE` stands in if there are none. */
  get selectList(): string {
    return this.needed.length > 0 ? selectList(this.needed).join() : FILE.name
  }

  async add({ file, fields, rows }: FileRows): Promise<void> {
    if (fields !== this.last?.fields) await this.admit(fields)
    if (!this.isOpen) this.spools.push(await RowSpool.create(this.database, [FILE, ...this.needed]))
    this.isOpen = true
    await this.spools.at(-1)?.add(rows, (column) => {
      if (column === FILE) return () => file
      return this.last?.narrower.has(column.name) ? (row) => promote(entryOf(row, column.name), column) : undefined
    })
  }

  /** Ends the input. Returns a query for its rows, in order: `FILE`, then the needed columns. */
  async finish(): Promise<string> {
    await this.endSpool()
    const columns = [FILE, ...this.needed]
    return this.spools.map((spool) => spool.select(columns)).join(' UNION ALL ') || noRows(columns)
  }

  /** Drops the rows and keeps the schema. */
  async clear(): Promise<void> {
    for (const spool of this.spools) await spool.remove()
    this.spools = []
    this.isOpen = false
  }

  private async admit(fields: Field[]): Promise<void> {
    const merged = mergeFields(this.fields, fields)
    if (JSON.stringify(merged) !== JSON.stringify(this.fields)) {
      await this.endSpool()
      this.fields = merged
      this.needed = neededOf(this.query, merged)
    }
    const types = new Map(this.fields.map(({ name, type }) => [name, typeName(type)]))
    const narrower = fields.filter(({ name, type }) => typeName(type) !== types.get(name))
    this.last = { fields, narrower: new Set(narrower.map(({ name }) => name)) }
  }

  private async endSpool(): Promise<void> {
    if (this.isOpen) await this.spools.at(-1)?.finish()
    this.isOpen = false
  }
}

function neededOf(query: Query, fields: Field[]): Field[] {
  const names = namesIn(query)
  return usesUnnamedColumns(query, fields) ? fields : fields.filter(({ name }) => names.has(fold(name)))
}

function mergeFields(known: Field[], added: Field[]): Field[] {
  const merged = new Map(known.map((column) => [column.name, column]))
  for (const column of added) merged.set(column.name, mergeField(merged.get(column.name) ?? column, column))
  return [...merged.values()]
}

function mergeField(a: Field, b: Field): Field {
  // Of two stand-ins, the one for empty objects also holds nulls.
  if (a.untyped && b.untyped) return { ...(isScalar(a.type) ? b : a), nullable: true }
  if (a.untyped || b.untyped) return { ...(a.untyped ? b : a), nullable: true }
  return field(a.name, mergeType(a.name, a.type, b.type))
}

export const NUMBERS = ['int', 'long', 'decimal', 'float', 'double']

/** A type for the values of both. */
function mergeType(name: string, a: DataType, b: DataType): DataType {
  if (a.kind === 'record' && b.kind === 'record') return { kind: 'record', fields: mergeFields(a.fields, b.fields) }
  if (a.kind === 'list' && b.kind === 'list') return { kind: 'list', element: mergeField(a.element, b.element) }
  if (a.kind === 'map' && b.kind === 'map') return { kind: 'map', value: mergeField(a.value, b.value) }
  if (typeName(a) === typeName(b)) return a
  const kinds = [a.kind, b.kind]
  if (kinds.every((kind) => NUMBERS.includes(kind))) {
    if (kinds.includes('double') || kinds.includes('float')) return { kind: 'double' }
    if (!kinds.includes('decimal')) return { kind: 'long' }
    const [x, y] = [a, b].map((type) => (type.kind === 'decimal' ? type : { precision: 19, scale: 0 }))
    const scale = Math.max(x.scale, y.scale)
    const digits = Math.max(x.precision - x.scale, y.precision - y.scale) + scale
    return {
      kind: 'decimal',
      precision: Math.min(digits, Math.max(MAX_DECIMAL_DIGITS, x.precision, y.precision)),
      scale,
    }
  }
  if (a.kind === 'timestamp' && b.kind === 'timestamp' && a.utc === b.utc) {
    return { ...a, unit: a.unit === 'nanos' || b.unit === 'nanos' ? 'nanos' : 'micros' }
  }
  if (kinds.includes('string') && isScalar(a) && isScalar(b)) return { kind: 'string' }
  throw new LakesearchError(
    'bad_input',
    `The column "${name}" holds ${typeName(a)} values in some files and ${typeName(b)} values in others. Give it one type with a schema hint.`,
  )
}
