// Cuts UTF-8 text into pieces at places that no word spans. Most pieces are one word.
import { CUT, cutAt, WORD_BYTES } from '../../analysis/tokenizer.js'
import { ByteSink } from '../../bytes/sink.js'

/** Text is cut this many bytes at a time. */
const STRIDE = 32
const [PLUS, HASH] = Buffer.from('+#')

/** By two bytes: a bit for each that can be part of a piece. */
const IN_PIECE = pairTable((byte) => byte > 127 || WORD_BYTES.test(String.fromCharCode(byte)))
/** By code point, for those of three bytes that have been met. */
const cuts = new Uint8Array(1 << 16)

function pairTable(test: (byte: number) => boolean): Uint8Array {
  const table = new Uint8Array(1 << 16)
  const low = Uint8Array.from({ length: 256 }, (_, byte) => Number(test(byte)))
  const rows = [low, low.map((bit) => bit | 2)]
  for (let high = 0; high < 256; high++) table.set(rows[low[high]], high << 8)
  return table
}

export class Pieces {
  /** The text that was cut last, followed by zeros. */
  readonly text = new ByteSink()
  /** Where each of its pieces starts and ends. */
  edges = new Int32Array(0)
  private spare = new Int32Array(0)

  /** Returns the number of edges. A branch at the end of each word would be mispredicted, so edges are found as bits. */
  cut(bytes: Buffer, from: number, to: number): number {
    const { text } = this
    const size = to - from
    text.length = 0
    text.raw(bytes, from, to)
    text.reserve(STRIDE)
    if (size + 2 > this.edges.length) this.edges = new Int32Array(size * 2 + 2)
    const { edges } = this
    const view = text.data
    for (let i = 0; i < STRIDE; i += 4) view.setInt32(size + i, 0)
    let count = 0
    // The top bit of a byte of this is set once a byte of the text has its top three set.
    let wide = 0
    for (let at = 0, carry = 0; at <= size; at += STRIDE) {
      let bits = 0
      for (let i = 0; i < STRIDE; i += 4) {
        const four = view.getInt32(at + i, true)
        bits |= (IN_PIECE[four & 0xffff] | (IN_PIECE[four >>> 16] << 2)) << i
        wide |= four & (four << 1) & (four << 2)
      }
      for (let changes = bits ^ ((bits << 1) | carry); changes !== 0; ) {
        const rest = changes & ((changes - 1) | 0)
        edges[count++] = at + 31 - Math.clz32(changes ^ rest)
        changes = rest
      }
      carry = bits >>> 31
    }
    return (wide & 0x80808080) === 0 ? count : this.cutWide(count)
  }

  /** Cuts the pieces further at characters of three bytes, or a sentence of an unspaced script would be one. */
  private cutWide(count: number): number {
    if (this.spare.length < this.edges.length) this.spare = new Int32Array(this.edges.length)
    const { edges: whole, spare: edges } = this
    const { bytes } = this.text
    let kept = 0
    for (let edge = 0; edge < count; edge += 2) {
      let start = whole[edge]
      const end = whole[edge + 1]
      for (let at = start; at < end - 2; at++) {
        if (bytes[at] >>> 4 !== 0xe) continue
        const cut = cutOfWide(bytes, at)
        if (cut === CUT.never || (cut === CUT.before && (bytes[at - 1] === PLUS || bytes[at - 1] === HASH))) continue
        edges[kept] = start
        edges[kept + 1] = at
        if (at > start) kept += 2
        start = cut === CUT.out ? at + 3 : at
        at += 2
      }
      edges[kept] = start
      edges[kept + 1] = end
      if (end > start) kept += 2
    }
    this.edges = edges
    this.spare = whole
    return kept
  }
}

function cutOfWide(bytes: Buffer, at: number): number {
  const second = bytes[at + 1] ^ 0x80
  const third = bytes[at + 2] ^ 0x80
  const point = ((bytes[at] & 15) << 12) | (second << 6) | third
  // Bytes that are not UTF-8 are left to the decoder.
  if ((second | third) > 63 || point < 0x800) return CUT.never
  cuts[point] ||= cutAt(String.fromCharCode(point))
  return cuts[point]
}
