/** Range reads of a file that never changes. */
export interface InputFile {
  /** For messages and cache keys. */
  readonly name: string
  readonly size: number
  /** Set if a small read costs less than the memory to keep it. */
  readonly isLocal?: boolean
  /** Exactly `length` bytes, or an error. */
  read(offset: number, length: number): Promise<Buffer>
}

/** A file being written. It is durable once `close` resolves. */
export interface OutputFile {
  /** Bytes written so far. */
  readonly size: number
  /** The caller may reuse `bytes` once this resolves. */
  write(bytes: Uint8Array): Promise<void>
  close(): Promise<void>
  /** Lets go of an unfinished file; does nothing after `close`. */
  abort(): Promise<void>
}

export interface Entry {
  name: string
  isFolder: boolean
  /** Of a file, where the listing gives it at no cost. */
  size?: number
}

export interface StoredFile {
  /** From the storage's location, not from the folder that was walked. */
  path: string
  size: number
  modifiedMs: number
  /** Differs whenever the content may have changed. */
  version: string
}

/**
 * The files under one location. Paths are relative, with `/` between their parts, and cannot lead outside it.
 * A missing file is a `not_found` error; a missing folder is empty; folders are made as needed.
 */
export interface Storage {
  /** Absolute, and accepted by `openStorage`. */
  readonly location: string
  /** Set if each call is a round trip, so that it pays to ask early for what may be needed. */
  readonly isRemote?: boolean
  list(folder: string): Promise<Entry[]>
  /** Every file in a folder and below it, in no set order. It reads a page of the listing at a time. */
  walk(folder: string): AsyncIterable<StoredFile>
  stat(path: string): Promise<{ size: number; modifiedMs: number }>
  read(path: string): Promise<Buffer>
  /** A whole file, in pieces that the caller may keep. */
  stream(path: string): AsyncIterable<Buffer>
  /** Touches nothing until the first read. */
  open(path: string, size: number): InputFile
  create(path: string): Promise<OutputFile>
  /** Atomic and durable. With `ifAbsent`, an existing file is a `conflict` error. */
  put(path: string, bytes: Uint8Array | string, options?: { ifAbsent?: boolean }): Promise<void>
  /** Removes a file or a whole folder, if it is there. That is durable too, so removals keep their order. */
  remove(path: string): Promise<void>
  /** Where the lock is a lease: removes a commit's file, such that this cannot take effect after a later writer's work. */
  retract?(path: string): Promise<void>
  /** Where files carry their writer's mark: whether lakesearch wrote this one. */
  isOurs?(path: string): Promise<boolean>
  /** Removes a folder only if nothing is in it. */
  removeIfEmpty(folder: string): Promise<void>
  /** Waits for an exclusive lock that ends with the process at the latest, or a lease after it. Resolves to its release. */
  lock(path: string, onWait?: () => void): Promise<() => Promise<void>>
  /** Where the lock is a lease: throws a `conflict` if it is lost. */
  checkLease?(): Promise<void>
  /** Lets go of what is held open for reading. The storage stays usable. */
  release(): void
}

export const joinPath = (...parts: string[]): string => parts.filter((part) => part !== '').join('/')

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1)

/** Empty for a path at the top. */
export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')))

/** A part of a file as a file of its own. */
export const sliceOf = (file: InputFile, start: number, size: number): InputFile => ({
  name: `${file.name} (from byte ${start})`,
  size,
  read: (offset, length) => file.read(start + offset, length),
})

export const inMemory = (name: string, bytes: Buffer): InputFile => ({
  name,
  size: bytes.length,
  async read(offset, length) {
    if (offset < 0 || offset + length > bytes.length) throw new RangeError('a range lies outside the file')
    return bytes.subarray(offset, offset + length)
  },
})

/** Runs `fill` on a new file, and closes it or lets go of it. */
export async function writeTo<T>(out: OutputFile, fill: (out: OutputFile) => Promise<T>): Promise<T> {
  try {
    const result = await fill(out)
    await out.close()
    return result
  } finally {
    await out.abort()
  }
}

/** Keeps ranges of objects, each with the version that it was read from. */
export interface RangeCache {
  get(name: string): { version: string; bytes: Buffer } | undefined
  set(name: string, version: string, bytes: Buffer): void
}

export interface ReadCounter {
  reads: number
  bytes: number
}

/** The same storage, with its range reads added to `counter`. */
export function countingReads(storage: Storage, counter: ReadCounter): Storage {
  const open: Storage['open'] = (path, size) => {
    const file = storage.open(path, size)
    const read: InputFile['read'] = (offset, length) => {
      counter.reads++
      counter.bytes += length
      return file.read(offset, length)
    }
    return { ...file, read }
  }
  return Object.assign(Object.create(storage), { open })
}
