// DuckDB does not look at Parquet's checksums, so it would turn a damaged page into wrong values.
import { damaged } from '../../errors.js'
import type { ChunkReader } from '../../formats/parquet/chunk.js'
import { readPageHeader, storedBody } from '../../formats/parquet/page-header.js'
import type { ParquetFile } from '../../formats/parquet/reader.js'
import type { InputFile } from '../../storage/storage.js'

const READ_BYTES = 1 << 20
/** Enough for any page header. */
const HEADER_BYTES = 1 << 14

/** Checks every page of those of the columns that the file has, and decodes none. */
export async function checkPages(parquet: ParquetFile, names: string[]): Promise<void> {
  try {
    for (const leaf of names.flatMap((name) => parquet.columns.get(name)?.leaves ?? [])) {
      for (let group = 0; group < parquet.groupStarts.length - 1; group++)
        await checkChunk(parquet.file, parquet.chunk(group, leaf))
    }
  } catch (error) {
    throw damaged(parquet.file.name, error)
  }
}

async function checkChunk(file: InputFile, { start, end, isSealed }: ChunkReader): Promise<void> {
  let at = start
  let bytes: Buffer = Buffer.alloc(0)
  const readAhead = (length: number) => file.read(at, Math.min(Math.max(length, READ_BYTES), end - at))
  while (at < end) {
    if (bytes.length < Math.min(HEADER_BYTES, end - at)) bytes = await readAhead(HEADER_BYTES)
    const header = readPageHeader(bytes, 0, isSealed)
    if (bytes.length < header.totalBytes) bytes = await readAhead(header.totalBytes)
    storedBody(bytes, header)
    bytes = bytes.subarray(header.totalBytes)
    at += header.totalBytes
  }
}
