import { HTTPException } from 'hono/http-exception'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { type ErrorCode, LakesearchError } from '../src/errors.js'

export interface Refusal {
  status: ContentfulStatusCode
  error: { code: ErrorCode; message: string; missing?: 'document' }
}

/** The errors that are the caller's to mend. The messages of the others name files, and go to the operator only. */
const STATUSES: Partial<Record<ErrorCode, ContentfulStatusCode>> = {
  usage: 400,
  bad_input: 400,
  unauthorized: 401,
  forbidden: 403,
  no_index: 404,
  gone: 410,
  too_large: 413,
  timeout: 422,
  overloaded: 503,
}

/** `missing` lets a client tell an absent document from a wrong address, which has the same code. */
export const notFound = (message: string, missing?: 'document'): Refusal => ({
  status: 404,
  error: { code: 'not_found', message, missing },
})

export function refusalFor(error: unknown): Refusal {
  // From an app's own `filter`.
  if (error instanceof HTTPException && error.status < 500)
    return {
      status: error.status,
      error: { code: error.status === 401 ? 'unauthorized' : 'forbidden', message: error.message },
    }
  const code = error instanceof LakesearchError ? error.code : 'internal'
  const status = STATUSES[code]
  if (status) return { status, error: { code, message: (error as Error).message } }
  return { status: 500, error: { code, message: "The index could not be read. The service's log says why." } }
}
