// From a writer's schema to column types and a function that decodes a row. avsc is not used here, since it takes
// the lengths in a file on trust and needs a second pass for logical types.

import { LRUCache } from 'lru-cache'
import { viewOf } from '../../bytes/sink.js'
import { TextCutter } from '../../bytes/strings.js'
import { getOrSet } from '../../collections.js'
import { MAX_AVRO_DECIMAL_DIGITS } from '../../limits.js'
import { countingReader } from '../counted.js'
import {
  checkDistinct,
  checkSchemaSize,
  commonType,
  notSupported,
  type Read,
  RowBudget,
  recordRead,
  textRead,
  VALUE_BYTES,
} from '../decoding.js'
import { fromStored, type Stored, shortestFloat } from '../scalars.js'
import { type DataType, type Field, type Row, type ScalarType, setEntry, type Value } from '../types.js'
import { type Int, readVarint, unzigzag } from '../varints.js'
import { type AvroObject, type AvroSchema, logicalType, namespaceOf, qualify } from './schema.js'

export class CutShort extends RangeError {
  constructor() {
    super('it is cut short')
  }
}

/** Avro's primitives. Reading past the end throws `CutShort`. */
export class AvroSource extends RowBudget {
  at = 0
  private readonly view: DataView
  private readonly cutter: TextCutter

  constructor(readonly bytes: Buffer) {
    super()
    this.view = viewOf(bytes)
    this.cutter = new TextCutter(bytes)
  }

  u8(): number {
    if (this.at >= this.bytes.length) throw new CutShort()
    return this.bytes[this.at++]
  }

  long(): Int {
    const value = readVarint(this)
    if (typeof value === 'bigint' && value >= 2n ** 64n) throw new RangeError('a number has more than 64 bits')
    return unzigzag(value)
  }

  int(): number {
    const first = this.bytes[this.at]
    if (first < 128) {
      this.at++
      return (first >> 1) ^ -(first & 1)
    }
    const value = this.long()
    if (typeof value === 'bigint' || (value | 0) !== value) throw new RangeError(`${value} has more than 32 bits`)
    return value
  }

  float(): number {
    return shortestFloat(this.view.getFloat32(this.skip(4), true))
  }

  double(): number {
    return this.view.getFloat64(this.skip(8), true)
  }

  text(): string {
    return this.cutter.text(this.skip(this.int()), this.at)
  }

  /** Not copied. */
  raw(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.at)
  }

  /** The number of items in the next block of an array or a map. A negative one is followed by the block's size. */
  items(itemBytes: number): number {
    const count = this.int()
    if (count < 0) this.long()
    this.spend(Math.abs(count) * itemBytes)
    return Math.abs(count)
  }

  private skip(length: number): number {
    this.spend(length)
    if (this.at + length > this.bytes.length) throw new CutShort()
    this.at += length
    return this.at - length
  }
}

interface Decoder extends Omit<Field, 'name'> {
  read: Read<AvroSource>
}

export interface RowDecoder {
  fields: Field[]
  read: Read<AvroSource>
  /** What a row counts for before its strings and lists. */
  rowBytes: number
}

const PRIMITIVES = new Map<unknown, Read<AvroSource>>([
  ['boolean', (source) => pick(BOOLEANS, source.u8())],
  ['int', (source) => source.int()],
  ['long', (source) => source.long()],
  ['float', (source) => source.float()],
  ['double', (source) => source.double()],
  ['string', (source) => source.text()],
  ['bytes', (source) => Buffer.from(source.raw(source.int()))],
])
const BOOLEANS = [false, true]
const NULL: Decoder = { type: { kind: 'string' }, nullable: true, untyped: true, read: () => null }

const decoders = new LRUCache<string, RowDecoder>({ max: 16 })

/** A file whose rows are not records has one column, `value`. */
export function rowDecoder(schemaJson: string, counts: boolean): RowDecoder {
  return getOrSet<string, RowDecoder>(decoders, `${counts} ${schemaJson}`, () => {
    const compiler = new Compiler(counts)
    const root = compiler.compile(JSON.parse(schemaJson), { namespace: '', depth: 0, inText: false })
    const rowBytes = compiler.count * VALUE_BYTES
    if (root.type.kind === 'record' && !root.nullable) return { fields: root.type.fields, read: root.read, rowBytes }
    return { fields: [fieldOf('value', root)], read: recordRead(['value'], [root.read]), rowBytes }
  })
}

interface Place {
  namespace: string
  depth: number
  /** Within a union that becomes text, inner unions keep their values, so that nothing is quoted twice. */
  inText: boolean
}

class Compiler {
  /** Types so far. A named one counts each time that it is used. */
  count = 0
  private readonly named = new Map<string, { schema: AvroObject; namespace: string }>()
  private readonly open = new Set<AvroObject>()

  constructor(private readonly counts: boolean) {}

  compile(schema: AvroSchema, place: Place): Decoder {
    if (Array.isArray(schema)) return this.union(schema, place)
    const object = typeof schema === 'string' ? { type: schema } : schema
    if (typeof object?.type !== 'string') {
      if (!object?.type) throw new RangeError('its schema lacks a type')
      return this.compile(object.type, place)
    }
    if (object.type === 'null') return NULL
    const known = this.named.get(qualify(object.type, place.namespace)) ?? this.named.get(object.type)
    if (known && !PRIMITIVES.has(object.type) && !COMPLEX.has(object.type)) {
      if (this.open.has(known.schema)) throw notSupported(`the recursive type "${object.type}"`)
      return this.compile(known.schema, { ...place, namespace: known.namespace })
    }
    checkSchemaSize(++this.count, place.depth)
    let { namespace } = place
    if (typeof object.name === 'string' && COMPLEX.has(object.type)) {
      const fullName = qualify(object.name, object.namespace ?? namespace)
      this.named.set(fullName, { schema: object, namespace })
      namespace = namespaceOf(fullName)
    }
    this.open.add(object)
    const plain = this.plain(object, { ...place, namespace, depth: place.depth + 1 })
    this.open.delete(object)
    return { ...withLogicalType(object, plain, this.counts && place.depth === 1 && !place.inText), nullable: false }
  }

  private plain(schema: AvroObject, inner: Place): Pick<Decoder, 'type' | 'read'> {
    switch (schema.type) {
      case 'record':
      case 'error':
        return this.record(schema, inner)
      case 'array':
      case 'map':
        return this.collection(schema, inner)
      case 'enum': {
        const symbols = listOf(schema.symbols).map(String)
        return { type: { kind: 'string' }, read: (source) => pick(symbols, source.int()) }
      }
      case 'fixed': {
        const size = schema.size as number
        if (!Number.isInteger(size) || size < 1) throw new RangeError('a fixed type has no size')
        return { type: { kind: 'fixed', size }, read: (source) => Buffer.from(source.raw(size)) }
      }
    }
    const read = PRIMITIVES.get(schema.type)
    if (!read) throw new RangeError(`its schema has the unknown type "${schema.type}"`)
    return { type: { kind: schema.type } as DataType, read }
  }

  private record(schema: AvroObject, inner: Place): Pick<Decoder, 'type' | 'read'> {
    const names = listOf(schema.fields).map((child) => child.name)
    if (names.some((name) => typeof name !== 'string')) throw new RangeError('a field has no name')
    checkDistinct(names)
    const parts = listOf(schema.fields).map((child) => this.child(child.type, inner))
    const reads = parts.map((part) => part.read)
    return {
      type: { kind: 'record', fields: parts.map((part, i) => fieldOf(names[i], part)) },
      read: recordRead(names, reads),
    }
  }

  private collection(schema: AvroObject, inner: Place): Pick<Decoder, 'type' | 'read'> {
    const before = this.count
    const item = this.child((schema.type === 'map' ? schema.values : schema.items) as AvroSchema, inner)
    const itemBytes = (this.count - before) * VALUE_BYTES
    const next = item.read
    if (schema.type === 'array') {
      const read = (source: AvroSource) => {
        const items: Value[] = []
        for (let left = source.items(itemBytes); left > 0; left = left - 1 || source.items(itemBytes)) {
          items.push(next(source))
        }
        return items
      }
      return { type: { kind: 'list', element: fieldOf('element', item) }, read }
    }
    const read = (source: AvroSource) => {
      const map: Row = {}
      for (let left = source.items(itemBytes); left > 0; left = left - 1 || source.items(itemBytes)) {
        setEntry(map, source.text(), next(source))
      }
      return map
    }
    return { type: { kind: 'map', value: fieldOf('value', item) }, read }
  }

  /** A column counts even if it is always null. */
  private child(schema: AvroSchema, place: Place): Decoder {
    const before = this.count
    const decoder = this.compile(schema, place)
    if (this.count === before) checkSchemaSize(++this.count, place.depth)
    return decoder
  }

  private union(schemas: AvroSchema[], place: Place): Decoder {
    const isNull = (schema: AvroSchema) => schema === 'null' || (schema as AvroObject)?.type === 'null'
    const nulls = schemas.filter(isNull).length
    if (nulls > 1 || schemas.some(Array.isArray))
      throw new RangeError('its schema has a union that Avro does not allow')
    // Only numbers have a common type, so any record among several branches ends up as text.
    const inText = place.inText || schemas.length - nulls > 1
    const branches = schemas.map((schema) => this.compile(schema, { ...place, inText }))
    const reads = branches.map((branch) => branch.read)
    const read: Read<AvroSource> = (source) => pick(reads, source.int())(source)
    const types = branches.filter((branch) => branch !== NULL).map((branch) => branch.type)
    if (types.length === 0) return { ...NULL, read }
    const type = commonType(types)
    const nullable = branches.some((branch) => branch.nullable)
    return { type: type ?? { kind: 'string' }, nullable, read: type || place.inText ? read : textRead(read) }
  }
}

const COMPLEX = new Set(['record', 'error', 'enum', 'fixed', 'array', 'map'])

const fieldOf = (name: string, { read, ...rest }: Decoder): Field => ({ name, ...rest })

function listOf<T>(list: T[] | undefined): T[] {
  if (!Array.isArray(list)) throw new RangeError('its schema lacks a list of fields or symbols')
  return list
}

function pick<T>(choices: T[], index: number): T {
  if (index < 0 || index >= choices.length) throw new RangeError('a value is not one that its type allows')
  return choices[index]
}

/** A logical type that does not suit the stored type is ignored, as the specification asks. */
function withLogicalType(
  schema: AvroObject,
  plain: Pick<Decoder, 'type' | 'read'>,
  counts: boolean,
): Pick<Decoder, 'type' | 'read'> {
  const { read } = plain
  if (schema.logicalType === 'uuid' && plain.type.kind === 'fixed' && plain.type.size === 16) {
    const hex = (source: AvroSource) => source.raw(16).toString('hex')
    return {
      type: { kind: 'string' },
      read: (source) => hex(source).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    }
  }
  const type = logicalType(schema) as ScalarType | undefined
  if (!type || !suits(type, plain.type.kind)) return plain
  const make = (counts && countingReader(type)) || ((stored: Stored) => fromStored(stored, type))
  if (type.kind !== 'decimal') return { type, read: (source) => make(read(source) as Stored) }
  const size = plain.type.kind === 'fixed' ? plain.type.size : undefined
  const decimal = (source: AvroSource) => {
    const bytes = source.raw(size ?? source.int())
    if (bytes.length > MAX_AVRO_DECIMAL_DIGITS) throw new RangeError('a decimal has too many digits')
    return make(bytes)
  }
  return { type: { ...type, size }, read: decimal }
}

function suits(type: ScalarType, stored: DataType['kind']): boolean {
  if (type.kind !== 'decimal') {
    const isInt = type.kind === 'date' || (type.kind === 'time' && type.unit === 'millis')
    return stored === (isInt ? 'int' : 'long')
  }
  const { precision, scale } = type
  if (precision > MAX_AVRO_DECIMAL_DIGITS)
    throw notSupported(`a decimal of more than ${MAX_AVRO_DECIMAL_DIGITS} digits`)
  const isValid = [precision, scale].every(Number.isInteger) && precision > 0 && scale >= 0 && scale <= precision
  return isValid && (stored === 'bytes' || stored === 'fixed')
}
