// Follows a local folder. A poll costs a look at each folder and at a bounded share of the files, however many there are.
import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, join, sep } from 'node:path'
import { hasCode } from '../../errors.js'
import { type Selection, type Source, type SourceFile, TABLE_MARKS } from './source-file.js'

/** Writing a file in place leaves its folder as it was, so the files themselves are looked at in turn, this many a poll. */
const FILES_PER_POLL = 5000
/** The coarsest clock of a common file system. Within one tick, a folder can change again and keep its time. */
const TICK_MS = 2000

interface Folder {
  stamp: string
  /** When that stamp was first seen, and whether the folder has been listed a whole tick later. */
  seenAt: number
  isSettled: boolean
}

function unlessVanished<T>(look: () => T): T | undefined {
  try {
    return look()
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) return undefined
    throw error
  }
}

export const statOf = (path: string): Stats | undefined => unlessVanished(() => statSync(path))

/** The change time is there because copy tools put the modification time back. */
const stampOf = ({ size, mtimeMs, ctimeMs }: Stats): string => `${size} ${mtimeMs} ${ctimeMs}`

/** The file as it is now, which after a long backlog is not how it was listed; undefined if it is gone. */
export function describeAgain(file: Pick<SourceFile, 'path' | 'name'>): SourceFile | undefined {
  const { path, name } = file
  const found = statOf(path)
  if (!found?.isFile()) return undefined
  return { path, name, size: found.size, modifiedMs: found.mtimeMs, stamp: stampOf(found), changedMs: found.ctimeMs }
}

export class LocalSource implements Source {
  private readonly folders = new Map<string, Folder | undefined>()
  /** The stamp that each file was last given with. */
  private readonly stamps = new Map<string, string>()
  private readonly links = new Set<string>()
  private readonly due = new Set<string>()
  private turn = this.stamps.keys()

  private constructor(
    private readonly root: string,
    private readonly selection?: Selection,
  ) {}

  static ofFolder(path: string, selection: Selection): LocalSource {
    const source = new LocalSource(realpathSync(path), selection)
    source.folders.set('', undefined)
    return source
  }

  static ofFile(path: string): LocalSource {
    const source = new LocalSource(join(path, '..'))
    source.links.add(basename(path))
    return source
  }

  async poll(): Promise<SourceFile[]> {
    const { due, stamps } = this
    for (let i = Math.min(FILES_PER_POLL, stamps.size); i > 0; i--) {
      let next = this.turn.next()
      if (next.done) {
        this.turn = stamps.keys()
        next = this.turn.next()
      }
      due.add(next.value as string)
    }
    if (this.selection) for (const name of this.folders.keys()) this.list(name, this.selection)
    else for (const name of this.links) due.add(name)
    const changed: SourceFile[] = []
    for (const name of due) {
      const file = this.describe(name)
      if (file && file.stamp !== stamps.get(name)) changed.push(file)
      if (file) stamps.set(name, file.stamp)
      else stamps.delete(name)
    }
    due.clear()
    return changed
  }

  private pathOf(name: string): string {
    return this.root.endsWith(sep) || sep !== '/' ? join(this.root, name) : `${this.root}/${name}`
  }

  private describe(name: string): SourceFile | undefined {
    const path = this.links.has(name) ? unlessVanished(() => realpathSync(this.pathOf(name))) : this.pathOf(name)
    return path === undefined ? undefined : describeAgain({ path, name })
  }

  /** Notes the new files and subfolders of a folder, if it may have any. */
  private list(name: string, selection: Selection): void {
    const found = statOf(this.pathOf(name))
    if (!found) {
      if (name !== '') this.folders.delete(name)
      return
    }
    const known = this.folders.get(name)
    const stamp = stampOf(found)
    const now = Date.now()
    if (known?.stamp === stamp && (known.isSettled || now - known.seenAt < TICK_MS)) return
    this.folders.set(name, { stamp, seenAt: now, isSettled: known?.stamp === stamp })
    const entries = unlessVanished(() => readdirSync(this.pathOf(name), { withFileTypes: true })) ?? []
    // A table inside the folder, such as the one being written, is not input.
    if (entries.some((entry) => TABLE_MARKS.includes(entry.name))) return
    for (const entry of entries) {
      const child = name === '' ? entry.name : `${name}/${entry.name}`
      if (entry.isDirectory()) {
        if (!this.folders.has(child) && selection.entersFolder(child)) this.folders.set(child, undefined)
      } else if (!this.stamps.has(child) && selection.takesFile(child)) {
        if (entry.isSymbolicLink()) this.links.add(child)
        this.due.add(child)
      }
    }
  }
}
