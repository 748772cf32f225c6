// A page's header, which holds the checksum of its body. Pages are small and many, so no Thrift objects are made for them.
import { crc32 } from 'node:zlib'
import type { Encoding } from 'hyparquet'
import { Encodings } from 'hyparquet/src/constants.js'
import type { ByteSink } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { MAX_BLOCK_BYTES, MAX_PAGE_VALUES } from '../../limits.js'
import { checkSeal, endSealed, FIELDS, readInts, TYPE, writeField, writeInt } from './thrift.js'

export interface PageHeader {
  kind: 'data' | 'dictionary' | 'other'
  /** Of the header alone, and of the header with the stored body. */
  headerBytes: number
  totalBytes: number
  bodyBytes: number
  crc: number | undefined
  isSealed: boolean
  /** Values, nulls included. */
  count: number
  encoding: string
  /** In a version 2 page the levels lead the body uncompressed. */
  v2: { repetitionBytes: number; definitionBytes: number; compressed: boolean } | undefined
}

/** Field numbers: of PageHeader, and of the struct that it has for its kind of page. */
const HEADER = { bodyBytes: 2, storedBytes: 3, crc: 4, data: 5, dictionary: 7, v2: 8 }
const KIND = { count: 1, encoding: 2 }
const V2 = { encoding: 4, definitionBytes: 5, repetitionBytes: 6, compressed: 7 }
const PAGE_TYPE = { data: 0, dictionary: 2 }
const RLE = Encodings.indexOf('RLE')

const ints = new Float64Array((HEADER.v2 + 1) * FIELDS)

const isWithin = (value: number, most: number): boolean => value >= 0 && value <= most

export function readPageHeader(bytes: Buffer, at: number, mustBeSealed: boolean): PageHeader {
  const source = new ByteSource(bytes, at)
  readInts(source, ints.fill(Number.NaN))
  const isSealed = checkSeal(bytes, at, source.at, 'a page header', mustBeSealed)
  const kind = ints[HEADER.dictionary] ? HEADER.dictionary : ints[HEADER.v2] ? HEADER.v2 : HEADER.data
  const own = kind * FIELDS
  const [bodyBytes, storedBytes] = [ints[HEADER.bodyBytes], ints[HEADER.storedBytes]]
  const count = ints[own + KIND.count] || 0
  if (!isWithin(bodyBytes, MAX_BLOCK_BYTES) || !isWithin(storedBytes, MAX_BLOCK_BYTES))
    throw new RangeError(`a page's size is not between 0 and ${MAX_BLOCK_BYTES} bytes`)
  if (!isWithin(count, MAX_PAGE_VALUES))
    throw new RangeError(`a page's count of values is not between 0 and ${MAX_PAGE_VALUES}`)
  const v2 = kind === HEADER.v2 ? levelsOfV2(own, storedBytes) : undefined
  return {
    kind: kind === HEADER.dictionary ? 'dictionary' : ints[kind] ? 'data' : 'other',
    headerBytes: source.at - at,
    totalBytes: (source.at - at + storedBytes) | 0,
    bodyBytes: bodyBytes | 0,
    crc: Number.isNaN(ints[HEADER.crc]) ? undefined : ints[HEADER.crc] | 0,
    isSealed,
    count: count | 0,
    encoding: Encodings[ints[own + (v2 ? V2.encoding : KIND.encoding)]],
    v2,
  }
}

function levelsOfV2(own: number, storedBytes: number): PageHeader['v2'] {
  const [definitionBytes, repetitionBytes] = [ints[own + V2.definitionBytes], ints[own + V2.repetitionBytes]]
  if (!isWithin(definitionBytes, storedBytes) || !isWithin(repetitionBytes, storedBytes - definitionBytes))
    throw new RangeError('a page is shorter than its levels')
  return { definitionBytes, repetitionBytes, compressed: ints[own + V2.compressed] !== 0 }
}

/** The body as stored, checked against its checksum. `page` starts with the header. */
export function storedBody(page: Buffer, header: PageHeader): Buffer {
  if (header.totalBytes > page.length) throw new RangeError('a page is cut short')
  const body = page.subarray(header.headerBytes, header.totalBytes)
  if (header.crc !== undefined && (crc32(body) | 0) !== header.crc) throw new RangeError('a page fails its checksum')
  return body
}

/** Appends the header of a version 1 page or a dictionary, whose body is `bodyBytes` long before it is `stored`. */
export function writePageHeader(
  sink: ByteSink,
  kind: 'data' | 'dictionary',
  count: number,
  encoding: Encoding,
  bodyBytes: number,
  stored: Uint8Array,
): void {
  const start = sink.length
  writeInt(sink, PAGE_TYPE[kind])
  writeInt(sink, bodyBytes)
  writeInt(sink, stored.length)
  writeInt(sink, crc32(stored) | 0)
  writeField(sink, TYPE.struct, HEADER[kind] - HEADER.crc)
  writeInt(sink, count)
  writeInt(sink, Encodings.indexOf(encoding))
  // The encodings of the definition and the repetition levels.
  for (let levels = 0; kind === 'data' && levels < 2; levels++) writeInt(sink, RLE)
  sink.u8(TYPE.stop)
  endSealed(sink, start)
}
