import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import fc from 'fast-check'
import { parquetReadObjects } from 'hyparquet'
import { compressors } from 'hyparquet-compressors'
import { expect, onTestFinished, test } from 'vitest'
import { Analyzer } from '../../src/analysis/analyzer.js'
import { openIndex } from '../../src/index.js'
import { TokenTable } from '../../src/segment/write/token-table.js'
import { KEYWORD_SHIFT } from '../../src/segment/write/vocabulary.js'
import { filesUnder, writeFile } from '../support/files.js'
import { FOUR, lake, texts } from '../support/lake.js'
import { readTable } from '../support/rows.js'

const PIECES = [
  ..."abiI C#+'’ -_.1é\u0301ß北大ก\u0e34😀\u00ad\n™。“\u200d\u1100\u1161ｶﾞ각ḁ々",
  "n't",
  "'s",
  'the ',
  'c++',
  'RUNNING',
  'abcdefghijkl',
  'x'.repeat(70),
]

test.each(['english', 'turkish', 'none'])(
  'the byte tokenizer gives the keywords of the analyzer (%s)',
  async (language) => {
    const analyzer = await Analyzer.load(language)
    const table = new TokenTable(analyzer, new Int32Array(0))
    const text = fc.oneof(
      fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((parts) => parts.join('')),
      fc.string({ unit: 'binary', maxLength: 40 }),
      fc.string({ maxLength: 60 }),
    )
    const property = fc.property(text, (given) => {
      const [bytes, from] = [Buffer.from(`x${given}y`), table.length]
      const counted = table.add(bytes, 1, bytes.length - 1)
      const keywords = analyzer.keywords(given)
      const known = table.vocabulary.keywords.strings.build()
      const tokens = [...table.tokens.subarray(from, table.length)]
      expect(tokens.map((token) => known.text(token >>> KEYWORD_SHIFT))).toEqual(keywords)
      expect(tokens).toEqual(analyzer.words(given).map((word) => table.vocabulary.tokenOf(word)))
      expect(counted).toBe(keywords.filter((keyword) => keyword[0] !== '~').length)
    })
    fc.assert(property, { seed: 1, numRuns: 5000 })
  },
)

test('another Parquet reader sees the rows that ours does', async () => {
  const rows = Array.from({ length: 3000 }, (_, i) => ({
    _id: `doc ${i}`,
    part: `p${i % 3}`,
    text: `the common w${i} m${i % 50}`,
  }))
  const { table, update, indexPath } = await lake(rows, { fields: 'text' }, { partitionBy: 'part' })
  await table.upsert([{ ...rows[7], text: 'changed' }])
  await update()
  const theirs = []
  for (const name of filesUnder(indexPath).filter((path) => /^segment=.*parquet$/.test(path))) {
    theirs.push(
      ...(await parquetReadObjects({
        file: new Uint8Array(readFileSync(join(indexPath, name))).buffer,
        compressors,
        utf8: false,
      })),
    )
  }
  const ours = await readTable(indexPath)
  expect(
    theirs.map((row) => ({
      ...row,
      frequencies: Buffer.from(row.frequencies),
      positions: Buffer.from(row.positions),
      word_forms: Buffer.from(row.word_forms),
    })),
  ).toEqual(ours)
  expect(ours.find(({ keyword }) => keyword === 'common').document_ids.toSorted()).toEqual(
    rows.map(({ _id }) => _id).sort(),
  )
  expect(ours.find(({ keyword }) => keyword === '~the')).toMatchObject({
    stop_word: true,
    document_count: 3000,
    document_ids: [],
  })
  expect(ours.at(-1)).toMatchObject({
    keyword: null,
    document_ids: ['doc 7'],
    document_partitions: ['part=p1'],
    superseded_segment: ours[0].segment,
  })
})

test('keywords whose hashes collide stay apart', async () => {
  const farmhash = createRequire(import.meta.url)('farmhash')
  const real = farmhash.fingerprint64signed
  farmhash.fingerprint64signed = (keyword) => real(keyword) % 7n
  onTestFinished(() => {
    farmhash.fingerprint64signed = real
  })
  const words = Array.from({ length: 400 }, (_, i) => `w${i}`)
  const { ids, indexPath } = await lake(texts(...words))
  expect(new Set((await readTable(indexPath)).map((row) => row.keyword_hash)).size).toBeLessThan(14)
  for (const [i, word] of words.entries()) expect(await ids(word)).toEqual([String(i + 1)])
  expect(await ids('absent a0 zzz')).toEqual([])
})

test('a changed byte in a segment gives an error that names the file, or the same answer', async () => {
  const { indexPath, index } = await lake(FOUR)
  const query = '"eat a pizza" banana'
  const { hits } = await index.search(query)
  const path = join(
    indexPath,
    filesUnder(indexPath).find((name) => /^segment=.*parquet$/.test(name)),
  )
  const whole = readFileSync(path)
  let caught = 0
  for (let at = 0; at < whole.length; at += 3) {
    writeFile(path, whole.with(at, whole[at] ^ 0x10))
    const damaged = await openIndex(indexPath)
    const result = await damaged.search(query).catch((error) => error)
    await damaged.close()
    if (result instanceof Error) {
      expect([result.code, result.message.includes(path)], `byte ${at}: ${result.message}`).toEqual(['corrupt', true])
      caught++
    } else expect(result.hits, `byte ${at}`).toEqual(hits)
  }
  expect(caught).toBeGreaterThan(50)
})
