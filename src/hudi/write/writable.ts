// Which tables lakesearch refuses to write, and which settings a table contradicts.
import { LakesearchError } from '../../errors.js'
import type { Storage } from '../../storage/storage.js'
import { keyGeneratorType, SLASHED_DATES, type TableConfig } from '../config.js'
import { type FileSlice, filesOf, hasOurWriteToken } from '../file-slices.js'
import { OPERATION } from '../meta-fields.js'
import { hasOperationColumn } from '../read/operation-column.js'
import { canDrop, mergeModeOf } from './new-table.js'

import { storedSettings } from './policy.js'
import { keyOf, type Settings } from './settings.js'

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
  await checkNoChangelog(storage, slices)
}

/** Flink can add its column to a table that lakesearch made. That takes no read while every file is lakesearch's own. */
export async function checkOwnFilesWritable(storage: Storage, slices: FileSlice[]): Promise<void> {
  if (!slices.every((slice) => filesOf(slice).every(hasOurWriteToken))) await checkNoChangelog(storage, slices)
}

async function checkNoChangelog(storage: Storage, slices: FileSlice[]): Promise<void> {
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
