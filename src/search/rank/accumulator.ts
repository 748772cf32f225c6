import { emptyBits, lowestBit, maskOf, popcount, setBit, unpack } from '../../bytes/packed.js'
import { grown } from '../../bytes/sink.js'
import { fieldWeight, impact } from '../../segment/bm25.js'
import { BLOCK, BLOCK_BITS } from '../../segment/layout.js'
import type { FormNumbers, Postings } from '../../segment/read/postings.js'
import { CROWDED_WIDTH } from '../../segment/word-forms.js'
import { DocList } from './doc-list.js'
import { type Norms, ScoredList } from './scored-list.js'

let ordinals: Int32Array = new Int32Array(1024)
/** One that is empty again, since making one for a large segment costs more than filling it. */
let spare: Accumulator | undefined

/** Sums the frequencies of several words by document and field, so that they score as one word. */
export class Accumulator {
  private readonly frequencies: Float32Array
  /** A bit for each document, and one for each word of those, so that a rare keyword costs little in a large segment. */
  private readonly touched: Int32Array
  private readonly touchedWords: Int32Array

  private constructor(
    private readonly documents: number,
    private readonly fields: number,
  ) {
    this.frequencies = new Float32Array(documents * fields)
    this.touched = emptyBits(documents)
    this.touchedWords = emptyBits(this.touched.length)
  }

  /** End with `take`. */
  static begin(documents: number, fields: number): Accumulator {
    const known = spare?.documents === documents && spare.fields === fields ? spare : undefined
    spare = undefined
    return known ?? new Accumulator(documents, fields)
  }

  /**
   * Adds a keyword's occurrences; with `forms`, each at the share of its form. Shares are powers of two, so the sums do not depend
   * on their order. `only` is the one field that counts, or -1.
   */
  add(postings: Postings, only: number, forms?: { numbers: FormNumbers; shares: Float32Array }): void {
    const { frequencies, touched, fields } = this
    if (postings.count > ordinals.length) ordinals = grown(ordinals, postings.count)
    const docs = ordinals
    postings.readDocs(docs)
    const width = forms?.numbers.width === CROWDED_WIDTH ? 0 : (forms?.numbers.width ?? 0)
    const uniform = forms ? forms.shares.reduce((a, b) => Math.max(a, b)) : 1
    const mask = maskOf(width)
    let bit = forms?.numbers.bit ?? 0
    for (let first = 0; first < postings.count; first += BLOCK) {
      const stored = postings.blockFrequencies(first >>> BLOCK_BITS)
      for (let i = 0, size = postings.blockSize(first >>> BLOCK_BITS); i < size; i++) {
        const doc = docs[first + i]
        for (let field = 0; field < fields; field++) {
          const count = stored[i * fields + field]
          let frequency = width === 0 ? count * uniform : 0
          for (let n = 0; forms && width > 0 && n < count; n++, bit += width)
            frequency += forms.shares[unpack(forms.numbers.view, bit, mask)]
          if (frequency === 0 || (only >= 0 && only !== field)) continue
          frequencies[doc * fields + field] += frequency
          setBit(touched, doc)
          setBit(this.touchedWords, doc >>> 5)
        }
      }
    }
  }

  /** The live documents that have any of the words; undefined if there is none. */
  take(norms: Norms): ScoredList | undefined {
    const { frequencies, touched, fields } = this
    const { lengths, boosts, means, deletions } = norms
    const words = this.takeWords()
    let count = 0
    for (const i of words) count += popcount(deletions ? touched[i] & ~deletions.bits[i] : touched[i])
    const [docs, impacts] = [new Int32Array(count), new Float32Array(count)]
    let next = 0
    for (const i of words) {
      for (let word = touched[i]; word !== 0; word &= word - 1) {
        const doc = i * 32 + lowestBit(word)
        let weighted = 0
        for (let field = 0, at = doc * fields; field < fields; field++, at++) {
          weighted += frequencies[at] * fieldWeight(boosts[field], lengths.at(at), means[field])
          frequencies[at] = 0
        }
        if (deletions && (deletions.bits[i] & word & -word) !== 0) continue
        docs[next] = doc
        impacts[next++] = impact(weighted)
      }
      touched[i] = 0
    }
    spare = this
    return count > 0 ? ScoredList.of(DocList.of(docs, this.documents), impacts, norms) : undefined
  }

  /** The indices of the words of `touched` that are not 0, ascending. */
  private takeWords(): number[] {
    const { touchedWords } = this
    const words: number[] = []
    for (let i = 0; i < touchedWords.length; i++) {
      for (let bits = touchedWords[i]; bits !== 0; bits &= bits - 1) words.push(i * 32 + lowestBit(bits))
      touchedWords[i] = 0
    }
    return words
  }
}
