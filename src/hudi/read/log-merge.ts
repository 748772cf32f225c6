// Merges the log blocks of a file slice into one change for each key.
import { damaged, LakesearchError } from '../../errors.js'
import { avroType } from '../../formats/avro/binary.js'
import { fieldsFromAvro } from '../../formats/avro/schema.js'
import { rowFromAvro } from '../../formats/avro/values.js'
import { promote } from '../../formats/coerce.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import { fromStored } from '../../formats/scalars.js'
import { type Field, field, type Row, setEntry, typeName, type Value } from '../../formats/types.js'
import type { BlockCache } from '../../storage/cache.js'
import { BLOCK, HEADER, type LogBlock } from '../log/blocks.js'
import { type Deletion, readAvroBlock, readDeleteBlock } from '../log/records.js'
import { IS_DELETED, OPERATION } from '../meta-fields.js'
import type { Ordering } from '../ordering.js'
import { BaseFile } from './base-file.js'

/** What the logs say of a key. */
export interface Change {
  /** Null for a delete. It has only the columns that its block had. */
  row: Row | null
  /** Absent if it wins whatever it meets. */
  ordering?: Value[]
  /** The columns that `row` lacks keep their earlier values. */
  isPartial?: boolean
}

export interface MergeContext {
  /** The table's columns, Hudi's own included. */
  fields: Field[]
  ordering: Ordering | undefined
  keyOf: (row: Row) => string
  cache: BlockCache
}

export async function mergeLogs(blocks: LogBlock[], context: MergeContext): Promise<Map<string, Change>> {
  const { ordering } = context
  const changes = new Map<string, Change>()
  const apply = (key: string, later: Change) => {
    const earlier = changes.get(key)
    changes.set(key, earlier ? combine(earlier, later, ordering) : later)
  }
  for (const block of blocks) {
    try {
      if (block.type === BLOCK.delete) {
        for (const deletion of await readDeleteBlock(block))
          apply(deletion.key, { row: null, ordering: orderingOf(deletion, ordering) })
        continue
      }
      const isPartial = block.header.get(HEADER.isPartial) === 'true'
      for (const row of await readRows(block, context)) {
        const isOrdered = ordering?.columns.every((name) => Object.hasOwn(row, name))
        const values = isOrdered ? ordering?.valuesOf(row) : undefined
        apply(
          context.keyOf(row),
          isDelete(row) ? { row: null, ordering: values } : { row, ordering: values, isPartial },
        )
      }
    } catch (error) {
      throw damaged(block.content.name, error)
    }
  }
  return changes
}

const isDelete = (row: Row): boolean => row[IS_DELETED] === true || row[OPERATION] === 'D' || row[OPERATION] === '-U'

/** The winner. If that is partial, the loser fills it in. */
export function combine(earlier: Change, later: Change, ordering: Ordering | undefined): Change {
  const [winner, loser] =
    !ordering || ordering.laterWins(earlier.ordering, later.ordering) ? [later, earlier] : [earlier, later]
  if (!winner.isPartial || !winner.row || !loser.row) return winner
  return {
    row: { ...loser.row, ...winner.row },
    ordering: winner.ordering ?? loser.ordering,
    isPartial: loser.isPartial,
  }
}

function orderingOf({ ordering: stored }: Deletion, ordering: Ordering | undefined): Value[] | undefined {
  if (stored === undefined || ordering?.types.length !== 1) return undefined
  const [type] = ordering.types
  if (type.kind !== 'decimal') return [fromStored(stored, type)]
  const value = fromStored(stored, { kind: 'decimal', precision: 30, scale: 15 })
  return [promote(value, field(ordering.paths[0], type))]
}

async function readRows(block: LogBlock, { fields, cache }: MergeContext): Promise<Row[]> {
  const rows: Row[] = []
  if (block.type === BLOCK.parquet) {
    const file = new BaseFile(await ParquetFile.open(block.content, cache))
    const wanted = [...fields.filter(({ name }) => name !== OPERATION), field(OPERATION, 'string')]
    for await (const batch of file.rows(wanted.filter((column) => file.bind(column).column))) rows.push(...batch)
    return rows
  }
  const schemaJson = block.header.get(HEADER.schema)
  if (block.type !== BLOCK.avro || !schemaJson) {
    throw new LakesearchError(
      'unsupported',
      `${block.content.name} has a log block of type ${block.type}, which is not supported. Compact the table with Spark.`,
    )
  }
  const [type, stored] = [avroType(schemaJson), fieldsFromAvro(schemaJson)]
  const promoted = fields.filter((field) =>
    stored.some((old) => old.name === field.name && typeName(old.type) !== typeName(field.type)),
  )
  for (const bytes of await readAvroBlock(block)) {
    const row = rowFromAvro(type.fromBuffer(bytes), stored)
    for (const field of promoted) setEntry(row, field.name, promote(row[field.name], field))
    rows.push(row)
  }
  return rows
}
