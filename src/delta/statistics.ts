import { toJson } from '../formats/json.js'
import type { Bound, Bounds } from '../formats/parquet/bounds.js'
import { fromStored } from '../formats/scalars.js'
import { type Row, type ScalarType, setEntry, type Value } from '../formats/types.js'

/** Delta's own default. */
export const INDEXED_COLUMNS = 32
/** Readers take a decimal bound as a double, which holds this many digits. */
const EXACT_DIGITS = 15

/** A file's `stats`. A bound that readers could take wrongly is left out, so that they read the file. */
export function statisticsText(rows: number, columns: Bounds[]): string {
  const [minValues, maxValues, nullCount]: Row[] = [{}, {}, {}]
  for (const bounds of columns) {
    const { path, type } = bounds.leaf
    setAt(nullCount, path, bounds.nulls)
    const range = bounds.hasNaN ? undefined : bounds.range()
    const [min, max] = range?.map((bound, i) => boundValue(bound, type, i === 1)) ?? []
    if (min === undefined || max === undefined) continue
    setAt(minValues, path, min)
    setAt(maxValues, path, max)
  }
  return toJson({ numRecords: rows, minValues, maxValues, nullCount })
}

function boundValue(bound: Bound, type: ScalarType, isUpper: boolean): Value | undefined {
  switch (type.kind) {
    case 'float':
    case 'double':
      return Number.isFinite(bound) ? bound : undefined
    case 'decimal':
      return String(bound).replace('-', '').length <= EXACT_DIGITS ? Number(fromStored(bound, type)) : undefined
    case 'date':
      return withPlainYear(fromStored(bound, type))
    case 'timestamp': {
      // Bounds are in milliseconds, rounded outwards.
      const rest = (bound as bigint) % 1000n
      const outwards = isUpper ? BigInt(rest > 0n) : -BigInt(rest < 0n)
      return withPlainYear(fromStored((bound as bigint) / 1000n + outwards, { ...type, unit: 'millis' }))
    }
    default:
      return fromStored(bound, type)
  }
}

const withPlainYear = (text: Value): Value | undefined => (/^\d/.test(String(text)) ? text : undefined)

function setAt(row: Row, [name, ...rest]: string[], value: Value): void {
  if (!Object.hasOwn(row, name)) setEntry(row, name, rest.length > 0 ? {} : value)
  if (rest.length > 0) setAt(row[name] as Row, rest, value)
}
