// Entries of the record index: which file group holds a key and, as a hint, at which row.
import { ByteSink } from '../../bytes/sink.js'
import { escapePartition } from '../keys.js'
import { decodePayload, encodePayload, groupFileId, PAYLOAD_SCHEMA, RECORD_TYPE } from './payload.js'

export interface RecordLocation {
  partition: string
  fileId: string
  /** Where the row was written. Later deletes and other writers move rows without saying so. */
  position?: number
}

const UUID_FILE_ID = /^([\da-f]{8})-([\da-f]{4})-([\da-f]{4})-([\da-f]{4})-([\da-f]{12})(?:-(0|[1-9]\d{0,8}))?$/
/** The end of every payload: union branch 1 for `position`, its value, and a null `SecondaryIndexMetadata`. */
const AFTER_PREFIX = 2

/** In a partitioned record index each data partition has groups of its own. */
export const recordIndexPrefix = (partition?: string): string =>
  partition === undefined ? 'record-index' : `record-index-${escapePartition(partition || '.', /[-_]/g)}`

export const recordIndexFileId = (partition: string, index = 0): string =>
  groupFileId(recordIndexPrefix(partition), index)

/** Writes the payloads of one file's rows, which differ only in their position. */
export class LocationEncoder {
  private readonly payload = new ByteSink()
  private readonly prefixBytes: number

  constructor(partition: string, fileId: string, instantMs: number) {
    const [, ...parts] = UUID_FILE_ID.exec(fileId) ?? []
    const half = (hex: string[]) => (parts.length > 0 ? BigInt.asIntN(64, BigInt(`0x${hex.join('')}`)) : -1)
    const recordIndexMetadata = {
      partitionName: partition,
      fileIdHighBits: half(parts.slice(0, 3)),
      fileIdLowBits: half(parts.slice(3, 5)),
      fileIndex: Number(parts[5] ?? -1),
      fileId: parts.length > 0 ? '' : fileId,
      instantTime: instantMs,
      fileIdEncoding: parts.length > 0 ? 0 : 1,
      position: 0,
    }
    this.payload.raw(encodePayload({ type: RECORD_TYPE.recordIndex, recordIndexMetadata }))
    this.prefixBytes = this.payload.length - AFTER_PREFIX
  }

  /** Valid until the next call. */
  encode(position: number): ByteSink {
    const { payload } = this
    payload.length = this.prefixBytes
    payload.varint(position * 2)
    payload.u8(0)
    return payload
  }
}

/** The position in a payload that `LocationEncoder` wrote, read back from its `end`. */
export function positionIn(payload: Buffer, end: number): number {
  let at = end - AFTER_PREFIX
  let doubled = payload[at]
  while (payload[--at] > 127) doubled = doubled * 128 + (payload[at] & 127)
  return doubled / 2
}

export function decodeLocation(payload: Buffer, schemaJson = PAYLOAD_SCHEMA): RecordLocation | undefined {
  const entry = decodePayload(payload, schemaJson).recordIndexMetadata
  if (!entry) return undefined
  const hex = (bits: number | bigint | null) =>
    BigInt.asUintN(64, BigInt(bits ?? 0))
      .toString(16)
      .padStart(16, '0')
  const uuid = (hex(entry.fileIdHighBits) + hex(entry.fileIdLowBits)).replace(
    /^(.{8})(.{4})(.{4})(.{4})/,
    '$1-$2-$3-$4-',
  )
  const suffix = (entry.fileIndex ?? -1) < 0 ? '' : `-${entry.fileIndex}`
  return {
    partition: entry.partitionName ?? '',
    fileId: entry.fileIdEncoding === 1 ? (entry.fileId ?? '') : uuid + suffix,
    position: entry.position ?? undefined,
  }
}
