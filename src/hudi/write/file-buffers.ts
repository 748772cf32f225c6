import { ByteStringsBuilder } from '../../bytes/strings.js'
import { SpoolSet } from '../../storage/spool-set.js'

/** More than a row group of the default size. */
const CHUNK_MEMORY_BYTES = 32 << 20
const KEY_BYTES = 16 << 20

/** The large buffers of one base file after another. New ones for each would pile up until the garbage collector came. */
export class FileBuffers {
  readonly spools = new SpoolSet(CHUNK_MEMORY_BYTES)
  private readonly keys = new ByteStringsBuilder(KEY_BYTES)

  emptyKeys(): ByteStringsBuilder {
    this.keys.clear()
    return this.keys
  }
}
