// From files, folders and globs to the files to load.
import { join, resolve, sep } from 'node:path'
import picomatch from 'picomatch'
import { LakesearchError } from '../../errors.js'
import { isRemote, localPath, openStorage } from '../../storage/location.js'
import { baseName, folderOf } from '../../storage/storage.js'
import { formatOf } from '../read/formats.js'
import type { LoaderSettings } from '../settings.js'
import { globMatcher } from './glob.js'
import { LocalSource, statOf } from './local.js'
import { RemoteFile, RemoteSource } from './remote.js'
import { type Selection, type Source, type SourceFile, TABLE_MARKS } from './source-file.js'

/** Hidden files, a job's markers, and what editors and copy tools write before they rename. */
const IGNORED_NAME = /^[._]|^~\$|(\.(tmp|temp|part|partial|crdownload|swp|crc)|\._COPYING_|~)$/i
const ABOUT_THE_DATA = /(^|\/)(readme|licen[sc]e|notice)\.\w+$/i
const byName = new Intl.Collator('en', { numeric: true }).compare

export class Sources {
  /** Whether the folders hold data files, which a README beside them only describes. */
  private hasData = false

  private constructor(
    private readonly all: { given: string; source: Source; isGlob: boolean; isFile: boolean }[],
    private readonly settings: LoaderSettings,
    private readonly onWarning?: (message: string) => void,
  ) {}

  static async open(
    given: string[],
    settings: LoaderSettings,
    onWarning?: (message: string) => void,
  ): Promise<Sources> {
    const all = []
    for (const location of given) {
      const open = isRemote(location) ? openRemote : openLocal
      all.push({ given: location, ...(await open(location, settings)) })
    }
    return new Sources(all, settings, onWarning)
  }

  /**
   * The files that have appeared or changed, in the order of their sources and then by name, so that `day10` comes
   * after `day9`. With `mustMatch`, a glob that finds none is an error.
   */
  async poll(mustMatch = false): Promise<SourceFile[]> {
    const { format, modifiedAfter = -Infinity, modifiedBefore = Infinity } = this.settings
    const files = new Map<string, SourceFile>()
    for (const { given, source, isGlob, isFile } of this.all) {
      const found = await source.poll()
      if (mustMatch && isGlob && found.length === 0)
        throw new LakesearchError('not_found', `No file matches ${given}. Check the name.`)
      // A store has no empty folders, so one cannot be told from a misspelt name.
      if (mustMatch && isRemote(given) && found.length === 0) this.onWarning?.(`There are no files under ${given}.`)
      const wanted = format || isFile ? found : this.withKnownFormat(found, given)
      for (const file of wanted.sort((a, b) => byName(a.name, b.name))) {
        if (file.modifiedMs > modifiedAfter && file.modifiedMs < modifiedBefore) files.set(file.path, file)
      }
    }
    return [...files.values()]
  }

  private withKnownFormat(files: SourceFile[], given: string): SourceFile[] {
    const known = files.filter(({ name }) => formatOf(name))
    if (known.length < files.length) {
      this.onWarning?.(
        `${files.length - known.length} file(s) in ${given}, such as ${files.find(({ name }) => !formatOf(name))?.name}, are left out, since their names tell no format. To load them, add --format.`,
      )
    }
    const documents = known.filter(({ name }) => formatOf(name) === 'document')
    this.hasData ||= documents.length < known.length
    const isDataFolder = this.hasData && documents.every(({ name }) => ABOUT_THE_DATA.test(name))
    return isDataFolder ? known.filter(({ name }) => formatOf(name) !== 'document') : known
  }
}

async function openLocal(given: string, settings: LoaderSettings) {
  const path = localPath(given)
  const found = statOf(path)
  if (found?.isFile()) {
    checkNamedFile(path, settings)
    return { source: LocalSource.ofFile(path), isGlob: false, isFile: true }
  }
  if (found && !found.isDirectory())
    throw new LakesearchError('usage', `${path} is a pipe or a device. Save its content to a file, and load that.`)
  if (found && TABLE_MARKS.some((mark) => statOf(join(path, mark)))) throw notInput(path)
  // Folders that exist are taken as they are spelled, since one such as `Data (old)` would read as a pattern.
  let root = path
  while (!statOf(root)?.isDirectory()) root = resolve(root, '..')
  const pattern = path.slice(root.length).replaceAll(sep, '/').replace(/^\//, '')
  if (!found && !picomatch.scan(pattern).isGlob)
    throw new LakesearchError('not_found', `There is no file or folder ${path}. Check the name.`)
  return { source: LocalSource.ofFolder(root, select(pattern, settings)), isGlob: !found, isFile: false }
}

async function openRemote(given: string, settings: LoaderSettings) {
  const parts = given.replace(/\/+$/, '').split('/')
  const firstGlob = parts.findIndex((part, i) => i > 2 && /[*?[{]/.test(part))
  const at = (count: number) => openStorage(parts.slice(0, count).join('/'))
  if (firstGlob >= 0) {
    const source = new RemoteSource(at(firstGlob), select(parts.slice(firstGlob).join('/'), settings))
    return { source, isGlob: true, isFile: false }
  }
  const source = parts.length > 3 ? new RemoteFile(at(parts.length - 1), parts[parts.length - 1]) : undefined
  if (source && (await source.describe())) {
    checkNamedFile(given, settings)
    return { source, isGlob: false, isFile: true }
  }
  const storage = at(parts.length)
  for (const mark of TABLE_MARKS) if ((await storage.list(mark)).length > 0) throw notInput(given)
  return { source: new RemoteSource(storage, select('', settings)), isGlob: false, isFile: false }
}

/** `pattern` is from the folder down; an empty one stands for everything, and one that matches a folder for all that is in it. */
function select(pattern: string, { pathGlobFilter, recursiveFileLookup = true }: LoaderSettings): Selection {
  const matcher = (glob: string | undefined) => (glob ? globMatcher(glob) : () => true)
  const [matchesPath, matchesName] = [matcher(pattern), matcher(pathGlobFilter)]
  const parts = pattern.split('/')
  const depth = pattern.includes('**') ? Infinity : parts.length
  const isMatched = (path: string): boolean =>
    pattern === '' || (path !== '' && (matchesPath(path) || isMatched(folderOf(path))))
  // A folder such as a job's `_temporary` is input only if the pattern spells out how its name begins.
  const spelled = parts.map((part) => part.replace(/[*?[{].*/s, '')).filter((start) => IGNORED_NAME.test(start))
  return {
    entersFolder(path) {
      const name = baseName(path)
      const isPartition = /^_[^=]*=/.test(name)
      const isIgnored = IGNORED_NAME.test(name) && !isPartition && !spelled.some((start) => name.startsWith(start))
      return !isIgnored && (path.split('/').length < depth || (recursiveFileLookup && isMatched(path)))
    },
    takesFile: (path) => !IGNORED_NAME.test(baseName(path)) && isMatched(path) && matchesName(baseName(path)),
  }
}

function checkNamedFile(path: string, { format }: LoaderSettings): void {
  if (format || formatOf(path)) return
  throw new LakesearchError(
    'usage',
    `The name of ${path} does not tell its format. Add --format, such as --format json.`,
  )
}

const notInput = (location: string) =>
  new LakesearchError(
    'usage',
    `${location} is a table, and a table is not input. To search a Hudi table, run "lakesearch index" on it; to copy its rows, load what "lakesearch table read" prints.`,
  )
