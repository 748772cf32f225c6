import { compareValues } from '../../formats/scalars.js'
import type { Value } from '../../formats/types.js'
import { splitList } from '../../hudi/properties.js'
import { type DocValues, valueOfOrdinal } from '../../segment/doc-values.js'
import { docs } from '../rank/candidates.js'
import { TopDocs } from '../rank/top-docs.js'
import type { FacetCount } from '../types.js'
import { type Column, findColumn } from '../view/columns.js'

export function parseFacets(facets: string | string[], columns: Column[]): Facet[] {
  const names = [facets].flat().flatMap((text) => splitList(text))
  const distinct = new Set(names.map((name) => findColumn(columns, name, 'count the values of')))
  return Array.from(distinct, (column) => new Facet(column))
}

/** Counts the matches that have each value of a column. A null is no value. */
export class Facet {
  private readonly segments: { values: DocValues; counts: Int32Array }[] = []

  constructor(readonly column: Column) {}

  /** Returns a function that counts the candidates of one segment. */
  begin(values: DocValues): (size: number) => void {
    const { ordinals, starts } = values
    const counts = new Int32Array(values.texts.length + 1)
    this.segments.push({ values, counts })
    return (size) => {
      if (starts) {
        for (let c = 0; c < size; c++) {
          for (let i = starts[docs[c]]; i < starts[docs[c] + 1]; i++) counts[ordinals[i]]++
        }
      } else {
        for (let c = 0; c < size; c++) counts[ordinals[docs[c]]]++
      }
    }
  }

  /** The commonest first, and equally common ones by value. */
  top(limit: number): FacetCount[] {
    const { type } = this.column
    const totals = new Map<Value, number>()
    for (const { values, counts } of this.segments) {
      // A value's count is whole only over all segments, so only a lone segment can choose before it reads the values.
      const chosen = new TopDocs(this.segments.length === 1 ? Math.max(1, limit) : Infinity, 1)
      for (let ordinal = 1; ordinal < counts.length; ordinal++)
        if (counts[ordinal] >= chosen.bar) chosen.offer(ordinal, counts[ordinal])
      for (const ordinal of chosen.docs) {
        const value = valueOfOrdinal(values, ordinal, type)
        totals.set(value, (totals.get(value) ?? 0) + counts[ordinal])
      }
    }
    const counted = Array.from(totals, ([value, count]) => ({ value, count }))
    return counted.sort((a, b) => b.count - a.count || compareValues(a.value, b.value, type)).slice(0, limit)
  }
}
