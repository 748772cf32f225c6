// Refusals of names that a catalog cannot hold, or holds already.
import { LakesearchError } from '../errors.js'
import { keyOf, type SyncSettings } from './settings.js'

export const taken = (name: string, what: string, setting: keyof SyncSettings): LakesearchError =>
  new LakesearchError(
    'conflict',
    `${name} exists and ${what}, so it is left as it is. Choose another name with ${keyOf(setting)}, or drop it first.`,
  )

export function checkName(name: string, pattern: RegExp, allowed: string, setting: keyof SyncSettings): string {
  if (pattern.test(name)) return name
  throw new LakesearchError(
    'usage',
    `The name ${JSON.stringify(name)} can have only ${allowed}. Give another with ${keyOf(setting)}.`,
  )
}

/** A column's name goes into type strings that have no quoting. Avro allows no other names, but a bare Parquet file does. */
export function plainColumn(name: string): string {
  if (/^[\p{L}\p{N}_]+$/u.test(name)) return name
  throw new LakesearchError(
    'unsupported',
    `A catalog cannot have the column ${JSON.stringify(name)}. Use names of letters, digits and underscores.`,
  )
}
