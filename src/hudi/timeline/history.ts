// The archived timeline of table versions 8 and 9: Parquet files of instants, in levels, named by a manifest.
import { asBuffer } from '../../bytes/sink.js'
import { ascending, groupBy, lazy } from '../../collections.js'
import { damaged, ignoreMissing } from '../../errors.js'
import { GZIP } from '../../formats/codecs.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import { ParquetWriter } from '../../formats/parquet/writer.js'
import { parseSealedJson, sealJson } from '../../formats/sealed-json.js'
import { field, type Row } from '../../formats/types.js'
import { BlockCache } from '../../storage/cache.js'
import { type Storage, writeTo } from '../../storage/storage.js'
import type { Instant } from './instant.js'
import type { CommitMetadata } from './records.js'
import { decodeRecord, type Timeline } from './timeline.js'

const FILES_PER_LEVEL = 10
const MANIFESTS_KEPT = 3
/** Larger files are not merged again. */
const MAX_MERGED_BYTES = 64 << 20
const FIELDS = [
  ...['instantTime', 'completionTime', 'action'].map((name) => field(name, 'string')),
  field('metadata', 'bytes'),
  field('plan', 'bytes'),
  field('version', 'int', false),
]
const PAGES = { compressor: GZIP, pageBytes: 1 << 18, statistics: true }

interface HistoryFile {
  fileName: string
  fileLen: number
}

export interface ArchivedInstant extends Instant {
  record(): Promise<CommitMetadata | undefined>
}

export class History {
  private readonly cache = new BlockCache(4 << 20)

  private constructor(
    private readonly timeline: Timeline,
    readonly folder: string,
    private readonly version: number,
    readonly files: HistoryFile[],
  ) {}

  /** Empty before table version 8, whose archive has another format. */
  static async load(timeline: Timeline): Promise<History> {
    const { storage, config, root } = timeline
    const folder = root + config.historyFolder
    if (config.version < 8) return new History(timeline, folder, 0, [])
    // A manifest is whole before `_version_` names it, so the last one counts, and `_version_` shows only if that is lost.
    const named = Number((await storage.read(`${folder}/_version_`).catch(ignoreMissing)) ?? 0)
    const listed = (await storage.list(folder)).map(({ name }) => Number(/^manifest_(\d+)$/.exec(name)?.[1] ?? 0))
    const version = Math.max(0, ...listed)
    if (!(named <= version))
      throw damaged(`${storage.location}/${folder}/_version_`, `it names manifest_${named}, which is missing`)
    const files = version > 0 ? await readManifest(storage, `${folder}/manifest_${version}`) : []
    return new History(timeline, folder, version, files)
  }

  /** The archived instants from `since` on, and some before, by time. */
  async instants(since = ''): Promise<ArchivedInstant[]> {
    const found = new Map<string, ArchivedInstant>()
    for (const file of this.filesSince(since)) {
      const parquet = await this.open(file)
      const column = parquet.columns.get('metadata')
      for (const [row, entry] of (await readRows(parquet, FIELDS.slice(0, 3))).entries()) {
        const { instantTime: time, completionTime: completion, action } = entry as Record<string, string>
        const record = lazy(async () => {
          const bytes = column && (await parquet.valueAt(column, row))
          return bytes instanceof Uint8Array
            ? decodeRecord<CommitMetadata>(asBuffer(bytes), parquet.file.name)
            : undefined
        })
        // A crash can leave an instant in the archive and on the active timeline at once.
        if (!this.timeline.find(time))
          found.set(time, { time, action, state: 'completed', completion, files: {}, record })
      }
    }
    return [...found.values()].sort((a, b) => ascending(a.time, b.time))
  }

  /** Adds completed instants, oldest first. Their timeline files are for the caller to remove afterwards. */
  async append(instants: Instant[]): Promise<void> {
    const { storage } = this.timeline
    const body = async (name: string | undefined) => {
      const bytes = name ? await storage.read(this.timeline.path(name)) : undefined
      return bytes?.length ? bytes : null
    }
    const archived = new Set<string>()
    for (const file of this.filesSince(instants[0].time)) {
      for (const { instantTime } of await readRows(await this.open(file), FIELDS.slice(0, 1)))
        archived.add(String(instantTime))
    }
    const rows: Row[] = []
    for (const { time, completion = time, action, files } of instants.filter(({ time }) => !archived.has(time))) {
      rows.push({
        instantTime: time,
        completionTime: completion,
        action,
        metadata: await body(files.completed),
        plan: await body(files.requested),
        version: 1,
      })
    }
    if (rows.length === 0) return
    const name = `${rows[0].instantTime}_${rows[rows.length - 1].instantTime}_0.parquet`
    const files = await this.mergeLevels([
      ...this.files,
      await this.write(name, (writer) => writer.writeRows(rows, PAGES)),
    ])
    const version = this.version + 1
    await storage.put(`${this.folder}/manifest_${version}`, sealJson({ files }))
    await storage.put(`${this.folder}/_version_`, String(version))
    await this.removeUnused(version)
  }

  private filesSince(time: string): HistoryFile[] {
    return this.files.filter((file) => parseName(file).last >= time)
  }

  private async mergeLevels(files: HistoryFile[]): Promise<HistoryFile[]> {
    const levels = groupBy(
      files.filter(({ fileLen }) => fileLen < MAX_MERGED_BYTES),
      (file) => parseName(file).level,
    )
    const [level, inputs] = [...levels].find(([, same]) => same.length >= FILES_PER_LEVEL) ?? []
    if (level === undefined || !inputs) return files
    const times = inputs
      .map(parseName)
      .flatMap(({ first, last }) => [first, last])
      .sort()
    const merged = await this.write(`${times[0]}_${times.at(-1)}_${level + 1}.parquet`, async (writer) => {
      for (const input of inputs) {
        const parquet = await this.open(input)
        for (const [group, from] of parquet.groupStarts.slice(0, -1).entries()) {
          await writer.writeRows(await readRows(parquet, FIELDS, from, parquet.groupStarts[group + 1]), PAGES)
        }
      }
    })
    return this.mergeLevels(
      [...files.filter((file) => !inputs.includes(file)), merged].sort((a, b) => ascending(a.fileName, b.fileName)),
    )
  }

  private async removeUnused(version: number): Promise<void> {
    const { storage } = this.timeline
    const names = (await storage.list(this.folder)).map(({ name }) => name)
    const kept = names.filter(
      (name) => name.startsWith('manifest_') && Number(name.slice('manifest_'.length)) > version - MANIFESTS_KEPT,
    )
    for (const name of [...kept]) {
      const files = await readManifest(storage, `${this.folder}/${name}`)
      kept.push(...files.map(({ fileName }) => fileName))
    }
    for (const name of names) {
      if (/^manifest_\d+$|^\d+_\d+_\d+\.parquet$/.test(name) && !kept.includes(name))
        await storage.remove(`${this.folder}/${name}`)
    }
  }

  private open({ fileName, fileLen }: HistoryFile): Promise<ParquetFile> {
    return ParquetFile.open(this.timeline.storage.open(`${this.folder}/${fileName}`, fileLen), this.cache)
  }

  private async write(fileName: string, fill: (writer: ParquetWriter) => Promise<unknown>): Promise<HistoryFile> {
    return writeTo(await this.timeline.storage.create(`${this.folder}/${fileName}`), async (out) => {
      const writer = new ParquetWriter(out, FIELDS)
      await fill(writer)
      await writer.finish()
      return { fileName, fileLen: out.size }
    })
  }
}

/** A file is named after the times of its first and last instants, and its level. */
function parseName({ fileName }: HistoryFile): { first: string; last: string; level: number } {
  const [first, last, level] = fileName.split('_')
  return { first, last, level: Number.parseInt(level, 10) }
}

async function readManifest(storage: Storage, path: string): Promise<HistoryFile[]> {
  const bytes = await storage.read(path)
  try {
    return [...parseSealedJson<{ files: HistoryFile[] }>(bytes).files]
  } catch (error) {
    throw damaged(`${storage.location}/${path}`, error)
  }
}

async function readRows(
  parquet: ParquetFile,
  fields: { name: string }[],
  from = 0,
  to = parquet.rowCount,
): Promise<Row[]> {
  const rows: Row[] = Array.from({ length: to - from }, () => ({}))
  for (const { name } of fields) {
    const column = parquet.columns.get(name)
    const values = column ? await parquet.scan(column, from).next(to - from) : []
    for (const [i, row] of rows.entries()) row[name] = values[i] ?? null
  }
  return rows
}
