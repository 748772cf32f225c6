// The index's whole state, kept in the `extraMetadata` of each of its commits.
import { ANALYZER_VERSION } from '../analysis/analyzer.js'
import { damaged, LakesearchError } from '../errors.js'
import type { Field, ScalarType } from '../formats/types.js'
import { TableConfig } from '../hudi/config.js'
import type { FileSlice } from '../hudi/file-slices.js'
import type { Instant } from '../hudi/timeline/instant.js'
import type { Timeline } from '../hudi/timeline/timeline.js'
import { openStorage, relativeLocation, resolveLocation } from '../storage/location.js'
import type { Storage } from '../storage/storage.js'
import { DocValuesBuilder } from './doc-values.js'
import type { Note, SegmentInfo } from './layout.js'
import { resolvePath } from './paths.js'

export const MANIFEST_KEY = 'lakesearch.index'
export const FORMAT_VERSION = 1

export interface IndexSettings {
  fields: { name: string; boost: number }[]
  /** With the partition columns. */
  filterable: string[]
  /** Columns that hits show besides the key, the fields and the filterable ones; `*` is every one. */
  returned: string[] | '*'
  language: string
  analyzerVersion: number
}

/** Settings that no segment depends on, and so can change at any run. */
export interface IndexPolicy {
  /** Rules such as `tv, television` and `nyc => new york`. */
  synonyms: string[]
  /** After how long routine runs have removed deleted text from the index's files. */
  eraseAfterMs: number
  /** The most documents for a new segment, if that was set. */
  segmentDocuments?: number
}

export interface IndexedSlice extends FileSlice {
  /** It passes to a later slice of the file group only if no row has moved, and is never used again otherwise. */
  number: number
  /** Set if it holds a key that its partition has more than once. */
  hasRepeats?: boolean
}

/** The snapshot of the documents table that the index equals. */
export interface Checkpoint {
  /** Its last commit; null if it had none. */
  instant: string | null
  completion: string | null
  fields: Field[]
  /** The fields that decided which version of a row in a log counts, if any did. */
  ordering?: string
  slices: IndexedSlice[]
  nextSlice: number
}

export interface Manifest {
  formatVersion: number
  /** Where the documents table is: as seen from the index, which holds when both move together, and absolutely. */
  table: { relative: string; absolute: string }
  settings: IndexSettings
  policy: IndexPolicy
  /** Signs the cursors of pages. */
  secret: string
  /** Since when, in epoch milliseconds, its files may have held text that is no longer in the table. */
  unerasedSince?: number
  checkpoint: Checkpoint
  segments: SegmentInfo[]
}

export const tableLocation = (index: Storage, table: Storage): Manifest['table'] => ({
  relative: relativeLocation(index.location, table.location),
  absolute: table.location,
})

/** Where to look for the documents table, in order. */
export const tablePlaces = (index: Storage, { table }: Manifest): string[] => [
  ...new Set([resolveLocation(index.location, table.relative), table.absolute]),
]

/** The documents table, unless it is in neither of its places. */
export async function findTable(index: Storage, manifest: Manifest): Promise<Storage | undefined> {
  for (const location of tablePlaces(index, manifest)) {
    const storage = openStorage(location)
    if (await TableConfig.find(storage)) return storage
  }
  return undefined
}

/** Returns a function that says whether a note still counts. */
export function noteCounts({ segments, checkpoint }: Manifest): (note: Note) => boolean {
  const names = new Set(segments.map(({ name }) => name))
  const numbers = new Set(checkpoint.slices.map(({ number }) => number))
  return ({ target, slice }) => names.has(target) && (slice === undefined || numbers.has(slice))
}

/** Refuses a schema under which the stored values would mean something else: numbers sort differently once they are strings. */
export function checkColumns({ settings, checkpoint }: Manifest, fields: Field[]): void {
  for (const path of [...settings.fields.map(({ name }) => name), ...settings.filterable]) {
    const [before, now] = [resolvePath(checkpoint.fields, path), resolvePath(fields, path)]
    if (now.type.kind !== 'string' || before.type.kind === 'string') continue
    throw new LakesearchError(
      'conflict',
      `The column "${path}" has become a string. Add --rebuild to replace the index.`,
    )
  }
}

/** One for each filterable column. */
export const columnBuilders = ({ filterable }: IndexSettings, fields: Field[]): DocValuesBuilder[] =>
  filterable
    .map((path) => resolvePath(fields, path))
    .map(({ type, isList }) => new DocValuesBuilder(type as ScalarType, isList))

export function checkAnalyzerVersion({ analyzerVersion }: IndexSettings): void {
  if (analyzerVersion === ANALYZER_VERSION) return
  const next =
    analyzerVersion > ANALYZER_VERSION ? 'Upgrade lakesearch' : 'Make it again with "lakesearch index --rebuild"'
  throw new LakesearchError(
    'unsupported',
    `The index was analyzed by version ${analyzerVersion}, and this lakesearch has version ${ANALYZER_VERSION}. ${next}.`,
  )
}

export async function loadIndexConfig(storage: Storage): Promise<TableConfig> {
  const config = await TableConfig.find(storage)
  if (config?.isIndex) return config.readable(storage)
  const cause = config
    ? `${storage.location} is a table, not a search index`
    : `There is no index at ${storage.location}`
  throw new LakesearchError(
    'not_found',
    `${cause}. Check the location, or make one with "lakesearch index TABLE --to INDEX".`,
  )
}

/** The manifest of a commit, by default the last; undefined if there is none yet. */
export async function readManifest(
  timeline: Timeline,
  commit: Instant | undefined = timeline.lastCommit,
): Promise<Manifest | undefined> {
  if (!commit) return undefined
  const { location } = timeline.storage
  const text = (await timeline.metadata(commit)).extraMetadata?.[MANIFEST_KEY]
  if (!text) {
    throw new LakesearchError(
      'corrupt',
      `Another tool has written to the index at ${location} (commit ${commit.time}). Make it again with "lakesearch index --rebuild".`,
    )
  }
  let manifest: Manifest
  try {
    manifest = JSON.parse(text)
  } catch (error) {
    throw damaged(`${location}/${timeline.path(commit.files.completed ?? '')}`, error)
  }
  if (manifest.formatVersion === FORMAT_VERSION) return manifest
  throw new LakesearchError(
    'unsupported',
    `The index at ${location} has format version ${manifest.formatVersion}, and this lakesearch knows ${FORMAT_VERSION}. Upgrade lakesearch.`,
  )
}
