import { TableConfig } from '../hudi/config.js'
import { FILES, METADATA_ROOT } from '../hudi/metadata/payload.js'
import { loadMetadataTimeline, readIndexDefinitions } from '../hudi/metadata/table.js'
import { FileSystemView, retryIfMissing } from '../hudi/read/file-system-view.js'
import { checkNoLostCommit } from '../hudi/read/losses.js'
import { Snapshot } from '../hudi/read/snapshot.js'
import { Timeline } from '../hudi/timeline/timeline.js'
import { BlockCache } from '../storage/cache.js'
import type { Storage } from '../storage/storage.js'
import { checkDataFiles, checkMetadataFiles, compareListings } from './files.js'
import { checkRecordIndex } from './record-index.js'
import { cleanAgain } from './repairs.js'
import type { Report } from './report.js'
import { checkTimeline, compareTimelines } from './timeline.js'

/** Checks any Hudi table, of which an index is one. */
export async function checkTable(storage: Storage, report: Report): Promise<void> {
  const cache = new BlockCache()
  const config = await report.attempt(() => TableConfig.load(storage))
  if (!config) return
  const timeline = await Timeline.load(storage, config)
  await checkTimeline(timeline, cache, report)
  await report.attempt(() => readIndexDefinitions(storage))
  if (hasMetadataTable(config)) {
    const own = await report.attempt(() => loadMetadataTimeline(timeline))
    if (own) await checkTimeline(own, cache, report)
  }

  const view = await report.attempt(() => FileSystemView.load(storage, cache))
  const listed = await report.attempt(() => FileSystemView.load(storage, cache, { useMetadataTable: false }))
  if (!listed) {
    report.skipped.push(`The files of ${storage.location}: its timeline cannot be read.`)
    return
  }
  if (view && hasMetadataTable(view.config) && !view.metadataTable && (await report.attempt(() => isUnchanged(view))))
    report.add(`${storage.location}/${METADATA_ROOT}`, 'lacks a commit or its properties, and is not being used')
  const readable = view ?? listed
  await report.attempt(
    () => compareListings(readable, listed, report),
    () => readable.isCurrent(),
  )
  await report.attempt(() => checkDataFiles(readable, report))
  if (!view?.metadataTable) return
  const { metadataTable } = view
  await report.attempt(
    () => checkNoLostCommit(view.timeline, metadataTable.timeline, view.timeline.pending),
    () => view.isCurrent(),
    view.config.isIndex ? undefined : cleanAgain(storage.location),
  )
  await report.attempt(
    () => compareTimelines(view, metadataTable, report),
    () => view.isCurrent(),
  )
  await checkMetadataFiles(view, metadataTable, report)
  // The latest snapshot's files last the longest beside a writer.
  await report.attempt(() =>
    retryIfMissing(async () => checkRecordIndex(await Snapshot.latest(storage, cache), report)),
  )
}

const hasMetadataTable = (config: TableConfig): boolean =>
  config.version >= 8 && config.metadataPartitions.includes(FILES)

/** A writer may have dropped the metadata table between the reads that made the view. */
async function isUnchanged({ storage, cache, config }: FileSystemView): Promise<boolean> {
  const now = await FileSystemView.load(storage, cache)
  return !now.metadataTable && String(now.config.metadataPartitions) === String(config.metadataPartitions)
}
