import { execFile } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

const ROOT = join(import.meta.dirname, '..')
const PAGES = [
  'README.md',
  'examples/README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
const CODE_BLOCK = /^```(\w*)\n(.*?)^```/gms

const read = (page) => readFileSync(join(ROOT, page), 'utf8').replaceAll('\r\n', '\n')
const proseOf = (page) => read(page).replace(CODE_BLOCK, '')
const captures = (text, pattern) => Array.from(text.matchAll(pattern), ([, capture]) => capture)

/** The words after `lakesearch` in each call, in a shell block or in a sentence. A quoted argument stands as one word. */
function callsIn(page) {
  const blocks = Array.from(read(page).matchAll(CODE_BLOCK))
    .filter(([, language]) => language === 'sh' || language === 'console')
    .map(([, , code]) => code.replaceAll('\\\n', ' '))
  return [...blocks, ...captures(proseOf(page), /`([^`\n]+)`/g)]
    .map((code) => code.replace(/'[^']*'|"[^"]*"/g, 'QUOTED').replace(/#.*/g, ''))
    .flatMap((code) => captures(code, /(?:^|[ (])lakesearch +([^\n|&;>)]+)/gm))
    .map((call) => call.trim().split(/\s+/))
}

const helps = new Map()

async function readHelp(path) {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, 'dist/lib/cli.js'), ...path, '--help'])
  const section = (title) => stdout.split('\n\n').find((text) => text.startsWith(title)) ?? ''
  return {
    commands: captures(section('Commands:'), /^ {2}([\w-]+)/gm),
    options: captures(section('Options:'), /^ {2}(?:-\w, )?(--[\w-]+)/gm),
  }
}

/** The words that the help does not know, below the command `path`. */
async function unknownWords(words, path = []) {
  const name = path.join(' ')
  if (!helps.has(name)) helps.set(name, readHelp(path))
  const { commands, options } = await helps.get(name)
  const [first, ...rest] = words
  if (commands.length > 0 && first && !first.startsWith('-'))
    return commands.includes(first) ? unknownWords(rest, [...path, first]) : [first]
  return words.filter((word) => word.startsWith('--') && !options.includes(word.split('=')[0]))
}

/** As GitHub makes them. */
const anchorsOf = (page) =>
  captures(proseOf(page), /^#+ (.+)/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  )

function resolves(page, link) {
  const [path, anchor] = link.split('#')
  const target = path ? join(dirname(page), path) : page
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor))
}

const linksIn = (page) => captures(proseOf(page), /\]\((?!\w+:)([^)]+)\)/g)

test('every command line in the manual names a real command, and only its options', async () => {
  const calls = PAGES.flatMap((page) => callsIn(page).map((words) => ({ page, words })))
  const checked = await Promise.all(calls.map(async (call) => ({ ...call, unknown: await unknownWords(call.words) })))
  expect(calls.length).toBeGreaterThan(PAGES.length)
  expect(checked.filter(({ unknown }) => unknown.length > 0)).toEqual([])
})

test('every relative link in the manual leads to a file, and to a heading if it names one', () => {
  const links = PAGES.flatMap((page) => linksIn(page).map((link) => ({ page, link })))
  expect(links.length).toBeGreaterThan(PAGES.length)
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([])
})

test('the README links to every page', () => {
  const linked = linksIn('README.md')
  expect(PAGES.filter((page) => page.startsWith('docs/') && !linked.includes(page))).toEqual([])
})
