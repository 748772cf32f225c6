// The bloom filter in a base file's footer, as Base64 text. Integers are big-endian.
// SIMPLE: i32 -1, i32 hashes, u8 1, i32 bits, then the bits, lowest first.
// DYNAMIC_V0: that header, i32 keys per row, i32 keys in the last row, i32 rows, then a SIMPLE filter for each row.
import { isAscii } from 'node:buffer'
import { ByteSink, viewOf } from '../bytes/sink.js'
import { ByteSource } from '../bytes/source.js'
import { type ByteStrings, compareWords } from '../bytes/strings.js'
import { damaged } from '../errors.js'
import type { ParquetFile } from '../formats/parquet/reader.js'
import type { StringSpool } from '../storage/string-spool.js'

const FILTER = 'org.apache.hudi.bloomfilter'
const TYPE = 'hoodie_bloom_filter_type_code'
const MIN_KEY = 'hoodie_min_record_key'
const MAX_KEY = 'hoodie_max_record_key'
const HEADER_BYTES = 13
const MOST_HASHES = 1024
const M = 0x5bd1e995

/** Hadoop's MurmurHash2, which folds the last bytes in reverse and sign-extends them. */
function murmur(data: DataView, at: number, end: number, seed: number): number {
  let hash = seed ^ (end - at)
  for (; at + 4 <= end; at += 4) {
    const word = Math.imul(data.getInt32(at, true), M)
    hash = Math.imul(hash, M) ^ Math.imul(word ^ (word >>> 24), M)
  }
  if (at < end) {
    for (; at < end; at++) hash ^= data.getInt8(at) << ((end - 1 - at) * 8)
    hash = Math.imul(hash, M)
  }
  hash = Math.imul(hash ^ (hash >>> 13), M)
  return hash ^ (hash >>> 15)
}

/** The footer entries for a file's keys: a filter sized to them, and their range. */
export function keyFooter(keys: StringSpool, errorRate: number): Record<string, string> {
  const entries = Math.max(keys.length, 16)
  const size = Math.ceil((-entries * Math.log(errorRate)) / Math.LN2 ** 2)
  const hashes = Math.ceil((Math.LN2 * size) / entries)
  const filter = Buffer.alloc(HEADER_BYTES + Math.ceil(size / 8))
  const header = new ByteSink(filter)
  header.i32BigEndian(-1)
  header.i32BigEndian(hashes)
  header.u8(1)
  header.i32BigEndian(size)
  const extremes: string[] = []
  for (const block of keys.blocks()) {
    setBits(filter.subarray(HEADER_BYTES), size, hashes, block)
    extremes.push(...rangeOf(block))
  }
  extremes.sort()
  const range = keys.length > 0 && { [MIN_KEY]: extremes[0], [MAX_KEY]: extremes[extremes.length - 1] }
  return { [TYPE]: 'SIMPLE', [FILTER]: filter.toString('base64'), ...range }
}

function setBits(bits: Buffer, size: number, hashes: number, { bytes, starts, ends, length }: ByteStrings): void {
  const data = viewOf(bytes)
  for (let i = 0; i < length; i++) {
    for (let round = 0, hash = 0; round < hashes; round++) {
      hash = murmur(data, starts[i], ends[i], hash)
      const bit = Math.abs(hash % size)
      bits[bit >>> 3] |= 1 << (bit & 7)
    }
  }
}

/** Spark compares the range by UTF-16 units, which orders characters from U+E000 up differently than bytes do. */
function rangeOf(keys: ByteStrings): [string, string] {
  const { bytes, starts, ends } = keys
  const data = viewOf(bytes)
  const isHigh = !isAscii(bytes) && bytes.some((byte) => byte >= 0xee)
  const isBefore = (a: number, b: number) =>
    isHigh ? keys.text(a) < keys.text(b) : compareWords(data, starts[a], ends[a], data, starts[b], ends[b]) < 0
  let [min, max] = [0, 0]
  for (let i = 1; i < keys.length; i++) {
    if (isBefore(max, i)) max = i
    else if (isBefore(i, min)) min = i
  }
  return [keys.text(min), keys.text(max)]
}

/** A file's own entries, for a new version of it with the same keys; undefined if it lacks any. */
export function storedKeyFooter(file: ParquetFile): Record<string, string> | undefined {
  const entries = [TYPE, FILTER, MIN_KEY, MAX_KEY].map((name) => [name, file.footerValue(name)])
  return entries.every(([, value]) => value) ? Object.fromEntries(entries) : undefined
}

/** False only if the file's bloom filter rules out every one of the keys. */
export function mayHaveAny(file: ParquetFile, keys: ByteStrings): boolean {
  try {
    return probe(file, keys)
  } catch (error) {
    throw damaged(file.file.name, error)
  }
}

function probe(file: ParquetFile, { bytes, starts, ends, length }: ByteStrings): boolean {
  const text = file.footerValue(FILTER)
  const type = file.footerValue(TYPE) ?? 'SIMPLE'
  if (!text || (type !== 'SIMPLE' && type !== 'DYNAMIC_V0')) return true
  const data = viewOf(bytes)
  const source = new ByteSource(Buffer.from(text, 'base64'))
  if (type === 'DYNAMIC_V0') source.at = HEADER_BYTES + 8
  for (let rows = type === 'SIMPLE' ? 1 : source.i32BigEndian(); rows > 0; rows--) {
    const header = source.raw(HEADER_BYTES)
    const [hashes, isMurmur, size] = [header.readInt32BE(4), header[8] === 1, header.readInt32BE(9)]
    if (!isMurmur || size <= 0 || hashes > MOST_HASHES) return true
    const bits = source.raw(Math.ceil(size / 8))
    for (let i = 0; i < length; i++) {
      let round = 0
      for (let hash = 0; round < hashes; round++) {
        hash = murmur(data, starts[i], ends[i], hash)
        const bit = Math.abs(hash % size)
        if (((bits[bit >>> 3] >>> (bit & 7)) & 1) === 0) break
      }
      if (round === hashes) return true
    }
  }
  return false
}
