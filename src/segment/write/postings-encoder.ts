// Packs one keyword's occurrences into its `frequencies` and `positions` cells.
//
// `frequencies`: varint number of documents; for a stop word, their ordinals (packed, or a bitmap); then for each block of 32 postings
//   u8 bound on its impacts (in 255ths), u8 width of its positions, varint bytes of its positions,
//   and for each field, u8 width and the packed frequencies.
// `positions`: each block's positions, packed and ending on a whole byte. They go posting by posting and field by field, each
//   as its distance from the one before in that field.
// `word_forms`: empty if the keyword has one form; else u8 width, and the packed number of each occurrence's form, in that same order.
import { bitWidth, pack, widthOf } from '../../bytes/packed.js'
import { ByteSink } from '../../bytes/sink.js'
import { fieldWeight, impact, meanLength } from '../bm25.js'
import { BLOCK, bitmapBytes, FIELD_BITS, FIELD_MASK, frequencyBias, idWidthFor, isBitmap } from '../layout.js'
import { CROWDED_WIDTH, LAST_FORM, POSITION_BITS } from '../word-forms.js'

const POSITION_MASK = (1 << POSITION_BITS) - 1

export class PostingsEncoder {
  /** Of the keyword last encoded: its documents, and its `positions` cell. */
  count = 0
  docs: Int32Array = new Int32Array(1024)
  readonly positions = new ByteSink()
  /** Its `word_forms` cell, and by form, how many documents have it. */
  readonly forms = new ByteSink()
  readonly formCounts = new Int32Array(LAST_FORM + 1)
  private readonly lastDocs = new Int32Array(LAST_FORM + 1)
  /** By field, the sum of the documents' lengths. */
  readonly lengths: number[]
  private readonly blocks = new ByteSink()
  private readonly weights: Float32Array
  private readonly frequencies: Int32Array
  private deltas: Int32Array = new Int32Array(1024)
  /** An entry is a field of a posting that has the keyword. For each, its first occurrence. */
  private starts: Int32Array = new Int32Array(1024)
  private readonly fields: number
  private readonly documents: number

  constructor(lengths: Int32Array, boosts: number[]) {
    const fields = boosts.length
    this.fields = fields
    this.documents = lengths.length / fields
    this.frequencies = new Int32Array(fields * BLOCK)
    this.lengths = boosts.map(() => 0)
    for (let i = 0; i < lengths.length; i++) this.lengths[i % fields] += lengths[i]
    const means = this.lengths.map((total) => meanLength(total, this.documents))
    this.weights = new Float32Array(lengths.length)
    for (let i = 0; i < lengths.length; i++)
      this.weights[i] = fieldWeight(boosts[i % fields], lengths[i], means[i % fields])
  }

  /** `pairs[from..to)` are slots and positions, in ascending order. */
  encode(pairs: Int32Array, from: number, to: number, formCount: number): void {
    const occurrences = (to - from) >>> 1
    if (occurrences >= this.starts.length) {
      const length = Math.max(occurrences + 1, this.starts.length * 2)
      this.docs = new Int32Array(length)
      this.deltas = new Int32Array(length)
      this.starts = new Int32Array(length)
    }
    this.count = this.blocks.length = this.positions.length = this.forms.length = 0
    const entries = this.findEntries(pairs, from, occurrences)
    for (let entry = 0; entry < entries; ) entry = this.encodeBlock(pairs, from, entry, entries)
    this.formCounts[0] = this.count
    if (formCount > 1) this.encodeForms(pairs, from, to, formCount - 1)
  }

  /** Appends the `frequencies` cell of the keyword last encoded. */
  writeFrequencies(sink: ByteSink, isStopWord: boolean): void {
    const { count, docs, documents } = this
    sink.varint(count)
    if (isStopWord && isBitmap(count, idWidthFor(documents), documents)) {
      const at = sink.skip(bitmapBytes(documents))
      const bytes = sink.bytes.fill(0, at, sink.length)
      for (let i = 0; i < count; i++) bytes[at + (docs[i] >>> 3)] |= 1 << (docs[i] & 7)
    } else if (isStopWord) pack(docs, 0, count, idWidthFor(documents), sink)
    sink.raw(this.blocks.bytes, 0, this.blocks.length)
  }

  private encodeForms(pairs: Int32Array, from: number, to: number, last: number): void {
    const { deltas: numbers, formCounts, lastDocs } = this
    for (let form = 0; form <= Math.min(last, LAST_FORM); form++) {
      formCounts[form] = 0
      lastDocs[form] = -1
    }
    for (let at = from, i = 0; at < to; at += 2) {
      const doc = pairs[at] >>> FIELD_BITS
      const form = pairs[at + 1] >>> POSITION_BITS
      numbers[i++] = form
      formCounts[form] += Number(lastDocs[form] !== doc)
      lastDocs[form] = doc
    }
    const width = Math.min(bitWidth(last), CROWDED_WIDTH)
    if (width === CROWDED_WIDTH) formCounts.fill(this.count)
    this.forms.u8(width)
    pack(numbers, 0, (to - from) >>> 1, width, this.forms)
  }

  /** Fills `deltas` and `starts`, and returns the number of entries. It has no branch on the data, which would be mispredicted. */
  private findEntries(pairs: Int32Array, from: number, occurrences: number): number {
    const { deltas, starts } = this
    let entries = 0
    for (let i = 0, lastSlot = -1, last = 0; i < occurrences; i++) {
      const slot = pairs[from + i * 2]
      const position = pairs[from + i * 2 + 1] & POSITION_MASK
      const isNew = Number(slot !== lastSlot)
      starts[entries] = i
      entries += isNew
      deltas[i] = position - (last & (isNew - 1))
      lastSlot = slot
      last = position
    }
    starts[entries] = occurrences
    return entries
  }

  /** Takes entries from `first` on, and returns the first that it leaves. */
  private encodeBlock(pairs: Int32Array, from: number, first: number, entries: number): number {
    const { docs, deltas, starts, frequencies, weights, fields, blocks, positions, count } = this
    const bias = frequencyBias(fields)
    if (fields > 1) frequencies.fill(0)
    let postings = 0
    let best = 0
    let entry = first
    for (let lastDoc = -1, weighted = 0; entry < entries; entry++) {
      const slot = pairs[from + starts[entry] * 2]
      const doc = slot >>> FIELD_BITS
      const field = slot & FIELD_MASK
      if (doc !== lastDoc) {
        if (postings === BLOCK) break
        docs[count + postings++] = doc
        lastDoc = doc
        weighted = 0
      }
      const frequency = starts[entry + 1] - starts[entry]
      frequencies[field * BLOCK + postings - 1] = frequency - bias
      weighted += frequency * weights[doc * fields + field]
      if (weighted > best) best = weighted
    }
    this.count += postings

    const positionsBefore = positions.length
    const width = widthOf(deltas, starts[first], starts[entry])
    pack(deltas, starts[first], starts[entry], width, positions)
    blocks.u8(Math.ceil(impact(best) * 255))
    blocks.u8(width)
    blocks.varint(positions.length - positionsBefore)
    for (let start = 0; start < frequencies.length; start += BLOCK) {
      const frequencyWidth = widthOf(frequencies, start, start + postings)
      blocks.u8(frequencyWidth)
      pack(frequencies, start, start + postings, frequencyWidth, blocks)
    }
    return entry
  }
}
