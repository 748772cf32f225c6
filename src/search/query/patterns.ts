// Which words a wildcard or a typo stands for.
import type { ByteStrings } from '../../bytes/strings.js'
import type { PatternQuery } from './types.js'

/** In a pattern of code points: any run of characters, and any one. */
export const ANY_RUN = -1
export const ANY_ONE = -2

export const codePoints = (text: string): number[] =>
  Array.from(text, (character) => character.codePointAt(0) as number)

/** Goes back only to the last `ANY_RUN`, so that no pattern takes exponential time. */
export function matchesGlob(pattern: number[], text: ArrayLike<number>, length = text.length): boolean {
  let p = 0
  let lastRun = -1
  let resume = 0
  for (let t = 0; t < length; ) {
    if (pattern[p] === ANY_RUN) {
      lastRun = p++
      resume = t
    } else if (pattern[p] === ANY_ONE || pattern[p] === text[t]) {
      p++
      t++
    } else if (lastRun >= 0) {
      p = lastRun + 1
      t = ++resume
    } else return false
  }
  while (pattern[p] === ANY_RUN) p++
  return p === pattern.length
}

/** The edit distance from one word to others, where swapping two neighbours is one edit. Words that begin alike share the work. */
class Editor {
  private readonly target: number[]
  private readonly width: number
  private readonly rows: Int32Array

  constructor(
    word: string,
    private readonly edits: number,
  ) {
    this.target = codePoints(word)
    this.width = this.target.length + 1
    this.rows = new Int32Array(this.width * (this.width + edits + 1))
    for (let j = 0; j < this.width; j++) this.rows[j] = j
  }

  /** Works out the rows from `known` characters on. Returns how many characters are still within reach, which is all if the word is. */
  advance(word: ArrayLike<number>, length: number, known: number): number {
    const { rows, target, width, edits } = this
    for (let i = known + 1; i <= length; i++) {
      if (i > target.length + edits) return i - 1
      const at = i * width
      let least = i
      rows[at] = i
      for (let j = 1; j < width; j++) {
        let cost = Math.min(
          rows[at + j - 1] + 1,
          rows[at - width + j] + 1,
          rows[at - width + j - 1] + Number(word[i - 1] !== target[j - 1]),
        )
        if (i > 1 && j > 1 && word[i - 1] === target[j - 2] && word[i - 2] === target[j - 1])
          cost = Math.min(cost, rows[at - 2 * width + j - 2] + 1)
        rows[at + j] = cost
        least = Math.min(least, cost)
      }
      if (least > edits) return i - 1
    }
    return length
  }

  /** Where a character after `known` others is out of reach, only one of the target's nearby can be in it. The least above `failed`. */
  nextHope(known: number, failed: number): number {
    const { target, edits } = this
    let next = Infinity
    for (let j = Math.max(0, known - edits - 1); j < target.length && j <= known + edits; j++)
      if (target[j] > failed && target[j] < next) next = target[j]
    return next
  }

  /** After `advance` has reached the end of a word; -1 if it is too far. Some of the shorter word must be left, or `ab~` would match every word of two letters. */
  distance(length: number): number {
    const edits = this.rows[length * this.width + this.width - 1]
    return edits <= this.edits && (edits === 0 || edits < Math.min(length, this.target.length)) ? edits : -1
  }
}

const WILDCARDS: Record<string, number> = { '*': ANY_RUN, '?': ANY_ONE }

/** `isPrefix` says that whatever begins with the prefix matches. */
function parseWildcard(pattern: string): { glob: number[]; prefix: string; isPrefix: boolean } {
  const glob = Array.from(pattern, (character) => WILDCARDS[character] ?? (character.codePointAt(0) as number))
  const [prefix] = pattern.split(/[*?]/, 1)
  return { glob, prefix, isPrefix: pattern === `${prefix}*` }
}

/** Returns a function that gives a folded word's edits from the pattern, which are 0 for a wildcard, or -1 if it does not match. */
export function wordMatcher({ kind, pattern, edits }: PatternQuery): (folded: string) => number {
  if (kind === 'wildcard') {
    const { glob, prefix, isPrefix } = parseWildcard(pattern)
    return (folded) => (folded.startsWith(prefix) && (isPrefix || matchesGlob(glob, codePoints(folded))) ? 0 : -1)
  }
  const editor = new Editor(pattern, edits)
  return (folded) => {
    if (folded.length < pattern.length / 2 - edits) return -1
    const points = codePoints(folded)
    return editor.advance(points, points.length, 0) === points.length ? editor.distance(points.length) : -1
  }
}

/** The range of sorted forms that begin with some text. */
export function prefixRange(forms: ByteStrings, prefix: string): [from: number, to: number] {
  const bytes = Buffer.from(`${prefix}\0`)
  const last = forms.floor(bytes, 0, bytes.length - 1)
  const from = last >= 0 && forms.compareTo(last, bytes, 0, bytes.length - 1) === 0 ? last : last + 1
  bytes[bytes.length - 1] = 0xff
  return [from, forms.floor(bytes) + 1]
}

/** The forms that are a folded word, with or without accents. */
export function spellingsOf(forms: ByteStrings, folded: string): number[] {
  const found: number[] = []
  const [from, to] = prefixRange(forms, folded)
  const size = Buffer.byteLength(folded)
  const endsThere = (i: number) => forms.ends[i] - forms.starts[i] === size || forms.bytes[forms.starts[i] + size] === 0
  for (let i = from; i < to && endsThere(i); i++) found.push(i)
  return found
}

const points = new Int32Array(4096)
/** The byte at which each code point ends. */
const pointEnds = new Int32Array(4096)

/** Decodes a form's folded part into `points`, whose first `kept` entries hold the previous one. Returns its length and how much they share. */
function decode({ bytes, starts, ends }: ByteStrings, i: number, kept: number): [length: number, shared: number] {
  let [length, shared] = [0, 0]
  for (let at = starts[i]; at < ends[i] && bytes[at] !== 0; length++) {
    const lead = bytes[at++]
    const more = lead < 0x80 ? 0 : Math.clz32(~(lead << 24)) - 1
    let point = more === 0 ? lead : lead & (0x3f >> more)
    for (let n = 0; n < more; n++) point = (point << 6) | (bytes[at++] & 0x3f)
    if (shared === length && length < kept && points[length] === point) shared++
    points[length] = point
    pointEnds[length] = at
  }
  return [length, shared]
}

/** Visits, in order, the sorted forms that `wordMatcher` would accept, skipping the ranges that cannot hold one. */
export function matchForms(
  forms: ByteStrings,
  query: PatternQuery,
  visit: (index: number, edits: number) => void,
): void {
  if (query.kind === 'wildcard') {
    const { glob, prefix, isPrefix } = parseWildcard(query.pattern)
    const [from, to] = prefixRange(forms, prefix)
    for (let i = from; i < to; i++) if (isPrefix || matchesGlob(glob, points, decode(forms, i, 0)[0])) visit(i, 0)
    return
  }
  const editor = new Editor(query.pattern, query.edits)
  for (let i = 0, known = 0; i < forms.length; ) {
    const [length, shared] = decode(forms, i, known)
    known = editor.advance(points, length, shared)
    if (known === length) {
      if (editor.distance(length) >= 0) visit(i, editor.distance(length))
      i++
      continue
    }
    const failed = points[known]
    const next = editor.nextHope(known, failed)
    const shares = known > 0 ? pointEnds[known - 1] - forms.starts[i] : 0
    // Only in ASCII is a character a byte.
    if (next === Infinity || failed < 0x80) i = skip(forms, i, shares, next === Infinity ? 256 : Math.min(next, 0x80))
    else i = skip(forms, i, pointEnds[known] - forms.starts[i], 256)
  }
}

/** Whether form `other` begins with the first `size` bytes of form `i`, and goes on with a byte below `limit` or not at all. */
function isSkipped(
  { bytes, starts, ends, length }: ByteStrings,
  i: number,
  other: number,
  size: number,
  limit: number,
): boolean {
  if (other >= length) return false
  const start = starts[other]
  if (ends[other] - start < size || (ends[other] - start > size && bytes[start + size] >= limit)) return false
  let at = size - 1
  while (at >= 0 && bytes[start + at] === bytes[starts[i] + at]) at--
  return at < 0
}

/** The first form after `i` that is not `isSkipped`. Most such runs are short, so it gallops. */
function skip(forms: ByteStrings, i: number, size: number, limit: number): number {
  let last = i
  let step = 1
  for (; isSkipped(forms, i, last + step, size, limit); step *= 2) last += step
  for (step >>>= 1; step > 0; step >>>= 1) if (isSkipped(forms, i, last + step, size, limit)) last += step
  return last + 1
}
