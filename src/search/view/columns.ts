import { LakesearchError } from '../../errors.js'
import type { ScalarType } from '../../formats/types.js'
import type { Manifest } from '../../segment/manifest.js'
import { resolvePath } from '../../segment/paths.js'

/** A filterable column. `number` is its place in the index's settings, and so in each segment. */
export interface Column {
  name: string
  number: number
  type: ScalarType
  isList: boolean
}

export function filterableColumns({ settings, checkpoint }: Manifest): Column[] {
  return settings.filterable.map((name, number) => {
    const { type, isList } = resolvePath(checkpoint.fields, name)
    return { name, number, type: type as ScalarType, isList }
  })
}

/** As in SQL, a name's case does not matter. */
export function findColumn(columns: Column[], name: string, use: string): Column {
  const found = columns.find((column) => column.name.toLowerCase() === name.toLowerCase())
  if (found) return found
  const known = columns.length > 0 ? `Those that are: ${columns.map((column) => column.name).join(', ')}` : 'None is'
  throw new LakesearchError(
    'usage',
    `Cannot ${use} "${name.slice(0, 80)}", which is not a filterable column. ${known}. Others need "lakesearch index --filterable ... --rebuild".`,
  )
}
