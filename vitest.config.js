import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { defineConfig } from 'vitest/config'

const project = (test) => ({
  // Tests name the sources and run their compiled output, as users and worker threads do.
  resolve: {
    alias: [{ find: /^(?:\.\.\/)+(src|indexer|api)\//, replacement: `${join(import.meta.dirname, 'dist')}/$1/` }],
  },
  test: { server: { deps: { external: [/\/dist\//] } }, ...test },
})

export default defineConfig({
  test: {
    projects: [
      project({
        name: 'unit',
        include: ['test/**/*.test.js'],
        exclude: ['test/spark/**', 'test/package/**', 'test/browser/**', 'test/servers/**'],
        testTimeout: 120_000,
        // Many tests wait for a disk or a timer.
        maxWorkers: availableParallelism() + 1,
      }),
      project({ name: 'package', include: ['test/package/*.test.js'], testTimeout: 180_000, hookTimeout: 60_000 }),
      project({
        name: 'browser',
        include: ['test/browser/*.test.js'],
        testTimeout: 30_000,
        hookTimeout: 60_000,
        expect: { poll: { timeout: 10_000 } },
      }),
      project({ name: 'servers', include: ['test/servers/**/*.test.js'], testTimeout: 300_000, hookTimeout: 900_000 }),
      project({ name: 'spark', include: ['test/spark/**/*.test.js'], testTimeout: 900_000, hookTimeout: 900_000 }),
    ],
  },
})
