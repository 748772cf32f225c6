// A filterable column in a segment: its distinct values in order, and for each document their ordinals. Filters, facets and
// sorting then work on small integers.
import { decodeInts, encodeInts } from '../bytes/packed.js'
import { ByteSink } from '../bytes/sink.js'
import { identity, sortStrings } from '../bytes/sort.js'
import { ByteSource } from '../bytes/source.js'
import { ByteStrings } from '../bytes/strings.js'
import { SNAPPY, unsnappy } from '../formats/codecs.js'
import { coerce } from '../formats/coerce.js'
import { compareValues, narrow } from '../formats/scalars.js'
import type { DataType, ScalarType, Value } from '../formats/types.js'

export interface DocValues {
  /** As text, which outlasts a widening of the column's type. Ordinal `i` is text `i - 1`; 0 is null. */
  texts: ByteStrings
  ordinals: Int32Array
  /** In a column of lists, document `d` has `ordinals[starts[d]..starts[d + 1])`: each distinct item once, or one 0 if it is null. */
  starts: Int32Array | undefined
}

export const isFilterable = (type: DataType): type is ScalarType =>
  !['list', 'map', 'record', 'bytes', 'fixed'].includes(type.kind)

function parseValue(text: string, type: ScalarType): Value {
  if (type.kind === 'boolean') return text === 'true'
  if (type.kind === 'int' || type.kind === 'long') return text.length < 16 ? Number(text) : narrow(BigInt(text))
  if (type.kind === 'float' || type.kind === 'double') return Number(text)
  return type.kind === 'decimal' ? coerce(text, { name: '', type, nullable: true }) : text
}

export const valueOfOrdinal = ({ texts }: DocValues, ordinal: number, type: ScalarType): Value =>
  ordinal === 0 ? null : parseValue(texts.text(ordinal - 1), type)

/** Gathers a column's values, document by document. */
export class DocValuesBuilder {
  private readonly numbers = new Map<Value, number>([[null, 0]])
  private readonly entries: number[] = []
  private readonly ends: number[] = []

  constructor(
    private readonly type: ScalarType,
    private readonly isList: boolean,
  ) {}

  get length(): number {
    return this.entries.length
  }

  add(value: Value): void {
    if (!Array.isArray(value)) this.entries.push(this.numberOf(value))
    else for (const item of new Set(value)) this.entries.push(this.numberOf(item))
    if (this.isList) this.ends.push(this.entries.length)
  }

  /** `order` gives, for each document of the segment, when it was added. */
  build(order: Int32Array): DocValues {
    const { entries, ends, type } = this
    const values = [...this.numbers.keys()].slice(1)
    const texts = ByteStrings.of(values.map(String))
    const sorted = sortValues(values, texts, type)
    const ordinalOf = new Int32Array(values.length + 1)
    for (let i = 0; i < sorted.length; i++) ordinalOf[sorted[i] + 1] = i + 1
    if (!this.isList)
      return { texts: texts.pick(sorted), ordinals: order.map((added) => ordinalOf[entries[added]]), starts: undefined }
    const [ordinals, starts] = [new Int32Array(entries.length), new Int32Array(order.length + 1)]
    for (let doc = 0, at = 0; doc < order.length; starts[++doc] = at) {
      for (let i = ends[order[doc] - 1] ?? 0; i < ends[order[doc]]; i++) ordinals[at++] = ordinalOf[entries[i]]
    }
    return { texts: texts.pick(sorted), ordinals, starts }
  }

  private numberOf(value: Value): number {
    let number = this.numbers.get(value)
    if (number === undefined) {
      number = this.numbers.size
      this.numbers.set(value, number)
    }
    return number
  }
}

function sortValues(values: Value[], texts: ByteStrings, type: ScalarType): Int32Array {
  if (values.every((value) => Number.isFinite(value)))
    return identity(values.length).sort((a, b) => (values[a] as number) - (values[b] as number))
  // ISO 8601 sorts as text, except for the signed years before 0 and after 9999.
  const isTextual =
    type.kind === 'string' ||
    (type.kind !== 'decimal' && values.every((value) => typeof value === 'string' && value >= '0'))
  return isTextual
    ? sortStrings(texts)
    : identity(values.length).sort((a, b) => compareValues(values[a], values[b], type))
}

/** A document's value, as `DocValuesBuilder.add` takes it. */
export function valueOfDocument(column: DocValues, doc: number, read: (ordinal: number) => Value): Value {
  const { ordinals, starts } = column
  if (!starts) return read(ordinals[doc])
  return ordinals[starts[doc]] === 0 && starts[doc] < starts[doc + 1]
    ? null
    : Array.from(ordinals.subarray(starts[doc], starts[doc + 1]), read)
}

/** The ordinals, the starts (empty unless it has lists), varint number of texts, and their Snappy block, each behind its u32 length. */
export function encodeDocValues({ texts, ordinals, starts }: DocValues): Buffer {
  const [sink, plain] = [encodeInts(starts ?? new Int32Array(0), encodeInts(ordinals)), new ByteSink()]
  for (let i = 0; i < texts.length; i++) plain.sizedBytes(texts.bytes, texts.starts[i], texts.ends[i])
  sink.varint(texts.length)
  sink.raw(SNAPPY.compress(plain.view()))
  return sink.view()
}

export function decodeDocValues(bytes: Buffer): DocValues {
  const source = new ByteSource(bytes)
  const [ordinals, starts, count] = [decodeInts(source), decodeInts(source), source.varint()]
  return {
    texts: ByteStrings.sized(unsnappy(bytes.subarray(source.at)), 0, count),
    ordinals,
    starts: starts.length > 0 ? starts : undefined,
  }
}
