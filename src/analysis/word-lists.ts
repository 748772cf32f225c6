export const words = (text: string): string[] => text.trim().split(/\s+/)

/** A list of stop words without those that people do search for. */
export function without(list: string[], meaningful: string): string[] {
  const kept = new Set(words(meaningful))
  return list.filter((word) => !kept.has(word))
}
