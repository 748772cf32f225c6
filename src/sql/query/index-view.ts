// The rows of an index's view. A search's own deletions say what is superseded, so DuckDB reads only segments that have none.
import { isStopKeyword } from '../../analysis/analyzer.js'
import { keywordHash } from '../../analysis/keyword-hash.js'
import { hasBit } from '../../bytes/packed.js'
import { DOCUMENT_IDS, DOCUMENT_PARTITIONS, IS_KEYWORD_ROW, VIEW_FIELDS } from '../../catalog/index-view.js'
import { lazy } from '../../collections.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import type { Field, Row } from '../../formats/types.js'
import { liveDocuments, PIECE_BITS, type SegmentInfo, segmentPath } from '../../segment/layout.js'
import type { Postings } from '../../segment/read/postings.js'
import type { Segment } from '../../segment/read/reader.js'
import { partitionAt, type SegmentSet } from '../../segment/read/segment-set.js'
import { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import { readParquet } from '../database.js'
import { checkPages } from './checksums.js'
import { equalities } from './conditions.js'
import { type Context, directPath, FEW_ROWS, handOver } from './parts.js'
import type { Relation, Scan } from './scans.js'

/** A keyword by its hash, and by its text if that is known. */
interface Sought {
  hash: string
  keyword?: string
}

type Entry = [keyword: string, postings: Postings]

export class IndexRelation implements Relation {
  readonly fields = VIEW_FIELDS
  readonly keys = ['keyword', 'keyword_hash']
  readonly paths: string[]
  private readonly segments: SegmentInfo[]
  /** The segments that DuckDB can read as they are stored. */
  private readonly direct = new Map<SegmentInfo, string>()

  /** `stored` are those of the set's segments that are in `storage`, and not in memory. */
  constructor(
    private readonly context: Context,
    private readonly set: SegmentSet,
    private readonly storage: Storage,
    stored: SegmentInfo[],
  ) {
    this.segments = set.manifest.segments.filter((info) => liveDocuments(info) > 0 && info.keywords > 0)
    const names = new Set(stored.map(({ name }) => name))
    for (const info of this.segments) {
      const path = directPath(context, storage, segmentPath(info))
      if (path && !info.deleted && names.has(info.name)) this.direct.set(info, path)
    }
    this.paths = [...this.direct.values()]
  }

  async read({ fields, conditions, limit }: Scan): Promise<string[]> {
    const sought = equalities(conditions, ({ field, value }): Sought | undefined => {
      if (field.name === 'keyword') return { hash: keywordHash(value), keyword: value }
      return field.name === 'keyword_hash' ? { hash: value } : undefined
    })
    const ours = this.segments.filter((info) => sought || limit <= FEW_ROWS || !this.direct.has(info))
    const handed = await handOver(this.context, this.rows(ours, fields, sought), fields, VIEW_FIELDS, limit)
    if (ours.length === this.segments.length) return [handed]
    const columns = new Set(['keyword', 'stop_word', 'document_count', ...fields.map(({ name }) => name)])
    for (const info of this.direct.keys()) {
      const file = this.storage.open(segmentPath(info), info.file.size)
      await checkPages(await ParquetFile.open(file, new BlockCache()), [...columns])
    }
    const direct = `SELECT keyword, keyword_hash, document_count, document_ids,
        list_resize(document_partitions, document_count, '') AS document_partitions, segment
      FROM ${readParquet(this.paths)} WHERE ${IS_KEYWORD_ROW}`
    return [direct, handed]
  }

  private async *rows(infos: SegmentInfo[], fields: Field[], sought: Sought[] | undefined): AsyncGenerator<Row[]> {
    for (const { name } of infos) {
      const segment = this.set.get(name)
      const deletions = lazy(() => this.set.deletions(name))
      const idsOf = idReader(segment)
      for await (const entries of sought ? find(segment, sought) : allEntries(segment)) {
        const rows: Row[] = []
        for (const [keyword, postings] of entries) {
          if (isStopKeyword(keyword)) continue
          const all = new Int32Array(postings.count)
          postings.readDocs(all)
          const gone = (await deletions())?.bits
          const live = gone ? all.filter((ordinal) => !hasBit(gone, ordinal)) : all
          if (live.length === 0) continue
          const row: Row = { keyword, keyword_hash: keywordHash(keyword), document_count: live.length, segment: name }
          if (fields.includes(DOCUMENT_IDS)) row.document_ids = await idsOf(live)
          if (fields.includes(DOCUMENT_PARTITIONS)) {
            const partitions = await segment.partitions()
            row.document_partitions = Array.from(live, (ordinal) => partitionAt(partitions, ordinal))
          }
          rows.push(row)
        }
        yield rows
      }
    }
  }
}

async function* allEntries(segment: Segment): AsyncGenerator<Entry[]> {
  const { length } = await segment.firstRows()
  for (let number = 0; number < length; number++) {
    const page = await segment.page(number)
    yield Array.from({ length: page.keywords.length }, (_, row) => [page.keywords.text(row), page.postings(row)])
  }
}

async function* find(segment: Segment, sought: Sought[]): AsyncGenerator<Entry[]> {
  if (sought.some(({ keyword }) => keyword === undefined) && (await segment.mayHaveCollisions())) {
    const hashes = new Set(sought.map(({ hash }) => hash))
    for await (const entries of allEntries(segment))
      yield entries.filter(([keyword]) => hashes.has(keywordHash(keyword)))
    return
  }
  const found = new Map<string, Postings>()
  for (const { hash, keyword: known } of sought) {
    const keyword = known ?? (await segment.keywordOf(Buffer.from(hash)))
    const entry = keyword !== undefined && (await segment.find(Buffer.from(keyword), Buffer.from(hash)))
    if (entry) found.set(keyword, entry.postings)
  }
  yield [...found]
}

/** Returns a function from ordinals to ids. It reads single pieces of the ids until reading them all is cheaper. */
function idReader(segment: Segment): (ordinals: Int32Array) => Promise<string[]> {
  const all = lazy(() => segment.ids.all())
  let budget = segment.info.documents >>> (PIECE_BITS + 4)
  return async (ordinals) => {
    budget -= ordinals.length
    if (budget < 0) {
      const ids = await all()
      return Array.from(ordinals, (ordinal) => ids.text(ordinal))
    }
    const read = async (ordinal: number) => {
      const piece = ordinal >>> PIECE_BITS
      return (await segment.ids.all(piece, piece + 1)).text(ordinal - (piece << PIECE_BITS))
    }
    return Promise.all(Array.from(ordinals, read))
  }
}
