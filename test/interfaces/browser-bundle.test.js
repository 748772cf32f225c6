import { join } from 'node:path'
import { runInNewContext } from 'node:vm'
import { build } from 'rolldown'
import { expect, test } from 'vitest'

test('the client, as a bundler takes it for a browser, needs nothing of Node', async () => {
  const { output } = await build({
    cwd: join(import.meta.dirname, '../..'),
    input: 'lakesearch/client',
    platform: 'browser',
    tsconfig: false,
    write: false,
    output: { format: 'iife', name: 'client' },
  })
  expect(runInNewContext(`${output[0].code}; typeof client.createClient`)).toBe('function')
})
