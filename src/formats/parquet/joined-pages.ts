// Tables that we write have pages of a few kilobytes. A scan takes a run of them as one, since a call into the codec and a
// turn of the reader cost more than decoding so little. `readPage` is the plain twin.
import { ByteSink, u32At } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { ByteStrings } from '../../bytes/strings.js'
import { sum } from '../../collections.js'
import { unsnappy } from '../codecs.js'
import type { Page } from './page.js'
import { type PageHeader, readPageHeader, storedBody } from './page-header.js'
import { readHybrid } from './runs.js'
import type { Leaf } from './schema.js'

/** Small enough to stay in the processor's cache while its strings are used. */
const JOINED_BYTES = 1 << 17
const joined = new ByteSink()

export const canJoinPages = (leaf: Leaf, codec: string): boolean =>
  codec === 'SNAPPY' && leaf.physical === 'BYTE_ARRAY' && leaf.repetition === 0 && leaf.definition <= 1

/** Decodes as many of the `stored` pages from `first` on as can be one, if that is at least two. `end` is the first of the rest. */
export function joinPages(
  stored: { from: number; to: number; bytes: Buffer }[],
  first: number,
  leaf: Leaf,
  isSealed: boolean,
): { page: Page; end: number } | undefined {
  const headers: PageHeader[] = []
  let plainBytes = 0
  for (let i = first; i < stored.length; i++) {
    const header = readPageHeader(stored[i].bytes, 0, isSealed)
    const isPlain = header.kind === 'data' && header.encoding === 'PLAIN' && !header.v2
    if (!isPlain || header.bodyBytes === 0 || plainBytes + header.bodyBytes > JOINED_BYTES) break
    // A page of nulls can have any number of rows in a few bytes.
    if (header.count !== stored[i].to - stored[i].from || header.count > header.bodyBytes * 8) break
    headers.push(header)
    plainBytes += header.bodyBytes
  }
  if (headers.length < 2) return undefined

  // Snappy's elements refer only backwards, so those of several blocks are one block behind their total length.
  joined.length = 0
  joined.varint(plainBytes)
  for (const [i, header] of headers.entries()) {
    const block = new ByteSource(storedBody(stored[first + i].bytes, header))
    if (block.varint() !== header.bodyBytes) throw new RangeError('a page has another size than its header says')
    joined.raw(block.bytes, block.at)
  }
  const bodies = unsnappy(joined.view())
  // Bytes that are stored as they are come back as a view of the scratch buffer.
  const own = bodies.buffer === joined.bytes.buffer ? Buffer.from(bodies) : bodies
  return { page: readBodies(own, headers, leaf), end: first + headers.length }
}

function readBodies(bytes: Buffer, headers: PageHeader[], leaf: Leaf): Page {
  const count = sum(headers, (header) => header.count)
  const definitions = new Uint8Array(count)
  const [starts, ends] = [new Int32Array(count), new Int32Array(count)]
  let [row, present, pageEnd] = [0, 0, 0]
  for (const header of headers) {
    let at = pageEnd
    pageEnd += header.bodyBytes
    const lastRow = row + header.count
    if (leaf.definition > 0) {
      const end = at + 4 + bytes.readUInt32LE(at)
      readHybrid(bytes.subarray(at + 4, end), 1, definitions.subarray(row, lastRow))
      at = end
    }
    for (; row < lastRow; row++) {
      if (definitions[row] !== leaf.definition) continue
      const length = u32At(bytes, at)
      starts[present] = at + 4
      at += 4 + length
      if (length < 0 || at > pageEnd) throw new RangeError('a string runs past its page')
      ends[present++] = at
    }
  }
  return {
    count,
    definitions: present === count ? undefined : definitions,
    repetitions: undefined,
    values: new ByteStrings(bytes, starts.subarray(0, present), ends.subarray(0, present)),
  }
}
