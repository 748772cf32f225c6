// Several processes behind one port. One that dies is replaced.
import cluster, { type Worker } from 'node:cluster'
import type { Readable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { AggregatorRegistry } from 'prom-client'
import { type ErrorData, fromErrorData, messageOf } from '../../src/errors.js'
import type { Listener, ServerOptions } from './listen.js'
import { logger, relayLog } from './log.js'

export type ToPrimary = { port: number } | { failure: ErrorData } | { wantsMetrics: number }
export type ToWorker = 'stop' | { metricsFor: number; text?: string }

const RESTART_MS = 1000

export async function startCluster(locations: string[], options: ServerOptions): Promise<Listener> {
  const aggregator = new AggregatorRegistry()
  const running = new Map<Worker, Promise<unknown>>()
  let state: 'starting' | 'serving' | 'closing' = 'starting'
  // A worker that has gone needs no answer.
  const send = (worker: Worker, message: ToWorker) => worker.send(message, () => {})
  cluster.setupPrimary({
    exec: fileURLToPath(new URL('./cluster-worker.js', import.meta.url)),
    args: [JSON.stringify([locations, options])],
    // A shared standard error would turn blocking for all whenever one worker starts or ends, and would mix their lines.
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  })

  const fork = () =>
    new Promise<number>((resolve, reject) => {
      const worker = cluster.fork()
      relayLog(worker.process.stderr as Readable)
      running.set(worker, new Promise((exited) => worker.on('exit', exited)))
      worker.on('error', reject)
      worker.on('message', async (message: ToPrimary) => {
        if ('port' in message) resolve(message.port)
        if ('port' in message && state === 'closing') send(worker, 'stop')
        if ('failure' in message) reject(fromErrorData(message.failure))
        if ('wantsMetrics' in message)
          send(worker, {
            metricsFor: message.wantsMetrics,
            text: await aggregator.clusterMetrics().catch(() => undefined),
          })
      })
      worker.on('exit', (status, signal) => {
        running.delete(worker)
        reject(new Error(`A worker ended with ${signal ?? status} before it listened.`))
        if (state !== 'serving') return
        logger.error({ worker: worker.process.pid, status, signal }, 'A worker ended, and is started again.')
        setTimeout(() => state === 'serving' && fork().catch((error) => logger.error(messageOf(error))), RESTART_MS)
      })
    })

  async function close(): Promise<void> {
    state = 'closing'
    for (const worker of running.keys()) send(worker, 'stop')
    await Promise.all(running.values())
  }

  try {
    const [port] = await Promise.all(Array.from({ length: options.workers ?? 1 }, fork))
    state = 'serving'
    return { port, close }
  } catch (error) {
    await close()
    throw error
  }
}
