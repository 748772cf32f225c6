// Brings the metadata table to the partitions that a writer can and should keep. One that is listed must be complete.
import { sum } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { type Field, fieldAt, isSameSchema } from '../../formats/types.js'
import { sizeOf } from '../file-slices.js'
import { META_FIELDS } from '../meta-fields.js'
import { buildMetadataPartition, dropMetadataPartitions, saveIndexDefinitions } from '../metadata/build.js'
import { canIndex, defaultColumns } from '../metadata/column-stats.js'
import { COLUMN_STATS, FILES, PARTITION_STATS, RECORD_INDEX } from '../metadata/payload.js'
import { type IndexDefinition, readIndexDefinitions } from '../metadata/table.js'
import { Snapshot } from '../read/snapshot.js'
import type { Timeline } from '../timeline/timeline.js'
import { writerOf } from './markers.js'
import type { Policy } from './policy.js'

const DEFAULT_INDEX_GROUPS = 4
const TABLE_BYTES_PER_INDEX_GROUP = 2 ** 30

/** `fields` are the columns that the table is about to have. Returns the snapshot as it is afterwards. */
export async function prepareMetadataTable(
  snapshot: Snapshot,
  policy: Policy,
  fields: Field[],
  onWarning?: (message: string) => void,
): Promise<Snapshot> {
  const { storage, cache } = snapshot
  const table = snapshot.view.metadataTable
  const definitions = await (table?.definitions() ?? readIndexDefinitions(storage))
  const stats =
    (policy.columnStats ?? table?.has(COLUMN_STATS))
      ? columnStatsDefinition(snapshot, policy, fields, definitions[COLUMN_STATS])
      : undefined
  const wanted = policy.hasMetadataTable ? [FILES] : []
  if (policy.hasMetadataTable && policy.recordIndex) wanted.push(RECORD_INDEX)
  if (policy.hasMetadataTable && stats) wanted.push(COLUMN_STATS)
  const [before, after] = [definitions[COLUMN_STATS]?.sourceFields ?? [], stats?.sourceFields ?? []]
  const added = after.filter((path) => !before.includes(path))
  const hasSameColumns = added.length === 0 && before.length === after.length
  const isKept = async (name: string) => {
    if (!table) return false
    if (name === PARTITION_STATS)
      return wanted.includes(COLUMN_STATS) && hasSameColumns && keepsTypes(after, snapshot.fields, fields)
    if (!wanted.includes(name)) return false
    // The stored files have no statistics for a column that they hold already.
    if (name === COLUMN_STATS) return !added.some((path) => fieldAt(snapshot.fields, path))
    return name !== RECORD_INDEX || (await table.recordIndexKind()) === policy.recordIndex
  }
  const dropped: string[] = []
  for (const name of snapshot.config.metadataPartitions) if (!(await isKept(name))) dropped.push(name)
  if (dropped.length > 0) {
    await checkUnused(snapshot.view.timeline, dropped)
    await dropMetadataPartitions(storage, snapshot.config, dropped)
    const lost = dropped.filter((name) => !wanted.includes(name) && name !== PARTITION_STATS)
    if (lost.length > 0)
      onWarning?.(
        `The metadata table's ${lost.join(', ')} would go stale and was removed. Spark builds it again when it next writes with it enabled.`,
      )
    snapshot = await Snapshot.latest(storage, cache)
  }
  if (snapshot.view.metadataTable?.has(COLUMN_STATS) && !hasSameColumns) {
    await saveIndexDefinitions(storage, { ...(await readIndexDefinitions(storage)), [COLUMN_STATS]: stats })
    snapshot = await Snapshot.latest(storage, cache)
  }
  for (const name of wanted) {
    if (snapshot.config.metadataPartitions.includes(name) || snapshot.view.timeline.pending.length > 0) continue
    const isBuilt = await (name === RECORD_INDEX
      ? buildMetadataPartition(snapshot, name, recordIndexGroups(snapshot, policy), recordIndexDefinition(policy))
      : buildMetadataPartition(snapshot, name, 1, name === COLUMN_STATS ? stats : undefined))
    if (isBuilt) snapshot = await Snapshot.latest(storage, cache)
  }
  return snapshot
}

/** Bounds of two types cannot be merged. */
function keepsTypes(paths: string[], before: Field[], after: Field[]): boolean {
  return paths.every((path) => isSameSchema(fieldAt(before, path)?.type, fieldAt(after, path)?.type))
}

/** Spark's write fails if a partition that it began with is gone when it commits. */
export async function checkUnused({ storage, pending }: Timeline, partitions: string[]): Promise<void> {
  for (const { time, action } of pending) {
    if ((await writerOf(storage, time)) !== 'alive') continue
    throw new LakesearchError(
      'conflict',
      `This write has to remove the metadata table's ${partitions.join(', ')}, which another engine's ${action} (${time}) is using. Let that finish, then run the command again.`,
    )
  }
}

function recordIndexGroups({ slices }: Snapshot, { settings }: Policy): number {
  const bySize = Math.ceil(sum(slices, sizeOf) / TABLE_BYTES_PER_INDEX_GROUP)
  return Math.max(settings.recordIndexGroups ?? DEFAULT_INDEX_GROUPS, bySize)
}

function recordIndexDefinition({ recordIndex }: Policy): IndexDefinition {
  const indexOptions = { isPartitioned: String(recordIndex === 'partitioned') }
  return {
    indexName: RECORD_INDEX,
    indexType: RECORD_INDEX,
    indexFunction: '',
    sourceFields: [],
    indexOptions,
    version: 'V1',
  }
}

function columnStatsDefinition(
  { config }: Snapshot,
  { settings, isOurs }: Policy,
  fields: Field[],
  stored: IndexDefinition | undefined,
): IndexDefinition {
  const version = stored ? stored.version : config.version >= 9 ? 'V2' : undefined
  const chosen = settings.columnStatsColumns?.length
    ? [...defaultColumns([], version), ...settings.columnStatsColumns]
    : undefined
  const paths = chosen ?? (stored && !isOurs ? stored.sourceFields : defaultColumns(fields, version))
  const sourceFields = [...new Set(paths)].filter((path) => {
    const found = fieldAt([...META_FIELDS, ...fields], path)
    return found && canIndex(found.type, version)
  })
  return {
    indexName: COLUMN_STATS,
    indexType: COLUMN_STATS,
    indexFunction: COLUMN_STATS,
    sourceFields,
    indexOptions: {},
    version,
  }
}
