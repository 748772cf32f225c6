// The process that is measured. It takes one step at a time from run.mjs, and answers with what the step cost.
import { ingest, openIndex, updateIndex } from 'lakesearch'

let index

const STEPS = {
  load: ingest,
  async index(table, location, options) {
    const began = performance.now()
    let planSeconds
    const onProgress = () => {
      planSeconds ??= (performance.now() - began) / 1000
    }
    return { ...(await updateIndex(table, location, { ...options, onProgress })), planSeconds }
  },
  async open(location) {
    index = await openIndex(location, { refreshMs: 3_600_000 })
  },
  async search(query) {
    const { hits } = await index.search(query, { limit: 10, count: false })
    return hits.map(({ id }) => id)
  },
  async heldBytes() {
    // This empties the store's cache of ranges, whose size is fixed, and keeps what belongs to the segments.
    await index.close()
    // Buffers are freed by the collection after the one that finds them.
    for (let i = 0; i < 2; i++) globalThis.gc()
    const { heapUsed, external } = process.memoryUsage()
    return heapUsed + external
  },
}

process.on('message', async ([name, ...args]) => {
  const [began, before] = [performance.now(), process.cpuUsage()]
  const result = await STEPS[name](...args)
  const { user, system } = process.cpuUsage(before)
  const seconds = (performance.now() - began) / 1000
  process.send({ result, seconds, cpuSeconds: (user + system) / 1e6, peakBytes: process.resourceUsage().maxRSS * 1024 })
})
process.on('disconnect', () => process.exit())
