import { TableConfig } from '../src/hudi/config.js'
import { SegmentSet } from '../src/segment/read/segment-set.js'
import { buildSegments } from '../src/segment/update/build.js'
import { SegmentBuffers } from '../src/segment/write/buffers.js'
import type { WrittenSegment } from '../src/segment/write/writer.js'
import { BlockCache } from '../src/storage/cache.js'
import { openStorage } from '../src/storage/location.js'
import { merge } from './merge.js'
import type { Advance, Task } from './task.js'

export async function runTask(task: Task, advance: Advance, buffers = new SegmentBuffers()): Promise<WrittenSegment[]> {
  const target = openStorage(task.index)
  const source = openStorage(task.kind === 'build' ? task.table.location : task.index)
  try {
    const cache = new BlockCache(16 << 20)
    const index = new SegmentSet(target, task.manifest, cache)
    if (task.kind === 'merge') return await merge(task, { index, target, buffers, advance })
    const table = { storage: source, config: await TableConfig.load(source), fields: task.table.fields, cache }
    return await buildSegments(task, { table, index, target, buffers, advance })
  } finally {
    target.release()
    source.release()
  }
}

const ownBuffers = new SegmentBuffers()

/** What a worker thread runs. `progress` is shared with the thread that reports it. */
export default ({ task, progress }: { task: Task; progress: Int32Array }): Promise<WrittenSegment[]> =>
  runTask(task, (count) => Atomics.add(progress, 0, count), ownBuffers)
