// Reads a posting list where it lies, in the bytes of its pages. ../write/postings-encoder.ts has the layout.
import { lowestBit, maskOf, unpack } from '../../bytes/packed.js'
import { grown } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { BLOCK, BLOCK_BITS, bitmapBytes, FIELD_BITS, frequencyBias, idWidthFor, isBitmap } from '../layout.js'
import { POSITION_BITS } from '../word-forms.js'

/** Bytes, and a place in them. */
export interface Packed {
  view: DataView
  bit: number
}

/** A `word_forms` cell. */
export interface FormNumbers extends Packed {
  width: number
}

/** A block's entry in the directory: the byte of its first field's width, the byte of its positions, and the byte of its header. */
const ENTRY = 3

const frequencyScratch = new Int32Array(BLOCK << FIELD_BITS)

export class Postings {
  readonly count: number
  /** Whether the ordinals are a bitmap, which `doc` cannot read. */
  readonly isBitmap: boolean
  private readonly ids: Packed
  private readonly idWidth: number
  private readonly cell: DataView
  private readonly firstBlock: number
  private readonly bias: number
  private directory: Int32Array | undefined

  /** `cell` is the place of its `frequencies` cell in `page`. `ids` is absent for a stop word, whose cell holds them. */
  constructor(
    private readonly page: Buffer,
    cell: Packed,
    ids: Packed | undefined,
    readonly documents: number,
    readonly fields: number,
  ) {
    const source = new ByteSource(page, cell.bit >>> 3)
    this.count = source.varint() | 0
    this.cell = cell.view
    this.idWidth = idWidthFor(documents)
    this.bias = frequencyBias(fields)
    this.ids = ids ?? { view: cell.view, bit: source.at * 8 }
    this.isBitmap = !ids && isBitmap(this.count, this.idWidth, documents)
    this.firstBlock =
      source.at + (ids ? 0 : this.isBitmap ? bitmapBytes(documents) : (this.count * this.idWidth + 7) >>> 3)
  }

  get blockCount(): number {
    return (this.count + BLOCK - 1) >>> BLOCK_BITS
  }

  /** No impact in the block is greater, under the segment's own mean lengths. */
  bound(block: number): number {
    return this.page[this.blocks[block * ENTRY + 2]] / 255
  }

  positionWidth(block: number): number {
    return this.page[this.blocks[block * ENTRY + 2] + 1]
  }

  /** The byte at which a block's positions start, among the keyword's. */
  positionsAt(block: number): number {
    return this.blocks[block * ENTRY + 1]
  }

  /** The bytes that it keeps in memory. */
  get bytes(): number {
    return this.cell.byteLength + (this.ids.view === this.cell ? 0 : this.ids.view.byteLength) + (this.count >>> 1)
  }

  doc(i: number): number {
    return unpack(this.ids.view, this.ids.bit + i * this.idWidth, (1 << this.idWidth) - 1)
  }

  /** The ordinals `32 * i` to `32 * i + 31` of a bitmap. */
  word(i: number): number {
    return this.ids.view.getInt32((this.ids.bit >>> 3) + i * 4, true)
  }

  /** Copies the ordinals of postings `from..to` to `docs` at `at`. Not for a bitmap. */
  copyDocs(from: number, to: number, docs: Int32Array, at: number): void {
    const { idWidth } = this
    const { view } = this.ids
    const mask = (1 << idWidth) - 1
    for (let bit = this.ids.bit + from * idWidth, end = at + to - from; at < end; at++, bit += idWidth)
      docs[at] = unpack(view, bit, mask)
  }

  readDocs(docs: Int32Array): void {
    if (!this.isBitmap) {
      this.copyDocs(0, this.count, docs, 0)
      return
    }
    for (let i = 0, next = 0; i <= this.documents >>> 5; i++) {
      for (let word = this.word(i); word !== 0; word &= word - 1) docs[next++] = i * 32 + lowestBit(word)
    }
  }

  frequency(i: number, field: number): number {
    const block = i >>> BLOCK_BITS
    let at = this.blocks[block * ENTRY]
    for (; field > 0; field--) at += 1 + ((this.blockSize(block) * this.page[at] + 7) >>> 3)
    const width = this.page[at]
    return unpack(this.cell, (at + 1) * 8 + (i & (BLOCK - 1)) * width, maskOf(width)) + this.bias
  }

  blockSize(block: number): number {
    return Math.min(BLOCK, this.count - block * BLOCK)
  }

  /** A block's frequencies, posting by posting and field by field. Valid until the next call on any list. */
  blockFrequencies(block: number): Int32Array {
    this.readFrequencies(this.blocks[block * ENTRY], this.blockSize(block))
    return frequencyScratch
  }

  /**
   * Writes the slot and position of every occurrence to `output.pairs` from `at` on, growing it as needed, and returns where they end.
   * `docs` are the postings' ordinals, or -1 for those to leave out. Each position has its form's number above it.
   */
  readOccurrences(
    docs: Int32Array,
    positions: Packed,
    forms: FormNumbers,
    output: { pairs: Int32Array },
    at: number,
  ): number {
    const { fields } = this
    let { pairs } = output
    const { view } = positions
    const source = new ByteSource(this.page, this.firstBlock)
    const formMask = maskOf(forms.width)
    let formBit = forms.bit
    for (let first = 0, blockBit = positions.bit; first < this.count; first += BLOCK) {
      const size = Math.min(BLOCK, this.count - first)
      source.at++
      const width = source.u8()
      const mask = maskOf(width)
      let bit = blockBit
      blockBit += source.varint() * 8
      source.at = this.readFrequencies(source.at, size)
      for (let i = 0; i < size; i++) {
        const doc = docs[first + i]
        for (let field = 0; field < fields; field++) {
          const frequency = frequencyScratch[i * fields + field]
          if (at + frequency * 2 > pairs.length) pairs = output.pairs = grown(pairs, at + frequency * 2)
          for (let n = 0, position = 0; n < frequency && doc >= 0; n++) {
            position += unpack(view, bit + n * width, mask)
            pairs[at++] = (doc << FIELD_BITS) | field
            pairs[at++] = position | (unpack(forms.view, formBit + n * forms.width, formMask) << POSITION_BITS)
          }
          bit += frequency * width
          formBit += frequency * forms.width
        }
      }
    }
    return at
  }

  /** Fills the scratch array, and returns where the block ends. */
  private readFrequencies(at: number, size: number): number {
    const { fields, cell, bias } = this
    for (let field = 0; field < fields; field++) {
      const width = this.page[at++]
      for (let i = 0, mask = maskOf(width); i < size; i++)
        frequencyScratch[i * fields + field] = unpack(cell, at * 8 + i * width, mask) + bias
      at += (size * width + 7) >>> 3
    }
    return at
  }

  private get blocks(): Int32Array {
    this.directory ??= this.readBlocks()
    return this.directory
  }

  private readBlocks(): Int32Array {
    const { page, fields, blockCount } = this
    const directory = new Int32Array(blockCount * ENTRY)
    const source = new ByteSource(page, this.firstBlock)
    for (let block = 0, positionsAt = 0; block < blockCount; block++) {
      directory[block * ENTRY + 2] = source.at
      directory[block * ENTRY + 1] = positionsAt
      source.at += 2
      positionsAt += source.varint()
      directory[block * ENTRY] = source.at
      // Only the last block is shorter, and nothing follows it.
      for (let field = 0; field < fields && block + 1 < blockCount; field++)
        source.at += 1 + page[source.at] * (BLOCK / 8)
    }
    return directory
  }
}
