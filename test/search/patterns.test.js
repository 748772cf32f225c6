import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteStrings, compareText } from '../../src/bytes/strings.js'
import { matchForms, wordMatcher } from '../../src/search/query/patterns.js'

test('seeking through sorted words finds the typos that trying each word does', () => {
  const word = fc.string({ unit: fc.constantFrom(...'aabbcz~éя語𠀀'), minLength: 1, maxLength: 6 })
  const words = fc.uniqueArray(word, { minLength: 100, maxLength: 400 })
  const property = fc.property(words, word, fc.constantFrom(1, 2), (folded, pattern, edits) => {
    const forms = [...folded, ...folded.slice(0, 30).map((text) => `${text}\0${text}`)].sort(compareText)
    const query = { kind: 'typo', pattern, edits }
    const found = []
    matchForms(ByteStrings.of(forms), query, (i, distance) => found.push([forms[i], distance]))
    const distanceOf = wordMatcher(query)
    expect(found).toEqual(
      forms.map((form) => [form, distanceOf(form.split('\0')[0])]).filter(([, edits]) => edits >= 0),
    )
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
