import { crc32 } from 'node:zlib'
import { i32BigEndianAt } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { ByteStrings } from '../../bytes/strings.js'
import { damaged } from '../../errors.js'
import { MAX_BLOCK_BYTES } from '../../limits.js'
import type { BlockCache } from '../../storage/cache.js'
import type { InputFile } from '../../storage/storage.js'
import { decompress } from '../codecs.js'
import {
  BLOCK_HEADER_BYTES,
  CODEC,
  MAGIC,
  readMessage,
  SEAL,
  SEAL_AT,
  TRAILER,
  TRAILER_BYTES,
  TRAILER_CRC_AT,
  trailerCrc,
} from './layout.js'

/** The entries of a data block, in key order. */
export interface Block {
  keys: ByteStrings
  values: ByteStrings
}

/** One level of the index: the first key of each block below it, and where that block lies. */
interface Level {
  keys: ByteStrings
  offsets: Float64Array
  sizes: Int32Array
}

interface Packing {
  codec: string
  /** Whether its blocks have lakesearch's checksums. */
  isSealed: boolean
}

const TAIL_BYTES = 1 << 16
const DEEPEST_INDEX = 16

export class HFileReader {
  /** The block that the last lookup ended in, since keys are often asked for in order. */
  private last: { index: number; block: Block } | undefined

  private constructor(
    private readonly file: InputFile,
    private readonly cache: BlockCache,
    private readonly packing: Packing,
    private readonly index: Level,
    readonly info: Map<string, Buffer>,
    readonly entryCount: number,
  ) {}

  static async open(file: InputFile, cache: BlockCache): Promise<HFileReader> {
    try {
      let start = Math.max(0, file.size - TAIL_BYTES)
      let tail = await file.read(start, file.size - start)
      const source = new ByteSource(tail.subarray(-TRAILER_BYTES))
      if (String(source.raw(8)) !== MAGIC.trailer) throw new Error('it does not end as an HFile does')
      const isSealed = source.bytes.subarray(SEAL_AT, TRAILER_CRC_AT).equals(SEAL)
      if (isSealed && trailerCrc(source.bytes) !== source.bytes.readUInt32BE(TRAILER_CRC_AT))
        throw new RangeError('its trailer fails its checksum')
      const trailer = new Map(readMessage(source.raw(source.varint())))
      const number = (field: number) => Number(trailer.get(field) ?? 0)
      const codec =
        { [CODEC.gzip]: 'GZIP', [CODEC.none]: 'UNCOMPRESSED' }[number(TRAILER.codec)] ??
        `HFile ${number(TRAILER.codec)}`
      const packing = { codec, isSealed }
      if (number(TRAILER.indexLevels) > DEEPEST_INDEX) throw new RangeError('its index has too many levels')
      if (number(TRAILER.indexOffset) < start) {
        start = number(TRAILER.indexOffset)
        tail = await file.read(start, file.size - start)
      }
      const blockAt = (field: number, magic: string) => blockBody(tail.subarray(number(field) - start), packing, magic)

      let index = readLevel(await blockAt(TRAILER.indexOffset, MAGIC.root), number(TRAILER.indexEntries))
      for (let levels = number(TRAILER.indexLevels); levels > 1; levels--)
        index = await levelBelow(file, packing, index)

      // The index of meta blocks follows the root. Ours is empty, but Hudi reads it.
      const root = tail.subarray(number(TRAILER.indexOffset) - start)
      if (isSealed) await blockBody(root.subarray(BLOCK_HEADER_BYTES + root.readUInt32BE(8)), packing, MAGIC.root)

      const infoSource = new ByteSource(await blockAt(TRAILER.fileInfoOffset, MAGIC.fileInfo), 'PBUF'.length)
      const info = new Map<string, Buffer>()
      for (const [, pair] of readMessage(infoSource.raw(infoSource.varint()))) {
        const [[, name], [, value]] = readMessage(pair as Buffer)
        info.set(String(name), value as Buffer)
      }
      return new HFileReader(file, cache, packing, index, info, number(TRAILER.entries))
    } catch (error) {
      throw damaged(file.name, error)
    }
  }

  /** The value of `key[from..to)`. */
  async get(key: Uint8Array, from = 0, to = key.length): Promise<Buffer | undefined> {
    const index = this.blockOf(key, from, to)
    if (index < 0) return undefined
    let block = this.last?.index === index ? this.last.block : undefined
    if (!block) {
      const name = `${this.index.offsets[index]} ${this.file.name}`
      block = await this.cache.get(
        name,
        () => this.block(index),
        ({ keys }) => keys.bytes.length + keys.length * 16,
      )
      this.last = { index, block }
    }
    const entry = block.keys.floor(key, from, to)
    return entry >= 0 && block.keys.compareTo(entry, key, from, to) === 0 ? block.values.at(entry) : undefined
  }

  /** The only block that can have a key; -1 if none can. */
  blockOf(key: Uint8Array, from = 0, to = key.length): number {
    return this.index.keys.floor(key, from, to)
  }

  get blockCount(): number {
    return this.index.keys.length
  }

  async block(index: number): Promise<Block> {
    try {
      const stored = await this.file.read(this.index.offsets[index], this.index.sizes[index])
      return readEntries(await blockBody(stored, this.packing, MAGIC.data))
    } catch (error) {
      throw damaged(this.file.name, error)
    }
  }
}

function blockBody(stored: Buffer, { codec, isSealed }: Packing, magic?: string): Promise<Buffer> {
  if (magic && stored.toString('latin1', 0, 8) !== magic)
    throw new Error('a block is not of the kind that it should be')
  const [end, plainBytes] = [stored.readUInt32BE(29), stored.readUInt32BE(12)]
  if (end > stored.length) throw new RangeError('a block is cut short')
  if (isSealed && crc32(stored.subarray(0, end)) !== stored.readUInt32BE(end))
    throw new RangeError('a block fails its checksum')
  if (plainBytes > MAX_BLOCK_BYTES) throw new RangeError(`a block holds more than ${MAX_BLOCK_BYTES} bytes`)
  return decompress(codec, stored.subarray(BLOCK_HEADER_BYTES, end), plainBytes)
}

function readEntries(body: Buffer): Block {
  let count = 0
  let end = 0
  for (; end < body.length; count++)
    end += 9 + (i32BigEndianAt(body, end) >>> 0) + (i32BigEndianAt(body, end + 4) >>> 0)
  if (count === 0 || end > body.length) throw new RangeError('a block is shorter than its entries')
  const ranges = new Int32Array(count * 4)
  const part = (i: number) => ranges.subarray(i * count, (i + 1) * count)
  const [keys, values] = [new ByteStrings(body, part(0), part(1)), new ByteStrings(body, part(2), part(3))]
  for (let i = 0, at = 0; i < count; i++) {
    keys.starts[i] = at + 10
    keys.ends[i] = at + 10 + ((body[at + 8] << 8) | body[at + 9])
    values.starts[i] = at + 8 + i32BigEndianAt(body, at)
    values.ends[i] = values.starts[i] + i32BigEndianAt(body, at + 4)
    if (keys.ends[i] > values.starts[i]) throw new RangeError('a key runs into its value')
    at = values.ends[i] + 1
  }
  return { keys, values }
}

/**
 * An entry is i64 offset, i32 size and a key. In the root a Hadoop VInt gives the key's length; in the levels
 * below, the entries follow a table of where each starts.
 */
function readLevel(body: Buffer, count: number, isRoot = true): Level {
  if (!(count >= 0 && count * 12 <= body.length)) throw new RangeError('an index has more entries than bytes for them')
  const keys = new ByteStrings(body, new Int32Array(count), new Int32Array(count))
  const level = { keys, offsets: new Float64Array(count), sizes: new Int32Array(count) }
  const source = new ByteSource(body, isRoot ? 0 : 4 * (count + 2))
  for (let i = 0; i < count; i++) {
    level.offsets[i] = source.i64BigEndian()
    level.sizes[i] = source.i32BigEndian()
    let length = isRoot ? source.u8() : body.readInt32BE(4 * i + 8) - body.readInt32BE(4 * i + 4) - 12
    if (isRoot && length > 127) length = source.raw(0x90 - length).reduce((value, byte) => value * 256 + byte)
    keys.starts[i] = source.at + 2
    keys.ends[i] = source.at + 2 + ((body[source.at] << 8) | body[source.at + 1])
    source.at += length
    if (!(keys.ends[i] <= source.at && source.at <= body.length))
      throw new RangeError('a key runs past its index entry')
  }
  return level
}

async function levelBelow(file: InputFile, packing: Packing, above: Level): Promise<Level> {
  const parts: Level[] = []
  for (let i = 0, entries = 0; i < above.keys.length; i++) {
    const body = await blockBody(await file.read(above.offsets[i], above.sizes[i]), packing)
    parts.push(readLevel(body, body.readInt32BE(0), false))
    entries += parts[i].keys.length
    if (entries * BLOCK_HEADER_BYTES > file.size) throw new RangeError('its index has more entries than it has blocks')
  }
  return {
    keys: ByteStrings.of(parts.flatMap(({ keys }) => Array.from(keys.starts, (_, i) => keys.at(i)))),
    offsets: Float64Array.from(parts.flatMap((part) => [...part.offsets])),
    sizes: Int32Array.from(parts.flatMap((part) => [...part.sizes])),
  }
}
