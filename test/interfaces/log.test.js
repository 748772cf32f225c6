import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratch } from '../support/files.js'
import { FOUR, lake } from '../support/lake.js'

const CLI = join(import.meta.dirname, '../../dist/lib/cli.js')
const LOG = new URL('../../dist/api/server/log.js', import.meta.url)

// Every write to /dev/full fails as on a full disk. Only Linux has it.
test.skipIf(!existsSync('/dev/full')).each([
  ['a few lines', 1],
  ['many lines', 1000],
])('a full disk under %s of log neither ends the process nor keeps it from ending', (_, lines) => {
  const script = `const { logger } = await import(${JSON.stringify(LOG)})
    for (let i = 0; i < ${lines}; i++) logger.info('request')
    setTimeout(() => console.log('serving'), 50)`
  const full = openSync('/dev/full', 'w')
  const options = { stdio: ['ignore', 'pipe', full], timeout: 20_000, killSignal: 'SIGKILL', encoding: 'utf8' }
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', script], options)
  closeSync(full)
  expect({ status, stdout }).toEqual({ status: 0, stdout: 'serving\n' })
})

/** The descriptor of a pipe that is full, and that nobody reads. */
function fullPipe() {
  const path = join(scratch(), 'pipe')
  execFileSync('mkfifo', [path])
  const pipe = openSync(path, constants.O_RDWR | constants.O_NONBLOCK)
  onTestFinished(() => closeSync(pipe))
  expect(() => {
    for (;;) writeSync(pipe, Buffer.alloc(4096))
  }).toThrow(/EAGAIN/)
  return pipe
}

test.skipIf(process.platform === 'win32').each([1, 2])(
  'with %i worker(s) and a log that nobody reads, the service answers and stops',
  async (workers) => {
    const { indexPath } = await lake(FOUR)
    const server = spawn(process.execPath, [CLI, 'serve', indexPath, '--port', '0', '--workers', String(workers)], {
      stdio: ['ignore', 'pipe', fullPipe()],
      env: { ...process.env, LAKESEARCH_API_KEY: '' },
      timeout: 15_000,
      killSignal: 'SIGKILL',
    })
    const exited = once(server, 'exit')
    const [url] = /http:\S+/.exec(await once(server.stdout, 'data'))
    const answers = await Promise.all(Array.from({ length: 8 }, () => fetch(`${url}/search?q=eat`)))
    for (const answer of answers) expect((await answer.json()).total).toBe(2)
    server.kill('SIGTERM')
    expect(await exited).toEqual([0, null])
  },
  30_000,
)
