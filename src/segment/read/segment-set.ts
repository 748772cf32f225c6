import { decodeInts, emptyBits, setBit } from '../../bytes/packed.js'
import { floorIndex, joinSorted } from '../../bytes/sort.js'
import { getOrSet } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import type { BlockCache } from '../../storage/cache.js'
import type { Storage } from '../../storage/storage.js'
import type { Partitions } from '../documents.js'
import type { Note, SegmentInfo } from '../layout.js'
import { type IndexedSlice, type Manifest, noteCounts } from '../manifest.js'
import { Segment } from './reader.js'

/** With more, their files and their record indexes cannot all stay open. */
const FEW_SEGMENTS = 64

export interface Deletions {
  /** Ascending. */
  ordinals: Int32Array
  bits: Int32Array
}

/** Where a segment's live documents lie in the documents table, as runs in the order of their first origins. */
export class Places {
  private readonly starts: Int32Array

  constructor(readonly runs: { origin: number; position: number; length: number; slice: IndexedSlice }[]) {
    this.starts = Int32Array.from(
      runs.sort((a, b) => a.origin - b.origin),
      (run) => run.origin,
    )
  }

  runOf(origin: number): Places['runs'][number] {
    const run = this.runs[floorIndex(this.starts, origin)]
    if (run && origin < run.origin + run.length) return run
    throw new LakesearchError(
      'corrupt',
      'The index has no place for one of its documents. Make it again with "lakesearch index --rebuild".',
    )
  }

  of(origin: number): { slice: IndexedSlice; position: number } {
    const run = this.runOf(origin)
    return { slice: run.slice, position: run.position + origin - run.origin }
  }
}

export const partitionAt = ({ paths, starts }: Partitions, ordinal: number): string =>
  paths[floorIndex(starts, ordinal)]

/** The segments of one manifest, with what they say about each other. */
export class SegmentSet {
  readonly segments: Map<string, Segment>
  private readonly slices: Map<number, IndexedSlice>
  private readonly counts: (note: Note) => boolean
  private readonly notes = new Map<string, { holder: Segment; note: Note }[]>()

  /** Those of its segments that are among `opened` are taken from there, along with what they have read. */
  constructor(
    storage: Storage,
    readonly manifest: Manifest,
    cache: BlockCache,
    opened: Segment[] = [],
  ) {
    const byFile = new Map(opened.map((segment) => [segment.info.fileId, segment]))
    const areMany = manifest.segments.length > FEW_SEGMENTS
    const open = (info: SegmentInfo) => byFile.get(info.fileId) ?? new Segment(storage, info, cache, areMany)
    this.segments = new Map(manifest.segments.map((info) => [info.name, open(info)]))
    this.slices = new Map(manifest.checkpoint.slices.map((slice) => [slice.number, slice]))
    this.counts = noteCounts(manifest)
    for (const holder of this.segments.values()) {
      for (const note of this.currentNotes(holder)) getOrSet(this.notes, note.target, () => []).push({ holder, note })
    }
  }

  get(name: string): Segment {
    return this.segments.get(name) as Segment
  }

  /** The notes in a segment that still count. */
  currentNotes({ info }: Segment): Note[] {
    return info.notes.filter(this.counts)
  }

  /** The numbers of the slices that a segment's documents lie in. */
  slicesOf(name: string): number[] {
    return this.notes.get(name)?.flatMap(({ note }) => note.slice ?? []) ?? []
  }

  /** Undefined if none of the segment's documents is superseded. */
  async deletions(name: string): Promise<Deletions | undefined> {
    const lists = await this.read(name, (note) => note.slice === undefined)
    if (lists.length === 0) return undefined
    const ordinals = joinSorted(lists.map(({ values }) => values))
    const bits = emptyBits(this.get(name).info.documents)
    for (const ordinal of ordinals) setBit(bits, ordinal)
    return { ordinals, bits }
  }

  async places(name: string): Promise<Places> {
    const runs: Places['runs'] = []
    for (const { note, values } of await this.read(name, ({ slice }) => slice !== undefined)) {
      const slice = this.slices.get(note.slice as number) as IndexedSlice
      for (let i = 0; i < values.length; i += 3)
        runs.push({ origin: values[i], position: values[i + 1], length: values[i + 2], slice })
    }
    return new Places(runs)
  }

  private read(target: string, isWanted: (note: Note) => boolean): Promise<{ note: Note; values: Int32Array }[]> {
    const held = this.notes.get(target)?.filter(({ note }) => isWanted(note)) ?? []
    return Promise.all(
      held.map(async ({ holder, note }) => ({ note, values: await holder.section(note.section, decodeInts) })),
    )
  }
}
