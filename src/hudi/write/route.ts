// Decides for each record of a batch which file slice it changes, or in which partition it is new.
import { ByteSink } from '../../bytes/sink.js'
import { ByteStrings } from '../../bytes/strings.js'
import type { Field, Value } from '../../formats/types.js'
import { type RecordCursor, SortedRecord } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import type { FileSlice } from '../file-slices.js'
import { Ordering } from '../ordering.js'
import { type Location, type Locator, openLocator } from '../read/locator.js'
import type { Snapshot } from '../read/snapshot.js'
import { type Batch, INTENT, Incoming } from './batch.js'
import type { Policy } from './policy.js'
import type { Operation } from './settings.js'

/** The key of a routed record is an i32 big-endian number, of its slice or its partition, then its record key. */
export const ROUTE_BYTES = 4
const PROGRESS_EVERY = 1 << 13

export class Routes {
  /** By the slice's place in the snapshot. */
  readonly edits = new Sorter()
  /** By the partition's number in the batch. */
  readonly inserts = new Sorter()
  /** Takes the place of `inserts` when the batch is in their order already. Its keys lack the number, which is 0. */
  direct: RecordCursor | undefined
  readonly insertedPartitions = new Set<number>()
  /** Whether an insert has a key that stays in the table elsewhere. */
  repeatsKeys = false
  /** Records that a later one of the batch, or a stored row, made needless. */
  skipped = 0

  close(): void {
    this.edits.close()
    this.inserts.close()
  }
}

/** Reads the ordering values of records and of stored rows. */
export class Referee {
  readonly fields: Field[]
  private readonly incoming: Incoming
  private readonly readRow

  constructor(
    readonly ordering: Ordering,
    batch: Batch,
    fields: Field[],
  ) {
    this.fields = fields.filter(({ name }) => ordering.columns.includes(name))
    this.incoming = new Incoming(batch.fields.length)
    this.readRow = batch.rowReader(this.fields)
  }

  /** Undefined if the later write always wins in this table. */
  static of(batch: Batch, fields: Field[]): Referee | undefined {
    const ordering = fields.length > 0 ? Ordering.of(batch.config.orderingFields, fields) : undefined
    return ordering && new Referee(ordering, batch, fields)
  }

  /** Undefined for a delete that holds whatever it meets. */
  valuesOf(bytes: Buffer, from: number, to: number): Value[] | undefined {
    const { intent, cells } = this.incoming.load(bytes, from, to)
    return intent >= INTENT.delete ? undefined : this.ordering.valuesOf(this.readRow(cells))
  }
}

interface Job {
  snapshot: Snapshot
  batch: Batch
  fields: Field[]
  operation: Operation
  policy: Policy
  /** The slices that an overwrite replaces. */
  replaced: Set<FileSlice>
  onProgress: (done: number) => void
}

export async function route(job: Job, routes: Routes): Promise<void> {
  const { snapshot, batch, operation, policy, replaced } = job
  const { settings } = policy
  const dropsDuplicates =
    operation === 'insert' && Boolean(settings.dropDuplicates ?? settings.insertDuplicates === 'drop')
  const changes = operation === 'upsert' || operation === 'delete'
  const indexKind = await snapshot.view.metadataTable?.recordIndexKind()
  const hasGlobalIndex = indexKind === 'global'
  const isIndexed = indexKind !== undefined
  const locates = snapshot.slices.length > replaced.size && (changes || dropsDuplicates || isIndexed)
  const isLocal = !policy.isGlobal && !hasGlobalIndex && operation !== 'delete'
  const wanted = { count: batch.length, keys: () => batch.sorted(), partitions: isLocal ? batch.partitions : undefined }
  const locator = locates ? await openLocator(snapshot, wanted) : undefined
  try {
    const combines = changes || dropsDuplicates || settings.combineBeforeInsert === true
    const router = new Router(job, routes, { changes, combines, dropsDuplicates, hasGlobalIndex })
    if (locator || batch.partitions.length !== 1) return await router.run(locator)
    routes.insertedPartitions.add(0)
    routes.direct = router.inserts()
  } finally {
    locator?.close()
  }
}

class Router {
  private readonly key = new ByteSink()
  /** The records of the current key that are still in the running; the first `heldCount` count. */
  private readonly held: ByteSink[] = []
  private heldCount = 0
  private readonly incoming = new Incoming(0)
  private readonly referee: Referee | undefined
  private readonly sliceNumbers: Map<FileSlice, number>
  private readonly cursor: RecordCursor
  /** The record before the cursor's. */
  private readonly last = new SortedRecord()
  private hasMore: boolean
  private done = 0

  constructor(
    private readonly job: Job,
    private readonly routes: Routes,
    private readonly mode: { changes: boolean; combines: boolean; dropsDuplicates: boolean; hasGlobalIndex: boolean },
  ) {
    this.referee = Referee.of(job.batch, job.fields)
    this.sliceNumbers = new Map(job.snapshot.slices.map((slice, number) => [slice, number]))
    this.cursor = job.batch.sorted()
    this.hasMore = this.cursor.next()
  }

  /** Without a locator every record is new. */
  async run(locator: Locator | undefined): Promise<void> {
    for (let reported = 0; this.hasMore; ) {
      this.step()
      this.holdKey()
      for (let i = 0; i < this.heldCount; i++) {
        if (locator) await this.place(this.held[i], locator)
        else this.insert(this.held[i])
      }
      if (this.done - reported < PROGRESS_EVERY) continue
      reported = this.done
      this.job.onProgress(reported)
    }
  }

  /** The records as `run` would route them to partition 0, without the second sort. Most are not even copied. */
  inserts(): RecordCursor {
    const { key, held, last } = this
    const joined = new ByteSink()
    let taken = 0
    const next = (): boolean => {
      do {
        if (taken === this.heldCount) {
          if (!this.hasMore) return false
          this.step()
          taken = this.heldCount = 0
          if (!this.keyGoesOn()) continue
          this.holdKey()
        }
        joined.length = 0
        joined.raw(key.view())
        joined.raw(held[taken++].view())
        Object.assign(last, { bytes: joined.bytes, keyStart: 0, keyEnd: key.length, end: joined.length })
      } while (!this.isInsertable(last.bytes, last.keyEnd))
      return true
    }
    return Object.assign(last, { next })
  }

  private step(): void {
    this.last.pointAt(this.cursor)
    this.hasMore = this.cursor.next()
    this.done++
  }

  private keyGoesOn(): boolean {
    return this.mode.combines && this.hasMore && this.last.hasKeyOf(this.cursor)
  }

  /** Takes the last record, and those after it that have its key. */
  private holdKey(): void {
    const { key, last } = this
    key.length = this.heldCount = 0
    key.raw(last.bytes, last.keyStart, last.keyEnd)
    for (this.hold(last); this.keyGoesOn(); this.hold(last)) this.step()
  }

  /** Keeps one record of a key, or one for each partition where keys are unique only there. */
  private hold({ bytes, keyEnd, end }: SortedRecord): void {
    const { held, referee, incoming } = this
    let slot = 0
    if (this.heldCount > 0 && !this.job.policy.isGlobal) {
      const placeOf = (record: Buffer, at: number) =>
        incoming.peek(record, at).intent === INTENT.deleteAnywhere ? -1 : incoming.partition
      while (slot < this.heldCount && placeOf(held[slot].bytes, 0) !== placeOf(bytes, keyEnd)) slot++
    }
    if (slot < this.heldCount) {
      this.routes.skipped++
      const earlier = referee?.valuesOf(held[slot].bytes, 0, held[slot].length)
      if (referee && !referee.ordering.laterWins(earlier, referee.valuesOf(bytes, keyEnd, end))) return
    } else this.heldCount++
    held[slot] ??= new ByteSink()
    held[slot].length = 0
    held[slot].raw(bytes, keyEnd, end)
  }

  private async place(record: ByteSink, locator: Locator): Promise<void> {
    const { job, routes, mode } = this
    const { intent, partition: number } = this.incoming.peek(record.bytes, 0)
    const partition = job.batch.partitions[number]
    const anywhere = job.policy.isGlobal || intent === INTENT.deleteAnywhere
    const all = (await locator.locate(this.key.view(), anywhere ? undefined : partition)).filter(
      ({ slice }) => !job.replaced.has(slice),
    )
    const found = anywhere ? all : all.filter(({ slice }) => slice.partition === partition)
    if (found.length === 0 || (!mode.changes && !mode.dropsDuplicates)) {
      if (this.insert(record) && (mode.hasGlobalIndex ? all : found).length > 0) routes.repeatsKeys = true
      return
    }
    const spansSlices = found.length > 1 || found[0].slice.partition !== partition
    if (mode.dropsDuplicates || (this.referee && spansSlices && !(await this.beatsAll(record, found)))) {
      routes.skipped++
      return
    }
    // One copy is updated and any others go, so that an upsert leaves one row.
    const home =
      intent === INTENT.write
        ? (found.find(({ slice }) => slice.partition === partition) ?? (job.policy.movesKeys ? undefined : found[0]))
        : undefined
    for (const slice of new Set(found.map((location) => location.slice))) {
      const number = this.sliceNumbers.get(slice) as number
      if (slice === home?.slice || intent !== INTENT.write) this.add(routes.edits, number, record.bytes, record.length)
      else this.add(routes.edits, number, Buffer.of(INTENT.delete, 0), 2)
    }
    if (!home && intent === INTENT.write) this.insert(record)
  }

  /** For a record that would change several slices, none of which can decide alone. */
  private async beatsAll(record: ByteSink, found: Location[]): Promise<boolean> {
    const referee = this.referee as Referee
    const values = referee.valuesOf(record.bytes, 0, record.length)
    if (!values) return true
    const key = this.key.view()
    for (const { slice, position } of found) {
      const reader = await this.job.snapshot.reader(slice)
      const positions: number[] = []
      if (await reader.holds(position, key.toString())) positions.push(position as number)
      else await reader.find(ByteStrings.of([key]), (at) => positions.push(at))
      for (const at of positions) {
        if (!referee.ordering.laterWins(referee.ordering.valuesOf(await reader.rowAt(at, referee.fields)), values))
          return false
      }
    }
    return true
  }

  /** False for a delete, which has nothing to insert. */
  private isInsertable(bytes: Buffer, at: number): boolean {
    const isWrite = this.incoming.peek(bytes, at).intent === INTENT.write
    if (!isWrite) this.routes.skipped++
    return isWrite
  }

  private insert(record: ByteSink): boolean {
    if (!this.isInsertable(record.bytes, 0)) return false
    const { partition } = this.incoming
    this.routes.insertedPartitions.add(partition)
    this.add(this.routes.inserts, partition, record.bytes, record.length)
    return true
  }

  private add(sorter: Sorter, number: number, record: Buffer, length: number): void {
    sorter.begin()
    sorter.sink.i32BigEndian(number)
    sorter.sink.raw(this.key.bytes, 0, this.key.length)
    sorter.endKey()
    sorter.sink.raw(record, 0, length)
    sorter.end()
  }
}
