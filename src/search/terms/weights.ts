// Binds a query to the statistics of a snapshot.
import { isStopKeyword } from '../../analysis/analyzer.js'
import { sum } from '../../collections.js'
import type { Deadline } from '../deadline.js'
import { ANY_FIELD, type Clause, describeQuery, type LeafQuery } from '../query/types.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'
import { prefetchLeaves } from '../view/prefetch.js'
import { allDocuments, expandPattern, expandWord } from './expansion.js'
import type { Term } from './term.js'
import type { TermCache } from './term-cache.js'

export interface Weight extends Clause {
  /** What its impact, which is below 1, is multiplied by. */
  weight: number
  /** One for each word of a phrase, none for a group, and otherwise one. */
  terms: Term[]
  /** Of a group, the weightiest first. */
  children: Weight[]
}

type Lookup = (key: string, withPositions: boolean) => Term | undefined

const NONE: never[] = []

const isKeyword = (query: LeafQuery): query is LeafQuery & { kind: 'word' } =>
  query.kind === 'word' && query.keywords.length === 1 && query.field === ANY_FIELD && query.folded === undefined

/** No keyword begins with a space. */
const keysOf = (query: LeafQuery): string[] =>
  query.kind === 'phrase' || isKeyword(query)
    ? query.keywords
    : [` ${describeQuery(query, NONE)} ${'keyword' in query ? query.keyword : ''}`]

/** The weightiest first. Undefined if anything has to be read. */
export const cachedWeights = (clauses: Clause[], snapshot: IndexSnapshot, cache: TermCache): Weight[] | undefined =>
  weigh(clauses, (key, withPositions) => cache.peek(key, snapshot, withPositions))

/** Every word's pages are fetched together, and each word once. */
export async function loadWeights(
  clauses: Clause[],
  snapshot: IndexSnapshot,
  cache: TermCache,
  deadline?: Deadline,
): Promise<Weight[]> {
  const leaves = leavesOf(clauses)
  prefetchLeaves(snapshot, leaves)
  const inPhrases = new Set(leaves.flatMap((query) => (query.kind === 'phrase' ? query.keywords : [])))
  const load = async ([key, query]: [string, LeafQuery]): Promise<[string, Term]> => {
    deadline?.check()
    if (key[0] !== ' ') return [key, await cache.keyword(key, snapshot, inPhrases.has(key))]
    return [key, cache.peek(key, snapshot) ?? cache.store(key, await expand(query, snapshot, cache))]
  }
  const wanted = [...new Map(leaves.flatMap((query) => keysOf(query).map((key): [string, LeafQuery] => [key, query])))]
  const terms = new Map(await Promise.all(wanted.filter(([, query]) => !('pattern' in query)).map(load)))
  // One at a time, since each takes memory for every document of a segment.
  for (const pattern of wanted.filter(([, query]) => 'pattern' in query)) terms.set(...(await load(pattern)))
  return weigh(clauses, (key) => terms.get(key)) as Weight[]
}

function expand(query: LeafQuery, snapshot: IndexSnapshot, cache: TermCache): Promise<Term> {
  if (query.kind === 'word') return expandWord(query, snapshot, cache)
  return 'pattern' in query ? expandPattern(query, snapshot, cache) : allDocuments(snapshot)
}

const leavesOf = (clauses: Clause[]): LeafQuery[] =>
  clauses.flatMap(({ query }) => (query.kind === 'group' ? leavesOf(query.clauses) : [query]))

function weigh(clauses: Clause[], lookup: Lookup): Weight[] | undefined {
  const weights: Weight[] = []
  for (const { occur, query, boost } of clauses) {
    if (query.kind === 'group') {
      const children = weigh(query.clauses, lookup)
      if (!children) return undefined
      weights.push({ occur, query, boost, weight: boost * wholeWeight(children), terms: NONE, children })
      continue
    }
    const terms: Term[] = []
    // A phrase weighs as much as its words together, stop words aside unless it has no others.
    let [content, all] = [0, 0]
    for (const key of keysOf(query)) {
      const term = lookup(key, query.kind === 'phrase')
      if (!term) return undefined
      terms.push(term)
      all += term.idf
      if (!isStopKeyword(key)) content += term.idf
    }
    weights.push({ occur, query, boost, weight: boost * (content || all), terms, children: NONE })
  }
  return weights.sort((a, b) => b.weight - a.weight)
}

/** A bound on the score of a group. */
export const wholeWeight = (weights: Weight[]): number =>
  sum(weights, ({ occur, weight }) => (occur === 'not' ? 0 : weight))
