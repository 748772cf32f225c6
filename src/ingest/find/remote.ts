// Follows files in an object store, which can only be listed.
import { ignoreMissing } from '../../errors.js'
import type { Storage } from '../../storage/storage.js'
import { type Selection, type Source, type SourceFile, TABLE_MARKS } from './source-file.js'

/** Allows for clocks that differ, too. */
const YOUNG_MS = 60_000

export class RemoteSource implements Source {
  private stamps = new Map<string, string>()

  constructor(
    private readonly storage: Storage,
    private readonly selection: Selection,
  ) {}

  async poll(): Promise<SourceFile[]> {
    const { storage, selection } = this
    const stamps = new Map<string, string>()
    const tables = new Set<string>()
    const changed: SourceFile[] = []
    for await (const { path: name, size, modifiedMs, version } of storage.walk('')) {
      const parts = name.split('/')
      const mark = parts.findIndex((part) => TABLE_MARKS.includes(part))
      if (mark >= 0) tables.add([...parts.slice(0, mark), ''].join('/'))
      const stamp = `${size} ${version}`
      stamps.set(name, stamp)
      if (this.stamps.get(name) === stamp) continue
      const isReached = parts.every((_, i) => i === 0 || selection.entersFolder(parts.slice(0, i).join('/')))
      if (isReached && selection.takesFile(name))
        changed.push({ path: `${storage.location}/${name}`, name, size, modifiedMs, stamp, storage })
    }
    this.stamps = stamps
    const folders = [...tables]
    return changed.filter(({ name }) => !folders.some((folder) => name.startsWith(folder)))
  }
}

/** One file that was named, whose folder may be too large to list. */
export class RemoteFile implements Source {
  private stamp = ''

  constructor(
    private readonly storage: Storage,
    private readonly name: string,
  ) {}

  async describe(): Promise<SourceFile | undefined> {
    const { storage, name } = this
    const found = await storage.stat(name).catch(ignoreMissing)
    if (!found) return undefined
    // The store's clock counts whole seconds, so a young file may have changed and kept its time.
    const doubt = Date.now() - found.modifiedMs < YOUNG_MS ? ` ${Date.now()}` : ''
    return {
      path: `${storage.location}/${name}`,
      name,
      ...found,
      stamp: `${found.size} ${found.modifiedMs}${doubt}`,
      storage,
    }
  }

  async poll(): Promise<SourceFile[]> {
    const file = await this.describe()
    if (!file || file.stamp === this.stamp) return []
    this.stamp = file.stamp
    return [file]
  }
}
