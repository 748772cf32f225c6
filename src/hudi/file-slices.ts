// From the names of a partition's files to its file groups and their slices.
import { randomUUID } from 'node:crypto'
import { ascending, groupBy, lazy, sum } from '../collections.js'
import { joinPath } from '../storage/storage.js'
import { History } from './timeline/history.js'
import type { Timeline } from './timeline/timeline.js'

export const PARTITION_METAFILE = '.hoodie_partition_metadata'

export interface DataFile {
  name: string
  size: number
}

/** One version of a file group: a base file and the logs written on top of it. Plain data, safe to store. */
export interface FileSlice {
  partition: string
  fileId: string
  /** Of the base file, or of the first log if there is none. */
  instant: string
  base?: DataFile
  /** In the order they apply. */
  logs: DataFile[]
  /** Before table version 8 a log's name does not say who wrote its blocks: those of later, pending or undone instants do not count. */
  blocks?: { until: string; pending: string[] }
}

interface ParsedFile extends DataFile {
  fileId: string
  instant: string
  /** Absent for a base file. */
  logVersion?: number
}

/** In the names of lakesearch's files. Never in Flink's, whose second number counts its tasks. */
const WRITE_TOKEN = '0-0-0'
const BASE_FILE = /^([^._][^_]*)_(?:[\d-]+|null-null-null)_(\d+)\.(?:parquet|hfile)$/
const LOG_FILE = /^\.([^._][^_]*)_(\d+)\.log\.(\d+)(?:_[\d-]+)?$/

export function parseFileName(name: string): Omit<ParsedFile, 'size'> | undefined {
  const [, fileId, instant, version] = BASE_FILE.exec(name) ?? LOG_FILE.exec(name) ?? []
  return fileId ? { name, fileId, instant, logVersion: version ? Number(version) : undefined } : undefined
}

export const newFileId = (): string => `${randomUUID()}-0`

export const baseFileName = (fileId: string, instant: string, extension = 'parquet'): string =>
  `${fileId}_${WRITE_TOKEN}_${instant}.${extension}`

export const logFileName = (fileId: string, instant: string): string => `.${fileId}_${instant}.log.1_${WRITE_TOKEN}`

export const hasOurWriteToken = ({ name }: DataFile): boolean => name.includes(`_${WRITE_TOKEN}`)

export const filesOf = (slice: FileSlice): DataFile[] => (slice.base ? [slice.base, ...slice.logs] : slice.logs)

export const sizeOf = (slice: FileSlice): number => sum(filesOf(slice), (file) => file.size)

/** Names a file group within its table. */
export const groupId = ({ partition, fileId }: { partition: string; fileId: string }): string =>
  joinPath(partition, fileId)

/** Equal for two slices exactly when they hold the same rows in the same places. */
export const sliceId = (slice: FileSlice): string =>
  `${slice.partition}/${filesOf(slice).map(({ name, size }) => `${name} ${size}`)} ${slice.blocks ? JSON.stringify(slice.blocks) : ''}`

/** Every slice of every file group in a partition, oldest first, from the files of the instants that `counts`. */
export async function fileGroups(
  partition: string,
  files: DataFile[],
  timeline: Timeline,
  counts: (time: string) => boolean,
): Promise<FileSlice[][]> {
  const namesWriter = timeline.config.version >= 8
  const parsed = files.flatMap((file): ParsedFile[] => {
    const parts = parseFileName(file.name)
    if (!parts) return []
    const goesByBlocks = parts.logVersion !== undefined && !namesWriter
    return goesByBlocks || counts(parts.instant) ? [{ ...parts, size: file.size }] : []
  })
  const groups: FileSlice[][] = []
  const archivedCompletions = lazy(async () => {
    const history = await History.load(timeline)
    return new Map((await history.instants(parsed[0].instant)).map((old) => [old.time, old.completion]))
  })
  for (const [fileId, members] of groupBy(parsed.sort(byAge), (file) => file.fileId)) {
    const slices: FileSlice[] = []
    for (const { name, size, instant, logVersion } of members) {
      if (logVersion !== undefined) continue
      if (slices.at(-1)?.instant === instant) slices.pop()
      slices.push({ partition, fileId, instant, base: { name, size }, logs: [] })
    }
    // A log that began before a compaction but completed after it belongs to the compaction's slice.
    const logs: (ParsedFile & { completion: string })[] = []
    for (const log of members.filter(({ logVersion }) => logVersion !== undefined)) {
      let completion = namesWriter ? timeline.find(log.instant)?.completion : log.instant
      if (!completion && log.instant < (slices.at(-1)?.instant ?? ''))
        completion = (await archivedCompletions()).get(log.instant)
      logs.push({ ...log, completion: completion ?? log.instant })
    }
    for (const { name, size, instant, completion } of logs) {
      let slice = slices.findLast((candidate) => candidate.instant <= completion)
      if (!slice) {
        slice = { partition, fileId, instant, logs: [] }
        slices.unshift(slice)
      }
      slice.logs.push({ name, size })
    }
    groups.push(slices)
  }
  return groups.sort((a, b) => ascending(a[0].fileId, b[0].fileId))
}

const byAge = (a: ParsedFile, b: ParsedFile): number =>
  ascending(a.instant, b.instant) || (a.logVersion ?? 0) - (b.logVersion ?? 0) || ascending(a.name, b.name)
