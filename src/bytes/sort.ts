import { viewOf } from './sink.js'
import { type ByteStrings, compareWords } from './strings.js'

const SMALL = 24
const SHALLOW = 6

interface Keys {
  data: DataView
  starts: Int32Array
  ends: Int32Array
}

export function identity(length: number): Int32Array {
  const order = new Int32Array(length)
  for (let i = 0; i < length; i++) order[i] = i
  return order
}

/** Among ascending `values[0..length)`, the index of the last that is at most `value`; -1 if there is none. */
export function floorIndex(values: ArrayLike<number>, value: number, length = values.length): number {
  let low = 0
  while (low < length) {
    const middle = (low + length) >>> 1
    if (values[middle] <= value) low = middle + 1
    else length = middle
  }
  return low - 1
}

/** Sorts `order`, a list of indices into `strings`, by unsigned bytes. A stable radix sort, first byte first. */
export function sortStrings({ bytes, starts, ends, length }: ByteStrings, order = identity(length)): Int32Array {
  const keys = { data: viewOf(bytes), starts, ends }
  if (isSorted(keys, order, 0, order.length, 0)) return order
  const buckets = new Buckets(order)
  const todo = [0, order.length, 0]
  while (todo.length > 0) {
    const depth = todo.pop() as number
    const to = todo.pop() as number
    const from = todo.pop() as number
    if (to - from <= SMALL) insertionSort(keys, order, from, to, depth)
    // Keys often come in order within the groups that their first bytes name.
    else if (depth >= SHALLOW || !isSorted(keys, order, from, to, depth)) buckets.split(keys, from, to, depth, todo)
  }
  return order
}

/** One pass of the sort. Each loop is a function of its own, since the compiler would take up a long one at every loop. */
class Buckets {
  private readonly moved: Int32Array
  /** A byte and 1, or 0 for a string that has ended. */
  private readonly digits: Uint16Array
  private readonly counts = new Int32Array(257)
  private lowest = 0
  private highest = 0

  constructor(private readonly order: Int32Array) {
    this.moved = new Int32Array(order.length)
    this.digits = new Uint16Array(order.length)
  }

  /** Sorts `order[from..to)` by the byte at `depth`, and adds the ranges that are left to sort to `todo`. */
  split(keys: Keys, from: number, to: number, depth: number, todo: number[]): void {
    this.count(keys, from, to, depth)
    const { counts, lowest, highest } = this
    for (let digit = lowest, at = from; digit <= highest; digit++) {
      const count = counts[digit]
      if (digit > 0 && count > 1)
        todo.push(at, at + count, lowest < highest ? depth + 1 : sharedLength(keys, this.order, from, to, depth))
      counts[digit] = at
      at += count
    }
    if (lowest < highest) this.move(from, to)
    for (let digit = lowest; digit <= highest; digit++) counts[digit] = 0
  }

  private count({ data, starts, ends }: Keys, from: number, to: number, depth: number): void {
    const { order, digits, counts } = this
    this.lowest = 256
    this.highest = 0
    for (let i = from; i < to; i++) {
      const at = starts[order[i]] + depth
      const digit = at < ends[order[i]] ? data.getUint8(at) + 1 : 0
      digits[i] = digit
      counts[digit]++
      if (digit < this.lowest) this.lowest = digit
      if (digit > this.highest) this.highest = digit
    }
  }

  private move(from: number, to: number): void {
    const { order, digits, counts, moved } = this
    for (let i = from; i < to; i++) moved[counts[digits[i]]++] = order[i]
    for (let i = from; i < to; i++) order[i] = moved[i]
  }
}

/** Of the prefix that `order[from..to)` share, which is longer than `depth`. One pass finds it, where sorting takes one a byte. */
function sharedLength(
  { data, starts, ends }: Keys,
  order: Int32Array,
  from: number,
  to: number,
  depth: number,
): number {
  const first = starts[order[from]]
  let shared = ends[order[from]] - first
  // From the end, since in input that is nearly sorted the last differs most from the first.
  for (let i = to - 1; i > from && shared > depth + 1; i--) {
    const start = starts[order[i]]
    const most = Math.min(shared, ends[order[i]] - start)
    shared = depth + 1
    while (shared + 4 <= most && data.getInt32(start + shared, true) === data.getInt32(first + shared, true))
      shared += 4
    while (shared < most && data.getUint8(start + shared) === data.getUint8(first + shared)) shared++
  }
  return shared
}

function isSorted({ data, starts, ends }: Keys, order: Int32Array, from: number, to: number, depth: number): boolean {
  for (let i = from + 1; i < to; i++) {
    const before = order[i - 1]
    const item = order[i]
    if (compareWords(data, starts[before] + depth, ends[before], data, starts[item] + depth, ends[item]) > 0)
      return false
  }
  return true
}

function insertionSort({ data, starts, ends }: Keys, order: Int32Array, from: number, to: number, depth: number): void {
  for (let i = from + 1; i < to; i++) {
    const item = order[i]
    let at = i
    for (; at > from; at--) {
      const other = order[at - 1]
      if (compareWords(data, starts[other] + depth, ends[other], data, starts[item] + depth, ends[item]) <= 0) break
      order[at] = other
    }
    order[at] = item
  }
}

export function joinSorted(lists: Int32Array[]): Int32Array {
  const all = new Int32Array(lists.reduce((total, list) => total + list.length, 0))
  let at = 0
  for (const list of lists) {
    all.set(list, at)
    at += list.length
  }
  return all.sort()
}
