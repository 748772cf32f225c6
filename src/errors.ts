/**
 * - `usage`: the call is wrong (an unknown option or column, a value out of range).
 * - `bad_input`: the data that was handed in cannot be stored.
 * - `not_found`: no such table, index or file.
 * - `unsupported`: the table uses a feature that cannot be honoured.
 * - `corrupt`: a stored file is damaged.
 * - `conflict`: the request contradicts what is stored, or another writer.
 * - `gone`: the history that was asked for has been cleaned.
 * - `unavailable`: an object store, or for the client the service, cannot be reached or does not let the caller in.
 * - `timeout`: a call ran past its `timeoutMs`.
 * - `sync_failed`: a catalog is not up to date. What the call wrote to the table stands.
 */
export type ErrorCode =
  | 'usage'
  | 'bad_input'
  | 'not_found'
  | 'unsupported'
  | 'corrupt'
  | 'conflict'
  | 'gone'
  | 'unavailable'
  | 'timeout'
  | 'sync_failed'
  | ServiceErrorCode

/** Only over HTTP. */
type ServiceErrorCode = 'unauthorized' | 'forbidden' | 'too_large' | 'overloaded' | 'no_index' | 'internal'

/** The one error family. Its message names the cause and the next step. */
export class LakesearchError extends Error {
  override readonly name = 'LakesearchError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof Error && 'code' in error && codes.includes(String(error.code))

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

const HOW_TO_REPAIR = '"lakesearch verify" says how to repair it.'

/** A stored file is not there. A cleaner may just have taken it, so it counts as damage only once a second look has failed. */
export class MissingFile extends LakesearchError {
  constructor(readonly file: string) {
    super('not_found', `${file} is missing. If it was cleaned just now, try again; otherwise restore it from a copy.`)
  }
}

/** An error loses its class and its code on the way between threads or machines, so it travels as data. */
export interface ErrorData {
  code: ErrorCode
  message: string
  missing?: string
  damaged?: [file: string, problem: string]
}

export const toErrorData = (error: LakesearchError): ErrorData => ({
  code: error.code,
  message: error.message,
  missing: error instanceof MissingFile ? error.file : undefined,
  damaged: error instanceof DamagedFile ? [error.file, error.problem] : undefined,
})

export function fromErrorData({ code, message, missing, damaged }: ErrorData): LakesearchError {
  if (damaged) return new DamagedFile(...damaged)
  return missing ? new MissingFile(missing) : new LakesearchError(code, message)
}

export class DamagedFile extends LakesearchError {
  /** `problem` is what is said of the file, such as "is missing". */
  constructor(
    readonly file: string,
    readonly problem: string,
    options?: ErrorOptions,
  ) {
    super('corrupt', `${file} ${problem}. ${HOW_TO_REPAIR}`, options)
  }
}

/** Blames a file for what a decoder threw. Errors that already have a cause of their own pass through. */
export function damaged(file: string, error: unknown): Error {
  if (error instanceof LakesearchError || (error instanceof Error && 'syscall' in error)) return error
  return new DamagedFile(file, `is damaged (${messageOf(error)})`, { cause: error })
}

/** For an error that came although the table has not moved on. */
export const missingAsDamage = (error: unknown): unknown =>
  error instanceof MissingFile ? new DamagedFile(error.file, 'is missing') : error

/** A `catch` handler that turns the errors with one of `codes` into `undefined`. */
export const ignoring =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!hasCode(error, ...codes)) throw error
  }

export const ignoreMissing = ignoring('not_found')

/** Refuses options that are not among `known`, since a misspelt one would otherwise do nothing. */
export function checkOptionNames(options: object, known: ReadonlySet<string>): void {
  for (const name in options) {
    if (!known.has(name)) {
      throw new LakesearchError('usage', `Unknown option "${name}". The options are: ${[...known].join(', ')}.`)
    }
  }
}
