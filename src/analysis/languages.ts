import { LakesearchError } from '../errors.js'
import * as english from './english.js'
import { lowerCase } from './tokenizer.js'

export interface Language {
  name: string
  /** In lower case. */
  stopWords: ReadonlySet<string>
  stem(word: string): string
  /** Whether `'s`, `'ll` and the like are endings of the word before them. */
  hasSuffixes: boolean
  /** Whether its stemmer and its stop words need the accents, which are then folded only afterwards. */
  needsAccents: boolean
}

export const LANGUAGES =
  `arabic armenian bulgarian danish dutch english finnish french german greek hindi hungarian indonesian irish italian
  lithuanian nepali norwegian portuguese romanian russian serbian spanish swedish tamil turkish ukrainian none`.split(
    /\s+/,
  )

export function checkLanguage(name: string): void {
  if (LANGUAGES.includes(name)) return
  throw new LakesearchError(
    'usage',
    `"${name}" is not a language. Give one of ${LANGUAGES.join(', ')}. Chinese, Japanese, Korean and Thai need no setting.`,
  )
}

export async function loadLanguage(name: string): Promise<Language> {
  checkLanguage(name)
  if (name === 'none')
    return { name, stopWords: new Set(), stem: (word) => word, hasSuffixes: false, needsAccents: false }
  const isEnglish = name === 'english'
  const { stem, stopWords: listed } = isEnglish ? english : await loadOther(name)
  // In the form that words are looked up in, where Armenian's և, for one, is two letters.
  const stopWords = new Set(listed.map((word) => lowerCase(word)))
  // Greek's stemmer and stop words are spelled without accents.
  return { name, stopWords, stem, hasSuffixes: isEnglish, needsAccents: !isEnglish && name !== 'greek' }
}

async function loadOther(name: string): Promise<typeof english> {
  const { stemmer } = await import(`@orama/stemmers/${name === 'hindi' ? 'indian' : name}`)
  return { stem: stemmer, stopWords: (await import('./stop-words.js')).STOP_WORDS[name]() }
}
