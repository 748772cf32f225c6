// Makes and drops partitions of the metadata table. A partition counts once `hoodie.properties` lists it.

import { allEnded } from '../../collections.js'
import { Bounds } from '../../formats/parquet/bounds.js'
import { sealJson } from '../../formats/sealed-json.js'
import { type Field, fieldAt, type Row, typeName } from '../../formats/types.js'
import { baseName, type Storage } from '../../storage/storage.js'
import { METADATA_PARTITIONS, PROPERTIES_PATH, TableConfig } from '../config.js'
import { PARTITION_METAFILE, parseFileName } from '../file-slices.js'
import { META_FIELDS } from '../meta-fields.js'
import { textMetafile } from '../partition-metafile.js'
import type { BaseFile } from '../read/base-file.js'
import { SliceReader } from '../read/slice-reader.js'
import type { Snapshot } from '../read/snapshot.js'
import { type Instant, latestOf, timeAfter } from '../timeline/instant.js'
import type { Timeline } from '../timeline/timeline.js'
import type { TargetGroup } from './changes.js'
import { type ColumnStats, columnStatsOf } from './column-stats.js'
import { COLUMN_STATS, FILES, groupFileId, METADATA_ROOT, RECORD_INDEX } from './payload.js'
import { RowStats } from './row-stats.js'
import {
  BUILD_OPERATION,
  INDEX_DEFINITIONS_PATH,
  type IndexDefinition,
  isPartitionedIndex,
  loadMetadataTimeline,
  readIndexDefinitions,
} from './table.js'
import { MetadataUpdate } from './update.js'

const FIRST_TIME = '00000000000000000'
const PREFIXES: Record<string, string> = {
  [FILES]: 'files',
  [RECORD_INDEX]: 'record-index',
  [COLUMN_STATS]: 'col-stats',
}

/**
 * Deletes a partition's folder or, without a name, the whole metadata table. In an object store the files that the next build
 * writes under the same names stay, since the request of a writer that has stood still could arrive after that build.
 */
export async function removeMetadata(storage: Storage, name: string): Promise<void> {
  if (!storage.isRemote) return storage.remove(METADATA_ROOT + name)
  const paths: string[] = []
  for await (const { path } of storage.walk(METADATA_ROOT + name))
    if (path !== METADATA_ROOT + PROPERTIES_PATH && baseName(path) !== PARTITION_METAFILE) paths.push(path)
  await allEnded(paths.map((path) => storage.remove(path)))
}

/** Unlists partitions, then deletes them. Without `files` the whole metadata table goes. */
export async function dropMetadataPartitions(
  storage: Storage,
  config: TableConfig,
  names: string[],
): Promise<TableConfig> {
  const dropsAll = names.includes(FILES)
  const kept = dropsAll ? [] : config.metadataPartitions.filter((name) => !names.includes(name))
  const updated = config.with({ [METADATA_PARTITIONS]: kept.join(), [`${METADATA_PARTITIONS}.inflight`]: '' })
  await updated.save(storage)
  for (const name of dropsAll ? [''] : names) await removeMetadata(storage, name)
  const definitions = Object.entries(await readIndexDefinitions(storage))
  // A secondary or expression index keeps its definition, from which Spark builds it again.
  const remaining = definitions.filter(([name]) => kept.includes(name) || !PREFIXES[name])
  if (remaining.length < definitions.length) await saveIndexDefinitions(storage, Object.fromEntries(remaining))
  return updated
}

export const saveIndexDefinitions = (
  storage: Storage,
  indexDefinitions: Record<string, IndexDefinition | undefined>,
): Promise<void> => storage.put(INDEX_DEFINITIONS_PATH, sealJson({ indexDefinitions }))

/**
 * Fills a partition from the snapshot, in `groupCount` file groups. No write may be pending.
 * Returns false, and builds nothing, for a record index on keys that repeat.
 */
export async function buildMetadataPartition(
  snapshot: Snapshot,
  name: string,
  groupCount: number,
  definition?: IndexDefinition,
): Promise<boolean> {
  const { storage, view } = snapshot
  await removeMetadata(storage, name === FILES ? '' : name)
  if (name === FILES) await metadataConfig(snapshot.config).save(storage, METADATA_ROOT)
  const timeline = (await loadMetadataTimeline(view.timeline)) as Timeline
  const time = buildTime(view.timeline, timeline)

  const isPartitioned = isPartitionedIndex(definition)
  const groups = Array.from(
    { length: isPartitioned ? 0 : groupCount },
    (_, i): TargetGroup => ({ partition: name, fileId: groupFileId(PREFIXES[name], i) }),
  )
  const targets = new Map([[name, new Map(isPartitioned ? [] : [[PREFIXES[name], groups]])]])
  const update = new MetadataUpdate(timeline, time, targets, definition ? { [name]: definition } : {})
  try {
    for (const group of groups) update.changes.touch(group)
    await fill(update, snapshot, name, definition)
    await storage.put(`${METADATA_ROOT}${name}/${PARTITION_METAFILE}`, textMetafile(time, 1))
    await update.write(BUILD_OPERATION)
  } finally {
    update.changes.close()
  }
  if (update.changes.hasRepeats) {
    await removeMetadata(storage, name)
    const pending = (await timeline.reload()).find(time)
    if (pending) await timeline.remove(pending, ['inflight', 'requested'])
    return false
  }
  await update.complete(view.timeline.latestTime, name === RECORD_INDEX || undefined)
  const changes: Record<string, string> = {
    [METADATA_PARTITIONS]: [...snapshot.config.metadataPartitions, name].sort().join(),
  }
  // Version 8 has no definition of the record index.
  if (definition && (name !== RECORD_INDEX || snapshot.config.version >= 9)) {
    await saveIndexDefinitions(storage, { ...(await readIndexDefinitions(storage)), [name]: definition })
    changes['hoodie.table.index.defs.path'] = INDEX_DEFINITIONS_PATH
  }
  await snapshot.config.with(changes).save(storage)
  return true
}

/** As in Spark: the time of the last commit that the build covers, or the first free one after it. */
function buildTime(data: Timeline, metadata: Timeline): string {
  const timesOf = (instants: Instant[]) => instants.map(({ time }) => time)
  if (metadata.instants.length === 0) return latestOf(timesOf(data.commits)) || FIRST_TIME
  return timeAfter(latestOf(timesOf([...metadata.instants, ...data.instants])))
}

async function fill(
  update: MetadataUpdate,
  snapshot: Snapshot,
  name: string,
  definition: IndexDefinition | undefined,
): Promise<void> {
  if (name === FILES) {
    for (const [partition, files] of snapshot.view.files) {
      update.addPartition(partition)
      for (const file of files)
        if (snapshot.view.timeline.isCommitted(parseFileName(file.name)?.instant ?? '')) update.addFile(partition, file)
    }
    return
  }
  for (const slice of snapshot.slices) {
    const reader = await SliceReader.open(snapshot, slice)
    if (name === RECORD_INDEX) await reader.forEachKey(update.keysOf(slice.partition, slice.fileId))
    else await fillColumnStats(update, reader, [...META_FIELDS, ...snapshot.fields], definition?.sourceFields ?? [])
  }
}

/** No file of a slice may lack statistics, since Spark leaves such a file out of its partition's bounds. */
async function fillColumnStats(
  update: MetadataUpdate,
  reader: SliceReader,
  all: Field[],
  paths: string[],
): Promise<void> {
  const { base, slice } = reader
  const fields = all.filter(({ name }) => paths.some((path) => path.split('.')[0] === name))
  if (base && slice.base) {
    const stats = (await statsOfPages(base, fields, paths)) ?? (await statsOfRows(base.rows(fields), fields))
    update.addFile(slice.partition, slice.base, stats)
  }
  if (slice.logs.length === 0) return
  // Each log gets the bounds of the whole slice, which enclose those of its rows that still count.
  const merged = await statsOfRows(reader.rows(fields), fields)
  for (const log of slice.logs) update.addFile(slice.partition, log, merged)
}

async function statsOfRows(batches: AsyncIterable<Row[]>, fields: Field[]): Promise<ColumnStats[]> {
  const stats = new RowStats(fields)
  for await (const rows of batches) for (const row of rows) stats.add(row)
  return stats.result()
}

/** Undefined if the file lacks a column, or has it in an older type. */
async function statsOfPages(base: BaseFile, fields: Field[], paths: string[]): Promise<ColumnStats[] | undefined> {
  const stats: ColumnStats[] = []
  const leaves = [...base.parquet.columns.values()].flatMap((column) => column.leaves)
  for (const path of paths) {
    const leaf = leaves.find((candidate) => candidate.path.join('.') === path)
    const type = fieldAt(fields, path)?.type
    if (!leaf || !type || typeName(type) !== typeName(leaf.type)) return undefined
    const bounds = new Bounds(leaf)
    for await (const { pages } of base.parquet.pages(leaf, { from: 0, to: base.rowCount }))
      for (const page of pages) bounds.addPage(page)
    stats.push(columnStatsOf(bounds, base.rowCount))
  }
  return stats
}

function metadataConfig(owner: TableConfig): TableConfig {
  return new TableConfig(
    new Map(
      Object.entries({
        'hoodie.table.name': `${owner.name}_metadata`,
        'hoodie.table.type': 'MERGE_ON_READ',
        'hoodie.table.version': String(owner.version),
        'hoodie.table.initial.version': String(owner.version),
        'hoodie.timeline.layout.version': '2',
        'hoodie.timeline.path': 'timeline',
        'hoodie.timeline.history.path': 'history',
        'hoodie.archivelog.folder': 'history',
        'hoodie.table.timeline.timezone': owner.isUtc ? 'UTC' : 'LOCAL',
        'hoodie.table.base.file.format': 'HFILE',
        'hoodie.table.recordkey.fields': 'key',
        'hoodie.table.keygenerator.type': 'HOODIE_TABLE_METADATA',
        'hoodie.populate.meta.fields': 'false',
        'hoodie.datasource.write.drop.partition.columns': 'false',
        'hoodie.record.merge.mode': 'CUSTOM',
        'hoodie.record.merge.strategy.id': '00000000-0000-0000-0000-000000000000',
        'hoodie.compaction.payload.class': 'org.apache.hudi.metadata.HoodieMetadataPayload',
      }),
    ),
  )
}
