// Makes a record of each line of a text file.
import { isUtf8 } from 'node:buffer'
import { Utf8 } from '../../formats/utf8.js'
import { type Content, CR, decodeUtf8, LF } from './content.js'
import type { Receiver } from './formats.js'
import { Lines, scanText } from './lines.js'

export function readText(content: Content, receiver: Receiver): Promise<void> {
  const { path } = content.file
  /** Lines that end by here need no decoding. */
  let checkedTo = -1
  const lines = new Lines(receiver, (bytes, from, to, line) => {
    const value = to <= checkedTo ? new Utf8(bytes, from, to) : decodeUtf8(bytes, from, to, path, line)
    receiver.record({ value }, line)
  })
  const scan = (bytes: Buffer, isLast: boolean) => {
    const end = receiver.takesUtf8?.('value') ? bytes.findLastIndex((byte) => byte === LF || byte === CR) : -1
    checkedTo = end >= 0 && isUtf8(bytes.subarray(0, end)) ? end : -1
    return lines.scan(bytes, isLast)
  }
  return scanText(content.text(), () => ({ scan }))
}
