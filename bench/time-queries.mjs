// usage: node time-queries.mjs INDEX ids|documents [SECONDS]
// Prints each query's µs for the top 10, as JSON: `first` on an index that has just been opened, and `warm`.
// It is a process of its own, so that the compiler knows only this index.
import { openIndex } from 'lakesearch'
import { median, QUERIES, timeEach } from './common.mjs'

const [location, mode, seconds = 3] = process.argv.slice(2)
const options = { limit: 10, count: false, fields: mode === 'ids' ? [] : ['_id', 'title', 'text'] }
/** Not among the queries. They load what any search needs of a segment. */
const OPENERS = ['return value', '+given +object', '"default method"']

const pass = (index, queries) => timeEach(queries, (query) => index.search(query, options))

async function open() {
  const index = await openIndex(location)
  await pass(index, OPENERS)
  return index
}

/** Repeats a pass for the given time. The first half only warms the code; each query gets its median over the rest. */
async function settled(timePass) {
  const passes = []
  const deadline = performance.now() + seconds * 1000
  do passes.push(await timePass())
  while (performance.now() < deadline)
  const later = passes.slice(passes.length >> 1)
  return QUERIES.map((_, number) => median(later.map((times) => times[number])) * 1e6)
}

let index
const first = await settled(async () => {
  await index?.close()
  index = await open()
  return pass(index, QUERIES)
})
const warm = await settled(() => pass(index, QUERIES))
await index.close()
console.log(JSON.stringify({ first, warm }))
