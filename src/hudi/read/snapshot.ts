import { getOrSet, lazy } from '../../collections.js'
import { LakesearchError } from '../../errors.js'
import { fieldsFromAvro } from '../../formats/avro/schema.js'
import { ParquetFile } from '../../formats/parquet/reader.js'
import { type Field, field } from '../../formats/types.js'
import type { BlockCache } from '../../storage/cache.js'
import { joinPath, type Storage } from '../../storage/storage.js'
import type { TableConfig } from '../config.js'
import { type FileSlice, filesOf, groupId } from '../file-slices.js'
import { isMetaField } from '../meta-fields.js'
import type { Instant } from '../timeline/instant.js'
import { isService } from '../timeline/records.js'
import { FileSystemView, retryIfMissing } from './file-system-view.js'
import { writtenFiles } from './losses.js'
import { SliceReader, type TableContext } from './slice-reader.js'

/** A table as of one commit. */
export class Snapshot implements TableContext {
  readonly storage: Storage
  readonly config: TableConfig
  readonly cache: BlockCache
  private readonly byGroup: Map<string, FileSlice>
  private readonly readers = new Map<FileSlice, () => Promise<SliceReader>>()

  private constructor(
    readonly view: FileSystemView,
    /** The last of its commits to complete; undefined if there is none. */
    readonly commit: Instant | undefined,
    readonly slices: FileSlice[],
    /** Without Hudi's meta columns. */
    readonly fields: Field[],
    readonly schemaJson: string | undefined,
  ) {
    this.storage = view.storage
    this.config = view.config
    this.cache = view.cache
    this.byGroup = new Map(slices.map((slice) => [groupId(slice), slice]))
  }

  static latest(storage: Storage, cache: BlockCache): Promise<Snapshot> {
    return retryIfMissing(async () => Snapshot.of(await FileSystemView.load(storage, cache)))
  }

  /** The snapshot of the commits that began no later than `time`. Throws `gone` if any of its files was cleaned. */
  static async asOf(view: FileSystemView, time: string): Promise<Snapshot> {
    if (view.timeline.commits.every((commit) => commit.time <= time)) return Snapshot.of(view)
    const commits = await view.allCommits()
    return Snapshot.after(
      view,
      commits.filter((commit) => commit.time <= time),
      commits.filter((commit) => commit.time > time),
    )
  }

  /** The snapshot after `commits` and before `later`. Throws `gone` if any of its files was cleaned. */
  static async after(view: FileSystemView, commits: Instant[], later: Instant[]): Promise<Snapshot> {
    const excluded = new Set(later.map(({ time }) => time))
    const snapshot = await Snapshot.of(view, commits, (time) => !excluded.has(time))
    if (later.length === 0 || (await isWhole(snapshot, commits))) return snapshot
    const which = commits.length > 0 ? `as of ${commits.at(-1)?.time}` : `before ${later[0].time}`
    throw new LakesearchError(
      'gone',
      `The table's snapshot ${which} has been cleaned. Choose a later instant; "lakesearch table info" lists them.`,
    )
  }

  static async of(
    view: FileSystemView,
    commits = view.timeline.commits,
    includes?: (time: string) => boolean,
  ): Promise<Snapshot> {
    const slices = await view.slices(includes)
    if (slices.length === 0 && !view.config.isOurs) await refuseExternalFiles(view)
    let schemaJson = await schemaAfter(view, commits)
    const newest = slices.filter(({ base }) => base).sort((a, b) => (a.instant < b.instant ? 1 : -1))[0]
    let fields: Field[]
    if (!schemaJson && newest?.base) {
      const file = view.storage.open(joinPath(newest.partition, newest.base.name), newest.base.size)
      fields = [...(await ParquetFile.open(file, view.cache)).columns.values()].map((column) => column.field)
    } else {
      schemaJson ??= view.config.get('hoodie.table.create.schema')
      fields = schemaJson ? fieldsFromAvro(schemaJson) : []
    }
    const data = fields.filter(({ name }) => !isMetaField(name))
    if (data.length < fields.length) schemaJson = undefined
    if (fields.length > 0 && view.config.droppedFields.length > 0) {
      const declared = fieldsFromAvro(view.config.get('hoodie.table.create.schema') ?? '"null"')
      for (const name of view.config.droppedFields.filter((dropped) => !data.some((kept) => kept.name === dropped))) {
        data.push(declared.find((column) => column.name === name) ?? field(name, 'string'))
      }
    }
    return new Snapshot(view, commits.at(-1), slices, data, schemaJson)
  }

  get isLatest(): boolean {
    return this.commit === this.view.timeline.lastCommit
  }

  slice(group: { partition: string; fileId: string }): FileSlice | undefined {
    return this.byGroup.get(groupId(group))
  }

  /** A reader that is kept for further lookups. A scan opens its own, which then goes with its merged logs. */
  reader(slice: FileSlice): Promise<SliceReader> {
    return getOrSet(this.readers, slice, () => lazy(() => SliceReader.open(this, slice)))()
  }
}

/** A table's latest snapshot, read again only when its timeline has moved on. */
export class LatestSnapshot {
  private known: Snapshot | undefined

  constructor(
    private readonly storage: Storage,
    private readonly cache: BlockCache,
  ) {}

  async get(): Promise<Snapshot> {
    const { known, storage } = this
    if (known && (await known.view.isCurrent())) return known
    storage.release()
    this.known = await Snapshot.latest(storage, this.cache)
    return this.known
  }
}

/** A table service records the schema that it began with, which a write may have changed before it completed. */
async function schemaAfter(view: FileSystemView, commits: Instant[]): Promise<string | undefined> {
  let fallback: string | undefined
  for (const commit of commits.toReversed()) {
    const metadata = await view.metadata(commit)
    const schemaJson = metadata.extraMetadata?.schema
    if (!schemaJson?.startsWith('{')) continue
    if (!isService(metadata)) return schemaJson
    fallback ??= schemaJson
  }
  return fallback
}

/** Such files keep their own names and are in no file slice, so the table would seem empty. */
async function refuseExternalFiles({ timeline, storage }: FileSystemView): Promise<void> {
  for (const commit of timeline.commits) {
    const stats = Object.values((await timeline.metadata(commit)).partitionToWriteStats ?? {}).flat()
    if (!stats.some(({ path }) => path?.endsWith('_hudiext'))) continue
    throw new LakesearchError(
      'unsupported',
      `The table at ${storage.location} lists the files of another table format, as Apache XTable makes it do, which is not supported. Read it in that format, or copy it to a plain table with Spark.`,
    )
  }
}

/** Whether every file that the commits left in use is still there. */
async function isWhole({ view, slices }: Snapshot, commits: Instant[]): Promise<boolean> {
  const { timeline, config } = view
  const time = commits.at(-1)?.time ?? ''
  if (config.version < 8) {
    // Its archive is not read, so for what that holds go by the cleaner's own word.
    const isArchived =
      (await view.storage.list(`.hoodie/${config.get('hoodie.archivelog.folder') ?? 'archived'}`)).length > 0
    const isSaved = timeline.completed('savepoint').some((saved) => saved.time === time)
    const clean = timeline.completed('clean').at(-1)
    const retained =
      clean && ((await timeline.read<{ earliestCommitToRetain: string }>(clean))?.earliestCommitToRetain || clean.time)
    if (isArchived && !isSaved && (time < timeline.start || time < (retained ?? ''))) return false
  }
  const present = new Set(slices.flatMap((slice) => filesOf(slice).map(({ name }) => joinPath(slice.partition, name))))
  return (await writtenFiles(view, commits)).every(({ partition, name }) => present.has(joinPath(partition, name)))
}
