// The keywords and word forms of a segment that is being built.
import { isStopKeyword, type Word } from '../../analysis/analyzer.js'
import { grown } from '../../bytes/sink.js'
import { StringSet } from '../../bytes/string-set.js'
import type { ByteStringsBuilder } from '../../bytes/strings.js'
import { formOf, LAST_FORM } from '../word-forms.js'

/** A token is, from the top: its keyword's number, 7 bits for its form's number among that keyword's, and 1 unless it is a stop word. */
export const KEYWORD_SHIFT = 8

export const formNumberOf = (token: number): number => (token >>> 1) & LAST_FORM

export class Vocabulary {
  readonly keywords = new StringSet()
  private readonly forms = new StringSet()
  /** By form. */
  private tokens: Int32Array = new Int32Array(1024)
  /** A keyword's forms are a ring: by keyword its last form plus 1, or 0 if it has none, and by form the next. */
  private lastForms: Int32Array = new Int32Array(1024)
  private nextForms: Int32Array = new Int32Array(1024)

  tokenOf(word: Word): number {
    if (isStopKeyword(word.keyword)) return this.addKeyword(word.keyword) << KEYWORD_SHIFT
    const known = this.forms.length
    const form = this.forms.addText(formOf(word))
    if (form === known) this.addForm(form, this.addKeyword(word.keyword))
    return this.tokens[form]
  }

  /** Appends a keyword's forms in the order of their numbers. A stop word has none. */
  copyForms(keyword: number, target: ByteStringsBuilder): void {
    const { sink, offsets } = this.forms.strings
    const last = this.lastForms[keyword] - 1
    if (last < 0) return
    let form = last
    do {
      form = this.nextForms[form]
      target.add(sink.bytes, offsets[form], offsets[form + 1])
    } while (form !== last)
  }

  private addKeyword(text: string): number {
    const keyword = this.keywords.addText(text)
    if (keyword === this.lastForms.length) this.lastForms = grown(this.lastForms, 0)
    return keyword
  }

  private addForm(form: number, keyword: number): void {
    if (form === this.tokens.length) [this.tokens, this.nextForms] = [grown(this.tokens, 0), grown(this.nextForms, 0)]
    const { tokens, lastForms, nextForms } = this
    const last = lastForms[keyword] - 1
    const number = last < 0 ? 0 : Math.min(LAST_FORM, formNumberOf(tokens[last]) + 1)
    tokens[form] = (keyword << KEYWORD_SHIFT) | (number << 1) | 1
    nextForms[form] = last < 0 ? form : nextForms[last]
    if (last >= 0) nextForms[last] = form
    lastForms[keyword] = form + 1
  }
}
