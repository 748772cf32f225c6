// The loader's settings, under Auto Loader's and Spark's keys.
import { LakesearchError } from '../errors.js'
import type { Field } from '../formats/types.js'
import {
  atLeast,
  flag,
  list,
  nonEmpty,
  oneOf,
  type Parser,
  parseSetting,
  text,
  type ValuesOf,
} from '../hudi/setting-parsers.js'
import type { Conf } from '../hudi/write/settings.js'
import { parseDdl } from './ddl.js'
import { checkEncoding } from './read/content.js'
import { FORMATS } from './read/formats.js'

const byteSize: Parser<number> = {
  expected: 'a size such as 500m or 10g',
  parse(value) {
    const [, amount, unit] = /^\s*(\d+)\s*([kmgt]?)i?b?\s*$/i.exec(value) ?? []
    const power = unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0
    return Number(amount) * 1024 ** power || undefined
  },
}
const character: Parser<string> = {
  expected: 'one ASCII character, or nothing',
  parse(value) {
    if (['', '\0', '\\u0000'].includes(value)) return ''
    if (value === '\\\\') return '\\'
    return /^[!-~]$/.test(value) ? value : undefined
  },
}
const separator: Parser<string> = {
  expected: 'the text between cells, such as ; or \\t',
  parse: (value) =>
    value
      .replace(/^tab$|\\t/gi, '\t')
      .replace(/\\u([\da-f]{4})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))) || undefined,
}
const time: Parser<number> = {
  expected: 'a time such as 2024-01-31T09:30:00Z',
  parse(value) {
    const epochMs = Date.parse(/[T ]\d\d:[\d:.]+$/.test(value) ? `${value}Z` : value)
    return Number.isNaN(epochMs) ? undefined : epochMs
  },
}
const ddl: Parser<Field[]> = { expected: 'columns and types', parse: parseDdl }
const encoding: Parser<string> = { expected: 'an encoding', parse: checkEncoding }

/** Each setting's parser and its keys. As in Spark, their case does not matter; nor does `cloudFiles.` before them. */
const SETTINGS = {
  format: [oneOf(FORMATS, { binaryfile: 'binary', jsonl: 'json', markdown: 'document' }), 'cloudFiles.format'],
  sourceRoot: [nonEmpty, 'hoodie.deltastreamer.source.dfs.root', 'hoodie.streamer.source.dfs.root'],
  checkpointLocation: [nonEmpty, 'checkpointLocation'],
  maxFilesPerTrigger: [atLeast(1), 'cloudFiles.maxFilesPerTrigger'],
  maxBytesPerTrigger: [byteSize, 'cloudFiles.maxBytesPerTrigger'],
  includeExistingFiles: [flag, 'cloudFiles.includeExistingFiles'],
  allowOverwrites: [flag, 'cloudFiles.allowOverwrites'],
  pathGlobFilter: [nonEmpty, 'pathGlobFilter', 'fileNamePattern'],
  recursiveFileLookup: [flag, 'recursiveFileLookup'],
  modifiedAfter: [time, 'modifiedAfter'],
  modifiedBefore: [time, 'modifiedBefore'],
  ignoreCorruptFiles: [flag, 'ignoreCorruptFiles'],

  schema: [ddl, 'schema'],
  schemaHints: [ddl, 'cloudFiles.schemaHints'],
  schemaLocation: [nonEmpty, 'cloudFiles.schemaLocation'],
  schemaEvolutionMode: [
    oneOf(['addNewColumns', 'addNewColumnsWithTypeWidening', 'rescue', 'failOnNewColumns', 'none']),
    'cloudFiles.schemaEvolutionMode',
  ],
  inferColumnTypes: [flag, 'cloudFiles.inferColumnTypes', 'inferSchema'],
  partitionColumns: [list, 'cloudFiles.partitionColumns'],
  rescuedDataColumn: [nonEmpty, 'rescuedDataColumn'],
  badRecordsPath: [nonEmpty, 'badRecordsPath'],
  mode: [oneOf(['PERMISSIVE', 'DROPMALFORMED', 'FAILFAST']), 'mode'],

  encoding: [encoding, 'encoding', 'charset'],
  multiLine: [flag, 'multiLine'],
  wholeText: [flag, 'wholeText'],
  header: [flag, 'header'],
  sep: [separator, 'sep', 'delimiter'],
  quote: [character, 'quote'],
  escape: [character, 'escape'],
  comment: [character, 'comment'],
  skipRows: [atLeast(0), 'skipRows'],
  nullValue: [text, 'nullValue'],
  ignoreLeadingWhiteSpace: [flag, 'ignoreLeadingWhiteSpace'],
  ignoreTrailingWhiteSpace: [flag, 'ignoreTrailingWhiteSpace'],
} as const

export type LoaderSettings = ValuesOf<typeof SETTINGS>

/** Ignoring one of these would store something other than what was asked for. The pattern is of the values that are fine. */
const REFUSED = new Map([
  ['linesep', /^(\r?\n?|(\\r)?(\\n)?)$/],
  ['dateformat', /^yyyy-MM-dd$/],
  ['timestampformat', /^yyyy-MM-dd/],
  ['timezone', /^(utc|gmt|z)$/i],
  ['readercasesensitive', /^false$/i],
  ['primitivesasstring', /^false$/i],
  ['singlevariantcolumn', /^$/],
])

const plain = (key: string): string => key.toLowerCase().replace(/^cloudfiles\./, '')

const BY_KEY = new Map(
  Object.entries(SETTINGS).flatMap(([name, [, ...keys]]) =>
    keys.map((key) => [plain(key), name as keyof LoaderSettings]),
  ),
)

/** Takes the loader's settings out of `entries`. The rest are the table's. */
export function splitSettings(entries: [string, Conf[string]][]): { settings: LoaderSettings; rest: Conf } {
  const settings: Record<string, unknown> = {}
  const rest: Conf = {}
  for (const [key, value] of entries) {
    if (REFUSED.get(plain(key))?.test(String(value)) === false)
      throw new LakesearchError(
        'unsupported',
        `${key}=${value} cannot be honoured. Leave it out, and convert the values with --sql.`,
      )
    const name = BY_KEY.get(plain(key))
    if (name) settings[name] = parseSetting(key, String(value), SETTINGS[name][0], settings[name])
    else if (!REFUSED.has(plain(key))) rest[key] = value
  }
  return { settings, rest }
}
