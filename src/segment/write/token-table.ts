// Finds the tokens of UTF-8 text without making a string for each word: the text is cut into pieces,
// pieces are looked up as integers, and the analyzer sees each distinct piece once.
import type { Analyzer } from '../../analysis/analyzer.js'
import { grown } from '../../bytes/sink.js'
import { StringSet } from '../../bytes/string-set.js'
import { Pieces } from './pieces.js'
import { Vocabulary } from './vocabulary.js'

/** A slot is a piece's first twelve bytes as three integers, then its entry. */
const SLOT = 4
const SLOT_BYTES = 12
/** At 8 + n, the mask for the first n bytes of an integer. */
const MASKS = Int32Array.from({ length: SLOT_BYTES + 9 }, (_, i) => 256 ** Math.max(0, Math.min(4, i - 8)) - 1)
/** Longer pieces hardly recur. */
const MAX_REMEMBERED_BYTES = 64

const slotHash = (a: number, b: number, c: number): number =>
  Math.imul(a ^ Math.imul(b ^ Math.imul(c, 0xc2b2ae35), 0x85ebca6b) ^ (a >>> 15), 0x9e3779b1)

/** Sets bit 5 of those of four bytes that are ASCII, if `caseBits` has it. Of the bytes of pieces, only capitals lack it. */
const lowerCased = (four: number, caseBits: number): number => four | ((~four >>> 2) & caseBits)

/** Stands between the items of a list. */
export const GAP = -1

export class TokenTable {
  readonly vocabulary = new Vocabulary()
  length = 0
  /** An entry is a token or, if negative, the complement of where in here a number of tokens stands, followed by them. */
  private several: Int32Array = new Int32Array(1024)
  private severalLength = 0
  /** Pieces that are too long for a slot, and their entries. */
  private readonly long = new StringSet()
  private longEntries: Int32Array = new Int32Array(1024)
  private slots = new Int32Array(SLOT << 10)
  private shift = 22
  private used = 0
  private readonly caseBits: number
  private readonly pieces = new Pieces()

  /** `tokens` is memory to write them to. It is replaced if it is too small. */
  constructor(
    private readonly analyzer: Analyzer,
    public tokens: Int32Array,
  ) {
    this.caseBits = analyzer.locale ? 0 : 0x20202020
  }

  /** Appends the tokens of `bytes[from..to)`. Returns how many of them are not stop words. */
  add(bytes: Buffer, from: number, to: number): number {
    // No word is shorter than a byte, and most are followed by one more; "c#1" is two in three.
    const most = this.length + (to - from) + 1
    if (most > this.tokens.length) this.tokens = grown(this.tokens, most)
    const edgeCount = this.pieces.cut(bytes, from, to)
    const { tokens, caseBits } = this
    const { edges, text } = this.pieces
    const view = text.data
    let { slots, shift, length } = this
    let counted = 0
    for (let edge = 0; edge < edgeCount; edge += 2) {
      const start = edges[edge]
      const size = edges[edge + 1] - start
      let entry: number
      if (size > SLOT_BYTES) entry = this.longEntry(start, start + size)
      else {
        const a = lowerCased(view.getInt32(start, true), caseBits) & MASKS[size + 8]
        const b = lowerCased(view.getInt32(start + 4, true), caseBits) & MASKS[size + 4]
        const c = lowerCased(view.getInt32(start + 8, true), caseBits) & MASKS[size]
        const slot = (slotHash(a, b, c) >>> shift) * SLOT
        if (((slots[slot] ^ a) | (slots[slot + 1] ^ b) | (slots[slot + 2] ^ c)) === 0) entry = slots[slot + 3]
        else {
          entry = this.displacedEntry(slot, a, b, c, start, start + size)
          slots = this.slots
          shift = this.shift
        }
      }
      if (entry >= 0) {
        tokens[length++] = entry
        counted += entry & 1
      } else {
        const { several } = this
        for (let i = ~entry + 1, end = i + several[~entry]; i < end; i++) {
          tokens[length++] = several[i]
          counted += several[i] & 1
        }
      }
    }
    this.length = length
    return counted
  }

  addGap(): void {
    if (this.length === this.tokens.length) this.tokens = grown(this.tokens, this.length + 1)
    this.tokens[this.length++] = GAP
  }

  /** For a piece that is not in its `home` slot. It moves there, so that common pieces are mostly found at once. */
  private displacedEntry(home: number, a: number, b: number, c: number, start: number, end: number): number {
    const { slots } = this
    let slot = home
    while (slots[slot] !== 0 && (slots[slot] !== a || slots[slot + 1] !== b || slots[slot + 2] !== c))
      slot = (slot + SLOT) & (slots.length - 1)
    const isNew = slots[slot] === 0
    const entry = isNew ? this.entryOf(start, end) : slots[slot + 3]
    for (let i = 0; i < SLOT; i++) slots[slot + i] = slots[home + i]
    slots[home] = a
    slots[home + 1] = b
    slots[home + 2] = c
    slots[home + 3] = entry
    if (isNew && ++this.used * SLOT * 2 > slots.length) this.grow()
    return entry
  }

  private grow(): void {
    const old = this.slots
    const slots = new Int32Array(old.length * 2)
    this.shift--
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from] === 0) continue
      let slot = (slotHash(old[from], old[from + 1], old[from + 2]) >>> this.shift) * SLOT
      while (slots[slot] !== 0) slot = (slot + SLOT) & (slots.length - 1)
      for (let i = 0; i < SLOT; i++) slots[slot + i] = old[from + i]
    }
    this.slots = slots
  }

  private longEntry(start: number, end: number): number {
    if (end - start > MAX_REMEMBERED_BYTES) {
      // Its tokens are copied at once, so their room can be used again.
      const { severalLength } = this
      const entry = this.entryOf(start, end)
      this.severalLength = severalLength
      return entry
    }
    const known = this.long.length
    const number = this.long.add(this.pieces.text.bytes, start, end)
    if (number === this.longEntries.length) this.longEntries = grown(this.longEntries, 0)
    if (number === known) this.longEntries[number] = this.entryOf(start, end)
    return this.longEntries[number]
  }

  private entryOf(start: number, end: number): number {
    const words = this.analyzer.words(this.pieces.text.bytes.toString(undefined, start, end))
    if (words.length === 1) return this.vocabulary.tokenOf(words[0])
    const at = this.severalLength
    this.severalLength += 1 + words.length
    if (this.severalLength > this.several.length) this.several = grown(this.several, this.severalLength)
    this.several[at] = words.length
    for (let i = 0; i < words.length; i++) this.several[at + 1 + i] = this.vocabulary.tokenOf(words[i])
    return ~at
  }
}
