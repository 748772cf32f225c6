// Takes the records of one file to a batch's writer: with the columns that its folders name, in the table's types.

import { getOrSet } from '../collections.js'
import { hasCode, messageOf } from '../errors.js'
import { Counted } from '../formats/counted.js'
import { entryOf, type Field, field, isRow, type Row, setEntry } from '../formats/types.js'
import { DEFAULT_PARTITION } from '../hudi/keys.js'
import { exactJson } from '../hudi/write/evolution.js'
import type { KnownColumn } from '../hudi/write/settled.js'
import { columnName } from '../hudi/write/shape.js'
import type { BadRecord } from './checkpoint/bad-records.js'
import type { SourceFile } from './find/source-file.js'
import type { Job } from './job.js'
import { portableFields, queryFields } from './portable-types.js'
import { unreadable } from './read/content.js'
import type { Receiver, Taken } from './read/formats.js'
import { type BatchWriter, DEFAULT_KEY, type Origin, ROW_KEY } from './sinks/sink.js'
import { type Conversion, conversionTo, isNoValue, sortsOtherwise, type TextColumn, type Use } from './text-types.js'

export const lowerName = (name: string): string => columnName(name).toLowerCase()

export const hasDefaultKey = (record: unknown): boolean =>
  isRow(record) && Object.keys(record).some((name) => name.toLowerCase() === DEFAULT_KEY && record[name] !== undefined)

/** The values that `k=v` folders give the rows of a file. */
export function folderValues({ name }: SourceFile, wanted: string[] | undefined): [string, string | null][] {
  const values = new Map<string, string | null>(wanted?.map((column) => [column, null]))
  for (const folder of name.includes('=') ? name.split('/').slice(0, -1) : []) {
    const [, key, text] = /^([^=]+)=(.*)$/s.exec(folder)?.map(unescapeFolder) ?? []
    const column = wanted && key ? wanted.find((other) => lowerName(other) === lowerName(key)) : key
    if (column) values.set(column, text === '' || text === DEFAULT_PARTITION ? null : text)
  }
  return [...values]
}

const unescapeFolder = (text: string): string =>
  text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString())

/** Thrown when a column of text has no type yet, and the batch has not been sampled. */
export class NeedsSample extends Error {}

/** What the files of one batch share. */
export interface Intake {
  job: Job
  writer: BatchWriter
  /** The top-level columns whose types were given, in lower case. */
  hinted: Set<string>
  sample: Map<string, TextColumn> | undefined
  /** By a name as the data spells it. */
  conversions: Map<string, Conversion | undefined>
  setAside(bad: BadRecord, record: string): void
  warn(message: string): void
}

export class FileReader implements Receiver {
  /** Records so far, and those of them that were stored. */
  count = 0
  added = 0
  hasParsed = false
  hasUnparsed = false
  private readonly constants: [string, unknown][] = []
  private readonly lowerNames = new Map<string, string>()
  /** For a file of text, the columns that need converting. */
  private converted: [string, Conversion][] | undefined = undefined

  /** The first `skipped` records were loaded before. */
  constructor(
    private readonly intake: Intake,
    private readonly file: SourceFile,
    private readonly isDocument: boolean,
    private readonly skipped: number,
    readonly origin: Origin,
  ) {}

  declare(fields: Field[], rows: Row[]): void {
    const { writer, job } = this.intake
    writer.shape.declare(job.sql === undefined ? portableFields(fields, rows) : queryFields(fields, rows))
  }

  header(names: string[]): void {
    this.converted = names.flatMap((name) => {
      const convert = this.textColumn(name)
      return convert ? [[name, convert] as [string, Conversion]] : []
    })
  }

  takesUtf8(name: string): boolean {
    const { writer, hinted } = this.intake
    return !hinted.has(lowerName(name)) && writer.takesUtf8?.(name) === true
  }

  knownColumns(): Map<string, KnownColumn> | undefined {
    const { writer, hinted, job } = this.intake
    if (!writer.takesCells) return undefined
    const folders = folderValues(this.file, job.settings.partitionColumns).map(([name]) => lowerName(name))
    const needed = new Set([DEFAULT_KEY, ...hinted, ...folders])
    return writer.shape.known((name) => needed.has(lowerName(name)))
  }

  record(record: unknown, position: number, taken?: Taken): void {
    const { writer } = this.intake
    this.hasParsed = true
    if (++this.count <= this.skipped) return
    if (writer.guessedNoKey && !this.isDocument && hasDefaultKey(record)) {
      throw unreadable(
        `${this.file.path}, line ${position}`,
        `this record has the key "${DEFAULT_KEY}", but the first record has none. Give every record a key.`,
      )
    }
    if (isRow(record)) this.complete(record)
    try {
      writer.shape.tentatively(() => writer.add(record, this.origin, taken?.cells))
      this.added++
    } catch (error) {
      if (!hasCode(error, 'bad_input')) throw error
      this.setAside(
        position,
        messageOf(error),
        spell(taken ? { ...(taken.whole() as Row), ...(record as Row) } : record),
      )
    }
  }

  reject(position: number, reason: string, text: string): void {
    this.hasUnparsed = true
    if (++this.count > this.skipped) this.setAside(position, reason, text)
  }

  warn(message: string): void {
    this.intake.warn(message)
  }

  private setAside(position: number, reason: string, text: string): void {
    this.intake.setAside({ file: this.file.path, position, reason }, text)
  }

  private complete(record: Record<string, unknown>): void {
    const { hinted, job } = this.intake
    if (this.converted) {
      for (const [name, convert] of this.converted) if (record[name] !== undefined) record[name] = convert(record[name])
    } else if (hinted.size > 0) {
      for (const name of Object.keys(record)) {
        const convert = this.hintedColumn(name)
        const value = record[name]
        if (convert) setEntry(record, name, convert(value instanceof Counted ? String(value) : value))
      }
    }
    if (this.added === 0 && this.constants.length === 0) {
      for (const [name, text] of folderValues(this.file, job.settings.partitionColumns)) {
        const convert = this.textColumn(name)
        this.constants.push([name, convert && text !== null ? convert(text) : text])
      }
    }
    for (const [name, value] of this.constants) {
      // The file's own value counts, however it spells the column.
      const lower = this.lowerName(name)
      const own = Object.keys(record).find((key) => this.lowerName(key) === lower) ?? name
      if (entryOf(record as Row, own) === null) setEntry(record, own, value)
    }
  }

  private lowerName(name: string): string {
    return getOrSet(this.lowerNames, name, () => lowerName(name))
  }

  private hintedColumn(name: string): Conversion | undefined {
    const { conversions, hinted, writer } = this.intake
    if (!conversions.has(name)) {
      const type = hinted.has(lowerName(name)) ? writer.shape.column(name)?.type : undefined
      conversions.set(name, type && conversionTo(type, true))
    }
    return conversions.get(name)
  }

  /** Adds a column whose values are text, and returns what reads them in its type. */
  private textColumn(name: string): Conversion | undefined {
    const { writer, job, sample, hinted } = this.intake
    const { shape } = writer
    shape.declare([{ ...field(name, 'string'), untyped: true }])
    let column = shape.column(name)
    if (!column) return undefined
    const lower = lowerName(name)
    const use = writer.useOf?.(lower)
    if (column.untyped && (job.settings.inferColumnTypes ?? use) && use !== 'comparedAsText') {
      if (!sample) throw new NeedsSample()
      const values = sample.get(lower)
      // A column of a Delta table keeps its type.
      const mayWiden = job.sink !== 'delta' || job.isComplete || job.overwrites
      const type = use && use !== 'ordering' ? values?.typeForQuery(use, mayWiden) : values?.type(use !== undefined)
      if (!type && use === 'computed') return (value) => (isNoValue(String(value)) ? null : value)
      if (type) column = field(name, type)
      shape.declare([column])
    }
    const isHinted = hinted.has(lower)
    if (column.type.kind !== 'string')
      return conversionTo(column.type, isHinted || use === 'computed' || use === 'ordering')
    return use && use !== 'computed' && !isHinted ? this.watchOrder(name, use) : undefined
  }

  /** Changes no value, but says when text is compared that looks like a number or a date. */
  private watchOrder(name: string, use: Use): Conversion {
    const who = use === 'ordering' ? '--ordering' : 'The query'
    return (value) => {
      if (sortsOtherwise(String(value)))
        this.warn(
          `${who} compares "${name}" as text, in which 10 comes before 9. Convert it with --sql, or give its type in cloudFiles.schemaHints.`,
        )
      return value
    }
  }
}

/** A record that is nested too deeply to be stored may be too deep to be spelled, too. */
function spell(record: unknown): string {
  try {
    if (isRow(record)) delete (record as Row)[ROW_KEY]
    return exactJson(record)
  } catch {
    return ''
  }
}
