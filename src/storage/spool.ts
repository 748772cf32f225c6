import { randomUUID } from 'node:crypto'
import { closeSync, fstatSync, openSync, unlinkSync, write } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ByteSink, partOf } from '../bytes/sink.js'
import { hasCode, LakesearchError } from '../errors.js'
import { readFully } from './local.js'
import { writeFully } from './local-output.js'
import type { OutputFile } from './storage.js'

const COPY_BYTES = 1 << 20

/** For a failure to make a file there, which callers would take for a fault of the file that they are reading. */
export function blameTemporaryFolder(error: unknown): never {
  if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES', 'EROFS')) throw error
  const message = `No temporary file can be made in ${tmpdir()}. Set TMPDIR to a folder that can be written to.`
  throw new LakesearchError('usage', message, { cause: error })
}

/** Closes the files of spools that an error left behind. */
const abandoned = new FinalizationRegistry(closeSync)

/** Scratch bytes that move to a temporary file once they outgrow memory. The file has no name, so a kill leaves nothing. */
export class Spool {
  /** Append here and then call `settle`, or use `write`. */
  tail: ByteSink
  private fd = -1
  private spilled = 0
  /** How much of `tail` a pool thread was given to write, and when all such writes have ended. */
  private ahead: { length: number; isWritten: boolean } | undefined = undefined
  private spareTail: ByteSink | undefined = undefined
  private writing: Promise<unknown> | undefined = undefined

  constructor(private readonly memoryBytes = 4 << 20) {
    this.tail = this.newTail()
  }

  get size(): number {
    return this.spilled + this.tail.length
  }

  write(bytes: Uint8Array, from = 0, to = bytes.length): void {
    this.tail.raw(bytes, from, to)
    this.settle()
  }

  settle(): void {
    if (this.tail.length >= this.memoryBytes) this.flush()
  }

  /** Moves everything to the file, and gives the memory back. */
  spill(): void {
    this.flush()
    this.tail = this.newTail()
  }

  /** Has a pool thread begin what the next `flush` does, for which that then need not wait. */
  flushAhead(): void {
    const fd = this.openFile()
    const ahead = { length: this.tail.length, isWritten: false }
    // If it fails, `flush` tries again and meets the error. The spool is kept from the garbage collector until then.
    const ended = new Promise((resolve) =>
      write(fd, this.tail.bytes, 0, ahead.length, this.spilled, (error, count) => {
        ahead.isWritten = !error && count === ahead.length
        resolve(this)
      }),
    )
    this.writing = Promise.all([this.writing, ended])
    this.ahead = ahead
  }

  /** Moves `tail` to the file. */
  flush(): void {
    const { tail, ahead } = this
    const fd = this.openFile()
    // The callback may be waiting for this thread. Linux extends a file only once it has the bytes.
    const isWritten =
      ahead?.length === tail.length &&
      (ahead.isWritten || (process.platform === 'linux' && fstatSync(fd).size === this.size))
    if (!isWritten) writeFully(fd, tail.view(), this.spilled)
    // The pool thread may yet read it.
    if (!isWritten && ahead) {
      this.tail = this.spareTail ?? this.newTail()
      this.spareTail = undefined
      void this.writing?.then(() => {
        this.spareTail = tail
      })
    }
    this.spilled += tail.length
    this.ahead = undefined
    tail.length = 0
  }

  /** Fills `target` with the bytes from `offset`. */
  read(target: Uint8Array, offset: number): void {
    const onDisk = Math.max(0, Math.min(target.length, this.spilled - offset))
    if (onDisk > 0) readFully(this.fd, target.subarray(0, onDisk), offset)
    const from = offset + onDisk - this.spilled
    if (onDisk < target.length) this.tail.bytes.copy(target, onDisk, from, from + target.length - onDisk)
  }

  /** `ranges` has the start and end of each piece to copy. */
  async copyTo(out: Pick<OutputFile, 'write'>, ranges = [0, this.size]): Promise<void> {
    const { spilled, tail } = this
    const buffer = Buffer.allocUnsafe(Math.min(COPY_BYTES, spilled))
    for (let i = 0; i < ranges.length; i += 2) {
      const end = ranges[i + 1]
      let at = ranges[i]
      while (at < Math.min(end, spilled)) {
        const piece = partOf(buffer, 0, Math.min(end - at, spilled - at, buffer.length))
        this.read(piece, at)
        await out.write(piece)
        at += piece.length
      }
      if (at < end) await out.write(partOf(tail.bytes, at - spilled, end - spilled))
    }
  }

  /** Empties the spool, which can then be used again. */
  clear(): void {
    const { fd, writing } = this
    if (fd >= 0) {
      abandoned.unregister(this)
      if (writing) void writing.then(() => closeSync(fd))
      else closeSync(fd)
    }
    this.fd = -1
    this.writing = this.ahead = undefined
    this.spilled = this.tail.length = 0
  }

  private newTail(): ByteSink {
    return new ByteSink(256, this.memoryBytes + COPY_BYTES)
  }

  private openFile(): number {
    if (this.fd >= 0) return this.fd
    const path = join(tmpdir(), `lakesearch-${randomUUID()}`)
    try {
      this.fd = openSync(path, 'wx+', 0o600)
    } catch (error) {
      blameTemporaryFolder(error)
    }
    abandoned.register(this, this.fd, this)
    unlinkSync(path)
    return this.fd
  }
}
