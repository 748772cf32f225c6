// Looks at a batch's files before they are loaded. What is wrong with them is left for the load to report.
import { getOrSet } from '../collections.js'
import { hasCode } from '../errors.js'
import { folderValues, hasDefaultKey, lowerName } from './file-reader.js'
import type { SourceFile } from './find/source-file.js'
import { Content } from './read/content.js'
import type { Format, Receiver } from './read/formats.js'
import { readFile } from './read/read-file.js'
import type { LoaderSettings } from './settings.js'
import { TextColumn } from './text-types.js'

interface Input {
  file: SourceFile
  format: Format
}

class Enough extends Error {}

async function look({ file, format }: Input, settings: LoaderSettings, receiver: Partial<Receiver>): Promise<void> {
  const nothing = () => {}
  const whole = { declare: nothing, header: nothing, record: nothing, reject: nothing, warn: nothing, ...receiver }
  await readFile(new Content(file, settings.encoding), format, settings, whole).catch((error) => {
    if (!(error instanceof Enough || hasCode(error, 'bad_input', 'not_found', 'ENOENT', 'EACCES'))) throw error
  })
}

/** Every value of the columns that arrive as text, by their names in lower case. */
export async function sampleText(
  inputs: Input[],
  settings: LoaderSettings,
  isQueried: (column: string) => boolean,
): Promise<Map<string, TextColumn>> {
  const columns = new Map<string, TextColumn>()
  const bySpelling = new Map<string, TextColumn>()
  const columnOf = (name: string) =>
    getOrSet(bySpelling, name, () =>
      getOrSet(columns, lowerName(name), () => new TextColumn(isQueried(lowerName(name)))),
    )
  const record = (row: unknown) => {
    for (const [name, text] of Object.entries(row as Record<string, string | undefined>))
      if (text !== undefined) columnOf(name).add(text)
  }
  for (const input of inputs) {
    for (const [name, text] of folderValues(input.file, settings.partitionColumns))
      if (text !== null) columnOf(name).add(text)
    if (input.format === 'csv') await look(input, settings, { record })
  }
  return columns
}

/** By the first record of data. Documents always have the key, but also suit a table without one. */
export async function firstHasDefaultKey(inputs: Input[], settings: LoaderSettings): Promise<boolean> {
  let found: boolean | undefined
  const decide = (hasKey: boolean) => {
    found = hasKey
    throw new Enough()
  }
  for (const input of inputs.filter(({ format }) => format !== 'document')) {
    await look(input, settings, {
      header: (names) => decide(names.some((name) => lowerName(name) === '_id')),
      record: (record) => typeof record === 'object' && record !== null && decide(hasDefaultKey(record)),
    })
    if (found !== undefined) return found
  }
  return true
}
