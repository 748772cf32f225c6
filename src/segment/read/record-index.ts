// Reads a segment's group of the record index, which gives the row of a keyword's hash.
import { hashBytes } from '../../bytes/hash.js'
import { lazy } from '../../collections.js'
import { type Block, HFileReader } from '../../formats/hfile/reader.js'
import { positionIn } from '../../hudi/metadata/record-index.js'
import type { BlockCache } from '../../storage/cache.js'
import type { InputFile } from '../../storage/storage.js'

export class RecordIndex {
  private readonly reader = lazy(() => HFileReader.open(this.file, this.cache))

  constructor(
    private readonly file: InputFile,
    private readonly cache: BlockCache,
    /** Tells its blocks from others' in the cache. */
    private readonly name: string,
  ) {}

  async entryCount(): Promise<number> {
    return (await this.reader()).entryCount
  }

  /** The row of the first keyword that has a hash, or -1. */
  async rowOf(hash: Buffer): Promise<number> {
    const entry = await (await this.reader()).get(hash)
    return entry ? positionIn(entry, entry.length) : -1
  }

  /** Like `rowOf`, from a twelfth of the memory. Very rarely it gives the row of another hash, so compare the keyword there. */
  async likelyRowOf(hash: Buffer): Promise<number> {
    const reader = await this.reader()
    const index = reader.blockOf(hash)
    if (index < 0) return -1
    const rows = await this.cache.get(
      `${index} ${this.name}`,
      async () => summarize(await reader.block(index)),
      ({ byteLength }) => byteLength,
    )
    const at = rows.indexOf(printOf(hash, 0, hash.length))
    return at < 0 ? -1 : rows[at + 1]
  }
}

/** Negative, and so unlike any row. */
const printOf = (bytes: Buffer, from: number, to: number): number => hashBytes(bytes, from, to) | (1 << 31)

/** For each entry, a fingerprint of its key and then its row. */
function summarize({ keys, values }: Block): Int32Array {
  const rows = new Int32Array(keys.length * 2)
  for (let i = 0; i < keys.length; i++) {
    rows[i * 2] = printOf(keys.bytes, keys.starts[i], keys.ends[i])
    rows[i * 2 + 1] = positionIn(values.bytes, values.ends[i])
  }
  return rows
}
