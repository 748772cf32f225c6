// The properties of a new table.
import { LakesearchError } from '../../errors.js'
import { impliedKeyGenerator, impliedMergeMode, keyGeneratorType, PAYLOADS, ROLE, TableConfig } from '../config.js'
import { STORED_SETTINGS } from './policy.js'
import { keyOf, type Settings } from './settings.js'

/** The settings that go into `STORED_SETTINGS`. */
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

export function mergeModeOf({ mergeMode, payloadClass }: Settings): string | undefined {
  const implied = impliedMergeMode(payloadClass)
  if (!payloadClass || implied) return mergeMode ?? implied
  throw new LakesearchError(
    'unsupported',
    `The payload class ${payloadClass} is JVM code, which cannot be honoured. Leave it out, or write with Spark.`,
  )
}

/** Spark drops neither nested columns nor those of a merge-on-read table. */
export const canDrop = (columns: string[], isMergeOnRead: boolean): boolean =>
  !isMergeOnRead && columns.every((name) => !name.includes('.'))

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
