// Completions and corrections. Both are words as people wrote them, and only those that documents in view have.
import { isStopKeyword } from '../analysis/analyzer.js'
import { isUnspaced } from '../analysis/tokenizer.js'
import { emptyBits, hasBit } from '../bytes/packed.js'
import { compareText } from '../bytes/strings.js'
import { sum } from '../collections.js'
import { MAX_PATTERNS } from '../limits.js'
import { foldedOf, writtenOf } from '../segment/word-forms.js'
import type { Deadline } from './deadline.js'
import { Rejected } from './filter/evaluate.js'
import { lex } from './query/lexer.js'
import { parseQuery } from './query/parser.js'
import { prefixRange, spellingsOf } from './query/patterns.js'
import { ANY_FIELD } from './query/types.js'
import { docs } from './rank/candidates.js'
import { forEachMatch } from './rank/matches.js'
import type { ScoredList } from './rank/scored-list.js'
import { TopDocs } from './rank/top-docs.js'
import { byText, expandWord, type Form, findForms, listOfForms } from './terms/expansion.js'
import { Planner } from './terms/planner.js'
import type { TermCache } from './terms/term-cache.js'
import { loadWeights } from './terms/weights.js'
import type { Suggestion } from './types.js'
import type { IndexSnapshot } from './view/index-snapshot.js'

/** How many of each segment's commonest words with the prefix are tried, in turn, until enough of them are in view. */
const CANDIDATES = [64, 512, 4096]
/** Shorter words are corrected by one edit only, and the shortest not at all. */
const LENGTH_FOR_EDITS = [3, 6]

export class Suggester {
  /** `rejected` has, for each segment, the documents that are out of view. */
  constructor(
    private readonly snapshot: IndexSnapshot,
    private readonly cache: TermCache,
    private readonly rejected: (Rejected | undefined)[],
    private readonly deadline: Deadline | undefined,
  ) {}

  /** Completes the last word, so that some documents have all the words. The commonest first. */
  async complete(text: string, limit: number): Promise<Suggestion[]> {
    const { snapshot } = this
    const last = snapshot.analyzer.tokens(text).at(-1)
    if (!last || last.end < text.length || limit === 0) return []
    const before = text.slice(0, last.start)
    // In `title:re` the name is not a word that documents must have.
    const piece = lex(text, snapshot.manifest.settings.fields).at(-1)
    const field = piece?.kind === 'word' ? piece.field : ANY_FIELD
    const narrowed = await this.within(field === ANY_FIELD ? before : before.replace(/(?<![\w.])[\w.]+:$/, ''))
    const counts = new Map<string, number>()
    let best: Suggestion[] = []
    for (const size of CANDIDATES) {
      const { words, bound } = await this.commonest(last.folded, size + limit)
      for (const { text: form, stored, places } of words) {
        if (best.length === limit && stored < best[limit - 1].count) break
        if (counts.has(form)) continue
        const count = await narrowed.count(places, field)
        counts.set(form, count)
        if (count > 0)
          best = [...best, { text: before + writtenOf(form), count }]
            .sort((a, b) => b.count - a.count || compareText(a.text, b.text))
            .slice(0, limit)
      }
      if (bound === 0 || (best.length === limit && (best[limit - 1].count > bound || narrowed !== this))) break
    }
    return best
  }

  /** The query with each word that no document has replaced by the closest, then commonest, that some have; null if none is. */
  async correct(query: string): Promise<string | null> {
    const { analyzer, manifest } = this.snapshot
    const pieces = lex(query, manifest.settings.fields).filter(
      ({ kind, text, sign, tilde }) =>
        (kind === 'phrase' || (kind === 'word' && tilde === undefined && !/\*|\?./.test(text))) && sign !== '-',
    )
    const words = pieces.flatMap(({ text, at }) =>
      analyzer.tokens(text).map((token) => ({ ...token, start: at + token.start, end: at + token.end })),
    )
    let corrected = query
    for (const { keyword, folded, start, end } of words.slice(0, MAX_PATTERNS).reverse()) {
      const edits = LENGTH_FOR_EDITS.filter((length) => folded.length >= length).length
      if (
        edits === 0 ||
        isStopKeyword(keyword) ||
        isUnspaced(folded) ||
        /^\d+$/.test(folded) ||
        (await this.isKnown(keyword, folded))
      )
        continue
      this.deadline?.check()
      let best: { text: string; edits: number; count: number } | undefined
      const forms = await findForms({ kind: 'typo', pattern: folded, edits, field: ANY_FIELD }, this.snapshot)
      for (const word of await byText(forms, this.snapshot)) {
        if (best && word.edits > best.edits) break
        const count = await this.count(word.places)
        if (count > (best?.count ?? 0)) best = { ...word, count }
      }
      if (best) corrected = corrected.slice(0, start) + writtenOf(best.text) + corrected.slice(end)
    }
    return corrected === query ? null : corrected
  }

  private async isKnown(keyword: string, folded: string): Promise<boolean> {
    const { snapshot } = this
    const query = {
      kind: 'word',
      keywords: [keyword] as string[],
      folded: snapshot.analyzer.language.needsAccents ? folded : undefined,
      field: ANY_FIELD,
    } as const
    return (await expandWord(query, snapshot, this.cache)).lists.some((list, i) => this.inView(list, i) > 0)
  }

  /** A suggester for which only the documents that have all the words of a text are in view. */
  private async within(text: string): Promise<Suggester> {
    const { snapshot, cache } = this
    const clauses = parseQuery(text, {
      analyzer: snapshot.analyzer,
      fields: snapshot.manifest.settings.fields,
      operator: 'and',
    }).filter(({ query }) => !(query.kind === 'word' && isStopKeyword(query.keywords[0])))
    if (clauses.length === 0) return this
    if (clauses.every(({ occur }) => occur === 'not')) clauses.push({ occur: 'must', query: { kind: 'all' }, boost: 1 })
    const weights = await loadWeights(clauses, snapshot, cache, this.deadline)
    const rejected = snapshot.segments.map(({ segment }, i) => {
      const bits = emptyBits(segment.info.documents).fill(-1)
      const plan = new Planner(snapshot, i, this.rejected[i], this.deadline).plan(weights)
      if (plan) {
        forEachMatch(plan, (size) => {
          for (let c = 0; c < size; c++) bits[docs[c] >>> 5] &= ~(1 << docs[c])
        })
      }
      return Rejected.of(bits)
    })
    return new Suggester(snapshot, cache, rejected, this.deadline)
  }

  /** Each segment's commonest forms with a prefix, by the documents that have them at most. No other form has more than `bound`. */
  private async commonest(prefix: string, size: number) {
    const dictionaries = await Promise.all(this.snapshot.segments.map(({ segment }) => segment.wordForms()))
    const texts = new Set<string>()
    let bound = 0
    for (const { forms, counts } of dictionaries) {
      const [from, to] = prefixRange(forms, prefix)
      const top = new TopDocs(size, 0)
      for (let entry = from; entry < to; entry++) if (counts[entry] > top.bar) top.offer(entry, counts[entry])
      for (const entry of top.docs) texts.add(forms.text(entry))
      if (to - from > size) bound += top.bar
    }
    const words = Array.from(texts, (text) => {
      const places = dictionaries.flatMap(({ forms }, i): [number, Form][] =>
        spellingsOf(forms, foldedOf(text))
          .filter((entry) => forms.text(entry) === text)
          .map((entry) => [i, { entry, edits: 0 }]),
      )
      return { text, places, stored: sum(places, ([i, { entry }]) => dictionaries[i].counts[entry]) }
    })
    return { words: words.sort((a, b) => b.stored - a.stored), bound }
  }

  /** The documents in view that have a form. */
  private async count(places: [segment: number, form: Form][], field = ANY_FIELD): Promise<number> {
    this.deadline?.check()
    let count = 0
    for (const [i, form] of places) {
      const live = this.snapshot.segments[i]
      count +=
        live.hasDeletions || this.rejected[i] || field !== ANY_FIELD
          ? this.inView(await listOfForms(live, [form], [], field), i)
          : (await live.segment.wordForms()).counts[form.entry]
    }
    return count
  }

  private inView(list: ScoredList | undefined, segment: number): number {
    const rejected = this.rejected[segment]
    if (!list || !rejected) return list?.liveCount ?? 0
    rejected.probed(list.docs.count, this.deadline)
    const deleted = this.snapshot.segments[segment].loadedNorms?.deletions?.bits
    return list.docs
      .decode()
      .reduce((count, doc) => count + Number(!rejected.has(doc) && !(deleted && hasBit(deleted, doc))), 0)
  }
}
