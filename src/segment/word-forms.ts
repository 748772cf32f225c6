// The words that people wrote, as against their stems. Prefixes, wildcards, typos and suggestions go by these.
// Each occurrence of a keyword says which of the keyword's forms it was, and one section lists every form in order.
import type { Word } from '../analysis/analyzer.js'
import { decodeInts, encodeInts } from '../bytes/packed.js'
import { ByteSink, grown } from '../bytes/sink.js'
import { sortStrings } from '../bytes/sort.js'
import { ByteSource } from '../bytes/source.js'
import { ByteStrings, ByteStringsBuilder } from '../bytes/strings.js'
import { SNAPPY, unsnappy } from '../formats/codecs.js'

/** In a pair of a slot and a position, the form's number lies above the position. */
export const POSITION_BITS = 25
export const LAST_FORM = 127
/** The width of the numbers of a keyword that has more forms than that. They mean nothing: each form stands for all. */
export const CROWDED_WIDTH = 8

/** A form is its folded spelling and, if that is not how it was written, NUL and the written one. */
export const formOf = ({ folded, written }: Word): string => (folded === written ? folded : `${folded}\0${written}`)

export const writtenOf = (form: string): string => form.slice(form.indexOf('\0') + 1)

export const foldedOf = (form: string): string => form.split('\0', 1)[0]

/** A segment's forms in the order of their bytes. For each: its keyword's row, its number there, and how many documents have it. */
export interface WordForms {
  forms: ByteStrings
  rows: Int32Array
  numbers: Int32Array
  counts: Int32Array
}

const FACTS = 3

export class WordFormsBuilder {
  private readonly forms = new ByteStringsBuilder()
  /** For each form: its keyword's row, its number there, and how many documents have it. */
  private facts: Int32Array = new Int32Array(1024)

  /** The forms of one keyword. `counts` are by their numbers. */
  add({ sink, offsets, length }: ByteStringsBuilder, row: number, counts: Int32Array): void {
    for (let i = 0; i < length; i++) {
      const at = this.forms.length * FACTS
      if (at + FACTS > this.facts.length) this.facts = grown(this.facts, 0)
      this.facts[at] = row
      this.facts[at + 1] = Math.min(i, LAST_FORM)
      this.facts[at + 2] = counts[Math.min(i, LAST_FORM)]
      this.forms.add(sink.bytes, offsets[i], offsets[i + 1])
    }
  }

  /** The three arrays, then the Snappy block of the forms, each behind its u32 length. */
  encode(): Buffer {
    const forms = this.forms.build()
    const order = sortStrings(forms)
    const [sink, text, values] = [new ByteSink(), new ByteSink(), new Int32Array(order.length)]
    for (let fact = 0; fact < FACTS; fact++) {
      for (let i = 0; i < order.length; i++) values[i] = this.facts[order[i] * FACTS + fact]
      encodeInts(values, sink)
    }
    for (let i = 0; i < order.length; i++) text.sizedBytes(forms.bytes, forms.starts[order[i]], forms.ends[order[i]])
    sink.raw(SNAPPY.compress(text.view()))
    return sink.view()
  }
}

export function decodeWordForms(bytes: Buffer): WordForms {
  const source = new ByteSource(bytes)
  const [rows, numbers, counts] = [decodeInts(source), decodeInts(source), decodeInts(source)]
  return { forms: ByteStrings.sized(unsnappy(bytes.subarray(source.at)), 0, rows.length), rows, numbers, counts }
}
