// Writes `document_ids` and `document_partitions`. To any reader they are lists of strings. The dictionary of the first lists
// the segment's ids by ordinal and each of its pages is one bit-packed run, so its indices are the posting lists themselves.
import { bitWidth, pack } from '../../bytes/packed.js'
import { ByteSink, grown } from '../../bytes/sink.js'
import { SNAPPY, snappyStored } from '../../formats/codecs.js'
import { ChunkWriter, writeHybrid, writeRun } from '../../formats/parquet/chunk-writer.js'
import type { Leaf } from '../../formats/parquet/schema.js'
import type { SpoolSet } from '../../storage/spool-set.js'
import type { Documents } from '../documents.js'
import type { EncodedIds } from '../ids.js'
import { idWidthFor } from '../layout.js'

export class ListColumns {
  readonly ids: ChunkWriter
  readonly partitions: ChunkWriter
  /** In the open page. */
  postings = 0
  private rows = 0
  private docs: Int32Array = new Int32Array(4096)
  private readonly repetitions = new ByteSink()
  /** Rows whose first entry is not yet in `repetitions`. */
  private started = 0
  private readonly body = new ByteSink()
  private readonly stored = new ByteSink()
  private readonly idWidth: number
  /** Each document's index among the partitions; undefined if the table has none. */
  private readonly partitionOf: Int32Array | undefined
  private readonly partitionWidth: number

  constructor(
    leaves: { ids: Leaf; partitions: Leaf },
    spools: SpoolSet,
    { ids, partitions }: Documents,
    encoded: EncodedIds,
  ) {
    this.ids = new ChunkWriter(leaves.ids, SNAPPY, spools.empty(leaves.ids.index))
    this.partitions = new ChunkWriter(leaves.partitions, SNAPPY)
    this.ids.addDictionary(encoded.page, encoded.plainBytes, ids.length)
    this.idWidth = idWidthFor(ids.length)
    this.partitionWidth = bitWidth(partitions.paths.length)
    if (partitions.paths.every((path) => path === '')) return
    this.partitionOf = new Int32Array(ids.length)
    for (const [i, path] of partitions.paths.entries()) {
      this.partitionOf.fill(i, partitions.starts[i], partitions.starts[i + 1])
      this.body.sizedText(path)
    }
    this.partitions.addDictionary(SNAPPY.compress(this.body.view()), this.body.length, partitions.paths.length)
  }

  /** Adds a row. A page has only empty lists, or none. */
  add(docs: Int32Array, count: number): void {
    if (this.postings + count > this.docs.length) this.docs = grown(this.docs, this.postings + count)
    if (count > 16) this.docs.set(docs.subarray(0, count), this.postings)
    else for (let i = 0; i < count; i++) this.docs[this.postings + i] = docs[i]
    this.postings += count
    this.rows++
    this.started++
    if (count < 2) return
    writeRun(this.repetitions, this.started, 0)
    writeRun(this.repetitions, count - 1, 1)
    this.started = 0
  }

  endPage(): void {
    const { body, postings, rows, idWidth, partitionOf } = this
    writeRun(this.repetitions, this.started, 0)
    this.writeLevels(this.repetitions, postings)
    const levelBytes = body.length
    body.u8(idWidth)
    if (postings > 0) {
      const groups = Math.ceil(postings / 8)
      body.varint(groups * 2 + 1)
      const end = body.length + groups * idWidth
      pack(this.docs, 0, postings, idWidth, body)
      while (body.length < end) body.u8(0)
    }
    this.ids.addPage(body.view(), postings || rows, rows, 'RLE_DICTIONARY', snappyStored(body.view(), this.stored))
    if (partitionOf) {
      body.length = levelBytes
      body.u8(this.partitionWidth)
      writeHybrid(
        body,
        this.docs.subarray(0, postings).map((doc) => partitionOf[doc]),
        this.partitionWidth,
      )
      this.partitions.addPage(body.view(), postings || rows, rows, 'RLE_DICTIONARY')
    }
    this.postings = this.rows = this.started = this.repetitions.length = 0
  }

  /** Call after the last page. Without partitions, their lists are empty. */
  finish(): void {
    if (this.partitionOf) return
    this.rows = this.ids.rowCount
    writeRun(this.repetitions, this.rows, 0)
    this.writeLevels(this.repetitions, 0)
    this.partitions.addPage(this.body.view(), this.rows, this.rows, 'PLAIN')
  }

  private writeLevels(repetitions: ByteSink, postings: number): void {
    const { body } = this
    body.length = 0
    body.u32(repetitions.length)
    body.raw(repetitions.bytes, 0, repetitions.length)
    const at = body.skip(4)
    writeRun(body, postings || this.rows, postings > 0 ? 1 : 0)
    body.endSized(at)
  }
}
