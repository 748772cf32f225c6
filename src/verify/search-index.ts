import { damaged, MissingFile } from '../errors.js'
import { TableConfig } from '../hudi/config.js'
import { retryIfMissing } from '../hudi/read/file-system-view.js'
import { Timeline } from '../hudi/timeline/timeline.js'
import { checkAnalyzerVersion, type Manifest, readManifest } from '../segment/manifest.js'
import { Segment } from '../segment/read/reader.js'
import { SegmentSet } from '../segment/read/segment-set.js'
import { BlockCache } from '../storage/cache.js'
import type { Storage } from '../storage/storage.js'
import { compareDocuments } from './documents.js'
import { pathIn } from './repairs.js'
import type { Report } from './report.js'

/** Undefined if the index has no commit yet. */
export const latestManifest = (index: Storage): Promise<Manifest | undefined> =>
  retryIfMissing(async () => readManifest(await Timeline.load(index, await TableConfig.load(index))))

/** What an index has beyond a Hudi table: its segments' sections, and its agreement with the documents. */
export async function checkSegments(index: Storage, table: Storage | undefined, report: Report): Promise<void> {
  const cache = new BlockCache()
  const check = async () => {
    const manifest = (await latestManifest(index)) as Manifest
    checkAnalyzerVersion(manifest.settings)
    for (const info of manifest.segments) {
      const segment = new Segment(index, info, cache)
      const sections = [...Object.values(info.sections), ...info.columns, ...info.notes.map(({ section }) => section)]
      for (const section of sections) await segment.section(section, () => {})
      await segment.ids.all()
    }
    if (!table) return
    const context = { storage: table, config: await TableConfig.load(table), fields: manifest.checkpoint.fields, cache }
    try {
      await compareDocuments(index.location, new SegmentSet(index, manifest, cache), context, report)
    } catch (error) {
      // The table's own check has said if the file should be there.
      if (!(error instanceof MissingFile) || pathIn(table.location, error.file) === undefined)
        throw damaged(`${index.location}/`, error)
      report.skipped.push(
        `The index against its documents: files of the indexed snapshot (${manifest.checkpoint.instant}) are gone. Repair any fault in the table, run "lakesearch index", then this again.`,
      )
    }
  }
  await report.attempt(() => retryIfMissing(check))
}
