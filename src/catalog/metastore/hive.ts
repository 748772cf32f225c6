// The Hive metastore's Thrift interface, from Hive 2.3 on. The numbers are those of hive_metastore.thrift.

import { batchesOf } from '../../collections.js'
import { LakesearchError, messageOf } from '../../errors.js'
import type { SyncSettings } from '../settings.js'
import { RemoteError, type Shape, type Struct, ThriftClient } from './thrift.js'
import { Incompatible, type Metastore, type Partition, type Table } from './types.js'

const COLUMN: Struct = { Name: [1, 'string'], Type: [2, 'string'] }
const DESCRIPTOR: Struct = {
  Columns: [1, [COLUMN]],
  Location: [2, 'string'],
  InputFormat: [3, 'string'],
  OutputFormat: [4, 'string'],
  SerdeInfo: [7, { SerializationLibrary: [2, 'string'], Parameters: [3, 'map'] }],
}
const TABLE: Struct = {
  Name: [1, 'string'],
  database: [2, 'string'],
  StorageDescriptor: [7, DESCRIPTOR],
  PartitionKeys: [8, [COLUMN]],
  Parameters: [9, 'map'],
  ViewOriginalText: [10, 'string'],
  ViewExpandedText: [11, 'string'],
  TableType: [12, 'string'],
}
const PARTITION: Struct = {
  Values: [1, ['string']],
  database: [2, 'string'],
  table: [3, 'string'],
  StorageDescriptor: [6, DESCRIPTOR],
  Parameters: [7, 'map'],
}
/** A reply is parsed anew as each piece of it arrives, so it is kept short. */
const READ_BATCH = 200
const KEEP_FILES: [Shape, unknown] = ['bool', false]

const texts = (...values: string[]): [Shape, unknown][] => values.map((value) => ['string', value])

/** A `catch` handler for the exception that a call declares as its `field`. */
const ignore =
  (field: number) =>
  (error: unknown): undefined => {
    if (!(error instanceof RemoteError && error.field === field)) throw error
  }

/** Takes the first of the metastores that answers. */
export async function openHive({ metastores = [], batchSize = 1000 }: SyncSettings): Promise<Metastore> {
  const failures: string[] = []
  for (const { host, port } of metastores) {
    try {
      return new Hive(await ThriftClient.connect(host, port), batchSize)
    } catch (error) {
      if (error instanceof LakesearchError) throw error
      failures.push(messageOf(error) || `${host}:${port} cannot be reached`)
    }
  }
  throw new Error(failures.join('; '))
}

class Hive implements Metastore {
  readonly kind = 'hive'

  constructor(
    private readonly client: ThriftClient,
    private readonly batchSize: number,
  ) {}

  async hasDatabase(database: string): Promise<boolean> {
    return Boolean(await this.client.call('get_database', texts(database)).catch(ignore(1)))
  }

  createDatabase(name: string): Promise<unknown> {
    return this.client.call('create_database', [[{ name: [1, 'string'] }, { name }]]).catch(ignore(1))
  }

  async getTable(database: string, name: string): Promise<Table | undefined> {
    const request: Struct = { database: [1, 'string'], name: [2, 'string'] }
    const reply = await this.client
      .call<{ table: Table }>('get_table_req', [[request, { database, name }]], { table: [1, TABLE] })
      .catch(ignore(2))
    return reply?.table
  }

  createTable(database: string, table: Table): Promise<unknown> {
    return this.client.call('create_table', [[TABLE, { Parameters: {}, ...table, database }]])
  }

  async updateTable(database: string, table: Table, hasNewColumns: boolean): Promise<void> {
    try {
      await this.client.call('alter_table_with_cascade', [
        ...texts(database, table.Name),
        [TABLE, table],
        ['bool', hasNewColumns],
      ])
    } catch (error) {
      const isRefused = hasNewColumns && error instanceof RemoteError && /incompatible/.test(error.message)
      if (!isRefused) throw error
      const columns = error.message.split('\n').at(-1)
      throw new Incompatible(
        `hive.metastore.disallow.incompatible.col.type.changes on the server forbids the new type of ${columns}`,
      )
    }
  }

  dropTable(database: string, name: string): Promise<unknown> {
    return this.client.call('drop_table', [...texts(database, name), KEEP_FILES])
  }

  async getPartitions(database: string, table: string): Promise<Partition[]> {
    const { client } = this
    const names = await client.call<string[]>(
      'get_partition_names',
      [...texts(database, table), ['i16', -1]],
      ['string'],
    )
    const partitions: Partition[] = []
    for (const batch of batchesOf(names, READ_BATCH)) {
      const args: [Shape, unknown][] = [...texts(database, table), [['string'], batch]]
      partitions.push(...(await client.call<Partition[]>('get_partitions_by_names', args, [PARTITION])))
    }
    return partitions
  }

  async createPartitions(database: string, table: string, partitions: Partition[]): Promise<void> {
    const placed = partitions.map((partition) => ({ Parameters: {}, ...partition, database, table }))
    for (const batch of batchesOf(placed, this.batchSize))
      await this.client.call('add_partitions', [[[PARTITION], batch]])
  }

  async updatePartitions(database: string, table: string, partitions: Partition[]): Promise<void> {
    for (const batch of batchesOf(partitions, this.batchSize))
      await this.client.call('alter_partitions', [...texts(database, table), [[PARTITION], batch]])
  }

  async dropPartitions(database: string, table: string, partitions: Partition[]): Promise<void> {
    for (const { Values } of partitions)
      await this.client
        .call('drop_partition', [...texts(database, table), [['string'], Values], KEEP_FILES])
        .catch(ignore(1))
  }

  close(): void {
    this.client.close()
  }
}
