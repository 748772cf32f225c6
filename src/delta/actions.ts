// The actions of a Delta log, with the protocol's own spelling, and the state that they add up to.
import { LakesearchError } from '../errors.js'

/** Other engines leave a folder with an underscore alone. */
export const OWN_FOLDER = '_lakesearch'

export interface Protocol {
  minReaderVersion: number
  minWriterVersion: number
  readerFeatures?: string[] | null
  writerFeatures?: string[] | null
}

export interface Metadata {
  id: string
  name?: string | null
  description?: string | null
  format: { provider: string; options?: Record<string, string> | null }
  schemaString: string
  partitionColumns: string[]
  configuration?: Record<string, string | null> | null
  createdTime?: number | null
}

export type PartitionValues = Record<string, string | null>

export interface AddFile {
  /** A URI, usually relative to the table. */
  path: string
  partitionValues: PartitionValues
  size: number
  modificationTime: number
  dataChange: boolean
  stats?: string | null
  tags?: Record<string, string | null> | null
}

export interface RemoveFile {
  path: string
  deletionTimestamp?: number | null
  dataChange: boolean
  extendedFileMetadata?: boolean | null
  partitionValues?: PartitionValues | null
  size?: number | null
}

export interface Txn {
  appId: string
  version: number | bigint
  lastUpdated?: number | null
}

export interface Action {
  protocol?: Protocol | null
  metaData?: Metadata | null
  add?: AddFile | null
  remove?: RemoveFile | null
  txn?: Txn | null
  commitInfo?: object
}

/** A table at one version. Files are keyed by their decoded paths, since writers differ in what they escape. */
export class TableState {
  /** -1 before the first commit. */
  version = -1
  protocol: Protocol | undefined
  metadata: Metadata | undefined
  readonly files = new Map<string, AddFile>()
  readonly tombstones = new Map<string, RemoveFile>()
  readonly txns = new Map<string, Txn>()

  apply({ protocol, metaData, add, remove, txn }: Action): void {
    if (protocol) this.protocol = protocol
    if (metaData) this.metadata = metaData
    if (txn) this.txns.set(txn.appId, txn)
    if (remove) {
      this.files.delete(decodedPath(remove))
      this.tombstones.set(decodedPath(remove), remove)
    }
    if (add) {
      this.files.set(decodedPath(add), add)
      this.tombstones.delete(decodedPath(add))
    }
  }

  get isAppendOnly(): boolean {
    return this.flag('delta.appendOnly', false)
  }

  /** `usual` holds unless the setting spells the opposite. */
  flag(key: string, usual: boolean): boolean {
    return this.setting(key)?.toLowerCase() === String(!usual) ? !usual : usual
  }

  setting(key: string): string | undefined {
    return this.metadata?.configuration?.[key] ?? undefined
  }
}

export const decodedPath = ({ path }: { path: string }): string => decodeURIComponent(path)

/** False for the files of another table, which a shallow clone names, and for anything that climbs out of the folder. */
export const liesInside = (path: string): boolean =>
  !/^[a-z][a-z\d+.-]*:|[\\\0]/i.test(path) && path.split('/').every((part) => !['', '.', '..'].includes(part))

export const unsupported = (location: string, what: string): LakesearchError =>
  new LakesearchError(
    'unsupported',
    `The Delta table ${location} uses ${what}, which is not supported. Write to a new table, or to one without it.`,
  )
