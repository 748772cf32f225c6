import type { ByteSink } from '../../bytes/sink.js'
import type { Field, Row } from '../../formats/types.js'
import type { KnownColumn } from '../../hudi/write/settled.js'

export const FORMATS = ['csv', 'json', 'text', 'document', 'binary', 'parquet', 'avro', 'orc'] as const
export type Format = (typeof FORMATS)[number]

const BY_EXTENSION = new Map(
  Object.entries({
    csv: 'csv tsv tab psv',
    json: 'json jsonl ndjson jsonlines',
    document: 'txt text md markdown mdx rst',
    parquet: 'parquet parq pq',
    avro: 'avro',
    orc: 'orc',
  }).flatMap(([format, extensions]) => extensions.split(' ').map((extension) => [extension, format as Format])),
)

export const formatOf = (name: string): Format | undefined =>
  BY_EXTENSION.get(/\.(\w+?)(?:\.gz)?$/i.exec(name)?.[1].toLowerCase() ?? '')

/** The values that have been taken out of a record. */
export interface Taken {
  cells: ByteSink
  /** The record with them. */
  whole(): unknown
}

/** Takes what a reader finds in one file. A position is a line in text, and a row's number otherwise. */
export interface Receiver {
  /** The columns of a file that has a schema, and its first rows. */
  declare(fields: Field[], rows: Row[]): void
  /** The columns of a file whose values are all text. */
  header(names: string[]): void
  /** Whether a column's values may be given as `Utf8`. */
  takesUtf8?(name: string): boolean
  /** The columns so far, if values may be taken out of records as cells. */
  knownColumns?(): Map<string, KnownColumn> | undefined
  record(record: unknown, position: number, taken?: Taken): void
  reject(position: number, reason: string, text: string): void
  warn(message: string): void
}
