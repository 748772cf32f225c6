// Finds a query's words in the text of a hit, by analyzing that text again.

import { type Analyzer, isStopKeyword, type Token } from '../../analysis/analyzer.js'
import { type Row, setEntry } from '../../formats/types.js'
import { MAX_SNIPPETS } from '../../limits.js'
import { textsIn, valueOnPath } from '../../segment/paths.js'
import { wordMatcher } from '../query/patterns.js'
import { ANY_FIELD, type Clause, type PhraseQuery } from '../query/types.js'
import { findSloppyMatches } from '../rank/phrase.js'
import type { Snippet } from '../types.js'

/** A text up to this long is one snippet. */
const WHOLE_LENGTH = 300
const SNIPPET_LENGTH = 200
/** Before a snippet's first match. */
const LEAD_LENGTH = 50

/** A range of UTF-16 offsets, and the part of the query that matched there. */
interface Span {
  start: number
  end: number
  finder: number
}

interface Finder {
  field: number
  find(tokens: Token[], found: (start: number, end: number) => void): void
}

export class Highlighter {
  private readonly finders: Finder[] = []

  constructor(
    clauses: Clause[],
    private readonly analyzer: Analyzer,
    private readonly fields: { name: string }[],
  ) {
    this.addFinders(clauses)
  }

  /** By field; one without a match is left out. */
  highlight(row: Row): Record<string, Snippet[]> {
    const highlights: Record<string, Snippet[]> = {}
    for (const [number, { name }] of this.fields.entries()) {
      const snippets = textsIn(valueOnPath(row, name)).flatMap((text) => cutSnippets(text, this.spansIn(text, number)))
      if (snippets.length > 0) setEntry(highlights, name, snippets.slice(0, MAX_SNIPPETS))
    }
    return highlights
  }

  /** In order; those that overlap or touch are joined. */
  private spansIn(text: string, field: number): Span[] {
    const tokens = this.analyzer.tokens(text)
    const spans: Span[] = []
    for (const [finder, { field: only, find }] of this.finders.entries()) {
      if (only === ANY_FIELD || only === field) find(tokens, (start, end) => spans.push({ start, end, finder }))
    }
    const joined: Span[] = []
    for (const span of spans.sort((a, b) => a.start - b.start)) {
      const last = joined.at(-1)
      if (last && span.start <= last.end) last.end = Math.max(last.end, span.end)
      else joined.push(span)
    }
    return joined
  }

  private addFinders(clauses: Clause[]): void {
    for (const { query } of clauses.filter(({ occur }) => occur !== 'not')) {
      if (query.kind === 'group') this.addFinders(query.clauses)
      else if (query.kind === 'phrase') this.finders.push({ field: query.field, find: phraseFinder(query) })
      else if (query.kind === 'word') {
        const { keywords, folded } = query
        this.finders.push({
          field: query.field,
          find: wordFinder(
            (token) => keywords.includes(token.keyword) || (token.folded === folded && !isStopKeyword(token.keyword)),
          ),
        })
      } else if (query.kind !== 'all') {
        const editsOf = wordMatcher(query)
        this.finders.push({
          field: query.field,
          find: wordFinder(
            ({ keyword, folded }) => keyword === query.keyword || (!isStopKeyword(keyword) && editsOf(folded) >= 0),
          ),
        })
      }
    }
  }
}

const wordFinder =
  (matches: (token: Token) => boolean): Finder['find'] =>
  (tokens, found) => {
    for (const token of tokens) if (matches(token)) found(token.start, token.end)
  }

/** An exact phrase is one span. A sloppy one has a span for each word, since other words may stand between them. */
const phraseFinder =
  ({ keywords, slop }: PhraseQuery): Finder['find'] =>
  (tokens, found) => {
    const positions = keywords.map((): number[] => [])
    for (let position = 0; position < tokens.length; position++) {
      for (let i = 0; i < keywords.length; i++)
        if (tokens[position].keyword === keywords[i]) positions[i].push(position)
    }
    findSloppyMatches(positions, slop, (_, taken) => {
      if (slop === 0) found(tokens[taken[0]].start, tokens[taken[taken.length - 1]].end)
      else for (const position of taken) found(tokens[position].start, tokens[position].end)
    })
  }

/** The passages that have the most parts of the query, then the most matches, the best first. */
function cutSnippets(text: string, spans: Span[]): Snippet[] {
  const snippet = (from: number, to: number, inside: Span[]): Snippet => ({
    text: text.slice(from, to),
    matches: inside.map(({ start, end }) => [start - from, end - from]),
  })
  if (spans.length === 0) return []
  if (text.length <= WHOLE_LENGTH) return [snippet(0, text.length, spans)]
  const passages: { from: number; to: number; inside: Span[]; parts: number }[] = []
  for (let i = 0; i < spans.length; ) {
    const first = i
    const earliest = Math.max(passages.at(-1)?.to ?? 0, spans[i].start - LEAD_LENGTH)
    do i++
    while (i < spans.length && spans[i].end <= earliest + SNIPPET_LENGTH)
    const inside = spans.slice(first, i)
    const latest = Math.max(spans[i - 1].end, Math.min(earliest + SNIPPET_LENGTH, spans[i]?.start ?? text.length))
    const [from, to] = [boundary(text, earliest, spans[first].start), boundary(text, latest, spans[i - 1].end)]
    passages.push({ from, to, inside, parts: new Set(inside.map(({ finder }) => finder)).size })
  }
  return passages
    .sort((a, b) => b.parts - a.parts || b.inside.length - a.inside.length)
    .slice(0, MAX_SNIPPETS)
    .map(({ from, to, inside }) => snippet(from, to, inside))
}

/** The first edge of a word on the way from `at` to `limit` or, in text without spaces, the first edge of a character. */
function boundary(text: string, at: number, limit: number): number {
  if (at === 0 || at === text.length || at === limit) return at
  const step = Math.sign(limit - at)
  for (let i = at; i !== limit + step; i += step) if (/\s/.test(text[step > 0 ? i - 1 : i])) return i
  const isLowSurrogate = (text.charCodeAt(at) & 0xfc00) === 0xdc00
  return isLowSurrogate ? at + step : at
}
