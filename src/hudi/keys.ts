// Record keys and partition paths, spelled as Hudi's key generators spell them.
import { LakesearchError } from '../errors.js'
import { coerce } from '../formats/coerce.js'
import { toJson } from '../formats/json.js'
import { type Field, type Row, type Value, valueAt } from '../formats/types.js'
import { MAX_KEY_BYTES, MAX_PARTITION_NAME_BYTES } from '../limits.js'
import { SLASHED_DATES, type TableConfig } from './config.js'

export const DEFAULT_PARTITION = '__HIVE_DEFAULT_PARTITION__'
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that Hive escapes
const ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{[\]^]/g

const percent = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`

export const escapePartition = (text: string, also?: RegExp): string => {
  const escaped = text.replace(ESCAPED, percent)
  return also ? escaped.replace(also, percent) : escaped
}

export const unescapePartition = (text: string): string =>
  text.replace(/%([\dA-F]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))

export class KeyGenerator {
  private readonly keyFields: string[]
  private readonly partitionFields: string[]
  private readonly hiveStyle: boolean
  private readonly encodes: boolean
  private readonly dropsPartitions: boolean

  /** `namesField` says whether a key is `field:value`; with one key field that depends on the generator and its release. */
  constructor(
    config: TableConfig,
    private readonly namesField = config.keyFields.length > 1 ||
      (config.keyGenerator === 'COMPLEX' && config.version >= 9),
  ) {
    this.keyFields = config.keyFields
    this.partitionFields = config.partitionFields
    this.hiveStyle = config.isHiveStyle
    this.encodes = config.encodesPartitions
    this.dropsPartitions = config.droppedFields.length > 0
  }

  recordKey(row: Row): string {
    const { keyFields } = this
    let key = partText(row, keyFields[0], 'key')
    if (this.namesField) {
      const parts = keyFields.map((name) => partText(row, name, 'key'))
      const spelled = parts.map((part, i) => `${keyFields[i]}:${part === null ? '__null__' : part || '__empty__'}`)
      key = parts.some(Boolean) ? spelled.join(',') : null
    }
    if (!key) {
      const names = keyFields.map((name) => `"${name}"`).join(', ')
      throw new LakesearchError('bad_input', `The key ${names} is null, empty or missing. Give every record a key.`)
    }
    if (key.length * 3 > MAX_KEY_BYTES && Buffer.byteLength(key) > MAX_KEY_BYTES) {
      throw new LakesearchError(
        'bad_input',
        `The key is longer than ${MAX_KEY_BYTES} bytes. Use a shorter one, such as its hash.`,
      )
    }
    return key
  }

  partitionPath(row: Row): string {
    if (this.partitionFields.length === 0) return ''
    const levels = this.partitionFields.map((name) => {
      const value = partText(row, name, 'partition')
      if (this.dropsPartitions && value !== null) this.checkRecoverable(name, value)
      const text = value || DEFAULT_PARTITION
      return (this.hiveStyle ? `${name}=` : '') + (this.encodes ? escapePartition(text) : text)
    })
    return levels.join('/')
  }

  private checkRecoverable(name: string, value: string): void {
    const splits = !this.encodes && this.partitionFields.length > 1 && value.includes('/')
    if (value !== '' && value !== DEFAULT_PARTITION && !splits) return
    throw new LakesearchError(
      'bad_input',
      `The table keeps "${name}" only in its folders' names, from which ${JSON.stringify(value.slice(0, 60))} cannot be read back. Give null or another value.`,
    )
  }
}

/** Java spells fractions and nested values differently from JavaScript, so a key made of one would not meet Spark's. */
function partText(row: Row, name: string, role: 'key' | 'partition'): string | null {
  const value = valueAt(row, name)
  if (value === null || typeof value === 'string') return value
  if (typeof value === 'bigint' || typeof value === 'boolean' || Number.isSafeInteger(value)) return String(value)
  throw new LakesearchError(
    'bad_input',
    `The ${role} column "${name}" holds ${toJson(value).slice(0, 60)}. Use a string or an integer.`,
  )
}

/** Refuses a path that would lead outside the table, hide from its readers, or not fit a file system. */
export function checkPartitionPath(path: string): void {
  for (const level of path === '' ? [] : path.split('/')) {
    const isTooLong = Buffer.byteLength(level) > MAX_PARTITION_NAME_BYTES
    if (isTooLong || level === '' || level.startsWith('.') || /[\0\\]/.test(level)) {
      const why = isTooLong ? `is longer than ${MAX_PARTITION_NAME_BYTES} bytes` : 'cannot be the name of a folder'
      throw new LakesearchError(
        'bad_input',
        `The partition ${JSON.stringify(path.slice(0, 80))} ${why}. Change the value, or partition by another column.`,
      )
    }
  }
}

/** Whether partition paths spell their columns' values as they are. */
function hasPlainPaths(config: TableConfig): boolean {
  if (config.flag(SLASHED_DATES) || /:TIMESTAMP/i.test(config.get('hoodie.table.partition.fields') ?? '')) return false
  // Before version 8 the properties do not say which of the custom generator's columns it formats as timestamps.
  if (config.keyGenerator === 'CUSTOM') return config.version >= 8 || config.droppedFields.length > 0
  return ['SIMPLE', 'COMPLEX'].includes(config.keyGenerator)
}

/** The value that a partition path gives a column; undefined if the path does not tell, as with a formatted timestamp. */
export function partitionValue(config: TableConfig, path: string, column: Field): Value | undefined {
  const names = config.partitionFields
  const levels = names.length === 1 ? [path] : path.split('/')
  if (!hasPlainPaths(config) || !names.includes(column.name) || levels.length !== names.length) return undefined
  let text = levels[names.indexOf(column.name)]
  if (config.isHiveStyle && text.startsWith(`${column.name}=`)) text = text.slice(column.name.length + 1)
  if (text === DEFAULT_PARTITION) return null
  if (config.encodesPartitions) text = unescapePartition(text)
  const { kind } = column.type
  if (kind === 'string') return text
  if (kind === 'boolean') return text === 'true'
  if (kind === 'int' || kind === 'long' || kind === 'decimal')
    return /^-?\d+$/.test(text) ? coerce(BigInt(text), column) : undefined
  return kind === 'date' && /^\d{4}-\d\d-\d\d$/.test(text) ? text : undefined
}

/** The one column whose value is the record key, letter for letter, if there is one. */
export function keyColumn(config: TableConfig, fields: Field[]): string | undefined {
  const [name, ...others] = config.keyFields
  const isBare = others.length === 0 && ['SIMPLE', 'NON_PARTITION', 'TIMESTAMP'].includes(config.keyGenerator)
  return isBare && fields.find((column) => column.name === name)?.type.kind === 'string' ? name : undefined
}
