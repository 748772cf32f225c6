// An object container file: "Obj\x01", a map of metadata and a marker; then blocks of a row count, a size, rows and the marker.

import { MAX_HEADER_BYTES, MAX_INPUT_BLOCK_BYTES } from '../../limits.js'
import {
  BATCH_BYTES,
  BATCH_ROWS,
  overLimit,
  type RowFile,
  type RowOptions,
  SourceFailure,
  unreadable,
} from '../decoding.js'
import { inTodaysCalendar } from '../spark-calendar.js'
import type { Row } from '../types.js'
import { isAvroContainer } from './binary.js'
import { type BlockCodec, blockCodec } from './codecs.js'
import { AvroSource, CutShort, type RowDecoder, rowDecoder } from './decoder.js'

const MARKER_BYTES = 16
/** Two longs. */
const BLOCK_HEADER_BYTES = 20

/**
 * `name` is for messages. `batches` can run once; it lets go of `chunks` when it ends, and so does `close`, which is
 * for a caller that wants only the fields.
 */
export async function openAvro(
  chunks: AsyncIterable<Buffer>,
  name: string,
  { counts = false }: RowOptions = {},
): Promise<RowFile & { close(): Promise<void> }> {
  const input = new Input(chunks[Symbol.asyncIterator]())
  try {
    const { metadata, marker } = await readHeader(input)
    const schema = metadata.get('avro.schema')
    if (!schema) throw new RangeError('it has no schema')
    const codec = blockCodec(String(metadata.get('avro.codec') ?? 'null'))
    const decoder = rowDecoder(String(schema), counts)
    async function* batches(): AsyncGenerator<Row[]> {
      try {
        yield* readBlocks(input, marker, codec, decoder)
      } catch (error) {
        throw unreadable(name, 'Avro', error)
      } finally {
        await input.close()
      }
    }
    const file = { fields: structuredClone(decoder.fields), batches }
    return { ...inTodaysCalendar(file, name, (key) => metadata.get(key)?.toString()), close: () => input.close() }
  } catch (error) {
    await input.close()
    throw unreadable(name, 'Avro', error)
  }
}

class Input {
  private held: Buffer = Buffer.alloc(0)

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** At least `length` bytes, unless the file ends first. */
  async peek(length: number): Promise<Buffer> {
    const parts = this.held.length > 0 ? [this.held] : []
    for (let size = this.held.length; size < length; ) {
      const { done, value } = await this.chunks.next().catch((cause) => {
        throw new SourceFailure('', { cause })
      })
      if (done) break
      parts.push(value)
      size += value.length
    }
    this.held = parts.length === 1 ? parts[0] : Buffer.concat(parts)
    return this.held
  }

  async take(length: number): Promise<Buffer> {
    const bytes = await this.peek(length)
    if (bytes.length < length) throw new CutShort()
    this.held = bytes.subarray(length)
    return bytes.subarray(0, length)
  }

  async close(): Promise<void> {
    await this.chunks.return?.()
  }
}

async function readHeader(input: Input): Promise<{ metadata: Map<string, Buffer>; marker: Buffer }> {
  if (!isAvroContainer(await input.peek(4))) throw new RangeError('it does not start as an Avro file does')
  await input.take(4)
  for (let wanted = 1024; ; wanted *= 4) {
    const source = new AvroSource((await input.peek(wanted)).subarray(0, MAX_HEADER_BYTES))
    try {
      const metadata = new Map<string, Buffer>()
      for (let left = source.items(1); left > 0; left = left - 1 || source.items(1)) {
        metadata.set(source.text(), source.raw(source.int()))
      }
      const marker = Buffer.from(source.raw(MARKER_BYTES))
      await input.take(source.at)
      return { metadata, marker }
    } catch (error) {
      if (!(error instanceof CutShort) || source.bytes.length < wanted) throw error
      if (wanted >= MAX_HEADER_BYTES) throw overLimit('its header', MAX_HEADER_BYTES)
    }
  }
}

async function* readBlocks(
  input: Input,
  marker: Buffer,
  codec: BlockCodec,
  decoder: RowDecoder,
): AsyncGenerator<Row[]> {
  const { read, rowBytes } = decoder
  let rows: Row[] = []
  let bytes = 0
  for (;;) {
    const header = new AvroSource(await input.peek(BLOCK_HEADER_BYTES))
    if (header.bytes.length === 0) break
    const [count, size] = [header.int(), header.int()]
    if (count < 0 || size < 0) throw new RangeError('a block has a negative length')
    if (size > MAX_INPUT_BLOCK_BYTES) throw overLimit('a block', MAX_INPUT_BLOCK_BYTES)
    const block = await input.take(header.at + size + MARKER_BYTES)
    if (!block.subarray(-MARKER_BYTES).equals(marker)) throw new RangeError('a block does not end where it should')
    const source = new AvroSource(await codec(block.subarray(header.at, -MARKER_BYTES)))
    // Only rows of nothing but nulls take no bytes, so nothing else would bound how many a block can claim.
    if (count > source.bytes.length + BATCH_ROWS) throw new RangeError('a block has more rows than bytes')
    for (let left = count; left > 0; left--) {
      source.spent = rowBytes
      rows.push(read(source) as Row)
      bytes += source.spent
      if (rows.length < BATCH_ROWS && bytes < BATCH_BYTES) continue
      yield rows
      rows = []
      bytes = 0
    }
    if (source.at < source.bytes.length) throw new RangeError('a block holds more than its rows')
  }
  if (rows.length > 0) yield rows
}
