// An index as a search sees it: for each keyword of each segment, the documents that no later segment supersedes.
// Catalogs get this as SQL over the stored rows. `lakesearch sql` shows the same columns, through the search's own readers.
import { field } from '../formats/types.js'

/** The index's own table gets this suffix, so that the view has the plain name. */
export const RAW_SUFFIX = '_raw'

const strings = { kind: 'list', element: field('element', 'string') } as const
export const DOCUMENT_IDS = field('document_ids', strings)
export const DOCUMENT_PARTITIONS = field('document_partitions', strings)
export const VIEW_FIELDS = [
  field('keyword', 'string'),
  field('keyword_hash', 'string'),
  field('document_count', 'int'),
  DOCUMENT_IDS,
  DOCUMENT_PARTITIONS,
  field('segment', 'string'),
]

/** Leaves out the stored rows of stop words, and those that name superseded documents. */
export const IS_KEYWORD_ROW = 'keyword IS NOT NULL AND NOT stop_word'

/** `unnest` gives each `id` of a row with its `place`, `path` is that id's partition, and `collect` makes a list again. */
const DIALECTS = {
  bigquery: {
    unnest: 'CROSS JOIN UNNEST(document_ids) AS id WITH OFFSET AS place',
    path: "COALESCE(document_partitions[SAFE_OFFSET(place)], '')",
    collect: (column: string) => `ARRAY_AGG(${column} ORDER BY kept.place)`,
  },
  hive: {
    unnest: 'LATERAL VIEW POSEXPLODE(document_ids) ids AS place, id',
    path: "IF(SIZE(document_partitions) > 0, document_partitions[place], '')",
    // It has no order, but both lists take a group's rows in the same one.
    collect: (column: string) => `COLLECT_LIST(${column})`,
  },
  trino: {
    unnest: 'CROSS JOIN UNNEST(document_ids) WITH ORDINALITY AS ids (id, place)',
    path: "COALESCE(TRY(document_partitions[place]), '')",
    collect: (column: string) => `ARRAY_AGG(${column} ORDER BY kept.place)`,
  },
}

/** `table` is the index's own table, quoted. */
export function indexView(dialect: keyof typeof DIALECTS, table: string): string {
  const { unnest, path, collect } = DIALECTS[dialect]
  const postings = (columns: string, condition: string) =>
    `(SELECT ${columns}, id, ${path} AS path\n  FROM ${table} ${unnest}\n  WHERE ${condition})`
  return [
    'SELECT kept.keyword, kept.keyword_hash, COUNT(*) AS document_count,',
    `  ${collect('kept.id')} AS document_ids, ${collect('kept.path')} AS document_partitions, kept.segment`,
    `FROM ${postings('keyword, keyword_hash, segment, place', IS_KEYWORD_ROW)} kept`,
    `LEFT JOIN ${postings('superseded_segment', 'superseded_segment IS NOT NULL')} gone`,
    '  ON gone.superseded_segment = kept.segment AND gone.id = kept.id AND gone.path = kept.path',
    'WHERE gone.id IS NULL',
    'GROUP BY kept.keyword, kept.keyword_hash, kept.segment',
  ].join('\n')
}
