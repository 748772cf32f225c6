import { ByteSink } from '../../bytes/sink.js'
import { ByteStringsBuilder } from '../../bytes/strings.js'

/** One keyword on its way into a segment. The same object serves for the next, so that none is made for each. */
export class Occurrences {
  readonly keyword = new ByteSink()
  /** In the order of their numbers. */
  readonly forms = new ByteStringsBuilder()
  /** `pairs[from..to)` holds a slot and a position for each occurrence, in ascending order. */
  pairs: Int32Array = new Int32Array(0)
  from = 0
  to = 0

  begin(bytes: Uint8Array, from: number, to: number): void {
    this.keyword.length = 0
    this.keyword.raw(bytes, from, to)
    this.forms.clear()
  }
}

export type KeywordSink = (occurrences: Occurrences) => void
