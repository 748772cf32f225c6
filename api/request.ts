// From a URL's parameters or a JSON body to a call's text and options.
import { checkOptionNames, LakesearchError } from '../src/errors.js'
import { NumberText, parseJson } from '../src/formats/json-parse.js'
import { isRow } from '../src/formats/types.js'
import { splitList } from '../src/hudi/properties.js'
import { MAX_HTTP_DEPTH, MAX_HTTP_LIMIT } from '../src/limits.js'
import { checkOptions, type OptionKinds } from '../src/search/options.js'
import type { DocumentOptions, SearchOptions } from '../src/search/types.js'
import { parseCursor } from '../src/search/view/cursor.js'

export interface Call {
  q: string
  index: string | undefined
  options: SearchOptions & DocumentOptions
}

export function fromParameters(parameters: Record<string, string[]>, kinds: OptionKinds): Call {
  const given: Record<string, unknown> = Object.create(null)
  for (const [name, texts] of Object.entries(parameters)) {
    const [text] = texts
    const kind = kinds.get(name)
    if (name === 'synonyms') given[name] = texts
    else if (kind === 'list' || kind === 'names') given[name] = splitList(texts.join())
    else if (texts.length > 1) throw new LakesearchError('usage', `"${name}" is given more than once. Give it once.`)
    else if (kind === 'count') given[name] = /^-?\d+$/.test(text) ? Number(text) : text
    else if (kind === 'flag') given[name] = parseFlag(text)
    else given[name] = kind === 'object' ? parseObject(text, `"${name}"`) : text
  }
  return toCall(given, kinds)
}

/** A parameter without a value is true. Other text is left for `checkOptions` to refuse. */
function parseFlag(text: string): boolean | string {
  if (/^(true|1|)$/.test(text)) return true
  return /^(false|0)$/.test(text) ? false : text
}

export const fromBody = (text: string, kinds: OptionKinds): Call => toCall(parseObject(text, 'The body'), kinds)

export function parseObject(text: string, what: string): Record<string, unknown> {
  let value: unknown
  try {
    value = parseJson(text)
  } catch {
    // Refused below.
  }
  if (isRow(value) && !(value instanceof NumberText)) return value
  throw new LakesearchError('usage', `${what} is not a JSON object. Send one such as {"name": "value"}.`)
}

function toCall({ q, index, ...rest }: Record<string, unknown>, kinds: OptionKinds): Call {
  for (const name in rest) if (!kinds.has(name)) checkOptionNames(rest, new Set(['q', 'index', ...kinds.keys()]))
  // Some languages write 10 as 10.0.
  for (const [name, value] of Object.entries(rest)) if (value instanceof NumberText) rest[name] = Number(value.text)
  const options = rest as SearchOptions
  // Browsing needs no words.
  q ??= options.filter || options.sort || options.facets ? '' : undefined
  checkOptions(q, options, kinds)
  const { limit, offset, facetLimit, after } = options
  if (Math.max(limit ?? 0, facetLimit ?? 0) > MAX_HTTP_LIMIT)
    throw new LakesearchError('usage', `Ask for at most ${MAX_HTTP_LIMIT} hits, or values of a facet, at a time.`)
  if ((offset ?? 0) + (limit ?? 0) + (after ? parseCursor(after).shown : 0) > MAX_HTTP_DEPTH) {
    throw new LakesearchError('usage', `Pages end at hit ${MAX_HTTP_DEPTH}. Narrow the query.`)
  }
  return { q: q as string, index: index === undefined || index === null ? undefined : String(index), options }
}
