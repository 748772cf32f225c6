// Compares the rows of the slices that differ from the checkpoint with the index's own documents, by key and commit time.
// This one mechanism covers inserts, updates, deletes, overwrites, clustering, rollbacks and history that was cleaned.
import { emptyBits, hasBit, setBit } from '../../bytes/packed.js'
import { joinSorted } from '../../bytes/sort.js'
import { ascending, getOrSet, mapAtOnce, sum } from '../../collections.js'
import { sliceId } from '../../hudi/file-slices.js'
import { SliceReader, type TableContext } from '../../hudi/read/slice-reader.js'
import type { Snapshot } from '../../hudi/read/snapshot.js'
import { hasUniqueKeys } from '../../hudi/read/unique-keys.js'
import { inverse, type NoteDraft, PlaceRuns, TIED } from '../documents.js'
import type { Checkpoint, IndexedSlice } from '../manifest.js'
import type { SegmentSet } from '../read/segment-set.js'
import type { SliceChanges } from './checkpoint.js'
import { CHANGED, Rows, SETTLED, UNSEEN } from './compared-rows.js'
import { SegmentKeys } from './segment-keys.js'
import { livePositions, repeatedHashes, SliceKeys } from './slice-keys.js'

/** The keys of about this many rows are in memory at a time. */
const BATCH_ROWS = 1 << 21
/** Slices or segments of which a little is read at the same time. */
const AT_ONCE = 16

/** Rows of one slice that have to be indexed. */
export interface FreshRows {
  slice: IndexedSlice
  /** Ascending. */
  positions: Int32Array
  /** Those among them whose key has another row of the same commit time. */
  tied: number[]
}

export interface Difference {
  checkpoint: Checkpoint
  fresh: FreshRows[]
  /** Documents that are superseded, and new places for those that only moved. */
  notes: NoteDraft[]
  /** How many of the fresh rows replace a document. */
  updated: number
  /** Keys that a partition has more than once. */
  repeated: string[]
}

interface Copy {
  slice: IndexedSlice
  position: number
}

/** A key that may have several rows, and its document if it has one. */
interface Contest {
  key: string
  copies: Copy[]
  document?: Copy & { segment: string; ordinal: number; origin: number; time: string }
}

export async function difference(
  table: Snapshot,
  index: SegmentSet,
  { checkpoint, added, retired }: SliceChanges,
): Promise<Difference> {
  SliceReader.prefetch(table, added)
  // Then a row's document, if it has one, lies in a retired slice, and the other segments need not be read.
  const isUnique = table.commit?.time === table.view.timeline.lastCommit?.time && (await hasUniqueKeys(table.view))
  const comparison = new Comparison(table, index, checkpoint, retired, isUnique)
  if (isUnique && retired.size === 0) return comparison.takeAll(added)
  const { suspects, kept } = isUnique ? { suspects: new Map(), kept: undefined } : await findSuspects(table, added)
  let batch = kept ?? []
  for (const slice of kept ? [] : added) {
    batch.push(await SliceKeys.read(table, slice))
    if (rowsIn(batch) < BATCH_ROWS) continue
    await comparison.compare(batch, suspects)
    batch = []
  }
  await comparison.compare(batch, suspects)
  return comparison.finish()
}

/** By partition, the hashes of keys that may be there twice. The keys are `kept` if they are few. */
async function findSuspects(table: TableContext, added: IndexedSlice[]) {
  const hashes = new Map<string, Float64Array[]>()
  let kept: SliceKeys[] | undefined = []
  for (const slice of added) {
    const keys = await SliceKeys.read(table, slice)
    getOrSet(hashes, slice.partition, () => []).push(keys.hashes())
    kept?.push(keys)
    if (kept && rowsIn(kept) > BATCH_ROWS) kept = undefined
  }
  return { suspects: new Map([...hashes].map(([partition, lists]) => [partition, repeatedHashes(lists)])), kept }
}

const rowsIn = (batch: SliceKeys[]): number => sum(batch, ({ keys }) => keys.length)

class Comparison {
  private readonly fresh = new Map<IndexedSlice, { positions: Int32Array; late: number[]; tied: number[] }>()
  private readonly moves = new Map<string, Map<number, PlaceRuns>>()
  /** By segment, the documents that stay although their slice is retired, and those that go although it is not. */
  private readonly staying = new Map<string, Int32Array>()
  private readonly beaten = new Map<string, number[]>()
  private readonly contests = new Map<string, Contest>()
  private updated = 0

  constructor(
    private readonly table: TableContext,
    private readonly index: SegmentSet,
    private readonly checkpoint: Checkpoint,
    private readonly retired: Set<number>,
    private readonly isUnique: boolean,
  ) {}

  /** For slices none of whose rows can have a document. */
  async takeAll(added: IndexedSlice[]): Promise<Difference> {
    const lists = await mapAtOnce(added, AT_ONCE, (slice) => livePositions(this.table, slice))
    for (const [i, slice] of added.entries()) this.freshOf(slice).positions = lists[i]
    return this.finish()
  }

  async compare(batch: SliceKeys[], suspects: Map<string, Set<number>>): Promise<void> {
    const rows = batch.map((slice) => new Rows(slice, suspects.get(slice.slice.partition) ?? new Set()))
    // Most rows are documents of the segments whose slices are retired, which then need no search in the others.
    const names = [...this.index.segments.keys()]
      .filter((name) => !this.isUnique || this.isTouched(name))
      .sort((a, b) => Number(this.isTouched(b)) - Number(this.isTouched(a)))
    for (const group of this.inGroups(names)) {
      if (rows.every(({ left }) => left === 0)) break
      const reads = group.map(async (name) => {
        const { paths } = await this.index.get(name).partitions()
        const open = rows.filter(({ left, source }) => left > 0 && paths.includes(source.slice.partition))
        return open.length > 0 ? [{ open, segment: await SegmentKeys.read(this.index, name) }] : []
      })
      for (const { open, segment } of (await Promise.all(reads)).flat())
        for (const slice of open) await this.match(slice, segment)
    }
    for (const { source, state, isSuspect } of rows) {
      for (let i = 0; i < state.length; i++) if (state[i] === UNSEEN && isSuspect(i)) this.contest(source, i, state)
      this.freshOf(source.slice).positions = source.positions.filter((_, i) => state[i] !== SETTLED)
    }
  }

  async finish(): Promise<Difference> {
    const repeated: string[] = []
    const readers = new Map<IndexedSlice, Promise<SliceReader>>()
    for (const contest of this.contests.values()) {
      const { copies, document } = contest
      if (document && !this.retired.has(document.slice.number)) copies.push(document)
      if (copies.length === 1 && !document) {
        this.freshOf(copies[0].slice).late.push(copies[0].position)
        continue
      }
      const timed: (Copy & { time: string })[] = []
      for (const { slice, position } of copies) {
        const reader = await getOrSet(readers, slice, () => SliceReader.open(this.table, slice))
        timed.push({ slice, position, time: await reader.commitTimeAt(position) })
        if (copies.length > 1) slice.hasRepeats = true
      }
      if (copies.length > 1) repeated.push(contest.key)
      this.decide(contest, timed)
    }
    const notes: NoteDraft[] = []
    const names = [...this.index.segments.keys()]
    const superseded = await mapAtOnce(names, AT_ONCE, (name) => this.superseded(name))
    for (const [i, name] of names.entries()) {
      const values = superseded[i]
      if (values.length > 0) notes.push({ target: name, values })
      for (const [slice, runs] of this.moves.get(name) ?? []) notes.push({ target: name, slice, values: runs.build() })
    }
    const fresh = [...this.fresh].map(([slice, { positions, late, tied }]) => ({
      slice,
      positions: late.length > 0 ? joinSorted([positions, Int32Array.from(late)]) : positions,
      tied,
    }))
    const { checkpoint, updated } = this
    return { checkpoint, fresh: fresh.filter(({ positions }) => positions.length > 0), notes, updated, repeated }
  }

  /** Small segments are read together, since each takes some round trips. */
  private *inGroups(names: string[]): Generator<string[]> {
    let group: string[] = []
    for (const name of names) {
      group.push(name)
      if (group.length < AT_ONCE && sum(group, (member) => this.index.get(member).info.documents) < BATCH_ROWS / 4)
        continue
      yield group
      group = []
    }
    yield group
  }

  private async match(rows: Rows, segment: SegmentKeys): Promise<void> {
    const { source, state } = rows
    const { keys, positions, slice } = source
    const [from, to] = segment.range(slice.partition)
    const { times, indices } = this.isTouched(segment.name)
      ? await rows.commitTimes()
      : { times: [], indices: new Int32Array(0) }
    const numbers = new Map(segment.versions.times.map((time, i) => [time, i]))
    const timeInSegment = times.map((time) => numbers.get(time) ?? -1)
    let move: ((ordinal: number, origin: number, position: number) => void) | undefined
    const candidates = rows.candidates(segment.ids, from, to)
    for (let at = 0; at < (candidates ?? keys).length; at++) {
      const i = candidates ? candidates[at] : at
      const ordinal = state[i] === UNSEEN ? segment.find(keys, i, from, to) : -1
      if (ordinal < 0) continue
      rows.left--
      const origin = segment.origins[ordinal]
      const version = segment.versions.indices[ordinal]
      const run = segment.places.runOf(origin)
      if (rows.isSuspect(i) || !this.retired.has(run.slice.number)) {
        const document = {
          ...segment.places.of(origin),
          segment: segment.name,
          ordinal,
          origin,
          time: segment.versions.times[version],
        }
        this.contest(source, i, state, document)
      } else if (timeInSegment[indices[positions[i]]] === version) {
        move ??= this.mover(segment.name, slice)
        move(ordinal, origin, positions[i])
        state[i] = SETTLED
      } else {
        state[i] = CHANGED
        this.updated++
      }
    }
  }

  /** The latest commit wins; among equals the greatest file id, then the last row. */
  private decide({ document }: Contest, copies: (Copy & { time: string })[]): void {
    const [winner, second] = copies.sort(
      (a, b) => ascending(b.time, a.time) || ascending(b.slice.fileId, a.slice.fileId) || b.position - a.position,
    )
    const isTied = second?.time === winner.time
    const isSameRow =
      document && sliceId(document.slice) === sliceId(winner.slice) && document.position === winner.position
    if (document && (isTied ? isSameRow && document.time === winner.time + TIED : document.time === winner.time)) {
      if (this.retired.has(document.slice.number))
        this.mover(document.segment, winner.slice)(document.ordinal, document.origin, winner.position)
      return
    }
    const fresh = this.freshOf(winner.slice)
    fresh.late.push(winner.position)
    if (isTied) fresh.tied.push(winner.position)
    if (!document) return
    this.updated++
    if (!this.retired.has(document.slice.number))
      getOrSet(this.beaten, document.segment, () => []).push(document.ordinal)
  }

  private contest(
    { slice, keys, positions }: SliceKeys,
    i: number,
    state: Uint8Array,
    document?: Contest['document'],
  ): void {
    const key = keys.text(i)
    const contest = getOrSet(this.contests, `${slice.partition}\0${key}`, (): Contest => ({ key, copies: [] }))
    contest.copies.push({ slice, position: positions[i] })
    contest.document ??= document
    state[i] = SETTLED
  }

  private mover(segment: string, slice: IndexedSlice): (ordinal: number, origin: number, position: number) => void {
    const runs = getOrSet(
      getOrSet(this.moves, segment, () => new Map()),
      slice.number,
      () => new PlaceRuns(),
    )
    const staying = getOrSet(this.staying, segment, () => emptyBits(this.index.get(segment).info.documents))
    return (ordinal, origin, position) => {
      setBit(staying, ordinal)
      runs.add(origin, position)
    }
  }

  private async superseded(name: string): Promise<Int32Array> {
    const gone = this.beaten.get(name) ?? []
    if (this.isTouched(name)) {
      const [origins, places, deletions] = await Promise.all([
        this.index.get(name).origins(),
        this.index.places(name),
        this.index.deletions(name),
      ])
      const ordinals = inverse(origins)
      const staying = this.staying.get(name)
      for (const run of places.runs.filter(({ slice }) => this.retired.has(slice.number))) {
        for (let origin = run.origin; origin < run.origin + run.length; origin++) {
          const ordinal = ordinals[origin]
          if (!(staying && hasBit(staying, ordinal)) && !(deletions && hasBit(deletions.bits, ordinal)))
            gone.push(ordinal)
        }
      }
    }
    return Int32Array.from(gone).sort()
  }

  private isTouched(segment: string): boolean {
    return this.index.slicesOf(segment).some((slice) => this.retired.has(slice))
  }

  private freshOf(slice: IndexedSlice) {
    return getOrSet(this.fresh, slice, () => ({ positions: new Int32Array(0), late: [], tied: [] }))
  }
}
