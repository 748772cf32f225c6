// How a row waits on disk before its schema is known: for each column that is not null, a varint column number and a
// tagged value. A string stays UTF-8 from here to its Parquet page.

import { type ByteSink, f64At } from '../../bytes/sink.js'
import { ByteSource } from '../../bytes/source.js'
import { Counted, countText, fits, type Unit } from '../../formats/counted.js'
import { type Row, setEntry, type Value } from '../../formats/types.js'
import { Utf8 } from '../../formats/utf8.js'

const TAG = { null: 0, false: 1, true: 2, number: 3, bigint: 4, string: 5, bytes: 6, list: 7, row: 8, counted: 9 }
/** A `Counted` is a u8 code and an f64. */
const COUNTED_BYTES = 9

/** By column number. A column that has none is null. An object with this many names would cost several times as much. */
export type RowValues = (Value | undefined)[]

/** `made` has the cells of other columns. */
export function writeCells(sink: ByteSink, values: RowValues, made?: ByteSink): void {
  if (made) sink.raw(made.bytes, 0, made.length)
  for (let column = 0; column < values.length; column++) writeCell(sink, column, values[column] ?? null)
}

export function writeCell(sink: ByteSink, column: number, value: Value): void {
  if (value === null) return
  sink.varint(column)
  writeValue(sink, value)
}

/** For a string that is `bytes[from..to)`. */
export function writeUtf8Cell(sink: ByteSink, column: number, bytes: Uint8Array, from: number, to: number): void {
  sink.varint(column)
  sink.u8(TAG.string)
  sink.sizedBytes(bytes, from, to)
}

function writeValue(sink: ByteSink, value: Value): void {
  if (typeof value === 'number') {
    sink.u8(TAG.number)
    sink.f64(value)
  } else if (typeof value === 'string') {
    sink.u8(TAG.string)
    sink.sizedText(value)
  } else writeOther(sink, value)
}

/** Apart, so that the compiler can take the common cases into its caller's loop. */
function writeOther(sink: ByteSink, value: Exclude<Value, number | string>): void {
  if (value instanceof Counted) {
    sink.u8(TAG.counted)
    sink.u32(COUNTED_BYTES)
    sink.u8(value.code)
    sink.f64(value.count)
  } else if (typeof value === 'bigint') {
    sink.u8(TAG.bigint)
    sink.sizedText(String(value))
  } else if (value instanceof Utf8) {
    sink.u8(TAG.string)
    sink.sizedBytes(value.bytes, value.from, value.to)
  } else if (value === null || typeof value === 'boolean') sink.u8(TAG[`${value}`])
  else {
    sink.u8(value instanceof Uint8Array ? TAG.bytes : Array.isArray(value) ? TAG.list : TAG.row)
    const at = sink.skip(4)
    if (value instanceof Uint8Array) sink.raw(value)
    else if (Array.isArray(value)) for (const item of value) writeValue(sink, item)
    else {
      for (const name of Object.keys(value)) {
        sink.sizedText(name)
        writeValue(sink, value[name])
      }
    }
    sink.endSized(at)
  }
}

/** Finds the columns of one row after another. */
export class Cells {
  private readonly source = new ByteSource(Buffer.alloc(0))
  /** By column number: where its tag is, or -1. */
  private readonly starts: Int32Array

  constructor(columnCount: number) {
    this.starts = new Int32Array(columnCount)
  }

  get bytes(): Buffer {
    return this.source.bytes
  }

  load(bytes: Buffer, from: number, to: number): this {
    const { source, starts } = this
    for (let i = 0; i < starts.length; i++) starts[i] = -1
    source.bytes = bytes
    for (source.at = from; source.at < to; ) {
      const column = source.varint()
      starts[column] = source.at
      const tag = source.u8()
      const length = tag > TAG.number ? source.u32() : tag === TAG.number ? 8 : 0
      source.at += length
    }
    return this
  }

  /** Where a column's UTF-8 starts in `bytes`, just after its u32 length; -1 unless it holds a string. */
  stringAt(column: number): number {
    const at = this.starts[column]
    return at >= 0 && this.source.bytes[at] === TAG.string ? at + 5 : -1
  }

  /** NaN unless a column holds a number. */
  numberAt(column: number): number {
    const at = this.starts[column]
    return at >= 0 && this.source.bytes[at] === TAG.number ? f64At(this.source.bytes, at + 1) : Number.NaN
  }

  /** NaN unless a column holds a count that fits the unit. */
  countAt(column: number, unit: Unit): number {
    const at = this.starts[column]
    const { bytes } = this.source
    const count = at >= 0 && bytes[at] === TAG.counted ? f64At(bytes, at + 6) : Number.NaN
    return fits(unit, bytes[at + 5], count) ? count : Number.NaN
  }

  value(column: number): Value {
    this.source.at = this.starts[column] ?? -1
    return this.source.at < 0 ? null : readValue(this.source)
  }
}

function readValue(source: ByteSource): Value {
  const tag = source.u8()
  if (tag === TAG.string) return source.sizedText()
  if (tag === TAG.number) return source.f64()
  if (tag === TAG.bigint) return BigInt(source.sizedText())
  if (tag === TAG.bytes) return Buffer.from(source.raw(source.u32()))
  if (tag < TAG.number) return tag === TAG.null ? null : tag === TAG.true
  const end = source.u32() + source.at
  if (tag === TAG.counted) return countText(source.u8(), source.f64())
  if (tag === TAG.list) {
    const items: Value[] = []
    while (source.at < end) items.push(readValue(source))
    return items
  }
  const row: Row = {}
  while (source.at < end) setEntry(row, source.sizedText(), readValue(source))
  return row
}
