import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest'
import { createTable, updateIndex } from '../../src/index.js'
import { bigRows, expectSameResults, expectSound, storedSegments } from '../support/big-lake.js'
import { scratch } from '../support/files.js'
import { startProxy } from './proxy.js'
import { startCluster } from './spark-cluster.js'
import { startS3 } from './stores.js'

const ROOT = join(import.meta.dirname, '../..')
const SECRET = 'writer-secret'
const [folder, runtime] = [scratch(), scratch()]
const PACKAGE = join(runtime, 'lib/node_modules/lakesearch')
/** Each worker reaches the store through a proxy of its own, which shows what it does. */
let proxies = []
let server, cluster, table, tableAt, indexAt

/** The layout of `npm install --global --prefix`, with Node beside it. The dependencies are only linked, to save time. */
function install() {
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  for (const name of [...files, 'package.json'].filter((name) => !name.endsWith('.d.ts')))
    cpSync(join(ROOT, name), join(PACKAGE, name), { recursive: true })
  symlinkSync(join(ROOT, 'node_modules'), join(PACKAGE, 'node_modules'))
  mkdirSync(join(runtime, 'bin'))
  symlinkSync('../lib/node_modules/lakesearch/dist/lib/cli.js', join(runtime, 'bin/lakesearch'))
  cpSync(process.execPath, join(runtime, 'bin/node'), { dereference: true })
}

beforeAll(async () => {
  server = await startS3()
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value)
  proxies = await Promise.all([0, 1].map(() => startProxy(server.endpoint)))
  install()
  cluster = await startCluster(
    folder,
    proxies.map(({ endpoint }) => server.envAt(endpoint)),
  )
  tableAt = `${server.root}/documents`
  indexAt = `${server.root}/index`
  table = await createTable(tableAt, { partitionBy: ['kind'] })
  await table.upsert(bigRows(0, 9000, 1))
})
afterEach(() => {
  for (const proxy of proxies) proxy.fault = undefined
})
afterAll(async () => {
  await cluster?.stop()
  await Promise.all([...proxies.map(({ stop }) => stop()), server?.stop()])
  vi.unstubAllEnvs()
})

async function submit(sparkOptions, options, env = {}) {
  const driver = join(PACKAGE, 'indexer/spark_index.py')
  const args = [...sparkOptions, driver, tableAt, '--to', indexAt, '--json', ...options]
  const job = cluster.submit(args, { ...server.env, ...env })
  await job.closed
  const { log, output } = job
  return { status: await job.status, log, output, result: JSON.parse(/^\{"inserted".*/m.exec(output)?.[0] ?? '{}') }
}

function submitInstalled(options) {
  const PATH = `${runtime}/bin:/usr/bin:/bin`
  return submit(['--conf', `spark.executorEnv.PATH=${PATH}`], options, { PATH })
}

const segmentWritten = ({ method, url }) =>
  method === 'PUT' ? /index\/segment=(\w+)\/[^/]*\.parquet/.exec(decodeURIComponent(url))?.[1] : undefined

async function expectEqualToLocalBuild() {
  const local = join(scratch(), 'index')
  await updateIndex(tableAt, local, { fields: 'title,text' })
  await expectSameResults(indexAt, local)
  await expectSound(indexAt)
}

test('a build from an archive survives the death of a worker in the middle of a task', async () => {
  const archive = join(scratch(), 'runtime.tar.gz')
  await promisify(execFile)('tar', ['-I', 'gzip -1', '-cf', archive, '-C', runtime, '.'])
  let lost
  proxies[0].fault = async (request) => {
    if (lost || !segmentWritten(request)) return
    lost = segmentWritten(request)
    // The upload then goes through, so the dead attempt leaves a whole segment.
    await cluster.workers[0].kill()
  }
  const survivors = new Set()
  proxies[1].fault = async (request) => {
    if (!segmentWritten(request)) return
    survivors.add(segmentWritten(request))
    // Or this worker might do every task before the other has begun one.
    await vi.waitUntil(() => lost, { timeout: 120_000 })
  }
  const options = ['--fields', 'title,text', '--segment-documents', '1500']
  const { status, log, result } = await submit(['--archives', `${archive}#lakesearch`], options)
  expect(status, log).toBe(0)
  expect(result).toMatchObject({ inserted: 9000, documents: 9000, segments: 6 })

  const [, task, number] = /^(\d+n(\d+))a/.exec(lost)
  expect(log).toContain('Lost executor')
  expect(log).toContain(`Starting task ${number}.0 in stage 0.0`)
  expect(log).not.toContain(`Finished task ${number}.0 in stage 0.0`)
  expect(log).toMatch(new RegExp(`Finished task ${number}\\.[1-9] in stage 0\\.0`))
  const stored = await storedSegments(indexAt)
  expect(stored).toEqual([...survivors].sort())
  expect(stored.filter((name) => name.startsWith(`${task}a`))).toHaveLength(1)
  expect(stored).not.toContain(lost)
  await expectEqualToLocalBuild()
  expect(cluster.logs()).toContain('Spark Executor Command')
  expect(cluster.logs()).not.toContain(SECRET)
})

test("a task's error reaches the user, and leaves the index as it was", async () => {
  await table.upsert(bigRows(7000, 5000, 2))
  await table.delete(bigRows(0, 500, 1))
  const before = await storedSegments(indexAt)
  proxies[1].fault = (request) => (segmentWritten(request) ? 403 : undefined)
  const { status, log, output } = await submitInstalled([])
  expect(status, log).toBe(1)
  expect(output).toMatch(/^lakesearch: Access was denied to write s3:\/\/lake\/index\/segment=/m)
  expect(cluster.logs()).not.toContain(SECRET)
  expect(await storedSegments(indexAt)).toEqual(before)
})

test('an incremental run and its merges run on preinstalled executors', async () => {
  const written = []
  proxies[1].fault = (request) => void written.push(segmentWritten(request))
  const { status, log, result } = await submitInstalled(['--merge', '--segment-documents', '7000'])
  expect(status, log).toBe(0)
  expect(result).toMatchObject({ inserted: 3000, updated: 2000, deleted: 500, documents: 11_500, segments: 2 })
  // The executor wrote for the commit of the changes, and for that of the merges.
  expect(new Set(written.filter(Boolean).map((name) => name.slice(0, 17))).size).toBe(2)
  await expectEqualToLocalBuild()
})
