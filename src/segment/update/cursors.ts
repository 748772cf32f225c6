import type { ByteStrings } from '../../bytes/strings.js'
import type { StringRun } from '../../formats/parquet/reader.js'
import type { Field, Row } from '../../formats/types.js'
import type { SliceReader } from '../../hudi/read/slice-reader.js'

/** Where fewer than one row in this many is wanted, fetching each beats decoding all. */
const SPARSE = 16
/** Rows that are fetched at once, since an object store makes each request wait. */
const TOGETHER = 32

/** Reads a slice forwards, a run of consecutive positions at a time: `items` are those from `first` up to `end`. */
export class Cursor<Items> {
  first = 0
  end = 0
  items!: Items

  constructor(private readonly runs: AsyncGenerator<[first: number, items: Items & { length: number }]>) {}

  async seek(position: number): Promise<void> {
    while (this.end <= position) {
      const { value } = await this.runs.next()
      if (!value) throw new Error('A column has fewer rows than its file')
      this.first = value[0]
      this.items = value[1]
      this.end = value[0] + value[1].length
    }
  }
}

export function stringCursor(runs: AsyncGenerator<StringRun>): Cursor<ByteStrings> {
  async function* pairs(): AsyncGenerator<[number, ByteStrings]> {
    for await (const { first, strings } of runs) yield [first, strings]
  }
  return new Cursor(pairs())
}

/** Some columns of the rows at the ascending `positions`. */
export function rowCursor(reader: SliceReader, fields: Field[], positions: Int32Array): Cursor<Row[]> {
  async function* runs(): AsyncGenerator<[number, Row[]]> {
    let at = positions[0]
    const end = Math.min(reader.baseRows, positions[positions.length - 1] + 1)
    if (reader.base && positions.length * SPARSE > end - at) {
      for await (const rows of reader.base.rows(fields, at, end)) {
        yield [at, rows]
        at += rows.length
      }
    }
    const left = positions.filter((position) => position >= at)
    for (let i = 0; i < left.length; i += TOGETHER) {
      const fetch = async (position: number): Promise<[number, Row[]]> => [
        position,
        [await reader.rowAt(position, fields)],
      ]
      yield* await Promise.all(Array.from(left.subarray(i, i + TOGETHER), fetch))
    }
  }
  return new Cursor(runs())
}
