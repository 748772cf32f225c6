import { hasCode, LakesearchError, missingAsDamage } from '../errors.js'
import { MAX_CATCH_UP_DOCUMENTS } from '../limits.js'
import { BlockCache, CacheBudget } from '../storage/cache.js'
import { countingReads, type RangeCache, type Storage } from '../storage/storage.js'
import type { Resources } from './searcher.js'
import { TermCache } from './terms/term-cache.js'
import { DocumentStore } from './view/document-cache.js'
import { Follower, type View } from './view/follower.js'

export interface OpenOptions {
  /** A search looks for new commits if none has for this long; 1000 by default. */
  refreshMs?: number
  /** The most memory for postings, pages and rows; 512 MB by default. It is taken only as it is used. */
  cacheBytes?: number
  /** How many documents a search indexes in memory to catch up with the table; 50,000 by default. Past that it reports `behind`. */
  maxChanges?: number
  /** `false` leaves new commits to an indexer that is running, so that no search waits for them to be indexed in memory. */
  catchUp?: boolean
  /** A folder that keeps what is read from an object store, for this and later processes. None by default. */
  diskCache?: string
  /** The most that folder holds; 1 GB by default. */
  diskCacheBytes?: number
}

/** Counts since the index was opened, and the caches' sizes now. */
export interface Usage {
  reads: number
  bytesRead: number
  termHits: number
  termMisses: number
  cacheBytes: Record<keyof typeof CACHE_SHARES, number>
}

/** Of `cacheBytes`, when all three want more. */
const CACHE_SHARES = { terms: 0.6, blocks: 0.2, documents: 0.2 }

/** An open index's caches and its latest view, shared by every handle on it. */
export class LiveIndex implements Resources {
  readonly terms: TermCache
  readonly blocks: BlockCache
  readonly counter = { reads: 0, bytes: 0 }
  readonly follower: Follower
  private readonly documents: DocumentStore
  private readonly refreshMs: number
  private checkedAt = -Infinity
  private refreshing: Promise<void> = Promise.resolve()
  private isClosed = false

  constructor(
    readonly storage: Storage,
    { refreshMs = 1000, cacheBytes = 512 << 20, maxChanges = MAX_CATCH_UP_DOCUMENTS, catchUp = true }: OpenOptions,
    disk?: RangeCache,
  ) {
    if (!(refreshMs >= 0 && maxChanges >= 0 && cacheBytes >= 0 && cacheBytes < Infinity)) {
      throw new LakesearchError('usage', '"refreshMs", "cacheBytes" and "maxChanges" are numbers, 0 or more.')
    }
    this.refreshMs = refreshMs
    const budget = new CacheBudget(cacheBytes)
    this.terms = new TermCache(budget, CACHE_SHARES.terms)
    this.blocks = new BlockCache(budget, CACHE_SHARES.blocks)
    this.documents = new DocumentStore(budget, CACHE_SHARES.documents)
    const { blocks, counter, documents } = this
    this.follower = new Follower(countingReads(storage, counter), {
      blocks,
      counter,
      disk,
      maxChanges,
      catchUp,
      documents,
    })
  }

  /** Whether a call that began at `now` must wait for `refresh` first. */
  isStale(now: number): boolean {
    if (this.isClosed) throw new LakesearchError('usage', 'The index is closed. Open it again with openIndex.')
    return now - this.checkedAt >= this.refreshMs
  }

  /** Calls that arrive during a look share the next one. */
  async refresh(began = performance.now()): Promise<void> {
    const look = async () => {
      if (this.checkedAt > began) return
      const [checkedAt, before] = [performance.now(), this.follower.current]
      await this.follower.refresh()
      if (this.follower.current !== before) this.terms.unbind()
      this.checkedAt = checkedAt
    }
    this.refreshing = this.refreshing.then(look, look)
    await this.refreshing
  }

  /** Like `refresh`, but any look within the last `refreshMs` will do. */
  catchUp(now: number): Promise<void> {
    return this.refresh(now - this.refreshMs)
  }

  /** Rethrows unless the error means that a cleaner has taken a file of the view, and it is worth picking one again. */
  async recover(error: unknown, view: View): Promise<void> {
    if (!hasCode(error, 'not_found')) throw error
    await this.refresh()
    if (this.follower.current === view) throw missingAsDamage(error)
    this.follower.forget(view)
  }

  usage(): Usage {
    const { counter, terms, blocks } = this
    const cacheBytes = {
      terms: terms.bytes,
      blocks: blocks.bytes,
      documents: this.documents.documents.calculatedSize,
    }
    return {
      reads: counter.reads,
      bytesRead: counter.bytes,
      termHits: terms.hits,
      termMisses: terms.misses,
      cacheBytes,
    }
  }

  async close(): Promise<void> {
    this.isClosed = true
    await this.refreshing.catch(() => {})
    this.follower.release()
  }
}
