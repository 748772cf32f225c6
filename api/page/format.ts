export const number = (value: number): string => value.toLocaleString('en')
export const decimal = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 })
export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`

/** In powers of 1024, like the command line and the settings. */
export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10))
  return `${decimal(size / 1024 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`
}

/** An instant is in its table's time zone, which the service does not tell, so it is only punctuated. */
export const instant = (text: string | null): string =>
  text?.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\d*$/, '$1-$2-$3 $4:$5:$6') ?? 'No commit yet'

export function textOf(value: unknown): string {
  if (value === null || value === undefined) return ''
  if (Array.isArray(value)) return value.map(textOf).join(', ')
  if (typeof value !== 'object') return String(value)
  return JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item), 2)
}

export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).replace(/\s\S{0,20}$|[\ud800-\udbff]$/, '')}…` : text
