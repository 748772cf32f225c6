// Hudi's own write settings: which have effect here, under which spellings, and which are refused.

import { LakesearchError } from '../../errors.js'
import type { CodecName } from '../../formats/codecs.js'
import {
  atLeast,
  flag,
  fraction,
  list,
  nonEmpty,
  oneOf,
  parseSetting,
  text,
  type ValuesOf,
} from '../setting-parsers.js'

export type Conf = Record<string, string | number | boolean>

export const OPERATIONS = [
  'upsert',
  'insert',
  'bulk_insert',
  'insert_overwrite',
  'insert_overwrite_table',
  'delete',
] as const
export type Operation = (typeof OPERATIONS)[number]

/** Each setting's parser and its keys after `hoodie.`, the current spelling first. */
const SETTINGS = {
  operation: [oneOf(OPERATIONS), 'datasource.write.operation'],
  name: [nonEmpty, 'table.name', 'datasource.write.table.name'],
  database: [text, 'database.name'],
  tableType: [
    oneOf(['COPY_ON_WRITE', 'MERGE_ON_READ']),
    'datasource.write.table.type',
    'table.type',
    'datasource.write.storage.type',
  ],
  version: [oneOf(['8', '9']), 'write.table.version', 'table.version'],
  key: [list, 'datasource.write.recordkey.field', 'table.recordkey.fields'],
  partitionBy: [list, 'datasource.write.partitionpath.field', 'table.partition.fields'],
  ordering: [list, 'table.ordering.fields', 'datasource.write.precombine.field', 'table.precombine.field'],
  keyGenerator: [
    text,
    'datasource.write.keygenerator.class',
    'datasource.write.keygenerator.type',
    'table.keygenerator.type',
    'table.keygenerator.class',
  ],
  hiveStyle: [flag, 'datasource.write.hive_style_partitioning'],
  urlEncode: [flag, 'datasource.write.partitionpath.urlencode'],
  dropsPartitions: [flag, 'datasource.write.drop.partition.columns'],
  parquetMetafiles: [flag, 'partition.metafile.use.base.format'],
  mergeMode: [oneOf(['COMMIT_TIME_ORDERING', 'EVENT_TIME_ORDERING']), 'write.record.merge.mode', 'record.merge.mode'],
  payloadClass: [text, 'datasource.write.payload.class', 'compaction.payload.class'],
  combineBeforeInsert: [flag, 'combine.before.insert'],
  dropDuplicates: [flag, 'datasource.write.insert.drop.duplicates'],
  insertDuplicates: [oneOf(['none', 'drop']), 'datasource.insert.dup.policy'],

  indexType: [
    oneOf(['RECORD_INDEX', 'RECORD_LEVEL_INDEX', 'BLOOM', 'GLOBAL_BLOOM', 'SIMPLE', 'GLOBAL_SIMPLE'], {
      GLOBAL_RECORD_LEVEL_INDEX: 'RECORD_INDEX',
    }),
    'index.type',
  ],
  recordIndexMoves: [flag, 'record.index.update.partition.path'],
  bloomIndexMoves: [flag, 'bloom.index.update.partition.path'],
  simpleIndexMoves: [flag, 'simple.index.update.partition.path'],
  bloomErrorRate: [fraction, 'index.bloom.fpp'],
  metadataTable: [flag, 'metadata.enable'],
  recordIndex: [flag, 'metadata.global.record.level.index.enable', 'metadata.record.index.enable'],
  partitionedRecordIndex: [flag, 'metadata.record.level.index.enable'],
  recordIndexGroups: [
    atLeast(1),
    'metadata.global.record.level.index.min.filegroup.count',
    'metadata.record.index.min.filegroup.count',
  ],
  columnStats: [flag, 'metadata.index.column.stats.enable'],
  columnStatsColumns: [list, 'metadata.index.column.stats.column.list'],
  metadataCompactEvery: [atLeast(1), 'metadata.compact.max.delta.commits'],

  codec: [
    oneOf<CodecName>(['SNAPPY', 'GZIP', 'ZSTD', 'UNCOMPRESSED'], { NONE: 'UNCOMPRESSED' }),
    'parquet.compression.codec',
  ],
  smallFileBytes: [atLeast(-1), 'parquet.small.file.limit'],
  maxFileBytes: [atLeast(1), 'parquet.max.file.size'],
  rowGroupBytes: [atLeast(1), 'parquet.block.size'],
  pageBytes: [atLeast(1), 'parquet.page.size'],

  autoClean: [flag, 'clean.automatic'],
  cleanPolicy: [
    oneOf(['KEEP_LATEST_COMMITS', 'KEEP_LATEST_FILE_VERSIONS', 'KEEP_LATEST_BY_HOURS']),
    'clean.policy',
    'cleaner.policy',
  ],
  commitsRetained: [atLeast(1), 'clean.commits.retained', 'cleaner.commits.retained'],
  versionsRetained: [atLeast(1), 'clean.fileversions.retained', 'cleaner.fileversions.retained'],
  hoursRetained: [atLeast(0), 'clean.hours.retained', 'cleaner.hours.retained'],
  autoArchive: [flag, 'archive.automatic'],
  keepMinCommits: [atLeast(1), 'keep.min.commits'],
  keepMaxCommits: [atLeast(2), 'keep.max.commits'],
  inlineCompaction: [flag, 'compact.inline'],
  compactEvery: [atLeast(1), 'compact.inline.max.delta.commits'],
  inlineClustering: [flag, 'clustering.inline'],
  clusterEvery: [atLeast(1), 'clustering.inline.max.commits'],
  clusterSortColumns: [list, 'clustering.plan.strategy.sort.columns'],
  clusterTargetBytes: [atLeast(1), 'clustering.plan.strategy.target.file.max.bytes'],
  clusterSmallBytes: [atLeast(0), 'clustering.plan.strategy.small.file.limit'],

  concurrency: [oneOf(['single_writer', 'optimistic_concurrency_control']), 'write.concurrency.mode'],
  lockProvider: [text, 'write.lock.provider'],
  lockFolder: [text, 'write.lock.filesystem.path'],
  lockExpiryMinutes: [atLeast(0), 'write.lock.filesystem.expire'],
  lockWaitMs: [atLeast(1), 'write.lock.wait_time_ms'],
} as const

export type Settings = ValuesOf<typeof SETTINGS>

/** Ignoring one of these would store something other than what was asked for. The pattern is of the values that are fine. */
const REFUSED: Record<string, RegExp> = {
  'populate.meta.fields': /^true$/i,
  'table.cdc.enabled': /^false$/i,
  'allow.operation.metadata.field': /^false$/i,
  'schema.on.read.enable': /^false$/i,
  'table.base.file.format': /^parquet$/i,
  'base.file.format': /^parquet$/i,
  'table.timeline.timezone': /^utc$/i,
  'datasource.write.partitions.to.delete': /^$/,
  'write.record.merge.custom.implementation.classes': /^$/,
  'precommit.validators': /^$/,
  'bootstrap.base.path': /^$/,
  'index.class': /^$/,
}

const BY_KEY = new Map<string, keyof Settings>(
  Object.entries(SETTINGS).flatMap(([name, [, ...keys]]) =>
    keys.map((key): [string, keyof Settings] => [`hoodie.${key}`, name as keyof Settings]),
  ),
)

export const keyOf = (name: keyof Settings): string => `hoodie.${SETTINGS[name][1]}`

/** The keys that say where a table is registered. They are left to the `SyncHook` of whoever writes. */
export const isSyncKey = (key: string): boolean =>
  /^(hoodie\.(datasource\.hive_sync|(datasource\.)?meta[._]sync|gcp\.bigquery\.sync|aws)|lakesearch\.sync)\./.test(key)

export const isWriteKey = (key: string): boolean => BY_KEY.has(key)

export function parseSettings(conf: Conf = {}, onWarning?: (message: string) => void): Settings {
  const settings: Record<string, unknown> = {}
  for (const [key, given] of Object.entries(conf)) {
    const value = String(given).trim()
    const name = BY_KEY.get(key)
    const allowed = Object.entries(REFUSED).find(([refused]) => key === `hoodie.${refused}`)?.[1]
    if (allowed && !allowed.test(value))
      throw new LakesearchError('unsupported', `${key}=${value} cannot be honoured. Leave it out, or write with Spark.`)
    if (name) settings[name] = parseSetting(key, value, SETTINGS[name][0], settings[name])
    else if (!allowed && !isSyncKey(key)) onWarning?.(`${key} has no effect in lakesearch.`)
  }
  return settings
}
