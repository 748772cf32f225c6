// The column types that Avro and Parquet have in common, and how their values look in JavaScript.

import { isDeepStrictEqual } from 'node:util'

export type TimeUnit = 'millis' | 'micros' | 'nanos'

export type ScalarType =
  | { kind: 'boolean' | 'int' | 'long' | 'float' | 'double' | 'string' | 'bytes' | 'date' }
  | { kind: 'fixed'; size: number }
  /** Stored in `size` bytes, or in as few as needed if there is none. */
  | { kind: 'decimal'; precision: number; scale: number; size?: number }
  | { kind: 'time'; unit: TimeUnit }
  | { kind: 'timestamp'; unit: TimeUnit; utc: boolean }

export type DataType =
  ScalarType | { kind: 'list'; element: Field } | { kind: 'map'; value: Field } | { kind: 'record'; fields: Field[] }

export interface Field {
  name: string
  type: DataType
  nullable: boolean
  /** The type is a stand-in, because only nulls or empty objects have been seen. */
  untyped?: boolean
}

/**
 * A `long` is a number while that is exact, and a bigint beyond 2^53. A decimal is a string at its scale.
 * Dates, times and timestamps are ISO 8601 strings at their full precision. Maps and records are objects.
 */
export type Value = null | boolean | number | bigint | string | Uint8Array | Value[] | Row
export interface Row {
  [column: string]: Value
}

export const field = (
  name: string,
  type: DataType | 'boolean' | 'int' | 'long' | 'string' | 'bytes',
  nullable = true,
): Field => ({
  name,
  type: typeof type === 'string' ? { kind: type } : type,
  nullable,
})

export const isScalar = (type: DataType): type is ScalarType =>
  type.kind !== 'list' && type.kind !== 'map' && type.kind !== 'record'

/** A record's fields, a list's element or a map's value. A scalar has none. */
export function childrenOf(type: DataType): Field[] {
  if (type.kind === 'record') return type.fields
  if (type.kind === 'list') return [type.element]
  return type.kind === 'map' ? [type.value] : []
}

export const isRow = (value: unknown): value is Row =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array)

/** Column names and map keys are users' text, so `constructor` and `__proto__` must be names like any other. */
export const entryOf = (row: Row, name: string): Value => (Object.hasOwn(row, name) ? (row[name] ?? null) : null)

export function setEntry<T>(object: Record<string, T>, name: string, value: T): void {
  if (name !== '__proto__') object[name] = value
  else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true })
}

/** A copy that its receiver may change. */
export function copyValue(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value
  if (value instanceof Uint8Array) return Buffer.from(value)
  if (Array.isArray(value)) return value.map(copyValue)
  const copy: Row = {}
  for (const name of Object.keys(value)) setEntry(copy, name, copyValue(value[name]))
  return copy
}

/** The type as people read it. Two types hold the same values exactly when their names are equal. */
export function typeName(type: DataType): string {
  switch (type.kind) {
    case 'list':
      return `list<${typeName(type.element.type)}>`
    case 'map':
      return `map<${typeName(type.value.type)}>`
    case 'record':
      return `record<${type.fields.map((child) => `${child.name}: ${typeName(child.type)}`).join(', ')}>`
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`
    case 'fixed':
      return `fixed(${type.size})`
    case 'time':
      return `time-${type.unit}`
    case 'timestamp':
      return `${type.utc ? '' : 'local-'}timestamp-${type.unit}`
    default:
      return type.kind
  }
}

/** Follows `a.b.c` through records. */
export function fieldAt(fields: Field[], path: string): Field | undefined {
  let found: Field | undefined = { name: '', type: { kind: 'record', fields }, nullable: false }
  for (const name of path.split('.')) {
    found = found?.type.kind === 'record' ? found.type.fields.find((child) => child.name === name) : undefined
  }
  return found
}

export function valueAt(row: Row, path: string): Value {
  if (!path.includes('.')) return entryOf(row, path)
  return path.split('.').reduce<Value>((value, name) => (isRow(value) ? entryOf(value, name) : null), row)
}

/** Whatever the order of their properties, and whether an absent one is spelled out as undefined. */
export function isSameSchema<T extends Field | Field[] | DataType | undefined>(a: T, b: T): boolean {
  const plain = (schema: T): unknown => JSON.parse(JSON.stringify(schema ?? null))
  return isDeepStrictEqual(plain(a), plain(b))
}
