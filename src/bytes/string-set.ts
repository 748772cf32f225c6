import { hashBytes } from './hash.js'
import { ByteSink } from './sink.js'
import { ByteStringsBuilder } from './strings.js'

const encoded = new ByteSink()

/** Numbers distinct strings from 0 as they come. Unlike a Map it keeps no object for each, which the garbage collector would copy. */
export class StringSet {
  readonly strings = new ByteStringsBuilder()
  /** Open addressing. A slot is a string's hash, then its number plus 1. */
  private slots = new Int32Array(2 << 10)
  /** So that no text can be made up whose words all collide. */
  private readonly seed = (Math.random() * 2 ** 30) | 0

  get length(): number {
    return this.strings.length
  }

  add(bytes: Uint8Array, from: number, to: number): number {
    const { strings, slots } = this
    const hash = hashBytes(bytes, from, to, this.seed)
    let slot = (hash << 1) & (slots.length - 1)
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & (slots.length - 1)) {
      if (slots[slot] === hash && strings.equals(slots[slot + 1] - 1, bytes, from, to)) return slots[slot + 1] - 1
    }
    strings.add(bytes, from, to)
    slots[slot] = hash
    slots[slot + 1] = strings.length
    if (strings.length * 4 > slots.length) this.grow()
    return strings.length - 1
  }

  addText(text: string): number {
    encoded.length = 0
    encoded.text(text)
    return this.add(encoded.bytes, 0, encoded.length)
  }

  private grow(): void {
    const old = this.slots
    const slots = new Int32Array(old.length * 2)
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue
      let slot = (old[from] << 1) & (slots.length - 1)
      while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1)
      slots[slot] = old[from]
      slots[slot + 1] = old[from + 1]
    }
    this.slots = slots
  }
}
