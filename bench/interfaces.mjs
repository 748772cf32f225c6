// Times each job and each feature through the library, the command line and HTTP, on a hundredth, a tenth and all of the documents.
import { ok } from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, mkdtempSync, rmSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openIndex } from 'lakesearch'
import { CLI, job, lines, median, QUERIES, rounded, timeEach } from './common.mjs'

const [docs, shares = '0.01,0.1,1'] = process.argv.slice(2)
const longestWord = (query) => query.match(/\w+/g).reduce((a, b) => (b.length > a.length ? b : a))

const FEATURES = {
  plain: (q) => ({ q }),
  filter: (q) => ({ q, filter: "source >= 'l'" }),
  facet: (q) => ({ q, facets: 'source' }),
  sort: (q) => ({ q, sort: 'source:desc' }),
  prefix: (q) => ({ q: `${longestWord(q).slice(0, 4)}*` }),
  typo: (q) => ({ q: `${longestWord(q)}~` }),
  highlight: (q) => ({ q, highlight: true }),
  suggest: (q) => ({ q: longestWord(q).slice(0, 3) }),
}

async function* linesWhere(keeps) {
  let number = 0
  for await (const line of lines(createReadStream(docs))) if (keeps(number++)) yield `${line}\n`
}

async function timeFeatures(location) {
  const index = await openIndex(location)
  const server = spawn(process.execPath, [CLI, 'serve', location, '--port', '0'], {
    stdio: ['ignore', 'pipe', 'ignore'],
    env: { ...process.env, LAKESEARCH_API_KEY: '' },
  })
  try {
    const [url] = (await once(lines(server.stdout), 'line'))[0].match(/http:\S+/)
    const rows = {}
    for (const [name, requestFor] of Object.entries(FEATURES)) {
      const [method, requests] = [name === 'suggest' ? name : 'search', QUERIES.map(requestFor)]
      const library = ({ q, ...options }) => index[method](q, options)
      const http = async (request) =>
        ok(!(await (await fetch(`${url}/${method}?${new URLSearchParams(request)}`)).json()).error)
      const command = ({ q, ...options }) => {
        const flags = Object.entries(options).map(([flag, value]) =>
          value === true ? `--${flag}` : `--${flag}=${value}`,
        )
        execFileSync(process.execPath, [CLI, method, ...flags, '--', location, q])
      }
      const ms = async (action, some = requests) => rounded(median(await timeEach(some, action)) * 1000)
      const warm = async (action) => (await timeEach([1, 2, 3], () => timeEach(requests, action))) && ms(action)
      rows[name] = {
        'library, first ms': await ms(library),
        'library ms': await warm(library),
        'HTTP ms': await warm(http),
        'command ms': await ms(command, requests.slice(0, 5)),
      }
    }
    return rows
  } finally {
    server.kill()
    await index.close()
  }
}

let total = 0
for await (const _ of linesWhere(() => true)) total++
for (const count of shares.split(',').map((share) => Math.round(total * share))) {
  const folder = mkdtempSync(join(tmpdir(), 'interfaces-'))
  const [input, changes, table, index] = ['docs.jsonl', 'changes.jsonl', 'table', 'index'].map((name) =>
    join(folder, name),
  )
  try {
    await writeFile(
      input,
      linesWhere((number) => number < count),
    )
    const changed = []
    for await (const line of linesWhere((number) => number < count && number % Math.ceil(count / 1000) === 0))
      changed.push(line.replace('"text": "', '"text": "Revised. '))
    await writeFile(changes, changed)
    console.log(`${count.toLocaleString('en')} documents`)
    const jobs = {
      ingest: await job('ingest', input, '--to', table),
      index: await job('index', table, '--to', index, '--fields', 'title,text', '--filterable', 'source'),
      'table read': await job('table', 'read', table),
    }
    const features = await timeFeatures(index)
    console.table({
      ...jobs,
      'ingest 1,000 changes': await job('ingest', changes, '--to', table),
      'search before they are indexed': await job('search', index, 'revised'),
      'index them': await job('index', table, '--to', index),
      merge: await job('index', table, '--to', index, '--merge'),
    })
    console.table(features)
  } finally {
    rmSync(folder, { recursive: true })
  }
}
