// A Hudi table as SQL sees it.
import { hasBit } from '../../bytes/packed.js'
import { getOrSet, groupBy } from '../../collections.js'
import { hasCode } from '../../errors.js'
import type { Leaf } from '../../formats/parquet/schema.js'
import { type Field, field, type Row } from '../../formats/types.js'
import type { FileSlice } from '../../hudi/file-slices.js'
import { KeyGenerator } from '../../hudi/keys.js'
import { META_FIELDS, PARTITION_PATH, RECORD_KEY } from '../../hudi/meta-fields.js'
import type { BaseFile } from '../../hudi/read/base-file.js'
import { RowFilter } from '../../hudi/read/filter.js'
import { findRows } from '../../hudi/read/lookup.js'
import { SliceReader } from '../../hudi/read/slice-reader.js'
import type { Snapshot } from '../../hudi/read/snapshot.js'
import { MAX_SQL_LOOKUPS } from '../../limits.js'
import { joinPath } from '../../storage/storage.js'
import { sqlType } from '../columns.js'
import { quoteName, quoteText, readParquet } from '../database.js'
import { isMisread } from '../spool.js'
import { fold } from '../tree.js'
import { checkPages } from './checksums.js'
import { type Comparison, type Condition, equalities } from './conditions.js'
import { type Context, directPath, FEW_ROWS, handOver } from './parts.js'
import type { Relation, Scan } from './scans.js'

/** Past this many values, asking each file's statistics about each costs more than it saves. */
const MAX_ALTERNATIVES = 256
/** Each way of reading files is a branch of one query, which must stay quick to plan. */
const MAX_BRANCHES = 200
const ROW_NUMBER = field('file_row_number', 'long')

export class TableRelation implements Relation {
  readonly fields: Field[]
  readonly keys: string[]
  readonly paths: string[]

  constructor(
    private readonly context: Context,
    private readonly snapshot: Snapshot,
  ) {
    const { config, slices } = snapshot
    this.fields = [...META_FIELDS, ...snapshot.fields.map(({ name, type }) => field(name, type))]
    const isBare = ['SIMPLE', 'NON_PARTITION', 'TIMESTAMP'].includes(config.keyGenerator)
    const own = isBare && config.keyFields.length === 1 ? this.keyColumns() : []
    this.keys = config.hasMetaFields ? [RECORD_KEY, ...own] : own
    this.paths = slices.flatMap((slice) => this.pathOf(slice) ?? [])
  }

  async read(scan: Scan): Promise<string[]> {
    const { context, snapshot, fields } = this
    const keys = this.recordKeys(scan.conditions)
    const branches: Branches = new Map()
    const rows = keys && keys.length <= MAX_SQL_LOOKUPS ? this.lookUp(keys, scan.fields) : this.scan(scan, branches)
    const handed = await handOver(context, snapshot.view.reading(rows), scan.fields, fields, scan.limit)
    return [...[...branches.values()].map(({ select, paths }) => select(paths)), handed]
  }

  /** Those of the key's columns whose values we spell as every writer does. */
  private keyColumns(): string[] {
    const isSpelled = (name: string) =>
      this.fields.some((column) => column.name === name && ['string', 'int', 'long'].includes(column.type.kind))
    return this.snapshot.config.keyFields.filter(isSpelled)
  }

  /** The only record keys that can meet the conditions, if they say. */
  private recordKeys(conditions: Condition[]): string[] | undefined {
    const keys = equalities(conditions, ({ field, value }) => (this.keys.includes(field.name) ? value : undefined))
    const { config } = this.snapshot
    if (keys || config.keyGenerator !== 'COMPLEX' || config.keyFields.length < 2) return keys
    const entries = this.keyColumns().flatMap((name) => {
      const values = equalities(conditions, ({ field, value }) => (field.name === name && value ? value : undefined))
      return values?.length === 1 ? [[name, values[0]]] : []
    })
    if (entries.length < config.keyFields.length) return undefined
    return [new KeyGenerator(config).recordKey(Object.fromEntries(entries))]
  }

  private async *lookUp(keys: string[], fields: Field[]): AsyncGenerator<Row[]> {
    for (const [reader, found] of groupBy(await findRows(this.snapshot, keys), ({ reader }) => reader)) {
      // In order, so that each page is decoded once.
      for (const { position } of found.sort((a, b) => a.position - b.position))
        yield [await reader.rowAt(position, fields)]
    }
  }

  /** Adds to `branches` the base files that DuckDB can read, and yields all other rows. */
  private async *scan({ fields, conditions, limit }: Scan, branches: Branches): AsyncGenerator<Row[]> {
    const { snapshot } = this
    const tests = conditions
      .filter(({ length }) => length <= MAX_ALTERNATIVES)
      .map((one) => one.map((c) => this.test(c)))
    for (const slice of snapshot.slices) {
      if (!(await mayMatch(tests, slice))) continue
      const reader = await SliceReader.open(snapshot, slice)
      const isDirect =
        limit > FEW_ROWS && branches.size < MAX_BRANCHES && (await this.addBase(reader, fields, branches))
      yield* isDirect ? reader.logRows(fields) : reader.rows(fields)
    }
  }

  private test({ field, operator, value }: Comparison): SliceTest {
    if (field.name === PARTITION_PATH && operator === 'eq') return async ({ partition }) => partition === value
    try {
      const filter = new RowFilter(this.snapshot, { [field.name]: { [operator]: value } })
      return (slice) => filter.mayMatch(slice)
    } catch (error) {
      // The value does not fit the column, as 1.005 does not fit cents.
      if (!hasCode(error, 'usage')) throw error
      return async () => true
    }
  }

  private pathOf({ partition, base }: FileSlice): string | undefined {
    return base && directPath(this.context, this.snapshot.storage, joinPath(partition, base.name))
  }

  /** False if DuckDB would not read the slice's base file as we do. */
  private async addBase(reader: SliceReader, needed: Field[], branches: Branches): Promise<boolean> {
    const { base, slice } = reader
    const path = this.pathOf(slice)
    if (!base || !path || !isReadAlike(base, needed)) return false
    await checkPages(
      base.parquet,
      needed.map(({ name }) => name),
    )
    const list = this.fields.map((column) => {
      const value = needed.includes(column) ? valueIn(base, column) : 'NULL'
      return `CAST(${value} AS ${sqlType(column.type)}) AS ${quoteName(column.name)}`
    })
    const { superseded } = await reader.merged()
    let where = ''
    if (superseded) {
      const gone: Row[] = []
      for (let row = 0; row < base.rowCount; row++) if (hasBit(superseded, row)) gone.push({ [ROW_NUMBER.name]: row })
      where = `WHERE ${ROW_NUMBER.name} NOT IN (${await handOver(this.context, [gone], [ROW_NUMBER], [ROW_NUMBER])})`
    }
    const select = (paths: string[]) => `SELECT ${list} FROM ${readParquet(paths)} ${where}`
    getOrSet(branches, select([]), () => ({ select, paths: [] as string[] })).paths.push(path)
    return true
  }
}

/** Files that are read by the same query. */
type Branches = Map<string, { select: (paths: string[]) => string; paths: string[] }>
type SliceTest = (slice: FileSlice) => Promise<boolean>

async function mayMatch(conditions: SliceTest[][], slice: FileSlice): Promise<boolean> {
  for (const alternatives of conditions) {
    let may = false
    for (const test of alternatives) may ||= await test(slice)
    if (!may) return false
  }
  return true
}

/** The file's own column, or the value that all its rows have in place of one. */
function valueIn(base: BaseFile, column: Field): string {
  if (base.bind(column).column) return quoteName(column.name)
  const fill = base.fill(column)
  return fill === null ? 'NULL' : quoteText(String(fill))
}

/** Hudi's rules for promoting a type are not SQL's casts, and DuckDB cuts INT96 timestamps to microseconds. */
function isReadAlike(base: BaseFile, fields: Field[]): boolean {
  const names = [...base.parquet.columns.keys(), ROW_NUMBER.name].map(fold)
  const isExact = ({ type, physical }: Leaf) => !isMisread(type) && physical !== 'INT96'
  const isAlike = (wanted: Field) => {
    const { column, isSame } = base.bind(wanted)
    return !column || (isSame && column.leaves.every(isExact))
  }
  return new Set(names).size === names.length && fields.every(isAlike)
}
