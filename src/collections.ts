/** Runs `load` once and shares its result. A failure is not kept, so the next call tries again. */
export function lazy<T>(load: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined
  return () => {
    result ??= load().catch((error) => {
      result = undefined
      throw error
    })
    return result
  }
}

export function getOrSet<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key)
  if (value === undefined) {
    value = make()
    map.set(key, value)
  }
  return value
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>()
  for (const item of items) getOrSet(groups, keyOf(item), () => []).push(item)
  return groups
}

export function* batchesOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size)
}

export const sum = <T>(items: readonly T[], amountOf: (item: T) => number): number =>
  items.reduce((total, item) => total + amountOf(item), 0)

/** Orders by UTF-16 units, which is how instants and file names compare. */
export const ascending = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0)

export function lazyValue<T>(make: () => T): () => T {
  let value: T | undefined
  return () => {
    value ??= make()
    return value
  }
}

/** Keeps a failure from ending the process as an unhandled rejection. Whoever awaits the promise later still meets it. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {})
  return promise
}

/** Like `Promise.all`, but it fails only once all have ended, so that no write is still under way when the caller cleans up. */
export async function allEnded<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises)
  return Promise.all(promises)
}

/** Works on up to `count` items at a time. After a failure it begins no more, and fails once those under way have ended. */
export async function mapAtOnce<T, R>(items: readonly T[], count: number, work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = []
  const failures: unknown[] = []
  let next = 0
  const feed = async () => {
    while (next < items.length && failures.length === 0) {
      const i = next++
      results[i] = await work(items[i])
    }
  }
  await Promise.all(
    Array.from({ length: Math.min(count, items.length) }, () => feed().catch((error) => failures.push(error))),
  )
  if (failures.length > 0) throw failures[0]
  return results
}
