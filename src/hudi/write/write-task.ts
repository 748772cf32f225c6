// What the threads of a large write do.
import { compressBlocks } from '../../formats/hfile/writer.js'
import { sortUnlessClaimed } from '../../storage/run-task.js'
import { makeSharedPages } from './pages-task.js'

const WORK = { sort: sortUnlessClaimed, pages: makeSharedPages, blocks: compressBlocks }

export type Work = typeof WORK

export default async function run({ name, input }: { name: keyof Work; input: never }): Promise<{ output: unknown }> {
  return { output: await WORK[name](input) }
}
