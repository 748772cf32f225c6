import type { Command } from 'commander'
import { toPrintableJson } from '../formats/json.js'
import type { SearchOptions, SearchResult } from '../search/types.js'
import { type FilterFlags, readFilter, withFilter } from './filter-options.js'
import { describeResult } from './hits.js'
import {
  type DiskCacheFlags,
  type JsonFlag,
  readLines,
  wholeNumber,
  withDiskCache,
  withExamples,
  withJson,
  withQuery,
} from './options.js'
import { count, observer, write } from './output.js'

type Flags = Omit<SearchOptions, 'fields' | 'params' | 'synonyms'> &
  FilterFlags &
  DiskCacheFlags &
  JsonFlag & { fields?: string; synonyms?: string }

export function addSearch(program: Command): void {
  const command = program
    .command('search')
    .description('search an index')
    .argument('<index>', "the index's location")
    .argument('[query...]', 'words, +must, -not, "a phrase", AND, OR, field:word, prefix*, typo~')
    .option('--limit <n>', 'hits to show (default: 10)', wholeNumber(0))
    .option('--offset <n>', 'hits to skip', wholeNumber(0))
    .option('--after <next>', 'go on from the "next" of an earlier result')
    .option('--fields <columns>', "the columns to show; '' for none")
    .option('--operator <name>', 'or (default): any of the words; and: all of them')
  withFilter(withQuery(command))
    .option('--facets <columns>', 'count the values of these over all matches')
    .option('--facet-limit <n>', 'values for each facet (default: 100)', wholeNumber(0))
    .option('--sort <columns>', 'such as year:desc,title')
    .option('--as-of <instant>', 'search an earlier snapshot, by instant or time')
    .option('--synonyms <file>', "rules to use instead of the index's own")
    .option('--highlight', 'with --json, add snippets with the matches')
    .option('--did-you-mean', 'with --json, add a correction of unknown words')
    .option('--explain', 'say why each hit scored as it did, and what was read')
    .option('--no-count', 'skip the total')
  const examples = [
    "search lake/index 'black hole'",
    `search lake/index '+"black hole" -star' --limit 3 --json`,
    `search lake/index salt --filter "year < 1900" --facets category --sort year:desc`,
  ]
  withExamples(withJson(withDiskCache(command)), ...examples).action(
    async (location: string, words: string[], flags: Flags) => {
      if (words.length === 0 && !(flags.filter || flags.sort || flags.facets))
        command.error("error: missing required argument 'query'")
      const result = await search(location, words.join(' '), flags)
      const offset = flags.after ? undefined : (flags.offset ?? 0)
      // `print` would take the colours for control characters.
      await write(`${flags.json ? toPrintableJson(result) : describeResult(result, offset).join('\n')}\n`)
      if (result.behind > 0 && !flags.asOf && !flags.after)
        observer.onWarning(`The table has ${count(result.behind, 'later commit')}. Run "lakesearch index" to catch up.`)
      if (result.omitted)
        observer.onWarning(`Left out ${count(result.omitted, 'hit')} whose version the table no longer has.`)
      if (result.truncated)
        observer.onWarning(
          `Only some of the words that ${result.truncated.join(' and ')} can stand for were searched. Give more letters.`,
        )
    },
  )
}

async function search(
  location: string,
  query: string,
  { json, fields, param, params, synonyms, diskCache, diskCacheMb, ...flags }: Flags,
): Promise<SearchResult> {
  const [{ openIndex }, { splitList }] = await Promise.all([
    import('../search/search-index.js'),
    import('../hudi/properties.js'),
  ])
  const index = await openIndex(location, { diskCache, diskCacheBytes: diskCacheMb && diskCacheMb * 2 ** 20 })
  const options = {
    ...flags,
    ...(await readFilter({ filter: flags.filter, param, params })),
    ...(!json && { highlight: fields !== '', didYouMean: true }),
    fields: fields === undefined ? undefined : splitList(fields),
    synonyms: await readLines(synonyms),
  }
  return index.search(query, options).finally(() => index.close())
}
