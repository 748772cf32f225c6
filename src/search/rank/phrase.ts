import { unpack } from '../../bytes/packed.js'
import { fieldWeight, impact } from '../../segment/bm25.js'
import type { Positions } from './positions.js'
import type { Norms, ScoredList } from './scored-list.js'

export interface PhraseTerm {
  list: ScoredList
  positions: Positions
  /** Its place in the phrase. */
  offset: number
}

export interface Phrase {
  /** The rarest first. */
  terms: PhraseTerm[]
  slop: number
  /** The only field that counts, or -1. */
  field: number
}

/** Where the phrase could still begin. */
let starts = new Int32Array(256)

/** The impact of a phrase in a document that has all its words, or 0 if they never stand together. */
export function phraseImpact(phrase: Phrase, doc: number, { lengths, boosts, means }: Norms): number {
  let weighted = 0
  for (let field = 0; field < boosts.length; field++) {
    if (phrase.field >= 0 && phrase.field !== field) continue
    const frequency = phrase.slop === 0 ? exactFrequency(phrase.terms, doc, field) : sloppyFrequency(phrase, doc, field)
    if (frequency > 0)
      weighted += frequency * fieldWeight(boosts[field], lengths.at(doc * boosts.length + field), means[field])
  }
  return weighted > 0 ? impact(weighted) : 0
}

function exactFrequency(terms: PhraseTerm[], doc: number, field: number): number {
  let size = 0
  for (let t = 0; t < terms.length; t++) {
    const { list, positions, offset } = terms[t]
    positions.seek(list.docs.indexOf(doc), field)
    const { view, width, mask, frequency } = positions
    let { bit } = positions
    let start = -offset
    if (t === 0) {
      if (frequency > starts.length) starts = new Int32Array(frequency * 2)
      for (; size < frequency; size++, bit += width) {
        start += unpack(view, bit, mask)
        starts[size] = start
      }
    } else {
      const candidates = starts
      let kept = 0
      for (let n = 0, c = 0; n < frequency && c < size; n++, bit += width) {
        start += unpack(view, bit, mask)
        while (c < size && candidates[c] < start) c++
        if (c < size && candidates[c] === start) candidates[kept++] = candidates[c++]
      }
      size = kept
    }
    if (size === 0) break
  }
  return size
}

/** A looser match counts for less. Together they count for no more than the rarest word, whose impact then bounds the phrase's. */
function sloppyFrequency({ terms, slop }: Phrase, doc: number, field: number): number {
  const byOffset: number[][] = new Array(terms.length)
  let most = Infinity
  for (const { list, positions, offset } of terms) {
    positions.seek(list.docs.indexOf(doc), field)
    const { view, width, mask, frequency, bit } = positions
    if (frequency === 0) return 0
    byOffset[offset] = []
    for (let n = 0, position = 0; n < frequency; n++) {
      position += unpack(view, bit + n * width, mask)
      byOffset[offset].push(position)
    }
    most = Math.min(most, frequency)
  }
  let frequency = 0
  findSloppyMatches(byOffset, slop, (moves) => {
    frequency += 1 / (1 + moves)
  })
  return Math.min(most, frequency)
}

/**
 * `positions[i]` are those of the phrase's word `i`, ascending. A match takes another position for each word. As in Lucene, its
 * moves are the spread of those positions once each is lessened by its word's place, so swapping two words takes 2.
 * Visits the tightest match that begins at each place.
 */
export function findSloppyMatches(
  positions: number[][],
  slop: number,
  visit: (moves: number, taken: number[]) => void,
): void {
  const cursors = positions.map(() => 0)
  const taken = positions.map(() => 0)
  for (let from = -positions.length; ; ) {
    let [least, most] = [Infinity, -Infinity]
    for (let i = 0; i < positions.length; i++) {
      const own = positions[i]
      while (own[cursors[i]] - i < from) cursors[i]++
      let at = cursors[i]
      // A word that the phrase repeats cannot use one position twice.
      while (i > 0 && taken.lastIndexOf(own[at], i - 1) >= 0) at++
      if (at >= own.length) return
      taken[i] = own[at]
      least = Math.min(least, own[at] - i)
      most = Math.max(most, own[at] - i)
    }
    if (most - least <= slop) visit(most - least, taken)
    from = least + 1
  }
}
