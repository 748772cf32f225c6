import { text } from 'node:stream/consumers'
import { type Command, Option } from 'commander'
import type { IndexOptions, IndexResult } from '../../indexer/index.js'
import { LakesearchError, toErrorData } from '../errors.js'
import {
  type ConfFlags,
  type JsonFlag,
  readConf,
  readLines,
  stopSignal,
  wholeNumber,
  withConf,
  withExamples,
  withJson,
} from './options.js'
import { count, observer, print, write } from './output.js'

type Flags = Omit<IndexOptions, 'synonyms' | 'conf'> &
  ConfFlags &
  JsonFlag & { to: string; synonyms?: string; watch?: boolean }

export function addIndex(program: Command): void {
  const command = program
    .command('index')
    .description('create the search index of a table, or bring it up to date')
    .argument('<table>', "the documents table's location")
    .requiredOption('--to <index>', "the index's location")
    .option(
      '--fields <columns>',
      'the columns to search, such as title^2,text (default: the string columns other than the key)',
    )
    .option('--filterable <columns>', 'the columns for filters, facets and sorting, besides the partition columns')
    .option('--return <columns>', "more columns for hits to show, or '*' for all")
    .option('--language <name>', 'english (default), none, or another such as german')
    .option('--synonyms <file>', 'rules such as "tv, television", one on each line')
    .option('--erase-after <duration>', 'by when routine runs remove deleted text from the index (default: 7d)')
    .option('--segment-documents <n>', 'the most documents for a new segment', wholeNumber(1))
    .option('--workers <n>', 'threads (default: one for each core, up to 4)', wholeNumber(1))
    .option('--merge', 'leave the fewest segments')
    .option('--purge', "remove every trace of deleted documents from the index's files now")
    .option('--rebuild', 'replace the index in one commit; its settings may change')
    .option('--watch', 'keep following the table')
    .addOption(new Option('--scheduler <descriptor>').argParser(wholeNumber(3)).hideHelp())
  withExamples(
    withJson(withConf(command)),
    "index lake/documents --to lake/index --fields 'title^2,text'",
    'index lake/documents --to lake/index --watch',
  ).action(async (table: string, { to, json, watch, synonyms, conf, props, ...flags }: Flags) => {
    const options = { ...flags, synonyms: await readLines(synonyms), conf: await readConf({ conf, props }) }
    const { updateIndex, watchIndex } = await import('../../indexer/index.js')
    const onRun = (result: IndexResult) => print(result, json, describeIndexRun)
    if (watch) await watchIndex(table, to, { ...options, ...observer, onRun, signal: stopSignal() })
    else await onRun(await updateIndex(table, to, { ...options, ...observer }))
  })
  program
    .command('index-task', { hidden: true })
    .description('run one task of the Spark driver, from a ticket on standard input')
    .action(runTicket)
}

async function runTicket(): Promise<void> {
  const { attemptTask } = await import('../../indexer/stored-tasks.js')
  try {
    await write(`${JSON.stringify({ result: await attemptTask(JSON.parse(await text(process.stdin))) })}\n`)
  } catch (error) {
    if (error instanceof LakesearchError) await write(`${JSON.stringify({ error: toErrorData(error) })}\n`)
    throw error
  }
}

export function describeIndexRun(result: IndexResult): string {
  const { inserted, updated, deleted, merged, purged, documents, segments } = result
  const [added, changed, removed] = [inserted, updated, deleted].map((amount) => amount.toLocaleString('en'))
  const sentences = [
    inserted + updated + deleted > 0
      ? `Indexed ${added} new, ${changed} updated and ${removed} deleted.`
      : 'The index is up to date.',
  ]
  if (merged > 0) sentences.push(`Merged ${count(merged, 'segment')}.`)
  if (purged) sentences.push('Erased deleted text.')
  sentences.push(`It holds ${count(documents, 'document')} in ${count(segments, 'segment')}.`)
  return sentences.join(' ')
}
