import { LRUCache } from 'lru-cache'
import { sum } from '../collections.js'

type Sized = Pick<LRUCache<string, object>, 'calculatedSize'> & { pop(): unknown }

/** Memory that several caches draw on. Each may use what the others do not, and gives way when it is furthest above its share. */
export class CacheBudget {
  private readonly members: { cache: Sized; share: number }[] = []

  constructor(private readonly maxBytes: number) {}

  /** Call `settle` after adding to it. */
  newCache<K extends {}, V extends {}>(
    share: number,
    options: Pick<LRUCache.OptionsSizeLimit<K, V, unknown>, 'sizeCalculation' | 'dispose'> = {},
  ): LRUCache<K, V> {
    const cache = new LRUCache<K, V>({ ...options, maxSize: Math.max(1, Math.floor(this.maxBytes)) })
    this.members.push({ cache, share })
    return cache
  }

  settle(): void {
    const { members } = this
    while (sum(members, ({ cache }) => cache.calculatedSize) > this.maxBytes) {
      const fullest = members.reduce((a, b) =>
        a.cache.calculatedSize / a.share >= b.cache.calculatedSize / b.share ? a : b,
      )
      if (fullest.cache.pop() === undefined) return
    }
  }
}

/** Decoded parts of files that never change, kept within a number of bytes or a share of a budget. */
export class BlockCache {
  private readonly budget: CacheBudget
  private readonly blocks: LRUCache<string, object>

  constructor(room: number | CacheBudget = 32 << 20, share = 1) {
    this.budget = room instanceof CacheBudget ? room : new CacheBudget(room)
    this.blocks = this.budget.newCache(share)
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
    this.budget.settle()
  }
}
