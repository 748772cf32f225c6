import { type RecordMaker, recordMaker } from '../../formats/row-maker.js'
import { setEntry } from '../../formats/types.js'
import { columnName } from '../../hudi/write/shape.js'
import { MAX_COLUMNS } from '../../limits.js'
import type { LoaderSettings } from '../settings.js'
import { isNoValue } from '../text-types.js'
import { type Content, decodeUtf8, LF, unreadable } from './content.js'
import { findLayout, isBlank, type Layout } from './csv-layout.js'
import { type CsvHandler, CsvScanner } from './csv-scanner.js'
import type { Receiver } from './formats.js'
import { HEAD_BYTES, scanText } from './lines.js'

const UNIT_SAMPLE_ROWS = 5

/** A layout that was found for one file, which holds for the next one too if that has the same header. */
const lastLayouts = new WeakMap<LoaderSettings, { header: Buffer; layout: Layout }>()

export async function readCsv(content: Content, settings: LoaderSettings, receiver: Receiver): Promise<void> {
  const { path } = content.file
  let rows: Rows | undefined
  await scanText(content.text(), (bytes, isAll) => {
    const layout = layoutOf(path, bytes, isAll, settings)
    if (layout.titles > 0)
      receiver.warn(`${path}: line ${layout.firstLine} is taken as the header, and what stands above it as a title.`)
    rows = new Rows(path, layout, settings, receiver)
    return new CsvScanner(layout.dialect, rows)
  })
  if (/^(grand )?totals?:?$/i.test(rows?.lastLabel ?? ''))
    receiver.warn(`${path}: the last row looks like a row of totals, and is loaded like any other.`)
  if (rows && beginsWithUnits(rows.firstRows))
    receiver.warn(`${path}: the row under the header looks like a row of units, and is loaded like any other.`)
  if (rows?.firstShortLine)
    receiver.warn(
      `${path}, line ${rows.firstShortLine}: a row has fewer cells than the header, so its last columns are null.`,
    )
}

/** Whether, in every column of numbers, the first row has nothing or a short word such as `kg` or `(%)`. */
function beginsWithUnits([first, ...others]: string[][]): boolean {
  if (others.length < 2) return false
  const cells = first.filter((_, i) => others.every((row) => /^\s*-?\d[\d.,]*\s*$/.test(row[i] ?? '')))
  return cells.every((cell) => /^\D{0,12}$/.test(cell)) && !cells.every(isNoValue)
}

function layoutOf(path: string, bytes: Buffer, isAll: boolean, settings: LoaderSettings): Layout {
  const header = bytes.subarray(0, bytes.indexOf(LF) + 1)
  const last = lastLayouts.get(settings)
  if (last?.header.equals(header)) return last.layout
  const head = bytes.subarray(0, Math.max(HEAD_BYTES, header.length))
  const layout = findLayout(path, head, isAll && head.length === bytes.length, settings)
  if (layout.firstLine === 1 && header.includes(layout.dialect.separator) && header.length < bytes.length)
    lastLayouts.set(settings, { header: Buffer.from(header), layout })
  return layout
}

/** `Name` and `NAME` give the column that `name` does. Capitals that mark words, as in `firstName`, are kept. */
const headerName = (cell: string): string => (/[a-z][A-Z]/.test(cell) ? cell : cell.toLowerCase()).trim()

/** Makes records of the rows of one file. */
class Rows implements CsvHandler {
  firstShortLine = 0
  /** The first cell of the last row. */
  lastLabel = ''
  readonly firstRows: string[][] = []
  private header: string[] = []
  private names: string[] = []
  /** The columns up to the last one that has a name. */
  private named = 0
  /** An empty cell is undefined: the record lacks that value, and yet has the form of the others. */
  private readonly values: (string | undefined)[] = []
  private makeRecord: RecordMaker = () => ({})

  constructor(
    private readonly path: string,
    private readonly layout: Layout,
    private readonly settings: LoaderSettings,
    private readonly receiver: Receiver,
  ) {}

  decode(bytes: Buffer, from: number, to: number, line: number): string {
    return decodeUtf8(bytes, from, to, this.path, line)
  }

  reject(line: number, reason: string, text: string): void {
    if (this.names.length > 0 || this.settings.header === false) this.receiver.reject(line, reason, text)
    else if (this.settings.skipRows === undefined || line > this.settings.skipRows)
      throw unreadable(`${this.path}, line ${line}`, reason)
  }

  row(cells: string[], line: number): void {
    if (line < this.layout.firstLine || cells.every(isBlank)) return
    if (this.names.length === 0) this.begin(cells, line)
    const { names, header } = this
    // Files that were joined end to end repeat their header.
    if (
      cells[0] === header[0] &&
      (header.length > 1 || line === this.layout.firstLine) &&
      header.every((name, i) => name === cells[i])
    )
      return
    if (cells.length !== names.length && !this.isUsable(cells, line)) return
    this.lastLabel = cells[0]
    if (this.firstRows.length < UNIT_SAMPLE_ROWS) this.firstRows.push([...cells])
    const { values } = this
    for (let at = 0; at < names.length; at++) values[at] = at < cells.length ? this.cellValue(cells[at]) : undefined
    const record = this.makeRecord(values)
    for (let at = this.named; at < names.length; at++)
      if (values[at] !== undefined) setEntry(record, names[at], values[at])
    this.receiver.record(record, line)
  }

  private cellValue(given: string): string | undefined {
    const { nullValue, ignoreTrailingWhiteSpace } = this.settings
    const cell = ignoreTrailingWhiteSpace ? given.trimEnd() : given
    return cell === '' || cell === nullValue ? undefined : cell
  }

  private isUsable(cells: string[], line: number): boolean {
    const isShort = cells.length < this.named
    if (isShort ? cells.length > 1 : cells.slice(this.names.length).every(isBlank)) {
      if (isShort) this.firstShortLine ||= line
      return true
    }
    const { separator, quote } = this.layout.dialect
    const spelled = cells.map((cell) =>
      quote && (cell.includes(separator) || cell.includes(quote) || cell.includes('\n'))
        ? quote + cell.replaceAll(quote, quote + quote) + quote
        : cell,
    )
    this.receiver.reject(
      line,
      `The row has ${cells.length} cell(s), and the header has ${this.named}.`,
      spelled.join(separator),
    )
    return false
  }

  private begin(cells: string[], line: number): void {
    const { header: hasHeader = true, schema = [] } = this.settings
    const where = `${this.path}, line ${line}`
    if (cells.length > MAX_COLUMNS)
      throw unreadable(where, `there are more than ${MAX_COLUMNS} columns. Split the file.`)
    if (hasHeader) this.header = [...cells]
    const given = hasHeader ? cells.map(headerName) : cells.map((_, i) => schema[i]?.name ?? `_c${i}`)
    this.names = given.map((name, i) => name || `_c${i}`)
    this.named = given.findLastIndex(Boolean) + 1
    const seen = new Map<string, string>()
    for (const name of this.names) {
      const column = columnName(name).toLowerCase()
      if (seen.has(column))
        throw unreadable(
          where,
          `the header's "${seen.get(column)}" and "${name}" stand for the same column. Rename one, or if there is no header, add --conf header=false.`,
        )
      seen.set(column, name)
    }
    const named = this.names.slice(0, this.named)
    this.makeRecord = recordMaker(named)
    this.receiver.header(named)
  }
}
