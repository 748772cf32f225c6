// What the catalogs have in common: one sync of one snapshot, and where a catalog's engines find the table.
import { LakesearchError } from '../errors.js'
import type { Snapshot } from '../hudi/read/snapshot.js'
import { keyOf, missing, type SyncSettings } from './settings.js'
import type { SyncChange } from './types.js'
import { isSameLocation } from './uris.js'

export class SyncRun {
  readonly changes: SyncChange[] = []

  constructor(
    readonly snapshot: Snapshot,
    readonly settings: SyncSettings,
    readonly dryRun: boolean,
    /** Whether to trust what an earlier sync noted in the catalog. */
    readonly isIncremental: boolean,
  ) {}

  get isIndex(): boolean {
    return this.snapshot.config.isIndex
  }

  /** Every change of a catalog goes through here, so that a dry run makes none. */
  async apply(change: SyncChange | undefined, make: () => Promise<unknown>): Promise<void> {
    if (!this.dryRun) await make()
    if (change) this.changes.push(change)
  }

  /** The table's URI. A local folder may be a mounted bucket, whose URI the setting gives. */
  baseUri(setting: 'basePath' | 'bigQueryBasePath'): string {
    const { location } = this.snapshot.storage
    const given = (this.settings[setting] || this.settings.basePath)?.replace(/\/+$/, '')
    // Hadoop takes a path's characters as they are, without percent escapes.
    if (!location.includes('://'))
      return given || `file://${location.replace(/^([a-z]:)\\/i, '/$1/').replaceAll('\\', '/')}`
    // Engines know an Azure container only together with its account.
    if (location.startsWith('az://') && given) return given
    if (location.startsWith('az://')) throw missing(setting, 'abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/FOLDER')
    if (!given || isSameLocation(given, location)) return given || location
    throw new LakesearchError(
      'usage',
      `${keyOf(this.settings[setting] ? setting : 'basePath')}=${given} is not the table's location, ${location}. Leave it out.`,
    )
  }
}
