import { STOP_BYTE } from '../../analysis/analyzer.js'
import { paddedView } from '../../bytes/packed.js'
import { ByteSource } from '../../bytes/source.js'
import type { ByteStrings } from '../../bytes/strings.js'
import { idWidthFor, type SegmentInfo } from '../layout.js'
import { Postings } from './postings.js'

/** The rows of one page of each paged column. */
export class PostingsPage {
  private readonly cellView: DataView
  private readonly idView: DataView
  /** For each row, the bit at which its ordinals start. */
  private readonly idBits: Int32Array

  constructor(
    private readonly info: SegmentInfo,
    readonly keywords: ByteStrings,
    private readonly cells: ByteStrings,
    ids: Buffer,
  ) {
    const source = new ByteSource(ids)
    // Past the repetition levels, the definition levels, the width and the header of the run.
    for (let levels = 0; levels < 2; levels++) source.raw(source.u32())
    source.u8()
    if (source.at < ids.length) source.varint()
    this.cellView = paddedView(cells.bytes)
    this.idView = paddedView(ids)
    this.idBits = new Int32Array(cells.length)
    const counts = new ByteSource(cells.bytes)
    for (let row = 0, bit = source.at * 8; row < cells.length; row++) {
      this.idBits[row] = bit
      counts.at = cells.starts[row]
      bit += counts.varint() * idWidthFor(info.documents)
    }
  }

  postings(row: number): Postings {
    const { keywords, cells, info } = this
    const ids =
      keywords.bytes[keywords.starts[row]] === STOP_BYTE ? undefined : { view: this.idView, bit: this.idBits[row] }
    return new Postings(
      cells.bytes,
      { view: this.cellView, bit: cells.starts[row] * 8 },
      ids,
      info.documents,
      info.lengths.length,
    )
  }
}
