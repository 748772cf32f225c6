// Records that are set aside. They are staged with their batch's checkpoint and published after its commit, by
// whichever loader next reads that checkpoint, so a kill neither loses nor repeats one.
import { randomUUID } from 'node:crypto'
import { ignoreMissing, LakesearchError } from '../../errors.js'
import { Spool } from '../../storage/spool.js'
import type { Storage } from '../../storage/storage.js'
import type { Checkpoint } from './checkpoint.js'

const PART_BYTES = 8 << 20
export const MAX_EXAMPLES = 10

export interface BadRecord {
  file: string
  /** The line in a file of text, and the row's number otherwise. */
  position: number
  reason: string
}

/** Ends the run, where other bad input fails only its file. */
export class FailFast extends LakesearchError {}

export class BadRecords {
  count = 0
  readonly examples: BadRecord[] = []
  private readonly spool = new Spool()
  private readonly partStarts = [0]

  constructor(private readonly failsFast: boolean) {}

  add(bad: BadRecord, record: string): void {
    if (this.failsFast) throw new FailFast('bad_input', `${bad.file}, line ${bad.position}: ${bad.reason}`)
    if (this.count++ < MAX_EXAMPLES) this.examples.push(bad)
    const { spool, partStarts } = this
    if (spool.size - partStarts[partStarts.length - 1] > PART_BYTES) partStarts.push(spool.size)
    spool.write(Buffer.from(`${JSON.stringify({ ...bad, record })}\n`))
  }

  /** Returns the names of the files that the checkpoint after `base` must list. */
  async stage(base: Checkpoint): Promise<string[]> {
    if (this.count === 0) return []
    const names: string[] = []
    for (const [i, from] of this.partStarts.entries()) {
      const part = Buffer.allocUnsafe((this.partStarts[i + 1] ?? this.spool.size) - from)
      this.spool.read(part, from)
      names.push(`${base.nextPointer()}.${randomUUID()}.jsonl`)
      await base.files.storage.put(base.files.path(names[i]), part)
    }
    return names
  }

  close(): void {
    this.spool.clear()
  }
}

/** Returns where the checkpoint's bad records are. */
export async function publishBadRecords({ files, manifest }: Checkpoint, target: Storage): Promise<string[]> {
  for (const name of manifest.bad) {
    const bytes = await files.storage.read(files.path(name)).catch(ignoreMissing)
    if (!bytes) continue
    await target.put(name, bytes)
    await files.storage.remove(files.path(name))
  }
  return manifest.bad.map((name) => `${target.location}/${name}`)
}
