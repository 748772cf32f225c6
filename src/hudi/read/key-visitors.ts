// Passes over a slice's record keys as bytes, without a string for each.
import { KeyFilter } from '../../bytes/hash.js'
import { hasBit } from '../../bytes/packed.js'
import type { ByteStrings } from '../../bytes/strings.js'
import type { StringRun } from '../../formats/parquet/reader.js'

export type KeyVisitor = (bytes: Buffer, from: number, to: number, position: number) => void

/** Leaves out the `superseded` positions. */
export async function visitKeys(
  keys: AsyncIterable<StringRun>,
  visit: KeyVisitor,
  superseded?: Int32Array,
): Promise<void> {
  for await (const { first, strings } of keys) {
    const { bytes, starts, ends, length } = strings
    for (let i = 0, position = first; i < length; i++, position++)
      if (!superseded || !hasBit(superseded, position)) visit(bytes, starts[i], ends[i], position)
  }
}

/** Passes on the positions whose key is among the sorted `keys`, with that key's index. */
export function matching(keys: ByteStrings, visit: (position: number, index: number) => void): KeyVisitor {
  const filter = new KeyFilter(keys.length)
  for (let i = 0; i < keys.length; i++) filter.add(keys.bytes, keys.starts[i], keys.ends[i])
  return (bytes, from, to, position) => {
    if (!filter.mayHave(bytes, from, to)) return
    const index = keys.floor(bytes, from, to)
    if (index >= 0 && keys.compareTo(index, bytes, from, to) === 0) visit(position, index)
  }
}
