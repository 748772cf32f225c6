import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'

const LIBRARY = join(import.meta.dirname, '../../dist/lib/index.js')

/** Another process that has written the first data file of an upsert, and holds still until it is killed. */
export async function stallWriter(location, rows) {
  const script = join(import.meta.dirname, 'stalling-upsert.js')
  const writer = spawn(process.execPath, [script, LIBRARY, location, JSON.stringify(rows)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  onTestFinished(() => writer.kill('SIGKILL'))
  await once(writer.stdout, 'data')
  return writer
}
