// Reads rows of the documents table and writes them as segments.

import { Analyzer } from '../../analysis/analyzer.js'
import type { ByteStrings } from '../../bytes/strings.js'
import { getOrSet, sum } from '../../collections.js'
import { rangeOf } from '../../formats/parquet/reader.js'
import type { Field, Row } from '../../formats/types.js'
import { SliceReader, type TableContext } from '../../hudi/read/slice-reader.js'
import type { Storage } from '../../storage/storage.js'
import { type NoteDraft, PlaceRuns, TIED } from '../documents.js'
import { columnBuilders, type IndexSettings } from '../manifest.js'
import { resolvePath, textsIn, valueOnPath } from '../paths.js'
import type { SegmentSet } from '../read/segment-set.js'
import type { SegmentBuffers } from '../write/buffers.js'
import { Inverter } from '../write/inverter.js'
import { type WrittenSegment, writeSegment } from '../write/writer.js'
import { type Cursor, rowCursor, stringCursor } from './cursors.js'
import type { FreshRows } from './diff.js'
import { supersededRows } from './superseded.js'

/** Besides words, what else ends a segment that is being built. Merges make larger ones. */
const MAX_KEYWORDS = 1 << 20
const MAX_ID_BYTES = 16 << 20
const MAX_ENTRIES = 1 << 21
/** Rows between looks at those limits, unless a page ends first. */
const STEP = 1024

/** Plain data. */
export interface BuildOrder {
  /** Of the commit that the segments are for. */
  time: string
  /** Begins the names of the segments. */
  name: string
  rows: FreshRows[]
  /** About how much text the rows hold. */
  textBytes: number
  /** Words after which a segment is ended and another begun, which bounds the memory that it takes. */
  maxTokens: number
  notes: NoteDraft[]
  /** For segments that SQL will never read. */
  omitsSuperseded?: boolean
}

export interface BuildContext {
  table: TableContext
  /** The segments that are there already. */
  index: SegmentSet
  target: Storage
  buffers: SegmentBuffers
  /** Is told of rows as they are done, and of the words so far in the open segment. It may throw to stop the build. */
  advance: (rows: number, tokens: number) => void
}

export async function buildSegments(order: BuildOrder, context: BuildContext): Promise<WrittenSegment[]> {
  const { settings } = context.index.manifest
  const builder = new Builder(order, context, settings, await Analyzer.load(settings.language))
  for (const rows of order.rows) await builder.add(rows)
  await builder.flush(order.notes)
  return builder.written
}

interface Cursors {
  keys: Cursor<ByteStrings>
  times: Cursor<ByteStrings>
  /** By field. One that is not a plain string column is taken from `rows`. */
  texts: (Cursor<ByteStrings> | undefined)[]
  rows: Cursor<Row[]> | undefined
}

class Builder {
  readonly written: WrittenSegment[] = []
  /** By field, its column if that is a plain string. */
  private readonly plain: (Field | undefined)[]
  /** The columns that are read as values: those of the other fields, and the filterable ones. */
  private readonly valued: Field[]
  private inverter!: Inverter
  private columns!: ReturnType<typeof columnBuilders>
  private places!: Map<number, PlaceRuns>

  constructor(
    private readonly order: BuildOrder,
    private readonly context: BuildContext,
    private readonly settings: IndexSettings,
    private readonly analyzer: Analyzer,
  ) {
    const columnOf = (path: string) => resolvePath(context.table.fields, path).column
    const columns = settings.fields.map(({ name }) => columnOf(name))
    this.plain = columns.map((column) => (column.type.kind === 'string' ? column : undefined))
    this.valued = [...new Set([...columns.filter((_, i) => !this.plain[i]), ...settings.filterable.map(columnOf)])]
    this.begin()
  }

  async add(fresh: FreshRows): Promise<void> {
    const { slice, positions } = fresh
    const reader = await SliceReader.open(this.context.table, slice)
    const range = rangeOf(positions)
    const cursors: Cursors = {
      keys: stringCursor(reader.recordKeys(range)),
      times: stringCursor(reader.commitTimes(range)),
      texts: this.plain.map((column) => column && stringCursor(reader.strings(column, range))),
      rows: this.valued.length > 0 ? rowCursor(reader, this.valued, positions) : undefined,
    }
    const all = Object.values(cursors).flat().filter(Boolean) as Cursor<unknown>[]
    const tied = new Set(fresh.tied)
    for (let next = 0; next < positions.length; ) {
      let end = Infinity
      for (const cursor of all) {
        if (cursor.end <= positions[next]) await cursor.seek(positions[next])
        end = Math.min(end, cursor.end)
      }
      const done = this.addLoaded(fresh, next, end, cursors, tied)
      this.context.advance(done - next, this.inverter.tokenCount)
      next = done
      if (this.isFull()) await this.flush([])
    }
  }

  async flush(notes: NoteDraft[]): Promise<void> {
    const { order, inverter, context } = this
    if (inverter.length === 0 && notes.length === 0) return
    const name = `${order.name}${this.written.length > 0 ? `x${this.written.length}` : ''}`
    const documents = inverter.documents()
    const places = [...this.places].map(([slice, runs]) => ({ target: name, slice, values: runs.build() }))
    const written = await writeSegment(context.target, context.buffers, {
      name,
      time: order.time,
      boosts: this.settings.fields.map(({ boost }) => boost),
      documents,
      columns: this.columns.map((column) => column.build(documents.origins)),
      keywords: (sink) => inverter.invert(documents.origins, sink),
      notes: [...places, ...notes],
      superseded: order.omitsSuperseded ? [] : await supersededRows(context.index, notes),
    })
    this.written.push(written)
    this.begin()
  }

  /** Adds rows from `next` on whose positions are before `end`, and returns where that ended. */
  private addLoaded(
    { slice, positions }: FreshRows,
    next: number,
    end: number,
    { keys, times, texts, rows }: Cursors,
    tied: Set<number>,
  ): number {
    const { inverter, columns, settings } = this
    const places = getOrSet(this.places, slice.number, () => new PlaceRuns())
    const last = Math.min(positions.length, next + STEP)
    let time = ''
    for (let timeAt = -1; next < last && positions[next] < end; next++) {
      const position = positions[next]
      if (timeAt < 0 || times.items.compare(timeAt, times.items, position - times.first) !== 0) {
        timeAt = position - times.first
        time = times.items.text(timeAt)
      }
      places.add(inverter.length, position)
      inverter.addDocument(
        slice.partition,
        keys.items,
        position - keys.first,
        tied.size > 0 && tied.has(position) ? time + TIED : time,
      )
      const row = rows?.items[position - rows.first]
      for (let i = 0; i < texts.length; i++) {
        const text = texts[i]
        if (text) inverter.addField(text.items, position - text.first)
        else if (row) inverter.addListField(textsIn(valueOnPath(row, settings.fields[i].name)))
      }
      for (let i = 0; row && i < columns.length; i++) columns[i].add(valueOnPath(row, settings.filterable[i]))
      if (inverter.tokenCount > this.order.maxTokens || inverter.keywordCount > MAX_KEYWORDS) return next + 1
    }
    return next
  }

  private isFull(): boolean {
    const { tokenCount, keywordCount, idBytes, length } = this.inverter
    const entries = length * this.plain.length + sum(this.columns, (column) => column.length)
    return (
      tokenCount > this.order.maxTokens ||
      keywordCount > MAX_KEYWORDS ||
      idBytes > MAX_ID_BYTES ||
      entries > MAX_ENTRIES
    )
  }

  private begin(): void {
    const { maxTokens, textBytes } = this.order
    this.inverter = new Inverter(
      this.analyzer,
      this.plain.length,
      this.context.buffers,
      Math.min(maxTokens, textBytes / 4 + 1024),
    )
    this.columns = columnBuilders(this.settings, this.context.table.fields)
    this.places = new Map()
  }
}
