import type { LRUCache } from 'lru-cache'
import { getOrSet } from '../../collections.js'
import type { Field, Row, Value } from '../../formats/types.js'
import { MAX_SEGMENT_DOCUMENTS } from '../../limits.js'
import type { Segment } from '../../segment/read/reader.js'
import { partitionAt } from '../../segment/read/segment-set.js'
import type { CacheBudget } from '../../storage/cache.js'

/** One version of one document. `row` has those of its columns that have been read. */
export interface Document {
  key: number
  segment: Segment
  ordinal: number
  id: string
  partition: string
  row: Row
  json: DocumentJson | undefined
}

/** The parts of a hit's JSON that are the same in every search that shows these columns. */
export interface DocumentJson {
  fields: Field[]
  beforeScore: string
  afterScore: string
}

/** What the document caches of one open index share. */
export class DocumentStore {
  readonly documents: LRUCache<number, Document>
  segmentCount = 0

  constructor(
    readonly budget: CacheBudget,
    share: number,
  ) {
    const sizeCalculation = ({ id, row, json }: Document) =>
      200 + id.length + bytesOf(row) + (json ? 150 + json.beforeScore.length + json.afterScore.length : 0)
    this.documents = budget.newCache(share, { sizeCalculation })
  }
}

/** The ids and rows of the documents that were hits lately. A document never changes: a new version is another document. */
export class DocumentCache {
  private readonly documents: DocumentStore['documents']
  private readonly numbers = new WeakMap<Segment, number>()

  constructor(private readonly shared: DocumentStore) {
    this.documents = shared.documents
  }

  peek(segment: Segment, ordinal: number): Document | undefined {
    return this.documents.get(this.keyOf(segment, ordinal))
  }

  async load(segment: Segment, ordinal: number): Promise<Document> {
    const key = this.keyOf(segment, ordinal)
    const known = this.documents.get(key)
    if (known) return known
    const id = await segment.ids.at(ordinal)
    const partition = partitionAt(await segment.partitions(), ordinal)
    return this.store({ key, segment, ordinal, id, partition, row: {}, json: undefined })
  }

  withColumns(document: Document, columns: Row): Document {
    return this.store({ ...document, row: { ...document.row, ...columns } })
  }

  keepJson(document: Document, json: DocumentJson): void {
    this.store({ ...document, json })
  }

  private store(document: Document): Document {
    this.documents.set(document.key, document)
    this.shared.budget.settle()
    return document
  }

  private keyOf(segment: Segment, ordinal: number): number {
    const number = this.numbers.get(segment) ?? getOrSet(this.numbers, segment, () => this.shared.segmentCount++)
    return number * MAX_SEGMENT_DOCUMENTS + ordinal
  }
}

function bytesOf(value: Value): number {
  if (typeof value === 'string') return 24 + value.length * (/[^\0-\xff]/.test(value) ? 2 : 1)
  if (typeof value !== 'object' || value === null) return 16
  if (value instanceof Uint8Array) return 100 + value.length
  let bytes = 48
  for (const item of Object.values(value)) bytes += bytesOf(item)
  return bytes
}
