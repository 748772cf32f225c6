import type { Command } from 'commander'
import { LakesearchError } from '../errors.js'
import type { FilterOptions } from '../search/types.js'
import { repeated } from './options.js'

export interface FilterFlags {
  filter?: string
  param?: string[]
  params?: string
}

export const withFilter = (command: Command): Command =>
  command
    .option('--filter <sql>', `a condition on filterable columns, such as "country = 'IN' AND price < :most"`)
    .option('--param <name=value>', "a value for one of the filter's :names; may be repeated", repeated)
    .option('--params <json>', 'the same as one JSON object, which can hold lists')

/** A value given as text takes the type of the column that it is compared with. */
export async function readFilter({ filter, param = [], params = '{}' }: FilterFlags): Promise<FilterOptions> {
  const { parseJson } = await import('../formats/json-parse.js')
  const refusal = () => new LakesearchError('usage', 'Give --param as NAME=VALUE, and --params as a JSON object.')
  const pairs = param.map((pair) => {
    const [, name, value] = /^:?(\w+)=(.*)$/s.exec(pair) ?? []
    if (!name) throw refusal()
    return [name, value]
  })
  if (!params.trimStart().startsWith('{')) throw refusal()
  try {
    return { filter, params: { ...(parseJson(params) as object), ...Object.fromEntries(pairs) } }
  } catch {
    throw refusal()
  }
}
