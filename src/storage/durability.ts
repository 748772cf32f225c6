// What makes changes to a local disk outlast a power cut. A new or removed name is safe only once its folder is synced.
import { randomUUID } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { mkdir, open, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ignoring } from '../errors.js'

const DRAFT = /^\.[\da-f-]{36}\.tmp$/

/** Where a file is written before it gets its name. */
export const draftIn = (folder: string): string => join(folder, `.${randomUUID()}.tmp`)

/** Windows has no such call, and needs none. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return
  const handle = await open(folder, 'r')
  await handle.sync().finally(() => handle.close())
}

export async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true })
  for (let made = folder; first !== undefined && made.length >= first.length; made = dirname(made))
    await syncFolder(dirname(made))
}

/** For folders that another process may have made, and not lived to sync. Those that cannot be synced are not of its making. */
export async function syncFoldersAbove(path: string): Promise<void> {
  for (let below = path; dirname(below) !== below; below = dirname(below))
    await syncFolder(dirname(below)).catch(ignoring('EACCES', 'EPERM', 'EINVAL', 'EROFS', 'ENOTSUP'))
}

/** After a writer that did not finish: removes its drafts, and syncs what it changed, since the next one will build on that. */
export async function sweep(folder: string): Promise<void> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name)
    if (entry.isDirectory()) await sweep(path).catch(ignoring('ENOENT', 'EACCES'))
    else if (DRAFT.test(entry.name)) await rm(path, { force: true })
  }
  await syncFolder(folder)
}
