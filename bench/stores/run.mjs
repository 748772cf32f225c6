// usage: node run.mjs DOCS [--documents N] [--delay-ms 30] [--starts 9] [--queries 60]
// The top 10 with their documents from an S3 server, with a delay added to each request, beside LanceDB. Neither has a disk cache.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { parseArgs } from 'node:util'
import { startProxy } from '../../test/servers/proxy.js'
import { install, startS3 } from '../../test/servers/stores.js'
import { CLI, mean, median, QUERIES } from '../common.mjs'

const defaults = { documents: `${2 ** 31}`, 'delay-ms': '30', starts: '9', queries: '60' }
const options = Object.fromEntries(
  Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
)
const { values, positionals } = parseArgs({ options, allowPositionals: true })
const [documents, delayMs, starts, queryCount] = Object.keys(defaults).map((name) => Number(values[name]))

/** Evenly spread, so that every kind of query is among them. */
const sample = (count, shift) =>
  Array.from({ length: count }, (_, i) => QUERIES[(Math.floor((i * QUERIES.length) / count) + shift) % QUERIES.length])

const packages = 'lancedb==0.42.1 pyarrow==27.0.0'
const venv = await install('lancedb-0.42.1', `python3 -m venv "$1" && "$1/bin/pip" install --quiet ${packages}`)
const folder = mkdtempSync(join(tmpdir(), 'lakesearch-bench-'))
const docs = join(folder, 'docs.jsonl')
const server = await startS3()
const proxy = await startProxy(server.endpoint, { delayMs })
const envAt = (endpoint) => ({
  ...process.env,
  ...server.envAt(endpoint),
  AWS_ENDPOINT: endpoint,
  AWS_ALLOW_HTTP: 'true',
  PYTHONDONTWRITEBYTECODE: '1',
})

const lance = [join(venv, 'bin/python'), join(import.meta.dirname, '../peers/python/lancedb_driver.py')]
const [ours, theirs] = [`${server.root}/lakesearch`, `${server.root}/lancedb`]
const ENGINES = {
  lakesearch: {
    build: [
      [process.execPath, CLI, 'ingest', docs, '--to', `${ours}/documents`],
      [
        process.execPath,
        CLI,
        'index',
        `${ours}/documents`,
        '--to',
        `${ours}/index`,
        '--fields',
        'text',
        '--return',
        'title',
      ],
    ],
    serve: [process.execPath, join(import.meta.dirname, 'lakesearch.mjs'), 'serve', ours, docs],
  },
  LanceDB: {
    build: ['load', 'index'].map((step) => [...lance, step, theirs, docs, `${availableParallelism()}`]),
    serve: [...lance, 'serve', theirs, docs],
  },
}

/** A new process. `ask` measures from the time it is called, so the first call includes the start. */
function launch([command, ...args]) {
  const child = spawn(command, args, { env: envAt(proxy.endpoint), stdio: ['pipe', 'pipe', 'inherit'] })
  const closed = once(child, 'close')
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  async function ask(query) {
    let firstRequest
    Object.assign(proxy, { requests: 0, bytes: 0 })
    proxy.fault = () => {
      firstRequest ??= performance.now() - delayMs
    }
    const began = performance.now()
    child.stdin.write(`documents\t600\t${query}\n`)
    const { value, done } = await lines.next()
    if (done) throw new Error(`${command} ended without an answer to ${query}`)
    const ended = performance.now()
    await lines.next()
    const hits = value.split('\t').slice(2).filter(Boolean).length
    return {
      ms: ended - began,
      loadedMs: ended - (firstRequest ?? began),
      requests: proxy.requests,
      bytes: proxy.bytes,
      hits,
    }
  }
  return { ask, stop: () => child.stdin.end() && closed }
}

async function askEach(driver, queries) {
  const answers = []
  for (const query of queries) answers.push(await driver.ask(query))
  return answers
}

async function measure({ serve }) {
  const cold = []
  for (const query of sample(starts, 3)) {
    const driver = launch(serve)
    cold.push(await driver.ask(query))
    await driver.stop()
  }
  const driver = launch(serve)
  await askEach(driver, ['water', 'history of music', '"new york"'])
  const queries = sample(queryCount, 1)
  const [fresh, repeated] = [await askEach(driver, queries), await askEach(driver, queries)]
  await driver.stop()
  return {
    'cold: a new process': cold,
    'cold: from its first request': cold.map((answer) => ({ ...answer, ms: answer.loadedMs })),
    'warm: new queries': fresh,
    'warm: the same again': repeated,
  }
}

try {
  const count = execFileSync('sh', [
    '-c',
    'head -n "$1" "$2" | tee "$3" | wc -l',
    'sh',
    `${documents}`,
    positionals[0],
    docs,
  ])
  const results = {}
  for (const [name, engine] of Object.entries(ENGINES)) {
    for (const [command, ...args] of engine.build) {
      // Not execFileSync: the server's log has to be read meanwhile.
      const [status] = await once(
        spawn(command, args, { env: envAt(server.endpoint), stdio: ['ignore', 2, 2] }),
        'close',
      )
      if (status !== 0) throw new Error(`${name} could not be built`)
    }
    results[name] = await measure(engine)
  }
  console.log(`${Number(count)} documents, ${delayMs} ms added to each request. Requests, kB and hits are means.\n`)
  console.log('| Case | Engine | Median ms | Mean ms | Requests | kB | Hits | Median against lakesearch |')
  console.log('| --- | --- | --: | --: | --: | --: | --: | --: |')
  for (const kind of Object.keys(results.lakesearch)) {
    for (const [name, { [kind]: answers }] of Object.entries(results)) {
      const column = (key, of = answers) => of.map((answer) => answer[key])
      const ms = median(column('ms'))
      const ratio = ms / median(column('ms', results.lakesearch[kind]))
      const figures = [
        ms,
        mean(column('ms')),
        mean(column('requests')),
        mean(column('bytes')) / 1000,
        mean(column('hits')),
        ratio,
      ]
      console.log(`| ${[kind, name, ...figures.map((figure) => figure.toFixed(1))].join(' | ')} |`)
    }
  }
} finally {
  await Promise.all([proxy.stop(), server.stop()])
  rmSync(folder, { recursive: true, force: true })
}
