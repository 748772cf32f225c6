import { on } from 'node:events'
import { Worker } from 'node:worker_threads'
import { messageOf } from '../../src/errors.js'
import { openIndex } from '../../src/search/search-index.js'
import type { FollowMessage } from './follow-thread.js'
import type { ServerOptions } from './listen.js'
import { logger } from './log.js'

/** Runs an indexer for each index on a thread of its own. Resolves after their first runs, to a function that stops them. */
export async function follow(locations: string[], { quiet }: ServerOptions): Promise<() => Promise<void>> {
  const running: { thread: Worker; exited: Promise<unknown> }[] = []
  const stop = async () => {
    for (const { thread } of running) thread.postMessage('stop')
    await Promise.all(running.map(({ exited }) => exited))
  }
  try {
    for (const index of locations) {
      const opened = await openIndex(index, { catchUp: false })
      const workerData = { index, table: opened.tableLocation }
      await opened.close()
      const thread = new Worker(new URL('./follow-thread.js', import.meta.url), { workerData })
      running.push({ thread, exited: new Promise((resolve) => thread.on('exit', resolve)) })
      thread.on('message', (message: FollowMessage) => {
        if ('warning' in message) logger.warn({ index }, message.warning)
        else if (!quiet) logger.info({ index, ...message.run }, 'indexed')
      })
      await firstRun(thread)
      // A failed run is tried again, so this is the end of the thread itself. Serving on would mean answers that grow ever older.
      thread.on('error', (error) => {
        logger.error({ index }, `The indexer has stopped, and so does the service: ${messageOf(error)}`)
        process.exitCode = 1
        process.emit('SIGTERM')
      })
    }
  } catch (error) {
    await stop()
    throw error
  }
  return stop
}

/** Rejects if the thread fails before then. */
async function firstRun(thread: Worker): Promise<void> {
  for await (const [message] of on(thread, 'message')) if ('run' in message) return
}
