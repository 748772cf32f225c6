// A field or a filterable column is named by a path, such as `author.name`, that may lead through records and lists.
import { LakesearchError } from '../errors.js'
import {
  childrenOf,
  type DataType,
  entryOf,
  type Field,
  isRow,
  isScalar,
  type Row,
  type Value,
} from '../formats/types.js'

export interface Resolved {
  /** The top-level column. */
  column: Field
  /** At the end of the path, inside any lists. */
  type: DataType
  /** Whether a row can have several values there. */
  isList: boolean
}

export function findPath(fields: Field[], path: string): Resolved | undefined {
  let resolved: Resolved | undefined
  let children = fields
  for (const name of path.split('.')) {
    const found = children.find((child) => child.name === name)
    if (!found) return undefined
    let { type } = found
    while (type.kind === 'list') type = type.element.type
    resolved = { column: resolved?.column ?? found, type, isList: resolved?.isList === true || type !== found.type }
    children = type.kind === 'record' ? type.fields : []
  }
  return resolved
}

export function resolvePath(fields: Field[], path: string): Resolved {
  const resolved = findPath(fields, path)
  if (resolved) return resolved
  throw new LakesearchError(
    'usage',
    `There is no column "${path}". The columns are: ${fields.map(({ name }) => name).join(', ')}.`,
  )
}

/** The value at a path; a flat list without nulls if the path meets a list. */
export function valueOnPath(row: Row, path: string): Value {
  const step = (value: Value, name: string): Value => {
    if (Array.isArray(value)) return value.map((item) => step(item, name))
    return isRow(value) ? entryOf(value, name) : null
  }
  const value = path.includes('.') ? path.split('.').reduce<Value>(step, row) : entryOf(row, path)
  return Array.isArray(value) ? ((value as unknown[]).flat(Infinity).filter((item) => item !== null) as Value[]) : value
}

/** Every string in a value. */
export function textsIn(value: Value): string[] {
  if (typeof value === 'string') return [value]
  return Array.isArray(value) || isRow(value) ? Object.values(value).flatMap(textsIn) : []
}

/** Whether a type has strings, and nothing else that is spelled as one. */
export function isText(type: DataType): boolean {
  const kinds = leafKinds(type)
  return kinds.includes('string') && !kinds.some((kind) => ['decimal', 'date', 'time', 'timestamp'].includes(kind))
}

const leafKinds = (type: DataType): string[] =>
  isScalar(type) ? [type.kind] : childrenOf(type).flatMap((child) => leafKinds(child.type))

/** The columns cut down to what the paths lead to, so that naming one part of a record does not show the others. */
export function keepPaths(fields: Field[], paths: string[]): Field[] {
  return fields.flatMap((field) => {
    if (paths.includes(field.name)) return [field]
    const below = paths
      .filter((path) => path.startsWith(`${field.name}.`))
      .map((path) => path.slice(field.name.length + 1))
    const prune = (type: DataType): DataType => {
      if (type.kind === 'list') return { ...type, element: { ...type.element, type: prune(type.element.type) } }
      return type.kind === 'record' ? { ...type, fields: keepPaths(type.fields, below) } : type
    }
    return below.length > 0 ? [{ ...field, type: prune(field.type) }] : []
  })
}
