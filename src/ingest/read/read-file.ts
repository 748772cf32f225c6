// Hands the records of a file of any format to a receiver.
import { parse } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { hasCode, LakesearchError, messageOf } from '../../errors.js'
import { BATCH_ROWS, type RowFile } from '../../formats/decoding.js'
import { field, type Row } from '../../formats/types.js'
import type { LoaderSettings } from '../settings.js'
import { type Content, decodeUtf8, unreadable, whole } from './content.js'
import { readCsv } from './csv.js'
import type { Format, Receiver } from './formats.js'
import { readJson } from './json.js'
import { openParquet } from './parquet.js'
import { readText } from './text.js'

const ONE_TURN_BYTES = 1 << 16
const COUNTS = { counts: true }
const FIRST_BATCHES = 32
const MAX_TITLE_LENGTH = 200
const BINARY_FIELDS = [
  field('path', 'string'),
  field('modificationTime', { kind: 'timestamp', unit: 'micros', utc: true }),
  field('length', 'long'),
  field('content', 'bytes'),
]

export async function readFile(
  content: Content,
  format: Format,
  settings: LoaderSettings,
  receiver: Receiver,
): Promise<void> {
  const { path, name, size, modifiedMs } = content.file
  if (format === 'json') return readJson(content, settings.multiLine, receiver)
  if (format === 'csv') return readCsv(content, settings, receiver)
  if (format === 'text' && !settings.wholeText) return readText(content, receiver)
  if (format === 'text' || format === 'document') {
    const bytes = await whole(content.text(), path)
    const text = decodeUtf8(bytes, 0, bytes.length, path, 1)
    return receiver.record(format === 'text' ? { value: text } : documentOf(path, name, text), 1)
  }
  if (format === 'binary') {
    const bytes = await whole(content.bytes(), path)
    receiver.declare(BINARY_FIELDS, [])
    return receiver.record({ path, modificationTime: new Date(modifiedMs), length: bytes.length, content: bytes }, 1)
  }
  if (size === 0) return
  const take = async ({ fields, batches }: RowFile) => {
    let position = 0
    for await (const rows of withLargeFirst(batches())) {
      if (position === 0) receiver.declare(fields, rows)
      for (const row of rows) receiver.record(row, ++position)
      // A local file is read without a pause, which would keep out signals and the answers of threads.
      if (size > ONE_TURN_BYTES) await nextTurn()
    }
  }
  try {
    if (format === 'avro')
      await take(await (await import('../../formats/avro/container.js')).openAvro(content.bytes(), path, COUNTS))
    else {
      const open = format === 'orc' ? (await import('../../formats/orc/reader.js')).openOrc : openParquet
      await content.withInput(async (input) => take(await open(input, COUNTS)))
    }
  } catch (error) {
    if (hasCode(error, 'unsupported')) throw new LakesearchError('bad_input', messageOf(error), { cause: error })
    if (!hasCode(error, 'corrupt')) throw error
    throw unreadable(
      path,
      `it cannot be read as Parquet (${messageOf((error as Error).cause ?? error)}). Export or copy it again.`,
    )
  }
}

/** Some columns get their type by the first batch's values. */
async function* withLargeFirst(batches: AsyncIterable<Row[]>): AsyncGenerator<Row[]> {
  let first: Row[] | undefined = []
  let count = 0
  for await (const rows of batches) {
    if (!first) yield rows
    else if (first.push(...rows) >= BATCH_ROWS || ++count === FIRST_BATCHES) {
      yield first
      first = undefined
    }
  }
  if (first?.length) yield first
}

/** The title is the one in the front matter, or a heading that opens the text, or the file's name. */
function documentOf(path: string, name: string, content: string): Row {
  const text = content.replace(/\r\n?/g, '\n')
  const [matter = ''] = /^---\n.*?\n---\n/s.exec(text.slice(0, 1 << 14)) ?? []
  const opening = text.slice(matter.length, matter.length + (1 << 12))
  const title =
    /^title: *(["']?)(.+)\1 *$/m.exec(matter)?.[2] ??
    /^#{1,6} +(.*[^#\s])/m.exec(opening.split('```')[0])?.[1] ??
    /^(\S.*)\n(?:={3,}|-{3,}) *(?:\n|$)/.exec(opening.trimStart())?.[1] ??
    parse(name.replace(/\.gz$/i, '')).name
  return { _id: path, title: title.trim().slice(0, MAX_TITLE_LENGTH).toWellFormed(), text }
}
