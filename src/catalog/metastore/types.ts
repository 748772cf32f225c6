// What a Hive metastore and Glue both hold, under Glue's names. An entry that was read also carries fields that are not named here.

export interface Column {
  Name: string
  Type: string
}

export interface Descriptor {
  Columns?: Column[]
  Location?: string
  InputFormat?: string
  OutputFormat?: string
  SerdeInfo?: { SerializationLibrary?: string; Parameters?: Record<string, string> }
}

export interface Table {
  Name: string
  TableType?: string
  StorageDescriptor?: Descriptor
  PartitionKeys?: Column[]
  Parameters?: Record<string, string>
  ViewOriginalText?: string
  ViewExpandedText?: string
}

export interface Partition {
  Values: string[]
  StorageDescriptor?: Descriptor
}

/** Dropping a table or partition never deletes a file. Partitions come in any number; each catalog makes its own batches. */
export interface Metastore {
  readonly kind: 'hive' | 'glue'
  hasDatabase(database: string): Promise<boolean>
  createDatabase(database: string): Promise<unknown>
  getTable(database: string, name: string): Promise<Table | undefined>
  createTable(database: string, table: Table): Promise<unknown>
  /** Throws `Incompatible` if the catalog does not let the columns change in this way. */
  updateTable(database: string, table: Table, hasNewColumns: boolean): Promise<unknown>
  dropTable(database: string, name: string): Promise<unknown>
  getPartitions(database: string, name: string): Promise<Partition[]>
  createPartitions(database: string, name: string, partitions: Partition[]): Promise<void>
  updatePartitions(database: string, name: string, partitions: Partition[]): Promise<void>
  dropPartitions(database: string, name: string, partitions: Partition[]): Promise<void>
  /** Each index is a list of partition keys. */
  partitionIndexes?: {
    list(database: string, name: string): Promise<string[][]>
    create(database: string, name: string, keys: string[]): Promise<unknown>
  }
  close(): void
}

export class Incompatible extends Error {}
