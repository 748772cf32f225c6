import { expect, test } from 'vitest'
import { splitSettings } from '../../src/ingest/settings.js'

test.each([
  ['header', ' TRUE ', { header: true }],
  ['skipRows', ' 2 ', { skipRows: 2 }],
  ['cloudFiles.format', ' binaryFile ', { format: 'binary' }],
  ['checkpointLocation', ' a ', { checkpointLocation: 'a' }],
  ['nullValue', ' ', { nullValue: ' ' }],
  ['cloudFiles.maxBytesPerTrigger', '2 KiB', { maxBytesPerTrigger: 2048 }],
  ['modifiedAfter', '1970-01-01', { modifiedAfter: 0 }],
])('%s=%j is understood', (key, value, settings) => {
  expect(splitSettings([[key, value]])).toEqual({ settings, rest: {} })
})

test.each([
  [{ header: 'constructor' }, /true or false/],
  [{ skipRows: '-1' }, /at least 0/],
  [{ header: 'true', HEADER: 'false' }, /contradicts/],
])('%j is refused', (conf, message) => {
  expect(() => splitSettings(Object.entries(conf))).toThrow(message)
})
