// Removes what a table's retention settings no longer ask for. Anything doubtful stays.
import { groupBy } from '../collections.js'
import { ignoreMissing } from '../errors.js'
import { baseName, folderOf, type Storage } from '../storage/storage.js'
import { decodedPath, liesInside, type TableState } from './actions.js'
import { commitPath, LOG, listLog, wholeCheckpoints } from './log.js'

export const FILE_RETENTION = 'delta.deletedFileRetentionDuration'
export const LOG_RETENTION = 'delta.logRetentionDuration'
const UNIT_MS = new Map(
  Object.entries({ millisecond: 1, second: 1e3, minute: 6e4, hour: 36e5, day: 864e5, week: 6048e5 }),
)

/** A setting that cannot be understood keeps everything. */
function retentionMs(setting: string): number {
  const words = setting.toLowerCase().replace('interval', '').trim().split(/\s+/)
  let total = 0
  for (let i = 0; i < words.length; i += 2) {
    const unitMs = UNIT_MS.get(words[i + 1]?.replace(/s$/, ''))
    if (!unitMs || !/^\d+$/.test(words[i])) return Infinity
    total += Number(words[i]) * unitMs
  }
  return total
}

export const logRetentionMs = (state: TableState): number => retentionMs(state.setting(LOG_RETENTION) ?? '30 days')

/** Drops expired tombstones from the state, and with `removeFiles` their files too. */
export async function expireTombstones(storage: Storage, state: TableState, removeFiles: boolean): Promise<void> {
  const cutoff = Date.now() - retentionMs(state.setting(FILE_RETENTION) ?? '7 days')
  const expired = [...state.tombstones.values()].filter(
    ({ deletionTimestamp }) => (deletionTimestamp ?? Infinity) < cutoff,
  )
  const paths = expired.map(decodedPath)
  if (removeFiles && paths.length > 0) await removeDataFiles(storage, state, new Set(paths))
  for (const path of paths) state.tombstones.delete(path)
}

async function removeDataFiles(storage: Storage, state: TableState, expired: Set<string>): Promise<void> {
  // By name, because a log can spell one file's path in several ways.
  const recent = [...state.tombstones.keys()].filter((path) => !expired.has(path))
  const needed = new Set([...state.files.keys(), ...recent].map((path) => baseName(path).toLowerCase()))
  const removable = [...expired].filter((path) => isDataPath(path) && !needed.has(baseName(path).toLowerCase()))
  for (const [folder, inFolder] of groupBy(removable, folderOf)) {
    // `remove` would take a whole folder too.
    const files = new Set((await storage.list(folder)).filter(({ isFolder }) => !isFolder).map(({ name }) => name))
    for (const path of inFolder) if (files.has(baseName(path))) await storage.remove(path)
    if (folder !== '') await storage.removeIfEmpty(folder)
  }
}

const isDataPath = (path: string): boolean =>
  liesInside(path) && path.endsWith('.parquet') && !path.toLowerCase().includes(LOG)

/** Removes, oldest first, what lies before the newest checkpoint that has itself expired. Every retained version stays readable. */
export async function cleanLog(storage: Storage, state: TableState): Promise<void> {
  if (!state.flag('delta.enableExpiredLogCleanup', true)) return
  const cutoff = Date.now() - logRetentionMs(state)
  const files = await listLog(storage)
  let base = 0
  for (const [{ version }] of wholeCheckpoints(files)) {
    const commit = await storage.stat(commitPath(version)).catch(ignoreMissing)
    if (commit && commit.modifiedMs >= cutoff) break
    if (commit) base = version
  }
  for (const { path, version } of files) if (version < base) await storage.remove(path)
}
