// Brings rows to a table's names and types. A value that would change on the way is an error.
import { coerce, misfit } from '../formats/coerce.js'
import { entryOf, type Field, isScalar, type Row, setEntry, typeName, type Value } from '../formats/types.js'
import { byName, childrenOf, type DeltaField, fromDelta } from './schema.js'

type Convert = (value: Value) => Value

const SMALL_INTEGERS: Record<string, number> = { byte: 2 ** 7, short: 2 ** 15 }

/** Undefined where rows can be written as they are. */
export function rowConverter(table: DeltaField[], given: Field[], parent = ''): ((row: Row) => Row) | undefined {
  const sources = byName(given)
  const parts = table.map((column) => {
    const source = sources.get(column.name.toLowerCase())
    return { name: column.name, from: source?.name, convert: converter(column, source, parent + column.name) }
  })
  if (parts.every(({ name, from = name, convert }) => from === name && !convert)) return undefined
  return (row) => {
    const result: Row = {}
    for (const { name, from, convert } of parts) {
      const value = from === undefined ? null : entryOf(row, from)
      setEntry(result, name, convert ? convert(value) : value)
    }
    return result
  }
}

function converter(column: DeltaField, source: Field | undefined, path: string): Convert | undefined {
  const [target] = fromDelta([column])
  const convert = source && presentConverter(column, target, source, path)
  if (!convert && column.nullable) return undefined
  return (value) => {
    if (value === null) return coerce(null, target, path)
    return convert ? convert(value) : value
  }
}

function presentConverter(column: DeltaField, target: Field, { type }: Field, path: string): Convert | undefined {
  const children = childrenOf(column.type)
  if (type.kind === 'record' && target.type.kind === 'record') {
    return rowConverter(children, type.fields, `${path}.`) as Convert | undefined
  }
  if (type.kind === 'list' && target.type.kind === 'list') {
    const item = converter(children[0], type.element, `${path}[]`)
    return item && ((value) => (value as Value[]).map(item))
  }
  if (type.kind === 'map' && target.type.kind === 'map') {
    const item = converter(children[0], type.value, `${path}[]`)
    return item && ((value) => Object.fromEntries(Object.entries(value as Row).map(([key, old]) => [key, item(old)])))
  }
  if (!isScalar(target.type)) {
    return (value) => {
      throw misfit(value, path, typeName(target.type))
    }
  }
  const bound = SMALL_INTEGERS[String(column.type)]
  if (!bound && typeName(type) === typeName(target.type)) return undefined
  return (value) => {
    const result = coerce(value, target, path)
    if (bound && ((result as number) >= bound || (result as number) < -bound))
      throw misfit(value, path, String(column.type))
    return result
  }
}
