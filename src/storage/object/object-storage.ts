import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { allEnded, awaitedLater, getOrSet, lazy } from '../../collections.js'
import { damaged, ignoreMissing, LakesearchError } from '../../errors.js'
import {
  type Entry,
  type InputFile,
  joinPath,
  type OutputFile,
  type RangeCache,
  type Storage,
  type StoredFile,
} from '../storage.js'
import { Turns } from '../turns.js'
import type { Address } from './address.js'
import type { Range } from './bucket.js'
import type { BucketClient } from './client.js'
import { clientFor } from './connections.js'
import { ObjectOutput } from './output.js'
import { RangeReader } from './ranges.js'
import type { WriterLease } from './writer-lease.js'

const STREAM_BYTES = 4 << 20
const KNOWN_VERSIONS = 65_536

/** The files under a prefix of a bucket. While it holds a lock, it changes nothing once that lock's lease is lost. */
export class ObjectStorage implements Omit<Storage, 'removeIfEmpty'> {
  readonly location: string
  readonly client: BucketClient
  private readonly prefix: string
  private readonly ranges: RangeReader
  /** Of the objects that the disk cache has served. Bounded by size, since `max` would allocate all the room at once. */
  private readonly versions = new LRUCache<string, () => Promise<string>>({
    maxSize: KNOWN_VERSIONS,
    sizeCalculation: () => 1,
  })
  private readonly leases = new Set<WriterLease>()
  /** By lock. */
  private readonly turns = new Map<string, Turns>()

  constructor(
    address: Address,
    private readonly disk?: RangeCache,
  ) {
    this.client = clientFor(address)
    this.prefix = address.path
    this.location = joinPath(address.root, address.path)
    this.ranges = new RangeReader(this.client)
  }

  async list(folder: string): Promise<Entry[]> {
    const prefix = this.folderKey(folder)
    const entries = new Map<string, Entry>()
    for await (const { objects, prefixes } of this.client.list(prefix, false)) {
      for (const { key, size } of [...objects, ...prefixes.map((key) => ({ key, size: 0 }))]) {
        const isFolder = key.endsWith('/')
        const name = key.slice(prefix.length, isFolder ? -1 : undefined)
        if (name !== '') entries.set(key, isFolder ? { name, isFolder } : { name, isFolder, size })
      }
    }
    return [...entries.values()]
  }

  async *walk(folder: string): AsyncIterable<StoredFile> {
    for await (const { objects } of this.client.list(this.folderKey(folder), true)) {
      // Consoles and Hadoop leave an empty object for a folder.
      for (const { key, ...info } of objects) if (!key.endsWith('/')) yield { path: this.pathOf(key), ...info }
    }
  }

  async stat(path: string): Promise<{ size: number; modifiedMs: number }> {
    const { size, modifiedMs } = await this.client.head(this.fileKey(path))
    return { size, modifiedMs }
  }

  async isOurs(path: string): Promise<boolean> {
    return (await this.client.head(this.fileKey(path)).catch(ignoreMissing))?.tag !== undefined
  }

  async read(path: string): Promise<Buffer> {
    return (await this.client.get(this.fileKey(path))).bytes
  }

  /** In ranges, so that a broken connection costs one of them. The next is fetched while the caller has the last. */
  async *stream(path: string): AsyncIterable<Buffer> {
    const key = this.fileKey(path)
    const { size, version } = await this.client.head(key)
    const fetch = (offset: number) => {
      if (offset >= size) return undefined
      return awaitedLater(this.client.get(key, { offset, length: Math.min(STREAM_BYTES, size - offset) }))
    }
    for (let offset = 0, next = fetch(0); next; ) {
      const piece = await next
      if (piece.version !== version || piece.bytes.length !== Math.min(STREAM_BYTES, size - offset))
        throw new LakesearchError(
          'conflict',
          `${this.location}/${path} changed while it was read. Run the command again.`,
        )
      offset += STREAM_BYTES
      next = fetch(offset)
      yield piece.bytes
    }
  }

  open(path: string, size: number): InputFile {
    const key = this.key(path)
    const name = `${this.client.root}/${key}`
    const read = async (offset: number, length: number): Promise<Buffer> => {
      if (!(offset >= 0 && length >= 0 && offset + length <= size))
        throw damaged(name, 'it names a range outside itself')
      return length === 0 ? Buffer.alloc(0) : this.readRange(key, size, { offset, length })
    }
    return { name, size, read }
  }

  async create(path: string): Promise<OutputFile> {
    const key = this.key(path)
    await this.beforeChange(key)
    return new ObjectOutput(this.client, key, this.lastLease)
  }

  async put(path: string, content: Uint8Array | string, { ifAbsent = false } = {}): Promise<void> {
    const [key, bytes] = [this.key(path), Buffer.from(content)]
    await this.beforeChange(key)
    const lease = this.lastLease
    if (!lease) await this.client.put(key, bytes, ifAbsent ? null : undefined)
    else if (!ifAbsent) await lease.overwrite(key, bytes)
    // This is how commits are published. An empty file only marks a write as begun.
    else if (bytes.length > 0) await lease.publish(this.pathOf(key), bytes)
    else {
      const tag = randomUUID()
      await this.client.put(key, bytes, null, tag)
      await lease.takeBackIfLate(key, tag)
    }
  }

  async remove(path: string): Promise<void> {
    const removeKey = async (key: string) => {
      await this.beforeChange(key)
      for (const lease of this.leases) await lease.beforeRemoving(this.pathOf(key))
      await this.client.delete(key)
    }
    const removeBelow = async () => {
      const folders: string[] = []
      for await (const { objects } of this.client.list(this.folderKey(path), true)) {
        folders.push(...objects.map(({ key }) => key).filter((key) => key.endsWith('/')))
        await allEnded(objects.filter(({ key }) => !key.endsWith('/')).map(({ key }) => removeKey(key)))
      }
      // Where folders are real, each must be empty first.
      for (const folder of folders.sort().reverse()) await removeKey(folder)
    }
    const key = this.key(path)
    await allEnded(key === '' ? [removeBelow()] : [removeKey(key), removeBelow()])
  }

  async retract(path: string): Promise<void> {
    const lease = this.lastLease
    await (lease ? lease.retract(this.pathOf(this.key(path))) : this.remove(path))
  }

  async lock(path: string, onWait?: () => void): Promise<() => Promise<void>> {
    const key = this.key(path)
    // Or a writer that has lost its lease would pass the checks with that of the next.
    const endTurn = await getOrSet(this.turns, key, () => new Turns()).take()
    try {
      const { WriterLease } = await import('./writer-lease.js')
      const lease = await WriterLease.take(this.client, (file) => this.key(file), key, onWait)
      this.leases.add(lease)
      return async () => {
        await lease.release()
        this.leases.delete(lease)
        endTurn()
      }
    } catch (error) {
      endTurn()
      throw error
    }
  }

  async checkLease(): Promise<void> {
    for (const lease of this.leases) await lease.check()
  }

  release(): void {
    this.ranges.forget()
    this.versions.clear()
  }

  key(path: string): string {
    const parts = path.split('/').filter((part) => part !== '' && part !== '.')
    // Azure takes a backslash for a slash.
    if (!path.split(/[/\\]/).includes('..')) return joinPath(this.prefix, ...parts)
    throw new LakesearchError(
      'corrupt',
      `The path "${path}" leads outside ${this.location}. Check what wrote the table.`,
    )
  }

  private get lastLease(): WriterLease | undefined {
    return [...this.leases].at(-1)
  }

  private pathOf(key: string): string {
    return key.slice(this.prefix === '' ? 0 : this.prefix.length + 1)
  }

  private fileKey(path: string): string {
    const key = this.key(path)
    if (key !== '') return key
    throw new LakesearchError('not_found', `${this.location} is a bucket, not a file. Add the file's name.`)
  }

  private folderKey(folder: string): string {
    const key = this.key(folder)
    return key === '' ? '' : `${key}/`
  }

  private async beforeChange(key: string): Promise<void> {
    this.ranges.forget(key)
    this.versions.delete(key)
    await this.checkLease()
  }

  /** Cached bytes count only once the store has said that the object still has their version. */
  private async readRange(key: string, size: number, range: Range): Promise<Buffer> {
    const { disk, client, versions } = this
    if (!disk) return (await this.ranges.read(key, size, range)).bytes
    const name = `${range.offset} ${range.length} ${client.root}/${key}`
    const cached = disk.get(name)
    const latest = () => lazy(async () => (await client.head(key)).version)
    if (cached && cached.version === (await getOrSet<string, () => Promise<string>>(versions, key, latest)()))
      return cached.bytes
    const { bytes, version } = await this.ranges.read(key, size, range)
    versions.set(key, async () => version)
    if (version) disk.set(name, version, bytes)
    return bytes
  }
}
