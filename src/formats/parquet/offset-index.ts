// Parquet's OffsetIndex: a struct whose first field lists, for each data page, a struct of i64 offset, i32 size and i64 first row.
import { ByteSink } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { endSealed, readInts, readListHeader, TYPE, writeField, writeInt, writeListHeader } from './thrift.js'

export function readOffsetIndex(bytes: Buffer, visit: (offset: number, length: number, row: number) => void): void {
  const source = new ByteSource(bytes)
  if (source.u8() !== ((1 << 4) | TYPE.list)) throw new RangeError('a page index lists no pages')
  const page = new Float64Array(4)
  for (let count = readListHeader(source); count > 0; count--) {
    readInts(source, page)
    visit(page[1], page[2], page[3])
  }
}

/** The pages lie at `offsets` in a chunk of `size` bytes that begins at `start`. */
export function writeOffsetIndex(start: number, size: number, offsets: number[], firstRows: number[]): Buffer {
  const sink = new ByteSink()
  writeField(sink, TYPE.list)
  writeListHeader(sink, TYPE.struct, offsets.length)
  for (let i = 0; i < offsets.length; i++) {
    writeInt(sink, start + offsets[i], TYPE.i64)
    writeInt(sink, (offsets[i + 1] ?? size) - offsets[i])
    writeInt(sink, firstRows[i], TYPE.i64)
    sink.u8(TYPE.stop)
  }
  endSealed(sink, 0)
  return sink.view()
}
