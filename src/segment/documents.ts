// What a segment keeps for each document, and the notes that segments keep about documents.
import { decodeInts, encodeInts, PackedInts } from '../bytes/packed.js'
import { ByteSink } from '../bytes/sink.js'
import { ByteSource } from '../bytes/source.js'
import type { ByteStrings } from '../bytes/strings.js'

/** Partition `i` has the ordinals from `starts[i]` up to the next partition's. */
export interface Partitions {
  paths: string[]
  starts: number[]
}

/** The ordinals of a partition's documents, among all `count`. */
export function ordinalsOf(
  { paths, starts }: Partitions,
  partition: string,
  count: number,
): [from: number, to: number] {
  const i = paths.indexOf(partition)
  return i < 0 ? [0, 0] : [starts[i], starts[i + 1] ?? count]
}

/** Each document's commit time, as an index into `times`. */
export interface Versions {
  times: string[]
  indices: Int32Array
}

/** Ends the commit time of a document whose key has another row of that time, so that it never passes for that row. */
export const TIED = '='

/** A segment's documents by ordinal, which is the order of partition, then id. */
export interface Documents {
  partitions: Partitions
  ids: ByteStrings
  /** `lengths[ordinal * fields + field]` counts words other than stop words. */
  lengths: Int32Array
  versions: Versions
  /** A document's rank by where it lay in the documents table. Neighbours there stay neighbours, so places form long runs. */
  origins: Int32Array
}

export function encodeVersions({ times, indices }: Versions): Buffer {
  const sink = new ByteSink()
  sink.sizedText(times.join())
  return encodeInts(indices, sink).view()
}

export function decodeVersions(bytes: Buffer): Versions {
  const source = new ByteSource(bytes)
  return { times: source.sizedText().split(','), indices: decodeInts(source) }
}

/** Stored as origin XOR ordinal, which takes no bits at all for a table that is sorted by key. */
export const encodeOrigins = (origins: Int32Array): Buffer =>
  encodeInts(origins.map((origin, ordinal) => origin ^ ordinal)).view()

/** Returns a function that gives a document's origin. */
export function decodeOrigins(bytes: Buffer): (ordinal: number) => number {
  const stored = new PackedInts(bytes)
  return (ordinal) => stored.at(ordinal) ^ ordinal
}

export function inverse(permutation: Int32Array): Int32Array {
  const result = new Int32Array(permutation.length)
  for (let i = 0; i < permutation.length; i++) result[permutation[i]] = i
  return result
}

/** Builds a note of places: triples of a first origin, its position in the slice, and how many follow on from there in both. */
export class PlaceRuns {
  private readonly triples: number[] = []

  add(origin: number, position: number): void {
    const { triples } = this
    const last = triples.length - 3
    if (last >= 0 && triples[last] + triples[last + 2] === origin && triples[last + 1] + triples[last + 2] === position)
      triples[last + 2]++
    else triples.push(origin, position, 1)
  }

  build(): Int32Array {
    return Int32Array.from(this.triples)
  }
}

/** A note before it is stored. `values` are runs of places if there is a `slice`, and ascending ordinals if not. */
export interface NoteDraft {
  target: string
  slice?: number
  values: Int32Array
}
