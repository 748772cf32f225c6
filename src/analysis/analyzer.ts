import { type Language, loadLanguage } from './languages.js'
import { fold, lowerCase, tokenize } from './tokenizer.js'

/** Stored with an index. It goes up whenever some text would give other keywords. */
export const ANALYZER_VERSION = 1

/** Leads the keyword of a stop word, which keeps `will` apart from the stem of `willing`. No word begins with it. */
const STOP_MARK = '~'

/** The first byte of a stop word's keyword. */
export const STOP_BYTE = STOP_MARK.charCodeAt(0)

export const isStopKeyword = (keyword: string): boolean => keyword[0] === STOP_MARK

export interface Word {
  /** What it is indexed under: its stem. */
  keyword: string
  /** As written, in lower case; and that without accents, which prefixes and typos are matched against. */
  written: string
  folded: string
}

export interface Token extends Word {
  /** UTF-16 offsets in the text. */
  start: number
  end: number
}

const PLAIN_WORD = /^[A-Za-z\d]+$/
const REMEMBERED_WORDS = 50_000

/** Turns text into keywords, the same way for documents and queries. */
export class Analyzer {
  private readonly known = new Map<string, Word>()

  /** Set if the language has its own rules for lower case. */
  readonly locale: string | undefined

  private constructor(readonly language: Language) {
    this.locale = language.name === 'turkish' ? 'tr' : undefined
  }

  static async load(name: string): Promise<Analyzer> {
    return new Analyzer(await loadLanguage(name))
  }

  /** Each word of a text, stop words included; its index is its position. */
  words(text: string): Word[] {
    if (PLAIN_WORD.test(text)) return [this.analyze(text)]
    const words: Word[] = []
    tokenize(text, this.language.hasSuffixes, (written, suffix) => {
      const word = this.analyze(written, suffix)
      if (word.folded !== '') words.push(word)
    })
    return words
  }

  keywords(text: string): string[] {
    return this.words(text).map(({ keyword }) => keyword)
  }

  /** Like `words`, with offsets. It remembers words, since it is for the texts of queries and hits, which repeat them. */
  tokens(text: string): Token[] {
    const tokens: Token[] = []
    tokenize(text, this.language.hasSuffixes, (written, suffix, start, end) => {
      const word = suffix ? this.analyze(written, suffix) : (this.known.get(written) ?? this.learn(written))
      if (word.folded !== '')
        tokens.push({ keyword: word.keyword, written: word.written, folded: word.folded, start, end })
    })
    return tokens
  }

  /** A word or part of one, as `Word.folded` spells it. */
  fold(text: string): string {
    return fold(this.lowerCase(text))
  }

  private learn(given: string): Word {
    if (this.known.size === REMEMBERED_WORDS) this.known.clear()
    // A piece of a string keeps all of it in memory.
    const copy = Buffer.from(given).toString()
    const word = this.analyze(copy)
    this.known.set(copy, word)
    return word
  }

  private lowerCase(word: string): string {
    return lowerCase(word, this.locale)
  }

  private analyze(given: string, suffix?: string): Word {
    const { stopWords, stem, needsAccents } = this.language
    const written = this.lowerCase(given)
    const folded = fold(written)
    // "won't" and "don't" are not "won" and "don".
    if (suffix === 't' || suffix === 'T') return { keyword: `${STOP_MARK}${folded}'t`, written, folded }
    const isStopWord = stopWords.has(folded === written || needsAccents ? written : folded)
    const keyword = isStopWord ? STOP_MARK + folded : (needsAccents ? fold(stem(written)) : stem(folded)) || folded
    return { keyword, written, folded }
  }
}
