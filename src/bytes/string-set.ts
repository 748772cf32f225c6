import { hashBytes } from './hash.js'
import { ByteStringsBuilder } from './strings.js'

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
    this.strings.sink.raw(bytes, from, to)
    return this.numberOfLast()
  }

  addText(text: string): number {
    this.strings.sink.text(text)
    return this.numberOfLast()
  }

  /** Of what was just written to the sink, which stays there only if it is new. */
  private numberOfLast(): number {
    const { strings, slots } = this
    const { bytes, length: end } = strings.sink
    const start = strings.offsets[strings.length]
    const hash = hashBytes(bytes, start, end, this.seed)
    let slot = (hash << 1) & (slots.length - 1)
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & (slots.length - 1)) {
      if (slots[slot] !== hash || !strings.equals(slots[slot + 1] - 1, bytes, start, end)) continue
      strings.sink.length = start
      return slots[slot + 1] - 1
    }
    strings.end()
    slots[slot] = hash
    slots[slot + 1] = strings.length
    if (strings.length * 4 > slots.length) this.grow()
    return strings.length - 1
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
