import { expect, test } from 'vitest'
import { Threads } from '../../src/threads.js'

test('threads that cannot start fail their tasks, and not the process', async () => {
  const threads = new Threads(new URL('./absent.js', import.meta.url), 2)
  const codeOfTask = () => threads.run({}).catch(({ code }) => code)
  expect(await Promise.all([1, 2, 3, 4].map(codeOfTask))).toEqual(Array(4).fill('ERR_MODULE_NOT_FOUND'))
  expect(await codeOfTask()).toBe('ERR_MODULE_NOT_FOUND')
  await threads.close()
})
