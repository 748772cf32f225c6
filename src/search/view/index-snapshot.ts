import type { Analyzer } from '../../analysis/analyzer.js'
import { Synonyms } from '../../analysis/synonyms.js'
import { lazy, lazyValue, sum } from '../../collections.js'
import { meanLength } from '../../segment/bm25.js'
import { liveDocuments, type SegmentInfo } from '../../segment/layout.js'
import type { Manifest } from '../../segment/manifest.js'
import type { Segment } from '../../segment/read/reader.js'
import type { SegmentSet } from '../../segment/read/segment-set.js'
import type { Norms } from '../rank/scored-list.js'
import { type Column, filterableColumns } from './columns.js'
import { cursorPrefix } from './cursor.js'

/** A segment as one snapshot has it. Its per-document data is read only once it has a match. */
export interface LiveSegment {
  segment: Segment
  hasDeletions: boolean
  norms: () => Promise<Norms>
  /** Set once `norms` has resolved. */
  loadedNorms: Norms | undefined
}

/** The index as it equals one snapshot of its table. Statistics are those of the live documents, so scores do not depend on history. */
export class IndexSnapshot {
  readonly manifest: Manifest
  readonly documents: number
  readonly segments: LiveSegment[]
  readonly columns: Column[]
  readonly synonyms: Synonyms | undefined
  /** For an ordinary search, and for time travel. */
  readonly cursorPrefixes = [false, true].map((isTimeTravel) =>
    lazyValue(() => cursorPrefix(this.manifest.secret, this.manifest.checkpoint.instant, isTimeTravel)),
  )

  constructor(
    readonly set: SegmentSet,
    readonly analyzer: Analyzer,
  ) {
    this.manifest = set.manifest
    const { segments, settings, policy } = set.manifest
    this.documents = sum(segments, liveDocuments)
    this.columns = filterableColumns(set.manifest)
    this.synonyms = policy.synonyms.length > 0 ? new Synonyms(policy.synonyms, analyzer) : undefined
    const boosts = Float64Array.from(settings.fields, ({ boost }) => boost)
    const means = boosts.map((_, field) =>
      meanLength(
        sum(segments, ({ lengths, deleted }) => lengths[field] - (deleted?.lengths[field] ?? 0)),
        this.documents,
      ),
    )
    const open = (info: SegmentInfo): LiveSegment => {
      const segment = set.get(info.name)
      const norms = lazy(async () => {
        const [lengths, deletions] = await Promise.all([segment.lengths(), set.deletions(info.name)])
        const growth = Math.max(
          1,
          ...info.lengths.map((total, field) => means[field] / meanLength(total, info.documents)),
        )
        live.loadedNorms = { lengths, boosts, means, growth, deletions }
        return live.loadedNorms
      })
      const live: LiveSegment = { segment, hasDeletions: info.deleted !== undefined, norms, loadedNorms: undefined }
      return live
    }
    this.segments = segments.filter((info) => liveDocuments(info) > 0).map(open)
  }
}
