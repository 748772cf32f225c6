// Between Avro's schemas and column types.
import { LakesearchError } from '../../errors.js'
import type { DataType, Field, TimeUnit } from '../types.js'

export type AvroSchema = string | AvroSchema[] | AvroObject

export interface AvroObject {
  type: AvroSchema
  name?: string
  namespace?: string
  logicalType?: string
  precision?: number
  scale?: number
  size?: number
  symbols?: string[]
  items?: AvroSchema
  values?: AvroSchema
  fields?: { name: string; type: AvroSchema; default?: unknown }[]
  [UNTYPED]?: boolean
}

const UNTYPED = 'lakesearch.untyped'
const PRIMITIVES = ['boolean', 'int', 'long', 'float', 'double', 'string', 'bytes'] as const

export function fieldsFromAvro(schemaJson: string): Field[] {
  const named = new Map<string, DataType>()

  function toField(name: string, schema: AvroSchema, namespace: string): Field {
    const branches = Array.isArray(schema) ? schema : [schema]
    const [only = { type: 'string', [UNTYPED]: true }, ...others] = branches.filter((branch) => branch !== 'null')
    if (others.length > 0) throw unsupported(name, 'a union of several types')
    const object = (typeof only === 'string' ? { type: only } : only) as AvroObject
    const found: Field = { name, type: toType(name, object, namespace), nullable: branches.includes('null') }
    return object[UNTYPED] ? { ...found, untyped: true } : found
  }

  function toType(column: string, schema: AvroObject, outer: string): DataType {
    const fullName = qualify(schema.name ?? '', schema.namespace ?? outer)
    const type = logicalType(schema) ?? plainType(column, schema, schema.name ? namespaceOf(fullName) : outer)
    if (schema.name) named.set(fullName, type)
    return type
  }

  function plainType(column: string, schema: AvroObject, namespace: string): DataType {
    switch (schema.type) {
      case 'record':
        return {
          kind: 'record',
          fields: (schema.fields ?? []).map((child) => toField(child.name, child.type, namespace)),
        }
      case 'array':
        return { kind: 'list', element: toField('element', schema.items ?? [], namespace) }
      case 'map':
        return { kind: 'map', value: toField('value', schema.values ?? [], namespace) }
      case 'fixed':
        return { kind: 'fixed', size: schema.size ?? 0 }
      case 'enum':
        return { kind: 'string' }
    }
    const kind = PRIMITIVES.find((name) => name === schema.type)
    const type = kind
      ? { kind }
      : (named.get(qualify(String(schema.type), namespace)) ?? named.get(String(schema.type)))
    if (!type) throw unsupported(column, `the recursive or unknown type ${JSON.stringify(schema.type)}`)
    return type
  }

  const { type } = toField('', JSON.parse(schemaJson), '')
  return type.kind === 'record' ? type.fields : []
}

export const qualify = (name: string, namespace: string): string =>
  name.includes('.') || !namespace ? name : `${namespace}.${name}`

export const namespaceOf = (fullName: string): string => fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')))

const unsupported = (column: string, what: string) =>
  new LakesearchError(
    'unsupported',
    `The column "${column}" has ${what}, which is not supported. Cast it to one plain type.`,
  )

export function logicalType({
  logicalType: name = '',
  precision = 0,
  scale = 0,
  size,
}: AvroObject): DataType | undefined {
  if (name === 'date') return { kind: 'date' }
  if (name === 'decimal') return { kind: 'decimal', precision, scale, size }
  const [, local, kind, unit] = /^(local-)?(time|timestamp)-(millis|micros|nanos)$/.exec(name) ?? []
  if (kind === 'time') return { kind, unit: unit as TimeUnit }
  return kind === 'timestamp' ? { kind, unit: unit as TimeUnit, utc: !local } : undefined
}

/** Nested types are named as Spark names them, since Hudi compares schemas by name. */
export function fieldsToAvro(fields: Field[], name: string, namespace: string): string {
  return JSON.stringify(typeToAvro({ kind: 'record', fields }, name, namespace))
}

function fieldToAvro({ type, nullable, untyped }: Field, name: string, namespace: string): AvroSchema {
  let schema = typeToAvro(type, name, namespace)
  if (untyped) schema = { ...(typeof schema === 'string' ? { type: schema } : (schema as AvroObject)), [UNTYPED]: true }
  return nullable ? ['null', schema] : schema
}

function typeToAvro(type: DataType, name: string, namespace: string): AvroSchema {
  const inner = qualify(name, namespace)
  switch (type.kind) {
    case 'record': {
      const fields = type.fields.map((child) => ({
        name: child.name,
        type: fieldToAvro(child, child.name, inner),
        default: child.nullable ? null : undefined,
      }))
      return { type: 'record', name, namespace, fields }
    }
    case 'list':
      return { type: 'array', items: fieldToAvro(type.element, name, namespace) }
    case 'map':
      return { type: 'map', values: fieldToAvro(type.value, name, namespace) }
    case 'fixed':
      return { type: 'fixed', name: 'fixed', namespace: inner, size: type.size }
    case 'decimal': {
      const { precision, scale, size } = type
      const stored = size ? { type: 'fixed', name: 'fixed', namespace: inner, size } : { type: 'bytes' }
      return { ...stored, logicalType: 'decimal', precision, scale }
    }
    case 'date':
      return { type: 'int', logicalType: 'date' }
    case 'time':
      return { type: type.unit === 'millis' ? 'int' : 'long', logicalType: `time-${type.unit}` }
    case 'timestamp':
      return { type: 'long', logicalType: `${type.utc ? '' : 'local-'}timestamp-${type.unit}` }
    default:
      return type.kind
  }
}
