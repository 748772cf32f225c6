// Bridges the gap between an index and another snapshot of its table with a segment in memory, built as the indexer would build it.

import { sum } from '../../collections.js'
import { hasCode, LakesearchError } from '../../errors.js'
import { SliceReader } from '../../hudi/read/slice-reader.js'
import type { Snapshot } from '../../hudi/read/snapshot.js'
import { MAX_CATCH_UP_WORDS, MAX_COMPARED_ROWS } from '../../limits.js'
import { liveDocuments } from '../../segment/layout.js'
import { checkColumns } from '../../segment/manifest.js'
import { Segment } from '../../segment/read/reader.js'
import { SegmentSet } from '../../segment/read/segment-set.js'
import { amend } from '../../segment/update/amend.js'
import { buildSegments } from '../../segment/update/build.js'
import { compareSlices, countDeletions } from '../../segment/update/checkpoint.js'
import { difference } from '../../segment/update/diff.js'
import { SegmentBuffers } from '../../segment/write/buffers.js'
import { MemoryStorage } from '../../storage/memory.js'

const TIME = '99991231000000000'

/** The index's segments, and more that make them equal to `source`. Undefined if that takes indexing over `maxChanges` documents. */
export async function overlay(base: SegmentSet, source: Snapshot, maxChanges: number): Promise<SegmentSet | undefined> {
  const { manifest } = base
  try {
    checkColumns(manifest, source.fields)
    const changes = compareSlices(manifest.checkpoint, source)
    SliceReader.prefetch(source, changes.added)
    const mostRows = Math.min(MAX_COMPARED_ROWS, sum(manifest.segments, liveDocuments) * 2 + maxChanges)
    let rows = 0
    for (const slice of changes.added) {
      rows += (await SliceReader.open(source, slice)).baseRows
      if (rows > mostRows) return undefined
    }
    const { checkpoint, fresh, notes } =
      (await amend(source, base, changes)) ?? (await difference(source, base, changes))
    if (sum(fresh, ({ positions }) => positions.length) > maxChanges) return undefined

    const target = new MemoryStorage()
    const advance = (_rows: number, tokens: number) => {
      if (tokens > MAX_CATCH_UP_WORDS)
        throw new LakesearchError('conflict', 'The changed documents are too long to index in memory.')
    }
    const order = {
      time: TIME,
      name: 'memory',
      rows: fresh,
      textBytes: 1 << 20,
      maxTokens: MAX_CATCH_UP_WORDS,
      notes,
      omitsSuperseded: true,
    }
    const written = (
      await buildSegments(order, { table: source, index: base, target, buffers: new SegmentBuffers(), advance })
    ).map(({ info }) => info)
    const segments = [...(await countDeletions(base, notes)), ...written]
    const opened = [...base.segments.values(), ...written.map((info) => new Segment(target, info, source.cache))]
    return new SegmentSet(target, { ...manifest, checkpoint, segments }, source.cache, opened)
  } catch (error) {
    // What the indexer would refuse, such as a schema that has lost a field, leaves the search behind the table.
    if (hasCode(error, 'usage', 'conflict', 'bad_input')) return undefined
    throw error
  }
}
