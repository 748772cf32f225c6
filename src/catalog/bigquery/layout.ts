// How BigQuery is to read a table's files: from where, and which columns come from the folders' names.
import { LakesearchError } from '../../errors.js'
import { field } from '../../formats/types.js'
import { META_FIELDS } from '../../hudi/meta-fields.js'
import type { SyncRun } from '../run.js'
import { keyOf } from '../settings.js'
import { isSameLocation, isWithin } from '../uris.js'
import { type Column, columnOf, partitionColumnOf } from './schema.js'

export interface Layout {
  base: string
  /** Matches every version of every base file. */
  sourceUri: string
  columns: Column[]
  /** Empty if BigQuery reads all columns from the files. */
  partitionColumns: Column[]
  requiresFilter: boolean
}

export function layoutOf(run: SyncRun): Layout {
  const { config, fields } = run.snapshot
  const { sourceUri, sourceUriPrefix, requiresPartitionFilter: requiresFilter = false } = run.settings
  const base = run.baseUri('bigQueryBasePath')
  if (!/^gs:\/\/[^*{}]+$/.test(base)) {
    throw refusal(
      `BigQuery reads only gs:// locations without *, { or }, and the table is at ${base}. If that is a mounted bucket, give its URI as ${keyOf('bigQueryBasePath')}.`,
    )
  }
  if (sourceUri && !isWithin(sourceUri, base))
    throw refusal(`${keyOf('sourceUri')}=${sourceUri} lies outside the table, ${base}. Leave it out.`)
  if (sourceUriPrefix && !isSameLocation(sourceUriPrefix, base))
    throw refusal(`${keyOf('sourceUriPrefix')}=${sourceUriPrefix} is not the table's location. Give ${base}.`)
  if (!config.hasMetaFields && !run.settings.usesManifestFile)
    throw refusal(`The view needs Hudi's meta columns, which the table lacks. Give ${keyOf('usesManifestFile')}=true.`)
  if (requiresFilter && run.isIndex)
    throw refusal(`An index's view reads all its segments. Leave out ${keyOf('requiresPartitionFilter')}.`)

  const keys = partitionKeys(run)
  const all = [...(config.hasMetaFields ? META_FIELDS : []), ...fields]
  const [first] = config.isHiveStyle ? config.partitionFields : []
  return {
    base,
    // Without the ending, the wildcard would also meet logs and the partitions' text metafiles.
    sourceUri: (sourceUri || `${base}/${first ? `${first}=` : ''}*`).replace(/\*$/, '*.parquet'),
    columns: all.filter(({ name }) => !keys.includes(name)).map(columnOf),
    partitionColumns: keys.map((key) =>
      partitionColumnOf(all.find(({ name }) => name === key) ?? field(key, 'string')),
    ),
    requiresFilter: requiresFilter && keys.length > 0,
  }
}

function partitionKeys({ snapshot: { config }, settings }: SyncRun): string[] {
  const { sourceUriPrefix, requiresPartitionFilter, bigQueryPartitionFields: named = [] } = settings
  const keys = config.partitionFields
  if (named.length > 0 && String(named) !== String(keys))
    throw refusal(
      `The table is partitioned by "${keys}", not "${named}". Leave out ${keyOf('bigQueryPartitionFields')}.`,
    )
  const isWanted = sourceUriPrefix || requiresPartitionFilter || config.droppedFields.length > 0
  if (!isWanted || keys.length === 0) return []
  if (config.isHiveStyle) return keys
  const next =
    config.droppedFields.length > 0
      ? 'Copy it to a table with hive_style_partitioning=true'
      : `Leave out ${keyOf(sourceUriPrefix ? 'sourceUriPrefix' : 'requiresPartitionFilter')}`
  throw refusal(`BigQuery knows partitions only by folders named COLUMN=VALUE, which the table does not have. ${next}.`)
}

const refusal = (message: string) => new LakesearchError('usage', message)
