// One page's levels and values. Strings stay as bytes.
import { parseFloat16 } from 'hyparquet/src/convert.js'
import { byteStreamSplit } from 'hyparquet/src/encoding.js'
import { readPlain } from 'hyparquet/src/plain.js'
import { bitWidth } from '../../bytes/packed.js'
import { viewOf } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { ByteStrings } from '../../bytes/strings.js'
import { decompress } from '../codecs.js'
import { fromStored, narrow, type Stored } from '../scalars.js'
import type { Value } from '../types.js'
import { type PageHeader, storedBody } from './page-header.js'
import { readDeltaStrings, readDeltas, readHybrid } from './runs.js'
import type { Leaf } from './schema.js'

export type Values = ByteStrings | ArrayLike<Stored>

export interface Page {
  /** Entries, nulls included. */
  count: number
  /** Absent if every entry has a value. */
  definitions: Uint8Array | undefined
  /** Absent outside lists and maps. */
  repetitions: Uint8Array | undefined
  values: Values
}

const PLAIN_BYTES: Record<string, number> = { BOOLEAN: 1 / 8, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 }
const JULIAN_EPOCH_DAY = 2_440_588

export async function readDictionary(bytes: Buffer, header: PageHeader, leaf: Leaf, codec: string): Promise<Values> {
  if (header.kind !== 'dictionary') throw new RangeError('a page needs a dictionary that is not there')
  return plainValues(await decompress(codec, storedBody(bytes, header), header.bodyBytes), 0, header.count, leaf)
}

export async function readPage(
  bytes: Buffer,
  header: PageHeader,
  leaf: Leaf,
  codec: string,
  dictionary?: () => Promise<Values>,
): Promise<Page> {
  const { count, v2, encoding } = header
  const stored = storedBody(bytes, header)
  const levelBytes = v2 ? v2.repetitionBytes + v2.definitionBytes : 0
  const plain = header.bodyBytes === levelBytes || (v2 && !v2.compressed)
  const body = await decompress(
    plain ? 'UNCOMPRESSED' : codec,
    stored.subarray(levelBytes),
    header.bodyBytes - levelBytes,
  )
  const source = new ByteSource(v2 ? stored : body)
  const levels = (max: number, length: number | undefined) => {
    if (max === 0) {
      source.at += length ?? 0
      return undefined
    }
    const output = new Uint8Array(count)
    readHybrid(source.raw(length ?? source.u32()), bitWidth(max), output)
    return output
  }
  const repetitions = levels(leaf.repetition, v2?.repetitionBytes)
  const definitions = levels(leaf.definition, v2?.definitionBytes)
  let present = count
  for (let i = 0; definitions && i < count; i++) if (definitions[i] !== leaf.definition) present--
  const at = v2 ? 0 : source.at
  let values: Values = []
  if (present > 0 && encoding.endsWith('_DICTIONARY')) {
    if (!dictionary) throw new RangeError('a page needs a dictionary that is not there')
    values = lookUp(await dictionary(), body, at, present)
  } else if (present > 0) values = decodeValues(body, at, present, encoding, leaf)
  return { count, definitions: present === count ? undefined : definitions, repetitions, values }
}

function lookUp(dictionary: Values, body: Buffer, at: number, count: number): Values {
  const indices = new Int32Array(count)
  if (body[at] > 0) readHybrid(body.subarray(at + 1), body[at], indices)
  if (dictionary instanceof ByteStrings) return dictionary.pick(indices)
  for (let i = 0; i < count; i++)
    if (indices[i] >>> 0 >= dictionary.length) throw new RangeError('a page points past its dictionary')
  if (!isWide(dictionary)) {
    const picked = new Array<Stored>(count)
    for (let i = 0; i < count; i++) picked[i] = dictionary[indices[i]]
    return picked
  }
  // In an array, each would be an object that lives as long as the page.
  const picked = dictionary instanceof Float64Array ? new Float64Array(count) : new BigInt64Array(count)
  const [source, target] = [wordsOf(dictionary), wordsOf(picked)]
  for (let i = 0; i < count; i++) {
    target[i * 2] = source[indices[i] * 2]
    target[i * 2 + 1] = source[indices[i] * 2 + 1]
  }
  return picked
}

const isWide = (values: unknown): values is Float64Array | BigInt64Array =>
  values instanceof Float64Array || values instanceof BigInt64Array

/** Two for each value, the low one first. */
const wordsOf = ({ buffer, byteOffset, length }: Float64Array | BigInt64Array): Int32Array =>
  new Int32Array(buffer, byteOffset, length * 2)

function checkRoom(bytes: number, count: number, { physical, size }: Leaf): void {
  const each = physical === 'FIXED_LEN_BYTE_ARRAY' ? size : PLAIN_BYTES[physical]
  if (!(each > 0 && count * each <= bytes)) throw new RangeError('a page has more values than bytes for them')
}

function plainValues(body: Buffer, at: number, count: number, leaf: Leaf): Values {
  if (leaf.physical === 'BYTE_ARRAY') return ByteStrings.sized(body, at, count)
  checkRoom(body.length - at, count, leaf)
  if (leaf.physical === 'FIXED_LEN_BYTE_ARRAY') return ByteStrings.fixed(body, at, count, leaf.size)
  if (leaf.physical === 'INT96') return int96Nanos(viewOf(body), at, count)
  return readPlain({ view: viewOf(body), offset: at }, leaf.physical, count, leaf.size) as ArrayLike<Stored>
}

/** Each is a u64 of nanoseconds in the day, and an i32 Julian day. */
function int96Nanos(data: DataView, at: number, count: number): Values {
  // In an array, each would be an object that lives as long as the page. 64 bits hold the years 1678 to 2261.
  let values: BigInt64Array | bigint[] = new BigInt64Array(count)
  for (let i = 0; i < count; i++) {
    const days = data.getInt32(at + i * 12 + 8, true) - JULIAN_EPOCH_DAY
    const nanos = BigInt(days) * 86_400_000_000_000n + data.getBigUint64(at + i * 12, true)
    if (BigInt.asIntN(64, nanos) !== nanos && !Array.isArray(values)) values = Array.from(values)
    values[i] = nanos
  }
  return values
}

function decodeValues(body: Buffer, at: number, count: number, encoding: string, leaf: Leaf): Values {
  const source = new ByteSource(body, at)
  switch (encoding) {
    case 'PLAIN':
      return plainValues(body, at, count, leaf)
    case 'RLE': {
      const bits = new Uint8Array(count)
      readHybrid(source.raw(source.u32()), 1, bits)
      return Array.from(bits, Boolean)
    }
    case 'DELTA_BINARY_PACKED': {
      const values = leaf.physical === 'INT32' ? new Int32Array(count) : new BigInt64Array(count)
      readDeltas(source, values)
      return values
    }
    case 'DELTA_LENGTH_BYTE_ARRAY':
    case 'DELTA_BYTE_ARRAY':
      return readDeltaStrings(source, count, encoding === 'DELTA_BYTE_ARRAY')
    case 'BYTE_STREAM_SPLIT':
      checkRoom(body.length - at, count, leaf)
      return byteStreamSplit({ view: viewOf(body), offset: at }, count, leaf.physical, leaf.size) as ArrayLike<Stored>
    default:
      throw new RangeError(`a page has the unknown encoding ${encoding}`)
  }
}

/** Value `i` among a page's values, which leave out the nulls. */
export function pageValue({ values }: Page, i: number, leaf: Leaf): Value {
  if (values instanceof ByteStrings && leaf.type.kind === 'string') return values.text(i)
  const stored = values instanceof ByteStrings ? values.at(i) : values[i]
  return fromStored(leaf.storedAs ? widened(stored) : stored, leaf.type)
}

function widened(stored: Stored): Stored {
  if (stored instanceof Uint8Array) return parseFloat16(stored) as number
  return typeof stored === 'bigint' ? BigInt.asUintN(64, stored) : (stored as number) >>> 0
}

/** `pageValue` for the values `from..to`, or what `make` makes of them. */
export function pageValues(
  page: Page,
  from: number,
  to: number,
  leaf: Leaf,
  make?: (stored: Stored) => Value,
): Value[] {
  const { values } = page
  const { kind } = leaf.type
  if (values instanceof ByteStrings && kind === 'string') return values.slice(from, to).texts()
  const items = new Array<Value>(to - from)
  if (make)
    for (let i = from; i < to; i++) items[i - from] = make(values instanceof ByteStrings ? values.at(i) : values[i])
  else if (values instanceof Float64Array && kind === 'double')
    for (let i = from; i < to; i++) items[i - from] = values[i]
  else if (values instanceof BigInt64Array && kind === 'long' && !leaf.storedAs) {
    // Most need no bigint.
    const words = wordsOf(values)
    for (let i = from; i < to; i++)
      items[i - from] = words[i * 2 + 1] === words[i * 2] >> 31 ? words[i * 2] : narrow(values[i])
  } else for (let i = from; i < to; i++) items[i - from] = pageValue(page, i, leaf)
  return items
}

/** A flat string column's page with an entry for each row; a null is empty. */
export function pageStrings({ count, definitions, values }: Page, leaf: Leaf): ByteStrings {
  const strings = values instanceof ByteStrings ? values : ByteStrings.of([])
  if (!definitions) return strings
  const indices = new Int32Array(count)
  for (let i = 0, next = 0; i < count; i++) indices[i] = definitions[i] === leaf.definition ? next++ : -1
  return strings.pick(indices)
}

export const pageBytes = ({ count, values }: Page): number =>
  count * 10 + (values instanceof ByteStrings ? values.bytes.length : count * 8)
