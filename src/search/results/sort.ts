import { grown } from '../../bytes/sink.js'
import { groupBy } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { compareValues } from '../../formats/scalars.js'
import type { Value } from '../../formats/types.js'
import { splitList } from '../../hudi/properties.js'
import { type DocValues, valueOfOrdinal } from '../../segment/doc-values.js'
import { docs } from '../rank/candidates.js'
import { scoreMatches } from '../rank/matches.js'
import type { SegmentPlan } from '../rank/plan.js'
import { TopDocs } from '../rank/top-docs.js'
import { type Column, findColumn } from '../view/columns.js'

/** Below that of any value, and still a small integer to the engine. */
const NULL_MERIT = -0x3fffffff

export interface SortKey {
  column: Column
  isDescending: boolean
}

export interface Match {
  /** Among the snapshot's segments. */
  segment: number
  doc: number
  score: number
  /** Its values for the sort keys. */
  keys: Value[]
}

export function parseSort(sort: string | string[], columns: Column[]): SortKey[] {
  const items = [sort].flat().flatMap((text) => splitList(text))
  // The score decides after the columns in any case.
  if (/^_score([: ]desc)?$/i.test(items.at(-1) ?? '')) items.pop()
  const keys = items.map((item) => {
    const [name, direction = 'asc', ...rest] = item.split(/\s*:\s*|\s+/)
    if (name === '_score')
      throw new LakesearchError(
        'usage',
        'The score can only come last in "sort", and descending. Move it there, or leave it out.',
      )
    const column = findColumn(columns, name, 'sort by')
    if (rest.length > 0 || !/^(asc|desc)$/i.test(direction))
      throw new LakesearchError('usage', `Cannot sort by "${item}". Write ${column.name}:asc or ${column.name}:desc.`)
    if (column.isList)
      throw new LakesearchError(
        'usage',
        `Cannot sort by "${column.name}", which holds lists. Choose a column with one value in each row.`,
      )
    return { column, isDescending: direction.toLowerCase() === 'desc' }
  })
  // A column that comes again has no ties left to break.
  return Array.from(groupBy(keys, ({ column }) => column).values(), ([first]) => first)
}

/** By the sort keys, with nulls last in either direction, then by score. */
export function compareMatches(a: Match, b: Match, sort: SortKey[]): number {
  for (let i = 0; i < sort.length; i++) {
    const order = compareValues(a.keys[i], b.keys[i], sort[i].column.type)
    if (order !== 0) return sort[i].isDescending || a.keys[i] === null || b.keys[i] === null ? -order : order
  }
  return b.score - a.score
}

/** Finds the first matches of one segment in the order of some columns. Only those that the first column leaves in the running are scored. */
export class SortedCollector {
  private readonly leaders: TopDocs
  private kept: Int32Array = new Int32Array(256)
  private keptCount = 0

  constructor(
    private readonly sort: SortKey[],
    private readonly columns: DocValues[],
    private readonly capacity: number,
  ) {
    this.leaders = new TopDocs(capacity, -Infinity)
  }

  /** Takes the candidates. */
  add(size: number): void {
    const { leaders } = this
    if (this.keptCount + size > this.kept.length) this.kept = grown(this.kept, this.keptCount + size)
    for (let c = 0; c < size; c++) {
      const merit = this.merit(0, docs[c])
      if (merit < leaders.bar) continue
      if (merit > leaders.bar) leaders.offer(docs[c], merit)
      this.kept[this.keptCount++] = docs[c]
    }
  }

  finish(plan: SegmentPlan, segment: number): Match[] {
    const { sort, columns, capacity } = this
    const order = (doc: number, score: number, other: Match) => {
      let difference = 0
      for (let i = 0; i < sort.length && difference === 0; i++)
        difference = this.merit(i, other.doc) - this.merit(i, doc)
      return difference || other.score - score || doc - other.doc
    }
    let best: Match[] = []
    let last: Match | undefined
    const trim = () => {
      best = best.sort((a, b) => order(a.doc, a.score, b)).slice(0, capacity)
      last = best[capacity - 1]
    }
    const running = this.kept.subarray(0, this.keptCount).filter((doc) => this.merit(0, doc) >= this.leaders.bar)
    scoreMatches(plan, running, (doc, score) => {
      if (last && order(doc, score, last) >= 0) return
      best.push({ segment, doc, score, keys: [] })
      if (best.length > capacity * 2) trim()
    })
    trim()
    for (const match of best)
      match.keys = sort.map(({ column }, i) => valueOfOrdinal(columns[i], columns[i].ordinals[match.doc], column.type))
    return best
  }

  /** Greater for a document that comes earlier by one of the keys. */
  private merit(key: number, doc: number): number {
    const ordinal = this.columns[key].ordinals[doc]
    if (ordinal === 0) return NULL_MERIT
    return this.sort[key].isDescending ? ordinal : -ordinal
  }
}
