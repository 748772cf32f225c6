// An instant's time is `yyyyMMddHHmmssSSS`, and times are compared as text.
import { LakesearchError } from '../../errors.js'

export type InstantState = 'requested' | 'inflight' | 'completed'

/** One action on a timeline, in the furthest state that it has reached. */
export interface Instant {
  time: string
  action: string
  state: InstantState
  /** When it completed. Before table version 8 that is not recorded, and `time` stands in. */
  completion?: string
  /** Its timeline files by state; none once it is archived. */
  files: Partial<Record<InstantState, string>>
}

const WRITES = new Set(['commit', 'deltacommit', 'replacecommit', 'compaction', 'clustering', 'logcompaction'])
const FILE_NAME = /^(\d+)(?:_(\d+))?\.(?:inflight|([a-z]+)(?:\.(requested|inflight))?)$/

/** Whether it writes data files. */
export const isWrite = (instant: Instant): boolean => WRITES.has(instant.action)

export function parseInstantFile(name: string): Instant | undefined {
  const [, time, completion = time, action, pending] = FILE_NAME.exec(name) ?? []
  if (!time) return undefined
  const state = (action ? (pending ?? 'completed') : 'inflight') as InstantState
  return {
    time,
    action: action ?? 'commit',
    state,
    ...(state === 'completed' && { completion }),
    files: { [state]: name },
  }
}

export function instantFileName(time: string, action: string, state: InstantState, completion?: string): string {
  if (state === 'completed') return `${time}_${completion}.${action}`
  return action === 'commit' && state === 'inflight' ? `${time}.inflight` : `${time}.${action}.${state}`
}

/** The time of a moment on a timeline that keeps UTC or this machine's zone. */
export function timeAt(epochMs: number, isUtc: boolean): string {
  const shift = isUtc ? 0 : new Date(epochMs).getTimezoneOffset() * 60_000
  return new Date(epochMs - shift).toISOString().replace(/\D/g, '')
}

export function epochMsOf(time: string, isUtc: boolean): number {
  const iso = time.padEnd(17, '0').replace(/^(....)(..)(..)(..)(..)(..)(...).*/, '$1-$2-$3T$4:$5:$6.$7')
  return Date.parse(isUtc ? `${iso}Z` : iso) || 0
}

/** The latest of some times; empty if there are none. */
export function latestOf(times: string[]): string {
  let latest = ''
  for (const time of times) if (time > latest) latest = time
  return latest
}

export const timeAfter = (time: string): string =>
  time.startsWith('0000') ? String(Number(time) + 1).padStart(17, '0') : timeAt(epochMsOf(time, true) + 1, true)

/** Now, or just after `latest` if the clock has not passed it. */
export function nextTime(latest: string, isUtc: boolean): string {
  const now = timeAt(Date.now(), isUtc)
  return now > latest ? now : timeAfter(latest)
}

/** Takes an instant's time, or a date and time such as `2024-01-31 09:30`. One without a zone is in the timeline's. */
export function parseTime(text: string, isUtc: boolean): string {
  if (/^0+$/.test(text)) return '0'
  const isZoned = /^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:\d\d)$/i.test(text) && !Number.isNaN(Date.parse(text))
  const isPlain = /^(\d{8}|\d{12}|\d{14}|\d{17}|\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,3})?)?)?)$/.test(text)
  const time = isZoned ? timeAt(Date.parse(text), isUtc) : text.replace(/\D/g, '').padEnd(17, '0')
  if (isZoned || (isPlain && timeAt(epochMsOf(time, true), true) === time)) return time
  throw new LakesearchError(
    'usage',
    `"${text}" is not an instant. Give one from "lakesearch table info", such as 20240131093000000, or a time such as 2024-01-31T09:30:00Z.`,
  )
}
