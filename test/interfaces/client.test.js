import { getEventListeners, once } from 'node:events'
import { readFileSync } from 'node:fs'
import { serve } from '@hono/node-server'
import fc from 'fast-check'
import { Hono } from 'hono'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createApp, createToken } from '../../api/index.js'
import { createClient, LakesearchError } from '../../src/client/index.js'
import { parse } from '../../src/client/json.js'
import { toJson } from '../../src/index.js'
import { runExample, startExample } from '../support/examples.js'
import { FOUR, lake } from '../support/lake.js'

const KEY = 'a key of sixteen characters'
const BIG = 9007199254740993n
const ROWS = FOUR.map((row, i) => ({
  ...row,
  title: `Meal ${i}`,
  category: i % 2 ? 'space' : 'food',
  n: [BIG, -(2n ** 63n), BIG - 1n, 7][i],
  day: `2024-01-0${i + 1}T00:00:00.000Z`,
}))

const meals = (openOptions) =>
  lake(ROWS, { fields: 'title,text', filterable: 'n,day' }, { partitionBy: 'category' }, openOptions)
const ids = ({ hits }) => hits.map(({ id }) => id)

/** Resolves to the address of an app that is served until the test ends. */
async function listen(app) {
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 })
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

const remote = async (index) =>
  createClient(`${await listen(new Hono().route('/api', createApp(index, { apiKey: KEY })))}/api`, { apiKey: KEY })

async function expectError(promise, code, message = /./) {
  const error = await promise.catch((error) => error)
  expect(error).toBeInstanceOf(LakesearchError)
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) })
}

describe.each([
  ['openIndex', (index) => index],
  ['createClient', remote],
])('%s', (_, reach) => {
  test('searches, filters, counts, sorts, pages and suggests', async () => {
    const index = await reach((await meals()).index)
    expect(await index.search('eat', { highlight: true, facets: 'category', limit: 1, fields: ['n'] })).toEqual({
      hits: [
        {
          id: '3',
          partition: 'category=food',
          score: expect.any(Number),
          document: { n: BIG - 1n },
          highlights: { text: [{ text: 'I eat a pizza', matches: [[2, 5]] }] },
        },
      ],
      total: 2,
      next: expect.any(String),
      tookMs: expect.any(Number),
      asOf: expect.stringMatching(/^\d{17}$/),
      behind: 0,
      facets: { category: [{ value: 'food', count: 2 }] },
    })
    const first = await index.search('', { sort: 'n:desc', limit: 3, after: null })
    const second = await index.search('', { sort: 'n:desc', limit: 3, after: first.next })
    expect([...first.hits, ...second.hits].map(({ document }) => document.n)).toEqual([BIG, BIG - 1n, 7, -(2n ** 63n)])
    expect(second.next).toBeNull()
    expect(ids(await index.search('', { filter: 'n IN :n', params: { n: [BIG, 7] } }))).toEqual(['1', '4'])
    expect(ids(await index.search('', { filter: 'day = :day', params: { day: new Date('2024-01-02') } }))).toEqual([
      '2',
    ])
    expect((await index.suggest('eat pi')).suggestions).toEqual([{ text: 'eat pizza', count: 1 }])
  })

  test('fetches a document by any id, and describes the index', async () => {
    const awkward = ['a/b', '../search', '?x=1#y', '100%', '%2F', '%2e%2e', ' é 😀+', 'a\\b']
    const rows = [...awkward.map((_id) => ({ _id, part: 'a' })), { _id: 'two', part: 'a' }, { _id: 'two', part: 'b' }]
    const made = await lake(
      rows.map((row) => ({ ...row, text: 'word' })),
      {},
      { partitionBy: 'part', conf: { 'hoodie.index.type': 'SIMPLE' } },
    )
    const index = await reach(made.index)
    const info = await index.info()
    expect(info).toEqual(await made.index.info())
    expect(info.documents).toBe(rows.length)
    for (const id of awkward) {
      const document = { _id: id, part: 'a', text: 'word' }
      expect(await index.document(id)).toEqual({ id, partition: 'part=a', document, asOf: info.asOf })
    }
    expect((await index.document('two', { partition: 'part=b', fields: ['part'] })).document).toEqual({ part: 'b' })
    expect((await index.document('a/b', { fields: [] })).document).toEqual({})
    expect([await index.document('nope'), await index.document('')]).toEqual([null, null])
    await expectError(index.document('two'), 'usage', /"partition"/)
  })

  test('gives values as they were stored', async () => {
    const row = {
      _id: 'a',
      text: 'word "quoted\\" ,12345678901234567890',
      safe: Number.MAX_SAFE_INTEGER,
      doubles: [0.1 + 0.2, 1e18, -1e300, -0],
      nested: { list: [2n ** 63n - 1n, 1], none: null, flag: true },
    }
    const index = await reach((await lake([row], { return: '*' })).index)
    expect((await index.search('word')).hits[0].document).toEqual(row)
  })

  test('sees a commit after refresh, and refuses calls after close', async () => {
    const made = await meals({ refreshMs: 60_000 })
    const index = await reach(made.index)
    await made.table.upsert([{ ...ROWS[0], text: 'late' }])
    expect(ids(await index.search('late'))).toEqual([])
    await index.refresh()
    expect(ids(await index.search('late'))).toEqual(['1'])
    await index.close()
    await expectError(index.search('late'), 'usage', /closed/)
  })

  test('fails with typed errors, timeouts and the reason of a signal', async () => {
    const index = await reach((await meals()).index)
    await expectError(index.search(), 'usage', /"q"/)
    await expectError(index.search('eat', { lmit: 1 }), 'usage', /"lmit"/)
    await expectError(index.search('eat', { limit: NaN }), 'usage', /"limit"/)
    await expectError(index.search('eat', { timeoutMs: -1 }), 'usage', /"timeoutMs"/)
    await expectError(index.search('eat', { filter: 'nope = 1' }), 'usage', /"nope"/)
    await expectError(index.document('1', { field: [] }), 'usage', /"field"/)
    await expectError(index.search('eat', { after: '20200101000000000.0123456789abcdef.10' }), 'gone')
    await expectError(index.search('eat', { timeoutMs: 0 }), 'timeout')
    const reason = new Error('Never mind')
    const options = { signal: AbortSignal.abort(reason) }
    for (const method of ['search', 'suggest', 'document'])
      await expect(index[method]('1', options)).rejects.toBe(reason)
    await expect(index.info(options)).rejects.toBe(reason)
    const { signal } = new AbortController()
    expect(ids(await index.search('pizza', { signal, timeoutMs: 5000 }))).toEqual(['3'])
    expect(getEventListeners(signal, 'abort')).toEqual([])
  })
})

describe('the client alone', () => {
  test('uses keys and tokens, and picks among several indexes', async () => {
    const [{ index }, { index: other }] = [await meals(), await lake(FOUR.slice(3))]
    const url = await listen(createApp({ meals: index, other }, { apiKey: KEY }))
    const client = (options) => createClient(url, { apiKey: KEY, ...options })
    const one = client({ index: 'other' })
    await one.refresh()
    expect([(await one.info()).documents, await one.document('1'), ids(await one.search('*'))]).toEqual([
      1,
      null,
      ['4'],
    ])
    for (const call of [(c) => c.search('eat'), (c) => c.document('1'), (c) => c.info()]) {
      await expectError(call(client()), 'usage', /meals, other/)
      await expectError(call(client({ index: 'nope' })), 'no_index', /meals, other/)
      await expectError(call(client({ index: 'meals', apiKey: 'wrong' })), 'unauthorized')
    }
    await expectError(createClient(`${url}/wrong`, { apiKey: KEY }).document('1'), 'unavailable', /address/)
    await expectError(one.search('eat', { asOf: '2024-01-01' }), 'forbidden')
    await expectError(one.search('a'.repeat(2 << 20)), 'too_large')

    const { token } = await createToken(KEY, { filter: 'category = :c', params: { c: 'space' }, index: 'meals' })
    const tenant = client({ index: 'meals', apiKey: async () => token })
    expect([ids(await tenant.search('*')), await tenant.document('1')]).toEqual([['2', '4'], null])
  })

  test('bytes and numbers that JSON lacks come as strings', async () => {
    const { index } = await lake([{ _id: 'a', text: 'word', bytes: Buffer.from('hi'), x: -Infinity }], { return: '*' })
    expect((await (await remote(index)).document('a')).document).toMatchObject({ bytes: 'aGk=', x: '-Infinity' })
  })

  test('reads whatever toJson writes', () => {
    const long = fc
      .bigInt({ min: -(2n ** 63n), max: 2n ** 63n })
      .map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n))
    const text = fc.string({ unit: fc.constantFrom('"', '\\', ',', '\n', '12345678901234567') })
    const leaf = fc.oneof(long, text, fc.double({ noNaN: true, noDefaultInfinity: true }))
    const rows = fc.array(fc.dictionary(text, fc.oneof(leaf, fc.array(leaf))))
    fc.assert(
      fc.property(rows, (value) => void expect(parse(toJson(value))).toEqual(value)),
      { seed: 1 },
    )
  })

  test('stops waiting for an answer that stalls', async () => {
    const started = new ReadableStream({ start: (body) => body.enqueue(new TextEncoder().encode('{"hits":')) })
    const never = () => new Promise(() => {})
    const url = await listen(new Hono().post('/search', () => new Response(started)).all('*', never))
    await expectError(createClient(url).search('eat', { timeoutMs: 100 }), 'timeout', /100 ms/)
    await expectError(createClient(url, { timeoutMs: 20 }).refresh(), 'timeout', /20 ms/)
    await expectError(createClient(url, { timeoutMs: 20, fetch: never }).info(), 'timeout')
    await expect(createClient(url).info({ signal: AbortSignal.timeout(20) })).rejects.toHaveProperty(
      'name',
      'TimeoutError',
    )
  })

  test('sends a request once more if its connection is closed under it', async () => {
    let requests = 0
    const drop = (c) => {
      if (++requests === 1) c.env.incoming.socket.destroy()
      return c.json({ hits: [] })
    }
    const url = await listen(new Hono().post('/search', drop))
    expect([await createClient(url).search('eat'), requests]).toEqual([{ hits: [] }, 2])
  })

  test('says when what answers is not the service', async () => {
    const url = await listen(
      new Hono()
        .all('/page/*', (c) => c.html('<p>Welcome'))
        .all('/json/*', (c) => c.json({ status: 'ok' }))
        .all('/alike/*', (c) => c.json({ error: { code: 'not_found', message: 'Nothing here.' } }, 404))
        .all('/proxy/*', (c) => c.text('Bad gateway', 502))
        .all('/cut/*', (c) => c.env.incoming.socket.destroy() && c.body(null)),
    )
    for (const path of ['page', 'json', 'alike', 'proxy', 'cut', 'nothing']) {
      const client = createClient(`${url}/${path}`)
      await expectError(client.search('eat'), 'unavailable', `${url}/${path}`)
      await expectError(client.document('1'), 'unavailable')
    }
  })

  test('refuses a wrong address, option or key before it sends anything, and does not repeat secrets', async () => {
    const fetch = () => expect.unreachable()
    for (const url of [undefined, 'lake/index', 'localhost:8080', 'http://me:secret@localhost'])
      expect(() => createClient(url, { fetch })).toThrow(/^(?!.*secret).*address/)
    expect(() => createClient('http://localhost', { key: KEY })).toThrow(/Unknown option "key"/)
    await expectError(
      createClient('http://localhost', { apiKey: 'secret\nkey', fetch }).info(),
      'usage',
      /^(?!.*secret)/,
    )
    const client = createClient('http://localhost', { fetch })
    await expectError(client.document('..'), 'unsupported')
    await expectError(client.search('', { filter: 'day = :day', params: { day: new Date('never') } }), 'usage', /"day"/)
  })

  test('its compiled files import only each other', () => {
    const files = new Set([new URL('../../dist/src/client/index.js', import.meta.url).href])
    for (const file of files) {
      const code = readFileSync(new URL(file), 'utf8')
      expect(code).not.toMatch(/\b(Buffer|process|require)[.(]/)
      for (const [, name] of code.matchAll(/\b(?:from |import[ (])'(.+?)'/g)) {
        expect(name).toMatch(/^\.\.?\//)
        files.add(new URL(name, file).href)
      }
    }
    // docs/client.md and examples/web name them.
    expect([...files].map((file) => file.split('/dist/src/').at(-1)).sort()).toEqual([
      'client/connection.js',
      'client/index.js',
      'client/json.js',
      'errors.js',
    ])
  })
})

describe('the examples', () => {
  test('the script prints the same from disk and from a service', async () => {
    const { index, indexPath } = await meals()
    const url = await listen(createApp(index, { apiKey: KEY }))
    const run = (location, key) => runExample('search.js', [location, 'eat'], { LAKESEARCH_API_KEY: key })
    const [local, served, refused] = await Promise.all([run(indexPath, ''), run(url, KEY), run(url, '')])
    expect(local).toEqual({ status: 0, stdout: expect.stringMatching(/^.*\t3\tMeal 2\n.*\t1\tMeal 0\n$/), stderr: '' })
    expect(served).toEqual(local)
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/^unauthorized: /) })
  })

  test("the Hono app shows each user their tenant's documents alone", async () => {
    const url = `${await startExample('tenants.js', [(await meals()).indexPath], { LAKESEARCH_API_KEY: KEY })}/api`
    const [cook, astronomer] = ['cook-session', 'astronomer-session'].map((apiKey) => createClient(url, { apiKey }))
    expect([ids(await cook.search('banana')), ids(await astronomer.search('banana'))]).toEqual([['1'], ['2']])
    expect(ids(await cook.search('*', { filter: "category = 'space' OR n > 0" }))).toEqual(['1', '3'])
    expect([await cook.document('2'), (await cook.suggest('spin')).suggestions]).toEqual([null, []])
    await expectError(createClient(url).search('banana'), 'unauthorized', /Sign in/)
  })
})
