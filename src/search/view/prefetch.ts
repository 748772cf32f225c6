// On an object store a search takes as long as its chain of requests. These ask early for what a later step will read.
// They return nothing and ignore errors: the step that needs the bytes finds them on their way, or meets the error itself.
import type { Field } from '../../formats/types.js'
import { addressOf, type Segment } from '../../segment/read/reader.js'
import type { LeafQuery } from '../query/types.js'
import type { Match } from '../results/sort.js'
import type { Column } from './columns.js'
import type { View } from './follower.js'
import type { IndexSnapshot } from './index-snapshot.js'

/** With more file slices than this, most footers would never be used. */
const FEW_SLICES = 32
/** More of one segment could be pushed out of memory before their turn. */
const FEW_PAGES = 64

/** What nearly every search needs of each segment. */
export function prefetchSegments({ segments }: IndexSnapshot): void {
  void Promise.allSettled(segments.flatMap(({ segment, norms }) => [segment.prefetch(), norms()]))
}

/** Where the documents lie, and the footers of their files. */
export function prefetchTable({ snapshot, join }: View): void {
  const { slices } = snapshot.manifest.checkpoint
  const footers = join.source.table.storage.isRemote && slices.length <= FEW_SLICES ? slices : []
  void Promise.allSettled([
    ...snapshot.segments.map(({ segment }) => join.placing(segment)),
    ...footers.map((slice) => join.source.reader(slice)),
  ])
}

/** What the parts of a query need beside their keywords' postings: positions, and the words as they were written. */
export function prefetchLeaves(snapshot: IndexSnapshot, leaves: LeafQuery[]): void {
  const inPhrases = new Set(leaves.flatMap((query) => (query.kind === 'phrase' ? query.keywords : [])))
  const needsForms = leaves.some((query) => 'pattern' in query || (query.kind === 'word' && query.folded !== undefined))
  const positions = async (segment: Segment, keyword: string) => {
    const page = await segment.pageOf(Buffer.from(keyword))
    if (page >= 0) await segment.positions(page)
  }
  for (const segment of remoteSegments(snapshot)) {
    void Promise.allSettled([
      needsForms && segment.wordForms(),
      ...[...inPhrases].map((word) => positions(segment, word)),
    ])
  }
}

/** The postings of some of a segment's word forms. */
export function prefetchForms(segment: Segment, forms: { entry: number }[]): void {
  const fetch = async () => {
    const [firstRows, { rows }] = await Promise.all([segment.firstRows(), segment.wordForms()])
    const pages = [...new Set(forms.map(({ entry }) => addressOf(firstRows, rows[entry]).page))]
    await Promise.all(pages.slice(0, FEW_PAGES).flatMap((page) => [segment.page(page), segment.formNumbers(page)]))
  }
  if (segment.isRemote) fetch().catch(() => {})
}

/** The values to filter, sort or count by. */
export function prefetchColumns(snapshot: IndexSnapshot, columns: Column[]): void {
  for (const segment of remoteSegments(snapshot))
    void Promise.allSettled(columns.map(({ number }) => segment.columns[number]()))
}

const remoteSegments = ({ segments }: IndexSnapshot): Segment[] =>
  segments.map(({ segment }) => segment).filter(({ isRemote }) => isRemote)

/** The rows of hits, while their ids are being read. */
export function prefetchRows({ snapshot, join }: View, matches: Match[], fields: Field[]): void {
  const stored = join.stored(fields)
  if (stored.length === 0) return
  const fetch = async ({ segment, doc }: Match) => {
    const { reader, position } = await join.locate(snapshot.segments[segment].segment, doc)
    await reader.rowAt(position, stored)
  }
  void Promise.allSettled(matches.map(fetch))
}
