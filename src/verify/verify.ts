import { checkOptionNames } from '../errors.js'
import { TableConfig } from '../hudi/config.js'
import type { Observer } from '../observer.js'
import { findTable } from '../segment/manifest.js'
import { openStorage } from '../storage/location.js'
import type { Storage } from '../storage/storage.js'
import { indexRepair, pathIn, RESTORE, tableRepair } from './repairs.js'
import { Report, type VerifyResult } from './report.js'
import { checkSegments, latestManifest } from './search-index.js'
import { checkTable } from './table.js'

/**
 * Reads a table, or an index and its table, and reports what is damaged or disagrees. It writes nothing and takes no lock.
 * Faults are in the result; it throws only if there is nothing there that it could read.
 */
export async function verify(location: string, options: Observer = {}): Promise<VerifyResult> {
  checkOptionNames(options, new Set(['onProgress', 'onWarning']))
  const storage = openStorage(location)
  const isIndex = await holdsIndex(storage)
  let table = isIndex ? undefined : storage
  const report = new Report(storage.location, options, (file) => {
    const inIndex = isIndex ? pathIn(storage.location, file) : undefined
    const inTable = table && pathIn(table.location, file)
    if (inIndex !== undefined) return indexRepair(storage.location, table?.location, inIndex)
    return table && inTable !== undefined ? tableRepair(table.location, inTable) : RESTORE
  })
  try {
    const manifest = isIndex ? await report.attempt(() => latestManifest(storage)) : undefined
    if (manifest) {
      const found = await report.attempt(async () => ({ table: await findTable(storage, manifest) }))
      table = found?.table
      if (found && !table) {
        const repair =
          'If it has moved, run "lakesearch index" with its new location. Otherwise restore it from a copy.'
        report.add(manifest.table.absolute, "is the index's documents table, and is not there", repair)
      }
    }
    if (table) await checkTable(table, report)
    if (isIndex) await checkTable(storage, report)
    if (manifest) await checkSegments(storage, table, report)
    return report.result(isIndex ? 'index' : 'table')
  } finally {
    storage.release()
    table?.release()
  }
}

/** An index whose properties are damaged is known by its folders. */
async function holdsIndex(storage: Storage): Promise<boolean> {
  try {
    return (await TableConfig.find(storage))?.isIndex ?? false
  } catch {
    return (await storage.list('')).some(({ name }) => /^segment=\d{17}/.test(name))
  }
}
