// What all the shapes of one schema share, and the limits on that schema.
import { LakesearchError } from '../../errors.js'
import { MAX_COLUMNS, MAX_NESTING } from '../../limits.js'
import type { Evolution } from './evolution.js'

export type Undo = (() => void)[] | undefined

export interface Context {
  columns: number
  /** Spellings to prefer, by their lower case. */
  spellings: Map<string, string>
  onWarning?: (message: string) => void
  evolution?: Evolution
  /** What the value that was just accepted has lost, in the same nesting. Its parent collects it. */
  rescued?: unknown
  /** While a row may yet be refused: the steps that take back what it has changed. */
  undo: Undo
}

/** Not a misfit, so nothing rescues it. */
export class PastLimit extends LakesearchError {}

/** A column that is stored already is not refused for their number. */
export function countColumn(context: Context, path: string, depth: number, isStored: boolean): void {
  const name = `"${path.slice(0, 80)}"`
  if (depth > MAX_NESTING)
    throw new PastLimit(
      'bad_input',
      `${name} is nested more than ${MAX_NESTING} deep. Flatten it, or store it as a string.`,
    )
  if (context.columns >= MAX_COLUMNS && !isStored) {
    throw new PastLimit(
      'bad_input',
      `With ${name} there are more than ${MAX_COLUMNS} columns. If an object's keys are data, store it as a list or a string.`,
    )
  }
  context.columns++
}

/** Whether a column is added for `key`, a name in the data. A column that settings refer to always is. */
export function admitsColumn({ evolution, spellings }: Context, key: string, lowerName: string): boolean {
  if (!evolution || evolution.newColumns === 'add' || spellings.has(lowerName)) return true
  if (evolution.newColumns !== 'fail') return false
  throw new LakesearchError(
    'conflict',
    `${evolution.file} has the new column "${key}", and cloudFiles.schemaEvolutionMode is failOnNewColumns. Add the column to cloudFiles.schemaHints, or take the file away.`,
  )
}
