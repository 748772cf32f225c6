import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import * as limits from '../../src/limits.js'

const PAGE = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8').replace(/\s+/g, ' ')

const count = (value) => value.toLocaleString('en-US')
const UNITS = {
  '': count,
  KiB: (bytes) => `${bytes / 2 ** 10} KiB`,
  MiB: (bytes) => `${bytes / 2 ** 20} MiB`,
  GiB: (bytes) => `${bytes / 2 ** 30} GiB`,
  million: (value) => `${value / 1e6} million`,
  seconds: (ms) => `${ms / 1000} seconds`,
  hour: (ms) => (ms === 3_600_000 ? 'An hour' : `${ms / 3_600_000} hours`),
  day: (seconds) => (seconds === 86_400 ? 'One day' : `${seconds / 86_400} days`),
}

/** How the page words each limit. Braces stand for its value, in the unit that they name. */
const WORDING = {
  MAX_RECORD_BYTES: 'binary file | {MiB} |',
  MAX_NESTING: 'objects and lists | {} levels',
  MAX_COLUMNS: 'nested ones included | {} |',
  MAX_KEY_BYTES: 'A record key | {} bytes',
  MAX_PARTITION_NAME_BYTES: 'partition path | {} bytes',
  MAX_DECIMAL_DIGITS: 'Digits of a decimal | {} |',
  MAX_GLOB_RANGE: 'stands for at most {} numbers',
  MAX_FIELDS: 'Fields | {} |',
  MAX_FIELD_BOOST: '0.001 to {} |',
  MAX_WORKERS: 'Workers | {} |',
  MAX_WORD_LENGTH: 'A word | {} characters',
  MAX_FIELD_WORDS: 'of one document | {}.',
  MAX_DOCUMENT_KEYWORDS: 'Distinct words in one document | {} |',
  MAX_SEGMENT_DOCUMENTS: 'more than {} documents,',
  'MERGE_LIMITS.fieldEntries': ' {} documents times fields',
  'MERGE_LIMITS.occurrences': 'fields, {} words',
  'MERGE_LIMITS.idBytes': ' {MiB} of ids',
  'MERGE_LIMITS.bytes': ' {GiB} in all',
  MAX_QUERY_LENGTH: 'A query | {} characters',
  MAX_QUERY_WORDS: 'characters and {} words',
  MAX_QUERY_DEPTH: 'Parentheses in a query | {} deep',
  MAX_SLOP: 'slop | {}.',
  MAX_QUERY_BOOST: '0.000001 to {}.',
  MAX_EDITS: 'Edits of a typo | {}.',
  MAX_SNIPPETS: 'Snippets | {} for',
  MAX_CURSOR_MS: '`next` | {hour} after',
  MAX_CATCH_UP_DOCUMENTS: ' {} new or changed',
  MAX_COMPARED_ROWS: ' {million} rows of changed',
  MAX_CATCH_UP_WORDS: 'with {million} words',
  MAX_PATTERNS: 'typos in a query | {} |',
  MAX_EXPANSIONS: 'wildcard stands for | {}.',
  MAX_TYPO_EXPANSIONS: 'typo stands for | {}.',
  MAX_FILTER_LENGTH: 'A filter | {} characters',
  MAX_FILTER_CONDITIONS: ' {} conditions',
  MAX_FILTER_DIGITS: 'in a filter | {} digits',
  'SEARCH_SYNONYM_LIMITS.pairs': '| {} pairs',
  'SEARCH_SYNONYM_LIMITS.words': ' {} words in an alternative',
  MAX_HTTP_BODY_BYTES: 'body | {MiB}',
  MAX_HTTP_HEADER_BYTES: 'headers, with `serve` | {KiB}',
  MAX_HTTP_SEND_MS: 'request to `serve` | {seconds}',
  MAX_HTTP_LIMIT: '`facetLimit` | {} |',
  MAX_HTTP_DEPTH: 'The first {} hits',
  MAX_HTTP_QUERY_MS: 'Time for a query | {seconds}',
  MAX_HTTP_PENDING: '| {} at once',
  MAX_HTTP_WAIT_MS: ' {seconds} for its turn',
  MAX_HTTP_DRAIN_MS: 'SIGTERM | {seconds}',
  MAX_TOKEN_SECONDS: 'lifetime | {day}',
  MAX_HEADER_BYTES: 'a footer | {MiB}',
  MAX_INPUT_BLOCK_BYTES: 'stored or decompressed | {MiB}',
  MAX_STRIPE_BYTES: 'dictionaries decompressed | {GiB}',
  MAX_AVRO_DECIMAL_DIGITS: 'Avro decimal | {} |',
  MAX_BLOCK_BYTES: 'HFile block, decompressed | {GiB}',
  MAX_PAGE_VALUES: 'Values in a Parquet page | {} |',
  MAX_FAULTS: '`verify` lists | {}.',
  MAX_TRANSFORM_BYTES: '`ingest --sql` | {GiB}',
  MAX_SQL_LOOKUPS: 'one by one | {};',
}

test('the page of limits states each one as the code has it', () => {
  const values = Object.entries(limits).flatMap(([name, value]) =>
    typeof value === 'number' ? [[name, value]] : Object.entries(value).map(([part, n]) => [`${name}.${part}`, n]),
  )
  expect(values.map(([name]) => name).sort()).toEqual(Object.keys(WORDING).sort())
  const texts = values.map(([name, value]) => WORDING[name].replace(/\{(\w*)\}/, (_, unit) => UNITS[unit](value)))
  expect(texts.filter((text) => !PAGE.includes(text))).toEqual([])
})
