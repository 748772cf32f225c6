// The shapes of the service's answers, as JSON Schema.
import type { Explanation, Hit, IndexInfo, SearchResult, SuggestResult } from '../src/search/types.js'

export type Schema = Record<string, unknown>

const typed =
  (type: string | string[]) =>
  (description?: string): Schema => ({ type, description })
export const text = typed('string')
export const integer = typed('integer')
export const flag = typed('boolean')
export const anyObject = typed('object')
const number = typed('number')
const textOrNull = typed(['string', 'null'])

export const ref = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` })
export const listOf = (items: Schema, description?: string): Schema => ({ type: 'array', items, description })
const mapOf = (values: Schema, description: string): Schema => ({
  type: 'object',
  additionalProperties: values,
  description,
})

/** Given a type, it compiles only if every property of that type is described. */
const object = <Shape = unknown>(
  properties: Record<keyof NoInfer<Shape>, Schema> & Record<string, Schema>,
  optional: string[] = [],
): Schema => ({
  type: 'object',
  properties,
  required: Object.keys(properties).filter((name) => !optional.includes(name)),
})

const asOf = textOrNull('The commit of the table that the answer is for.')
const behind = integer('How many commits the table has had since.')
const tookMs = number('The time taken, in milliseconds.')
const row = {
  id: text('The record key.'),
  partition: text('The partition path, in a partitioned table.'),
  document: anyObject('The row. Integers may need 64 bits; decimals are strings, and bytes are Base64.'),
}

export const SCHEMAS: Record<string, Schema> = {
  SearchResult: object<SearchResult>(
    {
      hits: listOf(ref('Hit'), 'The best first. Equal scores go by partition, then id.'),
      total: integer('The exact number of matches. Absent with `count: false`.'),
      next: textOrNull('For `after`; null on the last page.'),
      tookMs,
      asOf,
      behind,
      facets: mapOf(listOf(ref('FacetCount')), 'By column, the commonest values first.'),
      truncated: listOf(text(), 'The patterns of which only some words were searched.'),
      omitted: integer('Hits left out because the version that matched has been cleaned from the table.'),
      didYouMean: textOrNull('The query with its unknown words corrected.'),
      explain: anyObject('The `query` as it was understood, and the `reads` and `bytesRead` that it took.'),
    },
    ['total', 'facets', 'truncated', 'omitted', 'didYouMean', 'explain'],
  ),
  Hit: object<Hit>(
    {
      ...row,
      score: number('BM25F.'),
      highlights: mapOf(listOf(ref('Snippet')), 'By field, up to three snippets.'),
      explanation: listOf(ref('Explanation'), 'What each clause added to the score.'),
    },
    ['partition', 'highlights', 'explanation'],
  ),
  Snippet: object({
    text: text('Plain text. Escape it before you put it in HTML.'),
    matches: listOf(listOf(integer()), 'The start and end of each match, as UTF-16 offsets.'),
  }),
  FacetCount: object({ value: { description: 'A value of the column.' }, count: integer('Matches that have it.') }),
  Explanation: object<Explanation>(
    {
      clause: text('A part of the query.'),
      score: number('`boost × idf × impact`, or for a group the sum of its parts.'),
      boost: number('Its weight in the query.'),
      idf: number('Greater for rarer words.'),
      impact: number('How well this document matches, below 1.'),
      documents: integer('How many documents have the word. Absent under a filter of a token or the app.'),
      fields: listOf(anyObject(), 'Each `field` with its `boost`, `frequency`, `length` and `meanLength`.'),
      parts: listOf(ref('Explanation'), 'The clauses of a group.'),
    },
    ['idf', 'impact', 'documents', 'fields', 'parts'],
  ),
  SuggestResult: object<SuggestResult>({
    suggestions: listOf(ref('Suggestion'), 'The commonest first.'),
    didYouMean: textOrNull('A correction, only if there are no suggestions.'),
    tookMs,
    asOf,
  }),
  Suggestion: object({
    text: text('The whole text, with its last word completed.'),
    count: integer('Documents that have its words.'),
  }),
  Document: object({ ...row, asOf }, ['partition']),
  Indexes: object({ indexes: listOf(ref('Index'), 'Those that the caller may search.') }),
  Index: object<IndexInfo>(
    {
      name: text('For `index`.'),
      documents: integer('Under a filter of a token or the app, only those that it lets through.'),
      segments: integer('How many segments the index has.'),
      segmentList: listOf(ref('Segment'), 'Absent under a filter of a token or the app.'),
      fields: listOf(object({ name: text(), boost: number() }), 'The `name` and `boost` of each searched field.'),
      filterable: listOf(
        object({ name: text(), type: text(), isList: flag() }),
        'The `name`, `type` and `isList` of each column for filters, facets and sorting.',
      ),
      columns: listOf(text(), 'The columns that hits can show.'),
      language: text('The language of its stems and stop words.'),
      asOf,
      behind,
      unindexed: integer('Commits that the indexer has yet to take. Searches may be covering them in memory.'),
    },
    ['segmentList'],
  ),
  Segment: object({
    name: text('Its name in the index.'),
    documents: integer('Its live documents.'),
    deleted: integer('Those that have since been deleted or replaced.'),
    bytes: integer('Its size in storage.'),
  }),
  Token: object({
    token: text('Send it as `Authorization: Bearer <token>`.'),
    expiresAt: text('When it stops working.'),
  }),
  Status: object({ status: text('`ok` or `ready`.') }),
  Error: object({
    error: {
      ...object({ code: text(), message: text(), missing: text() }, ['missing']),
      description:
        'A stable `code`, and a `message` for people. `missing` is `document` if there is none with that id.',
    },
  }),
}
