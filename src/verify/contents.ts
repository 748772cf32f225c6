// Reads one file through, which makes its readers check every checksum that it has.
import { damaged } from '../errors.js'
import { avroType } from '../formats/avro/binary.js'
import { HFileReader } from '../formats/hfile/reader.js'
import { readPageHeader, storedBody } from '../formats/parquet/page-header.js'
import { ParquetFile } from '../formats/parquet/reader.js'
import { BLOCK, HEADER, type LogBlock, readLogFile } from '../hudi/log/blocks.js'
import { readAvroBlock, readDeleteBlock } from '../hudi/log/records.js'
import type { BlockCache } from '../storage/cache.js'
import type { InputFile } from '../storage/storage.js'

/** `mayBeTorn` is for the logs of a table before version 8. */
export async function checkContents(file: InputFile, cache: BlockCache, mayBeTorn = false): Promise<void> {
  try {
    if (file.name.endsWith('.parquet')) await checkParquet(file, cache)
    else if (file.name.endsWith('.hfile')) await checkHFile(file, cache)
    else for (const block of await readLogFile(file, mayBeTorn)) await checkBlock(block, cache)
  } catch (error) {
    throw damaged(file.name, error)
  }
}

async function checkParquet(file: InputFile, cache: BlockCache): Promise<void> {
  const parquet = await ParquetFile.open(file, cache)
  if (String(await file.read(0, 4)) !== 'PAR1') throw new Error('it does not begin as a Parquet file does')
  const leaves = [...parquet.columns.values()].flatMap((column) => column.leaves)
  for (let group = 0; group + 1 < parquet.groupStarts.length; group++) {
    const rows = parquet.groupStarts[group + 1] - parquet.groupStarts[group]
    for (const leaf of rows > 0 ? leaves : []) {
      const reader = parquet.chunk(group, leaf)
      const { column_index_offset: indexAt, column_index_length: indexBytes, meta_data: meta } = reader.chunk
      if (indexAt && indexBytes) await reader.readIndex(indexAt, indexBytes)
      // A segment's dictionary is not read unless a page points into it.
      if (reader.isSealed && meta?.dictionary_page_offset) {
        const at = Number(meta.dictionary_page_offset)
        const page = await file.read(at, Number(meta.data_page_offset) - at)
        storedBody(page, readPageHeader(page, 0, true))
      }
      for await (const _ of reader.decodedSpans(0, rows));
    }
  }
}

async function checkHFile(file: InputFile, cache: BlockCache): Promise<void> {
  const reader = await HFileReader.open(file, cache)
  let entries = 0
  for (let i = 0; i < reader.blockCount; i++) entries += (await reader.block(i)).keys.length
  if (entries !== reader.entryCount) throw new Error(`it has ${entries} of its ${reader.entryCount} entries`)
}

async function checkBlock(block: LogBlock, cache: BlockCache): Promise<void> {
  if (block.type === BLOCK.hfile) await checkHFile(block.content, cache)
  else if (block.type === BLOCK.parquet) await checkParquet(block.content, cache)
  else if (block.type === BLOCK.delete) await readDeleteBlock(block)
  else if (block.type === BLOCK.avro) {
    const type = avroType(block.header.get(HEADER.schema) ?? '')
    for (const record of await readAvroBlock(block)) type.fromBuffer(record)
  }
}
