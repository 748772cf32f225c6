import { hasBit } from '../../bytes/packed.js'
import type { ByteStrings } from '../../bytes/strings.js'
import { inverse, ordinalsOf, type Partitions, type Versions } from '../documents.js'
import type { Deletions, Places, SegmentSet } from '../read/segment-set.js'

/** A segment's documents as the indexer compares them with the table's rows. */
export class SegmentKeys {
  /** The ordinal at each origin. */
  readonly ordinals: Int32Array
  /** Of the document last found. The next row is usually the document that followed it. */
  private origin = -1

  private constructor(
    readonly name: string,
    readonly ids: ByteStrings,
    private readonly partitions: Partitions,
    readonly versions: Versions,
    readonly origins: Int32Array,
    readonly places: Places,
    private readonly deletions: Deletions | undefined,
  ) {
    this.ordinals = inverse(origins)
  }

  static async read(set: SegmentSet, name: string): Promise<SegmentKeys> {
    const segment = set.get(name)
    const parts = await Promise.all([
      segment.ids.all(),
      segment.partitions(),
      segment.versions(),
      segment.origins(),
      set.places(name),
      set.deletions(name),
    ])
    return new SegmentKeys(name, ...parts)
  }

  /** The ordinals of a partition's documents. */
  range(partition: string): [from: number, to: number] {
    return ordinalsOf(this.partitions, partition, this.ids.length)
  }

  isLive(ordinal: number): boolean {
    return !this.deletions || !hasBit(this.deletions.bits, ordinal)
  }

  /** The live document among ordinals `from..to` that has key `i` of `keys`, or -1. */
  find(keys: ByteStrings, i: number, from: number, to: number): number {
    const { ids } = this
    let ordinal = this.origin + 1 < ids.length ? this.ordinals[this.origin + 1] : -1
    if (ordinal < from || ordinal >= to || ids.compare(ordinal, keys, i) !== 0) {
      if (ids.compare(from, keys, i) > 0 || ids.compare(to - 1, keys, i) < 0) return -1
      ordinal = ids.floor(keys.bytes, keys.starts[i], keys.ends[i], from, to)
      if (ids.compare(ordinal, keys, i) !== 0) return -1
    }
    this.origin = this.origins[ordinal]
    return this.isLive(ordinal) ? ordinal : -1
  }
}
