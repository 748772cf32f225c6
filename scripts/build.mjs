// Installs the dependencies if any is missing, so that every script works in a fresh clone. Then compiles into an empty
// `dist`, so that no output of a removed source is left to be packed.
import { execSync } from 'node:child_process'
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'

function run(command) {
  try {
    // Standard output is left to `npm pack`, whose callers read the file's name from it.
    execSync(command, { stdio: ['ignore', process.stderr, process.stderr] })
  } catch {
    process.exit(1)
  }
}

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
if (Object.keys({ ...dependencies, ...devDependencies }).some((name) => !existsSync(`node_modules/${name}`))) {
  // `npm ci --omit=dev` after a build, as in a container image, is meant to leave the compiler out.
  const { npm_lifecycle_event: script, npm_command: command } = process.env
  if (script === 'prepare' && ['ci', 'install'].includes(command) && existsSync('dist')) process.exit(0)
  console.error('Installing the dependencies.')
  // The npm that runs this script hands down its own options, such as --global and --dry-run.
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --location=project --no-dry-run')
}
rmSync('dist', { recursive: true, force: true })
run('tsc -p api/page')
run('tsc')
for (const name of readdirSync('api/page'))
  if (/\.(css|svg)$/.test(name)) copyFileSync(`api/page/${name}`, `dist/api/page/${name}`)
await import('./bundle.mjs')
