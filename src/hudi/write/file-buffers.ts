import { SpoolSet } from '../../storage/spool-set.js'
import { StringSpool } from '../../storage/string-spool.js'

/** More than a row group of the default size. */
const CHUNK_MEMORY_BYTES = 32 << 20

/** The large buffers of one base file after another. New ones for each would pile up until the garbage collector came. */
export class FileBuffers {
  readonly spools = new SpoolSet(CHUNK_MEMORY_BYTES)
  /** Keys that compress well can take many times the size of their file. */
  readonly keys = new StringSpool()
}
