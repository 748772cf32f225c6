import { ByteSink, i32BigEndianAt, u32At } from '../../bytes/sink.js'
import { allEnded, awaitedLater, getOrSet } from '../../collections.js'
import { compressBlocks, HFileWriter } from '../../formats/hfile/writer.js'
import { OrderedWork } from '../../ordered-work.js'
import { type RecordCursor, SortedRecord } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import { type Storage, writeTo } from '../../storage/storage.js'
import { baseFileName, logFileName } from '../file-slices.js'
import { BLOCK, writeLogBlock } from '../log/blocks.js'
import { DeleteBlockWriter } from '../log/records.js'
import { fileStat, type WriteStat } from '../timeline/records.js'
import { encodePayload, METADATA_ROOT, PAYLOAD_SCHEMA, type Payload } from './payload.js'
import type { LocationEncoder } from './record-index.js'

/** Files that are sent to an object store together. */
const REMOTE_WRITES = 8
const GROUP_BYTES = 4
const BLOCKS_PER_TASK = 32

/** A file group of the metadata table. One that is new gets a base file, and the others a log. */
export interface TargetGroup {
  partition: string
  fileId: string
  /** The instant of its latest slice; undefined if it is new. */
  instant?: string
}

const groupNumber = ({ bytes, keyStart }: SortedRecord): number => i32BigEndianAt(bytes, keyStart)

/** The records of one commit to the metadata table, sorted on disk. A write of a key outranks its delete. */
export class MetadataChanges {
  /** Set by `write` if a key was written twice, of which the last counts. */
  hasRepeats = false
  /** Set by a write that has threads running, to run `compressBlocks` there. */
  threads: { room: number; compress(blocks: Buffer[]): Promise<Uint8Array[]> } | undefined
  /** A value is empty for a delete. Otherwise it is u32 0 and a payload, or u32 n and a position in the nth of `locations`. */
  private readonly sorter = new Sorter(8 << 20)
  private readonly locations: LocationEncoder[] = []
  private readonly payload = new ByteSink()
  private readonly numbers = new Map<TargetGroup, number>()

  put(group: TargetGroup, key: string, payload: Payload | null): void {
    const bytes = Buffer.from(key)
    this.begin(group, bytes, 0, bytes.length)
    if (payload) {
      this.sorter.sink.u32(0)
      this.sorter.sink.raw(encodePayload(payload))
    }
    this.sorter.end()
  }

  /** An entry of the record index or, without a location, its delete. */
  putLocation(
    group: TargetGroup,
    key: Uint8Array,
    from: number,
    to: number,
    location?: LocationEncoder,
    position = 0,
  ): void {
    this.begin(group, key, from, to)
    if (location) {
      if (this.locations.at(-1) !== location) this.locations.push(location)
      this.sorter.sink.u32(this.locations.length)
      this.sorter.sink.u32(position)
    }
    this.sorter.end()
  }

  /** Makes sure that a group gets a file, even with no records. */
  touch(group: TargetGroup): number {
    return getOrSet(this.numbers, group, () => this.numbers.size)
  }

  async write(storage: Storage, time: string): Promise<WriteStat[]> {
    const stats: WriteStat[] = []
    const writes: Promise<WriteStat>[] = []
    const atOnce = storage.isRemote ? REMOTE_WRITES : 1
    const cursor = this.sorter.sorted()
    let more = cursor.next()
    for (const [group, number] of this.numbers) {
      const entries = new HFileWriter(this.threads !== undefined)
      const deletes = new DeleteBlockWriter(group.partition)
      if (more && groupNumber(cursor) === number) more = await this.addGroup(cursor, entries, deletes)
      const written = group.instant
        ? writeLog(storage, group, time, entries, deletes)
        : writeBaseFile(storage, group, time, entries)
      writes.push(awaitedLater(written))
      if (writes.length >= atOnce) stats.push(...(await allEnded(writes.splice(0))))
    }
    return [...stats, ...(await allEnded(writes))]
  }

  close(): void {
    this.sorter.close()
  }

  /** Takes the records of the cursor's group, and says whether any others are left. */
  private async addGroup(cursor: RecordCursor, entries: HFileWriter, deletes: DeleteBlockWriter): Promise<boolean> {
    const { threads } = this
    const number = groupNumber(cursor)
    const work = new OrderedWork<[Buffer[], Uint8Array[]]>(threads?.room ?? 0)
    let more = this.addKeys(cursor, entries, deletes)
    while (threads && more && groupNumber(cursor) === number) {
      const blocks = entries.waiting.splice(0)
      await work.add(
        work.canLend ? threads.compress(blocks).then((stored) => [blocks, stored]) : [blocks, compressBlocks(blocks)],
      )
      while (work.isDue) entries.addBlocks(...(await work.take()))
      more = this.addKeys(cursor, entries, deletes)
    }
    while (work.length > 0) entries.addBlocks(...(await work.take()))
    return more
  }

  /** Like `addGroup`, but it stops when a task's blocks are waiting. */
  private addKeys(cursor: RecordCursor, entries: HFileWriter, deletes: DeleteBlockWriter): boolean {
    const number = groupNumber(cursor)
    const last = new SortedRecord()
    let more = true
    while (more && groupNumber(cursor) === number && entries.waiting.length < BLOCKS_PER_TASK) {
      let payload: ByteSink | undefined
      do {
        if (cursor.end > cursor.keyEnd) {
          this.hasRepeats ||= payload !== undefined
          payload = this.payloadOf(cursor)
        }
        last.pointAt(cursor)
        more = cursor.next()
      } while (more && last.hasKeyOf(cursor))
      const { bytes, keyStart, keyEnd } = last
      if (payload) entries.add(bytes, keyStart + GROUP_BYTES, keyEnd, payload.bytes, 0, payload.length)
      else deletes.add(bytes.subarray(keyStart + GROUP_BYTES, keyEnd))
    }
    return more
  }

  /** Valid until the next call. */
  private payloadOf({ bytes, keyEnd, end }: RecordCursor): ByteSink {
    const number = u32At(bytes, keyEnd)
    if (number > 0) return this.locations[number - 1].encode(u32At(bytes, keyEnd + 4))
    this.payload.length = 0
    this.payload.raw(bytes, keyEnd + 4, end)
    return this.payload
  }

  private begin(group: TargetGroup, key: Uint8Array, from: number, to: number): void {
    const { sorter } = this
    sorter.begin()
    sorter.sink.i32BigEndian(this.numbers.get(group) ?? this.touch(group))
    sorter.sink.raw(key, from, to)
    sorter.endKey()
  }
}

export async function writeBaseFile(
  storage: Storage,
  group: TargetGroup,
  time: string,
  entries: HFileWriter,
): Promise<WriteStat> {
  const name = baseFileName(group.fileId, time, 'hfile')
  const content = entries.finish(PAYLOAD_SCHEMA)
  await writeTo(await storage.create(`${METADATA_ROOT}${group.partition}/${name}`), (out) => content.copyTo(out))
  const stat = fileStat(group, name, content.size, { numWrites: entries.entryCount, numInserts: entries.entryCount })
  content.clear()
  return stat
}

async function writeLog(
  storage: Storage,
  group: TargetGroup,
  time: string,
  entries: HFileWriter,
  deletes: DeleteBlockWriter,
): Promise<WriteStat> {
  const name = logFileName(group.fileId, time)
  return writeTo(await storage.create(`${METADATA_ROOT}${group.partition}/${name}`), async (out) => {
    if (entries.entryCount > 0)
      await writeLogBlock(out, BLOCK.hfile, time, PAYLOAD_SCHEMA, entries.finish(PAYLOAD_SCHEMA))
    if (deletes.count > 0 || entries.entryCount === 0) await deletes.finish(out, time, PAYLOAD_SCHEMA)
    return fileStat(group, name, out.size, {
      numWrites: entries.entryCount,
      numUpdateWrites: entries.entryCount,
      numDeletes: deletes.count,
    })
  })
}
