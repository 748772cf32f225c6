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

// Many tests wait for a disk or a timer.
const ON_NODE_ALONE = { testTimeout: 120_000, maxWorkers: availableParallelism() + 1 }

// They take tables through long series of commits.
const HISTORIES = ['test/*/histories.test.js', 'test/hudi/services.test.js', 'test/search/columns.test.js']

export default defineConfig({
  test: {
    projects: [
      project({
        name: 'unit',
        include: ['test/**/*.test.js'],
        exclude: ['test/{faults,damage,spark,package,browser,servers}/**', ...HISTORIES],
        ...ON_NODE_ALONE,
      }),
      project({ name: 'faults', include: ['test/{faults,damage}/*.test.js', ...HISTORIES], ...ON_NODE_ALONE }),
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
