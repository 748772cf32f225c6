// Splits text into words and folds their spelling. No word spans an ASCII character outside WORD_BYTES, so the indexer
// can cut text there and analyze each distinct piece once.
import { lazyValue } from '../collections.js'
import { MAX_WORD_LENGTH } from '../limits.js'

export const WORD_BYTES = /[A-Za-z\d'+#]/

/** Scripts written without spaces, and Korean, whose words take endings. Each character is a word, and a run of them a phrase. */
const UNSPACED = String.raw`[\p{L}&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]]`
const LETTER = String.raw`[[\p{L}\p{N}]--${UNSPACED}]`
/** The vowels and endings of Hangul syllables that are spelled in parts, and the voicing marks of half-width kana. */
const CONTINUING = String.raw`\u1160-\u11ff\uff9e\uff9f`
/** Soft hyphens and joiners stand inside words and mean nothing to a search. */
const INVISIBLE = String.raw`\xad\u200c\u200d\u2060`
/** Accents, Hebrew and Arabic vowel points, and variation selectors. */
const IGNORED = new RegExp(
  String.raw`[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640\u0670\ufe00-\ufe0f${INVISIBLE}]`,
  'g',
)
const SPELLINGS: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
}
const NOT_ASCII = /[^\0-\x7f]/

/** Group 1 is a word, and group 2 its English ending after an apostrophe. The first choice keeps C++, g++, C# and F# whole. */
function wordPattern(isAscii: boolean, withSuffixes: boolean): RegExp {
  const [alphabetic, letter] = isAscii ? ['[A-Za-z]', String.raw`[A-Za-z\d]`] : [String.raw`\p{L}`, LETTER]
  const others = isAscii
    ? `${letter}+`
    : String.raw`${UNSPACED}[\p{M}${CONTINUING}]*|${LETTER}[${LETTER}\p{M}${INVISIBLE}]*`
  const suffix = withSuffixes ? `(?:['’]([sStTdDmM]|[rRvV][eE]|[lL][lL])(?!${letter}))?` : ''
  return new RegExp(String.raw`([A-Za-z](?:\+\+|#)(?!${alphabetic}|[+#])|${others})${suffix}`, isAscii ? 'g' : 'gv')
}

// The Unicode patterns take milliseconds to compile and run several times slower, which ASCII text need not pay.
const PATTERNS = [false, true].map((isAscii) =>
  [false, true].map((withSuffixes) => lazyValue(() => wordPattern(isAscii, withSuffixes))),
)
const unspaced = lazyValue(() => new RegExp(`^${UNSPACED}`, 'v'))

export const isAscii = (text: string): boolean => !NOT_ASCII.test(text)

export const isUnspaced = (word: string): boolean => word > '\x7f' && unspaced().test(word)

/** What the indexer may do at a character that is not ASCII: nothing, cut the text before it, or cut it out. */
export const CUT = { never: 1, before: 2, out: 3 }

const inWord = lazyValue(() => new RegExp(String.raw`[\p{L}\p{N}\p{M}${INVISIBLE}’]`, 'u'))

/** Cutting before a character changes no word unless it follows `+` or `#`. */
export function cutAt(character: string): number {
  if (isUnspaced(character)) return new RegExp(`[${CONTINUING}]`).test(character) ? CUT.never : CUT.before
  return inWord().test(character) ? CUT.never : CUT.out
}

/** Visits each word as it is written, its ending if `withSuffixes`, and its UTF-16 offsets. `visit` must not tokenize. */
export function tokenize(
  text: string,
  withSuffixes: boolean,
  visit: (word: string, suffix: string | undefined, start: number, end: number) => void,
): void {
  const pattern = PATTERNS[Number(isAscii(text))][Number(withSuffixes)]()
  pattern.lastIndex = 0
  for (let match = pattern.exec(text); match; match = pattern.exec(text))
    visit(match[1], match[2], match.index, pattern.lastIndex)
}

const cut = (word: string): string =>
  word.length > MAX_WORD_LENGTH ? word.slice(0, MAX_WORD_LENGTH).toWellFormed() : word

/** A word in lower case and in one of Unicode's equivalent forms, with its accents. */
export function lowerCase(word: string, locale?: string): string {
  if (!locale && isAscii(word)) return cut(word.toLowerCase())
  const plain = word.normalize('NFKC').replace(/[\xad\u2060]/g, '')
  return cut(locale ? plain.toLocaleLowerCase(locale) : plain.toLowerCase())
}

/** A lower-case word without its accents. */
export function fold(word: string): string {
  if (isAscii(word)) return word
  return word
    .normalize('NFD')
    .replace(IGNORED, '')
    .replace(/[ßæœøłđðþıς]/g, (letter) => SPELLINGS[letter])
    .normalize('NFC')
}
