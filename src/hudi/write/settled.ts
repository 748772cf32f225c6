/** The values that a column takes as they are. Once they change nothing in its type, they never will. */
export type Settled = 'string' | 'boolean' | 'number' | 'safeInteger' | 'int' | undefined

/** The numbers that a stored type holds as they are. */
export const settledNumbers = (kind: string | undefined): Settled =>
  kind === 'double' ? 'number' : kind === 'long' ? 'safeInteger' : kind === 'int' ? 'int' : undefined

export function isSettled(settled: Settled, value: unknown): boolean {
  if (typeof value === 'string') return settled === 'string' && value.isWellFormed()
  if (typeof value !== 'number') return typeof value === 'boolean' && settled === 'boolean'
  if (settled === 'safeInteger') return Number.isSafeInteger(value)
  return settled === 'number' || (settled === 'int' && (value | 0) === value)
}

/** A top-level column as it stands at some time. */
export interface KnownColumn {
  number: number
  /** Undefined if the shape, or its caller, must see every value. */
  settled: Settled
}
