import { Counted } from '../../formats/counted.js'
import { toJson } from '../../formats/json.js'
import { NumberText } from '../../formats/json-parse.js'
import { isRow } from '../../formats/types.js'
import { Utf8 } from '../../formats/utf8.js'

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i

/** What a loader does where a plain write would add a column or fail. */
export interface Evolution {
  /** Takes, as JSON, the values that do not fit. The columns that settings refer to are never rescued. */
  rescueColumn: string
  /** Named beside what is rescued. */
  file: string
  newColumns: 'add' | 'rescue' | 'ignore' | 'fail'
  /** Whether a column of numbers may take a wider type. */
  widens: (path: string) => boolean
}

/** JSON in which numbers are spelled as they were read. */
export function exactJson(value: unknown): string {
  if (value instanceof NumberText) return JSON_NUMBER.test(value.text) ? value.text : `"${value.text}"`
  if (value instanceof Utf8 || value instanceof Counted) return toJson(String(value))
  if (Array.isArray(value)) return `[${value.map(exactJson).join(',')}]`
  if (!isRow(value)) return toJson(value ?? null)
  const entries = Object.entries(value).filter(([, item]) => item !== undefined)
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${exactJson(item)}`).join(',')}}`
}
