// The job's side of a cluster, with this file as its scheduler. test/servers/spark-index.test.js has the real one.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { afterEach, beforeAll, expect, test, vi } from 'vitest'
import { attemptTask, decodeResult } from '../../indexer/stored-tasks.js'
import { taskMaker } from '../../indexer/task.js'
import { createTable, updateIndex } from '../../src/index.js'
import { LocalStorage } from '../../src/storage/local.js'
import { bigRows, expectSameResults, expectSound, storedSegments } from '../support/big-lake.js'
import { scratch } from '../support/files.js'
import { FOUR, lake } from '../support/lake.js'

const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')
const [tableAt, reference] = [scratch(), scratch()]

beforeAll(async () => {
  await (await createTable(tableAt, { partitionBy: ['kind'] })).upsert(bigRows(0, 2400, 1))
  await updateIndex(tableAt, reference, { fields: 'title,text', workers: 1 })
}, 60_000)
afterEach(() => vi.restoreAllMocks())

/** Starts a job, and waits for its first tasks. */
async function startJob() {
  const indexAt = scratch()
  const args = ['index', tableAt, '--to', indexAt, '--fields', 'title,text', '--segment-documents', '1200']
  const child = spawn(process.execPath, [CLI, ...args, '--scheduler', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  })
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]).then(([[status], stderr]) => ({
    status,
    stderr,
  }))
  const socket = child.stdio[3]
  const [line] = await once(createInterface({ input: socket }), 'line')
  const answer = (value) => socket.write(`${JSON.stringify(value)}\n`)
  return { indexAt, tickets: JSON.parse(line), answer, socket, ended }
}

/** An attempt that stands still before it creates its data file. */
async function stalledAttempt(ticket) {
  const { create } = LocalStorage.prototype
  let attempt
  const resume = await new Promise((stalled) => {
    vi.spyOn(LocalStorage.prototype, 'create').mockImplementationOnce(async function (path) {
      await new Promise(stalled)
      return create.call(this, path)
    })
    attempt = attemptTask(ticket)
  })
  return () => {
    resume()
    return attempt
  }
}

test('only one attempt of each task stays, however many ran at once or outlived the job', async () => {
  const { indexAt, tickets, answer, ended } = await startJob()
  expect(tickets.map((ticket) => JSON.stringify({ ...ticket, index: '' }).length < 120)).toEqual([true, true])
  const [finishLate, dieLate] = [await stalledAttempt(tickets[0]), await stalledAttempt(tickets[1])]
  const [, ...results] = await Promise.all([tickets[0], ...tickets].map(attemptTask))
  answer({ results })
  expect(await ended).toEqual({ status: 0, stderr: '' })
  const committed = results.flatMap(decodeResult).map(({ info }) => info.name)
  expect(await storedSegments(indexAt)).toEqual(committed)

  await expect(finishLate()).rejects.toThrow('no open commit')
  await expect(attemptTask(tickets[0])).rejects.toThrow('no open commit')
  expect(await storedSegments(indexAt)).toEqual(committed)

  const remove = vi.spyOn(LocalStorage.prototype, 'remove').mockRejectedValue(new Error('dead'))
  await expect(dieLate()).rejects.toThrow('no open commit')
  remove.mockRestore()
  expect(await storedSegments(indexAt)).toHaveLength(3)
  await expectSameResults(indexAt, reference)
  expect(await updateIndex(tableAt, indexAt)).toMatchObject({ inserted: 0, segments: 2 })
  expect(await storedSegments(indexAt)).toEqual(committed)
  await expectSound(indexAt)
})

test('a job whose driver dies takes back what its tasks wrote', async () => {
  const { indexAt, tickets, socket, ended } = await startJob()
  await attemptTask(tickets[0])
  await expect(attemptTask({ ...tickets[1], version: '0.0.1' })).rejects.toThrow('Install the same on all')
  socket.destroy()
  expect(await ended).toEqual({ status: 1, stderr: expect.stringContaining('The Spark driver has ended') })
  expect(await storedSegments(indexAt)).toEqual([])
})

test('a task carries only the segments and slices that it needs', () => {
  const segments = Array.from({ length: 2000 }, (_, i) => ({ name: `s${i}`, notes: [{ target: `s${i}`, slice: i }] }))
  segments[7].notes.push({ target: 's3' })
  segments[9].notes.push({ target: 's7', slice: 1999 })
  const manifest = { segments, checkpoint: { slices: segments.map((_, number) => ({ number })) } }
  const begin = taskMaker({ location: '/index' }, '1', manifest)
  expect(begin(0, []).manifest).toEqual({ segments: [], checkpoint: { slices: [] } })
  expect(begin(1, ['s7']).manifest).toEqual({
    segments: [segments[3], segments[7], segments[9]],
    checkpoint: { slices: [{ number: 7 }, { number: 1999 }] },
  })
})

test('many small segments follow their table, repeated keys too, as one large segment does', async () => {
  const rows = (from, count, seed) => bigRows(from, count, seed).map((row) => ({ ...row, text: row.text.slice(0, 40) }))
  const settings = { fields: 'title,text', filterable: 'kind' }
  const { table, tablePath, indexPath, update } = await lake(rows(0, 140, 1), { ...settings, segmentDocuments: 2 })
  await table.write(rows(135, 8, 2), { operation: 'insert' })
  await table.delete([{ _id: 'd70' }])
  expect(await update()).toMatchObject({ inserted: 3, updated: 5, deleted: 1, documents: 142 })
  const single = scratch()
  await updateIndex(tablePath, single, settings)
  await expectSameResults(indexPath, single)
})

test('a cap on the documents of a segment holds for builds and merges, until it is changed', async () => {
  const { update } = await lake(FOUR, { segmentDocuments: 1 })
  expect(await update({ merge: true })).toMatchObject({ segments: 4, merged: 0 })
  expect(await update({ merge: true, segmentDocuments: 2 })).toMatchObject({ segments: 2, documents: 4 })
  await expect(update({ segmentDocuments: 0.5 })).rejects.toMatchObject({ code: 'usage' })
})
