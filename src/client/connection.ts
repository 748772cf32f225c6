// One request to the service: its key, its deadline, and its failures as the library's errors.
import { type ErrorCode, hasCode, LakesearchError, messageOf } from '../errors.js'
import type { CallOptions } from '../search/types.js'
import { parse, stringify } from './json.js'

export interface ConnectionOptions {
  /** The service's key, or a token from `createToken`. A function is asked before each request, so it can renew a token. */
  apiKey?: string | (() => string | Promise<string>)
  /** For calls that give none of their own; 30 seconds by default. */
  timeoutMs?: number
  /** By default the global one. */
  fetch?: (url: string, init: RequestInit) => Response | Promise<Response>
}

interface Route {
  method: 'GET' | 'POST'
  path: string
  query?: Record<string, string | undefined>
  body?: object
  /** A name that every answer of the route has, which tells it from another server's. */
  expect: string
  /** Whether "not found" is an answer, null. */
  mayBeAbsent?: boolean
}

const DEFAULT_TIMEOUT_MS = 30_000
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1
/** What a proxy means when it answers in the service's place. */
const STATUS_CODES: Record<number, ErrorCode> = {
  401: 'unauthorized',
  403: 'forbidden',
  413: 'too_large',
  429: 'overloaded',
}

export class Connection {
  private readonly base: URL

  constructor(
    url: string | URL,
    private readonly options: ConnectionOptions,
  ) {
    this.base = parseBase(url)
    checkCall(options)
  }

  async send<T>(route: Route, call: CallOptions): Promise<T> {
    checkCall(call)
    const { signal } = call
    signal?.throwIfAborted()
    const timeoutMs = call.timeoutMs ?? this.options.timeoutMs ?? DEFAULT_TIMEOUT_MS
    const controller = new AbortController()
    // Raced, since a `fetch` that was handed in may pay the signal no heed.
    const stopped = new Promise<never>((_, reject) =>
      controller.signal.addEventListener('abort', () => reject(controller.signal.reason)),
    )
    const cancel = () => controller.abort(signal?.reason)
    const expire = () =>
      controller.abort(
        new LakesearchError(
          'timeout',
          `${this.base} did not answer in ${timeoutMs} ms. Try again, or raise "timeoutMs".`,
        ),
      )
    const timer = setTimeout(expire, Math.min(timeoutMs, MAX_TIMER_MS))
    signal?.addEventListener('abort', cancel)
    try {
      return (await Promise.race([stopped, this.exchange(route, controller.signal)])) as T
    } finally {
      clearTimeout(timer)
      signal?.removeEventListener('abort', cancel)
    }
  }

  private async exchange(route: Route, signal: AbortSignal): Promise<unknown> {
    const { method, path, query = {}, body, expect, mayBeAbsent } = route
    const url = new URL(path, this.base)
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value)
    const headers = { ...(await this.authorization()), ...(body && { 'Content-Type': 'application/json' }) }
    const init = { method, headers, body: body && stringify(body), signal }
    // A browser's own refuses to be called as a method of anything else.
    const { fetch: given = fetch } = this.options
    const send = async () => given(url.href, init)
    let response: Response
    let text: string
    try {
      response = await send().catch((error) => {
        // A connection that was kept alive may be closed just as it is used. No call writes, so once more is safe.
        if (hasCode(error?.cause, 'UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE')) return send()
        throw error
      })
      text = await response.text()
    } catch (cause) {
      const reason = messageOf((cause instanceof Error && cause.cause) || cause) || messageOf(cause)
      const message = `${this.base} could not be reached (${reason}). Check the address, that the service runs and, from a web page, that it allows the page's origin.`
      throw new LakesearchError('unavailable', message, { cause })
    }
    const answer = parseObject(text)
    if (response.ok && answer && expect in answer) return answer
    const { code, message, missing } = (answer?.error ?? {}) as Record<string, unknown>
    if (typeof code === 'string' && typeof message === 'string') {
      if (response.status !== 404 || code !== 'not_found') throw new LakesearchError(code as ErrorCode, message)
      // The service has this code for a wrong path too, which must not pass for an absent document.
      if (mayBeAbsent && missing === 'document') return null
    }
    throw new LakesearchError(
      STATUS_CODES[response.status] ?? 'unavailable',
      `${this.base} answered with status ${response.status}, and not as lakesearch does. Check the address, and any proxy on the way.`,
    )
  }

  private async authorization(): Promise<Record<string, string>> {
    const { apiKey } = this.options
    const key = typeof apiKey === 'function' ? await apiKey() : apiKey
    if (!key) return {}
    // Left to `fetch`, the refusal would quote the key.
    if (typeof key === 'string' && /^[ -~]+$/.test(key.trim())) return { Authorization: `Bearer ${key.trim()}` }
    throw new LakesearchError('usage', '"apiKey" cannot be sent in a header. Give a string of printable ASCII.')
  }
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = parse(text)
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : undefined
  } catch {
    return undefined
  }
}

/** In a web page the address may be relative to the page's own. */
function parseBase(url: string | URL): URL {
  try {
    const base = new URL(url ?? 'missing:', (globalThis as { location?: { href: string } }).location?.href)
    if (/^https?:$/.test(base.protocol) && !base.username && !base.password)
      return new URL(base.origin + base.pathname.replace(/\/?$/, '/'))
  } catch {
    // Refused below.
  }
  throw new LakesearchError(
    'usage',
    "createClient takes the service's address, such as http://127.0.0.1:8080, with no user or password in it.",
  )
}

function checkCall({ timeoutMs, signal }: CallOptions): void {
  if (!Number.isSafeInteger(timeoutMs ?? 0) || (timeoutMs ?? 0) < 0)
    throw new LakesearchError('usage', `"timeoutMs" is ${timeoutMs}. Give a whole number, 0 or more.`)
  if (signal && typeof signal.throwIfAborted !== 'function')
    throw new LakesearchError('usage', '"signal" is not a signal. Give an AbortSignal.')
}
