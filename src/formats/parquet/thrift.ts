// Thrift structs as Parquet stores them: page headers, page indexes and the footer.
//
// Parquet checksums only the bodies of pages. lakesearch seals each struct too: its last field is number 32767, which the
// format sets aside for extensions and which readers skip. It holds a mark, which tells it from others' extensions, and the
// CRC-32 of the bytes before the field. That takes five bytes of seven bits, since Polars skips only what is valid UTF-8.
import { crc32 } from 'node:zlib'
import { ByteSink, partOf } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'

const MARK = Buffer.from('lks')
const CRC_BYTES = 5
const SEAL_FIELD = Buffer.from([0x08, 0xfe, 0xff, 0x03, MARK.length + CRC_BYTES, ...MARK])
/** The field, the checksum and the struct's stop byte. */
export const SEAL_BYTES = SEAL_FIELD.length + CRC_BYTES + 1
const DEEPEST = 16
export const TYPE = { stop: 0, true: 1, false: 2, byte: 3, i32: 5, i64: 6, double: 7, binary: 8, list: 9, struct: 12 }

const crcByte = (crc: number, i: number): number => (crc >>> (7 * i)) & 0x7f

/** Begins a field whose number is `step` after that of the one before. */
export const writeField = (sink: ByteSink, type: number, step = 1): void => sink.u8((step << 4) | type)

/** Appends the next field of a struct. */
export function writeInt(sink: ByteSink, value: number, type = TYPE.i32): void {
  writeField(sink, type)
  sink.varint(value < 0 ? -2 * value - 1 : 2 * value)
}

/** Ends the struct whose fields begin at `from`. */
export function endSealed(sink: ByteSink, from: number): void {
  const crc = crc32(partOf(sink.bytes, from, sink.length))
  sink.raw(SEAL_FIELD)
  for (let i = 0; i < CRC_BYTES; i++) sink.u8(crcByte(crc, i))
  sink.u8(TYPE.stop)
}

export function sealStruct(struct: Uint8Array): Buffer {
  const sink = new ByteSink(struct.length + SEAL_BYTES)
  sink.raw(struct, 0, struct.length - 1)
  endSealed(sink, 0)
  return sink.view()
}

/** Whether the struct `bytes[from..to)` has a seal. Throws if that is broken, or is `required` and not there. */
export function checkSeal(bytes: Buffer, from: number, to: number, what: string, required: boolean): boolean {
  const at = to - SEAL_BYTES
  let isSealed = at >= from
  for (let i = 0; isSealed && i < SEAL_FIELD.length; i++) isSealed = bytes[at + i] === SEAL_FIELD[i]
  let isIntact = isSealed && bytes[to - 1] === 0
  const crc = isIntact ? crc32(partOf(bytes, from, at)) : 0
  for (let i = 0; isIntact && i < CRC_BYTES; i++) isIntact = bytes[at + SEAL_FIELD.length + i] === crcByte(crc, i)
  if (!isIntact && (isSealed || required)) throw new RangeError(`${what} fails its checksum`)
  return isSealed
}

/** Where the struct at `at` ends. It checks every declared length, which hyparquet would allocate unseen. */
export function structEnd(bytes: Buffer, at = 0): number {
  const source = new ByteSource(bytes, at)
  skip(source, TYPE.struct, 0)
  return source.at
}

/** `readInts` keeps the fields that are numbered below this. */
export const FIELDS = 10

/**
 * Reads a struct's integers without making an object of it: field `n` goes to `ints[n]`, and field `m` of the struct in field `n`
 * to `ints[n * FIELDS + m]`, if `ints` is that long. A boolean is 1 or 0, and a struct 1. Absent fields are left as they are.
 */
export function readInts(source: ByteSource, ints: Float64Array, parent = 0): void {
  let number = 0
  for (let head = source.u8(); (head & 15) !== TYPE.stop; head = source.u8()) {
    const type = head & 15
    number = head < 16 ? zigzag(source.varint()) : number + (head >>> 4)
    const isKept = number > 0 && number < FIELDS
    let value = Number(type !== TYPE.false)
    if (type > TYPE.byte && type <= TYPE.i64) value = zigzag(source.varint())
    else if (type === TYPE.struct && parent === 0 && isKept) readInts(source, ints, number)
    else if (type > TYPE.false) skip(source, type, 1)
    if (isKept && parent * FIELDS + number < ints.length) ints[parent * FIELDS + number] = value
  }
  checkWithin(source)
}

/** The length of the list that begins here. */
export function readListHeader(source: ByteSource): number {
  const head = source.u8()
  return head >>> 4 === 15 ? source.varint() : head >>> 4
}

export function writeListHeader(sink: ByteSink, type: number, length: number): void {
  sink.u8((Math.min(length, 15) << 4) | type)
  if (length >= 15) sink.varint(length)
}

const zigzag = (value: number): number => (value & 1 ? -(value + 1) / 2 : value / 2)

function checkWithin({ at, bytes }: ByteSource): void {
  if (!(at <= bytes.length)) throw new RangeError('a Thrift struct is cut short')
}

function skip(source: ByteSource, type: number, depth: number): void {
  if (depth > DEEPEST) throw new RangeError('a Thrift struct is nested too deeply')
  if (type === TYPE.struct) {
    for (let head = source.u8(); (head & 15) !== TYPE.stop; head = source.u8()) {
      if (head < 16) source.varint()
      // A boolean field has its value in its type.
      if ((head & 15) > TYPE.false) skip(source, head & 15, depth + 1)
    }
  } else if (type === TYPE.list) {
    const itemType = source.bytes[source.at] & 15
    for (let count = readListHeader(source); count !== 0; count--) skip(source, itemType, depth + 1)
  } else if (type === TYPE.binary) {
    const length = source.varint()
    source.at += length
  } else if (type === TYPE.double) source.at += 8
  else if (type <= TYPE.byte) source.at++
  else if (type <= TYPE.i64) source.varint()
  else throw new RangeError(`a Thrift field has the unknown type ${type}`)
  checkWithin(source)
}
