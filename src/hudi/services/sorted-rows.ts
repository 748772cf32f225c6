// Rewrites the rows of some slices into new files in another order, for clustering and for removing repeated keys.
import type { ByteSink } from '../../bytes/sink.js'
import { signedFromBytes, signedToBytes, toStored } from '../../formats/scalars.js'
import { entryOf, type Field, type Row, type ScalarType, type Value } from '../../formats/types.js'
import type { RecordCursor } from '../../storage/sorted-runs.js'
import { Sorter } from '../../storage/sorter.js'
import { type FileSlice, newFileId } from '../file-slices.js'
import { META_FIELDS } from '../meta-fields.js'
import { SliceReader } from '../read/slice-reader.js'
import type { Snapshot } from '../read/snapshot.js'
import { fillFile } from '../write/apply.js'
import { BaseFileWriter } from '../write/base-file-writer.js'
import { Cells, writeCell } from '../write/cells.js'
import type { Transaction } from '../write/transaction.js'

const SORT_BYTES = 64 << 20

interface Order {
  writeKey(sink: ByteSink, row: Row): void
  /** Chooses among the sorted rows. By default all are kept. */
  keep?(sorted: RecordCursor): RecordCursor
}

/** Replaces slices of one partition by new file groups of about `maxBytes`. The rows keep their commit times. */
export async function replaceSorted(
  transaction: Transaction,
  slices: FileSlice[],
  maxBytes: number,
  { writeKey, keep = (sorted) => sorted }: Order,
): Promise<void> {
  const sorter = new Sorter(SORT_BYTES)
  try {
    await sortRows(transaction.snapshot, slices, sorter, writeKey)
    await writeSortedRows(transaction, slices[0].partition, keep(sorter.sorted()), maxBytes)
  } finally {
    sorter.close()
  }
  for (const slice of slices) transaction.replace(slice)
}

const carriedFields = ({ fields }: Snapshot): Field[] => [...META_FIELDS.slice(0, 3), ...fields]

/** Appends bytes that sort as the values do, null first, and that no other value's bytes begin with. */
export function writeSortKey(sink: ByteSink, value: Value, type: ScalarType): void {
  sink.u8(value === null ? 0 : 1)
  if (value === null) return
  const stored = toStored(value, type)
  if (type.kind === 'float' || type.kind === 'double') {
    const bytes = Buffer.alloc(8)
    // Adding 0 turns -0 into 0.
    bytes.writeDoubleBE((stored as number) + 0)
    const isNegative = (stored as number) < 0
    if (!isNegative) bytes[0] |= 128
    sink.raw(isNegative ? bytes.map((byte) => ~byte) : bytes)
  } else if (type.kind === 'string' || type.kind === 'bytes' || type.kind === 'fixed') {
    for (const byte of Buffer.from(stored as string)) {
      sink.u8(byte)
      if (byte === 0) sink.u8(255)
    }
    sink.raw(Buffer.alloc(2))
  } else {
    const integer = stored instanceof Uint8Array ? signedFromBytes(stored) : BigInt(stored)
    const bytes = signedToBytes(integer, type.kind === 'decimal' ? Math.ceil(type.precision / 2) + 1 : 8)
    bytes[0] ^= 128
    sink.raw(bytes)
  }
}

async function sortRows(
  snapshot: Snapshot,
  slices: FileSlice[],
  sorter: Sorter,
  writeKey: Order['writeKey'],
): Promise<void> {
  const fields = carriedFields(snapshot)
  for (const slice of slices) {
    for await (const rows of (await SliceReader.open(snapshot, slice)).rows(fields)) {
      for (const row of rows) {
        sorter.begin()
        writeKey(sorter.sink, row)
        sorter.endKey()
        for (let i = 0; i < fields.length; i++) writeCell(sorter.sink, i, entryOf(row, fields[i].name))
        sorter.end()
      }
    }
  }
}

async function writeSortedRows(
  transaction: Transaction,
  partition: string,
  cursor: RecordCursor,
  maxBytes: number,
): Promise<void> {
  const { snapshot } = transaction
  const numbers = carriedFields(snapshot).map((_, i) => i)
  const cells = new Cells(numbers.length)
  for (let more = cursor.next(); more; ) {
    await BaseFileWriter.write(transaction, { partition, fileId: newFileId() }, snapshot.fields, (writer) =>
      fillFile(writer, maxBytes, () => {
        if (!more) return 0
        const bytes = cursor.end - cursor.keyEnd
        writer.addMoved(cells.load(cursor.bytes, cursor.keyEnd, cursor.end), numbers)
        more = cursor.next()
        return bytes
      }),
    )
  }
}
