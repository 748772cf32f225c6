import type { Command } from 'commander'
import type { SuggestResult } from '../search/types.js'
import { type FilterFlags, readFilter, withFilter } from './filter-options.js'
import { type JsonFlag, wholeNumber, withExamples, withJson, withQuery } from './options.js'
import { columns, print } from './output.js'

export function addSuggest(program: Command): void {
  const command = program
    .command('suggest')
    .description('complete the last word of a text, or correct it')
    .argument('<index>', "the index's location")
    .argument('<text...>', 'what has been typed so far')
    .option('--limit <n>', 'suggestions to show (default: 10)', wholeNumber(0))
  withExamples(withJson(withFilter(withQuery(command))), "suggest lake/index 'black ho'").action(
    async (location: string, words: string[], flags: FilterFlags & JsonFlag & { limit?: number }) => {
      const index = await (await import('../search/search-index.js')).openIndex(location)
      const result = await index.suggest(words.join(' '), { limit: flags.limit, ...(await readFilter(flags)) })
      await index.close()
      await print(result, flags.json, describe)
    },
  )
}

function describe({ suggestions, didYouMean }: SuggestResult): string | string[] {
  if (suggestions.length > 0) return columns(suggestions.map(({ text, count }) => [text, count]))
  return didYouMean ? `Did you mean: ${didYouMean}` : 'No suggestions.'
}
