export type Occur = 'should' | 'must' | 'not'

/** Among an index's fields; ANY_FIELD is all of them. */
export const ANY_FIELD = -1

/** One word, or synonyms that count as one. */
export interface WordQuery {
  kind: 'word'
  keywords: string[]
  /** In a language whose stems depend on accents: words spelled like this without their accents match too. */
  folded?: string
  field: number
}

export interface PhraseQuery {
  kind: 'phrase'
  keywords: string[]
  /** In a language whose stems depend on accents: its words without theirs. */
  folded?: string[]
  slop: number
  field: number
}

/** Stands for the written words that it matches, which count as one. */
export interface PatternQuery {
  kind: 'wildcard' | 'typo'
  /** Folded. A wildcard has `*` and `?`. */
  pattern: string
  /** Of a typo: the most edits, and the keyword of the word as it was typed. */
  edits: number
  keyword?: string
  field: number
}

export interface GroupQuery {
  kind: 'group'
  clauses: Clause[]
}

export type Query = WordQuery | PhraseQuery | PatternQuery | GroupQuery | { kind: 'all' }

export type LeafQuery = Exclude<Query, GroupQuery>

export interface Clause {
  occur: Occur
  query: Query
  /** A word that is given twice counts twice. */
  boost: number
}

/** In the query language, with stems for words. Equal for two queries exactly when they ask the same. */
export function describeQuery(query: Query, fields: { name: string }[]): string {
  if (query.kind === 'all') return '*'
  if (query.kind === 'group') return `(${describeClauses(query.clauses, fields)})`
  const field = query.field === ANY_FIELD ? '' : `${fields[query.field]?.name ?? query.field}:`
  if (query.kind === 'word')
    return (
      field + query.keywords.join('|') + (query.folded && query.folded !== query.keywords[0] ? `≈${query.folded}` : '')
    )
  if (query.kind === 'phrase') return `${field}"${query.keywords.join(' ')}"${query.slop > 0 ? `~${query.slop}` : ''}`
  return field + query.pattern + (query.kind === 'typo' ? `~${query.edits}` : '')
}

const SIGNS: Record<Occur, string> = { should: '', must: '+', not: '-' }

export const describeClauses = (clauses: Clause[], fields: { name: string }[]): string =>
  clauses
    .map(({ occur, query, boost }) => SIGNS[occur] + describeQuery(query, fields) + (boost === 1 ? '' : `^${boost}`))
    .join(' ')
