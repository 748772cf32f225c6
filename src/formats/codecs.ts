import { promisify } from 'node:util'
import { constants, gunzip, gunzipSync, gzipSync } from 'node:zlib'
import { snappyCompressor, snappyUncompressor } from 'hysnappy'
import { asBuffer, type ByteSink } from '../bytes/sink.js'
import { ByteSource } from '../bytes/source.js'
import { LakesearchError } from '../errors.js'

export type CodecName = 'UNCOMPRESSED' | 'SNAPPY' | 'GZIP' | 'ZSTD'

export interface Compressor {
  name: CodecName
  compress(bytes: Uint8Array): Uint8Array
}

/** From this size on, inflating on Node's thread pool pays for the trip there. */
const PARALLEL_BYTES = 1 << 17
/** The tag of a Snappy literal whose length, less one, follows as u32. */
const LONG_LITERAL = 63 << 2

const ZSTD_SLACK_BYTES = 128 << 20

let snappyOut: ReturnType<typeof snappyCompressor> | undefined
let snappyIn: ReturnType<typeof snappyUncompressor> | undefined

export const UNCOMPRESSED: Compressor = { name: 'UNCOMPRESSED', compress: (bytes) => bytes }

export const SNAPPY: Compressor = {
  name: 'SNAPPY',
  compress(bytes) {
    snappyOut ??= snappyCompressor()
    return snappyOut(bytes)
  },
}

/** Valid Snappy that holds the bytes as they are, in `sink`: for pages that cannot shrink, in a column that has some that can. */
export function snappyStored(bytes: Uint8Array, sink: ByteSink): Uint8Array {
  sink.length = 0
  sink.varint(bytes.length)
  sink.u8(LONG_LITERAL)
  sink.u32(bytes.length - 1)
  sink.raw(bytes)
  return sink.view()
}

/** Snappy's elements, without the length that leads them. Those of separate inputs can be joined behind their total length. */
export function snappyElements(bytes: Uint8Array): Uint8Array {
  const source = new ByteSource(asBuffer(SNAPPY.compress(bytes)))
  source.varint()
  return source.bytes.subarray(source.at)
}

export function unsnappy(bytes: Buffer): Buffer {
  const source = new ByteSource(bytes)
  const length = source.varint()
  if (bytes[source.at] === LONG_LITERAL && bytes.length === source.at + 5 + length) return bytes.subarray(source.at + 5)
  if (length > bytes.length * 32) throw new RangeError('a Snappy block is longer than its bytes allow')
  snappyIn ??= snappyUncompressor()
  return length === 0 ? Buffer.alloc(0) : asBuffer(snappyIn(bytes, length))
}

function gzipWith(options: { level: number; strategy?: number; memLevel?: number }): Compressor {
  return {
    name: 'GZIP',
    compress: (bytes) => gzipSync(bytes, { ...options, chunkSize: Math.max(1024, bytes.length >>> 1) }),
  }
}

export const GZIP = gzipWith({ level: 4 })
export const GZIP_FAST = gzipWith({ level: 1, memLevel: 5 })
/** For text with few symbols and no repeats, such as decimal hashes. */
export const GZIP_HUFFMAN = gzipWith({ level: 1, strategy: constants.Z_HUFFMAN_ONLY })

export async function compressorFor(name: CodecName): Promise<Compressor> {
  if (name !== 'ZSTD') return { UNCOMPRESSED, SNAPPY, GZIP }[name]
  const encoder = new (await import('@toondepauw/node-zstd')).default.Encoder(3)
  return { name, compress: (bytes) => encoder.encodeSync(asBuffer(bytes)) }
}

/** `codec` is Parquet's name for it, and `length` the size that the result must have. */
export async function decompress(codec: string, bytes: Buffer, length: number): Promise<Buffer> {
  let result: Buffer
  if (codec === 'UNCOMPRESSED') result = bytes
  else if (codec === 'SNAPPY') result = unsnappy(bytes)
  else if (codec === 'GZIP') {
    const options = { chunkSize: Math.max(64, Math.min(length + 1, bytes.length * 1100)), maxOutputLength: length + 1 }
    result = length < PARALLEL_BYTES ? gunzipSync(bytes, options) : await promisify(gunzip)(bytes, options)
  } else result = asBuffer((await rareDecompressor(codec))(bytes, length))
  if (result.length !== length) throw new RangeError(`a block holds ${result.length} bytes instead of ${length}`)
  return result
}

/** The most that Zstandard frames can hold, by the headers of their blocks (RFC 8878). The decoder takes no limit itself. */
export function zstdBound(bytes: Buffer): number {
  const source = new ByteSource(bytes)
  let bound = 0
  while (source.at < bytes.length) {
    if (source.raw(4).readUInt32LE() !== 0xfd2fb528) throw new RangeError('a block is not Zstandard')
    const flags = source.u8()
    const single = (flags >> 5) & 1
    source.raw(1 - single + [0, 1, 2, 4][flags & 3])
    const declared = source.raw([single, 2, 4, 8][flags >> 6]).reduceRight((size, byte) => size * 256 + byte, 0)
    let held = 0
    for (let header = 0; (header & 1) === 0; ) {
      header = source.raw(3).readUIntLE(0, 3)
      const [isRun, isCompressed] = [(header & 6) === 2, (header & 6) === 4]
      source.raw(isRun ? 1 : header >> 3)
      held += isCompressed ? 128 << 10 : header >> 3
    }
    if (flags & 4) source.raw(4)
    bound += Math.max(declared, held)
  }
  return bound
}

const rare = new Map<string, (bytes: Buffer, length: number) => Uint8Array>()

async function rareDecompressor(codec: string): Promise<(bytes: Buffer, length: number) => Uint8Array> {
  if (codec === 'ZSTD' && !rare.has(codec)) {
    const decoder = new (await import('@toondepauw/node-zstd')).default.Decoder()
    rare.set(codec, (bytes, length) => {
      // The decoder takes no bound. High levels split their blocks, which the factor leaves room for.
      if (zstdBound(bytes) > length * 16 + ZSTD_SLACK_BYTES)
        throw new RangeError(`a block holds more than ${length} bytes`)
      return decoder.decodeSync(bytes)
    })
  } else if (!rare.has(codec)) {
    for (const [name, run] of Object.entries((await import('hyparquet-compressors')).compressors)) {
      if (name === codec) rare.set(name, run)
    }
  }
  const found = rare.get(codec)
  if (found) return found
  throw new LakesearchError(
    'unsupported',
    `The ${codec} codec is not supported. Rewrite the table with snappy, gzip or zstd.`,
  )
}
