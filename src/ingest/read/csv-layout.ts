// Finds a CSV file's separator and header from its first rows. What could be read in two ways is refused.
import { groupBy } from '../../collections.js'
import type { LoaderSettings } from '../settings.js'
import { unreadable } from './content.js'
import { CsvScanner, type Dialect } from './csv-scanner.js'

const SEPARATORS = [',', ';', '\t', '|']
const SAMPLE_ROWS = 50

export interface Layout {
  dialect: Dialect
  /** The line of the header or, without one, of the first row. */
  firstLine: number
  /** How many rows of titles and notes stand above it. */
  titles: number
}

interface SampleRow {
  line: number
  cells: string[]
  filled: number
  /** Without the empty cells at its end. */
  width: number
}

interface Reading extends Layout {
  rows: SampleRow[]
  columns: number
  /** The share of the rows that have as many cells as the header. */
  agreement: number
}

export const isBlank = (cell: string): boolean => cell === '' || cell.trim() === ''

export function findLayout(path: string, head: Buffer, isAll: boolean, settings: LoaderSettings): Layout {
  const { quote = '"', comment, multiLine = true, ignoreLeadingWhiteSpace, skipRows = 0 } = settings
  // Excel reads and writes the separator in a first line of this form.
  const announced = /^"?sep=(.)"?[\r\n]/i.exec(head.toString('latin1', 0, 10))?.[1]
  const given = settings.sep ?? announced
  const base = {
    quote,
    escape: settings.escape === quote ? undefined : settings.escape,
    comment,
    multiLine,
    // Old Macs end lines with a carriage return alone.
    lineEnd: head.includes('\n') || !head.includes('\r') ? '\n' : '\r',
    skipsSpaces: ignoreLeadingWhiteSpace ?? given !== ' ',
  }
  const usual = /\.(tsv|tab)(\.gz)?$/i.test(path) ? '\t' : ','
  const candidates = given ? [given] : SEPARATORS.filter((mark) => mark === usual || head.includes(mark))
  const readings = candidates.map((separator) =>
    read(head, isAll, { ...base, separator }, Math.max(skipRows, announced ? 1 : 0), settings),
  )
  const [best, second] = readings
    .filter(({ columns, titles, agreement }) => columns > 1 && (titles === 0 || agreement >= 0.5))
    .sort((a, b) => b.agreement - a.agreement || b.columns - a.columns)
  const isTied = second && second.agreement === best.agreement && second.columns === best.columns
  if (isTied && best.dialect.separator !== usual) throw twoSeparators(path, best, second)
  const chosen = best ?? (readings.find(({ dialect }) => dialect.separator === (given ?? usual)) as Reading)
  const [header, ...rows] = chosen.rows.slice(chosen.titles)
  if (header && settings.header !== false) checkHeader(`${path}, line ${header.line}`, header, rows, settings)
  const skipsSpaces = ignoreLeadingWhiteSpace ?? (base.skipsSpaces && isSpaced(head, chosen))
  return { ...chosen, dialect: { ...chosen.dialect, skipsSpaces } }
}

function read(head: Buffer, isAll: boolean, dialect: Dialect, skipped: number, settings: LoaderSettings): Reading {
  const rows: SampleRow[] = []
  let rejected = 0
  new CsvScanner(dialect, {
    decode: (bytes, from, to) => bytes.toString('utf8', from, to),
    reject: () => (rejected += Number(rows.length < SAMPLE_ROWS)),
    row(cells, line) {
      if (rows.length === SAMPLE_ROWS || line <= skipped) return
      const width = cells.findLastIndex((cell) => !isBlank(cell)) + 1
      if (width > 0)
        rows.push({ line, cells: [...cells], filled: cells.filter((cell) => !isBlank(cell)).length, width })
    },
  }).scan(head, isAll)
  const titles = settings.header === false || settings.skipRows !== undefined ? 0 : countTitles(rows)
  const columns = rows[titles]?.cells.length ?? 0
  const agreeing = rows.slice(titles).filter(({ cells, width }) => cells.length >= columns && width <= columns)
  const firstLine = titles > 0 ? rows[titles].line : (rows[0]?.line ?? skipped + 1)
  return { dialect, rows, titles, columns, firstLine, agreement: agreeing.length / (rows.length + rejected) }
}

/** A title is a lone cell above a table, or a row narrower than the table with an empty line between them. */
function countTitles(rows: SampleRow[]): number {
  const wide = rows.filter(({ filled }) => filled > 1)
  const [width, length] = [usualWidth(wide), commonest(wide.map(({ cells }) => cells.length))]
  const firstFull = rows.findIndex((row) => row.filled > 1 && row.width >= width && row.cells.length >= length)
  if (firstFull <= 0 || usualWidth(rows.slice(firstFull)) < 2) return 0
  const isApart = rows[firstFull].line > rows[firstFull - 1].line + 1
  // A data frame saved with its index has a header such as `,name`.
  return isApart ? firstFull : rows.findIndex((row) => row.filled > 1 || row.width === width)
}

/** Of equally common numbers, the first. */
const commonest = (numbers: number[]): number =>
  [...groupBy(numbers, (number) => number)].sort((a, b) => b[1].length - a[1].length)[0]?.[0] ?? 0

const usualWidth = (rows: SampleRow[]): number => commonest(rows.map(({ width }) => width))

function checkHeader(where: string, header: SampleRow, rows: SampleRow[], settings: LoaderSettings): void {
  const width = usualWidth([header, ...rows])
  if (width > header.cells.length) {
    throw unreadable(
      where,
      `the header has ${header.cells.length} cell(s), but most rows have ${width}. If it is a title, pass over it with --conf skipRows=${header.line}; if the separator is not the usual one, name it with --conf sep=.`,
    )
  }
  const below = rows[0]?.cells ?? []
  const hasGaps = below.some((_, i) => i > 0 && isBlank(header.cells[i] ?? 'none'))
  if (
    hasGaps &&
    settings.header === undefined &&
    settings.skipRows === undefined &&
    below.every((cell) => /\p{L}/u.test(cell))
  ) {
    throw unreadable(
      where,
      `the header has gaps, and the next row could be a header too. Say which it is with --conf skipRows=${header.line - 1} or skipRows=${header.line}.`,
    )
  }
  if (settings.header === undefined && header.cells.every((cell) => /^[-+.,:/\d\s]*$/.test(cell)))
    throw unreadable(
      where,
      'the first row has only numbers. Say whether it is a header with --conf header=true or header=false.',
    )
}

/** Whether the header was typed as `a, b, c`. */
function isSpaced(head: Buffer, { dialect, firstLine, columns }: Reading): boolean {
  const line = head.toString('latin1').split(dialect.lineEnd, firstLine)[firstLine - 1] ?? ''
  return columns > 1 && line.split(`${dialect.separator} `).length >= columns
}

const twoSeparators = (path: string, ...readings: Reading[]) =>
  unreadable(
    path,
    `the separator could be ${readings.map(({ dialect }) => JSON.stringify(dialect.separator)).join(' or ')}. Name it with --conf sep=.`,
  )
