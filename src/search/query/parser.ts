// Lucene's query language, except that any text is a query and that AND binds more tightly than OR.
import { type Analyzer, isStopKeyword } from '../../analysis/analyzer.js'
import type { Synonyms } from '../../analysis/synonyms.js'
import { LakesearchError } from '../../errors.js'
import { MAX_QUERY_LENGTH } from '../../limits.js'
import { either, Leaves } from './leaves.js'
import { lex, type Piece } from './lexer.js'
import { ANY_FIELD, type Clause, type Occur, type Query } from './types.js'

export interface QueryContext {
  analyzer: Analyzer
  fields: { name: string }[]
  synonyms?: Synonyms
  operator: 'or' | 'and'
}

/** A clause while its neighbours may still change it. */
interface Item extends Clause {
  /** Whether a sign or NOT gave it its `occur`. */
  isSigned: boolean
  /** Whether it was typed as a bare word, so that it is dropped if it is a stop word. */
  isBare: boolean
  /** The operator between it and the item before. */
  joint: 'AND' | 'OR' | undefined
}

export function parseQuery(text: string, context: QueryContext): Clause[] {
  if (text.length > MAX_QUERY_LENGTH)
    throw new LakesearchError('usage', `The query is longer than ${MAX_QUERY_LENGTH} characters. Shorten it.`)
  const pieces = lex(text, context.fields)
  const clauses = new Parser(pieces, context, false).group(ANY_FIELD)
  // Stop words count only in a query that asks for nothing else.
  return clauses.some(({ occur }) => occur !== 'not') ? clauses : new Parser(pieces, context, true).group(ANY_FIELD)
}

const beginsClause = (piece: Piece | undefined): boolean =>
  piece !== undefined && piece.kind !== 'close' && piece.kind !== 'AND' && piece.kind !== 'OR'

class Parser {
  private next = 0
  private readonly leaves: Leaves

  constructor(
    private readonly pieces: Piece[],
    private readonly context: QueryContext,
    private readonly keepsStopWords: boolean,
  ) {
    this.leaves = new Leaves(context.analyzer, context.synonyms)
  }

  /** Reads up to the end of the query, or past the parenthesis that closes the group. */
  group(field: number): Clause[] {
    const { pieces } = this
    let items: Item[] = []
    let joint: Item['joint']
    let isNegated = false
    for (let piece = pieces[this.next++]; piece && piece.kind !== 'close'; piece = pieces[this.next++]) {
      // An operator without its operands is a word.
      if ((piece.kind === 'AND' || piece.kind === 'OR') && items.length > 0 && beginsClause(pieces[this.next]))
        joint = piece.kind
      else if (piece.kind === 'NOT' && beginsClause(pieces[this.next])) isNegated = !isNegated
      else {
        const isSigned = isNegated || piece.sign !== ''
        let occur: Occur = isSigned || this.context.operator === 'and' ? 'must' : 'should'
        if (isNegated || piece.sign === '-' || piece.sign === '!') occur = 'not'
        const isOperand = joint !== undefined || pieces[this.next]?.kind === 'AND'
        const queries = this.read(piece, piece.field === ANY_FIELD ? field : piece.field, isSigned || isOperand)
        const boost = piece.kind === 'open' ? pieces[this.next - 1].boost : piece.boost
        for (const query of queries)
          items.push({ occur, query, boost, isSigned, isBare: piece.kind !== 'phrase', joint })
        if (queries.length > 0) joint = undefined
        isNegated = false
      }
    }
    if ((this.context.synonyms?.longest ?? 0) > 1) items = this.withSynonyms(items)
    return this.combine(items)
  }

  private read(piece: Piece, field: number, isWhole: boolean): Query[] {
    if (piece.kind === 'phrase') return this.leaves.phrase(piece, field)
    if (piece.kind !== 'open') return this.leaves.word(piece, field, isWhole)
    return [{ kind: 'group', clauses: this.group(field) }]
  }

  private combine(items: Item[]): Clause[] {
    const alternatives: Item[][] = [[]]
    const hasAnd = items.some(({ joint }) => joint === 'AND')
    for (let i = 0; i < items.length; i++) {
      const item = items[i]
      const { joint } = item
      const next = items[i + 1]?.joint
      if (!item.isSigned && (joint || next)) item.occur = joint === 'AND' || next === 'AND' ? 'must' : 'should'
      if (hasAnd && joint === 'OR') alternatives.push([])
      alternatives[alternatives.length - 1].push(item)
    }
    if (alternatives.length === 1) return this.tidy(items)
    return this.tidy(
      alternatives.map((part) => ({
        occur: 'should',
        query: { kind: 'group', clauses: this.tidy(part) },
        boost: 1,
        isBare: false,
      })),
    )
  }

  /** Drops stop words and empty groups, opens needless ones, and counts repeated words. */
  private tidy(items: (Clause & { isBare: boolean })[]): Clause[] {
    const clauses: Clause[] = []
    for (const { occur, query, boost, isBare } of items) {
      if (query.kind === 'group' && query.clauses.every((inner) => inner.occur === 'not')) {
        // `a AND (NOT b)` can only mean `a -b`, and `NOT (NOT b)` `+b`.
        const opposite = either(query.clauses.map((inner) => inner.query))
        if (query.clauses.length > 0)
          clauses.push(...(occur === 'not' ? [{ occur: 'must', query: opposite, boost } as const] : query.clauses))
      } else if (query.kind === 'group' && query.clauses.length === 1)
        clauses.push({ occur, query: query.clauses[0].query, boost: boost * query.clauses[0].boost })
      else if (query.kind !== 'word') clauses.push({ occur, query, boost })
      else if (this.keepsStopWords || !isBare || !query.keywords.every(isStopKeyword)) {
        const twin = clauses.find((other) => other.occur === occur && isSameWord(other.query, query))
        if (twin) twin.boost += boost
        else clauses.push({ occur, query, boost })
      }
    }
    return clauses
  }

  /** Finds the rules that begin with several words among plain words in a row. */
  private withSynonyms(items: Item[]): Item[] {
    const synonyms = this.context.synonyms as Synonyms
    const typedOf = ({ query, isSigned, isBare }: Item) =>
      isBare && !isSigned ? this.leaves.typed.get(query) : undefined
    const result: Item[] = []
    for (let i = 0; i < items.length; i++) {
      const run: Item[] = []
      const first = typedOf(items[i])
      for (const item of first ? items.slice(i, i + synonyms.longest) : []) {
        if (typedOf(item)?.field !== first?.field || (item.joint && run.length > 0)) break
        run.push(item)
      }
      const keywordsOf = () => run.flatMap((item) => typedOf(item)?.keywords ?? [])
      while (run.length > 1 && !synonyms.of(keywordsOf())) run.pop()
      const runs = run.length > 1 ? synonyms.of(keywordsOf()) : undefined
      if (!runs || !first) {
        result.push(items[i])
        continue
      }
      // The words themselves stay as they were typed, not as a phrase.
      const others = runs.filter((other) => String(other) !== String(keywordsOf()))
      const typed: Query[] = others.length < runs.length ? [{ kind: 'group', clauses: this.tidy(run) }] : []
      result.push({
        ...items[i],
        query: either([...typed, ...(others.length > 0 ? [this.leaves.anyOf(others, first.field)] : [])]),
      })
      i += run.length - 1
    }
    return result
  }
}

const isSameWord = (a: Query, b: Query & { kind: 'word' }): boolean =>
  a.kind === 'word' &&
  a.keywords[0] === b.keywords[0] &&
  a.field === b.field &&
  a.folded === b.folded &&
  String(a.keywords) === String(b.keywords)
