// Short-lived tokens for browsers: JSON Web Tokens, signed with the service's key (HS256). Their holder can read them.
import { subtle, type webcrypto } from 'node:crypto'
import { sign, verify } from 'hono/jwt'
import { checkOptionNames, LakesearchError } from '../src/errors.js'
import { toJson } from '../src/formats/json.js'
import { NumberText, parseJson } from '../src/formats/json-parse.js'
import { MAX_TOKEN_SECONDS } from '../src/limits.js'
import { literalOf, parseFilter } from '../src/search/filter/parser.js'
import { checkOptions, FILTER_OPTIONS } from '../src/search/options.js'
import type { FilterOptions } from '../src/search/types.js'

/** A token's holder can try keys against it at leisure. */
const MIN_KEY_LENGTH = 16

export interface TokenClaims extends FilterOptions {
  /** The only index that it opens; by default all. */
  index?: string
}

export interface TokenOptions extends TokenClaims {
  /** In seconds; 900 by default. */
  expiresIn?: number
}

/** The last one is kept, since a service has one key and needs it for every request with a token. */
let imported: { apiKey: string; key: Promise<webcrypto.CryptoKey> } | undefined

/** Given as text, a key with PRIVATE or PUBLIC in it would be read as PEM. */
function hmacKey(apiKey: string): Promise<webcrypto.CryptoKey> {
  if (imported?.apiKey !== apiKey) {
    const algorithm = { name: 'HMAC', hash: 'SHA-256' }
    imported = { apiKey, key: subtle.importKey('raw', Buffer.from(apiKey), algorithm, false, ['sign', 'verify']) }
  }
  return imported.key
}

export async function createToken(
  apiKey: string,
  options: TokenOptions = {},
): Promise<{ token: string; expiresAt: string }> {
  checkOptionNames(options, new Set(['filter', 'params', 'index', 'expiresIn']))
  const { filter, params, index, expiresIn = 900 } = options
  if (!(apiKey?.length >= MIN_KEY_LENGTH))
    throw new LakesearchError(
      'usage',
      `Tokens need a key of ${MIN_KEY_LENGTH} characters or more. Set a long, random LAKESEARCH_API_KEY.`,
    )
  if (typeof expiresIn !== 'number' || !(expiresIn > 0 && expiresIn <= MAX_TOKEN_SECONDS))
    throw new LakesearchError('usage', `"expiresIn" is not a lifetime. Give seconds, up to ${MAX_TOKEN_SECONDS}.`)
  // An index that was meant but came out undefined must not open them all.
  if ('index' in options && typeof index !== 'string')
    throw new LakesearchError('usage', '"index" is not a name. Give a string.')
  checkOptions('', { filter, params }, FILTER_OPTIONS)
  // A filter that was meant but came out empty must not open everything.
  if ('filter' in options || 'params' in options) parseFilter(filter ?? '', params ?? {})
  const exp = Math.ceil(Date.now() / 1000 + expiresIn)
  const entries = Object.entries(params ?? {}).filter(([, value]) => value !== undefined)
  const exact = params && `{${entries.map(([name, value]) => `${toJson(name)}:${spelled(value, name)}`).join()}}`
  return {
    token: await sign({ filter, params: exact, index, exp }, await hmacKey(apiKey), 'HS256'),
    expiresAt: new Date(exp * 1000).toISOString(),
  }
}

/** In JSON, whose numbers keep all their digits. */
function spelled(value: unknown, name: string): string {
  if (Array.isArray(value)) return `[${value.map((item) => spelled(item, name)).join()}]`
  const literal = literalOf(value, name)
  return literal instanceof NumberText ? literal.text : toJson(literal)
}

export async function readToken(apiKey: string, token: string): Promise<TokenClaims> {
  const claims =
    apiKey.length >= MIN_KEY_LENGTH && (await verify(token, await hmacKey(apiKey), 'HS256').catch(() => undefined))
  if (!claims || typeof claims.exp !== 'number')
    throw new LakesearchError(
      'unauthorized',
      'This service needs its key, or a token that has not expired. Send it as "Authorization: Bearer <key>".',
    )
  const { filter, params, index } = claims
  return { filter, index, params: typeof params === 'string' ? parseJson(params) : params } as TokenClaims
}
