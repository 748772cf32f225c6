// The files of a complete query's state: stored through `Storage`, and copied to where DuckDB may read them.

import { randomUUID } from 'node:crypto'
import { crc32 } from 'node:zlib'
import { ignoring, LakesearchError } from '../../errors.js'
import { joinPath, type Storage, writeTo } from '../../storage/storage.js'
import { fieldOf, sqlType, widened } from '../columns.js'
import { type Database, quoteName, type ResultColumn, readParquet } from '../database.js'
import type { StateFile, StateStore } from '../types.js'

const COPY_BYTES = 4 << 20

export class StateFiles {
  /** From a stored file's path to its copy. */
  private readonly copies = new Map<string, string>()

  constructor(private readonly database: Database) {}

  /** Stores a query's result. */
  async write({ storage, folder }: StateStore, sql: string): Promise<StateFile> {
    const { database } = this
    const list = (await database.describe(sql)).map((column) => `${storable(column)} AS ${quoteName(column.name)}`)
    const copy = await database.save(`SELECT ${list} FROM (${sql})`)
    const { size } = await database.scratch.stat(copy)
    const path = joinPath(folder, `${randomUUID()}.state`)
    this.copies.set(path, copy)
    return { path, size, crc: await copyFile(database.scratch, copy, size, storage, path) }
  }

  /** A query for the rows of a file as `columns`, of which it may lack some or have narrower types. */
  async select({ storage }: StateStore, { path, size, crc }: StateFile, columns: ResultColumn[]): Promise<string> {
    const { database } = this
    let copy = this.copies.get(path)
    if (!copy) {
      copy = database.newFile()
      const found = await copyFile(storage, path, size, database.scratch, copy).catch(ignoring('corrupt'))
      if (found !== crc) {
        throw new LakesearchError(
          'corrupt',
          `${joinPath(storage.location, path)}, which holds the query's result so far, is damaged (its checksum differs). Restore it from a copy, or work the result out anew with --conf checkpointLocation=NEW_NAME.`,
        )
      }
      this.copies.set(path, copy)
    }
    const table = readParquet([database.pathOf(copy)])
    const stored = new Map(
      (await database.describe(`FROM ${table}`)).map(({ name, type }) => [name, fieldOf(name, type)]),
    )
    const list = columns.map(({ name, type }) => {
      const [from, to] = [stored.get(name), fieldOf(name, type)]
      const value = from ? widened(quoteName(name), from.type, to.type) : 'NULL'
      return `${to.untyped ? 'NULL' : `CAST(${value} AS ${type})`} AS ${quoteName(name)}`
    })
    return `SELECT ${list} FROM ${table}`
  }

  /** Drops the copies of all other files. */
  async keepCopies(files: StateFile[]): Promise<void> {
    this.database.scratch.release()
    for (const [path, copy] of this.copies) {
      if (files.some((file) => file.path === path)) continue
      this.copies.delete(path)
      await this.database.scratch.remove(copy)
    }
  }
}

/** Parquet would round a HUGEINT or an interval, so what it has no type for is stored as text. */
function storable({ name, type }: ResultColumn): string {
  const stored = String(type).endsWith('HUGEINT') ? 'VARCHAR' : sqlType(fieldOf(name, type).type)
  return `CAST(${quoteName(name)} AS ${stored})`
}

/** Returns the CRC-32. */
async function copyFile(from: Storage, source: string, size: number, to: Storage, target: string): Promise<number> {
  const file = from.open(source, size)
  return writeTo(await to.create(target), async (out) => {
    let crc = 0
    for (let at = 0; at < size; at += COPY_BYTES) {
      const bytes = await file.read(at, Math.min(COPY_BYTES, size - at))
      crc = crc32(bytes, crc)
      await out.write(bytes)
    }
    return crc
  })
}
