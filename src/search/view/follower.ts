import { LRUCache } from 'lru-cache'
import { Analyzer } from '../../analysis/analyzer.js'
import { awaitedLater } from '../../collections.js'
import { ignoreMissing, ignoring, LakesearchError } from '../../errors.js'
import { TableConfig } from '../../hudi/config.js'
import { loadMetadataTimeline } from '../../hudi/metadata/table.js'
import { retryIfMissing } from '../../hudi/read/file-system-view.js'
import { hasLostCompletion } from '../../hudi/read/losses.js'
import { Snapshot } from '../../hudi/read/snapshot.js'
import { epochMsOf, isWrite, parseTime } from '../../hudi/timeline/instant.js'
import { Timeline } from '../../hudi/timeline/timeline.js'
import { MAX_CURSOR_MS } from '../../limits.js'
import { segmentPath } from '../../segment/layout.js'
import {
  checkAnalyzerVersion,
  loadIndexConfig,
  type Manifest,
  readManifest,
  tablePlaces,
} from '../../segment/manifest.js'
import { SegmentSet } from '../../segment/read/segment-set.js'
import type { BlockCache } from '../../storage/cache.js'
import { openStorage } from '../../storage/location.js'
import { countingReads, type RangeCache, type ReadCounter, type Storage } from '../../storage/storage.js'
import { type Cursor, cursorPrefix, expiredCursor } from './cursor.js'
import { DocumentCache, type DocumentStore } from './document-cache.js'
import { IndexSnapshot } from './index-snapshot.js'
import { Join, Source } from './join.js'
import { prefetchSegments, prefetchTable } from './prefetch.js'

/** Snapshots kept open for `after` and `asOf`. Others are opened again while their files are there. */
const RECENT_VIEWS = 8

/** All that a search needs of one snapshot. */
export interface View {
  snapshot: IndexSnapshot
  join: Join
  /** The table's timeline as it was when the view was opened. */
  listed: Timeline
}

export interface FollowerOptions {
  blocks: BlockCache
  documents: DocumentStore
  maxChanges: number
  catchUp: boolean
  counter: ReadCounter
  disk: RangeCache | undefined
}

/** Keeps up with the commits of an index and of its documents table. */
export class Follower {
  /** Of the table's latest commit, unless that is too far from the index's. */
  current!: View
  /** Of the index's latest commit. */
  indexed!: View
  private index!: Timeline
  private table!: Timeline
  private readonly recent = new LRUCache<string | 0, View>({ max: RECENT_VIEWS })

  constructor(
    private readonly storage: Storage,
    private readonly options: FollowerOptions,
  ) {}

  /** Call before anything else, and not again before it has settled. */
  refresh(): Promise<void> {
    return retryIfMissing(async () => {
      // Mostly the index is as it was, so its table is listed at the same time.
      const tableListing = this.table && awaitedLater(this.table.reload())
      const index = await (this.index?.reload() ?? Timeline.open(this.storage, loadIndexConfig(this.storage)))
      if (!index.lastCommit)
        throw new LakesearchError(
          'not_found',
          `The index at ${this.storage.location} has no commit yet. Run "lakesearch index" first.`,
        )
      const isSameIndex = index.lastCommit.time === this.index?.lastCommit?.time
      const indexed = isSameIndex ? this.indexed : await this.open((await readManifest(index)) as Manifest)
      const { source } = indexed.join
      let table = isSameIndex ? await tableListing : indexed.listed
      // An open file keeps its bytes on disk after the cleaner has deleted it.
      if (this.index && index.version !== this.index.version) this.storage.release()
      if (table.version !== this.table?.version) this.table?.storage.release()

      const isSame = isSameIndex && table.lastCommit?.time === this.table.lastCommit?.time
      let current = isSame ? this.current : indexed
      // The snapshot throws if one is lost.
      if (!isSame && (await mayHaveLostCommit(table))) await source.latest.get()
      if (!isSame && this.options.catchUp && table.lastCommit && table.lastCommit.time !== instantOf(indexed)) {
        const latest = await source.latest.get()
        current = (await this.bridge(indexed, latest)) ?? indexed
        table = latest.view.timeline
      }
      if (!isSameIndex && indexed.snapshot.manifest.secret !== this.indexed?.snapshot.manifest.secret)
        this.recent.clear()
      this.recent.set(instantOf(current) ?? 0, current)
      Object.assign(this, { index, table, indexed, current })
    })
  }

  /** The view of the table's last commit that began by some time. */
  async asOf(given: string): Promise<View> {
    const { view } = await this.indexed.join.source.latest.get()
    const source = await Snapshot.asOf(view, parseTime(given, view.config.isUtc))
    if (!source.commit)
      throw new LakesearchError(
        'gone',
        `The table has no commit as of ${given}. Choose a later instant; "lakesearch table info" lists them.`,
      )
    const found = await this.viewOf(source.commit.time, async () => source)
    if (found) return found
    throw new LakesearchError(
      'gone',
      `The index's files for ${source.commit.time} have been cleaned, and over ${this.options.maxChanges} documents have changed since. Choose a later instant.`,
    )
  }

  async after({ instant, isTimeTravel, prefix }: Cursor): Promise<View> {
    const { commits, config } = this.table
    const at = commits.findIndex(({ time }) => time === instant)
    const movedOnAt = epochMsOf((at < 0 ? instant : commits[at + 1]?.completion) ?? '9', config.isUtc)
    if (
      !isTimeTravel &&
      instant !== instantOf(this.current) &&
      at !== commits.length - 1 &&
      Date.now() - movedOnAt > MAX_CURSOR_MS
    )
      throw expiredCursor()
    if (prefix !== cursorPrefix(this.indexed.snapshot.manifest.secret, instant, isTimeTravel)) throw expiredCursor()
    const snapshot = async () => Snapshot.asOf((await this.indexed.join.source.latest.get()).view, instant)
    const found = await this.viewOf(instant, snapshot).catch(ignoring('gone'))
    if (found && instantOf(found) === instant) return found
    throw expiredCursor()
  }

  /** Forgets a view whose files are gone. */
  forget(view: View): void {
    this.recent.delete(instantOf(view) ?? 0)
  }

  /** How many commits the table has had since a view's snapshot. One that was rolled back counts too. */
  behind({ snapshot }: View): number {
    const { instant, completion } = snapshot.manifest.checkpoint
    const { commits, lastCommit } = this.table
    if ((lastCommit?.time ?? null) === instant) return 0
    return Math.max(1, commits.filter((commit) => (commit.completion ?? '') > (completion ?? '')).length)
  }

  release(): void {
    this.storage.release()
    this.table.storage.release()
  }

  /** Results do not depend on the index's history, so any of its commits will do as a start. The nearest takes the least work. */
  private async viewOf(instant: string, source: () => Promise<Snapshot>): Promise<View | undefined> {
    let view = instant === instantOf(this.current) ? this.current : this.recent.get(instant)
    if (view) return view
    const base = await this.open(await this.nearestManifest(instant))
    view = instantOf(base) === instant ? base : await this.bridge(base, await source())
    if (view) this.recent.set(instantOf(view) ?? 0, view)
    return view
  }

  /** The earliest one that is not before a commit of the table, and whose segments are all there. */
  private async nearestManifest(instant: string): Promise<Manifest> {
    let nearest = this.indexed.snapshot.manifest
    for (const commit of this.index.commits.toReversed().slice(1)) {
      if (nearest.checkpoint.instant === instant) break
      const manifest = await readManifest(this.index, commit).catch(ignoreMissing)
      if (manifest?.secret !== nearest.secret || (manifest.checkpoint.instant ?? '') < instant) break
      const files = manifest.segments.map((info) => this.storage.stat(segmentPath(info)).catch(ignoreMissing))
      if ((await Promise.all(files)).includes(undefined)) break
      nearest = { ...manifest, policy: nearest.policy }
    }
    return nearest
  }

  private async bridge(base: View, source: Snapshot): Promise<View | undefined> {
    const { maxChanges } = this.options
    if (maxChanges === 0) return undefined
    const { overlay } = await import('./overlay.js')
    const set = await overlay(base.snapshot.set, source, maxChanges)
    return set && this.viewFor(set, base)
  }

  private open(manifest: Manifest): Promise<View> {
    checkAnalyzerVersion(manifest.settings)
    const opened = [...(this.indexed?.snapshot.set.segments.values() ?? [])]
    return this.viewFor(new SegmentSet(this.storage, manifest, this.options.blocks, opened), this.indexed)
  }

  /** What `earlier` has read of the table stays of use, unless the table or its schema is another. */
  private async viewFor(set: SegmentSet, earlier: View | undefined): Promise<View> {
    const { manifest } = set
    const { blocks, documents } = this.options
    const { language } = manifest.settings
    const snapshot = new IndexSnapshot(
      set,
      earlier?.snapshot.analyzer.language.name === language ? earlier.snapshot.analyzer : await Analyzer.load(language),
    )
    if (this.storage.isRemote) prefetchSegments(snapshot)
    const known = earlier?.join.source
    const listed = await this.listTable(manifest, known?.table.storage)
    const { storage, config } = listed
    const table = { storage, config, fields: manifest.checkpoint.fields, cache: blocks }
    const describe = ({ config, fields }: typeof table, { secret }: Manifest) =>
      JSON.stringify([[...config.properties], fields, secret])
    const isSame =
      earlier &&
      known?.table.storage === storage &&
      describe(known.table, earlier.snapshot.manifest) === describe(table, manifest)
    const source = isSame ? known : new Source(table, new DocumentCache(documents))
    const view = { snapshot, join: new Join(snapshot, source), listed }
    if (this.storage.isRemote) prefetchTable(view)
    return view
  }

  /** In the first of its places that has a table. If that is where `known` is, what that holds open stays of use. */
  private async listTable(manifest: Manifest, known: Storage | undefined): Promise<Timeline> {
    for (const location of tablePlaces(this.storage, manifest)) {
      const found = openStorage(location, this.options.disk)
      const storage = known?.location === found.location ? known : countingReads(found, this.options.counter)
      const timeline = await Timeline.open(storage, TableConfig.load(storage)).catch(ignoreMissing)
      if (timeline) return timeline
    }
    throw new LakesearchError(
      'not_found',
      `The index's documents table is no longer at ${manifest.table.absolute}. If it has moved, run "lakesearch index" with its new location.`,
    )
  }
}

/** Whether a write that seems to be pending may have completed, and lost the file that says so. */
async function mayHaveLostCommit(table: Timeline): Promise<boolean> {
  const pending = table.pending.filter(isWrite)
  const metadata = pending.length > 0 && table.config.version >= 8 ? await loadMetadataTimeline(table) : undefined
  if (!metadata) return false
  return (await Promise.all(pending.map((instant) => hasLostCompletion(table, metadata, instant)))).includes(true)
}

const instantOf = ({ snapshot }: View): string | null => snapshot.manifest.checkpoint.instant
