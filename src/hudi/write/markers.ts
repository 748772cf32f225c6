// What a write leaves so that it can be rolled back: a heartbeat that says it is alive, and a marker before each file.
import { allEnded } from '../../collections.js'
import { ignoreMissing } from '../../errors.js'
import { joinPath, type OutputFile, type Storage } from '../../storage/storage.js'
import { PARTITION_METAFILE } from '../file-slices.js'
import { parquetMetafile, textMetafile } from '../partition-metafile.js'

const HEARTBEATS = '.hoodie/.heartbeat'
const MARKERS = '.hoodie/.temp'
/** Spark leaves its heartbeats empty. */
const OURS = 'lakesearch'
const BEAT_MS = 20_000
/** Two of Spark's intervals. */
const EXPIRY_MS = 120_000

export const markerFolder = (time: string): string => `${MARKERS}/${time}`

/** Says that the action at `time` is lakesearch's. Once is enough for one that holds the lock until it is done. */
export const beat = (storage: Storage, time: string): Promise<void> => storage.put(`${HEARTBEATS}/${time}`, OURS)

/** Resolves, once the first beat is stored, to a function that stops it. */
export async function startHeartbeat(storage: Storage, time: string): Promise<() => Promise<void>> {
  await beat(storage, time)
  let last = Promise.resolve()
  const timer = setInterval(() => {
    // A missed beat at worst has the write rolled back, which its commit notices.
    last = last.then(() => beat(storage, time)).catch(() => {})
  }, BEAT_MS).unref()
  return () => {
    clearInterval(timer)
    return last
  }
}

export async function writerOf(storage: Storage, time: string): Promise<'lakesearch' | 'alive' | 'unknown'> {
  const path = `${HEARTBEATS}/${time}`
  if ((await storage.read(path).catch(ignoreMissing))?.toString() === OURS) return 'lakesearch'
  const last = await storage.stat(path).catch(ignoreMissing)
  return last && Date.now() - last.modifiedMs < EXPIRY_MS ? 'alive' : 'unknown'
}

const timesIn = async (storage: Storage, folder: string): Promise<string[]> =>
  (await storage.list(folder)).map(({ name }) => name).filter((name) => /^\d+$/.test(name))

export const heartbeatTimes = (storage: Storage): Promise<string[]> => timesIn(storage, HEARTBEATS)

export const markerTimes = (storage: Storage): Promise<string[]> => timesIn(storage, MARKERS)

export async function removeMarkers(storage: Storage, time: string): Promise<void> {
  await storage.remove(markerFolder(time))
  await storage.remove(`${HEARTBEATS}/${time}`)
}

export const markFile = (storage: Storage, time: string, path: string, kind = 'CREATE'): Promise<void> =>
  storage.put(`${markerFolder(time)}/${path}.marker.${kind}`, '')

/** Creates a data file of the write at `time`, after its marker and its partition's metafile. */
export async function createDataFile(
  storage: Storage,
  time: string,
  partition: string,
  name: string,
  { kind = 'CREATE', hasParquetMetafiles = false }: { kind?: 'CREATE' | 'MERGE'; hasParquetMetafiles?: boolean } = {},
): Promise<OutputFile> {
  const metafile = joinPath(partition, PARTITION_METAFILE + (hasParquetMetafiles ? '.parquet' : ''))
  const found = storage.stat(metafile).catch(ignoreMissing)
  await allEnded<unknown>([markFile(storage, time, joinPath(partition, name), kind), found])
  if (!(await found)) {
    const depth = partition === '' ? 0 : partition.split('/').length
    await storage.put(metafile, hasParquetMetafiles ? await parquetMetafile(time, depth) : textMetafile(time, depth))
  }
  return storage.create(joinPath(partition, name))
}

/** The paths of the files that a write may have made. Spark's timeline server lists its markers in `MARKERS<n>` files. */
export async function markedFiles(storage: Storage, time: string, folder = ''): Promise<string[]> {
  const markers: string[][] = []
  for (const { name, isFolder } of await storage.list(joinPath(markerFolder(time), folder))) {
    if (isFolder) markers.push(await markedFiles(storage, time, joinPath(folder, name)))
    else if (folder === '' && /^MARKERS\d+$/.test(name))
      markers.push(String(await storage.read(`${markerFolder(time)}/${name}`)).split('\n'))
    else if (name.includes('.marker.')) markers.push([joinPath(folder, name)])
  }
  return markers
    .flat()
    .map((marker) => marker.trim().replace(/\.marker\.[A-Z]+$/, ''))
    .filter((path) => path !== '')
}
