import { hash } from 'node:crypto'
import { toJson } from '../../formats/json.js'
import type { BlockCache } from '../../storage/cache.js'
import type { Deadline } from '../deadline.js'
import type { FilterOptions } from '../types.js'
import type { Column } from '../view/columns.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'
import { prefetchColumns } from '../view/prefetch.js'
import { bindFilter, type Filter } from './bind.js'
import { Rejected } from './evaluate.js'
import { parseFilter } from './parser.js'

export const hasFilter = (options: FilterOptions): boolean => Boolean(options.filter?.trim())

/** A scope's filters, and the call's own if it has one. */
export const filtersOf = (scope: FilterOptions[], options: FilterOptions): FilterOptions[] =>
  hasFilter(options) ? [...scope, options] : scope

/** Gives, for a segment of a snapshot, the documents that some filter rejects. */
export type RejectedIn = (segment: number) => Promise<Rejected>

const columnsOf = (filter: Filter): Column[] =>
  filter.kind === 'test' ? [filter.column] : filter.parts.flatMap(columnsOf)

/** Each filter is parsed by itself, so none can reach into another. The result is cached by segment, which never changes. */
export function compileFilters(
  filters: FilterOptions[],
  snapshot: IndexSnapshot,
  cache: BlockCache,
  deadline?: Deadline,
): RejectedIn | undefined {
  if (filters.length === 0) return undefined
  const conditions = filters.map(({ filter = '', params }) => parseFilter(filter, params ?? {}))
  const filter = bindFilter({ kind: 'and', parts: conditions }, snapshot.columns)
  prefetchColumns(snapshot, [...new Set(columnsOf(filter))])
  const text = toJson(conditions)
  const key = text.length > 200 ? hash('sha256', text) : text
  return (i) => {
    const { segment } = snapshot.segments[i]
    const name = `filter ${key} ${segment.info.fileId}`
    const resize = (swept: Rejected) => cache.set(name, swept, swept.bytes)
    return cache.get(
      name,
      () => Rejected.bind(filter, segment, deadline, resize),
      ({ bytes }) => bytes,
    )
  }
}
