import { deepStrictEqual } from 'node:assert'
import fc from 'fast-check'
import { test } from 'vitest'
import { NumberText, parseJson } from '../../src/formats/json-parse.js'
import { fromStored, respelled, shortestFloat, signedFromBytes, toStored } from '../../src/formats/scalars.js'
import { random } from '../support/random.js'

test('floats and timestamps are spelled as the plain methods spell them', () => {
  const rng = random(1)
  for (let i = 0; i < 20_000; i++) {
    const float = Math.fround((rng.int(2 * 10 ** rng.int(10)) - 1000) / 10 ** rng.int(14))
    const plain = [6, 7, 8, 9]
      .map((digits) => Number(float.toPrecision(digits)))
      .find((short) => Math.fround(short) === float)
    deepStrictEqual(shortestFloat(float), plain)
    const ms = (rng.int(2 ** 30) - 2 ** 29) * rng.int(2 ** 21) + rng.int(1000)
    deepStrictEqual(
      fromStored(i % 2 ? ms : BigInt(ms), { kind: 'timestamp', unit: 'millis', utc: true }),
      new Date(ms).toISOString(),
    )
  }
})

test('a JSON number is kept as text only if a double would not give its digits and its kind back', () => {
  const plain = ['0.1234567890123456', '-47.60620999999999', '9007199254740991', '1.5e-7', '2.40', '7']
  const awkward = [
    '9007199254740992',
    '100000000000000000000',
    '0.12345678901234567891',
    '2.0',
    '1e3',
    '1e+21',
    '1e999',
  ]
  for (const first of [...plain, ...awkward]) {
    for (const second of [...plain, ...awkward]) {
      const expected = [first, second].map((text) => (plain.includes(text) ? Number(text) : new NumberText(text)))
      deepStrictEqual(parseJson(`{"a": [${first},${second}]}`), { a: expected })
    }
  }
})

test('what looks like an awkward number within a string or a name stays text', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ':2.0', ',1e3', '[ 12345678901234567890', 'a') })
  const number = fc.constantFrom('2.0', '-1E3', '12345678901234567890', '7', '0.5')
  const entries = fc.uniqueArray(fc.tuple(text, text, number), { selector: ([key]) => key })
  const property = fc.property(entries, (entries) => {
    const json = entries.map(([key, text, number]) => `${JSON.stringify(key)}: [${JSON.stringify(text)}, ${number}]`)
    const exact = (number) => (String(Number(number)) === number ? Number(number) : new NumberText(number))
    const expected = entries.map(([key, text, number]) => [key, [text, exact(number)]])
    deepStrictEqual(parseJson(`{${json}}`), Object.fromEntries(expected))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

function outcome(text, type, convert = toStored) {
  try {
    return convert(text, type)
  } catch (error) {
    return error.message
  }
}

test('the usual spelling of a time or a decimal is stored, or refused, as any other spelling is', () => {
  const rng = random(2)
  const digits = (count) => rng.list(count, () => rng.int(10)).join('')
  const two = (below) => String(rng.int(below)).padStart(2, '0')
  for (let i = 0; i < 10_000; i++) {
    const day = `${digits(4)}-${two(14)}-${two(33)}`
    const time = `${two(25)}:${two(61)}:${two(61)}${rng.pick(['', `.${digits(1 + rng.int(9))}`])}${rng.pick(['', 'Z'])}`
    const timestamp = { kind: 'timestamp', unit: rng.pick(['millis', 'micros', 'nanos']), utc: true }
    deepStrictEqual(outcome(`${day}T${time}`, timestamp), outcome(`${day} ${time}`, timestamp))
    deepStrictEqual(outcome(day, { kind: 'date' }), outcome(`${day} 00:00`, { kind: 'date' }))

    const number = `${rng.pick(['', '-'])}${digits(1 + rng.int(20))}.${digits(1 + rng.int(3))}`
    const decimal = { kind: 'decimal', precision: 20, scale: 2, size: rng.pick([undefined, 9]) }
    const stored = outcome(number, decimal)
    deepStrictEqual(stored, outcome(`${number}e0`, decimal))
    if (typeof stored === 'string' || number.at(-3) !== '.') continue
    const unscaled = BigInt(number.replace('.', ''))
    deepStrictEqual(BigInt.asIntN(stored.length * 8, BigInt(`0x${stored.toString('hex')}`)), unscaled)
    deepStrictEqual(signedFromBytes(stored), unscaled)
  }
})

test('a value that is left as it is spelled is the one that storing it gives back', () => {
  const rng = random(3)
  const digits = (count) => rng.list(count, () => rng.pick([0, 0, 1, 2, 9])).join('')
  const plain = (text, type) => fromStored(toStored(text, type), type)
  const check = (text, type) => deepStrictEqual(outcome(text, type, respelled), outcome(text, type, plain))
  for (let i = 0; i < 10_000; i++) {
    const day = `${digits(4)}-0${digits(1)}-${rng.pick(['01', '28', '29', '30', '31'])}`
    const time = `${digits(2)}:${digits(2)}:00.${digits(1 + rng.int(9))}${rng.pick(['', 'Z', 'z', '+01'])}`
    const unit = rng.pick(['millis', 'micros', 'nanos'])
    check(day, { kind: 'date' })
    check(`${day}${rng.pick('TT ')}${time}`, { kind: 'timestamp', unit, utc: rng.chance(0.5) })
    const number = `${rng.pick(['', '-'])}${digits(rng.pick([1, 2, 13, 14, 19]))}.${digits(1 + rng.int(3))}`
    check(number, { kind: 'decimal', precision: 20, scale: 2, size: rng.pick([undefined, 9]) })
  }
})
