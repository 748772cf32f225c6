// A cursor names a snapshot of the documents table and how many hits have been shown. It is signed, since an old snapshot has
// documents that were deleted since.
import { createHmac } from 'node:crypto'
import { LakesearchError } from '../../errors.js'

const CURSOR = /^((t?)(\d{1,20})\.[\w-]{16})\.(\d{1,15})$/

export interface Cursor {
  instant: string
  /** Whether its first page was asked for with `asOf`. */
  isTimeTravel: boolean
  /** All but `shown`. */
  prefix: string
  shown: number
}

export function cursorPrefix(secret: string, instant: string | null, isTimeTravel: boolean): string {
  const claim = `${isTimeTravel ? 't' : ''}${instant ?? 0}`
  return `${claim}.${createHmac('sha256', secret).update(claim).digest('base64url').slice(0, 16)}`
}

export function parseCursor(text: string): Cursor {
  const [, prefix, flag, instant, shown] = CURSOR.exec(text) ?? []
  if (prefix) return { instant, isTimeTravel: flag !== '', prefix, shown: Number(shown) }
  throw new LakesearchError(
    'usage',
    `"after" is ${JSON.stringify(text.slice(0, 80))}. Give the "next" of an earlier result.`,
  )
}

export const expiredCursor = (): LakesearchError =>
  new LakesearchError(
    'gone',
    'The snapshot that "after" belongs to is no longer kept. Search again from the first page.',
  )
