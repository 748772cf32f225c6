#!/usr/bin/env node
import { Command, CommanderError } from 'commander'
import { hasCode, messageOf } from '../errors.js'
import { readPackage } from '../package.js'
import { addAnalyze } from './analyze.js'
import { addDemo } from './demo.js'
import { addIndex } from './index-command.js'
import { addIngest } from './ingest.js'
import { withExamples } from './options.js'
import { endProgress, printable } from './output.js'
import { addSearch } from './search.js'
import { addServe } from './serve.js'
import { addSql } from './sql.js'
import { addSuggest } from './suggest.js'
import { addSync } from './sync.js'
import { addTable } from './table.js'
import { addVerify } from './verify.js'

const EXIT = { done: 0, failed: 1, wrongCall: 2 }

const program = new Command('lakesearch')
  .description('Keyword search over Apache Hudi tables')
  .version(readPackage().version)
  .showHelpAfterError('Add --help to see how the command is called.')
  .exitOverride()
  // Or the query -Vanilla would ask for the version.
  .enablePositionalOptions()
for (const add of [
  addDemo,
  addIngest,
  addIndex,
  addSearch,
  addSuggest,
  addAnalyze,
  addServe,
  addVerify,
  addTable,
  addSync,
  addSql,
])
  add(program)
withExamples(
  program,
  'demo',
  'ingest docs.jsonl --to lake/documents',
  'index lake/documents --to lake/index',
  'search lake/index black hole',
  'help search',
)

process.stdout.on('error', (error) => {
  // As with `| head`: the reader has what it wanted. Windows and macOS have codes of their own for it.
  if (hasCode(error, 'EPIPE', 'EOF', 'ENOTCONN', 'ECONNRESET')) process.exit(process.exitCode ?? EXIT.done)
  console.error(`lakesearch: ${messageOf(error)}${nextStep(error)}`)
  process.exit(EXIT.failed)
})
// That nobody reads the warnings is no reason to stop the work.
process.stderr.on('error', () => {})

try {
  const args = process.argv.slice(2)
  // Asked for the help of a mistyped command, commander would not suggest the right one.
  const isMistyped =
    args[0] === 'help' && args.length > 1 && !program.commands.some((command) => command.name() === args[1])
  await program.parseAsync(isMistyped && args[1] !== 'help' ? [args[1]] : args, { from: 'user' })
} catch (error) {
  endProgress()
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.wrongCall
  else {
    console.error(`lakesearch: ${printable(messageOf(error))}${nextStep(error)}`)
    if (process.env.LAKESEARCH_DEBUG) console.error(error)
    process.exitCode = hasCode(error, 'usage') ? EXIT.wrongCall : EXIT.failed
  }
}

/** For the errors that come from the system. */
function nextStep(error: unknown): string {
  if (hasCode(error, 'ENOSPC', 'EDQUOT'))
    return '. Free some space, there or in the temporary folder, and run the command again.'
  if (hasCode(error, 'EACCES', 'EPERM', 'EROFS')) return '. Check that this user may use that path.'
  if (hasCode(error, 'ENOTDIR', 'EEXIST', 'EISDIR'))
    return '. Check the location: a file stands where a folder should, or the other way round.'
  return ''
}
