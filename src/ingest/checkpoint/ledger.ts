// Which files a stream has taken: a few immutable parts, each at least twice the size of the next, so that a batch
// writes little more than its own entries. Of two entries for a file, the later part's counts.
import { randomUUID } from 'node:crypto'
import type { CheckpointFiles } from './files.js'

export interface Entry {
  stamp: string
  size: number
  /** Of the content, since a file that is touched or copied back has not changed. Empty if it was passed over unread. */
  sha1: string
  /** Those that were set aside included. */
  records: number
  /** The rows that it gave the table. */
  rows: number
  /** Whether lines that are added to its end leave those records as they are. */
  canGrow: boolean
}

/** By operation and path, with a space between them. */
export type Entries = Map<string, Entry>
type StoredEntry = [
  key: string,
  stamp: string,
  size: number,
  sha1: string,
  records: number,
  rows: number,
  canGrow: boolean,
]

function pack([key, { stamp, size, sha1, records, rows, canGrow }]: [string, Entry]): StoredEntry {
  return [key, stamp, size, sha1, records, rows, canGrow]
}

function unpack([key, stamp, size, sha1, records, rows, canGrow]: StoredEntry): [string, Entry] {
  return [key, { stamp, size, sha1, records, rows, canGrow }]
}

interface Part {
  name: string
  entries: Entries
}

export class Ledger {
  constructor(private readonly parts: Part[] = []) {}

  get names(): string[] {
    return this.parts.map(({ name }) => name)
  }

  /** The ledger that has these parts. It reads only those that this one lacks. */
  async load(files: CheckpointFiles, names: string[]): Promise<Ledger> {
    const parts: Part[] = []
    for (const name of names) {
      const known = this.parts.find((part) => part.name === name)
      parts.push(known ?? { name, entries: new Map((await files.readJson<StoredEntry[]>(name)).map(unpack)) })
    }
    return new Ledger(parts)
  }

  get(key: string): Entry | undefined {
    for (let i = this.parts.length - 1; i >= 0; i--) {
      const entry = this.parts[i].entries.get(key)
      if (entry) return entry
    }
    return undefined
  }

  /** Writes one new part, whose name begins with `prefix`. */
  async with(added: Entries, files: CheckpointFiles, prefix: string): Promise<Ledger> {
    const parts = [...this.parts]
    let entries = added
    while (parts.length > 0 && parts[parts.length - 1].entries.size < entries.size * 2)
      entries = new Map([...(parts.pop() as Part).entries, ...entries])
    const name = `${prefix}.${randomUUID()}.ledger`
    await files.writeJson(name, Array.from(entries, pack))
    return new Ledger([...parts, { name, entries }])
  }
}
