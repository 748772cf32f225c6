// Builds the metadata table anew from the timeline and the files, which is all that it is made of.

import { checkOptionNames, DamagedFile, hasCode, LakesearchError, missingAsDamage } from '../../errors.js'
import { BlockCache } from '../../storage/cache.js'
import { isWithin, openStorage } from '../../storage/location.js'
import { joinPath, type Storage } from '../../storage/storage.js'
import { dropMetadataPartitions } from '../metadata/build.js'
import { COLUMN_STATS, FILES, METADATA_ROOT, RECORD_INDEX } from '../metadata/payload.js'
import { INDEX_DEFINITIONS_PATH, loadMetadataTimeline, readIndexDefinitions } from '../metadata/table.js'
import { FileSystemView } from '../read/file-system-view.js'
import { checkListing, checkNoLostCommit, checkNoVanishedCommit, writtenFiles } from '../read/losses.js'
import { checkUnused } from '../write/metadata-plan.js'
import { SERVICE_OPTIONS, type ServiceOptions, settingsFrom } from '../write/options.js'
import { policyFor } from '../write/policy.js'
import { lockTable, WriteSession, writableConfig } from '../write/session.js'
import type { Settings } from '../write/settings.js'
import { SharedLock } from '../write/shared-lock.js'
import { checkFilesWritable } from '../write/writable.js'

export interface RepairResult {
  /** The partitions that the metadata table has now. */
  metadataPartitions: string[]
}

/** Refuses a table that has lost a data file or a commit, since the new metadata table would make that loss look intended. */
export async function repairTable(location: string, options: ServiceOptions = {}): Promise<RepairResult> {
  checkOptionNames(options, new Set(SERVICE_OPTIONS))
  const storage = openStorage(location)
  const { onProgress, onWarning } = options
  const settings = settingsFrom(options)
  // A session reads the metadata table as it begins, so that has to go first.
  const config = await writableConfig(storage, { settings })
  const sharedLock = SharedLock.of(storage, policyFor(config, settings, undefined).settings)
  const drop = () => dropMetadataTable(storage, settings)
  const unlock = await lockTable(storage, onWarning)
  await (sharedLock ? sharedLock.during(drop) : drop()).finally(unlock)
  return WriteSession.run(storage, { settings, onProgress, onWarning }, async (session) => ({
    metadataPartitions: (await session.prepare()).config.metadataPartitions,
  }))
}

async function dropMetadataTable(storage: Storage, settings: Settings): Promise<void> {
  const view = await FileSystemView.load(storage, new BlockCache(), { useMetadataTable: false })
  const { timeline, config } = view
  if (!config.isOurs) await checkFilesWritable(storage, await view.slices())
  await checkUnused(timeline, config.metadataPartitions)
  await checkNothingLost(view).catch((error) => {
    throw missingAsDamage(error)
  })
  if (config.isOurs) await checkNoStrayFile(view)
  await keepPartitions(storage, config.metadataPartitions, settings)
  await readIndexDefinitions(storage).catch(async (error) => {
    if (!hasCode(error, 'corrupt')) throw error
    await storage.remove(INDEX_DEFINITIONS_PATH)
  })
  await dropMetadataPartitions(storage, config, [FILES])
}

async function checkNothingLost(view: FileSystemView): Promise<void> {
  const { timeline, storage } = view
  await checkListing(view, await view.allCommits())
  try {
    const witness = await loadMetadataTimeline(timeline)
    if (!witness) return
    await checkNoLostCommit(timeline, witness)
    await checkNoVanishedCommit(timeline, witness, async () => view.files)
  } catch (error) {
    // Damage to the witness itself is what a repair is for.
    if (!(error instanceof DamagedFile && isWithin(error.file, `${storage.location}/${METADATA_ROOT}`))) throw error
  }
}

/** The new metadata table would take in a base file that was copied from elsewhere, and its rows would show twice. */
async function checkNoStrayFile(view: FileSystemView): Promise<void> {
  const commits = await view.allCommits()
  const times = new Set(commits.map(({ time }) => time))
  const written = new Set((await writtenFiles(view, commits)).map(({ partition, name }) => joinPath(partition, name)))
  for (const { partition, base, instant } of await view.slices()) {
    const path = base && joinPath(partition, base.name)
    if (!path || !times.has(instant) || written.has(path)) continue
    throw new LakesearchError(
      'conflict',
      `No commit wrote ${view.storage.location}/${path}. Move it out of the table, and run the command again.`,
    )
  }
}

/** Another engine's table gets only the partitions that it has, which would be none once they are dropped. */
async function keepPartitions(storage: Storage, partitions: string[], settings: Settings): Promise<void> {
  if (partitions.includes(FILES)) settings.metadataTable ??= true
  if (partitions.includes(COLUMN_STATS)) settings.columnStats ??= true
  if (!partitions.includes(RECORD_INDEX)) return
  // The groups of a partitioned record index have their partition's name between the prefix and their number.
  const names = (await storage.list(METADATA_ROOT + RECORD_INDEX)).map(({ name }) => name)
  const isPartitioned = names.some((name) => /^\.?record-index-[^_]+-\d{4,}-\d+_/.test(name))
  settings[isPartitioned ? 'partitionedRecordIndex' : 'recordIndex'] ??= true
}
