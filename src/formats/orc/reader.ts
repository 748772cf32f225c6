// An ORC file is its stripes, a footer, a postscript that is never compressed, and a byte with the postscript's length.
import { sum } from '../../collections.js'
import { MAX_HEADER_BYTES, MAX_STRIPE_BYTES } from '../../limits.js'
import { type InputFile, inMemory } from '../../storage/storage.js'
import { inflateBlock, lz4Block, lzoBlock, snappyBlock, zstdBlock } from '../block-codecs.js'
import {
  BATCH_BYTES,
  BATCH_ROWS,
  notSupported,
  overLimit,
  RowBudget,
  type RowFile,
  type RowOptions,
  recordRead,
  SourceFailure,
  unreadable,
  VALUE_BYTES,
} from '../decoding.js'
import { field, type Row } from '../types.js'
import { columnCount, STREAMS, type Stripe, StripeColumns } from './columns.js'
import { Message } from './message.js'
import { columnTree, type OrcColumn } from './schema.js'
import { type Compression, Stream, StripeMemory } from './stream.js'

const TAIL_BYTES = 1 << 15
/** A chunk's header has 23 bits for its length. */
const MAX_CHUNK_BYTES = 1 << 23
const EMPTY = Buffer.alloc(0)

// The numbers of the fields in orc_proto.proto.
const POSTSCRIPT = { footerLength: 1, compression: 2, blockBytes: 3, version: 4 }
const FOOTER = { stripes: 3, types: 4, metadata: 5, rows: 6, writer: 9, encryption: 10, calendar: 11 }
const STRIPE = { offset: 1, indexLength: 2, dataLength: 3, footerLength: 4, rows: 5 }
const STRIPE_FOOTER = { streams: 1, encodings: 2, zone: 3 }
const STREAM = { kind: 1, column: 2, length: 3 }
const JAVA_WRITER = 0
const JULIAN_CALENDAR = 1
/** Such a file holds Hive's inserts and deletes. Only the metastore knows which of them were committed. */
const ACID_COLUMNS = 'operation,originaltransaction,bucket,rowid,currenttransaction,row'

/** A file whose rows are not structs has one column, `value`. Memory holds one compressed stripe. */
export async function openOrc(file: InputFile, { counts = false }: RowOptions = {}): Promise<RowFile> {
  try {
    const reader = await OrcReader.open(file)
    const { type } = reader.root
    return {
      fields: type.kind === 'record' ? type.fields : [field('value', type)],
      batches: () => reader.batches(counts),
    }
  } catch (error) {
    throw unreadable(file.name, 'ORC', error)
  }
}

class OrcReader {
  readonly root: OrcColumn
  private readonly stripes: Message[]

  private constructor(
    private readonly file: InputFile,
    private readonly footer: Message,
    private readonly compression: Compression | undefined,
  ) {
    if (footer.has(FOOTER.encryption)) throw notSupported('column encryption')
    const bySpark = footer.messages(FOOTER.metadata).some((item) => item.text(1) === 'org.apache.spark.version')
    this.root = columnTree(footer.messages(FOOTER.types), bySpark)
    if (this.root.names.join().toLowerCase() === ACID_COLUMNS) throw notSupported("Hive's transactional (ACID) layout")
    this.stripes = footer.messages(FOOTER.stripes)
    const rows = sum(this.stripes, (stripe) => stripe.number(STRIPE.rows))
    if (rows !== footer.number(FOOTER.rows)) throw new RangeError('its stripes do not add up to its rows')
    if (rows > 0 && !holdsValues(this.root)) throw new RangeError('it has no columns')
  }

  static async open(file: InputFile): Promise<OrcReader> {
    const tail = await read(file, Math.max(0, file.size - TAIL_BYTES), Math.min(file.size, TAIL_BYTES))
    const end = tail.length - 1 - (tail.at(-1) ?? 0)
    if (end < 0 || !tail.subarray(end).includes('ORC')) {
      throw new RangeError('it does not end as an ORC file does, so it is cut short or of another format')
    }
    const postscript = new Message(tail.subarray(end, -1))
    const version = postscript.numbers(POSTSCRIPT.version)
    if (version[0] > 0) throw notSupported(`version ${version.join('.')} of the format`)
    const compression = await compressionOf(postscript)
    const length = postscript.number(POSTSCRIPT.footerLength)
    if (length > MAX_HEADER_BYTES) throw overLimit('its footer', MAX_HEADER_BYTES)
    const start = file.size - tail.length + end - length
    const stored = length <= end ? tail.subarray(end - length, end) : await read(file, start, length)
    const source = tail.length === file.size ? inMemory(file.name, tail) : file
    return new OrcReader(source, new Message(new Stream(stored, compression).whole()), compression)
  }

  async *batches(counts: boolean): AsyncGenerator<Row[]> {
    try {
      let end = 0
      for (const stripe of this.stripes) {
        if (stripe.number(STRIPE.offset) < end) throw new RangeError('its stripes overlap')
        end = stripe.number(STRIPE.offset) + stripeBytes(stripe)
        if (stripe.number(STRIPE.rows) > 0)
          yield* this.rows(await this.load(stripe), stripe.number(STRIPE.rows), counts)
      }
    } catch (error) {
      throw unreadable(this.file.name, 'ORC', error)
    }
  }

  private *rows(stripe: Stripe, count: number, counts: boolean): Generator<Row[]> {
    const { root } = this
    const values = new StripeColumns(stripe, counts && root.kind === 'struct' ? root.children : []).read(root)
    const next = root.type.kind === 'record' ? values : recordRead(['value'], [values])
    const nullRow = () => Object.fromEntries(root.names.map((name) => [name, null]))
    const budget = new RowBudget()
    const rowBytes = columnCount(root) * VALUE_BYTES
    for (let left = count; left > 0; ) {
      const rows: Row[] = []
      for (let bytes = 0; left > 0 && rows.length < BATCH_ROWS && bytes < BATCH_BYTES; left--) {
        budget.spent = rowBytes
        rows.push((next(budget) as Row | null) ?? nullRow())
        bytes += budget.spent
      }
      yield rows
    }
  }

  /** A stripe is its indexes, which are not needed, its data and its footer. */
  private async load(stripe: Message): Promise<Stripe> {
    const { compression, footer: fileFooter } = this
    const indexLength = stripe.number(STRIPE.indexLength)
    const dataLength = stripe.number(STRIPE.dataLength)
    if (stripeBytes(stripe) > MAX_STRIPE_BYTES) throw overLimit('a stripe', MAX_STRIPE_BYTES)
    const bytes = await read(this.file, stripe.number(STRIPE.offset) + indexLength, stripeBytes(stripe) - indexLength)
    const footer = new Message(new Stream(bytes.subarray(dataLength), compression).whole())
    const streams = new Map<string, Buffer>()
    let at = -indexLength
    for (const stream of footer.messages(STRIPE_FOOTER.streams)) {
      const end = at + stream.number(STREAM.length)
      if (end > dataLength) throw new RangeError('a column lies outside its stripe')
      const key = `${stream.number(STREAM.column)} ${stream.number(STREAM.kind)}`
      if (at >= 0 && end > at) streams.set(key, bytes.subarray(at, end))
      at = end
    }
    const memory = new StripeMemory()
    const byJava = fileFooter.number(FOOTER.writer) === JAVA_WRITER
    return {
      has: (column, name) => streams.has(`${column} ${STREAMS[name]}`),
      stream: (column, name) => new Stream(streams.get(`${column} ${STREAMS[name]}`) ?? EMPTY, compression, memory),
      memory,
      encodings: footer.messages(STRIPE_FOOTER.encodings),
      zone: footer.text(STRIPE_FOOTER.zone),
      byJava,
      isJulian: fileFooter.has(FOOTER.calendar) ? fileFooter.number(FOOTER.calendar) === JULIAN_CALENDAR : byJava,
    }
  }
}

const holdsValues = (column: OrcColumn): boolean => column.kind !== 'struct' || column.children.some(holdsValues)

const stripeBytes = (stripe: Message): number =>
  sum([STRIPE.indexLength, STRIPE.dataLength, STRIPE.footerLength], (part) => stripe.number(part))

async function read(file: InputFile, offset: number, length: number): Promise<Buffer> {
  if (offset < 0 || offset + length > file.size) throw new RangeError('it names a range outside itself')
  if (length === 0) return EMPTY
  return file.read(offset, length).catch((cause) => {
    throw new SourceFailure('', { cause })
  })
}

async function compressionOf(postscript: Message): Promise<Compression | undefined> {
  const kind = postscript.number(POSTSCRIPT.compression)
  if (kind === 0) return undefined
  const expand = kind === 5 ? await zstdBlock() : [inflateBlock, snappyBlock, lzoBlock, lz4Block][kind - 1]
  if (!expand) throw notSupported(kind === 6 ? 'Brotli compression' : `compression of kind ${kind}`)
  const blockBytes = postscript.number(POSTSCRIPT.blockBytes) || 256 << 10
  if (blockBytes > MAX_CHUNK_BYTES) throw overLimit('its block size', MAX_CHUNK_BYTES)
  return { expand, blockBytes }
}
