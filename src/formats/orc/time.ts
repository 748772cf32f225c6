// ORC counts seconds from the start of 2015 in its writer's zone, and Java writers count days by the old calendar.
import { LRUCache } from 'lru-cache'
import { getOrSet } from '../../collections.js'

const DAY = 86_400
const YEAR_2015 = 1_420_070_400
const YEAR_1900 = -2_208_988_800
/** 15 October 1582. */
const FIRST_GREGORIAN_DAY = -141_427
const CACHED_DAYS = 100_000

/** The day that has the same year, month and day in today's calendar as `days` has in the Julian one. */
export function fromJulian(days: number): number {
  if (days >= FIRST_GREGORIAN_DAY) return days
  // Years are counted from March, so that a leap day ends one.
  const year = Math.floor((4 * (days + 719_470) + 3) / 1461)
  return days + 2 - Math.floor(year / 100) + Math.floor(year / 400)
}

export function secondsFromJulian(seconds: number): number {
  const days = Math.floor(seconds / DAY)
  return seconds + (fromJulian(days) - days) * DAY
}

class Zone {
  /** The instant that stored seconds count from. */
  readonly epoch: number
  private readonly format: Intl.DateTimeFormat | undefined
  /** The offset at the start of each day. Asking `Intl` takes microseconds. */
  private readonly days = new Map<number, number>()
  /** The second at which the offset changes, for days on which it does. */
  private readonly changes = new Map<number, number>()
  private readonly fixed: number = 0

  constructor(name: string) {
    if (/^GMT[+-]\d\d:\d\d$/.test(name)) this.fixed = parseOffset(name)
    else if (!/^(Etc\/)?(UTC|GMT|)$/.test(name)) {
      this.format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset', second: 'numeric' })
    }
    this.epoch = this.instantOf(YEAR_2015)
  }

  /** Seconds ahead of UTC. */
  offsetAt(seconds: number): number {
    if (!this.format) return this.fixed
    const day = Math.floor(seconds / DAY)
    const [before, after] = [this.offsetOn(day), this.offsetOn(day + 1)]
    if (before === after) return before
    return seconds < getOrSet(this.changes, day, () => this.changeOn(day)) ? before : after
  }

  /** The instant at which its clocks showed `wall`, for a time that is not near a change of its offset. */
  instantOf(wall: number): number {
    return wall - this.offsetAt(wall - this.offsetAt(wall))
  }

  /** Java's zones begin in 1900, and before that it takes today's standard offset. */
  javaOffsetAt(seconds: number): number {
    if (!isBeforeJavaZones(seconds)) return this.offsetAt(seconds)
    const winter2025 = 1_736_000_000
    return Math.min(this.offsetAt(winter2025), this.offsetAt(winter2025 + 182 * DAY))
  }

  private offsetOn(day: number): number {
    let offset = this.days.get(day)
    if (offset !== undefined) return offset
    if (this.days.size > CACHED_DAYS) for (const cache of [this.days, this.changes]) cache.clear()
    offset = this.lookUp(day * DAY)
    this.days.set(day, offset)
    return offset
  }

  private changeOn(day: number): number {
    let [low, high] = [day * DAY, (day + 1) * DAY]
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2)
      if (this.lookUp(middle) === this.offsetOn(day)) low = middle
      else high = middle
    }
    return high
  }

  private lookUp(seconds: number): number {
    return parseOffset(this.format?.format(seconds * 1000) ?? '')
  }
}

function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(text) ?? []
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds))
}

const zones = new LRUCache<string, Zone>({ max: 8 })

/** A stripe that names no zone is taken as UTC. */
export const zoneNamed = (name: string): Zone => getOrSet<string, Zone>(zones, name, () => new Zone(name))

export const isBeforeJavaZones = (seconds: number): boolean => seconds < YEAR_1900
