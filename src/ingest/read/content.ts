// One pass over an incoming file: its bytes, gunzipped if its name says so, and the hash of what is stored.

import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { closeSync, createReadStream, openSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { pipeline, Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js'
import { awaitedLater } from '../../collections.js'
import { hasCode, LakesearchError } from '../../errors.js'
import { MAX_RECORD_BYTES } from '../../limits.js'
import { LocalStorage, readFully } from '../../storage/local.js'
import { Spool } from '../../storage/spool.js'
import { type InputFile, inMemory } from '../../storage/storage.js'
import type { SourceFile } from '../find/source-file.js'

const CHUNK_BYTES = 1 << 20
export const [LF, CR] = Buffer.from('\n\r')

export function checkEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding
  } catch {
    throw new LakesearchError(
      'usage',
      `"${label}" is not an encoding. Give one such as utf-8, utf-16le or windows-1252.`,
    )
  }
}

/** The file as a whole cannot be loaded. */
export const unreadable = (where: string, message: string): LakesearchError =>
  new LakesearchError('bad_input', `${where}: ${message}`)

const notText = (where: string, encoding: string): LakesearchError =>
  unreadable(
    where,
    `the bytes are not valid ${encoding}. Name the file's encoding with --encoding, such as windows-1252.`,
  )

/** Text that `Content.text` passed on unchecked. */
export function decodeUtf8(bytes: Buffer, from: number, to: number, path: string, line: number): string {
  const text = bytes.toString('utf8', from, to)
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(from, to))) throw notText(`${path}, line ${line}`, 'utf-8')
  return text
}

/** Starts to read a small file of an object store, where waiting for each in turn would take most of the time. */
export function fetchAhead({ storage, name, size }: SourceFile): Promise<Buffer> | undefined {
  return storage && size <= CHUNK_BYTES ? awaitedLater(storage.read(name)) : undefined
}

export class Content {
  /** Bytes read so far. */
  size = 0
  private readonly hash = createHash('sha1')

  constructor(
    readonly file: SourceFile,
    private readonly encoding = 'utf-8',
    private readonly onRead?: (bytes: number) => void,
    /** The whole file, if it has been asked for already. */
    private readonly fetched?: Promise<Buffer>,
  ) {}

  get isGzipped(): boolean {
    return /\.gz$/i.test(this.file.name)
  }

  /** Of what has been read. */
  get sha1(): string {
    return this.hash.digest('base64url')
  }

  /** The bytes as they are stored. What is appended to a local file meanwhile is left to a later batch. */
  async *stored(): AsyncGenerator<Buffer> {
    for await (const bytes of await this.chunks()) {
      this.hash.update(bytes)
      this.size += bytes.length
      this.onRead?.(bytes.length)
      yield bytes
    }
  }

  /**
   * How the file differs from an earlier version. It has `grown` if whole lines were added to its end. A carriage return
   * alone does not count as a line end, since in CSV that depends on the rest of the file.
   */
  async compare(earlier: { size: number; sha1: string }): Promise<'same' | 'grown' | 'changed'> {
    if (this.file.size < earlier.size) return 'changed'
    const prefix = createHash('sha1')
    let left = earlier.size
    let last = LF
    let [hasFeed, hasReturn] = [false, false]
    let added = ''
    for await (const bytes of this.stored()) {
      const part = bytes.subarray(0, left)
      prefix.update(part)
      left -= part.length
      last = part.at(-1) ?? last
      hasFeed ||= part.includes(LF)
      hasReturn ||= part.includes(CR)
      added += bytes.toString('latin1', part.length, part.length + 2)
      if (added.length >= 2) break
    }
    if (prefix.digest('base64url') !== earlier.sha1) return 'changed'
    if (added === '') return 'same'
    const isAtLineEnd = (last === LF || /^\r?\n/.test(added)) && (hasFeed || !hasReturn)
    return isAtLineEnd && !this.isGzipped ? 'grown' : 'changed'
  }

  bytes(): AsyncIterable<Buffer> {
    return this.isGzipped && this.file.size > 0 ? this.gunzipped() : this.stored()
  }

  /** As UTF-8. A byte-order mark outranks the encoding. Text that is UTF-8 already is for its reader to check. */
  async *text(): AsyncGenerator<Buffer> {
    let { encoding } = this
    let decoder: InstanceType<typeof TextDecoder> | undefined
    let isFirst = true
    const decode = (bytes?: Buffer) => {
      try {
        return Buffer.from(decoder?.decode(bytes, { stream: bytes !== undefined }) ?? '')
      } catch {
        throw notText(this.file.path, encoding)
      }
    }
    for await (let bytes of this.bytes()) {
      if (isFirst) {
        const marked = getBOMEncoding(bytes)
        encoding = marked ?? encoding
        if (marked === 'utf-8') bytes = bytes.subarray(3)
        if (encoding !== 'utf-8') decoder = new TextDecoder(encoding, { fatal: true })
        // UTF-16 without its mark is valid UTF-8, with a zero beside each ASCII letter.
        else if (bytes[0] === 0 || bytes[1] === 0) throw notText(this.file.path, encoding)
        isFirst = false
      }
      yield decoder ? decode(bytes) : bytes
    }
    if (decoder) yield decode()
  }

  /** Lends the bytes to a reader that seeks. They are copied first if they are remote or gzipped. */
  async withInput(use: (input: InputFile) => Promise<void>): Promise<void> {
    const { path, size, storage } = this.file
    if (size <= CHUNK_BYTES && !this.isGzipped) return use(inMemory(path, await whole(this.stored(), path)))
    const isCopied = storage !== undefined || this.isGzipped
    const [spool, local] = [new Spool(), new LocalStorage(dirname(path))]
    const read = async (offset: number, length: number) => {
      if (!(offset >= 0 && length >= 0 && offset + length <= spool.size))
        throw new RangeError('a range lies outside the file')
      const bytes = Buffer.allocUnsafe(length)
      spool.read(bytes, offset)
      return bytes
    }
    try {
      for await (const bytes of this.bytes()) if (isCopied) spool.write(bytes)
      await use(isCopied ? { name: path, size: spool.size, read } : local.open(basename(path), size))
    } finally {
      spool.clear()
      local.release()
    }
  }

  private async chunks(): Promise<Iterable<Buffer> | AsyncIterable<Buffer>> {
    const { path, name, size, storage } = this.file
    if (this.fetched) return [await this.fetched]
    if (storage) return storage.stream(name)
    if (size <= CHUNK_BYTES) return [readSmall(path, size)]
    return createReadStream(path, { highWaterMark: CHUNK_BYTES, end: size - 1 })
  }

  private async *gunzipped(): AsyncGenerator<Buffer> {
    const chunkSize = Math.min(CHUNK_BYTES, Math.max(1 << 14, this.file.size * 8))
    try {
      yield* pipeline(Readable.from(this.stored(), { highWaterMark: 2 }), createGunzip({ chunkSize }), () => {})
    } catch (error) {
      if (!hasCode(error, 'Z_DATA_ERROR', 'Z_BUF_ERROR')) throw error
      throw unreadable(this.file.path, 'it is not a whole gzip file. Copy it again, or take .gz off its name.')
    }
  }
}

/** A file that is one record. */
export async function whole(chunks: AsyncIterable<Buffer>, path: string): Promise<Buffer> {
  const parts: Buffer[] = []
  let size = 0
  for await (const bytes of chunks) {
    size += bytes.length
    if (size > MAX_RECORD_BYTES)
      throw unreadable(path, `it is longer than the ${MAX_RECORD_BYTES >> 20} MB that one row can hold. Split it.`)
    parts.push(bytes)
  }
  return parts.length === 1 ? parts[0] : Buffer.concat(parts)
}

/** At once: for a small file, trips through the thread pool cost many times the read. */
function readSmall(path: string, size: number): Buffer {
  const fd = openSync(path, 'r')
  try {
    const bytes = Buffer.allocUnsafe(size)
    return bytes.subarray(0, readFully(fd, bytes, 0))
  } finally {
    closeSync(fd)
  }
}
