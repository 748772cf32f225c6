import { randomUUID } from 'node:crypto'
import { ByteSink } from '../../bytes/sink.js'
import { awaitedLater } from '../../collections.js'
import type { OutputFile } from '../storage.js'
import type { Upload } from './bucket.js'
import type { BucketClient } from './client.js'
import type { WriterLease } from './writer-lease.js'

/** S3 wants 5 MiB or more, and GCS a multiple of 256 KiB. */
export const PART_BYTES = 8 << 20

/** Holds two parts at most: one is sent while the next fills. A file of one part is a single request. */
export class ObjectOutput implements OutputFile {
  size = 0
  private readonly tag = randomUUID()
  private filling = new ByteSink()
  private parts = 0
  private sending: Promise<void> = Promise.resolve()
  private upload: Upload | undefined
  private isOver = false

  /** `lease` is that of the lock that the file is written under, if this thread holds it. */
  constructor(
    private readonly client: BucketClient,
    private readonly key: string,
    private readonly lease: WriterLease | undefined,
  ) {}

  async write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; ) {
      // Only once more follows, so that the last part is never empty.
      if (this.filling.length === PART_BYTES) await this.startPart(false)
      const end = Math.min(bytes.length, at + PART_BYTES - this.filling.length)
      this.filling.raw(bytes, at, end)
      this.size += end - at
      at = end
    }
  }

  async close(): Promise<void> {
    const { client, key, tag, lease } = this
    const bytes = this.filling.view()
    if (this.parts === 0) await (lease ? lease.overwrite(key, bytes, tag) : client.put(key, bytes, undefined, tag))
    else {
      await lease?.check()
      try {
        await this.startPart(true)
        await this.sending
        await client.send('write', key, (_, signal) => (this.upload as Upload).finish(signal), this.size / 64)
      } catch (error) {
        // An upload that was finished without a reply cannot be finished again.
        const stored = await client.head(key).catch(() => undefined)
        if (stored?.tag !== tag || stored.size !== this.size) throw error
      }
    }
    this.isOver = true
    await lease?.takeBackIfLate(key, tag)
  }

  async abort(): Promise<void> {
    if (this.isOver) return
    this.isOver = true
    await this.sending.catch(() => {})
    const { upload } = this
    if (upload) await this.client.send('delete', this.key, (_, signal) => upload.abort(signal)).catch(() => {})
  }

  private async startPart(isLast: boolean): Promise<void> {
    const { client, key, tag } = this
    await this.sending
    this.upload ??= await client.send('write', key, (bucket, signal) => bucket.upload(key, tag, signal))
    const { upload } = this
    const part = { offset: this.parts * PART_BYTES, number: ++this.parts, bytes: this.filling.view(), isLast }
    this.filling = new ByteSink(isLast ? 0 : PART_BYTES)
    this.sending = client.send('write', key, (_, signal) => upload.send(part, signal), part.bytes.length)
    // The next part or `close` reports a failure.
    awaitedLater(this.sending)
  }
}
