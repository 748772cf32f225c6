// Conditions on columns, and the file slices that they rule out.
import { LakesearchError, messageOf } from '../../errors.js'
import { coerce } from '../../formats/coerce.js'
import { compareValues } from '../../formats/scalars.js'
import { entryOf, type Field, isScalar, type Row, type ScalarType, type Value } from '../../formats/types.js'
import type { FileSlice } from '../file-slices.js'
import { partitionValue } from '../keys.js'
import { META_FIELDS } from '../meta-fields.js'
import { readRange } from '../metadata/column-stats.js'
import type { Snapshot } from './snapshot.js'

type Scalar = string | number | bigint | boolean

/** For each column a value to equal, or bounds. A null in the column meets no condition, as in SQL. */
export type Where = Record<string, Scalar | Partial<Record<keyof typeof OPERATORS, Scalar>>>

/** Whether some value between a minimum and a maximum can meet it, given how each compares with the operand. */
const OPERATORS = {
  eq: (min: number, max: number) => min <= 0 && max >= 0,
  lt: (min: number) => min < 0,
  lte: (min: number) => min <= 0,
  gt: (_: number, max: number) => max > 0,
  gte: (_: number, max: number) => max >= 0,
}

interface Condition {
  field: Field
  admits(min: Value, max: Value): boolean
}

export function findField(fields: Field[], name: string): Field {
  const found = fields.find((field) => field.name === name)
  if (found) return found
  const names = fields.map((field) => field.name).filter((other) => !other.startsWith('_hoodie_'))
  throw new LakesearchError('usage', `There is no column "${name}". The columns are: ${names.join(', ')}.`)
}

export class RowFilter {
  private readonly conditions: Condition[]

  constructor(
    private readonly snapshot: Snapshot,
    where: Where = {},
  ) {
    this.conditions = Object.entries(where).flatMap(([name, test]) => {
      const field = findField([...META_FIELDS, ...snapshot.fields], name)
      const tests = typeof test === 'object' && test !== null ? Object.entries(test) : [['eq', test] as const]
      return tests.map(([operator, operand]) => condition(field, operator, operand))
    })
  }

  get fields(): Field[] {
    return this.conditions.map(({ field }) => field)
  }

  matches(row: Row): boolean {
    return this.conditions.every(({ field, admits }) => admits(entryOf(row, field.name), entryOf(row, field.name)))
  }

  /** False if the slice's partition or its column statistics show that no row matches. */
  async mayMatch(slice: FileSlice): Promise<boolean> {
    const { config, view } = this.snapshot
    const { metadataTable } = view
    const onlyFile = slice.logs.length === 0 ? slice.base : undefined
    for (const { field, admits } of this.conditions) {
      const range = metadataTable && onlyFile && (await readRange(metadataTable, field, slice.partition, onlyFile.name))
      if (range === null || (range && !admits(...range))) return false
      // An empty string and a null share the default partition, so only a real value says anything.
      const value = range ? null : (partitionValue(config, slice.partition, field) ?? null)
      if (value !== null && !admits(value, value)) return false
    }
    return true
  }
}

function condition(field: Field, operator: string, given: Scalar): Condition {
  const test = Object.entries(OPERATORS).find(([name]) => name === operator)?.[1]
  if (!test || !isScalar(field.type) || given === null || given === undefined) {
    throw new LakesearchError(
      'usage',
      `Cannot test "${field.name}" with ${operator}. Compare a column of plain values by ${Object.keys(OPERATORS).join(', ')}.`,
    )
  }
  const operand = operandOf(field, given)
  // Bounds on a decimal can have another scale than the column.
  const type: ScalarType = field.type.kind === 'decimal' ? { kind: 'decimal', precision: 80, scale: 40 } : field.type
  return {
    field,
    admits: (min, max) => min !== null && test(compareValues(min, operand, type), compareValues(max, operand, type)),
  }
}

/** Text, as a command line gives it, stands for a value of the column's type. A number need not fit the column. */
function operandOf(field: Field, given: Scalar): Value {
  if (field.type.kind === 'boolean' && (given === 'true' || given === 'false')) return given === 'true'
  if (['int', 'long', 'float', 'double'].includes(field.type.kind) && typeof given !== 'boolean') {
    if (typeof given === 'string' && /^-?\d+$/.test(given)) return BigInt(given)
    const number = typeof given === 'string' ? Number(given) : given
    if (!Number.isNaN(number)) return number
  }
  try {
    return coerce(given, field)
  } catch (error) {
    throw new LakesearchError('usage', messageOf(error))
  }
}
