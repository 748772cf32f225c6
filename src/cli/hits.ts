// A search's result as people read it.
import { stripVTControlCharacters, styleText } from 'node:util'
import { toJson } from '../formats/json.js'
import type { Value } from '../formats/types.js'
import type { Explanation, Hit, SearchResult, Snippet } from '../search/types.js'
import { count, printable } from './output.js'

const PREVIEW_LENGTH = 200
/** Longer lines are hard to read, however wide the window. */
const MAX_WIDTH = 110
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu

const styled = (format: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(format, printable(text)) : printable(text)

/** Every part that comes from a document has been made printable. With `--after` there is no `offset`. */
export function describeResult(result: SearchResult, offset: number | undefined): string[] {
  const { hits, facets = {}, didYouMean, explain } = result
  const lines = hits.flatMap((hit, i) => describeHit(hit, (offset ?? 0) + i + 1))
  for (const [name, counts] of Object.entries(facets)) {
    const values = counts.map(({ value, count }) => `${value} (${count})`).join(', ')
    lines.push(wrap(`${styled('bold', name)}: ${printable(values)}`, '  '))
  }
  if (didYouMean) lines.push(`Did you mean: ${styled('bold', didYouMean)}`)
  if (explain) {
    const segments = `${explain.segmentsSearched} of ${count(explain.segments, 'segment')}`
    const reads = `${count(explain.reads ?? 0, 'read')} of ${count(explain.bytesRead ?? 0, 'byte')}`
    lines.push(printable(`Searched for ${explain.query} in ${segments}, with ${reads}.`))
  }
  lines.push(styled('dim', describePage(result, offset)))
  return lines
}

function describePage({ hits, total, next, tookMs }: SearchResult, offset: number | undefined): string {
  const ofTotal = total === undefined ? '' : ` of ${total.toLocaleString('en')}`
  const summary = `${count(hits.length, 'hit')}${ofTotal} in ${tookMs.toFixed(1)} ms`
  if (!next || hits.length === 0) return summary
  return `${summary}. For more, add ${offset === undefined ? `--after ${next}` : `--offset ${offset + hits.length}`}`
}

function describeHit(hit: Hit, rank: number): string[] {
  const { id, partition, score, document, highlights = {}, explanation = [] } = hit
  const texts = new Map<string, string>()
  for (const [name, value] of Object.entries(document)) {
    if (value === null) continue
    const text = textOf(value)
    // The heading has the id already.
    if (text !== id || Object.hasOwn(highlights, name)) texts.set(name, preview(text))
  }
  for (const [name, snippets] of Object.entries(highlights)) texts.set(name, describeSnippets(snippets, document[name]))
  const place = partition ? ` in ${partition}` : ''
  return [
    `${rank}. ${styled(['bold', 'cyan'], id)}${styled('dim', `${place}  (${score.toFixed(3)})`)}`,
    ...Array.from(texts, ([name, text]) => wrap(`   ${styled('dim', `${name}:`)} ${text}`, '     ')),
    ...describeExplanation(explanation, '   = '),
    '',
  ]
}

function describeSnippets(snippets: Snippet[], whole: Value | undefined): string {
  const text = snippets.map(describeSnippet).join(' … ')
  if (typeof whole !== 'string') return text
  const [first, last] = [snippets[0]?.text ?? '', snippets.at(-1)?.text ?? '']
  return `${whole.trim().startsWith(first.trim()) ? '' : '… '}${text}${whole.trim().endsWith(last.trim()) ? '' : ' …'}`
}

function describeSnippet({ text, matches }: Snippet): string {
  const marked = matches.map(
    ([start, end], i) =>
      printable(text.slice(matches[i - 1]?.[1] ?? 0, start)) + styled(['bold', 'yellow'], text.slice(start, end)),
  )
  return marked.join('') + printable(text.slice(matches.at(-1)?.[1]))
}

function describeExplanation(parts: Explanation[], indent: string): string[] {
  return parts.flatMap(({ clause, score, boost, idf, impact, parts: inner = [] }) => {
    const factors = idf && impact ? `: boost ${boost} × idf ${idf.toFixed(3)} × impact ${impact.toFixed(3)}` : ''
    const line = `${indent}${score.toFixed(3)} for ${printable(clause)}${factors}`
    return [line, ...describeExplanation(inner, `  ${indent}`)]
  })
}

const preview = (text: string): string =>
  printable(text.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH).toWellFormed()}…` : text)

function textOf(value: Value): string {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value.join(', ')
  return typeof value === 'string' ? value : toJson(value)
}

/** Breaks between words on a terminal. Into a pipe a field stays on one line, for `grep`. */
function wrap(text: string, indent: string): string {
  if (!process.stdout.isTTY) return text
  const width = Math.min(MAX_WIDTH, process.stdout.columns || 80)
  const widthOf = (part: string) => stripVTControlCharacters(part).replace(WIDE, '..').length
  const lines: string[] = []
  for (const word of text.match(/ *[^ ]+/g) ?? []) {
    if (lines.length === 0) lines.push(word)
    else if (widthOf(lines[lines.length - 1] + word) > width) lines.push(indent + word.trimStart())
    else lines[lines.length - 1] += word
  }
  return lines.join('\n')
}
