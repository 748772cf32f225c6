// A document's fingerprint is the sum of a hash of each of its occurrences. It can be made from the postings, keyword by
// keyword, and from the text, word by word, so comparing the two takes four bytes for each document.
import { type Analyzer, isStopKeyword } from '../analysis/analyzer.js'
import { FIELD_BITS, FIELD_MASK, LIST_GAP } from '../segment/layout.js'
import type { Segment } from '../segment/read/reader.js'
import { POSITION_BITS } from '../segment/word-forms.js'

function hashKeyword(keyword: string): number {
  let hash = 0x811c9dc5
  for (let i = 0; i < keyword.length; i++) hash = Math.imul(hash ^ keyword.charCodeAt(i), 0x01000193)
  return hash
}

function hashOccurrence(keywordHash: number, field: number, position: number): number {
  let hash = Math.imul(keywordHash ^ Math.imul(position + 1, 0x9e3779b1), 0x85ebca6b) + field
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35)
  return hash ^ (hash >>> 13)
}

/** By ordinal. */
export async function fingerprintPostings(segment: Segment): Promise<Int32Array> {
  const prints = new Int32Array(segment.info.documents)
  const docs = new Int32Array(segment.info.documents)
  const output = { pairs: new Int32Array(1024) }
  const pageCount = (await segment.firstRows()).length
  for (let number = 0; number < pageCount; number++) {
    const page = await segment.page(number)
    const positions = await segment.positions(number)
    const forms = await segment.formNumbers(number)
    for (let row = 0; row < page.keywords.length; row++) {
      const postings = page.postings(row)
      const hash = hashKeyword(page.keywords.text(row))
      postings.readDocs(docs)
      const end = postings.readOccurrences(docs, positions(row), forms(row), output, 0)
      const { pairs } = output
      for (let i = 0; i < end; i += 2) {
        const position = pairs[i + 1] & ((1 << POSITION_BITS) - 1)
        prints[pairs[i] >>> FIELD_BITS] += hashOccurrence(hash, pairs[i] & FIELD_MASK, position)
      }
    }
  }
  return prints
}

/** One field's part of a fingerprint, and its length. */
export function fingerprintField(
  analyzer: Analyzer,
  field: number,
  texts: string[],
): { print: number; length: number } {
  let [print, length, position] = [0, 0, 0]
  for (const text of texts) {
    for (const { keyword } of analyzer.tokens(text)) {
      print = (print + hashOccurrence(hashKeyword(keyword), field, position++)) | 0
      if (!isStopKeyword(keyword)) length++
    }
    position += LIST_GAP
  }
  return { print, length }
}
