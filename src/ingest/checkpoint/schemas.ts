// The versions of a stream's schema, as `_schemas/0`, `_schemas/1`... under `cloudFiles.schemaLocation`.
import { ignoring, LakesearchError } from '../../errors.js'
import { fieldsFromAvro, fieldsToAvro } from '../../formats/avro/schema.js'
import type { Field } from '../../formats/types.js'
import type { Storage } from '../../storage/storage.js'

const FOLDER = '_schemas'

export class SchemaLog {
  fields: Field[] = []
  private version = -1
  private text = ''

  constructor(private readonly storage: Storage) {}

  async load(): Promise<void> {
    const versions = (await this.storage.list(FOLDER)).filter(({ name }) => /^\d+$/.test(name))
    this.version = Math.max(-1, ...versions.map(({ name }) => Number(name)))
    if (this.version < 0) return
    const path = `${FOLDER}/${this.version}`
    this.text = String(await this.storage.read(path))
    try {
      this.fields = fieldsFromAvro(this.text)
    } catch (cause) {
      throw new LakesearchError(
        'conflict',
        `${this.storage.location}/${path} is not an Avro schema, so it is damaged or another engine's. Give lakesearch a cloudFiles.schemaLocation of its own.`,
        { cause },
      )
    }
  }

  async save(fields: Field[]): Promise<void> {
    const text = `${fieldsToAvro(fields, 'source', 'lakesearch')}\n`
    if (text === this.text) return
    // If another loader has taken the number, the next batch saves what is still missing.
    await this.storage.put(`${FOLDER}/${this.version + 1}`, text, { ifAbsent: true }).catch(ignoring('conflict'))
    await this.load()
  }
}
