import { ascending, getOrSet } from '../../collections.js'
import { damaged } from '../../errors.js'
import { isAvroContainer, readAvroRecord } from '../../formats/avro/binary.js'
import { BlockCache } from '../../storage/cache.js'
import type { Entry, Storage } from '../../storage/storage.js'
import type { TableConfig } from '../config.js'
import {
  type Instant,
  type InstantState,
  instantFileName,
  isWrite,
  latestOf,
  nextTime,
  parseInstantFile,
} from './instant.js'
import type { CommitMetadata } from './records.js'

const STATES: InstantState[] = ['requested', 'inflight', 'completed']
const FINAL_BYTES = 8 << 20
const USUAL_FOLDER = '.hoodie/timeline'

/** A table's active timeline as it was when it was listed. */
export class Timeline {
  /** Completed writes, in the order they completed. */
  readonly commits: Instant[]
  readonly pending: Instant[]
  /** Files of earlier instants were committed, and their commits archived. */
  readonly start: string
  private readonly byTime: Map<string, Instant>
  private readonly bodies = new Map<string, Promise<unknown>>()

  private constructor(
    readonly storage: Storage,
    readonly config: TableConfig,
    /** The table's folder in `storage`, with its closing slash: empty except for a metadata table. */
    readonly root: string,
    /** By time. */
    readonly instants: Instant[],
  ) {
    const actions = instants.filter(({ action }) => action !== 'savepoint')
    const completed = actions.filter((instant) => instant.state === 'completed' && isWrite(instant))
    const saved = new Set(this.completed('savepoint').map(({ time }) => time))
    this.byTime = new Map(actions.map((instant) => [instant.time, instant]))
    this.pending = actions.filter(({ state }) => state !== 'completed')
    // Archival can pass over a savepoint, which leaves a gap behind it.
    this.start = (completed.find(({ time }) => !saved.has(time)) ?? completed[0])?.time ?? ''
    this.commits = completed.sort((a, b) => ascending(a.completion ?? '', b.completion ?? ''))
  }

  static async load(storage: Storage, config: TableConfig, root = ''): Promise<Timeline> {
    return Timeline.of(storage, config, root, await storage.list(root + config.timelineFolder))
  }

  /** Like `load`, for properties that are still being read. On an object store it lists the usual folder meanwhile. */
  static async open(storage: Storage, loading: Promise<TableConfig>, root = ''): Promise<Timeline> {
    const [config, entries] = await Promise.all([loading, storage.isRemote && storage.list(root + USUAL_FOLDER)])
    return entries && config.timelineFolder === USUAL_FOLDER
      ? Timeline.of(storage, config, root, entries)
      : Timeline.load(storage, config, root)
  }

  private static of(storage: Storage, config: TableConfig, root: string, entries: Entry[]): Timeline {
    const found = new Map<string, Instant>()
    for (const { name } of entries) {
      const instant = parseInstantFile(name)
      if (!instant) continue
      // A savepoint has the time of the commit that it saves.
      const key = instant.time + (instant.action === 'savepoint' ? 's' : '')
      const other = found.get(key) ?? instant
      const further = STATES.indexOf(instant.state) > STATES.indexOf(other.state) ? instant : other
      found.set(key, { ...further, files: { ...other.files, ...instant.files } })
    }
    const instants = [...found.values()].sort((a, b) => ascending(a.time, b.time))
    return new Timeline(storage, config, root, instants)
  }

  reload(): Promise<Timeline> {
    return Timeline.load(this.storage, this.config, this.root)
  }

  get lastCommit(): Instant | undefined {
    return this.commits.at(-1)
  }

  /** The greatest time that it holds, completions included. */
  get latestTime(): string {
    return latestOf(this.instants.flatMap(({ time, completion = time }) => [time, completion]))
  }

  /** Differs between two listings exactly when an action has moved on. */
  get version(): string {
    return this.instants.map(({ time, state }) => time + state[0]).join()
  }

  find(time: string): Instant | undefined {
    return this.byTime.get(time)
  }

  completed(action: string): Instant[] {
    return this.instants.filter((instant) => instant.action === action && instant.state === 'completed')
  }

  isCommitted(time: string): boolean {
    const instant = this.byTime.get(time)
    return instant ? instant.state === 'completed' : time < this.start
  }

  path(name: string): string {
    return `${this.root}${this.config.timelineFolder}/${name}`
  }

  /** The record in one of an instant's files; undefined if that file is empty or was never written. */
  read<T>(instant: Instant, state: InstantState = 'completed'): Promise<T | undefined> {
    const name = instant.files[state]
    if (!name) return Promise.resolve(undefined)
    const load = async () => {
      const { storage, config } = this
      const path = this.path(name)
      const isFinal = state === 'completed' && config.version >= 8
      const bytes = await (isFinal && storage.isRemote ? readFinal(storage, path) : storage.read(path))
      if (isFinal && isWrite(instant) && bytes.length === 0) throw damaged(`${storage.location}/${path}`, 'it is empty')
      return decodeRecord(bytes, `${storage.location}/${path}`)
    }
    return getOrSet(this.bodies, name, load) as Promise<T | undefined>
  }

  async metadata(commit: Instant): Promise<CommitMetadata> {
    return (await this.read<CommitMetadata>(commit)) ?? {}
  }

  /** For a caller that will go through these commits one by one. On an object store they are then read together. */
  prefetch(commits: Instant[]): void {
    if (this.storage.isRemote) void Promise.allSettled(commits.map((commit) => this.read(commit)))
  }

  /** An entry of `extraMetadata` from the last commit that has it. */
  async extra(key: string, commits = this.commits): Promise<string | undefined> {
    for (const commit of commits.toReversed()) {
      const value = (await this.metadata(commit)).extraMetadata?.[key]
      if (value && value !== '"null"') return value
    }
    return undefined
  }

  /** Writes a requested or inflight file. */
  mark(time: string, action: string, state: InstantState, body: Uint8Array | string = ''): Promise<void> {
    return this.storage.put(this.path(instantFileName(time, action, state)), body, { ifAbsent: true })
  }

  /** Publishes the file that makes an action count. Returns its completion time, which is after `after` too. */
  async complete(time: string, action: string, body: Uint8Array, after = ''): Promise<string> {
    const completion = nextTime(latestOf([time, after, this.latestTime]), this.config.isUtc)
    await this.storage.put(this.path(instantFileName(time, action, 'completed', completion)), body, { ifAbsent: true })
    return completion
  }

  /** Removes an instant's files in the given states, in that order. */
  async remove(instant: Instant, states: InstantState[]): Promise<void> {
    for (const name of states.map((state) => instant.files[state])) if (name) await this.storage.remove(this.path(name))
  }
}

const finalFiles = new WeakMap<Storage, BlockCache>()

/** A name with a completion time is never used twice, so its file need be fetched only once. */
const readFinal = (storage: Storage, path: string): Promise<Buffer> =>
  getOrSet(finalFiles, storage, () => new BlockCache(FINAL_BYTES)).get(
    path,
    () => storage.read(path),
    ({ length }) => length,
  )

/** Commits are JSON before table version 8, and everything else is Avro. */
export function decodeRecord<T>(bytes: Buffer, name: string): T | undefined {
  try {
    if (bytes.length === 0) return undefined
    return isAvroContainer(bytes) ? readAvroRecord<T>(bytes) : JSON.parse(bytes.toString())
  } catch (error) {
    throw damaged(name, error)
  }
}
