// Compares two indexes of the same documents on the benchmark's queries.
import { deepStrictEqual, ok } from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { openIndex } from 'lakesearch'
import { mean, p99, printRow, rounded } from './common.mjs'

/** As in the `search` part. */
export const SETTINGS = { fields: 'text', return: 'title' }

/** Both must give the same totals, hits, scores and documents. */
export async function checkEqual(locations, queries) {
  const indexes = await Promise.all(locations.map((location) => openIndex(location)))
  let matches = 0
  for (const query of queries) {
    const [one, other] = await Promise.all(indexes.map((index) => index.search(query)))
    deepStrictEqual([query, one.total, one.hits], [query, other.total, other.hits])
    matches += one.total
  }
  ok(matches > 0, 'No query had a hit.')
  await Promise.all(indexes.map((index) => index.close()))
}

/** `{ first, warm }`, each with the µs of every one of `QUERIES`. */
export function timeQueries(location, mode, seconds) {
  const script = join(import.meta.dirname, 'time-queries.mjs')
  return JSON.parse(execFileSync(process.execPath, [script, location, mode, seconds]))
}

export const printRatio = (name, one, other) => printRow(name, ...[one, other, one / other].map(rounded))

export function printTimes(name, one, other) {
  for (const [phase, label] of Object.entries({ first: 'first use', warm: 'warm' })) {
    printRatio(`${name}, ${label}, mean µs`, mean(one[phase]), mean(other[phase]))
    printRatio(`${name}, ${label}, p99 µs`, p99(one[phase]), p99(other[phase]))
  }
}
