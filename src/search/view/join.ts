// Reads the rows of hits from the documents table, at the places that the index noted. A file slice never changes, so a row that is
// found there is the version that matched.
import { LRUCache } from 'lru-cache'
import { getOrSet, lazy } from '../../collections.js'
import { ignoreMissing, LakesearchError } from '../../errors.js'
import { promote } from '../../formats/coerce.js'
import { type Field, type Row, setEntry } from '../../formats/types.js'
import { sliceId } from '../../hudi/file-slices.js'
import { keyColumn } from '../../hudi/keys.js'
import { retryIfMissing } from '../../hudi/read/file-system-view.js'
import { findRows } from '../../hudi/read/lookup.js'
import { SliceReader, type TableContext } from '../../hudi/read/slice-reader.js'
import { LatestSnapshot } from '../../hudi/read/snapshot.js'
import { TIED } from '../../segment/documents.js'
import type { IndexedSlice } from '../../segment/manifest.js'
import { keepPaths } from '../../segment/paths.js'
import type { Segment } from '../../segment/read/reader.js'
import type { Places } from '../../segment/read/segment-set.js'
import type { Document, DocumentCache } from './document-cache.js'
import type { IndexSnapshot } from './index-snapshot.js'

/** Each holds a footer, the offset indexes in use and, for a slice with logs, its merged rows. */
const OPEN_SLICES = 256

type Placing = [originOf: (ordinal: number) => number, Places]

/** The documents table under one schema, and what has been read from it. It lasts from snapshot to snapshot. */
export class Source {
  readonly latest: LatestSnapshot
  private readonly readers = new LRUCache<string, () => Promise<SliceReader>>({ max: OPEN_SLICES })
  private readonly ids = new WeakMap<IndexedSlice, string>()

  constructor(
    readonly table: TableContext,
    readonly documents: DocumentCache,
  ) {
    this.latest = new LatestSnapshot(table.storage, table.cache)
  }

  reader(slice: IndexedSlice): Promise<SliceReader> {
    const id = getOrSet(this.ids, slice, () => sliceId(slice))
    const open = () => lazy(() => SliceReader.open(this.table, slice))
    return getOrSet<string, ReturnType<typeof open>>(this.readers, id, open)()
  }
}

export class Join {
  /** The columns that hits may show, in the table's order. */
  readonly shown: Field[]
  /** Those of them that hold the fields. */
  readonly searched: Field[]
  readonly isPartitioned: boolean
  private readonly idColumn: string | undefined
  private readonly placings = new Map<Segment, () => Promise<Placing>>()

  constructor(
    private readonly snapshot: IndexSnapshot,
    readonly source: Source,
  ) {
    const { config, fields } = source.table
    const { returned, filterable, fields: indexed } = snapshot.manifest.settings
    const paths = indexed.map(({ name }) => name)
    this.shown =
      returned === '*' ? fields : keepPaths(fields, [...config.keyFields, ...paths, ...filterable, ...returned])
    this.searched = this.shown.filter(({ name }) => paths.some((path) => path.split('.')[0] === name))
    this.isPartitioned =
      config.partitionFields.length > 0 || snapshot.manifest.checkpoint.slices.some(({ partition }) => partition !== '')
    this.idColumn = keyColumn(config, fields)
  }

  select(names: string[] | undefined): Field[] {
    if (!names) return this.shown
    return [...new Set(names)].map((name) => {
      const found = this.shown.find((field) => field.name === name)
      if (found) return found
      const shown = this.shown.map((field) => field.name).join(', ')
      throw new LakesearchError(
        'usage',
        `The index does not show a column "${name}". It shows: ${shown}. Others need "lakesearch index --return".`,
      )
    })
  }

  /** The documents with those columns read; undefined for one whose version the table no longer has. */
  async read(documents: Document[], fields: Field[]): Promise<(Document | undefined)[]> {
    const read = await Promise.all(documents.map((document) => this.readInPlace(document, fields).catch(ignoreMissing)))
    const lost = documents.filter((_, i) => !read[i])
    if (lost.length === 0) return read
    const found = await retryIfMissing(() => this.readByKey(lost, fields))
    return read.map((document, i) => document ?? found.get(documents[i]))
  }

  /** Those of the columns that have to be read from the table. */
  stored(fields: Field[]): Field[] {
    return fields.filter(({ name }) => name !== this.idColumn)
  }

  placing(segment: Segment): Promise<Placing> {
    const load = () => Promise.all([segment.originOf(), this.snapshot.set.places(segment.info.name)])
    return getOrSet(this.placings, segment, () => lazy(load))()
  }

  async locate(segment: Segment, ordinal: number): Promise<{ reader: SliceReader; position: number }> {
    const [originOf, places] = await this.placing(segment)
    const { slice, position } = places.of(originOf(ordinal))
    return { reader: await this.source.reader(slice), position }
  }

  private async readInPlace(document: Document, fields: Field[]): Promise<Document> {
    const missing = fields.filter(({ name }) => !Object.hasOwn(document.row, name))
    if (missing.length === 0) return document
    const stored = this.stored(missing)
    let columns: Row = {}
    if (stored.length > 0) {
      const { reader, position } = await this.locate(document.segment, document.ordinal)
      columns = await this.rowAt(reader, position, stored)
    }
    if (this.idColumn) setEntry(columns, this.idColumn, document.id)
    return this.source.documents.withColumns(document, columns)
  }

  private async rowAt(reader: SliceReader, position: number, fields: Field[]): Promise<Row> {
    const row = await reader.rowAt(position, fields)
    // A row from a log comes with the parts of its records that are not to be shown.
    for (const field of fields)
      if (!this.source.table.fields.includes(field)) setEntry(row, field.name, promote(row[field.name], field))
    return row
  }

  /** For rows whose files have been cleaned: a row that is unchanged lives on in a later file, under its old commit time. */
  private async readByKey(documents: Document[], fields: Field[]): Promise<Map<Document, Document>> {
    const rows = await findRows(
      await this.source.latest.get(),
      documents.map(({ id }) => id),
      documents.map(({ partition }) => partition),
    )
    const versions = new Map<Segment, ReturnType<Segment['versions']>>()
    const found = new Map<Document, Document>()
    for (const document of documents) {
      const { times, indices } = await getOrSet(versions, document.segment, () => document.segment.versions())
      const time = times[indices[document.ordinal]]
      if (time.endsWith(TIED)) continue
      for (const { key, reader, position } of rows) {
        if (key !== document.id || reader.slice.partition !== document.partition) continue
        if ((await reader.commitTimeAt(position)) !== time) continue
        found.set(document, this.source.documents.withColumns(document, await this.rowAt(reader, position, fields)))
      }
    }
    return found
  }
}
