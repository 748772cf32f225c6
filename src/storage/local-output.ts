// Writes one file to a local disk.
import { writeSync } from 'node:fs'
import { type FileHandle, link, open, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { ByteSink } from '../bytes/sink.js'
import { awaitedLater } from '../collections.js'
import { draftIn, syncFolder } from './durability.js'
import { type OutputFile, writeTo } from './storage.js'

const WRITE_BUFFER_BYTES = 1 << 18
const SYNC_AHEAD_BYTES = 8 << 20

/** Without an `offset` it appends. */
export function writeFully(fd: number, bytes: Uint8Array, offset?: number): void {
  for (let at = 0; at < bytes.length; )
    at += writeSync(fd, bytes, at, bytes.length - at, offset === undefined ? null : offset + at)
}

export class LocalOutput implements OutputFile {
  size = 0
  private readonly pending = new ByteSink()
  /** A large file goes to the disk while it is written, which leaves less for `close` to wait for. */
  private syncing: Promise<void> | undefined
  private syncedTo = 0

  constructor(
    private readonly handle: FileHandle,
    private readonly folder?: string,
  ) {}

  async write(bytes: Uint8Array): Promise<void> {
    this.size += bytes.length
    if (this.pending.length + bytes.length > WRITE_BUFFER_BYTES) this.flush()
    if (bytes.length > WRITE_BUFFER_BYTES) writeFully(this.handle.fd, bytes)
    else this.pending.raw(bytes)
    if (this.size - this.syncedTo < SYNC_AHEAD_BYTES) return
    this.syncedTo = this.size
    // The system reports a failure only once, so `close` must meet it.
    this.syncing = awaitedLater(Promise.resolve(this.syncing).then(() => this.handle.datasync()))
  }

  async close(): Promise<void> {
    this.flush()
    await this.syncing
    await this.handle.sync()
    await this.handle.close()
    if (this.folder) await syncFolder(this.folder)
  }

  abort(): Promise<void> {
    return this.handle.close()
  }

  private flush(): void {
    writeFully(this.handle.fd, this.pending.view())
    this.pending.length = 0
  }
}

/** Gives a file its name only once all of it is on disk. */
export async function publish(file: string, bytes: Uint8Array, ifAbsent: boolean): Promise<void> {
  const draft = draftIn(dirname(file))
  try {
    await writeTo(new LocalOutput(await open(draft, 'wx')), (out) => out.write(bytes))
    if (!ifAbsent) await rm(checksumFile(file), { force: true })
    await (ifAbsent ? link : rename)(draft, file)
  } finally {
    await rm(draft, { force: true })
  }
}

/** Hadoop keeps one beside each local file, and refuses the file if they disagree. */
export const checksumFile = (file: string): string => join(dirname(file), `.${basename(file)}.crc`)
