// lakesearch's half of compare.py. Prints the seconds of the last job's steps.
import { equal } from 'node:assert/strict'
import { writeFile } from 'node:fs/promises'
import { ingest, openTable } from 'lakesearch'
import { timeEach } from '../common.mjs'

async function run({ docs, rows, upserts, scans, keys, folder }) {
  const to = `${folder}/lakesearch`
  const load = await timeEach([docs], (path) => ingest(path, to))
  const bulk = await timeEach([docs], (path) => ingest(path, `${to}-bulk`, { operation: 'bulk_insert' }))
  const upsert = await timeEach(upserts, (path) => ingest(path, to))
  const table = await openTable(to)
  const scan = await timeEach(Array(scans), async () => {
    let count = 0
    for await (const batch of table.readBatches()) count += batch.length
    equal(count, rows)
  })
  const exported = await timeEach(Array(scans), () => writeFile(`${to}.json`, table.readJsonLines()))
  const lookup = await timeEach(keys, async (key) => equal((await table.get(key)).length, 1))
  await table.close()
  // A scan always makes objects, so it stands beside Spark's scan into columns and beside its scan into rows.
  return { load, 'bulk load': bulk, upsert, scan, rows: scan, export: exported, lookup }
}

let seconds
for (const job of JSON.parse(process.argv[2])) seconds = await run(job)
console.log(JSON.stringify(seconds))
