// Requests to one bucket, with what every vendor needs around them: a limit, a timeout, retries and plain errors.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { lazy } from '../../collections.js'
import { damaged, hasCode, ignoreMissing, LakesearchError, MissingFile, messageOf } from '../../errors.js'
import type { Bucket, Failure, Listing, Range } from './bucket.js'

export const MAX_REQUESTS = 256
/** A store that asks for fewer requests is waited for. GCS takes one write a second to an object, such as a lock. */
const ATTEMPTS: Partial<Record<Failure, number>> = { transient: 8, throttled: 20 }
const MOST_DOUBLINGS = 6
const TIMEOUT_MS = 30_000
/** A request gets more time for its bytes, at this rate. */
const SLOWEST_BYTES_PER_MS = 32

class Silence extends Error {}

export class BucketClient {
  readonly bucket: () => Promise<Bucket>
  private running = 0
  private readonly waiting = new Set<() => void>()

  /** The waits between attempts start at about `backoffMs`, and double. */
  constructor(
    readonly root: string,
    connect: () => Promise<Bucket>,
    private readonly backoffMs = 50,
  ) {
    this.bucket = lazy(connect)
  }

  get(key: string, range?: Range): ReturnType<Bucket['get']> {
    return this.send('read', key, (bucket, signal) => bucket.get(key, range, signal), range?.length)
  }

  head(key: string): ReturnType<Bucket['head']> {
    return this.send('read', key, (bucket, signal) => bucket.head(key, signal))
  }

  async *list(prefix: string, isRecursive: boolean): AsyncGenerator<Listing> {
    let page: string | undefined
    do {
      const listing = await this.send('list', prefix, (bucket, signal) =>
        bucket.list(prefix, isRecursive, page, signal),
      )
      yield listing
      page = listing.next
    } while (page)
  }

  /** Resolves to the new version. A condition that does not hold is a `conflict`. */
  async put(key: string, bytes: Buffer, ifVersion?: string | null, tag: string = randomUUID()): Promise<string> {
    let attempts = 0
    const put = (bucket: Bucket, signal: AbortSignal) => {
      attempts++
      return bucket.put(key, bytes, { tag, ifVersion }, signal)
    }
    try {
      return await this.send('write', key, put, bytes.length)
    } catch (error) {
      // An attempt whose reply was lost may be what broke the condition.
      const stored = attempts > 1 ? await this.head(key).catch(ignoreMissing) : undefined
      if (stored?.tag === tag) return stored.version
      // S3 answers so if the object is gone.
      if (ifVersion && hasCode(error, 'not_found')) throw this.conflict(key)
      throw error
    }
  }

  async delete(key: string): Promise<void> {
    await this.send('delete', key, (bucket, signal) => bucket.delete(key, signal)).catch(ignoreMissing)
  }

  async send<T>(
    verb: 'read' | 'list' | 'write' | 'delete',
    key: string,
    request: (bucket: Bucket, signal: AbortSignal) => Promise<T>,
    bytes = 0,
  ): Promise<T> {
    const bucket = await this.bucket()
    let timeoutMs = TIMEOUT_MS + bytes / SLOWEST_BYTES_PER_MS
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.inTurn((signal) => request(bucket, signal), timeoutMs)
      } catch (error) {
        if (error instanceof LakesearchError) throw error
        const failure = bucket.classify(error)
        // Silence gets fewer attempts, and longer ones, in case it is a large object on a slow line.
        if (error instanceof Silence) {
          attempt += 2
          timeoutMs *= 2
        }
        if (attempt >= (ATTEMPTS[failure] ?? 1))
          throw this.explain(verb === 'list' && failure === 'missing' ? 'no bucket' : failure, verb, key, bucket, error)
      }
      await sleep(this.backoffMs * 2 ** Math.min(attempt - 1, MOST_DOUBLINGS) * (0.5 + Math.random() / 2))
    }
  }

  private async inTurn<T>(request: (signal: AbortSignal) => Promise<T>, timeoutMs: number): Promise<T> {
    if (this.running < MAX_REQUESTS) this.running++
    else await new Promise<void>((resolve) => this.waiting.add(resolve))
    const controller = new AbortController()
    let timer: NodeJS.Timeout | undefined
    try {
      return await new Promise<T>((resolve, reject) => {
        timer = setTimeout(() => {
          reject(new Silence(`no answer in ${Math.round(timeoutMs / 1000)} s`))
          controller.abort()
        }, timeoutMs)
        request(controller.signal).then(resolve, reject)
      })
    } finally {
      clearTimeout(timer)
      const [next] = this.waiting
      if (this.waiting.delete(next)) next()
      else this.running--
    }
  }

  private conflict(key: string): Error {
    return new LakesearchError('conflict', `${this.root}/${key} was written by another writer. Run the command again.`)
  }

  /** The client's error is not kept as the cause: it holds the request, with its signature or token. */
  private explain(failure: Failure, verb: string, key: string, { advice }: Bucket, error: unknown): Error {
    const name = `${this.root}/${key}`
    const unavailable = (message: string) => new LakesearchError('unavailable', message)
    switch (failure) {
      case 'missing':
        return new MissingFile(name)
      case 'condition':
        return this.conflict(key)
      case 'range':
        return damaged(name, 'it is shorter than it should be')
      case 'no bucket':
        return unavailable(
          `The bucket ${this.root} does not exist. Create it, or check its name and ${advice.endpoint}.`,
        )
      case 'credentials':
        return unavailable(`The credentials for ${this.root} are missing, wrong or expired. Set ${advice.credentials}.`)
      case 'denied':
        return unavailable(`Access was denied to ${verb} ${name}. Give this identity that permission, or use another.`)
      case 'throttled':
        return unavailable(
          `${this.root} kept asking for fewer requests (${reasonOf(error)}). Try again with fewer writers or readers.`,
        )
      case 'transient':
        return unavailable(
          `${this.root} could not be reached, or kept failing (${reasonOf(error)}). Check the network and ${advice.endpoint}, and try again.`,
        )
      default:
        return new LakesearchError(
          failure === 'not implemented' ? 'unsupported' : 'unavailable',
          `The store refused to ${verb} ${name} (${reasonOf(error)}). Check the bucket's settings and ${advice.endpoint}.`,
        )
    }
  }
}

/** The first line of a message, without URLs, which can carry a signature or a password. */
function reasonOf(error: unknown): string {
  const text = messageOf(error) || String((error as { code?: string }).code ?? (error as Error).name)
  return text
    .split('\n', 1)[0]
    .replace(/\bhttps?:\/\/\S+/g, 'the endpoint')
    .slice(0, 200)
}
