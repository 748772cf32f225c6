import { isStopKeyword } from '../analysis/analyzer.js'
import { keywordHash } from '../analysis/keyword-hash.js'
import { awaitedLater } from '../collections.js'
import { checkOptionNames, hasCode, LakesearchError } from '../errors.js'
import { typeName } from '../formats/types.js'
import { MAX_QUERY_LENGTH } from '../limits.js'
import { liveDocuments, type SegmentInfo } from '../segment/layout.js'
import { openStorage } from '../storage/location.js'
import { Deadline } from './deadline.js'
import { compileFilters, filtersOf, hasFilter } from './filter/rejected.js'
import { LiveIndex, type OpenOptions, type Usage } from './live-index.js'
import { findDocument } from './lookup.js'
import {
  CALL_OPTIONS,
  checkOptions,
  DOCUMENT_OPTIONS,
  FILTER_OPTIONS,
  SEARCH_OPTIONS,
  SUGGEST_OPTIONS,
} from './options.js'
import { Searcher, suggesterFor } from './searcher.js'
import type {
  CallOptions,
  DocumentOptions,
  DocumentResult,
  FilterOptions,
  IndexInfo,
  Searchable,
  SearchOptions,
  SearchResult,
  SuggestOptions,
  SuggestResult,
} from './types.js'
import { parseCursor } from './view/cursor.js'
import type { View } from './view/follower.js'

const MAX_ATTEMPTS = 3

const since = (began: number): number => Math.round((performance.now() - began) * 1000) / 1000

export class SearchIndex implements Searchable {
  constructor(
    private readonly live: LiveIndex,
    private readonly scope: FilterOptions[] = [],
  ) {}

  get location(): string {
    return this.live.storage.location
  }

  /** Of the documents table. */
  get tableLocation(): string {
    return this.live.follower.indexed.join.source.table.storage.location
  }

  /** The same index, sharing its caches, with only the documents that pass a filter. Closing it leaves this one open. */
  scoped(scope: FilterOptions): SearchIndex {
    checkOptions('', scope, FILTER_OPTIONS)
    if (!hasFilter(scope))
      throw new LakesearchError('usage', 'A scope needs a "filter". For every document, give TRUE.')
    return new SearchIndex(this.live, [...this.scope, { filter: scope.filter, params: { ...scope.params } }])
  }

  search(query: string, options: SearchOptions = {}): Promise<SearchResult> {
    return this.runSearch(query, options, (result) => result)
  }

  /** The same result as UTF-8 JSON, which is faster than calling `toJson` on it. */
  searchJson(query: string, options: SearchOptions = {}): Promise<Uint8Array> {
    return this.runSearch(query, options, (result, searcher) => searcher.toJson(result))
  }

  async suggest(text: string, options: SuggestOptions = {}): Promise<SuggestResult> {
    const began = performance.now()
    checkOptions(text, options, SUGGEST_OPTIONS)
    if (text.length > MAX_QUERY_LENGTH)
      throw new LakesearchError('usage', `The text is longer than ${MAX_QUERY_LENGTH} characters. Shorten it.`)
    return this.withView(options, async (view, deadline) => {
      const suggester = await suggesterFor(view, this.live, filtersOf(this.scope, options), deadline)
      const suggestions = await suggester.complete(text, options.limit ?? 10)
      const didYouMean = suggestions.length === 0 ? await suggester.correct(text) : null
      return { suggestions, didYouMean, tookMs: since(began), asOf: view.snapshot.manifest.checkpoint.instant }
    })
  }

  async document(id: string, options: DocumentOptions = {}): Promise<DocumentResult | null> {
    if (typeof id !== 'string') throw new LakesearchError('usage', 'The id is not a string. Give the "id" of a hit.')
    checkOptions(id, options, DOCUMENT_OPTIONS)
    return this.withView(options, (view) =>
      findDocument(view, id, options, compileFilters(this.scope, view.snapshot, this.live.blocks)),
    )
  }

  /** The keywords of a text with their hashes, which are the index table's keys. Stop words are left out. */
  analyze(text: string): { keyword: string; hash: string }[] {
    const keywords = this.live.follower.current.snapshot.analyzer
      .keywords(text)
      .filter((keyword) => !isStopKeyword(keyword))
    return keywords.map((keyword) => ({ keyword, hash: keywordHash(keyword) }))
  }

  async info(options: CallOptions = {}): Promise<IndexInfo> {
    checkOptions('', options, CALL_OPTIONS)
    const inScope = this.scope.length > 0 ? await this.search('*', { ...options, limit: 0 }) : undefined
    return this.withView(options, async (view) => {
      const { follower } = this.live
      const { segments } = follower.indexed.snapshot.manifest
      const { settings, checkpoint } = view.snapshot.manifest
      return {
        documents: inScope?.total ?? view.snapshot.documents,
        segments: segments.length,
        ...(!inScope && { segmentList: segments.map(describeSegment) }),
        fields: structuredClone(settings.fields),
        filterable: view.snapshot.columns.map(({ name, type, isList }) => ({ name, type: typeName(type), isList })),
        columns: view.join.shown.map(({ name }) => name),
        language: settings.language,
        asOf: checkpoint.instant,
        behind: follower.behind(view),
        unindexed: follower.behind(follower.indexed),
      }
    })
  }

  /** What the whole index has read and holds, whatever the scope. */
  usage(): Usage {
    return this.live.usage()
  }

  refresh(): Promise<void> {
    return this.live.refresh()
  }

  async close(): Promise<void> {
    if (this.scope.length === 0) await this.live.close()
  }

  private async runSearch<T>(
    query: string,
    options: SearchOptions,
    present: (result: SearchResult, searcher: Searcher) => T,
  ): Promise<T> {
    const began = performance.now()
    checkOptions(query, options, SEARCH_OPTIONS)
    const { live } = this
    const { follower } = live
    options.signal?.throwIfAborted()
    if (live.isStale(began)) {
      // On an object store the search runs during the look for new commits, and counts if that finds none.
      const view = follower.current
      const isEarly = view.listed.storage.isRemote && !options.after && !options.asOf
      const early = isEarly ? awaitedLater(this.tryOn(view, query, options)) : undefined
      await live.catchUp(began)
      const found = early && follower.current === view && (await early)
      if (found && !found.result.omitted)
        return present({ ...found.result, tookMs: since(began), behind: follower.behind(view) }, found.searcher)
    }
    const cursor = options.after ? parseCursor(options.after) : undefined
    const isTimeTravel = cursor ? cursor.isTimeTravel : Boolean(options.asOf)
    for (let attempt = 1; ; attempt++) {
      let view = follower.current
      if (cursor) view = await follower.after(cursor)
      else if (options.asOf) view = await follower.asOf(options.asOf)
      try {
        const searcher = new Searcher(view, live, query, options, this.scope)
        const result = await searcher.run({ shown: cursor?.shown ?? 0, isTimeTravel, behind: follower.behind(view) })
        if (result.omitted && !cursor && !options.asOf && attempt < MAX_ATTEMPTS) {
          // The table has moved on, and its newer snapshot gives a whole answer.
          await live.refresh()
          if (follower.current !== view) continue
          result.behind = follower.behind(view)
        }
        result.tookMs = since(began)
        return present(result, searcher)
      } catch (error) {
        await this.recover(error, view, attempt)
      }
    }
  }

  /** Undefined if it fails. The search is then made again, to recover or to report the error. */
  private async tryOn(view: View, query: string, options: SearchOptions) {
    try {
      const searcher = new Searcher(view, this.live, query, options, this.scope)
      return { searcher, result: await searcher.run({ shown: 0, isTimeTravel: false, behind: 0 }) }
    } catch (error) {
      if (hasCode(error, 'timeout')) throw error
      return undefined
    }
  }

  private async withView<T>(options: CallOptions, use: (view: View, deadline?: Deadline) => Promise<T>): Promise<T> {
    const { live } = this
    if (live.isStale(performance.now())) await live.catchUp(performance.now())
    const deadline = Deadline.of(options)
    deadline?.check()
    for (let attempt = 1; ; attempt++) {
      const view = live.follower.current
      try {
        return await use(view, deadline)
      } catch (error) {
        await this.recover(error, view, attempt)
      }
    }
  }

  /** Returns if the call is worth another try, as it is when a file of its view has been cleaned. */
  private async recover(error: unknown, view: View, attempt: number): Promise<void> {
    if (attempt === MAX_ATTEMPTS) throw error
    await this.live.recover(error, view)
  }
}

function describeSegment(info: SegmentInfo) {
  const documents = liveDocuments(info)
  return {
    name: info.name,
    documents,
    deleted: info.documents - documents,
    bytes: info.file.size + info.recordIndex.size,
  }
}

export async function openIndex(location: string, options: OpenOptions = {}): Promise<SearchIndex> {
  checkOptionNames(
    options,
    new Set(['refreshMs', 'cacheBytes', 'maxChanges', 'catchUp', 'diskCache', 'diskCacheBytes']),
  )
  const { diskCache, diskCacheBytes } = options
  const usesDisk = diskCache !== undefined || diskCacheBytes !== undefined
  const disk = usesDisk
    ? new (await import('../storage/disk-cache.js')).DiskCache(diskCache, diskCacheBytes)
    : undefined
  const live = new LiveIndex(openStorage(location, disk), options, disk)
  await live.refresh()
  return new SearchIndex(live)
}
