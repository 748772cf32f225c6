// The tables and views that a metastore should have for a Hudi table.
import { META_FIELDS } from '../../hudi/meta-fields.js'
import { indexView, RAW_SUFFIX, VIEW_FIELDS } from '../index-view.js'
import { plainColumn } from '../names.js'
import type { SyncRun } from '../run.js'
import type { Partitioning } from './partitioning.js'
import { hiveType, sparkParameters } from './schema.js'
import type { Metastore, Table } from './types.js'

const INPUT_FORMAT = 'org.apache.hudi.hadoop.HoodieParquetInputFormat'
const REALTIME_INPUT_FORMAT = 'org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat'

/** A merge-on-read table is read without its logs (`ro`) or with them (`rt`). */
type Query = 'plain' | 'ro' | 'rt'

function namesOf({ snapshot, settings, isIndex }: SyncRun, name: string): [string, Query][] {
  if (!snapshot.config.isMergeOnRead) return [[isIndex ? name + RAW_SUFFIX : name, 'plain']]
  if (settings.strategy === 'RO') return [[name, 'ro']]
  if (settings.strategy === 'RT') return [[name, 'rt']]
  const names: [string, Query][] = [
    [settings.skipsRoSuffix ? name : `${name}_ro`, 'ro'],
    [`${name}_rt`, 'rt'],
  ]
  if (!settings.skipsRoSuffix && settings.hasPlainName !== false) names.push([name, 'rt'])
  return names
}

export function tablesOf(run: SyncRun, kind: Metastore['kind'], name: string, { keys }: Partitioning): Table[] {
  const { snapshot, settings } = run
  const { supportsTimestamp = true, isDataSource = true, schemaPartLength = 4000, sparkVersion } = settings
  const base = run.baseUri('basePath')
  const location = kind === 'glue' ? base.replace(/^s3[an]:/, 's3:') : base
  const meta = snapshot.config.hasMetaFields && !settings.omitsMetaFields ? META_FIELDS : []
  const columns = [...meta, ...snapshot.fields].filter((column) => !keys.some((key) => key.name === column.name))
  const parameters = {
    ...settings.tableProperties,
    ...(isDataSource && sparkParameters(columns, keys, schemaPartLength)),
    ...(isDataSource && sparkVersion && { 'spark.sql.create.version': sparkVersion }),
    ...(kind === 'glue' && { 'hudi.metadata-listing-enabled': settings.listsFromMetadata ? 'TRUE' : 'FALSE' }),
    EXTERNAL: 'TRUE',
  }
  return namesOf(run, name).map(([Name, query]) => ({
    Name,
    TableType: 'EXTERNAL_TABLE',
    Parameters: parameters,
    PartitionKeys: keys.map((key) => ({
      Name: key.name.toLowerCase(),
      Type: key.isTyped ? hiveType(key.type, supportsTimestamp) : 'string',
    })),
    StorageDescriptor: {
      Columns: columns.map((column) => ({
        Name: plainColumn(column.name).toLowerCase(),
        Type: hiveType(column.type, supportsTimestamp),
      })),
      Location: location,
      InputFormat: query === 'rt' ? REALTIME_INPUT_FORMAT : INPUT_FORMAT,
      OutputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat',
      SerdeInfo: {
        SerializationLibrary: 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe',
        Parameters: {
          'serialization.format': '1',
          ...settings.serdeProperties,
          ...(isDataSource && { path: location, 'hoodie.query.as.ro.table': String(query === 'ro') }),
        },
      },
    },
  }))
}

/** Names that `checkName` has passed need no escapes within quotes. */
export const hiveName = (database: string, name: string): string => `\`${database}\`.\`${name}\``

/** By the kinds of `VIEW_FIELDS`. In these engines a count is 64 bits wide. */
const VIEW_TYPES: Record<string, { hive: string; trino: string }> = {
  string: { hive: 'string', trino: 'varchar' },
  int: { hive: 'bigint', trino: 'bigint' },
  list: { hive: 'array<string>', trino: 'array(varchar)' },
}
const VIEW_COLUMNS = VIEW_FIELDS.map(({ name, type }) => ({ name, ...VIEW_TYPES[type.kind] }))

/** Hive and Spark read a view's expanded text. Athena reads its original text, which in Glue is therefore Trino's. */
export function viewOf(kind: Metastore['kind'], database: string, name: string): Table {
  const sql = indexView('hive', hiveName(database, name + RAW_SUFFIX))
  const view = {
    Name: name,
    TableType: 'VIRTUAL_VIEW',
    PartitionKeys: [],
    StorageDescriptor: { Columns: VIEW_COLUMNS.map(({ name, hive }) => ({ Name: name, Type: hive })), SerdeInfo: {} },
    ViewOriginalText: sql,
    ViewExpandedText: sql,
  }
  if (kind === 'hive') return view
  const definition = JSON.stringify({
    originalSql: indexView('trino', `"${database}"."${name}${RAW_SUFFIX}"`),
    catalog: 'awsdatacatalog',
    schema: database,
    columns: VIEW_COLUMNS.map(({ name, trino }) => ({ name, type: trino })),
  })
  return {
    ...view,
    Parameters: { presto_view: 'true', comment: 'Presto View' },
    ViewOriginalText: `/* Presto View: ${Buffer.from(definition).toString('base64')} */`,
  }
}
