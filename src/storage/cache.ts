import { LRUCache } from 'lru-cache'

/** Decoded parts of files that never change, kept within a number of bytes. */
export class BlockCache {
  private readonly blocks: LRUCache<string, object>

  /** `bytesOfOthers` says how much of `maxBytes` other caches are using. */
  constructor(
    private readonly maxBytes = 32 << 20,
    private readonly bytesOfOthers = () => 0,
  ) {
    this.blocks = new LRUCache({ maxSize: Math.max(1, Math.floor(maxBytes)) })
  }

  get bytes(): number {
    return this.blocks.calculatedSize
  }

  /** `key` names the file and the part, and so determines `T`. */
  peek<T extends object>(key: string): T | undefined {
    return this.blocks.get(key) as T | undefined
  }

  async get<T extends object>(key: string, load: () => Promise<T>, bytesOf: (block: T) => number): Promise<T> {
    const known = this.peek<T>(key)
    if (known) return known
    const block = await load()
    this.set(key, block, bytesOf(block))
    return block
  }

  set(key: string, block: object, bytes: number): void {
    // Setting the same object again would keep its old size.
    this.blocks.delete(key)
    this.blocks.set(key, block, { size: bytes + key.length + 256 })
    this.makeRoom()
  }

  /** Call when the other caches have grown. */
  makeRoom(): void {
    for (const room = this.maxBytes - this.bytesOfOthers(); this.bytes > room && this.blocks.pop(); );
  }
}
