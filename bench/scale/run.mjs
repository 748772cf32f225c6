// usage: node run.mjs DOCS [--factor 10] [--segments 1000] [--documents N] [--queries 12] [--delay-ms 30] [--disk] [--updates]
// Loads, indexes and searches a multiple of the first N documents on an S3 server, or with --disk on the local disk:
// once with the usual segments, and once with many. The delay is added to each request of a search or an incremental run.
// First it builds and updates the index of a merge-on-read table. --updates does only that, on the local disk.
import { deepStrictEqual, ok } from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { TableConfig } from '../../dist/src/hudi/config.js'
import { Timeline } from '../../dist/src/hudi/timeline/timeline.js'
import { readManifest } from '../../dist/src/segment/manifest.js'
import { openStorage } from '../../dist/src/storage/location.js'
import { startProxy } from '../../test/servers/proxy.js'
import { startS3 } from '../../test/servers/stores.js'
import { printHead, printRow, QUERIES, rounded } from '../common.mjs'
import { multiply } from './corpus.mjs'
import { extrapolate } from './terabyte.mjs'

const defaults = { factor: '10', segments: '1000', documents: 'Infinity', queries: '12', 'delay-ms': '30' }
const options = Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }])
const { values, positionals } = parseArgs({
  options: { ...Object.fromEntries(options), disk: { type: 'boolean' }, updates: { type: 'boolean' } },
  allowPositionals: true,
})
const [factor, segments, documents, queryCount, delayMs] = Object.keys(defaults).map((name) => Number(values[name]))
const FIRST_QUERY = 'water quality'
const SETTINGS = { fields: 'title,text', filterable: 'source' }
/** Evenly spread, so that every kind of query is among them. */
const queries = Array.from(
  { length: queryCount },
  (_, i) => QUERIES[Math.floor(((i + 0.5) * QUERIES.length) / queryCount)],
)

const folder = mkdtempSync(join(tmpdir(), 'lakesearch-bench-'))
const [copies, changes] = [join(folder, 'copies'), join(folder, 'changes.jsonl')]
const server = values.disk || values.updates ? undefined : await startS3()
const proxy = server ? await startProxy(server.endpoint) : {}
const root = server?.root ?? folder
Object.assign(process.env, server?.envAt(proxy.endpoint))
proxy.fault = ({ method, url }) => {
  // A listing has the price of a write.
  if (['PUT', 'POST'].includes(method) || url.includes('list-type=')) proxy.writes++
}

/** Gives `work` a function that takes a step of steps.mjs in one new process, and measures it. */
async function inProcess(delay, work) {
  const child = fork(join(import.meta.dirname, 'steps.mjs'), { execArgv: [...process.execArgv, '--expose-gc'] })
  const exited = once(child, 'exit')
  try {
    return await work(async (...step) => {
      Object.assign(proxy, { delayMs: delay, requests: 0, writes: 0, bytes: 0, chain: 0 })
      child.send(step)
      const [cost] = await Promise.race([once(child, 'message'), exited])
      ok(cost?.peakBytes, `The step "${step[0]}" failed.`)
      return { ...cost, requests: proxy.requests, writes: proxy.writes, bytes: proxy.bytes, trips: proxy.chain }
    })
  } finally {
    child.kill()
    await exited
    proxy.delayMs = 0
  }
}

const job = (delay, ...step) => inProcess(delay, (take) => take(...step))

async function searchEach(take) {
  const costs = []
  for (const query of queries) costs.push(await take('search', query))
  const meanOf = (key) => [key, costs.reduce((total, cost) => total + cost[key], 0) / costs.length]
  const means = ['seconds', 'cpuSeconds', 'requests', 'writes', 'bytes', 'trips'].map(meanOf)
  return { ...costs.at(-1), ...Object.fromEntries(means), result: costs.map(({ result }) => result) }
}

async function liveFiles(location) {
  const storage = openStorage(location)
  const manifest = await readManifest(await Timeline.load(storage, await TableConfig.load(storage)))
  const total = (items, sizeOf) => items.reduce((sum, item) => sum + sizeOf(item), 0)
  return {
    segments: manifest.segments.length,
    bytes: total(manifest.segments, ({ file, recordIndex }) => file.size + recordIndex.size),
    tableBytes: total(manifest.checkpoint.slices, ({ base }) => base.size),
    commitBytes: JSON.stringify(manifest).length,
  }
}

async function buildAndSearch(table, name, more) {
  const location = `${root}/${name}`
  const steps = { build: await job(0, 'index', table, location, { ...SETTINGS, ...more }) }
  await inProcess(delayMs, async (take) => {
    steps.open = await take('open', location)
    steps['first search'] = await take('search', FIRST_QUERY)
    steps['new queries'] = await searchEach(take)
    steps['the same again'] = await searchEach(take)
  })
  const { result: heldBytes } = await inProcess(0, async (take) => {
    await take('open', location)
    await take('search', FIRST_QUERY)
    return take('heldBytes')
  })
  return { location, steps, heldBytes, ...(await liveFiles(location)) }
}

function printStep(name, { seconds, cpuSeconds, peakBytes, requests, bytes, trips }) {
  printRow(name, ...[seconds, cpuSeconds, peakBytes / 1e6, requests, bytes / 1e6, trips].map(rounded))
}

function printIndex({ segments, steps }) {
  for (const [name, cost] of Object.entries(steps)) printStep(`${segments} segments: ${name}`, cost)
}

async function indexChanges(corpus, table, location) {
  const cost = await job(delayMs, 'index', table, location, {})
  deepStrictEqual(cost.result.inserted + cost.result.updated, corpus.changes)
  return cost
}

async function measureMergeOnRead(corpus) {
  const [table, location] = [`${root}/mor-documents`, `${root}/mor-index`]
  printStep('merge-on-read: load', await job(0, 'load', copies, table, { tableType: 'mor' }))
  printStep('merge-on-read: build', await job(0, 'index', table, location, SETTINGS))
  printStep(`merge-on-read: load ${corpus.changes} changes`, await job(0, 'load', changes, table))
  printStep('merge-on-read: index the changes', await indexChanges(corpus, table, location))
}

async function measureCopyOnWrite(corpus) {
  const table = `${root}/documents`
  const load = await job(0, 'load', copies, table)
  printStep('load', load)
  rmSync(copies, { recursive: true })

  const usual = await buildAndSearch(table, 'usual')
  printIndex(usual)
  const split = await buildAndSearch(table, 'split', { segmentDocuments: Math.ceil(corpus.documents / segments) })
  printIndex(split)
  deepStrictEqual(split.steps['new queries'].result, usual.steps['new queries'].result)
  ok(usual.steps['new queries'].result.flat().length > 0, 'No query had a hit.')

  printStep(`load ${corpus.changes} changes`, await job(0, 'load', changes, table))
  for (const { segments, location } of [usual, split]) {
    printStep(`${segments} segments: index the changes`, await indexChanges(corpus, table, location))
  }

  await job(0, 'load', changes, `${root}/few`)
  const tiny = await buildAndSearch(`${root}/few`, 'tiny')
  console.log('')
  for (const { segments, bytes, commitBytes, heldBytes } of [tiny, usual, split]) {
    const [index, manifest, held] = [bytes, commitBytes, heldBytes].map((amount) => rounded(amount / 1e6))
    console.log(
      `${segments} segment(s): an index of ${index} MB, a manifest of ${manifest} MB, ${held} MB held after the first search.`,
    )
  }
  if (server && split.segments > usual.segments) {
    console.log('\n| A terabyte of text | Extrapolated |\n| --- | --- |')
    for (const row of extrapolate({ corpus, load, tableBytes: usual.tableBytes, tiny, usual, split })) printRow(...row)
  }
}

try {
  const corpus = await multiply(positionals[0], folder, factor, documents)
  const place = server ? `an S3 server, with ${delayMs} ms added to requests except in loads and builds` : 'disk'
  console.log(
    `${corpus.documents} documents, ${rounded(corpus.textBytes / 1e6)} MB of text, ${corpus.newWords} added words, on ${place}.`,
  )
  if (!values.updates)
    console.log(
      `Searches are for the top 10 with their documents; the last two rows of them are means of ${queryCount}.`,
    )
  console.log('')
  printHead('Step', 'Seconds', 'CPU seconds', 'Peak MB', 'Requests', 'MB read', 'Round trips')
  await measureMergeOnRead(corpus)
  if (!values.updates) await measureCopyOnWrite(corpus)
} finally {
  await Promise.all([proxy.stop?.(), server?.stop()])
  rmSync(folder, { recursive: true, force: true })
}
