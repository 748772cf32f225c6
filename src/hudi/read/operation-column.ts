// With its changelog on, Flink adds a meta column to the data files. Neither the properties nor the commits' schema say so.
import { ascending } from '../../collections.js'
import { damaged, hasCode } from '../../errors.js'
import { fieldsFromAvro } from '../../formats/avro/schema.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import { BlockCache } from '../../storage/cache.js'
import { type InputFile, joinPath, type Storage } from '../../storage/storage.js'
import { type FileSlice, filesOf, parseFileName } from '../file-slices.js'
import { HEADER, readLogFile } from '../log/blocks.js'
import { OPERATION } from '../meta-fields.js'

/** As in Hudi, the newest data file decides. One that is lost or damaged is passed over, so that its commit can be rolled back. */
export async function hasOperationColumn(storage: Storage, slices: FileSlice[]): Promise<boolean> {
  const files = slices.flatMap((slice) =>
    filesOf(slice).map(({ name, size }) => ({
      path: joinPath(slice.partition, name),
      size,
      instant: parseFileName(name)?.instant ?? '',
    })),
  )
  for (const { path, size } of files.sort((a, b) => ascending(b.instant, a.instant))) {
    const columnsOf = path.endsWith('.parquet') ? baseFileColumns : logFileColumns
    try {
      const columns = await columnsOf(storage.open(path, size))
      if (columns.length > 0) return columns.includes(OPERATION)
    } catch (error) {
      if (!hasCode(damaged(path, error), 'not_found', 'corrupt')) throw error
    }
  }
  return false
}

async function baseFileColumns(file: InputFile): Promise<string[]> {
  const { columns } = await ParquetFile.open(file, new BlockCache())
  return [...columns.keys()]
}

/** None if no block has a schema, which a delete block need not. */
async function logFileColumns(file: InputFile): Promise<string[]> {
  const blocks = await readLogFile(file, false)
  const schemaJson = blocks.map(({ header }) => header.get(HEADER.schema)).findLast(Boolean)
  return schemaJson ? fieldsFromAvro(schemaJson).map(({ name }) => name) : []
}
