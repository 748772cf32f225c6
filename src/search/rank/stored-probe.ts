// Looks documents up in a posting list's stored bytes, which spares a list that is seldom used from being decoded.
import type { Postings } from '../../segment/read/postings.js'

/** A binary search costs about as much as passing over this many postings. */
export const SEARCH_COST = 12
const STEP = 1024

const passed = new Int32Array(STEP)
/** A bit for each ordinal. All are clear between calls. */
let sought = new Int32Array(0)

/** The last posting whose ordinal is at most `doc`, or the first. */
export function floorPosting(postings: Postings, doc: number): number {
  let low = 0
  for (let size = postings.count; size > 1; size -= size >>> 1)
    low += (size >>> 1) & -Number(postings.doc(low + (size >>> 1)) <= doc)
  return low
}

/** Sets `indices[c]` to the posting of `docs[c]`, or to -1, for each `c` below `size`. Returns the work done, in postings. */
export function probeStored(postings: Postings, docs: Int32Array, size: number, indices: Int32Array): number {
  let ascends = size > 2
  for (let c = 1; c < size && ascends; c++) ascends = docs[c - 1] < docs[c]
  const from = ascends ? floorPosting(postings, docs[0]) : 0
  const to = ascends ? floorPosting(postings, docs[size - 1]) + 1 : postings.count
  if (ascends && to - from < size * SEARCH_COST) {
    passOver(postings, from, to, docs, size, indices)
    return to - from + size
  }
  searchTogether(postings, from, to, docs, size, indices)
  return size * SEARCH_COST
}

/** Binary searches that take their steps together, so that none waits for another's memory. */
function searchTogether(
  postings: Postings,
  from: number,
  to: number,
  docs: Int32Array,
  size: number,
  indices: Int32Array,
): void {
  for (let c = 0; c < size; c++) indices[c] = from
  for (let left = to - from; left > 1; left -= left >>> 1) {
    const half = left >>> 1
    for (let c = 0; c < size; c++) indices[c] += half & -Number(postings.doc(indices[c] + half) <= docs[c])
  }
  for (let c = 0; c < size; c++) indices[c] |= -Number(postings.doc(indices[c]) !== docs[c])
}

function passOver(
  postings: Postings,
  from: number,
  to: number,
  docs: Int32Array,
  size: number,
  indices: Int32Array,
): void {
  if (sought.length <= postings.documents >>> 5) sought = new Int32Array((postings.documents >>> 5) + 1)
  const bits = sought
  for (let c = 0; c < size; c++) {
    bits[docs[c] >>> 5] |= 1 << docs[c]
    indices[c] = -1
  }
  for (let first = from, c = 0; first < to; first += STEP) {
    const count = Math.min(STEP, to - first)
    postings.copyDocs(first, first + count, passed, 0)
    for (let i = 0; i < count; i++) {
      const doc = passed[i]
      if (((bits[doc >>> 5] >>> doc) & 1) === 0) continue
      while (docs[c] < doc) c++
      indices[c] = first + i
    }
  }
  for (let c = 0; c < size; c++) bits[docs[c] >>> 5] = 0
}
