// What `.hoodie/hoodie.properties` says about a table.
import { crc32 } from 'node:zlib'
import { DamagedFile, ignoreMissing, LakesearchError } from '../errors.js'
import type { Storage } from '../storage/storage.js'
import { formatProperties, parseProperties, splitList } from './properties.js'
import { checkSeal, seal } from './properties-seal.js'

export const PROPERTIES_PATH = '.hoodie/hoodie.properties'
export const METADATA_PARTITIONS = 'hoodie.table.metadata.partitions'
/** Present in the tables that lakesearch made: `documents`, or `index` for those that only the indexer may write. */
export const ROLE = 'lakesearch.table.role'
/** Since Hudi 1.2: the folders of `2024-01-31` are `2024/01/31`. */
export const SLASHED_DATES = 'hoodie.datasource.write.slash.separated.date.partitioning'

const READABLE_VERSIONS = [5, 6, 8, 9]
export const PAYLOADS = {
  COMMIT_TIME_ORDERING: 'org.apache.hudi.common.model.OverwriteWithLatestAvroPayload',
  EVENT_TIME_ORDERING: 'org.apache.hudi.common.model.DefaultHoodieRecordPayload',
}

export class TableConfig {
  constructor(readonly properties: ReadonlyMap<string, string>) {}

  /** Undefined if there is no table. Hudi replaces the file by way of a backup, which then counts. */
  static async find(storage: Storage, folder = '', isLastTry = false): Promise<TableConfig | undefined> {
    for (const suffix of ['', '.backup', '']) {
      const bytes = await storage.read(`${folder}${PROPERTIES_PATH}${suffix}`).catch(ignoreMissing)
      if (bytes) checkSeal(bytes, `${storage.location}/${folder}${PROPERTIES_PATH}${suffix}`)
      const config = bytes && new TableConfig(parseProperties(bytes.toString('latin1')))
      if (config?.get('hoodie.table.name') !== undefined && config.get('hoodie.table.version') !== undefined)
        return config
    }
    const file = `${storage.location}/${folder}${PROPERTIES_PATH}`
    // A table has its properties before its first instant, so the timeline is looked at first.
    const hasInstants = folder === '' && (await storage.list('.hoodie/timeline')).some(({ name }) => /^\d/.test(name))
    if (await storage.stat(`${folder}${PROPERTIES_PATH}`).catch(ignoreMissing)) {
      if (isLastTry) throw new DamagedFile(file, "lacks the table's name or version")
      return TableConfig.find(storage, folder, true)
    }
    if (hasInstants) throw new DamagedFile(file, 'is missing')
    return undefined
  }

  /** Refuses a table that would be read wrongly. */
  static async load(storage: Storage): Promise<TableConfig> {
    const config = await TableConfig.find(storage)
    if (!config) {
      const message = `There is no Hudi table at ${storage.location}. Check the location, or create the table with "lakesearch ingest".`
      throw new LakesearchError('not_found', message)
    }
    return config.readable(storage)
  }

  /** Itself, unless the table would be read wrongly. */
  readable(storage: Storage): TableConfig {
    if (this.version > Math.max(...READABLE_VERSIONS)) {
      throw new LakesearchError(
        'unsupported',
        `The table at ${storage.location} has table version ${this.version}, which is newer than this lakesearch knows. Upgrade lakesearch.`,
      )
    }
    const obstacle = this.obstacleToReading()
    if (!obstacle) return this
    throw new LakesearchError(
      'unsupported',
      `The table at ${storage.location} ${obstacle}, which is not supported. Copy it to a plain version 9 table with Spark.`,
    )
  }

  async save(storage: Storage, folder = ''): Promise<void> {
    const checksum = crc32(`${this.get('hoodie.database.name') ?? ''}.${this.name}`)
    const properties = new Map(this.properties).set('hoodie.table.checksum', String(checksum))
    await storage.put(`${folder}${PROPERTIES_PATH}`, seal(formatProperties(properties)))
  }

  with(changes: Record<string, string>): TableConfig {
    return new TableConfig(new Map([...this.properties, ...Object.entries(changes)]))
  }

  get(key: string): string | undefined {
    return this.properties.get(key)
  }

  flag(key: string, otherwise = false): boolean {
    return (this.get(key)?.toLowerCase() ?? String(otherwise)) === 'true'
  }

  get name(): string {
    return this.get('hoodie.table.name') ?? ''
  }

  get version(): number {
    return Number(this.get('hoodie.table.version'))
  }

  /** Whether lakesearch made the table. Other engines may have written to it since. */
  get isOurs(): boolean {
    return this.get(ROLE) !== undefined
  }

  get isIndex(): boolean {
    return this.get(ROLE) === 'index'
  }

  get isMergeOnRead(): boolean {
    return this.get('hoodie.table.type') === 'MERGE_ON_READ'
  }

  get timelineFolder(): string {
    return this.version < 8 ? '.hoodie' : `.hoodie/${this.get('hoodie.timeline.path') ?? 'timeline'}`
  }

  get historyFolder(): string {
    return `${this.timelineFolder}/${this.get('hoodie.timeline.history.path') ?? 'history'}`
  }

  get isUtc(): boolean {
    return this.get('hoodie.table.timeline.timezone')?.toUpperCase() === 'UTC'
  }

  get keyFields(): string[] {
    return splitList(this.get('hoodie.table.recordkey.fields'))
  }

  /** Without the `:SIMPLE` or `:TIMESTAMP` that the custom key generator adds. */
  get partitionFields(): string[] {
    return splitList(this.get('hoodie.table.partition.fields')).map((name) => name.split(':')[0])
  }

  /** `SIMPLE`, `COMPLEX`, `NON_PARTITION`, `TIMESTAMP`, `CUSTOM`, or the name of another. */
  get keyGenerator(): string {
    const inferred = impliedKeyGenerator(this.keyFields, this.partitionFields)
    const type = this.get('hoodie.table.keygenerator.type')
    const given = this.get('hoodie.table.keygenerator.class')
    return keyGeneratorType((type === 'USER_PROVIDED' ? given : (type ?? given)) ?? inferred)
  }

  /** The columns whose greater values win; none if the later write always does. */
  get orderingFields(): string[] {
    if (this.mergeMode !== 'EVENT_TIME_ORDERING') return []
    return this.declaredOrderingFields
  }

  get declaredOrderingFields(): string[] {
    return splitList(this.get('hoodie.table.ordering.fields') ?? this.get('hoodie.table.precombine.field'))
  }

  /** Before version 8 the payload class stands for the mode. */
  get mergeMode(): string {
    const payload = this.get('hoodie.compaction.payload.class') ?? PAYLOADS.COMMIT_TIME_ORDERING
    return (this.version >= 8 && this.get('hoodie.record.merge.mode')) || impliedMergeMode(payload) || 'CUSTOM'
  }

  get hasMetaFields(): boolean {
    return this.flag('hoodie.populate.meta.fields', true)
  }

  get isHiveStyle(): boolean {
    return this.flag('hoodie.datasource.write.hive_style_partitioning')
  }

  get encodesPartitions(): boolean {
    return this.flag('hoodie.datasource.write.partitionpath.urlencode')
  }

  /** The partition columns that are left out of the files, so that only the folders' names tell their values. */
  get droppedFields(): string[] {
    return this.flag('hoodie.datasource.write.drop.partition.columns') ? this.partitionFields : []
  }

  get hasParquetMetafiles(): boolean {
    return this.flag('hoodie.partition.metafile.use.base.format')
  }

  get metadataPartitions(): string[] {
    return splitList(this.get(METADATA_PARTITIONS))
  }

  /** What makes merging two versions of a row need more than picking one. */
  get customMerging(): string | undefined {
    if (this.mergeMode === 'CUSTOM')
      return `merges rows with custom code (${this.get('hoodie.compaction.payload.class') ?? 'a record merger'})`
    const key = [...this.properties.keys()].find(
      (name) => name.startsWith('hoodie.record.merge.property.') || name === 'hoodie.table.partial.update.mode',
    )
    return key && this.get(key) !== 'NONE' ? `merges rows by ${key}` : undefined
  }

  private obstacleToReading(): string | undefined {
    if (!READABLE_VERSIONS.includes(this.version)) return `has table version ${this.get('hoodie.table.version')}`
    if (this.version === 5 && this.isMergeOnRead) return 'is a merge-on-read table of version 5'
    const format = this.get('hoodie.table.base.file.format') ?? 'PARQUET'
    if (format.toUpperCase() !== 'PARQUET') return `has ${format} base files`
    if (this.flag('hoodie.table.multiple.base.file.formats.enable')) return 'has base files of several formats'
    if ((this.get('hoodie.table.format') ?? 'native') !== 'native')
      return `has the table format ${this.get('hoodie.table.format')}`
    if (this.get('hoodie.bootstrap.base.path')) return 'was bootstrapped from files elsewhere'
    if (this.flag(SLASHED_DATES) && this.droppedFields.length > 0)
      return `has ${SLASHED_DATES}=true and drops its partition columns`
    return this.isMergeOnRead ? this.customMerging : undefined
  }
}

/** Undefined for a payload class that merges by code of its own. */
export const impliedMergeMode = (payloadClass: string | undefined): string | undefined =>
  Object.entries(PAYLOADS).find(([, name]) => name === payloadClass)?.[0]

/** The one that Hudi chooses if none is named. */
export function impliedKeyGenerator(keyFields: string[], partitionFields: string[]): string {
  if (partitionFields.length === 0) return 'NON_PARTITION'
  return partitionFields.length + keyFields.length > 2 ? 'COMPLEX' : 'SIMPLE'
}

/** The type that a key generator's class or type name stands for. */
export function keyGeneratorType(name: string): string {
  const short = name.replace(/^org\.apache\.hudi\.keygen\./, '').replace(/(Avro)?KeyGenerator$|_AVRO$/, '')
  const known = {
    Nonpartitioned: 'NON_PARTITION',
    TimestampBased: 'TIMESTAMP',
    Simple: 'SIMPLE',
    Complex: 'COMPLEX',
    Custom: 'CUSTOM',
  }
  return Object.entries(known).find(([className]) => className === short)?.[1] ?? short
}
