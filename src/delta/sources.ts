// Each data file's `tags` say where its rows came from, so that a source's rows can be replaced without a column for it.
// An engine that rewrites a file drops the tag.
import { sum } from '../collections.js'
import type { Row } from '../formats/types.js'
import type { AddFile } from './actions.js'

const TAG = 'lakesearch.sources'

/** Rows that follow one another. A source is a short name, with neither a space nor a colon. */
export type Run = { source: string; count: number }
export type SourceRows = { source: string; rows: Row[] }

export function extendRuns(runs: Run[], source: string): void {
  const last = runs.at(-1)
  if (last?.source === source) last.count++
  else runs.push({ source, count: 1 })
}

/** Cuts batches of rows where their runs end. */
export async function* byRuns(batches: AsyncIterable<Row[]>, runs: Run[]): AsyncGenerator<SourceRows> {
  let [run, taken] = [0, 0]
  for await (const batch of batches) {
    for (let at = 0; at < batch.length; ) {
      const { source, count } = runs[run]
      const rows = batch.slice(at, at + count - taken)
      yield { source, rows }
      at += rows.length
      taken += rows.length
      if (taken === count) [run, taken] = [run + 1, 0]
    }
  }
}

export const tagsOf = (runs: Run[]): AddFile['tags'] => ({
  [TAG]: runs.map(({ source, count }) => `${source}:${count}`).join(' '),
})

function parseRun(text: string): Run {
  const [source, count] = text.split(':')
  return { source, count: Number(count) }
}

/** Undefined for a file that another engine wrote, even if it copied the tag of a file with other rows. */
export function runsOf({ tags, path, stats }: AddFile): Run[] | undefined {
  const runs = tags?.[TAG]?.split(' ').map(parseRun)
  if (!runs || !/(^|\/)part-\d+-[\da-f-]{36}\.snappy\.parquet$/.test(path)) return undefined
  const rows = stats ? JSON.parse(stats).numRecords : undefined
  return rows === undefined || rows === sum(runs, ({ count }) => count) ? runs : undefined
}

/** How many rows each source has in these files, and whether that accounts for all their rows. */
export function countBySource(files: Iterable<AddFile>): { counts: Map<string, number>; isAll: boolean } {
  const counts = new Map<string, number>()
  let isAll = true
  for (const file of files) {
    const runs = runsOf(file)
    isAll &&= runs !== undefined
    for (const { source, count } of runs ?? []) counts.set(source, (counts.get(source) ?? 0) + count)
  }
  return { counts, isAll }
}
