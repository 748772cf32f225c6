// Turns the many small reads of a file into few requests. A request costs about as much as a megabyte more of it.
import { LRUCache } from 'lru-cache'
import { sum } from '../../collections.js'
import { damaged } from '../../errors.js'
import type { Range } from './bucket.js'
import type { BucketClient } from './client.js'

/** Reads that are asked for together and lie this close are one request. */
const GAP_BYTES = 64 << 10
const MAX_REQUEST_BYTES = 8 << 20
/** Footers, and the indexes before them, grow with their file. */
const TAIL = { least: 256 << 10, share: 1 / 128, most: 2 << 20 }
const EXTENTS_PER_FILE = 48
const KEPT_BYTES = 64 << 20
/** Lets `paddedView` work on what was read without copying it. */
const SPARE_BYTES = 4

interface Fetched {
  bytes: Buffer
  version: string
}

/** Bytes `start..end`, which have arrived or are on their way. */
interface Extent {
  start: number
  end: number
  /** What a read that goes on from here fetches at least. */
  aheadBytes: number
  fetched: Promise<Fetched>
}

/** Each has its own `size`: a version 6 log grows, and two slices that are compared can both have it. */
type Wanted = Range & { size: number; resolve: (extent: Extent) => void }

const bytesOf = (extents: Extent[]): number => 1 + sum(extents, ({ start, end }) => end - start)

/** Reads objects that never change. It keeps what it fetched last, since that is often more than was asked for. */
export class RangeReader {
  /** The last used first. */
  private readonly kept = new LRUCache<string, Extent[]>({ maxSize: KEPT_BYTES, sizeCalculation: bytesOf })
  private readonly wanted = new Map<string, Wanted[]>()

  constructor(private readonly client: BucketClient) {}

  /** The bytes are the caller's own, and keep no larger buffer alive. */
  async read(key: string, size: number, range: Range): Promise<Fetched> {
    const { start, fetched } = this.covering(key, range) ?? (await this.enqueue(key, size, range))
    const { bytes, version } = await fetched
    const copy = Buffer.allocUnsafe(range.length + SPARE_BYTES).subarray(0, range.length)
    bytes.copy(copy, 0, range.offset - start)
    return { bytes: copy, version }
  }

  forget(key?: string): void {
    if (key === undefined) this.kept.clear()
    else this.kept.delete(key)
  }

  private covering(key: string, { offset, length }: Range): Extent | undefined {
    const extents = this.kept.get(key) ?? []
    const at = extents.findIndex(({ start, end }) => start <= offset && offset + length <= end)
    if (at > 0) extents.unshift(...extents.splice(at, 1))
    return at < 0 ? undefined : extents[0]
  }

  private enqueue(key: string, size: number, range: Range): Promise<Extent> {
    return new Promise((resolve) => {
      if (!this.wanted.has(key)) {
        this.wanted.set(key, [])
        setImmediate(() => this.flush(key))
      }
      this.wanted.get(key)?.push({ ...range, size, resolve })
    })
  }

  private flush(key: string): void {
    const reads = (this.wanted.get(key) ?? []).map((read) => ({ ...this.widen(key, read), read }))
    this.wanted.delete(key)
    reads.sort((a, b) => a.start - b.start)
    for (let from = 0, to = 1; from < reads.length; from = to++) {
      let { start, end, aheadBytes } = reads[from]
      const joins = (next: { start: number; end: number }) =>
        next.end <= end || (next.start - end <= GAP_BYTES && next.end - start <= MAX_REQUEST_BYTES)
      for (; to < reads.length && joins(reads[to]); to++) {
        end = Math.max(end, reads[to].end)
        aheadBytes = Math.max(aheadBytes, reads[to].aheadBytes)
      }
      const extent = this.fetch(key, start, end, aheadBytes)
      for (const { read } of reads.slice(from, to)) read.resolve(extent)
    }
  }

  /**
   * A read near the end takes the whole tail, and one of a footer that is longer takes as much again for the indexes before it.
   * One that goes on from an earlier read takes more each time.
   */
  private widen(key: string, { offset, length, size }: Wanted): Omit<Extent, 'fetched'> {
    const tailBytes = Math.min(TAIL.most, Math.max(TAIL.least, Math.ceil(size * TAIL.share)))
    const isLongFooter = length > tailBytes && offset + length === size
    const tail = (isLongFooter ? offset : size) - tailBytes
    const earlier = this.kept.get(key)?.find(({ start, end }) => start < offset && offset <= end + GAP_BYTES)
    const taken = Math.max(length, earlier?.aheadBytes ?? 0)
    const aheadBytes = Math.min(MAX_REQUEST_BYTES / 2, taken * 2)
    if (offset + length > tail) return { start: Math.max(0, Math.min(offset, tail)), end: size, aheadBytes }
    return { start: offset, end: Math.min(size, offset + taken), aheadBytes }
  }

  private fetch(key: string, start: number, end: number, aheadBytes: number): Extent {
    const fetched = this.client.get(key, { offset: start, length: end - start }).then((reply) => {
      if (reply.bytes.length === end - start) return reply
      throw damaged(`${this.client.root}/${key}`, `it has ${reply.bytes.length} bytes from ${start} to ${end}`)
    })
    const extent = { start, end, aheadBytes, fetched }
    const extents = [extent, ...(this.kept.get(key) ?? [])]
    while (extents.length > EXTENTS_PER_FILE || bytesOf(extents) > KEPT_BYTES / 2) extents.pop()
    this.kept.set(key, extents)
    fetched.catch(() => this.kept.delete(key))
    return extent
  }
}
