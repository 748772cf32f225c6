import { expect, test } from 'vitest'
import { RangeReader } from '../../src/storage/object/ranges.js'

test('a log that has grown can be read at its earlier and its later size at once', async () => {
  const content = Buffer.from('one block, and another')
  const get = async (_key, { offset, length }) => ({ bytes: content.subarray(offset, offset + length), version: '1' })
  const ranges = new RangeReader({ root: 's3://bucket', get })
  const read = async (size) => (await ranges.read('log', size, { offset: 0, length: size })).bytes.toString()
  expect(await Promise.all([read(9), read(content.length)])).toEqual(['one block', 'one block, and another'])
})
