// Reading ORC and Avro files, and the rows that test/servers/row_files.py says they hold.
import { deepStrictEqual } from 'node:assert'
import { readFileSync } from 'node:fs'
import { basename, dirname, extname, join } from 'node:path'
import { openAvro } from '../../src/formats/avro/container.js'
import { Counted } from '../../src/formats/counted.js'
import { openOrc } from '../../src/formats/orc/reader.js'
import { inMemory } from '../../src/storage/storage.js'
import { all } from './files.js'

export async function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size)
}

const spelled = (row) =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, value instanceof Counted ? String(value) : value]),
  )

/** Reads a file's rows as plain values, and checks that the counts which a load takes instead stand for the same. */
export async function readBothWays(open) {
  const file = await open({})
  const rows = (await all(file.batches())).flat()
  if (file.fields.some(({ type }) => ['date', 'timestamp', 'decimal'].includes(type.kind)))
    deepStrictEqual((await all((await open({ counts: true })).batches())).flat().map(spelled), rows)
  return { fields: file.fields, rows }
}

export const readRows = (name, bytes = readFileSync(name), pieceBytes = 65_536) =>
  readBothWays((options) =>
    name.endsWith('.orc')
      ? openOrc(inMemory(name, bytes), options)
      : openAvro(inPieces(bytes, pieceBytes), name, options),
  )

/** For `JSON.parse`, of what the Python scripts print. */
export function revive(_, value) {
  if (value?.$bigint !== undefined) return BigInt(value.$bigint)
  return value?.$bytes === undefined ? value : Buffer.from(value.$bytes, 'base64')
}

export const rowsBeside = (path) =>
  readFileSync(join(dirname(path), `${extname(basename(path)).slice(1)}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line, revive))
