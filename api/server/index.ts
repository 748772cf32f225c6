// `lakesearch serve`: the processes that answer, and the threads that index.
import { LakesearchError } from '../../src/errors.js'
import { isLoopback } from '../access.js'
import { listen, type ServerOptions } from './listen.js'

export type { ServerOptions }

export interface RunningServer {
  url: string
  /** Resolves once the requests and the index run that are under way are done. */
  close(): Promise<void>
}

export async function startServer(locations: string[], options: ServerOptions): Promise<RunningServer> {
  const { host, workers = 1 } = options
  if (!process.env.LAKESEARCH_API_KEY && !options.public && !isLoopback(host)) {
    throw new LakesearchError(
      'usage',
      `Listening on ${host} would show the documents to anyone who can reach it. Set LAKESEARCH_API_KEY, or add --public.`,
    )
  }
  const stopFollowing = options.follow ? await (await import('./follow.js')).follow(locations, options) : undefined
  try {
    const start = workers > 1 ? (await import('./cluster.js')).startCluster : listen
    const listener = await start(locations, options)
    return {
      url: `http://${host.includes(':') ? `[${host}]` : host}:${listener.port}`,
      async close() {
        await Promise.all([listener.close(), stopFollowing?.()])
      },
    }
  } catch (error) {
    await stopFollowing?.()
    throw error
  }
}
