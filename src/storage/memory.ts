import { randomUUID } from 'node:crypto'
import { ByteSink } from '../bytes/sink.js'
import { LakesearchError } from '../errors.js'
import { type Entry, type InputFile, inMemory, type OutputFile, type Storage, type StoredFile } from './storage.js'
import { Turns } from './turns.js'

interface Held {
  bytes: Buffer
  modifiedMs: number
  version: string
}

const prefixOf = (folder: string): string => (folder === '' ? '' : `${folder.replace(/\/$/, '')}/`)

/** Files that last as long as this object, for one thread. */
export class MemoryStorage implements Storage {
  readonly location = `memory:${randomUUID()}`
  private readonly files = new Map<string, Held>()
  private readonly turns = new Turns()

  async list(folder: string): Promise<Entry[]> {
    const prefix = prefixOf(folder)
    const below = [...this.files.keys()]
      .filter((path) => path.startsWith(prefix))
      .map((path) => path.slice(prefix.length).split('/'))
    return [...new Map(below.map(([name, ...rest]) => [name, { name, isFolder: rest.length > 0 }])).values()]
  }

  async *walk(folder: string): AsyncIterable<StoredFile> {
    const prefix = prefixOf(folder)
    for (const [path, { bytes, modifiedMs, version }] of [...this.files])
      if (path.startsWith(prefix)) yield { path, size: bytes.length, modifiedMs, version }
  }

  async stat(path: string): Promise<{ size: number; modifiedMs: number }> {
    const { bytes, modifiedMs } = this.file(path)
    return { size: bytes.length, modifiedMs }
  }

  async read(path: string): Promise<Buffer> {
    return this.file(path).bytes
  }

  async *stream(path: string): AsyncIterable<Buffer> {
    yield this.file(path).bytes
  }

  open(path: string, size: number): InputFile {
    const name = `${this.location}/${path}`
    return { name, size, read: async (offset, length) => inMemory(name, this.file(path).bytes).read(offset, length) }
  }

  async create(path: string): Promise<OutputFile> {
    const sink = new ByteSink()
    return {
      get size() {
        return sink.length
      },
      write: async (bytes) => sink.raw(bytes),
      close: () => this.put(path, sink.view()),
      abort: async () => {},
    }
  }

  async put(path: string, content: Uint8Array | string, { ifAbsent = false } = {}): Promise<void> {
    if (ifAbsent && this.files.has(path))
      throw new LakesearchError('conflict', `${this.location}/${path} was written by another writer.`)
    this.files.set(path, { bytes: Buffer.from(content), modifiedMs: Date.now(), version: randomUUID() })
  }

  async remove(path: string): Promise<void> {
    for (const other of this.files.keys())
      if (`${other}/`.startsWith(`${path.replace(/\/$/, '')}/`)) this.files.delete(other)
  }

  async removeIfEmpty(): Promise<void> {}

  async lock(): Promise<() => Promise<void>> {
    const endTurn = await this.turns.take()
    return async () => endTurn()
  }

  release(): void {}

  private file(path: string): Held {
    const file = this.files.get(path)
    if (file) return file
    throw new LakesearchError('not_found', `${this.location}/${path} is missing.`)
  }
}
