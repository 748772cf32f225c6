// Reads a segment's ids. ids.ts has the layout.
import { ByteStrings } from '../bytes/strings.js'
import type { BlockCache } from '../storage/cache.js'
import { decodeIds, type IdPieces, idAfter } from './ids.js'
import { PIECE_BITS, type SegmentInfo } from './layout.js'

/** Pieces are cached this many together, once single ones among them have been read so often that that is no dearer. */
const GROUP = 32
const READS_TO_KEEP = 6

export class IdReader {
  private readonly pieceCount: number
  /** By group, the reads of single pieces since it was last cached. */
  private readonly reads: Uint8Array

  constructor(
    private readonly info: SegmentInfo,
    readonly pieces: () => Promise<IdPieces>,
    private readonly read: (offset: number, length: number, decode: (bytes: Buffer) => Buffer) => Promise<Buffer>,
    private readonly cache: BlockCache,
  ) {
    this.pieceCount = Math.ceil(info.documents / 2 ** PIECE_BITS)
    this.reads = new Uint8Array(Math.ceil(this.pieceCount / GROUP))
  }

  /** The ids of the pieces `from..to`; by default all. */
  async all(from = 0, to = this.pieceCount): Promise<ByteStrings> {
    const count = Math.min(to << PIECE_BITS, this.info.documents) - (from << PIECE_BITS)
    return ByteStrings.sized(await this.text(await this.pieces(), from, to), 0, count)
  }

  async at(ordinal: number): Promise<string> {
    const pieces = await this.pieces()
    const piece = ordinal >>> PIECE_BITS
    const before = ordinal - (piece << PIECE_BITS)
    const group = Math.floor(piece / GROUP)
    const first = group * GROUP
    const key = `ids ${group} ${this.info.fileId}`
    let kept = this.cache.peek<Buffer>(key)
    if (!kept) {
      if (++this.reads[group] < READS_TO_KEEP) return idAfter(await this.text(pieces, piece, piece + 1), 0, before)
      this.reads[group] = 0
      kept = await this.text(pieces, first, Math.min(first + GROUP, this.pieceCount))
      this.cache.set(key, kept, kept.length)
    }
    return idAfter(kept, pieces.plain.at(piece) - pieces.plain.at(first), before)
  }

  private text(pieces: IdPieces, from: number, to: number): Promise<Buffer> {
    const { stored } = pieces
    const decode = (bytes: Buffer) => decodeIds(bytes, pieces, from, to)
    return this.read(this.info.idsAt + stored.at(from), stored.at(to) - stored.at(from), decode)
  }
}
