// What a stream knows after a batch. It is kept in files under the table, and the table's commit holds one number, the
// pointer, that names them. So it changes exactly when the data does, and a rollback takes it back too.
import { randomInt } from 'node:crypto'
import { hasCode, ignoreMissing, ignoring } from '../../errors.js'
import type { Field } from '../../formats/types.js'
import type { SqlState } from '../../sql/transform.js'
import type { CheckpointFiles } from './files.js'
import { type Entries, Ledger } from './ledger.js'

/** A pointer is its batch's number times this, plus a random part that keeps two loaders' attempts at a batch apart. */
const ATTEMPTS = 1_000_000
/** The files that were there before a stream that leaves them out, which has no commit to note them in. */
const START = '0.checkpoint'

const batchOf = (pointer: number): number => Math.floor(pointer / ATTEMPTS)

/** What `--sql` carries from batch to batch. */
export interface QueryState {
  /** The columns of `source`. */
  fields: Field[]
  /** In complete mode, and those of the checkpoint's files that it needs. */
  totals?: SqlState
  files: string[]
}

interface Manifest {
  previous: number
  ledger: string[]
  sql?: QueryState
  /** Files of bad records, which wait here until they are published. */
  bad: string[]
}

export class Checkpoint {
  private constructor(
    readonly files: CheckpointFiles,
    /** 0 before the first commit. */
    readonly pointer: number,
    readonly manifest: Manifest,
    readonly ledger: Ledger,
  ) {}

  static empty(files: CheckpointFiles): Checkpoint {
    return new Checkpoint(files, 0, { previous: 0, ledger: [], bad: [] }, new Ledger())
  }

  /** The checkpoint that the table has now. Another loader may tidy one away while it is read, so it asks again. */
  async refresh(currentPointer: () => Promise<number>): Promise<Checkpoint> {
    for (let pointer = await currentPointer(); ; ) {
      try {
        return await this.at(pointer)
      } catch (error) {
        if (!hasCode(error, 'not_found')) throw error
        const failed = pointer
        pointer = await currentPointer()
        if (pointer === failed) throw this.files.lost('a file is missing')
      }
    }
  }

  private async at(pointer: number): Promise<Checkpoint> {
    if (pointer === this.pointer && pointer > 0) return this
    const { files } = this
    const reading = files.readJson<Manifest>(`${pointer}.checkpoint`)
    const manifest = await (pointer > 0 ? reading : reading.catch(ignoreMissing))
    if (!manifest) return Checkpoint.empty(files)
    return new Checkpoint(files, pointer, manifest, await this.ledger.load(files, manifest.ledger))
  }

  get isNew(): boolean {
    return this.manifest.ledger.length === 0
  }

  /** Notes files as taken before the first batch. Of two loaders that do so, the first counts. */
  async start(passedOver: Entries): Promise<void> {
    const ledger = await this.ledger.with(passedOver, this.files, '0')
    await this.files.writeJson(START, { ...this.manifest, ledger: ledger.names }).catch(ignoring('conflict'))
  }

  /** The start of the names of files that the next batch writes. */
  nextPointer(): number {
    return (batchOf(this.pointer) + 1) * ATTEMPTS + randomInt(ATTEMPTS)
  }

  /** Writes the next checkpoint, which counts once a commit holds its pointer. */
  async stage(added: Entries, more: Pick<Manifest, 'sql' | 'bad'>): Promise<Checkpoint> {
    const pointer = this.nextPointer()
    const ledger = await this.ledger.with(added, this.files, String(pointer))
    const manifest = { previous: this.pointer, ledger: ledger.names, ...more }
    await this.files.writeJson(`${pointer}.checkpoint`, manifest)
    return new Checkpoint(this.files, pointer, manifest, ledger)
  }

  /**
   * Removes what neither `pointers`, which a rollback could bring back, nor the checkpoints just before them need.
   * Files of later batches stay, since another loader may be about to commit them.
   */
  async tidy(pointers: number[]): Promise<void> {
    const { files } = this
    const kept = new Set<string>()
    const keep = async (pointer: number) => {
      const name = `${pointer}.checkpoint`
      const manifest = await files.readJson<Manifest>(name).catch(ignoreMissing)
      if (!manifest) return undefined
      for (const file of [name, ...manifest.ledger, ...manifest.bad, ...(manifest.sql?.files ?? [])]) kept.add(file)
      return manifest
    }
    const wanted = new Set([this.pointer, ...pointers])
    for (const pointer of wanted) {
      const previous = (await keep(pointer))?.previous
      if (previous !== undefined && !wanted.has(previous)) await keep(previous)
    }
    for (const name of await files.list()) {
      if (!kept.has(name) && batchOf(Number.parseInt(name, 10)) <= batchOf(this.pointer))
        await files.storage.remove(files.path(name))
    }
  }
}
