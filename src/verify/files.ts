// Compares the files that the timeline, the metadata table and the folders each know of, and reads them through.
import { sum } from '../collections.js'
import { damaged, hasCode } from '../errors.js'
import { TableConfig } from '../hudi/config.js'
import { type DataFile, filesOf, groupId, parseFileName } from '../hudi/file-slices.js'
import { METADATA_ROOT } from '../hudi/metadata/payload.js'
import type { MetadataTable } from '../hudi/metadata/table.js'
import { FileSystemView, retryIfMissing } from '../hudi/read/file-system-view.js'
import { sizesByPath, writtenFiles } from '../hudi/read/losses.js'
import type { CleanPlan } from '../hudi/timeline/records.js'
import { Timeline } from '../hudi/timeline/timeline.js'
import { checkWritten } from '../hudi/written-files.js'
import { baseName, joinPath } from '../storage/storage.js'
import { checkContents } from './contents.js'
import { cleanOldVersions } from './repairs.js'
import type { Report } from './report.js'

/** `listed` was made from the folders, after `view`. */
export async function compareListings(view: FileSystemView, listed: FileSystemView, report: Report): Promise<void> {
  const { storage, timeline, metadataTable } = view
  const known = sizesByPath(view.files)
  const blame = (problem: string) => report.add(`${storage.location}/${METADATA_ROOT}files`, problem)
  const commits = metadataTable || view.config.version < 8 ? timeline.commits : await view.allCommits()
  for (const file of await writtenFiles(view, commits)) {
    const path = joinPath(file.partition, file.name)
    const check = async () => checkWritten(`${storage.location}/${path}`, file, known.get(path))
    if (metadataTable && !known.has(path)) blame(`lacks ${path}, which a commit wrote`)
    // A listing of the folders can be later than the timeline, by a write and a clean.
    else await report.attempt(check, () => view.isCurrent())
  }
  if (!metadataTable) return
  const groups = new Set((await view.groups()).map(([slice]) => groupId(slice)))
  for (const slice of await listed.slices((time) => timeline.isCommitted(time))) {
    if (groups.has(groupId(slice))) continue
    const path = joinPath(slice.partition, filesOf(slice)[0].name)
    blame(`lacks ${path}. If that file was copied in by hand, move it away instead`)
  }
}

export async function checkDataFiles(view: FileSystemView, report: Report): Promise<void> {
  const { storage, timeline, config } = view
  const latest = new Set((await view.slices()).flatMap((slice) => filesOf(slice).map(({ name }) => name)))
  const files = [...sizesByPath(view.files)].filter(([path]) => {
    const parsed = parseFileName(baseName(path))
    return parsed && timeline.isCommitted(parsed.instant)
  })
  const total = sum(files, ([, size]) => size)
  let done = 0
  for (const [path, size] of files) {
    const isOld = !latest.has(baseName(path)) && !config.isIndex
    await report.attempt(
      () => checkFile(view, path, size, report),
      () => isStillListed(view, path),
      isOld ? cleanOldVersions(storage.location) : undefined,
    )
    done += size
    report.progress('files', done, total)
  }
}

/** The latest slices of every partition. The others are kept only for the readers that have them open. */
export async function checkMetadataFiles(view: FileSystemView, table: MetadataTable, report: Report): Promise<void> {
  const isNeeded = () => view.isCurrent()
  for (const partition of view.config.metadataPartitions) {
    const groups = await report.attempt(() => table.groups(partition), isNeeded)
    const files: DataFile[] = groups?.slices.flatMap(filesOf) ?? []
    for (const [i, { name, size }] of files.entries()) {
      await report.attempt(() => checkFile(view, `${METADATA_ROOT}${partition}/${name}`, size, report), isNeeded)
      report.progress('metadata', i + 1, files.length)
    }
  }
}

async function checkFile(
  { storage, cache, config }: FileSystemView,
  path: string,
  size: number,
  report: Report,
): Promise<void> {
  const file = storage.open(path, size)
  const found = (await storage.stat(path)).size
  const isLog = baseName(path).startsWith('.')
  if (found < size || (found > size && !isLog)) throw damaged(file.name, `it has ${found} bytes instead of ${size}`)
  await checkContents(file, cache, config.version < 8)
  report.read(size)
}

/** False if a clean or a rollback has taken a file, or is doing so. */
async function isStillListed({ storage, cache }: FileSystemView, path: string): Promise<boolean> {
  const isPlanned = await retryIfMissing(async () => {
    const timeline = await Timeline.load(storage, await TableConfig.load(storage))
    for (const instant of timeline.pending.filter(({ action }) => action === 'clean')) {
      const plan = await timeline.read<CleanPlan>(instant, 'requested')
      const doomed = Object.values(plan?.filePathsToBeDeletedPerPartition ?? {}).flat()
      if (doomed.some(({ filePath }) => baseName(filePath ?? '') === baseName(path))) return true
    }
    return false
  })
  if (isPlanned) return false
  try {
    const now = await FileSystemView.load(storage, cache)
    return sizesByPath(now.files).has(path) && now.timeline.isCommitted(parseFileName(baseName(path))?.instant ?? '')
  } catch (error) {
    if (hasCode(error, 'corrupt')) return true
    throw error
  }
}
