// A segment's ids are the dictionary page of `document_ids`. The page is one Snappy block made of pieces that were compressed
// apart, so that any reader can take it whole and a search can take one piece.
import { crc32 } from 'node:zlib'
import { encodeInts, PackedInts } from '../bytes/packed.js'
import { ByteSink, partOf, u32At } from '../bytes/sink.js'
import { ByteSource } from '../bytes/source.js'
import type { ByteStrings } from '../bytes/strings.js'
import { snappyElements, unsnappy } from '../formats/codecs.js'
import { PIECE_BITS } from './layout.js'

const PIECE = 1 << PIECE_BITS

/** Piece `i` is bytes `stored[i]..stored[i + 1]` of the pieces, and `plain[i]..plain[i + 1]` once decompressed. */
export interface IdPieces {
  stored: PackedInts
  plain: PackedInts
  crcs: PackedInts
}

export interface EncodedIds {
  /** The Snappy block, whose pieces start at `piecesAt`. */
  page: Buffer
  piecesAt: number
  plainBytes: number
  directory: Buffer
}

export function encodeIds(ids: ByteStrings): EncodedIds {
  const count = Math.ceil(ids.length / PIECE)
  const stored = new Int32Array(count + 1)
  const plain = new Int32Array(count + 1)
  const crcs = new Int32Array(count)
  const [piece, pieces, directory] = [new ByteSink(), new ByteSink(), new ByteSink()]
  for (let i = 0; i < count; i++) {
    piece.length = 0
    for (let id = i * PIECE; id < Math.min(ids.length, (i + 1) * PIECE); id++) {
      piece.sizedBytes(ids.bytes, ids.starts[id], ids.ends[id])
    }
    pieces.raw(snappyElements(piece.view()))
    stored[i + 1] = pieces.length
    plain[i + 1] = plain[i] + piece.length
    crcs[i] = crc32(piece.view())
  }
  for (const values of [stored, plain, crcs]) encodeInts(values, directory)
  const page = snappyBlock(plain[count], pieces.view())
  return { page, piecesAt: page.length - pieces.length, plainBytes: plain[count], directory: directory.view() }
}

export function decodeIdPieces(directory: Buffer): IdPieces {
  const source = new ByteSource(directory)
  return { stored: new PackedInts(source), plain: new PackedInts(source), crcs: new PackedInts(source) }
}

/** The ids in `bytes`, which are the pieces `from..to`, each behind its u32 length. */
export function decodeIds(bytes: Buffer, { plain, crcs }: IdPieces, from: number, to: number): Buffer {
  const start = plain.at(from)
  const text = unsnappy(snappyBlock(plain.at(to) - start, bytes))
  for (let i = from; i < to; i++) {
    if ((crc32(partOf(text, plain.at(i) - start, plain.at(i + 1) - start)) | 0) !== crcs.at(i))
      throw new RangeError('its ids fail their checksum')
  }
  return text
}

/** Among decoded ids, the one that follows `count` others from `at`. */
export function idAfter(ids: Buffer, at: number, count: number): string {
  for (; count > 0; count--) at += 4 + u32At(ids, at)
  return new ByteSource(ids, at).sizedText()
}

function snappyBlock(plainBytes: number, elements: Buffer): Buffer {
  const sink = new ByteSink(elements.length + 8)
  sink.varint(plainBytes)
  sink.raw(elements)
  return sink.view()
}
