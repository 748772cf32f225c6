import { randomUUID } from 'node:crypto'
import { closeSync, openSync, unlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ByteSink } from '../bytes/sink.js'
import { readFully } from './local.js'
import { writeFully } from './local-output.js'
import type { OutputFile } from './storage.js'

const COPY_BYTES = 1 << 20

/** Closes the files of spools that an error left behind. */
const abandoned = new FinalizationRegistry(closeSync)

/** Scratch bytes that move to a temporary file once they outgrow memory. The file has no name, so a kill leaves nothing. */
export class Spool {
  /** Append here and then call `settle`, or use `write`. */
  tail = new ByteSink()
  private fd = -1
  private spilled = 0

  constructor(private readonly memoryBytes = 4 << 20) {}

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
    this.tail = new ByteSink()
  }

  private flush(): void {
    if (this.fd < 0) {
      const path = join(tmpdir(), `lakesearch-${randomUUID()}`)
      this.fd = openSync(path, 'wx+', 0o600)
      abandoned.register(this, this.fd, this)
      unlinkSync(path)
    }
    writeFully(this.fd, this.tail.view())
    this.spilled += this.tail.length
    this.tail.length = 0
  }

  /** Fills `target` with the bytes from `offset`. */
  read(target: Uint8Array, offset: number): void {
    const onDisk = Math.max(0, Math.min(target.length, this.spilled - offset))
    if (onDisk > 0) readFully(this.fd, target.subarray(0, onDisk), offset)
    const from = offset + onDisk - this.spilled
    if (onDisk < target.length) this.tail.bytes.copy(target, onDisk, from, from + target.length - onDisk)
  }

  async copyTo(out: Pick<OutputFile, 'write'>): Promise<void> {
    const buffer = Buffer.allocUnsafe(Math.min(COPY_BYTES, this.spilled))
    for (let at = 0; at < this.spilled; at += buffer.length) {
      const part = buffer.subarray(0, this.spilled - at)
      this.read(part, at)
      await out.write(part)
    }
    await out.write(this.tail.view())
  }

  /** Empties the spool, which can then be used again. */
  clear(): void {
    if (this.fd >= 0) {
      abandoned.unregister(this)
      closeSync(this.fd)
    }
    this.fd = -1
    this.spilled = 0
    this.tail.length = 0
  }
}

/** Spools for the columns of one file after another. New ones for each would pile up until the garbage collector came. */
export class SpoolSet {
  private readonly spools: Spool[] = []

  constructor(private readonly memoryBytes: number) {}

  /** Whatever last had this number must be done with it. */
  empty(number: number): Spool {
    this.spools[number] ??= new Spool(this.memoryBytes)
    this.spools[number].clear()
    return this.spools[number]
  }
}
