import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decodeInts, encodeInts } from '../../src/bytes/packed.js'
import { viewOf } from '../../src/bytes/sink.js'
import { sortStrings } from '../../src/bytes/sort.js'
import { StringSet } from '../../src/bytes/string-set.js'
import { areEqual, ByteStrings, compareText, compareWords } from '../../src/bytes/strings.js'
import { HFileWriter } from '../../src/formats/hfile/writer.js'
import { rowMaker } from '../../src/formats/row-maker.js'
import { BlockCache, CacheBudget } from '../../src/storage/cache.js'
import { sortUnlessClaimed } from '../../src/storage/run-task.js'
import { Sorter } from '../../src/storage/sorter.js'
import { Spool } from '../../src/storage/spool.js'
import { SpoolSet } from '../../src/storage/spool-set.js'

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 200 })
const string = fc.string({ unit: fc.constantFrom(...'ab\0é～😀', 'a/long/path/'), maxLength: 6 })
const strings = fc.array(string, { maxLength: 300, size: 'max' })
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))

test('the radix sort is a stable sort by bytes, and so is the order of text', () => {
  check(strings, (list) => {
    expect([...sortStrings(ByteStrings.of(list))]).toEqual([...list.keys()].sort((a, b) => byBytes(list[a], list[b])))
    expect(list.toSorted(compareText)).toEqual(list.toSorted(byBytes))
  })
})

test('keys compare four bytes at a time, and from the end, as they do byte by byte', () => {
  check(string, string, string, (start, a, b) => {
    const { bytes, starts, ends } = ByteStrings.of([start + a, start + b])
    const ranges = (source) => [source, starts[0], ends[0], source, starts[1], ends[1]]
    expect(Math.sign(compareWords(...ranges(viewOf(bytes))))).toBe(byBytes(a, b))
    expect(areEqual(...ranges(bytes))).toBe(a === b)
  })
})

test.each([
  ['there is no other thread', undefined],
  ['another thread sorts each run at once', async (run) => sortUnlessClaimed(run)],
  ['another thread comes late', (run) => nextTurn().then(() => sortUnlessClaimed(run))],
  ['another thread fails', () => Promise.reject(new Error('no thread'))],
])('the external sort equals a stable sort, however often it spills, if %s', async (_, offer) => {
  const property = fc.asyncProperty(strings, fc.constantFrom(40, 500, 1 << 20), async (keys, memoryBytes) => {
    const sorter = new Sorter(memoryBytes, offer)
    const records = keys.map((key, i) => [key, i % 97 === 0 ? `${i}`.repeat(150_000) : `${i}`])
    for (const [key, value] of records) {
      sorter.begin()
      sorter.sink.text(key)
      sorter.endKey()
      sorter.sink.text(value)
      sorter.end()
      if (key.length % 5 === 0) await nextTurn()
    }
    const read = []
    const cursor = sorter.sorted()
    for (let more = cursor.next(); more; ) {
      // A record outlasts one step.
      const { bytes, keyStart, keyEnd, end } = cursor
      more = cursor.next()
      read.push([bytes.toString('utf8', keyStart, keyEnd), bytes.toString('utf8', keyEnd, end)])
    }
    sorter.close()
    expect(read).toEqual(records.toSorted(([a], [b]) => byBytes(a, b)))
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('merging runs of long records takes a few buffers, and not one for each run', () => {
  const [sorter, value] = [new Sorter(1 << 16), Buffer.alloc(1 << 18)]
  for (let i = 0; i < 50; i++) {
    sorter.begin()
    sorter.sink.text(`${i}`)
    sorter.endKey()
    sorter.sink.raw(value)
    sorter.end()
  }
  const buffers = new Set()
  for (const cursor = sorter.sorted(); cursor.next(); ) buffers.add(cursor.bytes.buffer)
  sorter.close()
  expect(buffers.size).toBeLessThanOrEqual(4)
})

test.each([1, 20_000])('an HFile refuses a key that does not ascend, after a value of %i bytes', (size) => {
  for (const second of ['key 2', 'key 1', 'key']) {
    const writer = new HFileWriter()
    const add = (key) => writer.add(Buffer.from(key), 0, key.length, Buffer.alloc(size))
    add('key 2')
    expect(() => add(second)).toThrow(/must ascend/)
  }
})

test('packed integers of every width come back', () => {
  check(fc.array(fc.integer(), { maxLength: 70 }), fc.integer({ min: 0, max: 31 }), (values, shift) => {
    const ints = Int32Array.from(values, (value) => value >>> shift)
    expect(decodeInts(encodeInts(ints).view())).toEqual(ints)
  })
})

test('a spool gives back any range, from memory or from disk', () => {
  check(fc.array(fc.uint8Array({ maxLength: 40 })), fc.nat(), fc.nat(), (parts, a, b) => {
    const spool = new Spool(64)
    for (const part of parts) spool.write(part)
    const whole = Buffer.concat(parts)
    const [from, to] = [a % (whole.length + 1), b % (whole.length + 1)].sort((x, y) => x - y)
    const target = Buffer.alloc(to - from)
    spool.read(target, from)
    spool.clear()
    expect(target).toEqual(whole.subarray(from, to))
  })
})

const piecesOf = async (part) => {
  const pieces = []
  await part.copyTo({ write: async (bytes) => pieces.push({ copy: Buffer.from(bytes), memory: bytes.buffer }) })
  return pieces
}

test('the parts of a set of spools keep their own bytes, in memory or on disk, while others are emptied', async () => {
  const steps = fc.array(fc.tuple(fc.nat(2), fc.option(fc.uint8Array({ maxLength: 40 }))), { size: 'medium' })
  const property = fc.asyncProperty(steps, fc.constantFrom(1, 64, 1 << 20), async (steps, memoryBytes) => {
    const set = new SpoolSet(memoryBytes)
    const parts = [0, 1, 2].map((number) => set.empty(number))
    const plain = [[], [], []]
    for (const [number, bytes] of steps) {
      if (bytes) parts[number].write(bytes)
      else set.empty(number)
      plain[number] = bytes ? [...plain[number], ...bytes] : []
    }
    for (const [number, part] of parts.entries()) {
      const whole = Buffer.alloc(part.size)
      part.read(whole)
      expect([...whole]).toEqual(plain[number])
      expect(Buffer.concat((await piecesOf(part)).map(({ copy }) => copy))).toEqual(whole)
      part.clear()
    }
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('columns that take turns at being large use the same memory', async () => {
  const set = new SpoolSet(1 << 20)
  const used = new Set()
  for (let large = 0; large < 20; large++) {
    const parts = Array.from({ length: 20 }, (_, number) => set.empty(number))
    for (const [number, part] of parts.entries()) part.write(Buffer.alloc(number === large ? 1 << 19 : 10))
    for (const part of parts) for (const { memory } of await piecesOf(part)) used.add(memory)
  }
  expect(used.size).toBe(1)
})

test('strings decoded together equal those decoded one by one, in any order', () => {
  const text = fc.oneof(fc.string({ maxLength: 100, size: 'max' }), fc.string({ unit: 'binary' }))
  check(fc.array(text, { maxLength: 120, size: 'max' }), fc.array(fc.nat()), (list, picks) => {
    expect(ByteStrings.of(list).texts()).toEqual(list)
    const indices = picks.map((pick) => (pick % (list.length + 1)) - 1)
    expect(ByteStrings.of(list).pick(indices).texts()).toEqual(indices.map((i) => list[i] ?? ''))
  })
})

test('any name is only a name in a compiled row', () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string(),
    fc.constantFrom('__proto__', '"}; throw 1; ({"', '\u2028'),
  )
  check(fc.uniqueArray(name), (names) => {
    const [row] = rowMaker(names)(
      names.map((_, i) => [{ i }]),
      1,
    )
    expect(Object.entries(row)).toEqual(Object.entries(Object.fromEntries(names.map((key, i) => [key, { i }]))))
  })
})

test('a spool gives the same bytes whether or not a pool thread has written them in time', async () => {
  const spool = new Spool()
  const parts = Array.from({ length: 12 }, (_, i) => Buffer.alloc(1 << (i + 9), i))
  for (const [i, part] of parts.entries()) {
    spool.tail.raw(part)
    spool.flushAhead()
    if (i % 2) await sleep(5)
    spool.flush()
  }
  const whole = Buffer.alloc(spool.size)
  spool.read(whole, 0)
  spool.clear()
  expect(whole.equals(Buffer.concat(parts))).toBe(true)
})

test('a set of strings numbers them as a Map does', () => {
  const [set, plain] = [new StringSet(), new Map()]
  check(strings, (list) => {
    const numberOf = (text) => plain.get(text) ?? plain.set(text, plain.size).get(text)
    expect(list.map((text) => set.addText(text))).toEqual(list.map(numberOf))
  })
  expect(set.length).toBeGreaterThan(2000)
})

test('caches use the memory that others leave, and give it back down to their shares', () => {
  const budget = new CacheBudget(100_000)
  const [first, second] = [new BlockCache(budget, 0.25), new BlockCache(budget, 0.75)]
  const fill = (cache) => {
    for (let i = 0; i < 500; i++) cache.set(String(i), {}, 500)
    return [first, second].map(({ bytes }) => Math.round(bytes / 5000) * 5)
  }
  expect(fill(first)).toEqual([100, 0])
  expect(fill(second)).toEqual([25, 75])
  expect(first.bytes + second.bytes).toBeLessThanOrEqual(100_000)
})
