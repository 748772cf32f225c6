// Spark 2, and later versions in their LEGACY rebase modes, write Parquet and Avro by Java's old calendar and zones.

import { LakesearchError } from '../errors.js'
import { mapScalars } from './avro/values.js'
import { Counted } from './counted.js'
import type { RowFile } from './decoding.js'
import { fromJulian } from './orc/time.js'
import { dateText, toStored } from './scalars.js'
import { entryOf, type Field, type ScalarType, setEntry, typeName, type Value } from './types.js'

/** A year past 9999 has a plus, which sorts before the digits. */
const isBefore1900 = (text: string): boolean => text < '1900' && !text.startsWith('+')

type Metadata = (key: string) => string | undefined

/**
 * Returns a function that gives a column's dates as Spark reads them; undefined if they are so already. It refuses early
 * instants, since they depend on the writer's zone.
 */
export function rebaser(column: Field, name: string, metadata: Metadata): ((value: Value) => Value) | undefined {
  const spark = (key: string) => metadata(`org.apache.spark.${key}`)
  const version = spark('version') ?? ''
  const hasOldDates = /^[12]\./.test(version) || spark('legacyDateTime') !== undefined
  const hasOldInstants = hasOldDates || version.startsWith('3.0.') || spark('legacyINT96') !== undefined
  if (!hasOldInstants || !/date|timestamp/.test(typeName(column.type))) return undefined

  function convert(given: Value, type: ScalarType): Value {
    const value = given instanceof Counted && given.count < 0 ? String(given) : given
    if (typeof value !== 'string' || !isBefore1900(value)) return value
    if (type.kind === 'date' && hasOldDates) return dateText(fromJulian(toStored(value, type) as number))
    if (type.kind !== 'timestamp' || !type.utc) return value
    throw new LakesearchError(
      'unsupported',
      `${name} has a timestamp before 1900 in Spark's legacy calendar. Write it again with Spark 3.1 or later, with its rebase modes set to CORRECTED.`,
    )
  }
  return (value) => mapScalars(value, column, convert)
}

export function inTodaysCalendar(file: RowFile, name: string, metadata: Metadata): RowFile {
  const rebasers = file.fields.map((column) => rebaser(column, name, metadata))
  if (!rebasers.some(Boolean)) return file
  async function* batches() {
    for await (const rows of file.batches()) {
      for (const [i, column] of file.fields.entries()) {
        const rebase = rebasers[i]
        if (rebase) for (const row of rows) setEntry(row, column.name, rebase(entryOf(row, column.name)))
      }
      yield rows
    }
  }
  return { fields: file.fields, batches }
}
