// Tasks for other machines. They lie in one file among their commit's markers, and a scheduler carries only a short ticket
// for each. The file is also the attempts' licence to write: once it is gone, they take back what they have written.

import { deserialize, serialize } from 'node:v8'
import { ignoreMissing, LakesearchError } from '../src/errors.js'
import { markerFolder } from '../src/hudi/write/markers.js'
import { readPackage } from '../src/package.js'
import type { FreshRows } from '../src/segment/update/diff.js'
import type { WrittenSegment } from '../src/segment/write/writer.js'
import { openStorage } from '../src/storage/location.js'
import { type Storage, writeTo } from '../src/storage/storage.js'
import { attemptName, removeAttempts } from './attempts.js'
import type { Task } from './task.js'

const VERSION: string = readPackage().version

/** Says where a task is stored. It holds nothing of the table's content, nor any secret, so it may be logged. */
export interface Ticket {
  version: string
  index: string
  time: string
  offset: number
  length: number
}

const tasksPath = (time: string): string => `${markerFolder(time)}/tasks`

/** The tasks are all for one commit. */
export async function storeTasks(storage: Storage, tasks: Task[]): Promise<Ticket[]> {
  const [{ index, time }] = tasks
  return writeTo(await storage.create(tasksPath(time)), async (out) => {
    const tickets: Ticket[] = []
    for (const task of tasks) {
      const bytes = serialize(withPositions(task, toRuns))
      tickets.push({ version: VERSION, index, time, offset: out.size, length: bytes.length })
      await out.write(bytes)
    }
    return tickets
  })
}

/** Removes all attempts but those that wrote `kept`. One that ends after this finds the tasks gone, and removes itself. */
export async function closeTasks(storage: Storage, time: string, kept: WrittenSegment[]): Promise<void> {
  await storage.remove(tasksPath(time))
  await removeAttempts(storage, `${time}n`, new Set(kept.map(({ info }) => info.name)))
}

/** One attempt at a task. Resolves to its result as text, for `decodeResult`. */
export async function attemptTask({ version, index, time, offset, length }: Ticket): Promise<string> {
  if (version !== VERSION) {
    throw new LakesearchError(
      'unsupported',
      `The driver has lakesearch ${version} and an executor has ${VERSION}. Install the same on all.`,
    )
  }
  const storage = openStorage(index)
  try {
    const { size } = await openTasks(storage, time)
    const task = withPositions(deserialize(await storage.open(tasksPath(time), size).read(offset, length)), fromRuns)
    const name = attemptName(task.name)
    try {
      const { runTask } = await import('./run-task.js')
      const written = await runTask({ ...task, name }, () => {})
      await openTasks(storage, time)
      return serialize(written).toString('base64')
    } catch (error) {
      // If this fails too, the job or a later run removes them.
      await removeAttempts(storage, name).catch(() => {})
      throw error
    }
  } finally {
    storage.release()
  }
}

export const decodeResult = (text: string): WrittenSegment[] => deserialize(Buffer.from(text, 'base64'))

async function openTasks(storage: Storage, time: string): Promise<{ size: number }> {
  const found = await storage.stat(tasksPath(time)).catch(ignoreMissing)
  if (found) return found
  throw new LakesearchError(
    'conflict',
    `An executor finds no open commit ${time} in ${storage.location}. Either it is over, or the executor sees other files there than the driver: use an object store or a shared file system.`,
  )
}

function withPositions(task: Task, convert: (positions: Int32Array) => Int32Array): Task {
  if (task.kind === 'merge') return task
  return { ...task, rows: task.rows.map((rows): FreshRows => ({ ...rows, positions: convert(rows.positions) })) }
}

/** Pairs of a first position and a count. */
function toRuns(positions: Int32Array): Int32Array {
  const runs: number[] = []
  for (let i = 0; i < positions.length; i++) {
    if (i > 0 && positions[i] === positions[i - 1] + 1) runs[runs.length - 1]++
    else runs.push(positions[i], 1)
  }
  return Int32Array.from(runs)
}

function fromRuns(runs: Int32Array): Int32Array {
  const positions: number[] = []
  for (let i = 0; i < runs.length; i += 2) for (let step = 0; step < runs[i + 1]; step++) positions.push(runs[i] + step)
  return Int32Array.from(positions)
}
