import type { Analyzer } from '../../analysis/analyzer.js'
import { grown } from '../../bytes/sink.js'
import { sortStrings } from '../../bytes/sort.js'
import { type ByteStrings, ByteStringsBuilder, compareText } from '../../bytes/strings.js'
import { getOrSet } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { MAX_DOCUMENT_KEYWORDS, MAX_FIELD_WORDS } from '../../limits.js'
import type { Documents, Partitions } from '../documents.js'
import { FIELD_BITS, LIST_GAP } from '../layout.js'
import { POSITION_BITS } from '../word-forms.js'
import type { SegmentBuffers } from './buffers.js'
import { type KeywordSink, Occurrences } from './occurrences.js'
import { GAP, TokenTable } from './token-table.js'
import { formNumberOf, KEYWORD_SHIFT } from './vocabulary.js'

/** Gathers documents in any order, and gives them back as a segment's documents and postings. */
export class Inverter {
  private readonly table: TokenTable
  private readonly ids = new ByteStringsBuilder()
  /** The origins of each partition's documents, as pairs of a first one and the one past the last. */
  private readonly partitions = new Map<string, number[]>()
  private readonly times = new Map<string, number>()
  private timeIndices: Int32Array = new Int32Array(1024)
  /** For each field of each document in turn: where its tokens end, and its length. */
  private ends: Int32Array = new Int32Array(1024)
  private lengths: Int32Array = new Int32Array(1024)
  private fieldsAdded = 0
  /** Of the documents before the last. */
  private earlierKeywords = 0

  constructor(
    analyzer: Analyzer,
    private readonly fieldCount: number,
    private readonly buffers: SegmentBuffers,
    expectedTokens: number,
  ) {
    this.table = new TokenTable(analyzer, buffers.ints('tokens', expectedTokens))
  }

  /** Documents so far, and so the origin of the next. */
  get length(): number {
    return this.ids.length
  }

  get tokenCount(): number {
    return this.table.length
  }

  get keywordCount(): number {
    return this.table.vocabulary.keywords.length
  }

  get idBytes(): number {
    return this.ids.sink.length
  }

  /** Starts a document. Call `addField` next, once for each field. */
  addDocument(partition: string, ids: ByteStrings, index: number, time: string): void {
    const origin = this.length
    this.earlierKeywords = this.keywordCount
    const ranges = getOrSet(this.partitions, partition, () => [])
    if (ranges[ranges.length - 1] === origin) ranges[ranges.length - 1]++
    else ranges.push(origin, origin + 1)
    if (origin === this.timeIndices.length) this.timeIndices = grown(this.timeIndices, 0)
    this.timeIndices[origin] = getOrSet(this.times, time, () => this.times.size)
    this.ids.addFrom(ids, index)
  }

  addField({ bytes, starts, ends }: ByteStrings, index: number): void {
    this.endField(this.table.add(bytes, starts[index], ends[index]), 0)
  }

  /** A field of several texts, between which no phrase can match. */
  addListField(texts: string[]): void {
    let length = 0
    for (const [i, text] of texts.entries()) {
      const bytes = Buffer.from(text)
      if (i > 0) this.table.addGap()
      length += this.table.add(bytes, 0, bytes.length)
    }
    this.endField(length, texts.length)
  }

  documents(): Documents {
    const { fieldCount } = this
    const ids = this.ids.build()
    const origins = new Int32Array(this.length)
    const partitions: Partitions = { paths: [...this.partitions.keys()].sort(compareText), starts: [] }
    let ordinal = 0
    for (const path of partitions.paths) {
      const ranges = this.partitions.get(path) as number[]
      const start = ordinal
      for (let i = 0; i < ranges.length; i += 2)
        for (let origin = ranges[i]; origin < ranges[i + 1]; origin++) origins[ordinal++] = origin
      sortStrings(ids, origins.subarray(start, ordinal))
      partitions.starts.push(start)
    }
    const lengths = new Int32Array(origins.length * fieldCount)
    for (let doc = 0; doc < origins.length; doc++) {
      for (let field = 0; field < fieldCount; field++)
        lengths[doc * fieldCount + field] = this.lengths[origins[doc] * fieldCount + field]
    }
    const versions = { times: [...this.times.keys()], indices: origins.map((origin) => this.timeIndices[origin]) }
    return { partitions, ids: ids.pick(origins), lengths, versions, origins }
  }

  /** Hands over each keyword in the order of their bytes. `origins` are those of `documents`. */
  invert(origins: Int32Array, sink: KeywordSink): void {
    const { table } = this
    const { vocabulary } = table
    const keywords = vocabulary.keywords.strings.build()
    const order = sortStrings(keywords)
    const next = countTokens(table.tokens, table.length, keywords.length)
    const occurrences = new Occurrences()
    occurrences.pairs = this.buffers.ints('pairs', startsFromCounts(next, order))
    scatter(table.tokens, this.ends, origins, this.fieldCount, next, occurrences.pairs)
    for (let i = 0; i < order.length; i++) {
      const keyword = order[i]
      occurrences.begin(keywords.bytes, keywords.starts[keyword], keywords.ends[keyword])
      vocabulary.copyForms(keyword, occurrences.forms)
      occurrences.from = occurrences.to
      occurrences.to = next[keyword]
      sink(occurrences)
    }
  }

  private endField(length: number, gaps: number): void {
    const at = this.fieldsAdded++
    if (at === this.ends.length) [this.ends, this.lengths] = [grown(this.ends, 0), grown(this.lengths, 0)]
    this.lengths[at] = length
    this.ends[at] = this.table.length
    if (this.ends[at] - (at > 0 ? this.ends[at - 1] : 0) + gaps * LIST_GAP >= MAX_FIELD_WORDS)
      this.refuse(`${MAX_FIELD_WORDS} words in one field, where each item of a list counts for ${LIST_GAP} more`)
    if (this.keywordCount - this.earlierKeywords > MAX_DOCUMENT_KEYWORDS)
      this.refuse(`${MAX_DOCUMENT_KEYWORDS} distinct words`)
  }

  private refuse(limit: string): never {
    const id = this.ids.build().text(this.length - 1)
    throw new LakesearchError('bad_input', `The document "${id}" has over ${limit}. Split it.`)
  }
}

function countTokens(tokens: Int32Array, length: number, keywords: number): Int32Array {
  const counts = new Int32Array(keywords)
  for (let i = 0; i < length; i++) if (tokens[i] !== GAP) counts[tokens[i] >>> KEYWORD_SHIFT]++
  return counts
}

/** Replaces each keyword's count by where its pairs start, and returns where the last end. */
function startsFromCounts(counts: Int32Array, order: Int32Array): number {
  let at = 0
  for (let i = 0; i < order.length; i++) {
    const count = counts[order[i]]
    counts[order[i]] = at
    at += count * 2
  }
  return at
}

/** The second half of a counting sort. Documents are visited by ordinal, so each keyword's occurrences come out in order. */
function scatter(
  tokens: Int32Array,
  ends: Int32Array,
  origins: Int32Array,
  fields: number,
  next: Int32Array,
  pairs: Int32Array,
): void {
  for (let doc = 0; doc < origins.length; doc++) {
    for (let field = 0; field < fields; field++) {
      const index = origins[doc] * fields + field
      const end = ends[index]
      const slot = (doc << FIELD_BITS) | field
      for (let i = index === 0 ? 0 : ends[index - 1], position = 0; i < end; i++) {
        const token = tokens[i]
        if (token === GAP) {
          position += LIST_GAP
          continue
        }
        const at = next[token >>> KEYWORD_SHIFT]
        next[token >>> KEYWORD_SHIFT] = at + 2
        pairs[at] = slot
        pairs[at + 1] = position++ | (formNumberOf(token) << POSITION_BITS)
      }
    }
  }
}
