// Streams the postings of some segments into one, a keyword at a time.

import { MergeHeap } from '../src/bytes/heap.js'
import { grown } from '../src/bytes/sink.js'
import type { ByteStringsBuilder } from '../src/bytes/strings.js'
import type { FormNumbers, Packed } from '../src/segment/read/postings.js'
import type { PostingsPage } from '../src/segment/read/postings-page.js'
import type { Segment } from '../src/segment/read/reader.js'
import { CROWDED_WIDTH, LAST_FORM, POSITION_BITS, type WordForms } from '../src/segment/word-forms.js'
import { type KeywordSink, Occurrences } from '../src/segment/write/occurrences.js'
import type { Advance } from './task.js'

/** `ordinals` give, for each segment, the new ordinal of each document, or -1 for one that is left out. */
export async function mergeKeywords(
  segments: Segment[],
  ordinals: Int32Array[],
  sink: KeywordSink,
  advance: Advance,
): Promise<void> {
  const cursors: KeywordCursor[] = []
  for (const [i, segment] of segments.entries()) {
    const cursor = new KeywordCursor(segment, i, ordinals[i], await segment.wordForms())
    if (await cursor.nextPage()) cursors.push(cursor)
  }
  const heap = new MergeHeap(
    cursors,
    (a, b) => a.rows.keywords.compare(a.row, b.rows.keywords, b.row) || a.rank - b.rank,
  )
  const [occurrences, runs] = [new Occurrences(), new Runs()]
  for (let top = heap.top; top; ) {
    const { keywords } = top.rows
    const { row } = top
    occurrences.begin(keywords.bytes, keywords.starts[row], keywords.ends[row])
    runs.clear()
    for (; top && keywords.compare(row, top.rows.keywords, top.row) === 0; top = heap.top) {
      top.appendTo(runs, occurrences.forms)
      const isPageDone = ++top.row === top.rows.keywords.length
      if (isPageDone) advance(top.row)
      heap.settle(!isPageDone || (await top.nextPage()))
    }
    occurrences.pairs = runs.sorted()
    occurrences.to = runs.length
    if (runs.length > 0) sink(occurrences)
  }
}

const renumbered = new Int32Array(LAST_FORM + 1)

/** Steps through a segment's keywords. */
class KeywordCursor {
  rows!: PostingsPage
  /** Within the page. */
  row = 0
  private page = -1
  private firstRow = 0
  private positionsOf!: (row: number) => Packed
  private formsOf!: (row: number) => FormNumbers
  /** Each row's forms as a chain through the dictionary's entries, which ends with -1. */
  private readonly firstForm: Int32Array
  private readonly nextForm: Int32Array

  constructor(
    private readonly segment: Segment,
    readonly rank: number,
    private readonly ordinals: Int32Array,
    private readonly dictionary: WordForms,
  ) {
    this.firstForm = new Int32Array(segment.info.keywords).fill(-1)
    this.nextForm = dictionary.rows.map((row, entry) => {
      const next = this.firstForm[row]
      this.firstForm[row] = entry
      return next
    })
  }

  /** False after the last. */
  async nextPage(): Promise<boolean> {
    const { segment } = this
    const firstRows = await segment.firstRows()
    const page = ++this.page
    if (page === firstRows.length) return false
    ;[this.rows, this.positionsOf, this.formsOf] = await Promise.all([
      segment.page(page),
      segment.positions(page),
      segment.formNumbers(page),
    ])
    this.firstRow = firstRows[page]
    this.row = 0
    return true
  }

  appendTo(runs: Runs, forms: ByteStringsBuilder): void {
    const postings = this.rows.postings(this.row)
    if (postings.count > runs.docs.length) runs.docs = grown(runs.docs, postings.count)
    const { docs, length: start } = runs
    const { ordinals } = this
    const numbers = this.formsOf(this.row)
    postings.readDocs(docs)
    for (let i = 0; i < postings.count; i++) docs[i] = ordinals[docs[i]]
    runs.endRun(postings.readOccurrences(docs, this.positionsOf(this.row), numbers, runs, start))
    if (this.firstForm[this.firstRow + this.row] >= 0) this.renumberForms(runs, start, numbers.width, forms)
  }

  /** A form is numbered when it is first met, so one that only superseded documents had is dropped. */
  private renumberForms({ pairs, length }: Runs, start: number, width: number, forms: ByteStringsBuilder): void {
    for (let form = 0; form < Math.min(1 << width, renumbered.length); form++) {
      renumbered[form] = width === CROWDED_WIDTH ? this.adoptForm(form, forms) : -1
    }
    for (let at = start + 1; at < length; at += 2) {
      const form = pairs[at] >>> POSITION_BITS
      if (renumbered[form] < 0) renumbered[form] = this.adoptForm(form, forms)
      pairs[at] ^= (form ^ renumbered[form]) << POSITION_BITS
    }
  }

  private adoptForm(number: number, forms: ByteStringsBuilder): number {
    const { bytes, starts, ends } = this.dictionary.forms
    let adopted = 0
    for (let entry = this.firstForm[this.firstRow + this.row]; entry >= 0; entry = this.nextForm[entry]) {
      if (this.dictionary.numbers[entry] !== number) continue
      let known = 0
      while (known < forms.length && !forms.equals(known, bytes, starts[entry], ends[entry])) known++
      if (known === forms.length) forms.add(bytes, starts[entry], ends[entry])
      adopted = Math.max(adopted, known)
    }
    return Math.min(adopted, LAST_FORM)
  }
}

/** One keyword's slots and positions: an ascending run from each segment. */
class Runs {
  pairs: Int32Array = new Int32Array(1024)
  docs: Int32Array = new Int32Array(1024)
  length = 0
  private spare: Int32Array = new Int32Array(0)
  private readonly runs: { at: number; end: number }[] = []

  clear(): void {
    this.length = this.runs.length = 0
  }

  endRun(end: number): void {
    if (end > this.length) this.runs.push({ at: this.length, end })
    this.length = end
  }

  sorted(): Int32Array {
    const { pairs, runs } = this
    if (runs.every(({ at }, i) => i === 0 || pairs[at] > pairs[at - 2])) return pairs
    if (this.spare.length < this.length) this.spare = new Int32Array(pairs.length)
    const { spare } = this
    for (let out = 0; runs.length > 0; ) {
      // The run with the least slot goes on until it passes the least of the others.
      let least = 0
      let limit = 0x7fffffff
      for (let i = 1; i < runs.length; i++) {
        const slot = pairs[runs[i].at]
        const best = pairs[runs[least].at]
        limit = Math.min(limit, Math.max(slot, best))
        if (slot < best) least = i
      }
      const run = runs[least]
      let { at } = run
      for (; at < run.end && pairs[at] < limit; at += 2) {
        spare[out++] = pairs[at]
        spare[out++] = pairs[at + 1]
      }
      run.at = at
      if (at === run.end) runs.splice(least, 1)
    }
    return spare
  }
}
