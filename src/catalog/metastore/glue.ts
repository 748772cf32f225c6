// The AWS Glue Data Catalog.
import { setTimeout as sleep } from 'node:timers/promises'
import type * as Sdk from '@aws-sdk/client-glue'
import { batchesOf } from '../../collections.js'
import { loadOptional } from '../../optional.js'
import type { SyncSettings } from '../settings.js'
import type { Metastore, Partition, Table } from './types.js'

/** The most partitions that Glue takes in one request. */
const BATCH = { create: 100, update: 100, drop: 25 }
const INDEX_WAIT_MS = 5 * 60_000

export async function openGlue(settings: SyncSettings): Promise<Metastore> {
  const { glueRegion: region, glueEndpoint: endpoint, accessKey, secretKey, sessionToken } = settings
  const sdk = await loadOptional('@aws-sdk/client-glue', 'Glue sync', () => import('@aws-sdk/client-glue'))
  const credentials =
    accessKey && secretKey ? { accessKeyId: accessKey, secretAccessKey: secretKey, sessionToken } : undefined
  const requestHandler = { connectionTimeout: 10_000, socketTimeout: 120_000 }
  return new Glue(new sdk.Glue({ region, endpoint, credentials, requestHandler }), settings)
}

class Glue implements Metastore {
  readonly kind = 'glue'

  constructor(
    private readonly client: Sdk.Glue,
    private readonly settings: SyncSettings,
  ) {}

  async hasDatabase(Name: string): Promise<boolean> {
    return Boolean(await this.client.getDatabase({ CatalogId: this.settings.catalogId, Name }).catch(ignoreAbsent))
  }

  createDatabase(Name: string): Promise<unknown> {
    return this.client
      .createDatabase({ CatalogId: this.settings.catalogId, DatabaseInput: { Name } })
      .catch((error) => {
        if (error.name !== 'AlreadyExistsException') throw error
      })
  }

  async getTable(database: string, Name: string): Promise<Table | undefined> {
    const reply = await this.client.getTable({ ...this.within(database), Name }).catch(ignoreAbsent)
    return reply?.Table as Table | undefined
  }

  createTable(database: string, TableInput: Table): Promise<unknown> {
    return this.client.createTable({ ...this.within(database), TableInput })
  }

  updateTable(database: string, TableInput: Table): Promise<unknown> {
    const { VersionId } = TableInput as Sdk.Table
    const SkipArchive = this.settings.skipsArchive ?? true
    return this.client.updateTable({ ...this.within(database), TableInput, VersionId, SkipArchive })
  }

  dropTable(database: string, Name: string): Promise<unknown> {
    return this.client.deleteTable({ ...this.within(database), Name })
  }

  async getPartitions(database: string, TableName: string): Promise<Partition[]> {
    const request = { ...this.within(database), TableName, MaxResults: 1000 }
    const replies = await pages((NextToken) => this.client.getPartitions({ ...request, NextToken }))
    return replies.flatMap(({ Partitions = [] }) => Partitions as Partition[])
  }

  async createPartitions(database: string, TableName: string, partitions: Partition[]): Promise<void> {
    for (const PartitionInputList of batchesOf(partitions, BATCH.create)) {
      const reply = await this.client.batchCreatePartition({ ...this.within(database), TableName, PartitionInputList })
      checkErrors(reply, 'AlreadyExistsException')
    }
  }

  async updatePartitions(database: string, TableName: string, partitions: Partition[]): Promise<void> {
    for (const batch of batchesOf(partitions, BATCH.update)) {
      const Entries = batch.map((partition) => ({ PartitionValueList: partition.Values, PartitionInput: partition }))
      checkErrors(await this.client.batchUpdatePartition({ ...this.within(database), TableName, Entries }))
    }
  }

  async dropPartitions(database: string, TableName: string, partitions: Partition[]): Promise<void> {
    for (const batch of batchesOf(partitions, BATCH.drop)) {
      const PartitionsToDelete = batch.map(({ Values }) => ({ Values }))
      const reply = await this.client.batchDeletePartition({ ...this.within(database), TableName, PartitionsToDelete })
      checkErrors(reply, 'EntityNotFoundException')
    }
  }

  readonly partitionIndexes = {
    list: async (database: string, table: string) =>
      (await this.indexesOf(database, table)).map(({ Keys = [] }) => Keys.map(({ Name = '' }) => Name)),
    create: async (database: string, TableName: string, Keys: string[]) => {
      await this.waitForIndexes(database, TableName)
      const PartitionIndex = { IndexName: Keys.join('_'), Keys }
      return this.client.createPartitionIndex({ ...this.within(database), TableName, PartitionIndex })
    },
  }

  close(): void {
    this.client.destroy()
  }

  private async indexesOf(database: string, TableName: string): Promise<Sdk.PartitionIndexDescriptor[]> {
    const request = { ...this.within(database), TableName }
    const replies = await pages((NextToken) => this.client.getPartitionIndexes({ ...request, NextToken }))
    return replies.flatMap((reply) => reply.PartitionIndexDescriptorList ?? [])
  }

  /** Glue builds or deletes one index of a table at a time, and refuses another meanwhile. */
  private async waitForIndexes(database: string, table: string): Promise<void> {
    for (let end = Date.now() + INDEX_WAIT_MS, pollMs = 100; ; pollMs = Math.min(pollMs * 2, 5000)) {
      const indexes = await this.indexesOf(database, table)
      const busy = indexes.find(({ IndexStatus }) => IndexStatus === 'CREATING' || IndexStatus === 'DELETING')
      if (!busy) return
      if (Date.now() > end) throw new Error(`The partition index ${busy.IndexName} is still ${busy.IndexStatus}`)
      await sleep(pollMs)
    }
  }

  private within(DatabaseName: string) {
    return { CatalogId: this.settings.catalogId, DatabaseName }
  }
}

async function pages<T extends { NextToken?: string }>(get: (token: string | undefined) => Promise<T>): Promise<T[]> {
  const replies = [await get(undefined)]
  for (let token = replies[0].NextToken; token; token = replies.at(-1)?.NextToken) replies.push(await get(token))
  return replies
}

/** A batch succeeds even if its entries fail. `harmless` is what a repeated request meets. */
function checkErrors({ Errors = [] }: { Errors?: { ErrorDetail?: Sdk.ErrorDetail }[] }, harmless?: string): void {
  const failed = Errors.filter(({ ErrorDetail }) => !harmless || ErrorDetail?.ErrorCode !== harmless)
  const first = failed[0]?.ErrorDetail
  if (failed.length > 0)
    throw new Error(`${failed.length} partition(s) failed: ${first?.ErrorCode}: ${first?.ErrorMessage}`)
}

function ignoreAbsent(error: Error): undefined {
  if (error.name !== 'EntityNotFoundException') throw error
}
