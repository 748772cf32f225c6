import { overflowsNanos } from '../formats/scalars.js'
import { entryOf, type Field, isRow, type Row, type Value } from '../formats/types.js'
import { MAX_DECIMAL_DIGITS } from '../limits.js'

const FINER_THAN_MICROS = /\.\d{6}0*[1-9]/

/**
 * Spark has no type for a time of day, a very long decimal or a timestamp in nanoseconds, which is how ORC and pandas
 * store any timestamp. That becomes one in microseconds if `values` allow it. The rest is text, which keeps every digit.
 */
function portable(column: Field, values: () => Value[]): Field {
  const { type } = column
  const text: Field = { ...column, type: { kind: 'string' } }
  const rows = () => values().filter(isRow)
  switch (type.kind) {
    case 'timestamp':
      if (type.unit !== 'nanos') return column
      if (values().some((value) => FINER_THAN_MICROS.test(String(value)))) return text
      return { ...column, type: { ...type, unit: 'micros' } }
    case 'time':
      return text
    case 'decimal':
      return type.precision > MAX_DECIMAL_DIGITS ? text : column
    case 'list':
      return { ...column, type: { ...type, element: portable(type.element, () => values().flat()) } }
    case 'map':
      return { ...column, type: { ...type, value: portable(type.value, () => rows().flatMap(Object.values)) } }
    case 'record':
      return { ...column, type: { ...type, fields: portableFields(type.fields, rows()) } }
    default:
      return column
  }
}

/** The columns of a file or a query's result in types that other engines read. `rows` are its first. */
export const portableFields = (fields: Field[], rows: Row[]): Field[] =>
  fields.map((column) => portable(column, () => rows.map((row) => entryOf(row, column.name))))

/**
 * A query sees a file's own types, except for nanoseconds that would not serve it: few functions take them with a zone,
 * which is how Spark's Parquet has any timestamp, and they do not reach to 9999-12-31.
 */
export const queryFields = (fields: Field[], rows: Row[]): Field[] =>
  fields.map((column) => {
    const { name, type } = column
    if (type.kind !== 'timestamp') return column
    const [other] = portableFields([column], rows)
    const isBetter = type.utc && other.type.kind === 'timestamp'
    return isBetter || rows.some((row) => overflowsNanos(entryOf(row, name), type)) ? other : column
  })
