import type { LRUCache } from 'lru-cache'
import { keywordHash } from '../../analysis/keyword-hash.js'
import { sum } from '../../collections.js'
import type { Segment } from '../../segment/read/reader.js'
import type { CacheBudget } from '../../storage/cache.js'
import { DocList } from '../rank/doc-list.js'
import { Positions } from '../rank/positions.js'
import { ScoredList } from '../rank/scored-list.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'
import { type KeywordRow, type Term, termOf } from './term.js'

interface Entry {
  /** By the file id of each segment that was looked in. */
  rows: Map<string, KeywordRow | undefined>
  term: Term | undefined
}

/** The posting lists of the words and patterns that were searched for lately. It holds no results. */
export class TermCache {
  /** Words that were found ready, and words that had to be read or expanded. */
  hits = 0
  misses = 0
  private readonly entries: LRUCache<string, Entry>
  private readonly bound = new Set<Entry>()

  constructor(
    private readonly budget: CacheBudget,
    share: number,
  ) {
    this.entries = budget.newCache(share, { sizeCalculation: bytesOf, dispose: (entry) => this.bound.delete(entry) })
  }

  get bytes(): number {
    return this.entries.calculatedSize
  }

  /** Undefined if anything has to be read. */
  peek(key: string, snapshot: IndexSnapshot, withPositions = false): Term | undefined {
    const term = this.entries.get(key)?.term
    if (term?.snapshot !== snapshot || (withPositions && !term.hasPositions)) return undefined
    this.hits++
    return term
  }

  /** Point lookups in the record index of each segment that has not been asked for it yet. */
  async keyword(keyword: string, snapshot: IndexSnapshot, withPositions = false): Promise<Term> {
    const known = this.peek(keyword, snapshot)
    if (known && (known.hasPositions || !withPositions)) return known
    const term = known ?? (await readTerm(keyword, snapshot, this.entries.get(keyword)?.rows))
    if (withPositions) {
      await Promise.all(term.rows.map((row, i) => row && readPositions(snapshot.segments[i].segment, row)))
      term.hasPositions = true
    }
    return this.store(keyword, term)
  }

  store(key: string, term: Term): Term {
    this.misses++
    const entry = {
      term,
      rows: new Map(term.rows.map((row, i) => [term.snapshot.segments[i].segment.info.fileId, row])),
    }
    if (this.entries.set(key, entry).has(key)) this.bound.add(entry)
    this.budget.settle()
    return term
  }

  /** Lets go of all that belongs to a snapshot, so that a word that is not searched for again does not keep an old one in memory. */
  unbind(): void {
    for (const entry of this.bound) entry.term = undefined
    this.bound.clear()
  }
}

async function readTerm(keyword: string, snapshot: IndexSnapshot, known: Entry['rows'] | undefined): Promise<Term> {
  const [bytes, hash] = [Buffer.from(keyword), Buffer.from(keywordHash(keyword))]
  const rows = await Promise.all(
    snapshot.segments.map(async ({ segment }): Promise<KeywordRow | undefined> => {
      if (known?.has(segment.info.fileId)) return known.get(segment.info.fileId)
      const found = await segment.find(bytes, hash)
      return found && { ...found, docs: DocList.stored(found.postings), positions: undefined, positionBytes: 0 }
    }),
  )
  const lists = await Promise.all(
    rows.map(async (row, i) => row && ScoredList.stored(row.docs, row.postings, await snapshot.segments[i].norms())),
  )
  return termOf(snapshot, lists, rows)
}

async function readPositions(segment: Segment, row: KeywordRow): Promise<void> {
  if (row.positions) return
  const cell = (await segment.positions(row.page))(row.row)
  row.positions = new Positions(row.postings, cell)
  row.positionBytes = cell.view.byteLength + row.postings.count * row.postings.fields * 8
}

/** The most that an entry can come to use once its lists are decoded. */
const bytesOf = ({ term }: Entry, key: string): number =>
  600 +
  key.length * 2 +
  sum(term?.lists ?? [], (list) => (list ? 1000 + list.docs.bytes + list.docs.count * 4 : 8)) +
  sum(term?.rows ?? [], (row) => 50 + (row ? 500 + row.postings.bytes + row.positionBytes : 0))
