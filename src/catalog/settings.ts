// Hudi's sync settings, and the catalogs that they switch on. None of them is ever stored in a table.
import { LakesearchError } from '../errors.js'
import { splitList } from '../hudi/properties.js'
import {
  atLeast,
  flag,
  list,
  nonEmpty,
  oneOf,
  type Parser,
  parseSetting,
  text,
  type ValuesOf,
} from '../hudi/setting-parsers.js'
import { type Conf, isSyncKey } from '../hudi/write/settings.js'
import { CATALOGS, type CatalogName } from './types.js'

const HIVE = 'hoodie.datasource.hive_sync.'
const GLUE = 'hoodie.datasource.meta.sync.glue.'
const BIGQUERY = 'hoodie.gcp.bigquery.sync.'

const TOOLS: Record<CatalogName, string> = {
  bigquery: 'org.apache.hudi.gcp.bigquery.BigQuerySyncTool',
  hive: 'org.apache.hudi.hive.HiveSyncTool',
  glue: 'org.apache.hudi.aws.sync.AwsGlueCatalogSyncTool',
}

const matching = (pattern: RegExp, expected: string): Parser<string> => ({
  expected,
  parse: (value) => (pattern.test(value) ? value : undefined),
})

const tools: Parser<CatalogName[]> = {
  expected: `one or more of ${Object.values(TOOLS).join(', ')}`,
  parse(value) {
    const names = splitList(value).map((tool) => CATALOGS.find((name) => name === tool || TOOLS[name] === tool))
    return names.every((name) => name !== undefined) ? names : undefined
  },
}

const pairs: Parser<Record<string, string>> = {
  expected: 'one KEY=VALUE on each line',
  parse(value) {
    const lines = value.split('\n').filter((line) => line.trim() !== '')
    const parts = lines.map((line) => /^\s*([^=\s][^=]*?)\s*=\s*(.*?)\s*$/.exec(line))
    return parts.every((part) => part !== null) ? Object.fromEntries(parts.map((part) => part.slice(1))) : undefined
  },
}

const metastores: Parser<{ host: string; port: number }[]> = {
  expected: 'thrift://HOST:PORT, or several with commas between them',
  parse(value) {
    const parts = splitList(value).map((uri) => /^thrift:\/\/(?:\[([\da-f:]+)\]|([\w.-]+)):(\d{1,5})\/?$/i.exec(uri))
    if (parts.length === 0 || !parts.every((part) => part !== null)) return undefined
    return parts.map(([, ipv6, name, port]) => ({ host: ipv6 ?? name, port: Number(port) }))
  },
}

const project = matching(/^[a-z][a-z\d.:-]*$/i, "a project's id")
const extractors = [
  'MultiPartKeysValue',
  'HiveStylePartitionValue',
  'SinglePartPartitionValue',
  'SlashEncodedDayPartitionValue',
  'NonPartitioned',
]

const SETTINGS = {
  enabled: [flag, 'hoodie.datasource.meta.sync.enable'],
  hiveEnabled: [flag, `${HIVE}enable`],
  tools: [tools, 'hoodie.meta.sync.client.tool.class'],
  basePath: [text, 'hoodie.datasource.meta.sync.base.path'],

  mode: [oneOf(['hms', 'glue', 'jdbc', 'hiveql']), `${HIVE}mode`],
  usesJdbc: [flag, `${HIVE}use_jdbc`],
  metastores: [metastores, `${HIVE}metastore.uris`],
  database: [nonEmpty, `${HIVE}database`],
  table: [nonEmpty, `${HIVE}table`],
  createsDatabase: [flag, `${HIVE}auto_create_database`],
  partitionFields: [list, `${HIVE}partition_fields`],
  extractor: [
    oneOf(extractors.map((name) => `org.apache.hudi.hive.${name}Extractor`)),
    `${HIVE}partition_extractor_class`,
  ],
  skipsRoSuffix: [flag, `${HIVE}skip_ro_suffix`],
  strategy: [oneOf(['ALL', 'RO', 'RT']), `${HIVE}table.strategy`],
  hasPlainName: [flag, 'hoodie.meta.sync.sync_snapshot_with_table_name'],
  supportsTimestamp: [flag, `${HIVE}support_timestamp`],
  omitsMetaFields: [flag, `${HIVE}omit_metadata_fields`],
  isDataSource: [flag, `${HIVE}sync_as_datasource`],
  schemaPartLength: [atLeast(1), `${HIVE}schema_string_length_thresh`],
  sparkVersion: [text, 'hoodie.meta_sync.spark.version'],
  tableProperties: [pairs, `${HIVE}table_properties`],
  serdeProperties: [pairs, `${HIVE}serde_properties`],
  batchSize: [atLeast(1), `${HIVE}batch_num`],
  isManaged: [
    matching(/^false$/i, 'false, since dropping a managed table deletes its files'),
    `${HIVE}create_managed_table`,
  ],
  isIncremental: [flag, 'hoodie.meta.sync.incremental'],
  isConditional: [flag, 'hoodie.datasource.meta_sync.condition.sync'],
  ignoresFailure: [flag, `${HIVE}ignore_exceptions`],
  hiveRecreates: [flag, `${HIVE}recreate_table_on_error`],

  glueRecreates: [flag, `${GLUE}recreate_table_on_error`],
  catalogId: [nonEmpty, `${GLUE}catalogId`],
  skipsArchive: [flag, `${GLUE}skip_table_archive`],
  listsFromMetadata: [flag, `${GLUE}metadata_file_listing`],
  hasPartitionIndexes: [flag, `${GLUE}partition_index_fields.enable`],
  partitionIndexes: [list, `${GLUE}partition_index_fields`],
  glueEndpoint: [nonEmpty, 'hoodie.aws.glue.endpoint'],
  glueRegion: [nonEmpty, 'hoodie.aws.glue.region'],
  accessKey: [text, 'hoodie.aws.access.key'],
  secretKey: [text, 'hoodie.aws.secret.key'],
  sessionToken: [text, 'hoodie.aws.session.token'],
  role: [matching(/^$/, 'the role to an AWS profile instead, as its role_arn'), 'hoodie.aws.role.arn'],

  project: [project, `${BIGQUERY}project_id`],
  billingProject: [project, `${BIGQUERY}billing.project.id`],
  dataset: [nonEmpty, `${BIGQUERY}dataset_name`],
  datasetLocation: [nonEmpty, `${BIGQUERY}dataset_location`],
  bigQueryTable: [nonEmpty, `${BIGQUERY}table_name`],
  bigQueryBasePath: [text, `${BIGQUERY}base_path`],
  sourceUri: [text, `${BIGQUERY}source_uri`],
  sourceUriPrefix: [text, `${BIGQUERY}source_uri_prefix`],
  bigQueryPartitionFields: [list, `${BIGQUERY}partition_fields`],
  usesManifestFile: [flag, `${BIGQUERY}use_bq_manifest_file`],
  requiresPartitionFilter: [flag, `${BIGQUERY}require_partition_filter`],
  connection: [matching(/^[\w.:/-]*$/, 'PROJECT.LOCATION.CONNECTION'), `${BIGQUERY}big_lake_connection_id`],
  // Either way of listing finds the same files.
  bigQueryListsFromMetadata: [flag, `${BIGQUERY}use_file_listing_from_metadata`],
  graceMinutes: [atLeast(0), 'lakesearch.sync.manifest.grace.minutes'],
} as const

export type SyncSettings = ValuesOf<typeof SETTINGS>

const BY_KEY = new Map(Object.entries(SETTINGS).map(([name, [parser, key]]) => [key as string, { name, parser }]))

export const keyOf = (name: keyof SyncSettings): string => SETTINGS[name][1]

/** Takes the sync keys among `conf`. */
export function parseSyncSettings(conf: Conf = {}, onWarning?: (message: string) => void): SyncSettings {
  const settings: Record<string, unknown> = {}
  for (const [key, given] of Object.entries(conf).filter(([key]) => isSyncKey(key))) {
    const known = BY_KEY.get(key)
    if (known) settings[known.name] = parseSetting(key, String(given).trim(), known.parser)
    else onWarning?.(`${key} has no effect in lakesearch.`)
  }
  return settings
}

/** The catalogs to sync after each commit. Without a tool class, those whose address is given. */
export function enabledCatalogs(settings: SyncSettings, onWarning?: (message: string) => void): CatalogName[] {
  const { enabled, hiveEnabled, tools: named = [], metastores, project, mode } = settings
  if (!enabled && !hiveEnabled) {
    if (enabled === undefined && hiveEnabled === undefined && Object.keys(settings).length > 0)
      onWarning?.(`No catalog is synced, because ${keyOf('enabled')}=true is not among the settings.`)
    return []
  }
  const catalogs = new Set(named)
  if (named.length === 0 && project) catalogs.add('bigquery')
  if (named.length === 0 && mode === 'glue') catalogs.add('glue')
  if (catalogs.size === 0 || (metastores && mode !== 'glue' && (hiveEnabled ?? named.length === 0)))
    catalogs.add('hive')
  return [...catalogs]
}

/** Refuses settings that cannot reach the catalog, so that a write fails before it has written. */
export function checkSettings(catalog: CatalogName, settings: SyncSettings): void {
  const mode = settings.mode ?? (settings.usesJdbc ? 'jdbc' : 'hms')
  if (catalog === 'hive' && mode !== 'hms') {
    throw new LakesearchError(
      'usage',
      `Hive sync in mode ${mode} is not supported. Give ${keyOf('mode')}=hms and ${keyOf('metastores')}=thrift://HOST:PORT.`,
    )
  }
  if (catalog === 'hive' && !settings.metastores) throw missing('metastores', 'thrift://HOST:PORT')
  if (catalog === 'bigquery' && !settings.project) throw missing('project', 'PROJECT')
  if (catalog === 'glue' && Boolean(settings.accessKey) !== Boolean(settings.secretKey))
    throw missing(settings.accessKey ? 'secretKey' : 'accessKey', 'KEY')
}

export const missing = (name: keyof SyncSettings, example: string): LakesearchError =>
  new LakesearchError('usage', `A setting is missing. Give --conf ${keyOf(name)}=${example}.`)
