import type { Hit, Snippet } from '../../src/search/types.js'
import { type Child, h } from './dom.js'

/** An ellipsis is not worth it for fewer characters. */
const MAX_BRIDGED = 40

/** A column may be named like a property that every object has, such as `constructor`. */
export const snippetsOf = ({ highlights = {} }: Pick<Hit, 'highlights'>, column: string): Snippet[] =>
  Object.hasOwn(highlights, column) ? highlights[column] : []

function marked({ text, matches }: Snippet): Child[] {
  const parts: Child[] = []
  let done = 0
  for (const [start, end] of matches) {
    if (end <= done) continue
    parts.push(text.slice(done, start), h('mark', {}, text.slice(Math.max(start, done), end)))
    done = end
  }
  return [...parts, text.slice(done)]
}

/** A whole text, with the matches of those snippets that were cut from it. */
export function markedWithin(text: string, snippets: Snippet[]): Child[] {
  const matches = snippets.flatMap((snippet) => {
    const at = text.indexOf(snippet.text)
    return at < 0 ? [] : snippet.matches.map(([start, end]): [number, number] => [at + start, at + end])
  })
  return marked({ text, matches: matches.sort(([a], [b]) => a - b) })
}

/** Up to two snippets in the text's order, with an ellipsis wherever some of it is left out. */
export function excerpt(text: string, snippets: Snippet[]): Child[] {
  const placed = snippets.slice(0, 2).map((snippet) => ({ snippet, at: text.indexOf(snippet.text) }))
  const gap = (skipped: string) => (skipped.length > MAX_BRIDGED ? ' … ' : skipped)
  const parts: Child[] = []
  let done = 0
  for (const { snippet, at } of placed.sort((a, b) => a.at - b.at)) {
    parts.push(at < done ? ' … ' : gap(text.slice(done, at)), marked(snippet))
    done = at + snippet.text.length
  }
  return [...parts, gap(text.slice(done))]
}
