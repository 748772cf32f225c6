// Turns the text of a word or a phrase into queries.
import type { Analyzer, Word } from '../../analysis/analyzer.js'
import type { Synonyms } from '../../analysis/synonyms.js'
import { isUnspaced } from '../../analysis/tokenizer.js'
import { lazyValue } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { MAX_EDITS, MAX_PATTERNS, MAX_QUERY_WORDS, MAX_SLOP, MAX_WORD_LENGTH } from '../../limits.js'
import type { Piece } from './lexer.js'
import { ANY_FIELD, type Occur, type Query } from './types.js'

/** What holds an identifier such as `user_id`, `v1.2.3` or an e-mail address together. */
const JOINER = /^[_.@]+$/
const PLAIN_WORD = /^[A-Za-z\d]+$/
/** A question mark at the end of a word is punctuation. */
const HAS_WILDCARD = /(?<!\\)(\*|\?[^?!.,;:'])/
/** Its question mark begins its parameters. */
const WEB_ADDRESS = /:\/\/|\?\w+=/
const segmenter = lazyValue(() => new Intl.Segmenter('und', { granularity: 'word' }))
/** The segmenter slows down sharply on long strings. */
const SEGMENT_LENGTH = 200

export class Leaves {
  /** What was typed for each word and exact phrase, before any synonyms took its place. */
  readonly typed = new Map<Query, { keywords: string[]; field: number }>()
  private words = 0
  private patterns = 0

  constructor(
    private readonly analyzer: Analyzer,
    private readonly synonyms: Synonyms | undefined,
  ) {}

  phrase({ text, tilde }: Piece, field: number): Query[] {
    const words = this.analyzer.tokens(text)
    const slop = Math.min(MAX_SLOP, Math.floor(Number(tilde) || 0))
    if (words.length === 0) return []
    return [slop === 0 || words.length === 1 ? this.run(words, field) : this.phraseOf(words, slop, field)]
  }

  /** The queries that a word stands for. If `isWhole`, as after a sign, its parts must stand together. */
  word({ text, tilde }: Piece, field: number, isWhole: boolean): Query[] {
    if (tilde === undefined && PLAIN_WORD.test(text)) return [this.run(this.analyzer.tokens(text), field)]
    if (text === '*') return [field === ANY_FIELD ? { kind: 'all' } : this.pattern('wildcard', '*', field)]
    const plain = WEB_ADDRESS.test(text) ? text.replaceAll('?', '/') : text
    if (HAS_WILDCARD.test(plain)) return this.wildcard(plain, field)
    const tokens = this.analyzer.tokens(text)
    if (tilde !== undefined && tokens.length === 1 && !isUnspaced(tokens[0].written)) {
      const edits = tilde === '' || tilde.includes('.') ? MAX_EDITS : Math.min(MAX_EDITS, Number(tilde))
      if (edits > 0) return [this.pattern('typo', tokens[0].folded, field, edits, tokens[0].keyword)]
    }
    if (isWhole) return tokens.length > 0 ? [this.run(tokens, field)] : []

    // `well-known` is two words. An identifier is a phrase of its parts, and a word of an unspaced script one of its characters.
    const starts = tokens.some(({ written }) => isUnspaced(written)) ? wordStarts(text) : undefined
    const runs: Word[][] = []
    for (const [i, token] of tokens.entries()) {
      const between = i === 0 ? undefined : text.slice(tokens[i - 1].end, token.start)
      const isJoined = between === '' ? !starts?.has(token.start) : between !== undefined && JOINER.test(between)
      if (isJoined) runs[runs.length - 1].push(token)
      else runs.push([token])
    }
    return runs.map((words) => this.run(words, field))
  }

  /** Any one of some runs of keywords. Single words count as one, so that a rare synonym does not outweigh a common one. */
  anyOf(runs: string[][], field: number): Query {
    const singles = runs.filter((run) => run.length === 1).flat()
    const queries: Query[] = runs
      .filter((run) => run.length > 1)
      .map((keywords) => ({ kind: 'phrase', keywords, slop: 0, field }))
    if (singles.length > 0) queries.push({ kind: 'word', keywords: singles.sort(), field })
    return this.counted(either(queries), runs.flat().length)
  }

  private run(words: Word[], field: number): Query {
    const keywords = words.map(({ keyword }) => keyword)
    const query = this.runOrSynonyms(words, keywords, field)
    if ((this.synonyms?.longest ?? 0) > 1) this.typed.set(query, { keywords, field })
    return query
  }

  private runOrSynonyms(words: Word[], keywords: string[], field: number): Query {
    const synonyms = this.synonyms?.of(keywords)
    if (synonyms) return this.anyOf(synonyms, field)
    if (words.length > 1) return this.phraseOf(words, 0, field)
    return this.counted(
      { kind: 'word', keywords, folded: this.analyzer.language.needsAccents ? words[0].folded : undefined, field },
      1,
    )
  }

  private phraseOf(words: Word[], slop: number, field: number): Query {
    const folded = this.analyzer.language.needsAccents ? words.map((word) => word.folded) : undefined
    return this.counted(
      { kind: 'phrase', keywords: words.map(({ keyword }) => keyword), folded, slop, field },
      words.length,
    )
  }

  /** In `user_na*` the first part is a word, and only the last a pattern. */
  private wildcard(text: string, field: number): Query[] {
    const parts = text
      .replace(/\\./gs, ' ')
      .replace(/(?<![?!.,;:])[?!.,;:]+$/, '')
      .split(/[^\p{L}\p{N}\p{M}*?+#]+/u)
    const queries = parts.flatMap((part): Query[] => {
      const words = this.analyzer.tokens(part)
      if (words.length === 0) return []
      if (!/[*?]/.test(part) || words.some(({ written }) => isUnspaced(written))) return [this.run(words, field)]
      return [this.pattern('wildcard', this.analyzer.fold(part.replace(/\*+/g, '*').slice(0, MAX_WORD_LENGTH)), field)]
    })
    return queries.length < 2 ? queries : [groupOf('must', queries)]
  }

  private pattern(kind: 'wildcard' | 'typo', pattern: string, field: number, edits = 0, keyword?: string): Query {
    if (++this.patterns > MAX_PATTERNS)
      throw new LakesearchError(
        'usage',
        `The query has more than ${MAX_PATTERNS} prefixes, wildcards and typos. Shorten it.`,
      )
    return { kind, pattern, edits, keyword, field }
  }

  private counted(query: Query, words: number): Query {
    this.words += words
    if (this.words > MAX_QUERY_WORDS)
      throw new LakesearchError('usage', `The query has more than ${MAX_QUERY_WORDS} words. Shorten it.`)
    return query
  }
}

const groupOf = (occur: Occur, queries: Query[]): Query => ({
  kind: 'group',
  clauses: queries.map((query) => ({ occur, query, boost: 1 })),
})

export const either = (queries: Query[]): Query => (queries.length === 1 ? queries[0] : groupOf('should', queries))

function wordStarts(text: string): Set<number> {
  const starts = new Set<number>()
  for (let at = 0; at < text.length; at += SEGMENT_LENGTH) {
    for (const { index } of segmenter().segment(text.slice(at, at + SEGMENT_LENGTH))) starts.add(at + index)
  }
  return starts
}
