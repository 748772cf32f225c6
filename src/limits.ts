// Every limit on what users hand in. docs/limits.md states them.

/** One input record, as text. */
export const MAX_RECORD_BYTES = 64 << 20
export const MAX_NESTING = 32
/** Columns in a table, nested ones included. */
export const MAX_COLUMNS = 5000
export const MAX_KEY_BYTES = 8192
/** A folder name on common file systems. */
export const MAX_PARTITION_NAME_BYTES = 255
export const MAX_DECIMAL_DIGITS = 38
/** Numbers that one `{1..31}` in a glob stands for. */
export const MAX_GLOB_RANGE = 10_000
/** In an index: a field's number is stored in 8 bits. */
export const MAX_FIELDS = 256
export const MAX_FIELD_BOOST = 1000
export const MAX_WORKERS = 256
/** Longer words are cut to this many characters, in documents and queries alike. */
export const MAX_WORD_LENGTH = 128
/** Words in one field of one document: positions are packed in 25 bits. */
export const MAX_FIELD_WORDS = 1 << 25
/** Distinct keywords in one document. With those of its segment's other documents they are numbered in 23 bits. */
export const MAX_DOCUMENT_KEYWORDS = 7_000_000
export const MAX_SEGMENT_DOCUMENTS = 1 << 22
/** Of a merged segment. The ids of a row of `document_ids` stay well under the 50 MB at which some readers give up. */
export const MERGE_LIMITS = { fieldEntries: 1 << 25, occurrences: 1 << 27, idBytes: 40 << 20, bytes: 1 << 30 }
export const MAX_QUERY_LENGTH = 65_536
export const MAX_QUERY_WORDS = 4096
/** Groups within groups, in a query or a filter. */
export const MAX_QUERY_DEPTH = 64
/** A greater slop counts as this one. */
export const MAX_SLOP = 999
/** So do a greater boost, and more edits of a typo. */
export const MAX_QUERY_BOOST = 1e6
export const MAX_EDITS = 2
/** For each field of a hit. */
export const MAX_SNIPPETS = 3
/** A cursor lasts this long after the table has moved on from its snapshot. */
export const MAX_CURSOR_MS = 3_600_000
/** New or changed documents that a search indexes to catch up with the table, unless `maxChanges` says otherwise. */
export const MAX_CATCH_UP_DOCUMENTS = 50_000
/** However few documents have changed, a search that catches up neither compares more rows nor analyzes more words. */
export const MAX_COMPARED_ROWS = 5_000_000
export const MAX_CATCH_UP_WORDS = 20_000_000
/** Prefixes, wildcards and typos in one query. */
export const MAX_PATTERNS = 64
/** Words that a prefix or wildcard stands for, and that a typo does. A result says when there were more. */
export const MAX_EXPANSIONS = 20_000
export const MAX_TYPO_EXPANSIONS = 500
export const MAX_FILTER_LENGTH = 1 << 20
export const MAX_FILTER_CONDITIONS = 1024
export const MAX_HTTP_BODY_BYTES = 1 << 20
/** A request's URL and headers. */
export const MAX_HTTP_HEADER_BYTES = MAX_QUERY_LENGTH * 2
/** For a client to send its whole request. */
export const MAX_HTTP_SEND_MS = 30_000
export const MAX_HTTP_LIMIT = 10_000
export const MAX_HTTP_DEPTH = 100_000
export const MAX_HTTP_QUERY_MS = 5000
/** Requests that one process has taken and not answered, and how long one waits for its turn. */
export const MAX_HTTP_PENDING = 4096
export const MAX_HTTP_WAIT_MS = 2000
/** After a signal to stop, for the requests that are under way. */
export const MAX_HTTP_DRAIN_MS = 10_000
export const MAX_TOKEN_SECONDS = 86_400

/** Of the rules that come with one search: how many replacements they make, and the words in any one alternative. */
export const SEARCH_SYNONYM_LIMITS = { pairs: 50_000, words: 16 }
/** Of a number in a filter, written out without an exponent. */
export const MAX_FILTER_DIGITS = 400

/** Of an Avro or ORC file: a header or footer, an Avro block, and a stripe, as stored and as it is held in memory. */
export const MAX_HEADER_BYTES = 16 << 20
export const MAX_INPUT_BLOCK_BYTES = 128 << 20
export const MAX_STRIPE_BYTES = 1 << 30
export const MAX_AVRO_DECIMAL_DIGITS = 1000

/** Declared in a stored file: the bytes of one Parquet page or HFile block once it is decompressed, and the values in a page. */
export const MAX_BLOCK_BYTES = 1 << 30
export const MAX_PAGE_VALUES = 1 << 26
/** Faults that `verify` lists. */
export const MAX_FAULTS = 1000

/** DuckDB's memory for the loader's query. Past it, it spills to disk. */
export const MAX_TRANSFORM_BYTES = 1 << 30
/** Record keys that a SQL query looks up one by one. For more, a scan is quicker. */
export const MAX_SQL_LOOKUPS = 5000
