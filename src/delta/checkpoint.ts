// A checkpoint is a table's state as Parquet: one action in each row.
import { batchesOf } from '../collections.js'
import { SNAPPY } from '../formats/codecs.js'
import { ParquetWriter } from '../formats/parquet/writer.js'
import { type DataType, type Field, field, type Row } from '../formats/types.js'
import type { InputFile, OutputFile } from '../storage/storage.js'
import type { Action, TableState } from './actions.js'
import { parquetRows } from './parquet-rows.js'

const GROUP_ROWS = 50_000

const texts: DataType = { kind: 'list', element: field('element', 'string', false) }
const textMap: DataType = { kind: 'map', value: field('value', 'string') }
const record = (name: string, columns: Record<string, Parameters<typeof field>[1]>): Field =>
  field(name, { kind: 'record', fields: Object.entries(columns).map(([key, type]) => field(key, type)) })
const FILE = { path: 'string', partitionValues: textMap, size: 'long', dataChange: 'boolean', tags: textMap } as const

const COLUMNS = [
  record('txn', { appId: 'string', version: 'long', lastUpdated: 'long' }),
  record('add', { ...FILE, modificationTime: 'long', stats: 'string' }),
  record('remove', { ...FILE, deletionTimestamp: 'long', extendedFileMetadata: 'boolean' }),
  record('metaData', {
    id: 'string',
    name: 'string',
    description: 'string',
    format: record('format', { provider: 'string', options: textMap }).type,
    schemaString: 'string',
    partitionColumns: texts,
    configuration: textMap,
    createdTime: 'long',
  }),
  record('protocol', {
    minReaderVersion: 'int',
    minWriterVersion: 'int',
    readerFeatures: texts,
    writerFeatures: texts,
  }),
]

/** Ours hold statistics only as JSON. In a table that wants them otherwise, one of ours would drop those of every file. */
export const canCheckpoint = (state: TableState): boolean =>
  state.flag('delta.checkpoint.writeStatsAsJson', true) && !state.flag('delta.checkpoint.writeStatsAsStruct', false)

export async function readCheckpoint(file: InputFile, state: TableState): Promise<void> {
  for await (const rows of parquetRows(file, COLUMNS)) for (const row of rows) state.apply(row as Action)
}

/** Made in memory, which holds the state anyway, so that it can appear in one step. */
export async function encodeCheckpoint(state: TableState): Promise<{ bytes: Buffer; actions: number }> {
  const actions: Action[] = [{ protocol: state.protocol }, { metaData: state.metadata }]
  for (const txn of state.txns.values()) actions.push({ txn })
  for (const add of state.files.values()) actions.push({ add: { ...add, dataChange: false } })
  for (const remove of state.tombstones.values()) actions.push({ remove: { ...remove, dataChange: false } })
  const parts: Buffer[] = []
  const out = {
    size: 0,
    async write(bytes: Uint8Array) {
      parts.push(Buffer.from(bytes))
      this.size += bytes.length
    },
  }
  const writer = new ParquetWriter(out as OutputFile, COLUMNS)
  for (const group of batchesOf(actions, GROUP_ROWS)) {
    await writer.writeRows(group as Row[], { compressor: SNAPPY, pageBytes: 1 << 20 })
  }
  await writer.finish()
  return { bytes: Buffer.concat(parts), actions: actions.length }
}
