import { sum } from '../../collections.js'
import { BATCH_BYTES, BATCH_ROWS, type RowFile, type RowOptions, VALUE_BYTES } from '../../formats/decoding.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import { inTodaysCalendar } from '../../formats/spark-calendar.js'
import { BlockCache } from '../../storage/cache.js'
import type { InputFile } from '../../storage/storage.js'

export async function openParquet(input: InputFile, options?: RowOptions): Promise<RowFile> {
  const file = await ParquetFile.open(input, new BlockCache(4 << 20))
  const names = [...file.columns.keys()]
  const columns = [...file.columns.values()]
  const rowBytes = sum(names, (name) => file.plainBytes(name)) / file.rowCount + names.length * VALUE_BYTES
  const batches = () => file.rows(columns, Math.min(BATCH_ROWS, Math.ceil(BATCH_BYTES / rowBytes)), options)
  const fields = columns.map(({ field }) => field)
  return inTodaysCalendar({ fields, batches }, input.name, (key) => file.footerValue(key))
}
