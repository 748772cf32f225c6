// Where stems and stop words depend on accents, a phrase that is typed without them has other keywords than the text has.
import type { Language } from '../../analysis/languages.js'
import { fold } from '../../analysis/tokenizer.js'
import { getOrSet, groupBy } from '../../collections.js'
import { writtenOf } from '../../segment/word-forms.js'
import { either } from '../query/leaves.js'
import { spellingsOf } from '../query/patterns.js'
import type { Clause, PhraseQuery, Query } from '../query/types.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'
import type { TermCache } from './term-cache.js'

/** Of one phrase. Its later words then keep to their first reading. */
const MAX_READINGS = 16

const stopWordsByFold = new WeakMap<Language, Map<string, string[]>>()

/** Makes each phrase stand for those that differ from it by accents only, and whose words live documents have. */
export function restoreAccents(clauses: Clause[], snapshot: IndexSnapshot, cache: TermCache): Promise<Clause[]> {
  const restore = async (query: Query): Promise<Query> => {
    if (query.kind === 'group') return { kind: 'group', clauses: await restoreAccents(query.clauses, snapshot, cache) }
    return query.kind === 'phrase' && query.folded
      ? either(await readingsOf(query, query.folded, snapshot, cache))
      : query
  }
  return Promise.all(clauses.map(async (clause) => ({ ...clause, query: await restore(clause.query) })))
}

async function readingsOf(
  phrase: PhraseQuery,
  words: string[],
  snapshot: IndexSnapshot,
  cache: TermCache,
): Promise<Query[]> {
  const { analyzer, segments } = snapshot
  const dictionaries = await Promise.all(segments.map(({ segment }) => segment.wordForms()))
  const stopWords = getOrSet(stopWordsByFold, analyzer.language, () => groupBy(analyzer.language.stopWords, fold))
  let readings: string[][] = [[]]
  for (const [i, folded] of words.entries()) {
    const written = [
      ...dictionaries.flatMap(({ forms }) => spellingsOf(forms, folded).map((entry) => writtenOf(forms.text(entry)))),
      ...(stopWords.get(folded) ?? []),
    ]
    const typed = phrase.keywords[i]
    const live: string[] = []
    for (const keyword of new Set([typed, ...written.flatMap((word) => analyzer.keywords(word)).sort()]))
      if ((await cache.keyword(keyword, snapshot)).frequency > 0) live.push(keyword)
    const choices = live.length > 0 ? live.slice(0, Math.floor(MAX_READINGS / readings.length)) : [typed]
    readings = readings.flatMap((before) => choices.map((keyword) => [...before, keyword]))
  }
  return readings.map((keywords) => ({ ...phrase, keywords }))
}
