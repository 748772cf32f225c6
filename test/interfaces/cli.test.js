import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import { localPath } from '../../src/storage/location.js'
import { scratch, writeFile, writeJsonLines } from '../support/files.js'
import { background, cli, FOUR, lake } from '../support/lake.js'

const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')

async function json(...args) {
  const { status, stdout, stderr } = await cli([...args, '--json'])
  expect([status, stderr]).toEqual([0, ''])
  return JSON.parse(stdout)
}

const jsonLines = async (...args) =>
  (await cli(args)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

test('from files to hits, through inserts, updates and deletes', async () => {
  const folder = join(scratch(), 'a lake')
  const [table, index] = [join(folder, 'documents'), join(folder, 'index')]
  const first = await json('ingest', writeJsonLines(join(folder, '1.jsonl'), FOUR), '--to', table)
  expect(first).toMatchObject({ files: 1, records: 4, inserted: 4 })
  expect(await json('index', table, '--to', index)).toMatchObject({ inserted: 4, asOf: first.instant })
  expect(await json('search', index, 'eat')).toMatchObject({
    hits: [{ id: '3', document: FOUR[2] }, { id: '1' }],
    total: 2,
    next: null,
    asOf: first.instant,
    behind: 0,
  })
  expect((await json('search', index, '-pizza eat')).hits.map(({ id }) => id)).toEqual(['1'])
  expect((await cli(['analyze', index, 'I eat'])).stdout).toBe('eat  5037579567001233479\n')

  await json('ingest', writeJsonLines(join(folder, '2.jsonl'), [{ _id: '4', text: 'eat cake' }]), '--to', table)
  await json('ingest', writeJsonLines(join(folder, '3.jsonl'), [{ _id: '1' }]), '--to', table, '--operation', 'delete')
  expect((await cli(['index', table, '--to', index, '--workers', '2', '--merge'])).stdout).toContain(
    '0 new, 1 updated and 1 deleted',
  )
  expect((await cli(['search', index, 'eat'])).stdout).toMatch(/^1\. 3 .*I eat a pizza.*2\. 4 .*2 hits of 2/s)

  expect((await jsonLines('table', 'read', table)).map((row) => row._hoodie_record_key)).toEqual(['2', '3', '4'])
  expect(
    await jsonLines('table', 'read', table, '--as-of', first.instant, '--where', '_id<2', '--columns', 'text'),
  ).toEqual([{ text: FOUR[0].text }])
  expect(await jsonLines('table', 'get', table, '4', '1', '2')).toMatchObject([{ text: 'eat cake' }, FOUR[1]])
  expect(await jsonLines('table', 'changes', table, '--since', first.instant)).toMatchObject([
    { op: 'update', key: '4', row: { text: 'eat cake' } },
    { op: 'delete', key: '1', row: FOUR[0] },
  ])
  expect(await json('table', 'changes', table, '--since', 'earliest')).toHaveLength(6)
  expect(await json('table', 'info', table)).toMatchObject({
    name: 'documents',
    version: 9,
    type: 'COPY_ON_WRITE',
    rows: 3,
  })
  expect((await cli(['table', 'info', table])).stdout).toMatch(/rows +3.*File sizes.*Timeline/s)
})

test('table read --json is one array of the rows that it prints without', async () => {
  const rows = ['é\n"', '\u009b€😀', 'plain'].map((text, i) => ({ _id: `k${i}`, part: `p${i % 2}`, text }))
  const { tablePath } = await lake(rows, {}, { partitionBy: 'part' })
  const lines = (await cli(['table', 'read', tablePath])).stdout.trimEnd().split('\n')
  expect(lines).toHaveLength(3)
  expect((await cli(['table', 'read', tablePath, '--json'])).stdout).toBe(`[${lines.join(',\n')}]\n`)
  expect(await json('table', 'read', tablePath, '--where', '_id=absent')).toEqual([])
})

test('hits show records whose keys are the names of methods', async () => {
  const { indexPath } = await lake([{ _id: 'a', text: 'word', methods: { toString: 'x' } }], { return: 'methods' })
  expect((await cli(['search', indexPath, 'word'])).stdout).toContain('methods: {"toString":"x"}')
})

test('64-bit integers are printed with every digit', async () => {
  const { tablePath, indexPath } = await lake([{ _id: 'a', text: 'word', n: 9007199254740993n }], { return: 'n' })
  for (const args of [
    ['table', 'read', tablePath],
    ['search', indexPath, 'word', '--json'],
  ])
    expect((await cli(args)).stdout).toContain('"n":9007199254740993')
})

test("a document's control characters do not reach the terminal, and JSON keeps them as escapes", async () => {
  const row = { _id: 'a\x1b[31m', text: 'word \x1b]0;title\x07 \x9b2J \u202e \x7f', tag: '\x9b1m' }
  const { indexPath, tablePath } = await lake([row], { filterable: 'tag' })
  const calls = [
    ['search', indexPath, 'word', '--json'],
    ['table', 'read', tablePath],
    ['search', indexPath, 'word', '--facets', 'tag'],
  ]
  const printed = await Promise.all(calls.map(async (args) => (await cli(args)).stdout))
  for (const text of printed) expect(text).toContain('word')
  expect(printed.join('')).not.toMatch(/[^\P{Cc}\n]|\u202e/u)
  expect([JSON.parse(printed[0]).hits[0].document, JSON.parse(printed[1])]).toMatchObject([row, row])
})

// Other systems have a `script` with other options.
test.runIf(process.platform === 'linux')('on a terminal, matches are coloured and lines fit the window', async () => {
  const text = `The pizza ${'was carried up a long flight of stairs and '.repeat(4)}went cold.`
  const { indexPath } = await lake([{ _id: 'a', text, tags: ['hot', 'flat'] }, FOUR[2]], { return: 'tags' })
  const onTerminal = (env) =>
    execFileSync('script', ['-qec', 'stty cols 50; "$NODE" "$CLI" search "$INDEX" pizza cold --limit 1', '/dev/null'], {
      env: { PATH: process.env.PATH, TERM: 'xterm-256color', NODE: process.execPath, CLI, INDEX: indexPath, ...env },
      stdio: ['ignore', 'pipe', 'inherit'],
      encoding: 'utf8',
    })
  const coloured = onTerminal()
  expect(coloured).toContain('\x1b[33mpizza\x1b[')
  const lines = stripVTControlCharacters(coloured).trimEnd().split('\r\n')
  expect(lines.pop()).toMatch(/^1 hit of 2 .* --offset 1$/)
  expect(lines.filter((line) => line.length > 50)).toEqual([])
  expect(lines.map((line) => line.trim()).join(' ')).toContain(`text: ${text} tags: hot, flat`)
  expect(onTerminal({ NO_COLOR: '1' })).not.toContain('\x1b')
})

test('a closed pipe ends the command quietly', async () => {
  const { tablePath } = await lake(Array.from({ length: 2000 }, (_, i) => ({ _id: `${i}`, text: 'word '.repeat(100) })))
  const child = spawn(process.execPath, [CLI, 'table', 'read', tablePath])
  child.stdout.once('data', () => child.stdout.destroy())
  const [[status], stderr] = await Promise.all([once(child, 'exit'), child.stderr.toArray()])
  expect([status, stderr.join('')]).toEqual([0, ''])
})

test('the help of each command has an example of it', async () => {
  async function check(path) {
    const { status, stdout } = await cli([...path, '--help'])
    expect([status, stdout]).toEqual([0, expect.stringContaining(`Examples:\n  ${['lakesearch', ...path].join(' ')}`)])
    const names =
      stdout
        .split('Commands:')[1]
        ?.split('\n\n')[0]
        .match(/(?<=^ {2})(?!help)\w+/gm) ?? []
    return (await Promise.all(names.map((name) => check([...path, name])))).flat().concat(path.join(' '))
  }
  expect(await check([])).toEqual(expect.arrayContaining(['search', 'table rollback']))
})

test('locations may be file URIs, and have spaces, brackets and signs', async () => {
  const folder = join(scratch(), 'My Data (old) #1 100%')
  writeJsonLines(join(folder, '1.jsonl'), FOUR.slice(0, 2))
  writeJsonLines(join(folder, '2.ndjson'), FOUR.slice(2))
  const [table, index] = [join(folder, 'döcs'), join(folder, 'index')]
  const sources = [join(folder, '*.jsonl'), `${pathToFileURL(folder)}/?.ndjson`]
  expect(await json('ingest', ...sources, '--to', `file://${table}`)).toMatchObject({ inserted: 4 })
  const synonyms = pathToFileURL(writeFile(join(folder, 'rules.txt'), 'pie, pizza\r\n')).href
  await json('index', table, '--to', pathToFileURL(index).href, '--synonyms', synonyms)
  expect((await json('search', index, 'pie')).total).toBe(1)
})

test.each([
  ['file:///C:/My%20Lake/docs', 'C:\\My Lake\\docs'],
  ['file:/C:/My Lake/docs/', 'C:\\My Lake\\docs'],
  ['C:/My Lake\\docs', 'C:\\My Lake\\docs'],
  ['file://server/share/docs', '\\\\server\\share\\docs'],
])('on Windows, %s is a path', (location, path) => {
  expect(localPath(location, true)).toBe(path)
})

test('files of synonyms and settings are read by their byte-order mark, and never by a guess', async () => {
  const { indexPath, tablePath, folder } = await lake(FOUR)
  const file = (name, text, encoding) => writeFile(join(folder, name), Buffer.from(text, encoding))
  const search = (path) => cli(['search', indexPath, 'café', '--synonyms', path])
  const [marked, unmarked, latin, props] = await Promise.all([
    search(file('marked', '\ufeffcafé, coffee', 'utf16le')),
    search(file('unmarked', 'cafe, coffee', 'utf16le')),
    search(file('latin', 'tv, television\ncafé, coffee', 'latin1')),
    cli(['table', 'compact', tablePath, '--props', file('props', 'hoodie.table.name=café', 'latin1')]),
  ])
  expect(marked.stdout).toContain('i had coffee')
  expect([unmarked, latin, props]).toMatchObject([
    { status: 1, stderr: expect.stringMatching(/unmarked is not UTF-8.*UTF-16/) },
    { status: 1, stderr: expect.stringMatching(/latin is not UTF-8.*line 2/) },
    { status: 1, stderr: expect.stringMatching(/props is not UTF-8.*Latin-1/) },
  ])
})

test('a value finds the row whose complex key has one column, unless it is a record key itself', async () => {
  const rows = ['1', '2', '_id:2'].map((_id) => ({ _id, text: 'word', a: 'x', b: 'y' }))
  const { table, tablePath } = await lake(rows, {}, { partitionBy: 'a,b' })
  expect(await jsonLines('table', 'get', tablePath, '1')).toMatchObject([{ _hoodie_record_key: '_id:1' }])
  expect(await table.get(['_id:2', 1, 3, '_id:1'], { columns: ['_id'] })).toEqual([{ _id: '2' }, { _id: '1' }])
})

test('a failure exits with 1 and a wrong call with 2, each with a message and no stack', async () => {
  const { tablePath, indexPath, folder } = await lake(FOUR)
  const cases = [
    [1, /no Hudi table at .*lakesearch ingest/, ['table', 'read', join(folder, 'nope')]],
    [1, /no index at .*lakesearch index/, ['search', join(folder, 'nope'), 'eat']],
    [1, /bad.jsonl, line 1/, ['ingest', writeFile(join(folder, 'bad.jsonl'), '{oops'), '--to', tablePath]],
    [1, /--rebuild/, ['index', tablePath, '--to', indexPath, '--language', 'none']],
    [2, /no column "nope"/, ['index', tablePath, '--to', join(folder, 'other'), '--fields', 'nope']],
    [2, /unknown option '--limt'.*Did you mean --limit/s, ['search', indexPath, 'eat', '--limt', '3']],
    [2, /whole number/, ['search', indexPath, 'eat', '--limit', 'ten']],
    [2, /Did you mean search/, ['serach']],
    [2, /Did you mean compact/, ['table', 'compcat', tablePath]],
    [2, /is an index, not a table/, ['index', indexPath, '--to', join(folder, 'other')]],
    [2, /a table is not input/, ['ingest', tablePath, '--to', join(folder, 'other')]],
    [2, /Give a name/, ['ingest', 'docs.jsonl', '--to', join(folder, 'other'), '--conf', 'hoodie.table.name=']],
    [2, /a URI such as file:\/\/\//, ['search', 'file://lake/index', 'eat']],
    [2, /Did you mean search/, ['help', 'serach']],
    [2, /--to/, ['index', tablePath]],
    [2, /not an instant/, ['table', 'changes', tablePath, '--since', 'yesterday']],
    [2, /LAKESEARCH_API_KEY/, ['serve', indexPath, '--host', '0.0.0.0']],
  ]
  const results = await Promise.all(cases.map(([, , args]) => cli(args, { LAKESEARCH_API_KEY: '' })))
  for (const [i, [status, message, args]] of cases.entries()) {
    const result = results[i]
    expect([result.status, result.stdout], args.join(' ')).toEqual([status, ''])
    expect(result.stderr).toMatch(message)
    expect(result.stderr).not.toMatch(/\n\s+at /)
  }
})

test('--watch follows the table until it is stopped', async () => {
  const { table, tablePath, indexPath, index } = await lake(FOUR)
  const watcher = background(['index', tablePath, '--to', indexPath, '--watch'])
  await watcher.line(/up to date/)
  await table.upsert([{ _id: '5', text: 'late' }])
  await watcher.line(/1 new/)
  expect(await watcher.stop()).toBe(0)
  await index.refresh()
  expect((await index.info()).documents).toBe(5)
})

test('the demo loads, indexes and serves its documents', async () => {
  const demo = background(['demo', '--port', '0'])
  const [url] = await demo.line(/http:\S+/)
  const { hits } = await (await fetch(`${url}/search?q=${encodeURIComponent('"black hole"')}`)).json()
  expect(hits[0].document).toMatchObject({ category: 'space', title: expect.stringMatching(/black hole/i) })
  expect(await demo.stop('SIGINT')).toBe(0)
})
