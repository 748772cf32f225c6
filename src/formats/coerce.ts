import { LakesearchError, messageOf } from '../errors.js'
import { toJson } from './json.js'
import { fromStored, respelled } from './scalars.js'
import {
  type DataType,
  entryOf,
  type Field,
  isRow,
  type Row,
  type ScalarType,
  setEntry,
  typeName,
  type Value,
} from './types.js'

const NOT_FINITE = new Set(['NaN', 'Infinity', '-Infinity'])

/** The same value in a column's type. Throws `bad_input` if that would change it. */
export function coerce(value: Value, target: Field, path = target.name): Value {
  const { type } = target
  if (value === null) {
    if (target.nullable) return null
    throw new LakesearchError('bad_input', `The column "${path}" cannot be null. Give it a value.`)
  }
  if (type.kind === 'list') {
    if (Array.isArray(value)) return value.map((item) => coerce(item, type.element, `${path}[]`))
  } else if (type.kind === 'map' || type.kind === 'record') {
    if (isRow(value)) return mapEntries(value, type, (item, child) => coerce(item, child, `${path}.${child.name}`))
  } else {
    try {
      const result = coerceScalar(value, type)
      if (result !== undefined) return result
    } catch (error) {
      throw misfit(value, path, typeName(type), messageOf(error))
    }
  }
  throw misfit(value, path, typeName(type))
}

export function misfit(value: unknown, path: string, type: string, reason?: string): LakesearchError {
  const text = toJson(value)
  const shown = text.length > 60 ? `${text.slice(0, 57)}...` : text
  return new LakesearchError(
    'bad_input',
    `The column "${path}" holds ${type} values, and ${shown} does not fit${reason ? `: ${reason}` : ''}. ` +
      'Correct the value, or give it a column of its own.',
  )
}

function coerceScalar(value: Value, type: ScalarType): Value | undefined {
  const isNumber = typeof value === 'number' || typeof value === 'bigint'
  switch (type.kind) {
    case 'boolean':
    case 'string':
      return typeof value === type.kind ? value : undefined
    case 'int':
    case 'long': {
      if (typeof value !== 'bigint' && !Number.isInteger(value)) return undefined
      // Unlike the value, this is never -0.
      if (typeof value === 'number' && (value | 0) === value) return value | 0
      const exact = BigInt(value as number)
      return BigInt.asIntN(type.kind === 'int' ? 32 : 64, exact) === exact
        ? fromStored(exact, { kind: 'long' })
        : undefined
    }
    case 'float':
    case 'double': {
      if (!isNumber && !NOT_FINITE.has(value as string)) return undefined
      if (typeof value === 'bigint' && BigInt(Number(value)) !== value) return undefined
      const number = Number(value)
      if (type.kind === 'double' || !Number.isFinite(number)) return number
      const single = fromStored(Math.fround(number), type)
      return single === number || Math.fround(number) === number ? single : undefined
    }
    case 'bytes':
    case 'fixed': {
      const bytes = typeof value === 'string' ? Buffer.from(value, 'base64') : value
      if (typeof value === 'string' && (bytes as Buffer).toString('base64') !== value)
        throw new RangeError('it is not Base64')
      return bytes instanceof Uint8Array && (type.kind !== 'fixed' || bytes.length === type.size) ? bytes : undefined
    }
    default:
      if (typeof value !== 'string' && !(isNumber && type.kind === 'decimal')) return undefined
      return respelled(value, type)
  }
}

/** A value that was stored under an older schema, as the column's type now has it: Hudi's rules for schema evolution. */
export function promote(value: Value, target: Field): Value {
  const { type } = target
  if (value === null) return null
  if (type.kind === 'list' && Array.isArray(value)) return value.map((item) => promote(item, type.element))
  if ((type.kind === 'map' || type.kind === 'record') && isRow(value)) return mapEntries(value, type, promote)
  if (type.kind === 'string') return value instanceof Uint8Array ? fromStored(value, type) : String(value)
  if (type.kind === 'bytes' && typeof value === 'string') return Buffer.from(value)
  if (type.kind === 'double') return Number(value)
  if (type.kind === 'float') return fromStored(Math.fround(Number(value)), type)
  return coerce(value, target)
}

export function mapEntries(
  value: Row,
  type: DataType & { kind: 'map' | 'record' },
  convert: (item: Value, child: Field) => Value,
): Row {
  const row: Row = {}
  const fields = type.kind === 'record' ? type.fields : Object.keys(value).map((name) => ({ ...type.value, name }))
  for (const child of fields) setEntry(row, child.name, convert(entryOf(value, child.name), child))
  return row
}
