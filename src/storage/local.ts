import {
  closeSync,
  createReadStream,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs'
import { mkdir, open, rm, rmdir } from 'node:fs/promises'
import { dirname, join, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { damaged, hasCode, ignoring, LakesearchError, MissingFile } from '../errors.js'
import { checkConfined } from './confined.js'
import { makeFolder, sweep, syncFolder, syncFoldersAbove } from './durability.js'
import { checksumFile, LocalOutput, publish } from './local-output.js'
import { type Entry, type InputFile, joinPath, type OutputFile, type Storage, type StoredFile } from './storage.js'

const OPEN_FILES = 128
const STREAM_BYTES = 1 << 20
const LOCK_POLL_MS = 15
/** Lets `paddedView` work on what was read without copying it. */
const SPARE_BYTES = 4

/** Returns how many bytes there were. */
export function readFully(fd: number, target: Uint8Array, offset: number): number {
  let at = 0
  for (let count = -1; at < target.length && count !== 0; at += count) {
    count = readSync(fd, target, at, target.length - at, offset + at)
  }
  return at
}

/** Reads are synchronous: from the system's cache one takes a fraction of a trip through Node's thread pool. */
export class LocalStorage implements Storage {
  private readonly descriptors = new LRUCache<string, number>({ max: OPEN_FILES, dispose: (fd) => closeSync(fd) })

  /** Changes that have failed, each of which may have left a draft or a name that is not synced. */
  private failures = 0

  constructor(readonly location: string) {}

  async list(folder: string): Promise<Entry[]> {
    const path = this.resolve(folder)
    try {
      return readdirSync(path, { withFileTypes: true }).map((entry) => {
        const target = entry.isSymbolicLink() ? statSync(join(path, entry.name), { throwIfNoEntry: false }) : entry
        return { name: entry.name, isFolder: target?.isDirectory() ?? false }
      })
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) return []
      throw error
    }
  }

  walk(folder: string): AsyncIterable<StoredFile> {
    return this.walkBelow(folder.replace(/\/$/, ''), [])
  }

  async stat(path: string): Promise<{ size: number; modifiedMs: number }> {
    const { size, mtimeMs } = existing(this.resolve(path), (file) => statSync(file))
    return { size, modifiedMs: mtimeMs }
  }

  async read(path: string): Promise<Buffer> {
    return existing(this.resolve(path), (file) => readFileSync(file))
  }

  async *stream(path: string): AsyncIterable<Buffer> {
    const name = this.resolve(path)
    yield* createReadStream(name, { fd: existing(name, (file) => openSync(file, 'r')), highWaterMark: STREAM_BYTES })
  }

  open(path: string, size: number): InputFile {
    const name = this.resolve(path)
    const read = async (offset: number, length: number): Promise<Buffer> => {
      if (!(offset >= 0 && length >= 0 && offset + length <= size))
        throw damaged(name, 'it names a range outside itself')
      const bytes = Buffer.allocUnsafe(length + SPARE_BYTES).subarray(0, length)
      if (readFully(this.descriptor(name), bytes, offset) < length)
        throw damaged(name, `it has fewer than ${size} bytes`)
      return bytes
    }
    return { name, size, isLocal: true, read }
  }

  create(path: string): Promise<OutputFile> {
    return this.change(path, async (file) => {
      await makeFolder(dirname(file))
      return new LocalOutput(await open(file, 'w'), dirname(file))
    })
  }

  put(path: string, content: Uint8Array | string, { ifAbsent = false } = {}): Promise<void> {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content
    return this.change(path, async (file) => {
      await makeFolder(dirname(file))
      try {
        // An empty file is whole as soon as it exists. Others get their name only once they are on disk.
        if (bytes.length === 0) await (await open(file, ifAbsent ? 'wx' : 'w')).close()
        else {
          await publish(file, bytes, ifAbsent).catch((error) => {
            // A writer that has just taken the lock may sweep away the draft of one that needs none.
            if (!hasCode(error, 'ENOENT')) throw error
            return publish(file, bytes, ifAbsent)
          })
        }
      } catch (error) {
        if (!hasCode(error, 'EEXIST')) throw error
        throw new LakesearchError('conflict', `${file} was written by another writer. Run the command again.`)
      }
      await syncFolder(dirname(file))
    })
  }

  remove(path: string): Promise<void> {
    return this.change(path, async (file) => {
      this.descriptors.delete(file)
      await rm(file, { recursive: true, force: true })
      await rm(checksumFile(file), { force: true })
      await syncFolder(dirname(file)).catch(ignoring('ENOENT'))
    })
  }

  removeIfEmpty(folder: string): Promise<void> {
    return this.change(folder, (path) =>
      rmdir(path)
        .then(() => syncFolder(dirname(path)))
        .catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST')),
    )
  }

  /** A file beside the lock is there while it is held, and stays if a change fails. So the next holder knows to sweep. */
  async lock(path: string, onWait?: () => void): Promise<() => Promise<void>> {
    const { tryLock } = (await import('fs-native-extensions')).default
    const [file, sign] = [this.resolveToChange(path), this.resolveToChange(`${path}.held`)]
    if (!exists(file)) {
      await mkdir(dirname(file), { recursive: true })
      await syncFoldersAbove(file)
    }
    const handle = await open(file, 'a')
    try {
      // Polled, because a blocking wait would hold one of the few pool threads that the owner may need to finish.
      for (let polls = 0; !tryLock(handle.fd); polls++) {
        if (polls * LOCK_POLL_MS >= 1000 && (polls - 1) * LOCK_POLL_MS < 1000) onWait?.()
        await sleep(LOCK_POLL_MS)
      }
      if (exists(sign)) await sweep(this.location)
      else await this.put(`${path}.held`, '')
    } catch (error) {
      await handle.close()
      throw error
    }
    const { failures } = this
    return async () => {
      // If it stays, that costs a sweep.
      if (this.failures === failures) await rm(sign, { force: true }).catch(() => {})
      await handle.close()
    }
  }

  release(): void {
    this.descriptors.clear()
  }

  /** Follows links, except back to one of the real folders `above`. */
  private async *walkBelow(folder: string, above: string[]): AsyncIterable<StoredFile> {
    const entries = await this.list(folder)
    if (entries.length === 0) return
    const real = realpathSync(this.resolve(folder))
    if (above.includes(real)) return
    for (const { name, isFolder } of entries) {
      const path = joinPath(folder, name)
      if (isFolder) {
        yield* this.walkBelow(path, [...above, real])
        continue
      }
      const stats = statSync(this.resolve(path), { throwIfNoEntry: false })
      if (!stats?.isFile()) continue
      const { size, mtimeMs, ctimeMs, ino } = stats
      yield { path, size, modifiedMs: mtimeMs, version: `${ino}-${size}-${mtimeMs}-${ctimeMs}` }
    }
  }

  private descriptor(file: string): number {
    let fd = this.descriptors.get(file)
    if (fd !== undefined) return fd
    fd = existing(file, () => openSync(file, 'r'))
    this.descriptors.set(file, fd)
    return fd
  }

  private async change<T>(path: string, carryOut: (file: string) => Promise<T>): Promise<T> {
    const file = this.resolveToChange(path)
    try {
      return await carryOut(file)
    } catch (error) {
      if (!hasCode(error, 'conflict')) this.failures++
      throw error
    }
  }

  private resolveToChange(path: string): string {
    const file = this.resolve(path)
    checkConfined(this.location, file)
    return file
  }

  private resolve(path: string): string {
    const parts = path.split('/')
    if (parts.some((part) => part === '..' || part.includes(sep))) {
      throw new LakesearchError(
        'corrupt',
        `The path "${path}" leads outside ${this.location}. Check what wrote the table.`,
      )
    }
    return join(this.location, ...parts)
  }
}

const exists = (file: string): boolean => statSync(file, { throwIfNoEntry: false }) !== undefined

function existing<T>(file: string, use: (file: string) => T): T {
  try {
    return use(file)
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error
    throw new MissingFile(file)
  }
}
