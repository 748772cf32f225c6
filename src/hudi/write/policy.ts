// What a writer does with a table: its settings, with the defaults that suit that table.
import type { CodecName } from '../../formats/codecs.js'
import type { TableConfig } from '../config.js'
import type { Settings } from './settings.js'

/** Holds the settings that a table was created with and that every later writer must share. */
export const STORED_SETTINGS = 'lakesearch.table.settings'

const MB = 1 << 20

export type Policy = ReturnType<typeof policyFor>

export interface Retention {
  policy: NonNullable<Settings['cleanPolicy']>
  /** Commits, file versions or hours. */
  amount: number
}

export const storedSettings = (config: TableConfig): Settings => JSON.parse(config.get(STORED_SETTINGS) ?? '{}')

export function policyFor(config: TableConfig, given: Settings, recordIndex: 'global' | 'partitioned' | undefined) {
  const settings: Settings = { ...storedSettings(config), ...given }
  const { isOurs } = config
  const asksForIndex =
    settings.recordIndex ||
    settings.partitionedRecordIndex ||
    settings.columnStats ||
    settings.indexType?.startsWith('RECORD')
  const hasMetadataTable =
    settings.metadataTable ?? (isOurs || config.metadataPartitions.length > 0 || Boolean(asksForIndex))
  const kind = settings.partitionedRecordIndex ? 'partitioned' : settings.recordIndex ? 'global' : recordIndex
  const implied =
    kind === 'partitioned' ? 'RECORD_LEVEL_INDEX' : kind === 'global' || isOurs ? 'RECORD_INDEX' : 'SIMPLE'
  const indexType = settings.indexType ?? implied
  const wanted = indexType === 'RECORD_INDEX' ? 'global' : indexType === 'RECORD_LEVEL_INDEX' ? 'partitioned' : kind
  const isSwitchedOff = (wanted === 'global' ? settings.recordIndex : settings.partitionedRecordIndex) === false
  const moves = {
    RECORD_INDEX: settings.recordIndexMoves ?? isOurs,
    GLOBAL_BLOOM: settings.bloomIndexMoves ?? true,
    GLOBAL_SIMPLE: settings.simpleIndexMoves ?? true,
  }
  const retention = retentionOf(settings)
  const keepMinCommits = Math.max(
    settings.keepMinCommits ?? Math.min(20, (settings.keepMaxCommits ?? 30) - 1),
    retention.policy === 'KEEP_LATEST_COMMITS' ? retention.amount + 1 : 1,
  )
  const saysHowToClean = [
    settings.cleanPolicy,
    settings.commitsRetained,
    settings.versionsRetained,
    settings.hoursRetained,
  ].some((value) => value !== undefined)
  const compacts = settings.inlineCompaction ?? (isOurs || settings.compactEvery !== undefined)
  return {
    settings,
    isOurs,
    /** Whether a key is unique in the table, and not only in its partition. */
    isGlobal: indexType in moves,
    movesKeys: moves[indexType as keyof typeof moves] ?? false,
    hasMetadataTable,
    recordIndex: (hasMetadataTable && !isSwitchedOff ? wanted : undefined) as 'global' | 'partitioned' | undefined,
    /** Undefined: keep them if the table has them. */
    columnStats: settings.columnStats ?? (isOurs || undefined),
    // Where the record index finds the keys, a small filter is enough to keep Spark's BLOOM index working.
    bloomErrorRate: settings.bloomErrorRate ?? (isOurs && !indexType.includes('BLOOM') ? 0.1 : 1e-9),
    codec: (settings.codec ?? 'SNAPPY') as CodecName,
    smallFileBytes: settings.smallFileBytes ?? 100 * MB,
    maxFileBytes: settings.maxFileBytes ?? 120 * MB,
    rowGroupBytes: settings.rowGroupBytes ?? 24 * MB,
    pageBytes: settings.pageBytes ?? 8192,
    retention,
    // How much history another engine's table must keep is not ours to guess.
    autoClean: settings.autoClean ?? (isOurs || saysHowToClean),
    autoArchive: settings.autoArchive ?? (isOurs || settings.keepMaxCommits !== undefined),
    keepMinCommits,
    keepMaxCommits: Math.max(settings.keepMaxCommits ?? keepMinCommits + 10, keepMinCommits + 1),
    metadataCompactEvery: settings.metadataCompactEvery ?? 10,
    compactEvery: compacts ? (settings.compactEvery ?? 5) : Infinity,
    clusterEvery: settings.inlineClustering ? (settings.clusterEvery ?? 4) : Infinity,
  }
}

function retentionOf({ cleanPolicy, commitsRetained, versionsRetained, hoursRetained }: Settings): Retention {
  const amounts = {
    KEEP_LATEST_COMMITS: commitsRetained,
    KEEP_LATEST_BY_HOURS: hoursRetained,
    KEEP_LATEST_FILE_VERSIONS: versionsRetained,
  }
  const defaults = { KEEP_LATEST_COMMITS: 10, KEEP_LATEST_BY_HOURS: 24, KEEP_LATEST_FILE_VERSIONS: 3 }
  const implied = (Object.keys(amounts) as Retention['policy'][]).find((name) => amounts[name] !== undefined)
  const policy = cleanPolicy ?? implied ?? 'KEEP_LATEST_COMMITS'
  return { policy, amount: amounts[policy] ?? defaults[policy] }
}
