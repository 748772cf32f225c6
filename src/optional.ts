// Packages that only some features need. They are optional peers, so that searching local tables installs none of them.
import { hasCode, LakesearchError } from './errors.js'
import { readPackage } from './package.js'

/** Runs `load`, which imports the package `name`. If that is not installed, the error says that `feature` needs it. */
export async function loadOptional<T>(name: string, feature: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load()
  } catch (cause) {
    if (!hasCode(cause, 'ERR_MODULE_NOT_FOUND')) throw cause
    const range = readPackage().peerDependencies[name]
    const message = `${feature} needs the package ${name}. Install it beside lakesearch: npm install "${name}@${range}"`
    throw new LakesearchError('unsupported', message, { cause })
  }
}
