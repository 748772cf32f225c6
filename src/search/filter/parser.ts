// SQL conditions. Parameters are bound as values here, and never become part of the text.
import { LakesearchError } from '../../errors.js'
import { toJson } from '../../formats/json.js'
import { NumberText } from '../../formats/json-parse.js'
import { MAX_FILTER_CONDITIONS, MAX_FILTER_LENGTH, MAX_QUERY_DEPTH } from '../../limits.js'

export type Literal = null | boolean | string | NumberText
export type Comparison = '=' | '<' | '<=' | '>' | '>='

/** A test of a list holds if it does for any item. */
export type Condition =
  | { kind: 'and' | 'or'; parts: Condition[] }
  | { kind: 'not'; part: Condition }
  | { kind: 'null'; column: string }
  /** Against any of the values. */
  | { kind: 'compare'; column: string; comparison: Comparison; values: Literal[] }
  | { kind: 'between'; column: string; low: Literal; high: Literal }
  | { kind: 'like'; column: string; pattern: Literal; ignoresCase: boolean; escape: string }

interface Token {
  kind: 'string' | 'name' | 'number' | 'parameter' | 'word' | 'symbol' | 'end'
  text: string
  at: number
}

const TOKEN =
  /\s*(?:'((?:[^']|'')*)'|"((?:[^"]|"")*)"|`([^`]*)`|([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)|:(\w+)|([\p{L}_][\p{L}\d_.]*)|(<=|>=|<>|!=|==|[=<>(),])|(\S)|$)/iuy
const FLIPPED: Record<string, Comparison> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' }
const CONTAINS = ['ARRAY_CONTAINS', 'LIST_CONTAINS', 'LIST_HAS']

const not = (part: Condition): Condition => ({ kind: 'not', part })

export function compare(column: string, comparison: Comparison, values: Literal[]): Condition {
  return { kind: 'compare', column, comparison, values }
}

export function parseFilter(text: string, params: Record<string, unknown> = {}): Condition {
  if (text.length > MAX_FILTER_LENGTH)
    throw new LakesearchError('usage', `The filter is longer than ${MAX_FILTER_LENGTH} characters. Shorten it.`)
  const parser = new Parser(text, params)
  const condition = parser.or(0)
  if (parser.token.kind !== 'end') throw parser.unexpected('AND, OR or the end')
  return condition
}

class Parser {
  token: Token
  private conditions = 0
  private readonly used = new Set<string>()
  /** Characters that the parameters add by coming more than once. */
  private repeated = 0
  /** Just past `token`. */
  private offset = 0

  constructor(
    private readonly text: string,
    private readonly params: Record<string, unknown>,
  ) {
    this.token = this.scan(0)
  }

  or(depth: number): Condition {
    if (depth > MAX_QUERY_DEPTH)
      throw new LakesearchError('usage', `The filter is nested more than ${MAX_QUERY_DEPTH} deep. Flatten it.`)
    return this.joined('or', () => this.joined('and', () => this.factor(depth)))
  }

  unexpected(wanted: string): LakesearchError {
    const { kind, text, at } = this.token
    const found =
      kind === 'end' ? 'ends' : `has ${kind === 'string' ? `'${text.slice(0, 40)}'` : `"${text.slice(0, 40)}"`}`
    return new LakesearchError(
      'usage',
      `The filter ${found} at position ${at + 1}, where it needs ${wanted}. An example: country = 'IN' AND price < 10.`,
    )
  }

  private joined(kind: 'and' | 'or', read: () => Condition): Condition {
    const parts = [read()]
    while (this.accept(kind.toUpperCase())) parts.push(read())
    return parts.length === 1 ? parts[0] : { kind, parts }
  }

  private factor(depth: number): Condition {
    let isNegated = false
    while (this.accept('NOT')) isNegated = !isNegated
    let condition: Condition
    if (this.accept('(')) {
      condition = this.or(depth + 1)
      this.expect(')')
    } else {
      if (++this.conditions > MAX_FILTER_CONDITIONS)
        throw new LakesearchError(
          'usage',
          `The filter has more than ${MAX_FILTER_CONDITIONS} conditions. Use IN for many values of one column.`,
        )
      condition = this.isAtValue() ? this.valueFirst() : this.columnFirst()
    }
    return isNegated ? not(condition) : condition
  }

  /** `10 < price`, `'a' IN tags`, `'a' = ANY(tags)`, `TRUE`. */
  private valueFirst(): Condition {
    const isBoolean = this.token.kind === 'word'
    const value = this.value()
    const isNegated = this.accept('NOT')
    if (isNegated) this.expect('IN')
    const comparison = isNegated || this.accept('IN') ? '=' : this.comparison()
    if (!comparison && isBoolean && typeof value === 'boolean') return { kind: value ? 'and' : 'or', parts: [] }
    if (!comparison) throw this.unexpected('a comparison')
    const isAny = this.accept('ANY')
    if (isAny) this.expect('(')
    const isWrapped = isAny || this.accept('(')
    const column = this.column()
    if (isWrapped) this.expect(')')
    const condition = compare(column, FLIPPED[comparison] ?? '=', [value])
    return isNegated || comparison === '!=' ? not(condition) : condition
  }

  private columnFirst(): Condition {
    const column = this.column()
    if (CONTAINS.includes(column.toUpperCase()) && this.accept('(')) return this.contains()
    const comparison = this.comparison()
    if (comparison === '!=') return not(compare(column, '=', [this.value()]))
    if (comparison) return compare(column, comparison, [this.value()])
    // A column by itself is a test for true.
    if (this.token.kind === 'end' || [')', 'AND', 'OR'].some((word) => this.isAt(word)))
      return compare(column, '=', [true])
    const hasIs = this.accept('IS')
    const isNegated = this.accept('NOT')
    const condition = hasIs ? this.truthTest(column) : this.wordTest(column)
    return isNegated ? not(condition) : condition
  }

  /** After `ARRAY_CONTAINS(`. */
  private contains(): Condition {
    const list = this.column()
    this.expect(',')
    const value = this.value()
    this.expect(')')
    return compare(list, '=', [value])
  }

  /** After `IS` or `IS NOT`. */
  private truthTest(column: string): Condition {
    const truth = ['NULL', 'TRUE', 'FALSE'].find((word) => this.accept(word))
    if (!truth) throw this.unexpected('NULL, TRUE or FALSE')
    const isNull: Condition = { kind: 'null', column }
    return truth === 'NULL' ? isNull : { kind: 'and', parts: [not(isNull), compare(column, '=', [truth === 'TRUE'])] }
  }

  /** `IN`, `BETWEEN`, `LIKE` or `ILIKE`. */
  private wordTest(column: string): Condition {
    if (this.accept('IN')) return compare(column, '=', this.list())
    if (this.accept('BETWEEN')) {
      const low = this.value()
      this.expect('AND')
      return { kind: 'between', column, low, high: this.value() }
    }
    const ignoresCase = this.accept('ILIKE')
    if (!ignoresCase && !this.accept('LIKE')) throw this.unexpected('a comparison, IN, BETWEEN, LIKE or IS')
    const pattern = this.value()
    return { kind: 'like', column, ignoresCase, pattern, escape: this.accept('ESCAPE') ? String(this.value()) : '\\' }
  }

  /** `(1, 2)`, `(:ids)` or `:ids`, where a parameter may be a list. */
  private list(): Literal[] {
    const isWrapped = this.token.kind !== 'parameter'
    if (isWrapped) this.expect('(')
    const values: Literal[] = []
    do {
      const given = this.token.kind === 'parameter' ? this.params[this.token.text] : undefined
      if (!Array.isArray(given)) values.push(this.value())
      else for (const literal of this.substitute(this.take().text, given)) values.push(literal)
    } while (isWrapped && this.accept(','))
    if (isWrapped) this.expect(')')
    return values
  }

  private isAtValue(): boolean {
    const isTyped =
      (this.isAt('DATE') || this.isAt('TIMESTAMP')) && /^\s*'/.test(this.text.slice(this.offset, this.offset + 64))
    return (
      isTyped ||
      ['string', 'number', 'parameter'].includes(this.token.kind) ||
      ['TRUE', 'FALSE', 'NULL'].some((word) => this.isAt(word))
    )
  }

  private value(): Literal {
    if (!this.isAtValue()) throw this.unexpected("a value, such as 'text' in single quotes, a number or a :parameter")
    const { kind, text } = this.take()
    if (kind === 'string') return text
    if (kind === 'number') return new NumberText(text)
    // DATE and TIMESTAMP only announce a string.
    if (kind === 'word') return /^(true|false|null)$/i.test(text) ? JSON.parse(text.toLowerCase()) : this.value()
    if (!Object.hasOwn(this.params, text))
      throw new LakesearchError(
        'usage',
        `The filter has the parameter :${text}, which has no value. Give it one in "params".`,
      )
    return this.substitute(text, [this.params[text]])[0]
  }

  private substitute(name: string, values: unknown[]): Literal[] {
    const literals = values.map((value) => literalOf(value, name))
    if (this.used.has(name)) this.repeated += toJson(literals).length
    this.used.add(name)
    if (this.text.length + this.repeated > MAX_FILTER_LENGTH)
      throw new LakesearchError(
        'usage',
        `With each repeat of :${name} written out, the filter is longer than ${MAX_FILTER_LENGTH} characters. Shorten it.`,
      )
    return literals
  }

  private column(): string {
    if (this.token.kind !== 'name' && this.token.kind !== 'word') throw this.unexpected('a column')
    return this.take().text
  }

  private comparison(): Comparison | '!=' | undefined {
    if (this.token.kind !== 'symbol' || !/^(<=?|>=?|==?|<>|!=)$/.test(this.token.text)) return undefined
    return this.take().text.replace('==', '=').replace('<>', '!=') as Comparison
  }

  private isAt(text: string): boolean {
    return (this.token.kind === 'word' || this.token.kind === 'symbol') && this.token.text.toUpperCase() === text
  }

  private accept(text: string): boolean {
    return this.isAt(text) && Boolean(this.take())
  }

  private expect(text: string): void {
    if (!this.accept(text)) throw this.unexpected(text.length > 1 ? text : `"${text}"`)
  }

  private take(): Token {
    const { token } = this
    this.token = this.scan(this.offset)
    return token
  }

  private scan(from: number): Token {
    TOKEN.lastIndex = from
    const [whole, string, name, ticked, number, parameter, word, symbol, other] = TOKEN.exec(
      this.text,
    ) as RegExpExecArray
    this.offset = from + whole.length
    const at = this.offset - whole.trimStart().length
    if (other !== undefined && `'"\``.includes(other))
      throw new LakesearchError('usage', `The filter has a quote at position ${at + 1} that is never closed. Close it.`)
    if (string !== undefined) return { kind: 'string', text: string.replaceAll("''", "'"), at }
    if (name !== undefined || ticked !== undefined)
      return { kind: 'name', text: ticked ?? name.replaceAll('""', '"'), at }
    if (number) return { kind: 'number', text: number, at }
    if (parameter) return { kind: 'parameter', text: parameter, at }
    if (word) return { kind: 'word', text: word, at }
    const text = symbol ?? other
    return text ? { kind: 'symbol', text, at } : { kind: 'end', text: '', at }
  }
}

export function literalOf(value: unknown, name: string): Literal {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || value instanceof NumberText)
    return value
  if (typeof value === 'bigint' || Number.isFinite(value)) return new NumberText(String(value))
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString()
  throw new LakesearchError(
    'usage',
    `The parameter :${name} is not a string, a number, a boolean or a date. Only IN takes a list.`,
  )
}
