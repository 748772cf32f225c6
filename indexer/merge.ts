// Merges segments into one, without their superseded documents.
import { decodeInts } from '../src/bytes/packed.js'
import { joinSorted } from '../src/bytes/sort.js'
import { getOrSet } from '../src/collections.js'
import type { NoteDraft } from '../src/segment/documents.js'
import type { SegmentSet } from '../src/segment/read/segment-set.js'
import { supersededRows } from '../src/segment/update/superseded.js'
import type { SegmentBuffers } from '../src/segment/write/buffers.js'
import { type WrittenSegment, writeSegment } from '../src/segment/write/writer.js'
import type { Storage } from '../src/storage/storage.js'
import { mergeColumns, mergeDocuments } from './merge-documents.js'
import { mergeKeywords } from './merge-keywords.js'
import type { Advance, MergeTask } from './task.js'

interface MergeContext {
  index: SegmentSet
  target: Storage
  buffers: SegmentBuffers
  advance: Advance
}

export async function merge(
  task: MergeTask,
  { index, target, buffers, advance }: MergeContext,
): Promise<WrittenSegment[]> {
  const { documents, ordinals, places } = await mergeDocuments(index, task.inputs, task.name)
  const carried = await carriedNotes(index, task.inputs)
  if (documents.ids.length === 0 && carried.length === 0) return []
  const segments = task.inputs.map((name) => index.get(name))
  const written = await writeSegment(target, buffers, {
    name: task.name,
    time: task.time,
    boosts: task.manifest.settings.fields.map(({ boost }) => boost),
    documents,
    columns: await mergeColumns(index, task.inputs, ordinals),
    keywords: (sink) => mergeKeywords(segments, ordinals, sink, advance),
    notes: [...places, ...carried],
    superseded: await supersededRows(index, carried),
  })
  return [written]
}

/** What the inputs say about segments that stay. */
async function carriedNotes(index: SegmentSet, inputs: string[]): Promise<NoteDraft[]> {
  const notes: NoteDraft[] = []
  const deletions = new Map<string, Int32Array[]>()
  for (const holder of inputs.map((name) => index.get(name))) {
    for (const { target, slice, section } of index.currentNotes(holder)) {
      if (inputs.includes(target)) continue
      const values = await holder.section(section, decodeInts)
      if (slice === undefined) getOrSet(deletions, target, () => []).push(values)
      else notes.push({ target, slice, values })
    }
  }
  return [...notes, ...[...deletions].map(([target, lists]) => ({ target, values: joinSorted(lists) }))]
}
