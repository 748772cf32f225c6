// The service's routes as an OpenAPI 3.1 document.
import { MAX_HTTP_BODY_BYTES, MAX_HTTP_DEPTH, MAX_HTTP_LIMIT } from '../src/limits.js'
import { DOCUMENT_OPTIONS, type OptionKinds, SEARCH_OPTIONS, SUGGEST_OPTIONS } from '../src/search/options.js'
import { anyObject, flag, integer, listOf, ref, SCHEMAS, type Schema, text } from './openapi-schemas.js'

const KINDS: Record<NonNullable<ReturnType<OptionKinds['get']>>, Schema> = {
  count: { ...integer(), minimum: 0 },
  flag: flag(),
  text: text(),
  list: listOf(text()),
  names: { oneOf: [text(), listOf(text())] },
  operator: { type: 'string', enum: ['or', 'and'] },
  object: anyObject(),
}

const MEANINGS: Record<string, string> = {
  limit: `How many to return: 10 by default, and at most ${MAX_HTTP_LIMIT}.`,
  filter: 'A SQL condition on filterable columns, such as `year < :before`.',
  params: "Values for the filter's `:name`s, which are never read as SQL.",
  timeoutMs: "Gives up after this many milliseconds. The service's own limit still holds.",
  offset: `Hits to skip. Pages end at hit ${MAX_HTTP_DEPTH}.`,
  after: "An earlier result's `next`. The page is of that result's snapshot.",
  fields: 'The columns to return; by default all that the index shows.',
  count: '`false` leaves out `total`, which saves counting every match.',
  operator: 'Whether plain words match any of them, the default, or all.',
  facets: 'Filterable columns whose values to count over all matches.',
  facetLimit: 'Values to return for each facet; 100 by default.',
  sort: 'Filterable columns to order by, such as `year:desc,title`.',
  highlight: 'Adds snippets of the fields that matched.',
  explain: 'Says why each hit scored as it did.',
  didYouMean: 'Offers a correction of the words that no document has.',
  synonyms: "Rules such as `tv, television`, to use instead of the index's own.",
  partition: 'Needed if several partitions have the key.',
  asOf: 'Searches an earlier snapshot, if the operator allows it.',
}

const FAILURES = {
  400: '`usage`, `bad_input`: a wrong option, filter or body, or a request over a limit.',
  401: '`unauthorized`: the key or token is missing, wrong or expired.',
  403: '`forbidden`: this caller may not do that, or the `Host` is not local.',
  404: '`not_found`, `no_index`: there is no such document, or no such index.',
  410: '`gone`: the snapshot is no longer kept.',
  413: `\`too_large\`: the body is over ${MAX_HTTP_BODY_BYTES} bytes.`,
  422: '`timeout`: the query ran past its time.',
  500: "The index could not be read. The service's log says why.",
  503: '`overloaded`: try again after the seconds in `Retry-After`.',
}
type Failure = keyof typeof FAILURES

const INDEX = text('Which index, where several are served.')
const RETRY_AFTER = { 'Retry-After': { schema: integer('Seconds.') } }

const json = (schema: Schema, example?: object) => ({ 'application/json': { schema, example } })
const answer = (description: string, schema: string) => ({ description, content: json(ref(schema)) })

const failures = (...statuses: Failure[]) =>
  Object.fromEntries(
    statuses.map((status) => [
      status,
      { ...answer(FAILURES[status], 'Error'), ...(status === 503 && { headers: RETRY_AFTER }) },
    ]),
  )

const body = (properties: Record<string, Schema>, example: object) => ({
  required: true,
  content: json({ type: 'object', properties, additionalProperties: false }, example),
})

function parameter(name: string, { description, ...schema }: Schema): object {
  const common = { name, in: 'query', description }
  if (schema.type === 'object') return { ...common, content: json(schema) }
  // A rule of synonyms has commas of its own, so that parameter is repeated instead.
  if (schema.type === 'array' || schema.oneOf)
    return { ...common, schema: listOf(text()), explode: name === 'synonyms' }
  return { ...common, schema }
}

const propertiesOf = (options: OptionKinds): Record<string, Schema> => ({
  index: INDEX,
  ...Object.fromEntries([...options].map(([name, kind]) => [name, { ...KINDS[kind], description: MEANINGS[name] }])),
})

const parametersOf = (options: OptionKinds) => Object.entries(propertiesOf(options)).map((entry) => parameter(...entry))

interface Query {
  name: string
  summary: string
  q: string
  example: string
  options: OptionKinds
  responses: object
}

/** A route that takes the same options in its URL or in a body. */
function queryRoute({ name, summary, q, example, options, responses }: Query): object {
  return {
    get: {
      operationId: name,
      summary,
      description: 'In a URL, lists have commas between their items, and `params` is JSON.',
      parameters: [{ ...parameter('q', text(q)), example }, ...parametersOf(options)],
      responses,
    },
    post: {
      operationId: `${name}WithBody`,
      summary: `${summary}, with the options as JSON`,
      requestBody: body({ q: text(q), ...propertiesOf(options) }, { q: example, limit: 3 }),
      responses: { ...responses, ...failures(413) },
    },
  }
}

const PATHS = {
  '/search': queryRoute({
    name: 'search',
    summary: 'Search',
    q: "Any text, with Lucene's syntax if you like. With `filter`, `facets` or `sort` it can be left out.",
    example: 'black hole',
    options: SEARCH_OPTIONS,
    responses: { 200: answer('The hits.', 'SearchResult'), ...failures(400, 401, 403, 404, 410, 422, 500, 503) },
  }),
  '/suggest': queryRoute({
    name: 'suggest',
    summary: 'Complete the last word',
    q: 'The text so far.',
    example: 'black ho',
    options: SUGGEST_OPTIONS,
    responses: { 200: answer('The completions.', 'SuggestResult'), ...failures(400, 401, 403, 404, 422, 500, 503) },
  }),
  '/documents/{id}': {
    get: {
      operationId: 'getDocument',
      summary: 'Get a document by its key',
      parameters: [
        { ...parameter('id', text('The record key.')), in: 'path', required: true },
        ...parametersOf(DOCUMENT_OPTIONS),
      ],
      responses: { 200: answer('The document.', 'Document'), ...failures(400, 401, 403, 404, 422, 500, 503) },
    },
  },
  '/indexes': {
    get: {
      operationId: 'listIndexes',
      summary: 'List the indexes, with their columns, segments and lag',
      responses: { 200: answer('The indexes.', 'Indexes'), ...failures(401, 403, 500, 503) },
    },
  },
  '/refresh': {
    post: {
      operationId: 'refresh',
      summary: 'Look for new commits now',
      parameters: [parameter('index', text('Which index; by default all.'))],
      responses: { 200: answer('It has looked.', 'Status'), ...failures(401, 403, 404, 500, 503) },
    },
  },
  '/tokens': {
    post: {
      operationId: 'createToken',
      summary: 'Make a short-lived token for a browser',
      description: 'It takes the key itself, and not a token. No route sees past the filter of a token.',
      requestBody: body(
        {
          filter: text(MEANINGS.filter),
          params: anyObject(MEANINGS.params),
          index: text('The only index that the token may search.'),
          expiresIn: integer('How many seconds it lasts.'),
        },
        { expiresIn: 600 },
      ),
      responses: { 200: answer('The token.', 'Token'), ...failures(400, 401, 403, 404, 413, 503) },
    },
  },
  '/health': {
    get: {
      operationId: 'health',
      summary: 'Check that the service is alive',
      security: [],
      responses: { 200: answer('It is alive.', 'Status') },
    },
  },
  '/ready': {
    get: {
      operationId: 'ready',
      summary: 'Check that it can answer searches',
      security: [],
      responses: { 200: answer('It is ready.', 'Status'), 503: answer('It is not ready.', 'Error') },
    },
  },
  '/metrics': {
    get: {
      operationId: 'metrics',
      summary: 'Get metrics for Prometheus',
      description: 'It is refused under a filter of a token or the app.',
      responses: {
        200: { description: "Prometheus's text format.", content: { 'text/plain': { schema: text() } } },
        ...failures(401, 403),
      },
    },
  },
}

export const OPENAPI = {
  openapi: '3.1.0',
  info: {
    title: 'lakesearch',
    version: '1',
    description:
      'Keyword search over Apache Hudi tables. If the service has a key, send it or a token as `Authorization: Bearer <key>`.',
  },
  // Relative to this document, so that it holds wherever the app is mounted.
  servers: [{ url: '.' }],
  security: [{ bearer: [] }, {}],
  paths: PATHS,
  components: { schemas: SCHEMAS, securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
}
