// A table's columns as BigQuery's API and its SQL spell them.
import { LakesearchError } from '../../errors.js'
import { type Field, field, type ScalarType } from '../../formats/types.js'
import { plainColumn } from '../names.js'

export interface Column {
  name: string
  type: string
  mode?: 'NULLABLE' | 'REQUIRED' | 'REPEATED'
  fields?: Column[]
}

/** The API answers with these older names. */
const SQL_NAMES: Record<string, string> = { INTEGER: 'INT64', FLOAT: 'FLOAT64', BOOLEAN: 'BOOL', RECORD: 'STRUCT' }

const escaped = (text: string): string =>
  text.replace(/[\\`"\p{Cc}]/gu, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

export const identifier = (name: string): string => `\`${escaped(name)}\``

export const literal = (text: string): string => `"${escaped(text)}"`

/** Every column allows nulls: files from before a column was added lack it. */
export function columnOf({ name, type }: Field): Column {
  plainColumn(name)
  const struct = (fields: Field[]): Column => ({ name, type: 'STRUCT', mode: 'NULLABLE', fields: fields.map(columnOf) })
  if (type.kind === 'record') return struct(type.fields)
  if (type.kind === 'map') {
    const entry = field('entry', { kind: 'record', fields: [field('key', 'string'), { ...type.value, name: 'value' }] })
    return struct([field('key_value', { kind: 'list', element: entry })])
  }
  if (type.kind !== 'list') return { name, type: scalarName(type), mode: 'NULLABLE' }
  if (type.element.type.kind !== 'list') return { ...columnOf({ ...type.element, name }), mode: 'REPEATED' }
  throw new LakesearchError(
    'unsupported',
    `The column "${name}" is a list of lists, which BigQuery has no type for. Store each inner list in a record.`,
  )
}

function scalarName(type: ScalarType): string {
  switch (type.kind) {
    case 'int':
    case 'long':
      return 'INT64'
    case 'float':
    case 'double':
      return 'FLOAT64'
    case 'boolean':
      return 'BOOL'
    case 'fixed':
      return 'BYTES'
    case 'decimal':
      return type.scale <= 9 && type.precision - type.scale <= 29 ? 'NUMERIC' : 'BIGNUMERIC'
    case 'timestamp':
      return type.utc ? 'TIMESTAMP' : 'INT64'
    default:
      return type.kind.toUpperCase()
  }
}

const hasBigNumeric = (columns: Column[] = []): boolean =>
  columns.some(({ type, fields }) => type === 'BIGNUMERIC' || hasBigNumeric(fields))

/** Unless it is told, BigQuery converts every decimal in Parquet to NUMERIC. */
export const decimalTargets = (columns: Column[]): string[] | undefined =>
  hasBigNumeric(columns) ? ['NUMERIC', 'BIGNUMERIC'] : undefined

/** BigQuery reads only some types from a folder's name. */
export function partitionColumnOf(source: Field): Column {
  const column = columnOf(source)
  return ['INT64', 'DATE'].includes(column.type) ? column : { ...column, type: 'STRING' }
}

export const columnsSql = (columns: Column[]): string =>
  columns.map((column) => `${identifier(column.name)} ${typeSql(column)}`).join(', ')

function typeSql({ type, mode, fields }: Column): string {
  const single = fields ? `STRUCT<${columnsSql(fields)}>` : (SQL_NAMES[type] ?? type)
  return mode === 'REPEATED' ? `ARRAY<${single}>` : single
}

/** `columns` with what users have attached to them in the catalog, such as descriptions and policy tags. */
export function keepingNotes(columns: Column[], stored: Column[] = []): Column[] {
  const byName = new Map(stored.map((column) => [column.name, column]))
  return columns.map((column) => {
    const earlier = byName.get(column.name)
    return { ...earlier, ...column, fields: column.fields && keepingNotes(column.fields, earlier?.fields) }
  })
}
