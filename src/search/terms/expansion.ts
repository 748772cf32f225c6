// Terms that stand for several words, or for part of a word's postings: patterns, synonyms, accents and single fields.
import { hasBit } from '../../bytes/packed.js'
import { identity } from '../../bytes/sort.js'
import { compareText } from '../../bytes/strings.js'
import { batchesOf, getOrSet, groupBy, sum } from '../../collections.js'
import { MAX_EXPANSIONS, MAX_TYPO_EXPANSIONS } from '../../limits.js'
import { addressOf } from '../../segment/read/reader.js'
import { LAST_FORM } from '../../segment/word-forms.js'
import { matchForms, spellingsOf } from '../query/patterns.js'
import type { PatternQuery, WordQuery } from '../query/types.js'
import { Accumulator } from '../rank/accumulator.js'
import { DocList } from '../rank/doc-list.js'
import { ScoredList } from '../rank/scored-list.js'
import type { IndexSnapshot, LiveSegment } from '../view/index-snapshot.js'
import { prefetchForms } from '../view/prefetch.js'
import { type KeywordRow, type Term, termOf } from './term.js'
import type { TermCache } from './term-cache.js'

const PAGES_AT_ONCE = 64
const shares = new Float32Array(LAST_FORM + 1)

/** An entry of a segment's word forms. An occurrence counts a quarter as much for each edit. */
export interface Form {
  entry: number
  edits: number
}

/** The live documents that have any of the forms, or any form of the `whole` keywords. `field` is the only one that counts, or -1. */
export async function listOfForms(
  { segment, norms }: LiveSegment,
  forms: Form[],
  whole: KeywordRow[] = [],
  field = -1,
): Promise<ScoredList | undefined> {
  if (forms.length + whole.length === 0) return undefined
  const [firstRows, scoring] = await Promise.all([segment.firstRows(), norms()])
  const dictionary = forms.length > 0 ? await segment.wordForms() : undefined
  const byRow = groupBy(forms, ({ entry }) => dictionary?.rows[entry] as number)
  const accumulator = Accumulator.begin(segment.info.documents, segment.info.lengths.length)
  for (const { page, row, postings } of whole) {
    byRow.delete(firstRows[page] + row)
    accumulator.add(postings, field)
  }
  const pages = [...groupBy(byRow.keys(), (row) => addressOf(firstRows, row).page)]
  const add = async ([page, rows]: (typeof pages)[number]) => {
    const [postings, numbersOf] = await Promise.all([segment.page(page), segment.formNumbers(page)])
    for (const row of rows) {
      const numbers = numbersOf(row - firstRows[page])
      const own = shares.subarray(0, 1 << numbers.width).fill(0)
      for (const { entry, edits } of byRow.get(row) ?? []) own[dictionary?.numbers[entry] as number] = 0.25 ** edits
      accumulator.add(postings.postings(row - firstRows[page]), field, { numbers, shares: own })
    }
  }
  for (const batch of batchesOf(pages, PAGES_AT_ONCE)) await Promise.all(batch.map(add))
  return accumulator.take(scoring)
}

export async function expandWord(
  { keywords, folded, field }: WordQuery,
  snapshot: IndexSnapshot,
  cache: TermCache,
): Promise<Term> {
  const terms = await Promise.all(keywords.map((keyword) => cache.keyword(keyword, snapshot)))
  const lists = snapshot.segments.map(async (live, i) => {
    const whole = terms.flatMap(({ rows }) => rows[i] ?? [])
    const dictionary = folded === undefined ? undefined : await live.segment.wordForms()
    const firstRows = await live.segment.firstRows()
    const isCovered = (entry: number) =>
      whole.some(({ page, row }) => firstRows[page] + row === dictionary?.rows[entry])
    const forms = dictionary ? spellingsOf(dictionary.forms, folded as string).filter((entry) => !isCovered(entry)) : []
    if (forms.length === 0 && field < 0 && terms.length === 1) return terms[0].lists[i]
    return listOfForms(
      live,
      forms.map((entry) => ({ entry, edits: 0 })),
      whole,
      field,
    )
  })
  return termOf(snapshot, await Promise.all(lists))
}

export async function expandPattern(query: PatternQuery, snapshot: IndexSnapshot, cache: TermCache): Promise<Term> {
  const typed = query.keyword === undefined ? undefined : await cache.keyword(query.keyword, snapshot)
  const { forms, isTruncated } = await limitForms(
    await findForms(query, snapshot),
    snapshot,
    query.kind === 'typo' ? MAX_TYPO_EXPANSIONS : MAX_EXPANSIONS,
  )
  for (const [i, { segment }] of snapshot.segments.entries()) prefetchForms(segment, forms[i])
  const lists: Term['lists'] = []
  for (const [i, live] of snapshot.segments.entries())
    lists.push(await listOfForms(live, forms[i], [typed?.rows[i] ?? []].flat(), query.field))
  return termOf(snapshot, lists, [], isTruncated)
}

/** By segment. */
export function findForms(query: PatternQuery, { segments }: IndexSnapshot): Promise<Form[][]> {
  return Promise.all(
    segments.map(async ({ segment }) => {
      const found: Form[] = []
      matchForms((await segment.wordForms()).forms, query, (entry, edits) => found.push({ entry, edits }))
      return found
    }),
  )
}

/** One form's text, and its entries in the segments that have it. */
interface Spelling {
  text: string
  edits: number
  places: [segment: number, form: Form][]
}

/** The segments' forms by their text, the closest first and then alphabetically. */
export async function byText(forms: Form[][], { segments }: IndexSnapshot): Promise<Spelling[]> {
  const words = new Map<string, Spelling>()
  for (const [i, { segment }] of segments.entries()) {
    const dictionary = await segment.wordForms()
    for (const form of forms[i]) {
      const text = dictionary.forms.text(form.entry)
      getOrSet(words, text, () => ({ text, edits: form.edits, places: [] })).places.push([i, form])
    }
  }
  return [...words.values()].sort((a, b) => a.edits - b.edits || compareText(a.text, b.text))
}

/** Keeps the first `limit` words that live documents have, so that which they are does not depend on the index's history. */
async function limitForms(
  forms: Form[][],
  snapshot: IndexSnapshot,
  limit: number,
): Promise<{ forms: Form[][]; isTruncated: boolean }> {
  if (sum(forms, ({ length }) => length) <= limit) return { forms, isTruncated: false }
  const kept: Form[][] = forms.map(() => [])
  let count = 0
  for (const { places } of await byText(forms, snapshot)) {
    let isLive = places.some(([i]) => !snapshot.segments[i].hasDeletions)
    for (const [i, form] of places) isLive ||= (await listOfForms(snapshot.segments[i], [form])) !== undefined
    if (isLive && count++ === limit) return { forms: kept, isTruncated: true }
    if (isLive) for (const [i, form] of places) kept[i].push(form)
  }
  return { forms: kept, isTruncated: false }
}

/** Every live document, with an impact of 1. */
export async function allDocuments(snapshot: IndexSnapshot): Promise<Term> {
  const lists = snapshot.segments.map(async ({ segment, norms }) => {
    const { documents } = segment.info
    const scoring = await norms()
    const docs = identity(documents).filter((doc) => !(scoring.deletions && hasBit(scoring.deletions.bits, doc)))
    return ScoredList.of(DocList.of(docs, documents), new Float32Array(docs.length).fill(1), scoring)
  })
  return { ...termOf(snapshot, await Promise.all(lists)), idf: 1 }
}
