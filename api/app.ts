import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { cors } from 'hono/cors'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { checkOptionNames, LakesearchError, messageOf } from '../src/errors.js'
import { toJson } from '../src/formats/json.js'
import { MAX_HTTP_BODY_BYTES, MAX_HTTP_QUERY_MS } from '../src/limits.js'
import { DOCUMENT_OPTIONS, SEARCH_OPTIONS, SUGGEST_OPTIONS } from '../src/search/options.js'
import { parseCursor } from '../src/search/view/cursor.js'
import { type AccessOptions, authorizer, type Grant, requireEverything } from './access.js'
import { Catalog, type Indexes } from './catalog.js'
import { notFound, type Refusal, refusalFor } from './errors.js'
import type { Gate } from './gate.js'
import { Metrics } from './metrics.js'
import { addPages } from './pages.js'
import { type Call, fromBody, fromParameters, parseObject } from './request.js'
import { createToken } from './tokens.js'

/** One request. It has no keys, queries, ids or documents. */
export interface LogEntry {
  method: string
  route: string
  status: number
  ms: number
  code?: string
}

export interface AppOptions extends AccessOptions {
  /** Lets callers use `asOf`, which can show documents that have since been deleted. */
  allowAsOf?: boolean
  /** The origins whose pages may call it, or `*`. */
  cors?: string[]
  /** The most time for a query; 5000 by default. A request can ask for less. */
  timeoutMs?: number
  log?: (entry: LogEntry) => void
  /** Is told of failures that are not the caller's fault; by default they go to standard error. */
  onError?: (error: unknown) => void
}

/** What only a server of its own adds. */
export interface Hosting {
  /** No other app mounts this one. */
  isAlone?: boolean
  gate?: Gate
  /** Makes the text of `/metrics`, for a server of several processes. */
  gather?: (metrics: Metrics) => () => Promise<string>
}

type Answer = (c: Context, grant: Grant) => Promise<object>

const OPTIONS = new Set(['apiKey', 'localOnly', 'filter', 'allowAsOf', 'cors', 'timeoutMs', 'log', 'onError'])
const HEADERS = { 'Content-Type': 'application/json', 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' }
const HEADERS_BY_STATUS: Record<number, Record<string, string>> = {
  401: { ...HEADERS, 'WWW-Authenticate': 'Bearer' },
  // The rest of the body is never read, so the connection cannot be used again.
  413: { ...HEADERS, Connection: 'close' },
  503: { ...HEADERS, 'Retry-After': '1' },
}

/** A search's answer comes as JSON already. */
const encode = (body: unknown) => (body instanceof Uint8Array ? (body as Uint8Array<ArrayBuffer>) : toJson(body))

const respond = (c: Context, body: unknown, status: ContentfulStatusCode = 200): Response =>
  c.body(encode(body), status, HEADERS_BY_STATUS[status] ?? HEADERS)

const refuse = (c: Context, { status, error }: Refusal): Response => respond(c, { error }, status)

/** A Hono app that serves searches. It does not close the indexes. */
export const createApp = (indexes: Indexes, options: AppOptions = {}): Hono => hostedApp(indexes, options, {})

export function hostedApp(indexes: Indexes, options: AppOptions, { isAlone, gate, gather }: Hosting): Hono {
  checkOptionNames(options, OPTIONS)
  const { apiKey = process.env.LAKESEARCH_API_KEY, timeoutMs = MAX_HTTP_QUERY_MS, log } = options
  const { onError = (error) => console.error(`lakesearch: ${messageOf(error)}`) } = options
  const catalog = new Catalog(indexes)
  const metrics = new Metrics(catalog.all)
  const metricsText = gather?.(metrics) ?? (() => metrics.registry.metrics())
  const authorize = authorizer({ ...options, apiKey })
  const corsHeaders = options.cors?.length ? allowOrigins(options.cors) : undefined
  // Merging the headers of other middleware costs as much as a small search.
  const hasOtherHeaders = !isAlone || corsHeaders !== undefined
  const app = new Hono()

  /** Everything is by route, since a catch-all would also apply to the routes of an app that mounts this one. */
  function route(
    path: string,
    answers: { GET?: Answer; POST?: Answer },
    { isOpen = false, isGated = true } = {},
  ): void {
    const name = path.replace(/\{.*/, '')
    if (corsHeaders) app.use(path, corsHeaders)
    for (const [method, answer] of Object.entries(answers)) {
      const work = async (c: Context) => {
        const grant = isOpen ? { scopes: [] } : await authorize(c)
        if (method === 'POST') await limitBody(c, async () => {})
        const body = await (gate && isGated ? gate.run(() => answer(c, grant)) : answer(c, grant))
        if (body instanceof Response) return body
        return hasOtherHeaders ? respond(c, body) : new Response(encode(body), { headers: HEADERS })
      }
      app.on(method, path, async (c) => {
        const began = performance.now()
        let code: string | undefined
        const response = await work(c).catch((error) => {
          const refusal = refusalFor(error)
          if (refusal.status === 500) onError(error)
          code = refusal.error.code
          return refuse(c, refusal)
        })
        const { status } = response
        const ms = performance.now() - began
        metrics.observe(name, status, ms)
        log?.({ method, route: name, status, ms: Math.round(ms * 1000) / 1000, code })
        return response
      })
    }
  }

  const limited = ({ options: given }: Call) =>
    Object.assign(given, { timeoutMs: Math.min(timeoutMs, given.timeoutMs ?? timeoutMs) })
  const search = (call: Call, grant: Grant) => {
    const { asOf, after } = call.options
    if (!options.allowAsOf && (asOf || (after && parseCursor(after).isTimeTravel))) {
      throw new LakesearchError(
        'forbidden',
        '"asOf" can show deleted documents, so this service refuses it. Its operator can allow it with --allow-as-of.',
      )
    }
    return catalog.pick(call.index, grant).searchJson(call.q, limited(call))
  }
  const suggest = (call: Call, grant: Grant) => catalog.pick(call.index, grant).suggest(call.q, limited(call))
  for (const [path, answer, kinds] of [
    ['/search', search, SEARCH_OPTIONS],
    ['/suggest', suggest, SUGGEST_OPTIONS],
  ] as const) {
    route(path, {
      GET: (c, grant) => answer(fromParameters(c.req.queries(), kinds), grant),
      POST: async (c, grant) => answer(fromBody(await c.req.text(), kinds), grant),
    })
  }
  route('/documents/:id{[^]+}', {
    async GET(c, grant) {
      const call = fromParameters({ ...c.req.queries(), q: [c.req.param('id') as string] }, DOCUMENT_OPTIONS)
      const found = await catalog.pick(call.index, grant).document(call.q, limited(call))
      return found ?? refuse(c, notFound('There is no document with that id. Use the "id" of a hit.', 'document'))
    },
  })
  route('/indexes', {
    async GET(_, grant) {
      const described = catalog
        .names(grant)
        .map(async (name) => ({ name, ...(await catalog.pick(name, grant).info()) }))
      return { indexes: await Promise.all(described) }
    },
  })
  route('/refresh', {
    async POST(c, grant) {
      const { index } = c.req.query()
      await Promise.all((index ? [index] : catalog.names(grant)).map((name) => catalog.pick(name, grant).refresh()))
      return { status: 'ok' }
    },
  })
  route('/tokens', {
    async POST(c, grant) {
      requireEverything(grant)
      const claims = parseObject(await c.req.text(), 'The body')
      if (typeof claims.index === 'string') catalog.pick(claims.index, grant)
      return createToken(apiKey ?? '', claims)
    },
  })
  const sendMetrics: Answer = async (c, grant) => {
    requireEverything(grant)
    return c.body(await metricsText(), 200, { 'Content-Type': metrics.registry.contentType })
  }
  route('/metrics', { GET: sendMetrics }, { isGated: false })
  const ready: Answer = (c) =>
    Promise.all([...catalog.all.values()].map((index) => index.info())).then(
      () => ({ status: 'ready' }),
      (error) => {
        onError(error)
        return refuse(c, { ...refusalFor(error), status: 503 })
      },
    )
  route('/ready', { GET: ready }, { isOpen: true, isGated: false })
  route('/health', { GET: async () => ({ status: 'ok' }) }, { isOpen: true, isGated: false })
  addPages(app)
  app.notFound((c) => refuse(c, notFound(`There is no ${c.req.method} route here. Try GET /search?q=words.`)))
  return app
}

const limitBody = bodyLimit({
  maxSize: MAX_HTTP_BODY_BYTES,
  onError() {
    throw new LakesearchError('too_large', `The body is larger than ${MAX_HTTP_BODY_BYTES} bytes. Shorten the query.`)
  },
})

function allowOrigins(origins: string[]) {
  const origin = origins.map((given) => {
    if (given === '*') return given
    if (URL.canParse(given) && /^https?:\/\/[^/]+\/?$/i.test(given)) return new URL(given).origin
    throw new LakesearchError('usage', `"${given}" is not an origin. Give one such as https://example.com, or *.`)
  })
  return cors({
    origin: origin.includes('*') ? '*' : origin,
    allowMethods: ['GET', 'POST'],
    allowHeaders: ['Authorization', 'Content-Type'],
    maxAge: 600,
  })
}
