import { ANALYZER_VERSION, Analyzer } from '../src/analysis/analyzer.js'
import { checkLanguage } from '../src/analysis/languages.js'
import { Synonyms } from '../src/analysis/synonyms.js'
import { LakesearchError } from '../src/errors.js'
import { type Field, typeName } from '../src/formats/types.js'
import { splitList } from '../src/hudi/properties.js'
import type { Snapshot } from '../src/hudi/read/snapshot.js'
import { MAX_FIELD_BOOST, MAX_FIELDS } from '../src/limits.js'
import { isFilterable } from '../src/segment/doc-values.js'
import {
  checkAnalyzerVersion,
  checkColumns,
  type IndexPolicy,
  type IndexSettings,
  type Manifest,
} from '../src/segment/manifest.js'
import { findPath, isText, resolvePath } from '../src/segment/paths.js'

/** What is left out keeps its stored value, or for a new index takes its default. */
export interface SettingsOptions {
  /** Such as `title^2,text,author.name`. By default the string columns other than the key. */
  fields?: string | string[]
  /** Columns for filters, facets and sorting. Partition columns always are. */
  filterable?: string | string[]
  /** Columns for hits to show besides the key, the fields and the filterable ones, or `*` for all. */
  return?: string | string[]
  /** `english` by default. */
  language?: string
  /** Rules such as `tv, television` and `nyc => new york`. They can change without a rebuild. */
  synonyms?: string[]
  /** By when routine runs have removed deleted text from the index's files; `7d` by default. It can change without a rebuild. */
  eraseAfter?: string
  /** The most documents for a segment that is built or merged from now on. */
  segmentDocuments?: number
}

/** A title says what the whole document is about, in few words. From 2 to 4 the ranking is about equally good. */
const TITLE_BOOST = 3
const UNITS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

const listOf = (given: string | string[] | undefined): string[] | undefined =>
  given === undefined ? undefined : [given].flat().flatMap((item) => splitList(String(item)))

const defaultBoost = (name: string): number => (name.toLowerCase() === 'title' ? TITLE_BOOST : 1)

function parseField(text: string): IndexSettings['fields'][number] {
  const [name, boost = defaultBoost(name), ...rest] = text.split('^').map((part) => part.trim())
  if (rest.length === 0 && Number(boost) >= 1 / MAX_FIELD_BOOST && Number(boost) <= MAX_FIELD_BOOST)
    return { name, boost: Number(boost) }
  throw new LakesearchError(
    'usage',
    `"${text}" is not a field. Give a column, or one with a boost from ${1 / MAX_FIELD_BOOST} to ${MAX_FIELD_BOOST}, such as title^2.`,
  )
}

function defaultFields({ fields, config }: Snapshot): IndexSettings['fields'] {
  const skipped = [...config.keyFields, '_rescued_data']
  return fields
    .filter(({ name, type, untyped }) => type.kind === 'string' && !untyped && !skipped.includes(name))
    .map(({ name }) => parseField(name))
}

const describe = {
  fields: ({ fields }: IndexSettings) =>
    fields
      .map(({ name, boost }) => (boost === defaultBoost(name) ? name : `${name}^${boost}`))
      .sort()
      .join(),
  filterable: ({ filterable }: IndexSettings) => filterable.toSorted().join(),
  return: ({ returned }: IndexSettings) => [returned].flat().sort().join(),
  language: ({ language }: IndexSettings) => language,
}

/** The settings of this run. Without `rebuild` they must be those that are stored. */
export async function resolveSettings(
  options: SettingsOptions,
  manifest: Manifest | undefined,
  source: Snapshot,
  rebuild: boolean,
): Promise<Pick<Manifest, 'settings' | 'policy'>> {
  if (source.config.isIndex) {
    throw new LakesearchError(
      'usage',
      `${source.storage.location} is an index, not a table of documents. Name the table first, and its index after --to.`,
    )
  }
  const stored = manifest?.settings
  const returned = listOf(options.return)
  const partitions = source.config.partitionFields.filter((path) =>
    isFilterable(findPath(source.fields, path)?.type ?? { kind: 'bytes' }),
  )
  const settings: IndexSettings = {
    fields: listOf(options.fields)?.map(parseField) ?? stored?.fields ?? defaultFields(source),
    filterable: [...new Set([...(listOf(options.filterable) ?? stored?.filterable ?? []), ...partitions])],
    returned: returned?.includes('*') ? '*' : (returned ?? stored?.returned ?? []),
    language: options.language?.toLowerCase() ?? stored?.language ?? 'english',
    analyzerVersion: ANALYZER_VERSION,
  }
  checkLanguage(settings.language)
  if (source.fields.length === 0)
    throw new LakesearchError(
      'bad_input',
      `The table at ${source.storage.location} has no columns yet. Load some documents first.`,
    )
  checkSettings(settings, source.fields)
  const policy = await resolvePolicy(options, manifest?.policy, settings.language)
  if (!manifest || rebuild) return { settings, policy }
  for (const [option, textOf] of Object.entries(describe)) {
    if (textOf(manifest.settings) === textOf(settings)) continue
    throw new LakesearchError(
      'conflict',
      `The index has --${option} "${textOf(manifest.settings)}", not "${textOf(settings)}". Leave the option out, or add --rebuild to replace the index.`,
    )
  }
  checkAnalyzerVersion(manifest.settings)
  checkColumns(manifest, source.fields)
  return { settings: manifest.settings, policy }
}

async function resolvePolicy(
  { synonyms, eraseAfter, segmentDocuments }: SettingsOptions,
  stored: IndexPolicy | undefined,
  language: string,
): Promise<IndexPolicy> {
  if (synonyms !== undefined) {
    if (!Array.isArray(synonyms) || synonyms.some((rule) => typeof rule !== 'string'))
      throw new LakesearchError('usage', '"synonyms" is a list of rules, such as ["tv, television"].')
    new Synonyms(synonyms, await Analyzer.load(language))
  }
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([smhd])$/.exec(String(eraseAfter ?? '7d')) ?? []
  if (!unit) throw new LakesearchError('usage', `"${eraseAfter}" is not a duration. Give one such as 12h or 7d.`)
  const eraseAfterMs = Number(amount) * UNITS[unit as keyof typeof UNITS]
  if (segmentDocuments !== undefined && !(Number.isSafeInteger(segmentDocuments) && segmentDocuments >= 1))
    throw new LakesearchError('usage', `"segmentDocuments" is ${segmentDocuments}. Give a whole number, 1 or more.`)
  return {
    synonyms: synonyms ?? stored?.synonyms ?? [],
    eraseAfterMs: eraseAfter === undefined ? (stored?.eraseAfterMs ?? eraseAfterMs) : eraseAfterMs,
    segmentDocuments: segmentDocuments ?? stored?.segmentDocuments,
  }
}

function checkSettings({ fields, filterable, returned }: IndexSettings, columns: Field[]): void {
  if (fields.length === 0)
    throw new LakesearchError('usage', 'There is no column of text to index besides the key. Name one with --fields.')
  if (fields.length > MAX_FIELDS)
    throw new LakesearchError('usage', `An index has at most ${MAX_FIELDS} fields. Choose them with --fields.`)
  for (const [i, { name }] of fields.entries()) {
    const { type } = resolvePath(columns, name)
    if (!isText(type))
      throw new LakesearchError(
        'usage',
        `The column "${name}" holds ${typeName(type)} values, not text. Choose columns of strings with --fields.`,
      )
    if (fields.findIndex((other) => other.name === name) < i)
      throw new LakesearchError('usage', `--fields names "${name}" twice. Name it once.`)
  }
  for (const name of filterable) {
    const { type } = resolvePath(columns, name)
    if (!isFilterable(type))
      throw new LakesearchError(
        'usage',
        `The column "${name}" holds ${typeName(type)} values, which cannot be filtered. Name strings, numbers, booleans, times or lists of them.`,
      )
  }
  for (const name of returned === '*' ? [] : returned) resolvePath(columns, name)
}
