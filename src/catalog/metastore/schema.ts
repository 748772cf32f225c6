// Column types as Hive spells them, and the schema that Spark keeps among a table's parameters.
import type { DataType, Field } from '../../formats/types.js'
import { plainColumn } from '../names.js'

const HIVE_NAMES: Record<string, string> = { long: 'bigint', bytes: 'binary', fixed: 'binary' }
const SPARK_NAMES: Record<string, string> = { int: 'integer', bytes: 'binary', fixed: 'binary' }

export function hiveType(type: DataType, hasTimestamps: boolean): string {
  const inner = (child: Field) => hiveType(child.type, hasTimestamps)
  switch (type.kind) {
    case 'list':
      return `array<${inner(type.element)}>`
    case 'map':
      return `map<string,${inner(type.value)}>`
    case 'record':
      return `struct<${type.fields.map((child) => `${plainColumn(child.name)}:${inner(child)}`).join()}>`
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`
    case 'time':
      return type.unit === 'millis' ? 'int' : 'bigint'
    case 'timestamp':
      return hasTimestamps && type.unit !== 'nanos' ? 'timestamp' : 'bigint'
    default:
      return HIVE_NAMES[type.kind] ?? type.kind
  }
}

function sparkType(type: DataType): unknown {
  switch (type.kind) {
    case 'list':
      return { type: 'array', elementType: sparkType(type.element.type), containsNull: true }
    case 'map':
      return { type: 'map', keyType: 'string', valueType: sparkType(type.value.type), valueContainsNull: true }
    case 'record': {
      const fields = type.fields.map(({ name, type }) => ({
        name,
        type: sparkType(type),
        nullable: true,
        metadata: {},
      }))
      return { type: 'struct', fields }
    }
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`
    case 'time':
      return type.unit === 'millis' ? 'integer' : 'long'
    case 'timestamp':
      return type.unit === 'nanos' ? 'long' : type.utc ? 'timestamp' : 'timestamp_ntz'
    default:
      return SPARK_NAMES[type.kind] ?? type.kind
  }
}

export const SPARK_SCHEMA = 'spark.sql.sources.schema'

/** The schema's JSON is cut into parts, since a metastore's values are short. */
export function sparkParameters(columns: Field[], keys: Field[], partLength: number): Record<string, string> {
  const json = JSON.stringify(sparkType({ kind: 'record', fields: [...columns, ...keys] }))
  const parts = Math.ceil(json.length / partLength)
  const parameters: Record<string, string> = {
    'spark.sql.sources.provider': 'hudi',
    [`${SPARK_SCHEMA}.numParts`]: String(parts),
  }
  for (let i = 0; i < parts; i++)
    parameters[`${SPARK_SCHEMA}.part.${i}`] = json.slice(i * partLength, (i + 1) * partLength)
  if (keys.length > 0) parameters[`${SPARK_SCHEMA}.numPartCols`] = String(keys.length)
  for (const [i, { name }] of keys.entries()) parameters[`${SPARK_SCHEMA}.partCol.${i}`] = name
  return parameters
}
