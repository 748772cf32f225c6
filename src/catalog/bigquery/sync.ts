// Both of Hudi's modes: one table over a manifest of URIs, or a view that picks a manifest's files from a table of all versions.
import { dirname } from 'node:path/posix'
import { MANIFESTS, writeManifests } from '../../hudi/services/manifests.js'
import { indexView, RAW_SUFFIX } from '../index-view.js'
import { checkName, taken } from '../names.js'
import type { SyncRun } from '../run.js'
import { missing } from '../settings.js'
import type { SyncChange } from '../types.js'
import { isSameLocation, isWithin } from '../uris.js'
import { Dataset, type ExternalData, type TableResource } from './dataset.js'
import { type Layout, layoutOf } from './layout.js'
import { type Column, columnsSql, decimalTargets, identifier, keepingNotes, literal } from './schema.js'

/** What remains to be done for a table or view that has been looked at. */
type Step = () => Promise<void>

export async function syncBigQuery(run: SyncRun): Promise<string[]> {
  const { settings, snapshot, dryRun } = run
  const { config, storage, slices } = snapshot
  const datasetId = settings.dataset ?? config.get('hoodie.database.name')
  if (!datasetId) throw missing('dataset', 'DATASET')
  checkName(datasetId, /^\w+$/, 'letters, digits and underscores', 'dataset')
  const name = settings.bigQueryTable ?? config.name
  checkName(name, /^[\p{L}\p{M}\p{N}_ -]+$/u, 'letters, digits, underscores, dashes and spaces', 'bigQueryTable')
  const layout = layoutOf(run)
  const dataset = await Dataset.open(settings.project as string, datasetId, settings)

  // Everything is looked at before anything is changed, so that a refusal leaves nothing behind.
  const planner = new Planner(run, dataset, layout)
  const table = run.isIndex ? name + RAW_SUFFIX : name
  const steps = settings.usesManifestFile ? [await planner.manifestBased(table)] : await planner.viewOverFiles(table)
  if (run.isIndex) steps.push(await planner.view(name, table, indexView('bigquery', dataset.quoted(table))))

  const kind = settings.usesManifestFile ? 'uris' : 'names'
  const graceMs = settings.graceMinutes === undefined ? undefined : settings.graceMinutes * 60_000
  for (const path of await writeManifests(storage, slices, { kind, base: layout.base, graceMs, dryRun }))
    run.changes.push({ action: 'update', kind: 'manifest', name: path })
  for (const step of steps) await step()
  return [dataset.nameOf(name)]
}

class Planner {
  constructor(
    private readonly run: SyncRun,
    private readonly dataset: Dataset,
    private readonly layout: Layout,
  ) {}

  async manifestBased(name: string): Promise<Step> {
    const { dataset, layout } = this
    const { connection } = this.run.settings
    const manifest = `${layout.base}/${MANIFESTS.uris}`
    const stored = await this.externalTable(name)
    const source = stored?.externalDataConfiguration
    const isManifestBased = source?.sourceUris?.every((uri) => isSameLocation(dirname(uri), dirname(manifest)))
    if (stored && isManifestBased && (!connection || source?.connectionId) && !this.lacksPartitions(stored))
      return this.update(name, stored)

    const options = ['enable_list_inference=true']
    const decimals = decimalTargets(layout.columns)
    if (decimals) options.push(`decimal_target_types=[${decimals.map(literal).join(', ')}]`)
    const clauses = [
      `CREATE ${stored ? 'OR REPLACE ' : ''}EXTERNAL TABLE ${dataset.quoted(name)} (${columnsSql(layout.columns)})`,
    ]
    if (layout.partitionColumns.length > 0) {
      clauses.push(`WITH PARTITION COLUMNS (${columnsSql(layout.partitionColumns)})`)
      options.push(
        `hive_partition_uri_prefix=${literal(layout.base)}`,
        `require_hive_partition_filter=${layout.requiresFilter}`,
      )
    }
    if (connection) clauses.push(`WITH CONNECTION ${identifier(connection)}`)
    options.push(`uris=[${literal(manifest)}]`, 'format="PARQUET"', 'file_set_spec_type="NEW_LINE_DELIMITED_MANIFEST"')
    const sql = [...clauses, `OPTIONS (${options.join(', ')})`].join('\n')
    return this.step({ action: stored ? 'update' : 'create', kind: 'table', name, sql }, () => dataset.execute(sql))
  }

  async viewOverFiles(name: string): Promise<Step[]> {
    const { dataset } = this
    const [manifest, versions] = [`${name}_manifest`, `${name}_versions`]
    const query = `SELECT * FROM ${dataset.quoted(versions)} WHERE _hoodie_file_name IN (SELECT filename FROM ${dataset.quoted(manifest)})`
    return [
      await this.manifestTable(manifest),
      await this.versionsTable(versions),
      await this.view(name, versions, query),
    ]
  }

  /** A view that is there already must read `source`. Its owner may have changed it, so it stays as it is. */
  async view(name: string, source: string, query: string): Promise<Step> {
    const { dataset } = this
    const stored = await dataset.get(name)
    if (stored?.view?.query.includes(dataset.quoted(source))) return nothing
    if (stored) throw taken(dataset.nameOf(name), `is not a view of ${source}`, 'bigQueryTable')
    const view = { query, useLegacySql: false }
    return this.step({ action: 'create', kind: 'view', name, sql: query }, () => dataset.insert(name, { view }))
  }

  private async manifestTable(name: string): Promise<Step> {
    if (await this.externalTable(name)) return nothing
    return this.create(name, [{ name: 'filename', type: 'STRING', mode: 'NULLABLE' }], {
      sourceFormat: 'CSV',
      sourceUris: [`${this.layout.base}/${MANIFESTS.names}`],
      csvOptions: { fieldDelimiter: ',', skipLeadingRows: '0' },
    })
  }

  private async versionsTable(name: string): Promise<Step> {
    const { base, sourceUri, columns, partitionColumns, requiresFilter } = this.layout
    const stored = await this.externalTable(name)
    if (stored && this.lacksPartitions(stored))
      throw taken(this.dataset.nameOf(name), 'has no partition columns', 'bigQueryTable')
    if (stored) return this.update(name, stored)
    // Left to guess the types, BigQuery would take the partition 007 for the number 7.
    const typed = partitionColumns
      .map((column) => `/{${column.name}:${column.type.replace('INT64', 'INTEGER')}}`)
      .join('')
    return this.create(name, columns, {
      sourceFormat: 'PARQUET',
      sourceUris: [sourceUri],
      ignoreUnknownValues: true,
      decimalTargetTypes: decimalTargets(columns),
      parquetOptions: { enableListInference: true },
      hivePartitioningOptions: typed
        ? { mode: 'CUSTOM', sourceUriPrefix: base + typed, requirePartitionFilter: requiresFilter }
        : undefined,
    })
  }

  /** Refuses whatever is not an external table over this table's own files. */
  private async externalTable(name: string): Promise<TableResource | undefined> {
    const stored = await this.dataset.get(name)
    const uris = stored?.externalDataConfiguration?.sourceUris ?? []
    if (!stored || (uris.length > 0 && uris.every((uri) => isWithin(uri, this.layout.base)))) return stored
    const what = uris.length > 0 ? `reads ${uris.join(', ')}` : stored.view ? 'is a view' : 'holds data of its own'
    throw taken(this.dataset.nameOf(name), what, 'bigQueryTable')
  }

  private lacksPartitions({ externalDataConfiguration: source }: TableResource): boolean {
    return this.layout.partitionColumns.length > 0 && !source?.hivePartitioningOptions
  }

  private create(name: string, fields: Column[], source: ExternalData): Step {
    const resource = {
      schema: { fields },
      externalDataConfiguration: { ...source, autodetect: false, maxBadRecords: 0 },
    }
    return this.step({ action: 'create', kind: 'table', name }, () => this.dataset.insert(name, resource))
  }

  /** The partition columns stay last, with the types that BigQuery has for them. */
  private update(name: string, { schema, externalDataConfiguration: source }: TableResource): Step {
    const partitioning = source?.hivePartitioningOptions
    const keys = partitioning ? this.run.snapshot.config.partitionFields : []
    const before = schema?.fields ?? []
    const columns = this.layout.columns.filter((column) => !keys.includes(column.name))
    const fields = [...keepingNotes(columns, before), ...before.filter((column) => keys.includes(column.name))]
    // A filter that the table's owner requires is lifted only on request.
    const wasRequired = Boolean(partitioning?.requirePartitionFilter)
    const requirePartitionFilter = this.run.settings.requiresPartitionFilter ?? wasRequired
    const changesFilter = partitioning !== undefined && requirePartitionFilter !== wasRequired
    if (!changesFilter && columnsSql(fields) === columnsSql(before)) return nothing
    const patch: TableResource = { schema: { fields } }
    // A BigLake table takes a new schema only on its own.
    if (changesFilter || !source?.connectionId) {
      const hivePartitioningOptions = partitioning && { ...partitioning, fields: undefined, requirePartitionFilter }
      const decimalTargetTypes = decimalTargets(columns) ?? source?.decimalTargetTypes
      patch.externalDataConfiguration = {
        ...source,
        schema: undefined,
        autodetect: false,
        hivePartitioningOptions,
        decimalTargetTypes,
      }
    }
    return this.step({ action: 'update', kind: 'table', name }, () => this.dataset.patch(name, patch))
  }

  private step(change: SyncChange, make: () => Promise<unknown>): Step {
    return () => this.run.apply({ ...change, name: this.dataset.nameOf(change.name) }, make)
  }
}

const nothing: Step = async () => {}
