// From the types in an ORC footer to column types.
import { MAX_DECIMAL_DIGITS } from '../../limits.js'
import { checkDistinct, checkSchemaSize, commonType, notSupported } from '../decoding.js'
import { type DataType, field } from '../types.js'
import type { Message } from './message.js'

/** In the order of their numbers. */
const KINDS = [
  ...['boolean', 'byte', 'short', 'int', 'long', 'float', 'double', 'string', 'binary', 'timestamp'],
  ...['list', 'map', 'struct', 'union', 'decimal', 'date', 'string', 'string', 'instant', 'binary', 'binary'],
] as const
/** The numbers of a type's fields in orc_proto.proto. */
const TYPE = { kind: 1, children: 2, names: 3, precision: 5, scale: 6, attributes: 7 }
const CHILDREN: Record<string, number> = { list: 1, map: 2 }

export interface OrcColumn {
  id: number
  kind: (typeof KINDS)[number]
  type: DataType
  children: OrcColumn[]
  /** Of a struct's children. */
  names: string[]
}

/** Types are listed parents first. */
export function columnTree(types: Message[], bySpark: boolean): OrcColumn {
  let next = 0
  function grow(id: number, depth: number): OrcColumn {
    if (id !== next++ || id >= types.length) throw new RangeError('its types do not form a tree')
    checkSchemaSize(next, depth)
    const message = types[id]
    const kind = KINDS[message.number(TYPE.kind)]
    if (!kind) throw new RangeError(`it has a type of the unknown kind ${message.number(TYPE.kind)}`)
    const names = message.texts(TYPE.names)
    const children = message.numbers(TYPE.children).map((child) => grow(child, depth + 1))
    const expected = kind === 'struct' ? names.length : (CHILDREN[kind] ?? 0)
    if (kind !== 'union' && children.length !== expected) throw new RangeError('its types do not form a tree')
    checkDistinct(names)
    const column = { id, kind, children, names }
    return { ...column, type: typeOf(column, message, bySpark) }
  }
  return grow(0, 0)
}

function typeOf({ kind, children, names }: Omit<OrcColumn, 'type'>, message: Message, bySpark: boolean): DataType {
  switch (kind) {
    case 'byte':
    case 'short':
      return { kind: 'int' }
    case 'long': {
      const isLocalTime = message.messages(TYPE.attributes).some((attribute) => attribute.text(2) === 'timestamp_ntz')
      return isLocalTime ? { kind: 'timestamp', unit: 'micros', utc: false } : { kind }
    }
    case 'binary':
      return { kind: 'bytes' }
    case 'timestamp':
    case 'instant':
      // Spark keeps its instants, which have microseconds, in the type that others use for a time on the wall.
      return { kind: 'timestamp', unit: bySpark ? 'micros' : 'nanos', utc: bySpark || kind === 'instant' }
    case 'decimal': {
      const [precision, scale] = [message.number(TYPE.precision), message.number(TYPE.scale)]
      if (precision > MAX_DECIMAL_DIGITS || scale > MAX_DECIMAL_DIGITS)
        throw notSupported(`decimal(${precision},${scale})`)
      // Hive 0.11 declared neither, so only text holds every value.
      return precision === 0 ? { kind: 'string' } : { kind, precision, scale }
    }
    case 'list':
      return { kind, element: field('element', children[0].type) }
    case 'map':
      return { kind, value: field('value', children[1].type) }
    case 'struct':
      return { kind: 'record', fields: children.map((child, i) => field(names[i], child.type)) }
    case 'union':
      return commonType(children.map((child) => child.type)) ?? { kind: 'string' }
    default:
      return { kind }
  }
}
