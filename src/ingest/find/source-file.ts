import type { Storage } from '../../storage/storage.js'

/** A folder that has one of these is a table, and not input. */
export const TABLE_MARKS = ['.hoodie', '_delta_log', '_lakesearch']

export interface SourceFile {
  /** Absolute, with links resolved, so that a file is the same however it is named. */
  path: string
  /** From the folder that was named, with `/` between its parts. */
  name: string
  size: number
  modifiedMs: number
  /** Differs whenever the file may have changed. */
  stamp: string
  /** By this machine's clock, for a file that can be written in place. */
  changedMs?: number
  /** Where `name` is, unless the file is local. */
  storage?: Storage
}

/** A file, folder or glob that is being followed. */
export interface Source {
  /** The files that have appeared or changed since the last call; at first, all of them. */
  poll(): Promise<SourceFile[]>
}

/** Which files under a folder are input. */
export interface Selection {
  entersFolder(name: string): boolean
  takesFile(name: string): boolean
}
