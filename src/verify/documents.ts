// Compares an index with the snapshot of the documents table that its manifest names.
import { Analyzer } from '../analysis/analyzer.js'
import { emptyBits, hasBit, setBit } from '../bytes/packed.js'
import { getOrSet, groupBy, sum } from '../collections.js'
import { compareValues } from '../formats/scalars.js'
import type { Row, ScalarType, Value } from '../formats/types.js'
import { SliceReader, type TableContext } from '../hudi/read/slice-reader.js'
import { type DocValues, valueOfDocument, valueOfOrdinal } from '../segment/doc-values.js'
import { inverse, TIED } from '../segment/documents.js'
import { liveDocuments, type SegmentInfo, segmentPath } from '../segment/layout.js'
import type { IndexedSlice } from '../segment/manifest.js'
import { resolvePath, textsIn, valueOnPath } from '../segment/paths.js'
import { partitionAt, type SegmentSet } from '../segment/read/segment-set.js'
import { fingerprintField, fingerprintPostings } from './postings.js'
import type { Report } from './report.js'

const PROGRESS_STEP = 4096

/** `index` is the index's location. */
export async function compareDocuments(
  index: string,
  set: SegmentSet,
  table: TableContext,
  report: Report,
): Promise<void> {
  const { segments, checkpoint, settings } = set.manifest
  const comparison = new Comparison(set, table, await Analyzer.load(settings.language), report)
  let isPartial = false
  for (const info of segments) {
    const problem = await comparison.ofSegment(info)
    if (!problem) continue
    report.add(`${index}/${segmentPath(info)}`, problem)
    // The rest of that segment was not looked at, so its rows would seem to be left out.
    isPartial = true
  }
  for (const slice of isPartial ? [] : checkpoint.slices) {
    const key = await comparison.leftOut(slice)
    if (key !== undefined) report.add(`${index}/`, `lacks the document ${JSON.stringify(key)}`)
  }
  report.checked.documents += comparison.done
}

class Comparison {
  done = 0
  private readonly total: number
  /** By slice number, the positions that a live document has. */
  private readonly covered = new Map<number, Int32Array>()
  private readonly types: ScalarType[]

  constructor(
    private readonly set: SegmentSet,
    private readonly table: TableContext,
    private readonly analyzer: Analyzer,
    private readonly report: Report,
  ) {
    this.total = sum(set.manifest.segments, liveDocuments)
    this.types = set.manifest.settings.filterable.map((path) => resolvePath(table.fields, path).type as ScalarType)
  }

  /** What is wrong with the first document that differs from its row. */
  async ofSegment(info: SegmentInfo): Promise<string | undefined> {
    const { set, table, report } = this
    const segment = set.get(info.name)
    const deletions = await set.deletions(info.name)
    const places = await set.places(info.name)
    const ordinals = inverse(await segment.origins())
    const ids = await segment.ids.all()
    const partitions = await segment.partitions()
    const versions = await segment.versions()
    const prints = await fingerprintPostings(segment)
    const lengths = (await segment.lengths()).decode()
    const columns = await Promise.all(segment.columns.map((load) => load()))
    const { fields, filterable } = set.manifest.settings
    const paths = [...fields.map(({ name }) => name), ...filterable]
    const needed = [...new Set(paths.map((path) => resolvePath(table.fields, path).column))]
    let live = 0
    for (const [slice, runs] of groupBy(places.runs, (run) => run.slice)) {
      const reader = await SliceReader.open(table, slice)
      const end = await reader.positionCount()
      const covered = getOrSet(this.covered, slice.number, () => emptyBits(end))
      for (const run of runs.sort((a, b) => a.position - b.position)) {
        for (let i = 0; i < run.length; i++) {
          const [doc, position] = [ordinals[run.origin + i], run.position + i]
          if (deletions && hasBit(deletions.bits, doc)) continue
          const id = ids.text(doc)
          const blame = (what: string) => `has the wrong ${what} for the document ${JSON.stringify(id)}`
          const isThere = slice.partition === partitionAt(partitions, doc) && (await reader.holds(position, id))
          if (!isThere || hasBit(covered, position)) return blame('place')
          const time = versions.times[versions.indices[doc]].replace(TIED, '')
          if (table.config.hasMetaFields && time !== (await reader.commitTimeAt(position))) return blame('version')
          const row = await reader.rowAt(position, needed)
          if (!this.hasSameWords(row, prints[doc], lengths.subarray(doc * fields.length))) return blame('postings')
          const column = columns.findIndex((values, number) => !this.hasSameValue(row, values, number, doc))
          if (column >= 0) return blame(`value of "${filterable[column]}"`)
          setBit(covered, position)
          live++
          if (++this.done % PROGRESS_STEP === 0) report.progress('documents', this.done, this.total)
        }
      }
    }
    report.progress('documents', this.done, this.total)
    return live === liveDocuments(info) ? undefined : `has places for ${live} of its ${liveDocuments(info)} documents`
  }

  /** The key of a row that no document stands for. Where keys repeat, only one row of each is indexed. */
  async leftOut(slice: IndexedSlice): Promise<string | undefined> {
    if (slice.hasRepeats) {
      this.report.skipped.push(
        `Whether every row of the file group ${slice.fileId} is indexed: it has keys that repeat.`,
      )
      return undefined
    }
    const covered = this.covered.get(slice.number)
    let key: string | undefined
    await (await SliceReader.open(this.table, slice)).forEachKey((bytes, from, to, position) => {
      if (!covered || !hasBit(covered, position)) key ??= bytes.toString('utf8', from, to)
    })
    return key
  }

  private hasSameWords(row: Row, stored: number, lengths: Int32Array): boolean {
    let total = 0
    for (const [field, { name }] of this.set.manifest.settings.fields.entries()) {
      const { print, length } = fingerprintField(this.analyzer, field, textsIn(valueOnPath(row, name)))
      if (length !== lengths[field]) return false
      total = (total + print) | 0
    }
    return total === stored
  }

  private hasSameValue(row: Row, values: DocValues, column: number, doc: number): boolean {
    const type = this.types[column]
    const stored = [valueOfDocument(values, doc, (ordinal) => valueOfOrdinal(values, ordinal, type))].flat() as Value[]
    const actual = [...new Set([valueOnPath(row, this.set.manifest.settings.filterable[column])].flat() as Value[])]
    const isSame = (a: Value, b: Value) => (a === null || b === null ? a === b : compareValues(a, b, type) === 0)
    return stored.length === actual.length && stored.every((value, i) => isSame(value, actual[i]))
  }
}
