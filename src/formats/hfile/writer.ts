import { crc32 } from 'node:zlib'
import { ByteSink, copyBytes } from '../../bytes/sink.js'
import { compareBytes, compareWords } from '../../bytes/strings.js'
import { Spool } from '../../storage/spool.js'
import { GZIP_FAST } from '../codecs.js'
import {
  BLOCK_HEADER_BYTES,
  BYTES_PER_CHECKSUM,
  CODEC,
  KEY_SUFFIX,
  MAGIC,
  SEAL,
  SEAL_AT,
  TRAILER,
  TRAILER_BYTES,
  TRAILER_CRC_AT,
  trailerCrc,
  writeMessage,
} from './layout.js'

/** A lookup inflates one block, and each block costs the writer a call into zlib. */
const BLOCK_BYTES = 16_000
const COMPARATOR = 'org.apache.hudi.io.storage.HoodieHBaseKVComparator'

const ENTRY_HEADER_BYTES = 10

export const compressBlocks = (blocks: Uint8Array[]): Uint8Array[] => blocks.map(GZIP_FAST.compress)

/** Writes an HFile with one index level. */
export class HFileWriter {
  entryCount = 0
  private readonly spool = new Spool()
  private readonly block = new ByteSink(BLOCK_BYTES * 2)
  private readonly index = new ByteSink()
  private firstKey = Buffer.alloc(0)
  /** The last key lies in `block`, which keeps its bytes until the next entry overwrites them. */
  private keyStart = 0
  private keyEnd = 0
  private blockCount = 0
  private lastBlock = -1
  private plainBytes = 0
  private keyBytes = 0
  private valueBytes = 0
  /** Full blocks, for a caller that has them compressed. It takes them out, and gives them to `addBlocks` in order. */
  readonly waiting: Buffer[] = []

  constructor(private readonly keepsBlocks = false) {}

  /** Keys must ascend by unsigned bytes. */
  add(key: Uint8Array, keyFrom: number, keyTo: number, value: Uint8Array, from = 0, to = value.length): void {
    const { block } = this
    const keyLength = keyTo - keyFrom
    // A block's first key overwrites the one before it.
    let order = block.length === 0 ? compareBytes(key, keyFrom, keyTo, block.bytes, this.keyStart, this.keyEnd) : 0
    const at = block.skip(ENTRY_HEADER_BYTES + keyLength + KEY_SUFFIX.length + to - from + 1)
    const { bytes, data } = block
    const [keyStart, keyEnd] = [at + ENTRY_HEADER_BYTES, at + ENTRY_HEADER_BYTES + keyLength]
    data.setInt32(at, keyLength + 2 + KEY_SUFFIX.length)
    data.setInt32(at + 4, to - from)
    data.setUint16(at + 8, keyLength)
    copyBytes(key, keyFrom, keyTo, bytes, keyStart)
    copyBytes(KEY_SUFFIX, 0, KEY_SUFFIX.length, bytes, keyEnd)
    copyBytes(value, from, to, bytes, keyEnd + KEY_SUFFIX.length)
    bytes[block.length - 1] = 0
    if (at > 0) order = compareWords(data, keyStart, keyEnd, data, this.keyStart, this.keyEnd)
    if (this.entryCount++ === 0) this.firstKey = Buffer.from(key.subarray(keyFrom, keyTo))
    else if (order <= 0) throw new Error('The keys of an HFile must ascend')
    this.keyStart = keyStart
    this.keyEnd = keyEnd
    this.keyBytes += keyLength
    this.valueBytes += to - from
    if (block.length >= BLOCK_BYTES) this.endBlock()
  }

  /** `stored` is what `compressBlocks` has made of them. */
  addBlocks(blocks: Buffer[], stored: Uint8Array[]): void {
    for (const [i, block] of blocks.entries()) this.addBlock(block, stored[i])
  }

  /** The whole file, for the caller to copy and clear. */
  finish(schemaJson: string): Spool {
    for (const block of this.waiting) this.addBlock(block)
    if (this.block.length > 0) this.addBlock(this.block.view())
    const { spool, entryCount } = this
    const indexOffset = this.writeBlock(MAGIC.root, this.index.view())
    this.writeBlock(MAGIC.root, Buffer.alloc(0))
    const fileInfoOffset = this.writeBlock(MAGIC.fileInfo, this.fileInfo(schemaJson))
    const message = writeMessage([
      [TRAILER.fileInfoOffset, fileInfoOffset],
      [TRAILER.indexOffset, indexOffset],
      [TRAILER.indexBytes, this.index.length],
      [TRAILER.plainBytes, this.plainBytes],
      [TRAILER.indexEntries, this.blockCount],
      [TRAILER.metaEntries, 0],
      [TRAILER.entries, entryCount],
      [TRAILER.indexLevels, 1],
      [TRAILER.firstBlock, entryCount > 0 ? 0 : -1],
      [TRAILER.lastBlock, this.lastBlock],
      [TRAILER.comparator, Buffer.from(COMPARATOR)],
      [TRAILER.codec, CODEC.gzip],
    ])
    const trailer = Buffer.concat([delimited(MAGIC.trailer, message)], TRAILER_BYTES)
    trailer.writeUInt32BE(0x03000003, TRAILER_BYTES - 4)
    SEAL.copy(trailer, SEAL_AT)
    trailer.writeUInt32BE(trailerCrc(trailer), TRAILER_CRC_AT)
    spool.write(trailer)
    return spool
  }

  private fileInfo(schemaJson: string): Buffer {
    const i32 = (value: number) => Buffer.from([value >>> 24, value >>> 16, value >>> 8, value])
    const entries = Math.max(1, this.entryCount)
    const { bytes } = this.block
    const pairs = {
      KEY_VALUE_VERSION: i32(1),
      MAX_MEMSTORE_TS_KEY: Buffer.alloc(8),
      'hfile.AVG_KEY_LEN': i32(this.keyBytes / entries),
      'hfile.AVG_VALUE_LEN': i32(this.valueBytes / entries),
      'hfile.CREATE_TIME_TS': Buffer.alloc(8),
      ...(this.entryCount > 0 && {
        'hfile.LASTKEY': bytes.subarray(this.keyStart - 2, this.keyEnd + KEY_SUFFIX.length),
      }),
      maxRecordKey: bytes.subarray(this.keyStart, this.keyEnd),
      minRecordKey: this.firstKey,
      schema: Buffer.from(schemaJson),
    }
    const pair = (name: string, value: Buffer) =>
      writeMessage([
        [1, Buffer.from(name)],
        [2, value],
      ])
    return delimited('PBUF', writeMessage(Object.entries(pairs).map(([name, value]) => [1, pair(name, value)])))
  }

  private endBlock(): void {
    if (this.keepsBlocks) this.waiting.push(Buffer.from(this.block.view()))
    else this.addBlock(this.block.view())
    this.block.length = 0
  }

  private addBlock(block: Buffer, stored?: Uint8Array): void {
    const { index } = this
    this.lastBlock = this.writeBlock(MAGIC.data, block, this.lastBlock, stored)
    this.blockCount++
    const keyLength = block.readInt32BE(0)
    index.i64BigEndian(this.lastBlock)
    index.i32BigEndian(this.spool.size - this.lastBlock)
    // Hadoop's VInt: above 127, a byte that counts the bytes to follow.
    index.raw(
      Uint8Array.from(
        keyLength < 128 ? [keyLength] : keyLength < 256 ? [0x8f, keyLength] : [0x8e, keyLength >>> 8, keyLength],
      ),
    )
    index.raw(block, 8, 8 + keyLength)
  }

  private writeBlock(magic: string, body: Buffer, previous = -1, stored = GZIP_FAST.compress(body)): number {
    const offset = this.spool.size
    const sink = this.spool.tail
    const checksumBytes = 4 * Math.ceil((BLOCK_HEADER_BYTES + stored.length) / BYTES_PER_CHECKSUM)
    const start = sink.length
    sink.text(magic)
    sink.i32BigEndian(stored.length + checksumBytes)
    sink.i32BigEndian(body.length)
    sink.i64BigEndian(previous)
    sink.u8(0)
    sink.i32BigEndian(BYTES_PER_CHECKSUM)
    sink.i32BigEndian(BLOCK_HEADER_BYTES + stored.length)
    sink.raw(stored)
    sink.i32BigEndian(crc32(sink.view().subarray(start)) | 0)
    this.spool.write(Buffer.alloc(checksumBytes - 4))
    this.plainBytes += BLOCK_HEADER_BYTES + body.length
    return offset
  }
}

function delimited(magic: string, message: Buffer): Buffer {
  const sink = new ByteSink()
  sink.text(magic)
  sink.varint(message.length)
  sink.raw(message)
  return sink.view()
}
