// Joins the compiled modules into a few files in `dist/lib`, which are what users run. Node takes about a millisecond for
// each module that it loads, and a search needs over a hundred.
import { chmodSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { build } from 'rolldown'

const ENTRIES = {
  index: 'src/index',
  api: 'api/index',
  client: 'src/client/index',
  cli: 'src/cli/main',
  // Threads and processes are started by these names, from the folder of the file that starts them.
  'thread-entry': 'src/thread-entry',
  'run-task': 'indexer/run-task',
  'write-task': 'src/hudi/write/write-task',
  'json-task': 'src/hudi/read/json-task',
  'lease-thread': 'src/storage/object/lease-thread',
  'cluster-worker': 'api/server/cluster-worker',
  'follow-thread': 'api/server/follow-thread',
}
/** The plain JavaScript packages that are on the way to a first answer. The others stay imports. */
const INCLUDED = [
  'avsc',
  'commander',
  'dot-properties',
  'hyparquet',
  'hyparquet-writer',
  'hysnappy',
  'lru-cache',
  'porter2',
  'stopword',
]

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
const IMPORTED = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INCLUDED.includes(name))

/** Importing one of Node's modules loads all that its lazy getters stand for, such as Web Crypto. */
const withoutBuiltinImports = (code) =>
  code.replace(
    /^import (\{[^}]*\}) from ("node:[\w/]+");$/gm,
    (_, names, id) => `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${id});`,
  )

await build({
  input: Object.fromEntries(Object.entries(ENTRIES).map(([name, path]) => [name, `dist/${path}.js`])),
  platform: 'node',
  tsconfig: false,
  external: (id) => IMPORTED.some((name) => id === name || id.startsWith(`${name}/`)),
  // Of avsc, only its types are used.
  resolve: { mainFields: ['module', 'main'], alias: { avsc: 'avsc/etc/browser/avsc-types.js' } },
  treeshake: { moduleSideEffects: (id) => !/[\\/]stopword[\\/]/.test(id) },
  plugins: [{ name: 'builtins', renderChunk: withoutBuiltinImports }],
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: 'dist/lib',
    chunkFileNames: '[name]-part.js',
    comments: false,
    codeSplitting: {
      // A group takes what its modules import, too. The errors stay apart, since the client runs in browsers.
      groups: [
        { name: 'errors', test: /dist[\\/]src[\\/]errors\.js$/, priority: 1 },
        { name: 'search', test: /search[\\/]search-index\.js$/ },
      ],
    },
  },
})
chmodSync('dist/lib/cli.js', 0o755)
cpSync('dist/api/page', 'dist/lib/page', { recursive: true })

const licenseOf = (folder) => readdirSync(folder).find((file) => /^licen[cs]e/i.test(file))
const notices = INCLUDED.map((name) => {
  const folder = `node_modules/${name}`
  return `${name}\n\n${readFileSync(`${folder}/${licenseOf(folder)}`, 'utf8')}`
})
writeFileSync('dist/lib/LICENSES.txt', notices.join('\n\n'))
