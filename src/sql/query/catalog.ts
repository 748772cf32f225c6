// Opens the tables and indexes of one query.

import { getOrSet } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { TableConfig } from '../../hudi/config.js'
import { Snapshot } from '../../hudi/read/snapshot.js'
import { Timeline } from '../../hudi/timeline/timeline.js'
import { MAX_CATCH_UP_DOCUMENTS } from '../../limits.js'
import { overlay } from '../../search/view/overlay.js'
import { checkAnalyzerVersion, findTable, readManifest } from '../../segment/manifest.js'
import { SegmentSet } from '../../segment/read/segment-set.js'
import { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import { IndexRelation } from './index-view.js'
import type { Context } from './parts.js'
import type { Relation } from './scans.js'
import { TableRelation } from './table-view.js'

export class Catalog {
  private readonly cache = new BlockCache(64 << 20)
  private readonly opened: Storage[] = []
  /** By location, so that an index and its table are seen as of one commit. */
  private readonly snapshots = new Map<string, Promise<Snapshot>>()

  constructor(
    private readonly context: Context,
    private readonly onWarning?: (message: string) => void,
  ) {}

  async open(storage: Storage): Promise<Relation> {
    this.opened.push(storage)
    const config = await TableConfig.load(storage)
    if (!config.isIndex) return new TableRelation(this.context, await this.snapshot(storage))

    const manifest = await readManifest(await Timeline.load(storage, config))
    if (!manifest) {
      const message = `The index at ${storage.location} has no commit yet. Run "lakesearch index" first.`
      throw new LakesearchError('not_found', message)
    }
    checkAnalyzerVersion(manifest.settings)
    const indexed = new SegmentSet(storage, manifest, this.cache)
    const table = await findTable(storage, manifest)
    if (table) this.opened.push(table)
    const source = table && (await this.snapshot(table))
    const isBehind = source?.commit && source.commit.time !== manifest.checkpoint.instant
    const set = isBehind ? await overlay(indexed, source, MAX_CATCH_UP_DOCUMENTS) : indexed
    if (!set) {
      this.onWarning?.(
        `The index at ${storage.location} is too far behind its table to catch up in memory, so it is shown as of ${manifest.checkpoint.instant}. Run "lakesearch index".`,
      )
    }
    return new IndexRelation(this.context, set ?? indexed, storage, manifest.segments)
  }

  release(): void {
    for (const storage of this.opened) storage.release()
  }

  private snapshot(storage: Storage): Promise<Snapshot> {
    return getOrSet(this.snapshots, storage.location, () => Snapshot.latest(storage, this.cache))
  }
}
