import { mkdtemp, readdir, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Command } from 'commander'
import { packageUrl } from '../package.js'
import { describeIndexRun } from './index-command.js'
import { describeIngest } from './ingest.js'
import { withExamples } from './options.js'
import { observer, print } from './output.js'
import { serve, withPort } from './serve.js'

const CORPUS = fileURLToPath(packageUrl('corpus'))

export function addDemo(program: Command): void {
  const command = withPort(
    program.command('demo').description('load, index and serve some sample documents, in a temporary folder'),
  )
  withExamples(command, 'demo --port 3000').action(async ({ port }: { port: number }) => {
    const { ingest, updateIndex } = await import('../index.js')
    const lake = await mkdtemp(join(tmpdir(), 'lakesearch-demo-'))
    const [table, index] = [join(lake, 'documents'), join(lake, 'inverted_index')]
    try {
      const files = (await readdir(CORPUS)).filter((name) => name.endsWith('.jsonl')).map((name) => join(CORPUS, name))
      const loaded = await ingest(files, table, { partitionBy: 'category', ...observer })
      await print(loaded, false, describeIngest)
      const settings = { fields: 'title,text,tags', filterable: 'tags,year' }
      const indexed = await updateIndex(table, index, { ...settings, ...observer })
      await print(indexed, false, describeIndexRun)
      await serve([index], { port, host: '127.0.0.1', quiet: true }, (url) =>
        [
          `Both tables are in ${lake} until you press Ctrl-C.`,
          `Listening on ${url}`,
          'Open that address in a browser, or try:',
          '',
          `  curl '${url}/search?q=black+hole&limit=3'`,
          '',
        ].join('\n'),
      )
    } finally {
      await rm(lake, { recursive: true, force: true })
    }
  })
}
