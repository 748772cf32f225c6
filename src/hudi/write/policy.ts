// What a writer does with a table: its settings, with the defaults that suit that table.
import { LakesearchError } from '../../errors.js'
import type { CodecName } from '../../formats/codecs.js'
import type { Storage } from '../../storage/storage.js'
import {
  impliedKeyGenerator,
  impliedMergeMode,
  keyGeneratorType,
  PAYLOADS,
  ROLE,
  SLASHED_DATES,
  TableConfig,
} from '../config.js'
import type { FileSlice } from '../file-slices.js'
import { OPERATION } from '../meta-fields.js'
import { hasOperationColumn } from '../read/operation-column.js'
import { keyOf, type Settings } from './settings.js'

/** Holds the settings that a table was created with and that every later writer must share. */
const STORED_SETTINGS = 'lakesearch.table.settings'
const STORED = [
  'indexType',
  'recordIndexMoves',
  'bloomIndexMoves',
  'simpleIndexMoves',
  'metadataTable',
  'recordIndex',
  'partitionedRecordIndex',
  'columnStats',
  'columnStatsColumns',
  'concurrency',
  'lockProvider',
  'lockFolder',
  'lockExpiryMinutes',
] as const

const MB = 1 << 20

export type Policy = ReturnType<typeof policyFor>

export interface Retention {
  policy: NonNullable<Settings['cleanPolicy']>
  /** Commits, file versions or hours. */
  amount: number
}

const storedSettings = (config: TableConfig): Settings => JSON.parse(config.get(STORED_SETTINGS) ?? '{}')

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

function mergeModeOf({ mergeMode, payloadClass }: Settings): string | undefined {
  const implied = impliedMergeMode(payloadClass)
  if (!payloadClass || implied) return mergeMode ?? implied
  throw new LakesearchError(
    'unsupported',
    `The payload class ${payloadClass} is JVM code, which cannot be honoured. Leave it out, or write with Spark.`,
  )
}

/** Spark drops neither nested columns nor those of a merge-on-read table. */
const canDrop = (columns: string[], isMergeOnRead: boolean): boolean =>
  !isMergeOnRead && columns.every((name) => !name.includes('.'))

/** The properties of a new table. */
export function newTableConfig(settings: Settings, folderName: string, role: 'documents' | 'index'): TableConfig {
  const { key = [], partitionBy = [], ordering = [], version = '9' } = settings
  const mergeMode = mergeModeOf(settings) ?? (ordering.length > 0 ? 'EVENT_TIME_ORDERING' : 'COMMIT_TIME_ORDERING')
  if (mergeMode === 'EVENT_TIME_ORDERING' && ordering.length === 0) {
    throw new LakesearchError('usage', 'Ordering by event time needs a column. Name it with --ordering.')
  }
  if (
    version === '8' &&
    (ordering.length > 1 || settings.indexType === 'RECORD_LEVEL_INDEX' || settings.partitionedRecordIndex)
  ) {
    throw new LakesearchError(
      'usage',
      'Table version 8 has one ordering column at most, and no partitioned record index. Use version 9.',
    )
  }
  if (
    settings.dropsPartitions &&
    partitionBy.length > 0 &&
    !canDrop(partitionBy, settings.tableType === 'MERGE_ON_READ')
  ) {
    throw new LakesearchError(
      'usage',
      `${keyOf('dropsPartitions')}=true needs a copy-on-write table whose partition columns are not nested. Leave it out.`,
    )
  }
  const inferred = impliedKeyGenerator(key, partitionBy)
  const stored = Object.fromEntries(STORED.map((name) => [name, settings[name]]))
  const properties = {
    'hoodie.table.name': settings.name ?? folderName.replace(/\W/g, '_').replace(/^(?=\d)|^$/, '_'),
    'hoodie.database.name': settings.database,
    'hoodie.table.type': settings.tableType ?? 'COPY_ON_WRITE',
    'hoodie.table.version': version,
    'hoodie.table.initial.version': version,
    'hoodie.table.base.file.format': 'PARQUET',
    'hoodie.timeline.layout.version': '2',
    'hoodie.timeline.path': 'timeline',
    'hoodie.timeline.history.path': 'history',
    'hoodie.archivelog.folder': 'history',
    'hoodie.table.timeline.timezone': 'UTC',
    'hoodie.populate.meta.fields': 'true',
    'hoodie.table.recordkey.fields': key.join(),
    'hoodie.table.partition.fields': partitionBy.join(),
    'hoodie.table.keygenerator.type': settings.keyGenerator ? keyGeneratorType(settings.keyGenerator) : inferred,
    'hoodie.datasource.write.hive_style_partitioning': String(settings.hiveStyle ?? true),
    'hoodie.datasource.write.partitionpath.urlencode': String(settings.urlEncode ?? settings.hiveStyle !== false),
    'hoodie.datasource.write.drop.partition.columns': String(
      settings.dropsPartitions === true && partitionBy.length > 0,
    ),
    'hoodie.partition.metafile.use.base.format': String(settings.parquetMetafiles ?? false),
    'hoodie.record.merge.mode': mergeMode,
    [version === '9' ? 'hoodie.table.ordering.fields' : 'hoodie.table.precombine.field']: ordering.join() || undefined,
    ...(version === '9'
      ? { 'hoodie.table.format': 'native' }
      : {
          'hoodie.compaction.payload.class': PAYLOADS[mergeMode as keyof typeof PAYLOADS],
          'hoodie.record.merge.strategy.id':
            mergeMode === 'EVENT_TIME_ORDERING'
              ? 'eeb8d96f-b1e4-49fd-bbf8-28ac514178e5'
              : 'ce9acb64-bde0-424c-9b91-f6ebba25356d',
        }),
    [ROLE]: role,
    [STORED_SETTINGS]: JSON.stringify(stored),
  }
  return new TableConfig(
    new Map(Object.entries(properties).filter((entry): entry is [string, string] => entry[1] !== undefined)),
  )
}

/** Refuses a table that cannot be written safely, and settings that contradict it. */
export function checkWritable(location: string, config: TableConfig, settings: Settings, role: string): void {
  if (config.isIndex !== (role === 'index')) {
    const why = config.isIndex
      ? 'is a search index, which only "lakesearch index" writes'
      : 'is a table, not a search index'
    throw new LakesearchError('conflict', `${location} ${why}. Choose another location.`)
  }
  const obstacle = obstacleToWriting(config)
  if (obstacle) throw unwritable(location, obstacle)
  if (!config.isOurs && !settings.lockProvider && settings.concurrency !== 'single_writer') {
    throw new LakesearchError(
      'conflict',
      `The table at ${location} was made by another engine. Say how its writers share it: --conf ${keyOf('concurrency')}=single_writer ` +
        `if no other writes at the same time, or --conf ${keyOf('lockProvider')}=org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider.`,
    )
  }
  // The table alone cannot send a writer to a folder outside it.
  const { lockFolder } = storedSettings(config)
  if (lockFolder !== undefined && settings.lockFolder === undefined) {
    throw new LakesearchError(
      'conflict',
      `The writers of ${location} share a lock in ${lockFolder}. To let this one write there, add --conf ${keyOf('lockFolder')}=${lockFolder}.`,
    )
  }
  checkAgreement(location, config, settings)
}

/** What a table is made with cannot change. */
function checkAgreement(location: string, config: TableConfig, settings: Settings): void {
  const isPartitioned = config.partitionFields.length > 0
  const facts: [string, unknown, unknown][] = [
    ['key', settings.key, config.keyFields],
    ['partitioning', settings.partitionBy, config.partitionFields],
    ['ordering', settings.ordering, config.declaredOrderingFields],
    ['table type', settings.tableType, config.get('hoodie.table.type')],
    ['table version', settings.version, config.version],
    ['merge mode', mergeModeOf(settings), config.mergeMode],
    ['key generator', settings.keyGenerator && keyGeneratorType(settings.keyGenerator), config.keyGenerator],
    ['hive-style partitioning', isPartitioned ? settings.hiveStyle : undefined, config.isHiveStyle],
    ['URL encoding of partitions', isPartitioned ? settings.urlEncode : undefined, config.encodesPartitions],
    [
      'dropping of partition columns',
      isPartitioned ? settings.dropsPartitions : undefined,
      config.droppedFields.length > 0,
    ],
    ['use of Parquet partition metafiles', settings.parquetMetafiles, config.hasParquetMetafiles],
  ]
  for (const [what, given, stored] of facts) {
    if (given === undefined || String(given).toLowerCase() === String(stored).toLowerCase()) continue
    throw new LakesearchError(
      'conflict',
      `The ${what} of the table at ${location} is "${stored}", not "${given}", and cannot change. Leave the setting out, or write to a new table.`,
    )
  }
}

/** Refuses a table for what only its files show: a bucket index, or a meta column that a new file would lack. */
export async function checkFilesWritable(storage: Storage, slices: FileSlice[]): Promise<void> {
  if (await hasBuckets(storage, slices)) throw unwritable(storage.location, 'has a bucket index')
  if (await hasOperationColumn(storage, slices))
    throw unwritable(
      storage.location,
      `has Flink's changelog column ${OPERATION} (hoodie.allow.operation.metadata.field=true)`,
      'Flink',
    )
}

/** Each file id then begins with a bucket's number or, under consistent hashing, each partition's buckets are listed in a folder. */
async function hasBuckets(storage: Storage, slices: FileSlice[]): Promise<boolean> {
  const isNumbered = slices.length > 0 && slices.every(({ fileId }) => /^0000\d{4}-/.test(fileId))
  return isNumbered || (await storage.list('.hoodie/.bucket_index/consistent_hashing_metadata')).length > 0
}

const unwritable = (location: string, obstacle: string, engine = 'Spark') =>
  new LakesearchError(
    'unsupported',
    `The table at ${location} ${obstacle}, which lakesearch cannot write. It can still be read and indexed; write to it with ${engine}.`,
  )

function obstacleToWriting(config: TableConfig): string | undefined {
  if (config.version < 8) return `has table version ${config.version}`
  if (!config.hasMetaFields) return 'has no meta columns (hoodie.populate.meta.fields=false)'
  if (config.keyFields.length === 0) return 'has generated record keys'
  const generator = /:TIMESTAMP/i.test(config.get('hoodie.table.partition.fields') ?? '')
    ? 'TIMESTAMP'
    : config.keyGenerator
  if (!['SIMPLE', 'COMPLEX', 'NON_PARTITION', 'CUSTOM'].includes(generator)) return `has the key generator ${generator}`
  if (config.flag(SLASHED_DATES)) return `has ${SLASHED_DATES}=true`
  if (config.get('hoodie.index.type') === 'BUCKET' || config.get('hoodie.bucket.index.num.buckets'))
    return 'has a bucket index'
  if (config.droppedFields.length > 0 && !canDrop(config.droppedFields, config.isMergeOnRead))
    return `has ${keyOf('dropsPartitions')}=true with logs or nested partition columns`
  return config.flag('hoodie.table.cdc.enabled') ? 'has hoodie.table.cdc.enabled=true' : config.customMerging
}
