// This file is compiled to, and bundled in, a folder two below the package's own.
import { readFileSync } from 'node:fs'

export const packageUrl = (path: string): URL => new URL(`../../${path}`, import.meta.url)

export const readPackage = (): { version: string; peerDependencies: Record<string, string> } =>
  JSON.parse(readFileSync(packageUrl('package.json'), 'utf8'))
