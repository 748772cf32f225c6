// Turns the text of settings into values, for the tables of settings that writers, loaders and catalogs each have.
import { LakesearchError } from '../errors.js'
import { splitList } from './properties.js'

/** `parse` returns undefined for text that is not what it expects. */
export type Parser<T> = { expected: string; parse: (text: string) => T | undefined }

export const text: Parser<string> = { expected: 'text', parse: (value) => value }
export const nonEmpty: Parser<string> = {
  expected: 'a name, or leave it out',
  parse: (value) => value.trim() || undefined,
}
export const list: Parser<string[]> = { expected: 'a list', parse: splitList }
export const flag: Parser<boolean> = {
  expected: 'true or false',
  parse: (value) => (/^\s*(true|false)\s*$/i.test(value) ? /true/i.test(value) : undefined),
}
export const atLeast = (min: number): Parser<number> => ({
  expected: `a whole number of at least ${min}`,
  parse: (value) => (/^\s*-?\d+\s*$/.test(value) && Number(value) >= min ? Number(value) : undefined),
})
export const fraction: Parser<number> = {
  expected: 'a number between 0 and 1',
  parse: (value) => (Number(value) > 0 && Number(value) < 1 ? Number(value) : undefined),
}
export const oneOf = <const T extends string>(values: readonly T[], aliases: Record<string, T> = {}): Parser<T> => ({
  expected: `one of ${values.join(', ')}`,
  parse(value) {
    const isGiven = (name: string) => name.toLowerCase() === value.trim().toLowerCase()
    return values.find(isGiven) ?? Object.entries(aliases).find(([alias]) => isGiven(alias))?.[1]
  },
})

/** The values for a table of settings, in which each has its parser and then its keys. */
export type ValuesOf<Table> = {
  -readonly [Name in keyof Table]?: Table[Name] extends readonly [Parser<infer T>, ...string[]] ? T : never
}

/** `earlier` is what another spelling of the key has given the same setting. */
export function parseSetting(key: string, value: string, parser: Parser<unknown>, earlier?: unknown): unknown {
  const parsed = parser.parse(value)
  if (parsed === undefined)
    throw new LakesearchError('usage', `${key}=${value} cannot be honoured. Give ${parser.expected}.`)
  if (earlier === undefined || JSON.stringify(earlier) === JSON.stringify(parsed)) return parsed
  throw new LakesearchError(
    'usage',
    `${key}=${value} contradicts another spelling of the same setting. Give only one of them.`,
  )
}
