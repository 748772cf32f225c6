// From a ranking to the hits of one page.
import { compareText } from '../../bytes/strings.js'
import { copyValue, type Field, type Row, setEntry } from '../../formats/types.js'
import type { Hit } from '../types.js'
import type { Document } from '../view/document-cache.js'
import type { View } from '../view/follower.js'
import { compareMatches, type Match, type SortKey } from './sort.js'

export interface Entry {
  match: Match
  document: Document
}

/** The matches that a page beginning at `from` depends on: earlier ones matter only if they tie with one on it. */
export function firstContender(matches: Match[], from: number, sort: SortKey[]): number {
  let first = from
  while (first > 0 && from < matches.length && compareMatches(matches[first - 1], matches[from], sort) === 0) first--
  return first
}

/** Undefined if any id has to be read. */
export function cachedEntries(matches: Match[], { snapshot, join }: View): Entry[] | undefined {
  const entries: Entry[] = []
  for (const match of matches) {
    const document = join.source.documents.peek(snapshot.segments[match.segment].segment, match.doc)
    if (!document) return undefined
    entries.push({ match, document })
  }
  return entries
}

export function loadEntries(matches: Match[], { snapshot, join }: View): Promise<Entry[]> {
  const { documents } = join.source
  return Promise.all(
    matches.map(async (match) => {
      const { segment } = snapshot.segments[match.segment]
      return { match, document: await documents.load(segment, match.doc) }
    }),
  )
}

/** Ordinals order the ties within a segment, but between segments only ids can. */
export function breakTies(entries: Entry[], sort: SortKey[]): void {
  entries.sort(
    (a, b) =>
      compareMatches(a.match, b.match, sort) ||
      compareText(a.document.partition, b.document.partition) ||
      compareText(a.document.id, b.document.id),
  )
}

export function hasColumns(entries: Entry[], fields: Field[]): boolean {
  for (const { name } of fields)
    for (const { document } of entries) if (!Object.hasOwn(document.row, name)) return false
  return true
}

export function toHit({ id, partition, row }: Document, score: number, fields: Field[], isPartitioned: boolean): Hit {
  const document: Row = {}
  for (const { name } of fields) setEntry(document, name, copyValue(row[name]))
  return isPartitioned ? { id, partition, score, document } : { id, score, document }
}
