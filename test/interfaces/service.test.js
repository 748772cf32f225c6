// `lakesearch serve` as a process: workers, following, logs, metrics, limits and its end.
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { request } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { Gate } from '../../api/gate.js'
import { createApp } from '../../api/index.js'
import { background, cli, FOUR, lake, texts } from '../support/lake.js'

const json = async (url, init) => (await fetch(url, init)).json()
const patiently = { timeout: 20_000 }
const hold = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)

/** On a connection of its own. */
async function get(url, signal) {
  const [response] = await once(request(url, { agent: false, signal }).end(), 'response')
  return { status: response.statusCode, text: await readText(response) }
}

async function serve(indexPath, flags = [], env = {}) {
  const server = background(['serve', indexPath, '--port', '0', ...flags], { LAKESEARCH_API_KEY: '', ...env })
  return Object.assign(server, {
    url: (await server.line(/http:\S+/))[0],
    logs: () => server.stderr().split('\n').slice(0, -1).map(JSON.parse),
  })
}

test('with --follow, commits are indexed and appear while no request fails', async () => {
  const { table, indexPath } = await lake(FOUR)
  const server = await serve(indexPath, ['--follow'])
  for (let round = 1; round <= 3; round++) {
    await table.upsert([{ _id: `n${round}`, text: 'late' }])
    for (let total = 0; total < round; ) {
      const response = await fetch(`${server.url}/search?q=late`)
      expect(response.status).toBe(200)
      total = (await response.json()).total
    }
  }
  expect((await json(`${server.url}/indexes`)).indexes[0]).toMatchObject({ documents: 7, unindexed: 0 })
  expect(await server.stop()).toBe(0)
  expect(server.logs().filter(({ inserted }) => inserted === 1)).toHaveLength(3)
})

test('workers share a port and their metrics, and one that dies is replaced', async () => {
  const server = await serve((await lake(FOUR)).indexPath, ['--workers', '2'])
  const pids = () => [...new Set(server.logs().flatMap(({ pid, route }) => (route ? [pid] : [])))]
  for (let i = 0; i < 10; i++) expect(JSON.parse((await get(`${server.url}/search?q=eat`)).text).total).toBe(2)
  const { text } = await get(`${server.url}/metrics`)
  expect(text).toMatch(/^lakesearch_request_duration_seconds_count\{route="\/search",status="200"\} 10$/m)
  expect(text).toMatch(/^lakesearch_documents\{index="inverted_index"\} 4$/m)
  await expect.poll(() => pids().length, patiently).toBe(2)
  process.kill(pids()[0], 'SIGKILL')
  await expect.poll(() => server.logs().some(({ level }) => level === 'error'), patiently).toBe(true)
  await expect.poll(async () => (await get(`${server.url}/health`)) && pids().length, patiently).toBe(3)
  expect(await server.stop()).toBe(0)
})

test('workers that cannot start give one message', async () => {
  const { status, stderr } = await cli([
    'serve',
    `${(await lake(FOUR)).folder}/absent`,
    '--workers',
    '2',
    '--port',
    '0',
  ])
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^lakesearch: .*absent.*\n$/)])
})

test.each(['1', '2'])('SIGTERM lets a request that is under way finish (%s workers)', async (workers) => {
  const server = await serve((await lake(FOUR)).indexPath, ['--workers', workers])
  const body = '{"q": "eat"}'
  const slow = request(`${server.url}/search`, {
    method: 'POST',
    headers: { 'content-length': body.length, expect: '100-continue' },
  })
  await once(slow, 'continue')
  const stopped = server.stop()
  // A connection that comes just as the last worker stops is not refused, but never taken.
  const probe = () => get(`${server.url}/health`, AbortSignal.timeout(500)).catch((error) => error.code)
  await expect.poll(probe, patiently).toBe('ECONNREFUSED')
  const [response] = await once(slow.end(body), 'response')
  expect([JSON.parse(await readText(response)).total, await stopped]).toEqual([2, 0])
})

test('logs are JSON, without keys, queries, ids or documents', async () => {
  const server = await serve((await lake([{ _id: 'classified', text: 'broccoli' }])).indexPath, [], {
    LAKESEARCH_API_KEY: 'sesame',
  })
  const headers = { Authorization: 'Bearer sesame' }
  for (const path of ['search?q=broccoli', 'documents/classified', 'search?q=a&filter=broccoli'])
    await json(`${server.url}/${path}`, { headers })
  await server.stop()
  expect(server.logs().map(({ status }) => status)).toEqual([200, 200, 400])
  expect(server.stderr()).not.toMatch(/sesame|broccoli|classified/)
})

test('metrics show reads, caches and lag, and readiness whether the index can be read', async () => {
  const { index, table, indexPath } = await lake(FOUR, {}, {}, { refreshMs: 0 })
  const errors = []
  const app = createApp(index, { onError: (error) => errors.push(error) })
  await table.upsert([{ _id: '5', text: 'late' }])
  for (const _ of [1, 2]) await app.request('/search?q=eat')
  const text = await (await app.request('/metrics')).text()
  for (const name of [
    'storage_reads_total',
    'term_cache_hits_total',
    'term_cache_misses_total',
    'cache_bytes',
    'index_lag_commits',
  ])
    expect(text).toMatch(new RegExp(`^lakesearch_${name}\\{.*\\} [1-9]`, 'm'))
  const statuses = async () =>
    Promise.all(['/ready', '/health', '/metrics'].map(async (path) => (await app.request(path)).status))
  expect(await statuses()).toEqual([200, 200, 200])
  rmSync(indexPath, { recursive: true })
  expect([await statuses(), errors.length]).toEqual([[503, 200, 200], 1])
})

test('a query that is stopped at any point leaves later ones right', async () => {
  const { index } = await lake(
    texts(...Array.from({ length: 9000 }, (_, i) => `red river w${i % 7} w${i % 11} x${i % 13}`)),
    { filterable: '_id' },
  )
  const query = [
    '"red river"~2 w1 w2 w3 w4 x* (w5 AND w6)',
    { filter: "_id > '2' OR _id < '11'", facets: '_id', highlight: true },
  ]
  const results = []
  for (let checks = 0; results.length === 0; checks++) {
    const { signal } = new AbortController()
    let left = checks
    signal.throwIfAborted = () => {
      if (left-- === 0) throw new Error('stopped')
    }
    await index.search(query[0], { ...query[1], signal }).then(
      (result) => results.push({ ...result, checks }),
      (error) => expect(error.message).toBe('stopped'),
    )
  }
  const { index: untouched } = await lake(
    texts(...Array.from({ length: 9000 }, (_, i) => `red river w${i % 7} w${i % 11} x${i % 13}`)),
    { filterable: '_id' },
  )
  const { hits, total, facets } = await untouched.search(...query)
  expect(results[0]).toMatchObject({ hits, total, facets })
  expect(results[0].checks).toBeGreaterThan(20)
  const response = await createApp(index, { timeoutMs: 0 }).request('/search?q=red&timeoutMs=60000')
  expect([response.status, (await response.json()).error.code]).toEqual([422, 'timeout'])
})

test('the gate refuses requests past its number and its wait, and then recovers', async () => {
  const holding = (ms) => async () => hold(ms)
  const outcomes = async (gate, count, work) =>
    (await Promise.allSettled(Array.from({ length: count }, () => gate.run(work)))).map(
      ({ reason }) => reason?.code ?? 'done',
    )
  const small = new Gate(3, Infinity)
  expect(await outcomes(small, 5, holding(0))).toEqual(['done', 'done', 'done', 'overloaded', 'overloaded'])
  expect(await outcomes(small, 3, holding(0))).toEqual(['done', 'done', 'done'])
  const all = await outcomes(new Gate(1000, 100), 100, holding(30))
  expect([all[0], all.at(-1)]).toEqual(['done', 'overloaded'])
})

test('a busy gate lets a whole backlog in before it goes on, though that takes a turn of the loop for each', async () => {
  const gate = new Gate()
  await gate.run(async () => hold(150))
  let backlog = 10
  const accept = () => {
    hold(1)
    if (--backlog > 0) setImmediate(accept)
  }
  setImmediate(accept)
  expect(await gate.run(async () => backlog)).toBe(0)
})
