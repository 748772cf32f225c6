import { MergeHeap } from '../src/bytes/heap.js'
import { hasBit } from '../src/bytes/packed.js'
import { ByteStringsBuilder, compareText } from '../src/bytes/strings.js'
import { getOrSet, sum } from '../src/collections.js'
import type { ScalarType } from '../src/formats/types.js'
import { type DocValues, decodeDocValues, valueOfDocument, valueOfOrdinal } from '../src/segment/doc-values.js'
import { type Documents, inverse, type NoteDraft, PlaceRuns } from '../src/segment/documents.js'
import { columnBuilders } from '../src/segment/manifest.js'
import { resolvePath } from '../src/segment/paths.js'
import type { SegmentSet } from '../src/segment/read/segment-set.js'

export interface MergedDocuments {
  documents: Documents
  /** For each input, the new ordinal of each of its documents, or -1 for one that is superseded. */
  ordinals: Int32Array[]
  places: NoteDraft[]
}

/** Puts the live documents of some segments into the order of the one named `name` that replaces them. */
export async function mergeDocuments(index: SegmentSet, inputs: string[], name: string): Promise<MergedDocuments> {
  const fields = index.manifest.settings.fields.length
  const times = new Map<string, number>()
  const cursors = await Promise.all(
    inputs.map(async (input) => {
      const segment = index.get(input)
      const [ids, partitions, lengths, versions, deletions] = await Promise.all([
        segment.ids.all(),
        segment.partitions(),
        segment.lengths(),
        segment.versions(),
        index.deletions(input),
      ])
      return {
        ids,
        partitions,
        lengths,
        versions,
        deletions,
        ordinals: new Int32Array(ids.length).fill(-1),
        ordinal: 0,
        partition: 0,
      }
    }),
  )
  const count = sum(cursors, ({ ids, deletions }) => ids.length - (deletions?.ordinals.length ?? 0))
  const ids = new ByteStringsBuilder()
  const partitions: Documents['partitions'] = { paths: [], starts: [] }
  const [lengths, indices] = [new Int32Array(count * fields), new Int32Array(count)]
  const pathOf = (cursor: (typeof cursors)[number]) => cursor.partitions.paths[cursor.partition]
  const heap = new MergeHeap(
    cursors.filter((cursor) => cursor.ids.length > 0),
    (a, b) =>
      pathOf(a) === pathOf(b) ? a.ids.compare(a.ordinal, b.ids, b.ordinal) : compareText(pathOf(a), pathOf(b)),
  )
  for (let top = heap.top; top; top = heap.top) {
    const { ordinal, versions } = top
    if (!top.deletions || !hasBit(top.deletions.bits, ordinal)) {
      const merged = ids.length
      if (partitions.paths.at(-1) !== pathOf(top)) {
        partitions.paths.push(pathOf(top))
        partitions.starts.push(merged)
      }
      top.ordinals[ordinal] = merged
      ids.addFrom(top.ids, ordinal)
      for (let field = 0; field < fields; field++)
        lengths[merged * fields + field] = top.lengths.at(ordinal * fields + field)
      indices[merged] = getOrSet(times, versions.times[versions.indices[ordinal]], () => times.size)
    }
    if (++top.ordinal === top.partitions.starts[top.partition + 1]) top.partition++
    heap.settle(top.ordinal < top.ids.length)
  }
  const ordinals = cursors.map((cursor) => cursor.ordinals)
  const { origins, places } = await mergePlaces(index, inputs, ordinals, count)
  return {
    documents: { partitions, ids: ids.build(), lengths, versions: { times: [...times.keys()], indices }, origins },
    ordinals,
    places: [...places].map(([slice, runs]) => ({ target: name, slice, values: runs.build() })),
  }
}

/** Gives new origins in the order that the documents now lie in the table. */
async function mergePlaces(index: SegmentSet, inputs: string[], ordinals: Int32Array[], count: number) {
  const sliceOrder = new Map(index.manifest.checkpoint.slices.map(({ number }, i) => [number, i]))
  const runs = await Promise.all(
    inputs.map(async (input, i) => {
      const byOrigin = inverse(await index.get(input).origins()).map((ordinal) => ordinals[i][ordinal])
      return (await index.places(input)).runs.map((run) => ({
        ...run,
        byOrigin,
        order: sliceOrder.get(run.slice.number) ?? 0,
      }))
    }),
  )
  const origins = new Int32Array(count)
  const places = new Map<number, PlaceRuns>()
  let next = 0
  const inTableOrder = runs.flat().sort((a, b) => a.order - b.order || a.position - b.position)
  for (const { origin, position, length, slice, byOrigin } of inTableOrder) {
    for (let i = 0; i < length; i++) {
      if (byOrigin[origin + i] < 0) continue
      origins[byOrigin[origin + i]] = next
      getOrSet(places, slice.number, () => new PlaceRuns()).add(next++, position + i)
    }
  }
  if (next !== count) throw new Error(`The index has places for ${next} of the ${count} documents that it is merging`)
  return { origins, places }
}

/** The filterable columns, with only the values that live documents have. `ordinals` are those of `mergeDocuments`. */
export async function mergeColumns(index: SegmentSet, inputs: string[], ordinals: Int32Array[]): Promise<DocValues[]> {
  const { settings, checkpoint } = index.manifest
  const merged: DocValues[] = []
  for (const [number, builder] of columnBuilders(settings, checkpoint.fields).entries()) {
    const type = resolvePath(checkpoint.fields, settings.filterable[number]).type as ScalarType
    const added: number[] = []
    for (const [i, input] of inputs.entries()) {
      const segment = index.get(input)
      const column = await segment.section(segment.info.columns[number], decodeDocValues)
      const values = Array.from({ length: column.texts.length + 1 }, (_, ordinal) =>
        valueOfOrdinal(column, ordinal, type),
      )
      for (let doc = 0; doc < ordinals[i].length; doc++) {
        if (ordinals[i][doc] < 0) continue
        builder.add(valueOfDocument(column, doc, (ordinal) => values[ordinal]))
        added.push(ordinals[i][doc])
      }
    }
    merged.push(builder.build(inverse(Int32Array.from(added))))
  }
  return merged
}
