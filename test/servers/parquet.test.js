// Parquet between lakesearch and the libraries that have their own reader or writer of it.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openParquet } from '../../src/ingest/read/parquet.js'
import { inMemory } from '../../src/storage/storage.js'
import { EVERY_TYPE, everyType, open } from '../delta/tables.js'
import { setUp } from '../ingest/set-up.js'
import { scratch } from '../support/files.js'
import { readBothWays } from '../support/row-files.js'

function python(path, code) {
  const script = join(scratch(), 'script.py')
  writeFileSync(
    script,
    `import json, sys, polars as pl, pyarrow as pa, pyarrow.parquet as pq\npath = sys.argv[1]\n${code}`,
  )
  return String(execFileSync(join(import.meta.dirname, 'lake-python'), [script, path]))
}

async function rowsFrom(code) {
  const path = join(scratch(), 'theirs.parquet')
  python(path, code)
  return (await readBothWays((options) => openParquet(inMemory(path, readFileSync(path)), options))).rows
}

test('Polars skips the seals, and reads what pyarrow reads', async () => {
  const folder = scratch()
  await (await open(folder)).write([everyType], { fields: EVERY_TYPE })
  const file = readdirSync(folder).find((name) => name.endsWith('.parquet'))
  const code = `ours = pl.read_parquet(path)
print(json.dumps([ours["id"].to_list(), ours.equals(pl.from_arrow(pq.read_table(path)))]))`
  expect(JSON.parse(python(join(folder, file), code))).toEqual([everyType.map(({ id }) => id), true])
})

test.each(['True', 'False'])('unsigned integers and half floats keep their values (dictionary: %s)', async (isUsed) => {
  const rows = await rowsFrom(`pq.write_table(pa.table({
    "u8": pa.array([255, None], pa.uint8()),
    "u32": pa.array([2**32 - 1, 7], pa.uint32()),
    "u64": pa.array([[2**64 - 1, 7], None], pa.list_(pa.uint64())),
    "half": pa.array([-1.5, 65504.0], pa.float32()).cast(pa.float16()),
}), path, use_dictionary=${isUsed})`)
  expect(rows).toEqual([
    { u8: 255, u32: 2 ** 32 - 1, u64: ['18446744073709551615', '7'], half: -1.5 },
    { u8: null, u32: 7, u64: null, half: 65504 },
  ])
})

test.each(['True', 'False'])(
  'INT96 times within and beyond 64 bits of nanoseconds (dictionary: %s)',
  async (dictionary) => {
    const times = ['2024-01-31T09:30:00.000001', '1969-12-31T23:59:59.999999', '9999-12-31T00:00:00.000000']
    for (const some of [times.slice(0, 2), times]) {
      const rows = await rowsFrom(`
t = pa.array(${JSON.stringify(some)}).cast(pa.timestamp('us'))
pq.write_table(pa.table({'t': t}), path, use_deprecated_int96_timestamps=True, use_dictionary=${dictionary})`)
      expect(rows).toEqual(some.map((time) => ({ t: `${time}000Z` })))
    }
  },
)

describe('a query of times in nanoseconds', () => {
  const fileOf = (time, unit, isInt96) => {
    const path = join(scratch(), 'theirs.parquet')
    const times = `pa.array(['${time}']).cast(pa.timestamp('${unit}'))`
    python(path, `pq.write_table(pa.table({'t': ${times}}), path, use_deprecated_int96_timestamps=${isInt96})`)
    return readFileSync(path)
  }

  test("takes Spark's INT96 in its functions, in any year", async () => {
    const { run, rows } = setUp({ sql: 'SELECT year(t) AS year FROM source' })
    await run({ '1.parquet': fileOf('2024-01-31', 'us', 'True'), '2.parquet': fileOf('9999-12-31', 'us', 'True') })
    expect(await rows()).toEqual([{ year: 2024 }, { year: 9999 }])
  })

  test('rescues a time that they cannot reach', async () => {
    const { run, rows } = setUp({ sql: 'SELECT nanosecond(t) AS nanos, _rescued_data FROM source' })
    await run({ '1.parquet': fileOf('2024-01-31T00:00:00.000000001', 'ns', 'False'), '2.json': '{"t":"9999-12-31"}' })
    expect(await rows()).toEqual([
      { nanos: 1, _rescued_data: null },
      { nanos: null, _rescued_data: expect.stringContaining('9999-12-31') },
    ])
  })
})
