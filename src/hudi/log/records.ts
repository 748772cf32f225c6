// The content of Avro and delete blocks. Both begin with i32 3, their version.
// An Avro block goes on with i32 count, then each record behind its i32 length.
// A delete block goes on with i32 length and an Avro array of {recordKey?, partitionPath?, orderingVal}.
import { ByteSource } from '../../bytes/source.js'
import { LakesearchError } from '../../errors.js'
import { avroType } from '../../formats/avro/binary.js'
import { narrow, type Stored } from '../../formats/scalars.js'
import { Spool } from '../../storage/spool.js'
import type { OutputFile } from '../../storage/storage.js'
import { BLOCK, type LogBlock, readContent, writeLogBlock } from './blocks.js'

const VERSION = 3
/** What each branch of `orderingVal` stores. The last four are a date, a decimal, a time and a timestamp. */
const ORDERING_TYPES = 'null boolean int long float double bytes string int bytes long long'.split(' ')
const INT_BRANCH = 2

export interface Deletion {
  key: string
  /** Absent if it deletes whatever the row's ordering value is. A decimal is its bytes at scale 15. */
  ordering?: Stored
}

async function openContent(block: LogBlock, oldest: number): Promise<ByteSource> {
  const source = new ByteSource(await readContent(block))
  const version = source.i32BigEndian()
  if (version >= oldest && version <= VERSION) return source
  throw new LakesearchError(
    'unsupported',
    `${block.content.name} has a log block of version ${version}, which is not supported. Compact the table with Spark.`,
  )
}

/** The records of an Avro block, still encoded. */
export async function readAvroBlock(block: LogBlock): Promise<Buffer[]> {
  const source = await openContent(block, 1)
  const records: Buffer[] = []
  for (let count = source.i32BigEndian(); count > 0; count--) records.push(source.raw(source.i32BigEndian()))
  return records
}

export async function readDeleteBlock(block: LogBlock): Promise<Deletion[]> {
  const source = await openContent(block, VERSION)
  source.i32BigEndian()
  const read = (type: string): Stored => {
    const { value, offset } = avroType(`"${type}"`).decode(source.bytes, source.at)
    if (offset < 0) throw new RangeError('a delete block is cut short')
    source.at = offset
    return typeof value === 'bigint' ? narrow(value) : value
  }
  const optionalText = () => (source.varint() === 0 ? '' : source.raw(source.varint() / 2).toString())
  const deletions: Deletion[] = []
  for (let count = Number(read('long')); count !== 0; count = Number(read('long'))) {
    if (count < 0) read('long')
    for (let i = 0; i < Math.abs(count); i++) {
      const key = optionalText()
      optionalText()
      const branch = source.varint() / 2
      if (!ORDERING_TYPES[branch]) {
        throw new LakesearchError(
          'unsupported',
          `${block.content.name} orders a delete by several columns, which is not supported. Compact the table with Spark.`,
        )
      }
      const ordering = read(ORDERING_TYPES[branch])
      deletions.push(branch === 0 || (branch === INT_BRANCH && ordering === 0) ? { key } : { key, ordering })
    }
  }
  return deletions
}

/** Gathers the content of one block. */
abstract class BlockWriter {
  count = 0
  protected readonly items = new Spool()

  protected async write(
    out: OutputFile,
    type: number,
    instant: string,
    schemaJson: string | undefined,
    content: Spool,
  ): Promise<void> {
    await this.items.copyTo({ write: async (bytes) => content.write(bytes) })
    this.items.clear()
    await writeLogBlock(out, type, instant, schemaJson, content)
  }
}

export class AvroBlockWriter extends BlockWriter {
  constructor(private readonly schemaJson: string) {
    super()
  }

  get size(): number {
    return this.items.size
  }

  add(record: object): void {
    const bytes = avroType(this.schemaJson).toBuffer(record)
    this.items.tail.i32BigEndian(bytes.length)
    this.items.write(bytes)
    this.count++
  }

  finish(out: OutputFile, instant: string): Promise<void> {
    const content = new Spool()
    content.tail.i32BigEndian(VERSION)
    content.tail.i32BigEndian(this.count)
    return this.write(out, BLOCK.avro, instant, this.schemaJson, content)
  }
}

/** Its deletes hold whatever the row's ordering value is: the writer has already compared those. */
export class DeleteBlockWriter extends BlockWriter {
  private readonly partition: Buffer

  constructor(partition: string) {
    super()
    this.partition = Buffer.from(partition)
  }

  add(key: Uint8Array): void {
    const { tail } = this.items
    for (const text of [key, this.partition]) {
      tail.u8(2)
      tail.varint(text.length * 2)
      tail.raw(text)
    }
    tail.u8(INT_BRANCH * 2)
    tail.u8(0)
    this.items.settle()
    this.count++
  }

  finish(out: OutputFile, instant: string, schemaJson?: string): Promise<void> {
    const count = this.count > 0 ? avroType('"long"').toBuffer(this.count) : Buffer.alloc(0)
    const content = new Spool()
    this.items.tail.u8(0)
    content.tail.i32BigEndian(VERSION)
    content.tail.i32BigEndian(count.length + this.items.size)
    content.write(count)
    return this.write(out, BLOCK.delete, instant, schemaJson, content)
  }
}
