// Reads a segment's ids. ../ids.ts has the layout.
import { ByteStrings, compareText } from '../../bytes/strings.js'
import { getOrSet } from '../../collections.js'
import type { BlockCache } from '../../storage/cache.js'
import { decodeIds, type IdPieces, idAfter } from '../ids.js'
import { PIECE_BITS, type SegmentInfo } from '../layout.js'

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
    private readonly read: <T>(offset: number, length: number, decode: (bytes: Buffer) => T) => Promise<T>,
    private readonly cache: BlockCache,
  ) {
    this.pieceCount = Math.ceil(info.documents / 2 ** PIECE_BITS)
    this.reads = new Uint8Array(Math.ceil(this.pieceCount / GROUP))
  }

  /** The ids of the pieces `from..to`; by default all. */
  async all(from = 0, to = this.pieceCount): Promise<ByteStrings> {
    return this.strings(await this.text(await this.pieces(), from, to), from, to)
  }

  /** For each of some sorted keys, the ordinal in `from..to` that has it, or -1. It decodes only the pieces that it looks at. */
  async find(keys: ByteStrings, from: number, to: number): Promise<Int32Array> {
    const ordinals = new Int32Array(keys.length).fill(-1)
    if (from === to) return ordinals
    const pieces = await this.pieces()
    const { stored } = pieces
    const start = stored.at(from >>> PIECE_BITS)
    return this.read(this.info.idsAt + start, stored.at(((to - 1) >>> PIECE_BITS) + 1) - start, (bytes) => {
      const decoded = new Map<number, ByteStrings>()
      const decode = (piece: number) => {
        const part = bytes.subarray(stored.at(piece) - start, stored.at(piece + 1) - start)
        return this.strings(decodeIds(part, pieces, piece, piece + 1), piece, piece + 1)
      }
      const compare = (ordinal: number, key: number) => {
        const piece = ordinal >>> PIECE_BITS
        return getOrSet(decoded, piece, () => decode(piece)).compare(ordinal - (piece << PIECE_BITS), keys, key)
      }
      // Each step of the search shares the keys out between the two halves.
      const search = (low: number, high: number, firstKey: number, endKey: number) => {
        if (low === high || firstKey === endKey) return
        const middle = (low + high) >>> 1
        let split = firstKey
        while (split < endKey && compare(middle, split) > 0) split++
        const isFound = split < endKey && compare(middle, split) === 0
        if (isFound) ordinals[split] = middle
        search(low, middle, firstKey, split)
        search(middle + 1, high, split + Number(isFound), endKey)
      }
      search(from, to, 0, keys.length)
      return ordinals
    })
  }

  /** Like `find` for one id. It reads only the pieces that it looks at, where `find` reads the whole range at once. */
  async ordinalOf(id: string, from: number, to: number): Promise<number> {
    let low = from
    for (let high = to; low < high; ) {
      const middle = (low + high) >>> 1
      if (compareText(await this.at(middle), id) < 0) low = middle + 1
      else high = middle
    }
    return low < to && (await this.at(low)) === id ? low : -1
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

  private strings(text: Buffer, from: number, to: number): ByteStrings {
    return ByteStrings.sized(text, 0, Math.min(to << PIECE_BITS, this.info.documents) - (from << PIECE_BITS))
  }

  private text(pieces: IdPieces, from: number, to: number): Promise<Buffer> {
    const { stored } = pieces
    const decode = (bytes: Buffer) => decodeIds(bytes, pieces, from, to)
    return this.read(this.info.idsAt + stored.at(from), stored.at(to) - stored.at(from), decode)
  }
}
