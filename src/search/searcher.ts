// One search: parse, fetch, rank, join. Everything is fetched before it is needed, and nothing is awaited while the caches have it.
import { Synonyms } from '../analysis/synonyms.js'
import { getOrSet } from '../collections.js'
import { type Field, setEntry } from '../formats/types.js'
import { SEARCH_SYNONYM_LIMITS } from '../limits.js'
import type { DocValues } from '../segment/doc-values.js'
import type { BlockCache } from '../storage/cache.js'
import type { ReadCounter } from '../storage/storage.js'
import { Deadline } from './deadline.js'
import type { Rejected } from './filter/evaluate.js'
import { compileFilters, filtersOf, hasFilter, type RejectedIn } from './filter/rejected.js'
import { parseQuery } from './query/parser.js'
import { type Clause, describeClauses, describeQuery } from './query/types.js'
import { Explainer } from './results/explain.js'
import { type Facet, parseFacets } from './results/facets.js'
import { Highlighter } from './results/highlight.js'
import { breakTies, cachedEntries, type Entry, firstContender, hasColumns, loadEntries, toHit } from './results/page.js'
import { Ranking } from './results/ranking.js'
import { resultJson } from './results/result-json.js'
import { parseSort, type SortKey } from './results/sort.js'
import { Suggester } from './suggest.js'
import { restoreAccents } from './terms/accents.js'
import { Planner } from './terms/planner.js'
import type { TermCache } from './terms/term-cache.js'
import { cachedWeights, loadWeights, type Weight } from './terms/weights.js'
import type { FacetCount, FilterOptions, Hit, SearchOptions, SearchResult } from './types.js'
import type { Column } from './view/columns.js'
import type { View } from './view/follower.js'
import { prefetchColumns, prefetchRows } from './view/prefetch.js'

export interface Resources {
  terms: TermCache
  blocks: BlockCache
  counter: ReadCounter
}

/** Where a page lies. */
export interface Paging {
  /** Hits that earlier pages have shown. */
  shown: number
  isTimeTravel: boolean
  behind: number
}

const NONE: never[] = []
const DEFAULT_FACET_LIMIT = 100

export class Searcher {
  private clauses: Clause[]
  /** Before accents were restored from the words of all documents. */
  private readonly typed: Clause[]
  private readonly deadline: Deadline | undefined
  private readonly fields: Field[]
  private readonly sort: SortKey[]
  private readonly facets: Facet[]
  private readonly filters: FilterOptions[]
  /** Whether it asks for every document, as `*` does, and an empty query with a filter, a sort or facets. */
  private readonly browses: boolean
  private weights: Weight[] = NONE
  private readonly planners: Planner[] = []
  private entries: Entry[] = NONE

  /** `scope` holds filters that apply whatever the options say. */
  constructor(
    private readonly view: View,
    private readonly resources: Resources,
    private readonly query: string,
    private readonly options: SearchOptions,
    private readonly scope: FilterOptions[],
  ) {
    this.deadline = Deadline.of(options)
    const { analyzer, manifest, columns } = view.snapshot
    const synonyms = options.synonyms
      ? new Synonyms(options.synonyms, analyzer, SEARCH_SYNONYM_LIMITS)
      : view.snapshot.synonyms
    this.fields = view.join.select(options.fields ?? undefined)
    this.clauses = parseQuery(query, {
      analyzer,
      fields: manifest.settings.fields,
      synonyms,
      operator: options.operator ?? 'or',
    })
    this.typed = this.clauses
    this.sort = options.sort ? parseSort(options.sort, columns) : NONE
    this.facets = options.facets ? parseFacets(options.facets, columns) : NONE
    this.filters = filtersOf(scope, options)
    const [only] = this.clauses
    this.browses = only
      ? this.clauses.length === 1 && only.query.kind === 'all' && only.occur !== 'not'
      : query.trim() === '' && (hasFilter(options) || this.sort.length + this.facets.length > 0)
  }

  async run({ shown, isTimeTravel, behind }: Paging): Promise<SearchResult> {
    const { view, options, sort, resources } = this
    const { snapshot, join } = view
    const { reads, bytes } = resources.counter
    const [limit, counts, from] = [options.limit ?? 10, options.count ?? true, shown + (options.offset ?? 0)]
    const rejectedIn = compileFilters(this.filters, snapshot, resources.blocks, this.deadline)
    const columns = sort.length + this.facets.length > 0 ? [...sort, ...this.facets].map(({ column }) => column) : NONE
    if (columns.length > 0) prefetchColumns(snapshot, columns)
    if (snapshot.analyzer.language.needsAccents)
      this.clauses = await restoreAccents(this.clauses, snapshot, resources.terms)
    if (!this.browses)
      this.weights =
        cachedWeights(this.clauses, snapshot, resources.terms) ??
        (await loadWeights(this.clauses, snapshot, resources.terms, this.deadline))
    const ranking = new Ranking(Math.max(1, Math.min(from + limit, snapshot.documents)), counts, sort, this.facets)
    if (this.browses || rejectedIn || columns.length > 0) await this.rankWithColumns(ranking, rejectedIn, columns)
    else
      for (let segment = 0; segment < snapshot.segments.length; segment++)
        this.rankSegment(ranking, segment, undefined, NONE)

    this.deadline?.check()
    const { matches, total } = ranking
    const first = firstContender(matches, from, sort)
    const contenders = limit === 0 ? NONE : first > 0 ? matches.slice(first) : matches
    const needed = options.highlight ? [...new Set([...this.fields, ...join.searched])] : this.fields
    let page = cachedEntries(contenders, view)
    if (!page && join.source.table.storage.isRemote) prefetchRows(view, matches.slice(from, from + limit), needed)
    page ??= await loadEntries(contenders, view)
    if (snapshot.segments.length > 1) breakTies(page, sort)
    if (from > first || page.length > limit) page = page.slice(from - first, from - first + limit)
    const entries = hasColumns(page, needed) ? page : await this.join(page, needed)
    this.entries = entries
    const hits = entries.map(({ document, match }) => toHit(document, match.score, this.fields, join.isPartitioned))

    const end = from + page.length
    const next =
      limit > 0 && (counts ? end < total : page.length === limit)
        ? `${snapshot.cursorPrefixes[Number(isTimeTravel)]()}.${end}`
        : null
    const asOf = snapshot.manifest.checkpoint.instant
    const result: SearchResult = counts
      ? { hits, total, next, tookMs: 0, asOf, behind }
      : { hits, next, tookMs: 0, asOf, behind }
    if (entries.length < page.length) result.omitted = page.length - entries.length
    this.noteTruncation(this.weights, result)
    if (options.facets) result.facets = this.facetCounts()
    if (options.highlight) this.highlight(entries, hits)
    if (options.didYouMean)
      result.didYouMean = await (await suggesterFor(view, resources, this.filters, this.deadline)).correct(this.query)
    if (options.explain)
      this.explain(entries, result, { reads: resources.counter.reads - reads, bytes: resources.counter.bytes - bytes })
    return result
  }

  /** What `run` gave, as UTF-8 JSON. */
  toJson(result: SearchResult): Buffer {
    const documents = this.entries.map(({ document }) => document)
    return resultJson(result, documents, this.fields, this.view.join.source.documents)
  }

  private async rankWithColumns(
    ranking: Ranking,
    rejectedIn: RejectedIn | undefined,
    columns: Column[],
  ): Promise<void> {
    const { snapshot } = this.view
    const loaded = snapshot.segments.map(async (live, segment) => {
      if (this.browses) await live.norms()
      // A segment that has none of the query's words has not had its norms read, and needs no columns either.
      if (!live.loadedNorms) return undefined
      const values: DocValues[] = []
      for (const { number } of columns) values[number] = await live.segment.columns[number]()
      return { rejected: await rejectedIn?.(segment), values }
    })
    for (const [segment, parts] of (await Promise.all(loaded)).entries())
      if (parts) this.rankSegment(ranking, segment, parts.rejected, parts.values)
  }

  private rankSegment(ranking: Ranking, segment: number, rejected: Rejected | undefined, values: DocValues[]): void {
    const planner = new Planner(this.view.snapshot, segment, rejected, this.deadline)
    const plan = this.browses ? planner.emptyPlan() : planner.plan(this.weights)
    if (!plan) return
    this.planners.push(planner)
    ranking.add(plan, segment, ({ number }: Column) => values[number])
  }

  /** Leaves out the entries whose version the table no longer has. */
  private async join(page: Entry[], fields: Field[]): Promise<Entry[]> {
    const documents = await this.view.join.read(
      page.map(({ document }) => document),
      fields,
    )
    return documents.flatMap((document, i) => (document ? [{ match: page[i].match, document }] : []))
  }

  private noteTruncation(weights: Weight[], result: SearchResult): void {
    for (const { terms, children, query } of weights) {
      if (children.length > 0) this.noteTruncation(children, result)
      else if (terms[0].isTruncated)
        result.truncated = [
          ...(result.truncated ?? []),
          describeQuery(query, this.view.snapshot.manifest.settings.fields),
        ]
    }
  }

  private facetCounts(): Record<string, FacetCount[]> {
    const counts: Record<string, FacetCount[]> = {}
    for (const facet of this.facets)
      setEntry(counts, facet.column.name, facet.top(this.options.facetLimit ?? DEFAULT_FACET_LIMIT))
    return counts
  }

  private highlight(entries: Entry[], hits: Hit[]): void {
    const { analyzer, manifest } = this.view.snapshot
    const highlighter = new Highlighter(this.clauses, analyzer, manifest.settings.fields)
    for (const [i, { document }] of entries.entries()) {
      this.deadline?.check()
      hits[i].highlights = highlighter.highlight(document.row)
    }
  }

  private explain(entries: Entry[], result: SearchResult, { reads, bytes }: ReadCounter): void {
    const { snapshot } = this.view
    const explainers = new Map<number, Explainer>()
    for (const [i, { match }] of entries.entries()) {
      this.deadline?.check()
      const planner = this.planners.find(({ segment }) => segment === match.segment) as Planner
      const explainer = getOrSet(
        explainers,
        match.segment,
        () => new Explainer(snapshot, planner, this.scope.length === 0),
      )
      result.hits[i].explanation = this.browses
        ? [{ clause: '*', score: 1, boost: 1 }]
        : explainer.explain(this.weights, match.doc)
    }
    const query = this.browses
      ? '*'
      : describeClauses(this.scope.length > 0 ? this.typed : this.clauses, snapshot.manifest.settings.fields)
    const segments = snapshot.segments.length
    // The work that a search took tells whether documents out of scope have its words.
    result.explain =
      this.scope.length > 0
        ? { query, segments }
        : {
            query,
            documents: snapshot.documents,
            segments,
            segmentsSearched: this.planners.length,
            reads,
            bytesRead: bytes,
          }
  }
}

export async function suggesterFor(
  { snapshot }: View,
  { terms, blocks }: Resources,
  filters: FilterOptions[],
  deadline: Deadline | undefined,
): Promise<Suggester> {
  const rejectedIn = compileFilters(filters, snapshot, blocks, deadline)
  return new Suggester(
    snapshot,
    terms,
    await Promise.all(snapshot.segments.map((_, segment) => rejectedIn?.(segment))),
    deadline,
  )
}
