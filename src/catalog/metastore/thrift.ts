// Calls over Thrift's binary protocol, described by shapes instead of generated code.
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import type Thrift from 'thrift'
import { loadOptional } from '../../optional.js'

const CONNECT_MS = 10_000
const REPLY_MS = 5 * 60_000

const TYPE = { stop: 0, bool: 2, i16: 6, string: 11, struct: 12, map: 13, list: 15 }
const [CALL, EXCEPTION] = [1, 3]

/** A struct's shape gives each field's name its id and shape. A map is from strings to strings. */
export type Shape = 'string' | 'bool' | 'i16' | 'map' | [Shape] | Struct
export interface Struct {
  [name: string]: [id: number, shape: Shape]
}

/** Holds the fields of a struct that its shape does not name, as bytes, so that writing it back loses nothing. */
const OTHERS = Symbol('other fields')
type Fields = Record<string, unknown> & { [OTHERS]?: { id: number; type: number; bytes: Buffer }[] }

/** What the types of the `thrift` package leave out. */
type Transport = Thrift.TBufferedTransport & { inBuf: Buffer; readCursor: number }

export class RemoteError extends Error {
  constructor(
    /** The field of the reply that held it, which tells its class; 0 for an error of the protocol. */
    readonly field: number,
    message: string,
  ) {
    super(message)
  }
}

const FAILURE: Struct = { message: [1, 'string'] }
/** A reply has its result in field 0, or else one of the call's declared exceptions in one of these. */
const FAILURE_IDS = [1, 2, 3, 4]
const FAILURES: Struct = Object.fromEntries(FAILURE_IDS.map((id) => [id, [id, FAILURE]]))

export class ThriftClient {
  private readonly chunks: AsyncIterator<Buffer>

  private constructor(
    private readonly thrift: typeof Thrift,
    private readonly socket: Socket,
  ) {
    this.chunks = socket[Symbol.asyncIterator]()
  }

  static async connect(host: string, port: number): Promise<ThriftClient> {
    const thrift = (await loadOptional('thrift', 'Hive sync', () => import('thrift'))).default
    const socket = connect({ host, port, timeout: CONNECT_MS, noDelay: true })
    socket.on('timeout', () => socket.destroy(new Error(`${host}:${port} does not answer`)))
    // A call meets the error when it reads.
    socket.on('error', () => {})
    await once(socket, 'connect')
    return new ThriftClient(thrift, socket.setTimeout(REPLY_MS))
  }

  /** One call at a time. The arguments are numbered from 1. */
  async call<T>(method: string, args: [Shape, unknown][], returns: Shape = {}): Promise<T> {
    const { TBinaryProtocol, TBufferedTransport } = this.thrift
    const transport = new TBufferedTransport(undefined, (message) => this.socket.write(message as Buffer))
    const output = new TBinaryProtocol(transport)
    output.writeMessageBegin(method, CALL, 0)
    const shape: Struct = Object.fromEntries(args.map(([shape], i) => [i, [i + 1, shape]]))
    write(output, shape, { ...args.map(([, value]) => value) })
    output.flush()

    let reply: Fields | undefined
    const receive = TBufferedTransport.receiver((received) => {
      try {
        const input = new TBinaryProtocol(received)
        const isFailure = input.readMessageBegin().mtype === EXCEPTION
        reply = read(input, isFailure ? FAILURE : { result: [0, returns], ...FAILURES }) as Fields
        if (isFailure) throw new RemoteError(0, String(reply.message))
      } catch (error) {
        if ((error as Error).name !== 'InputBufferUnderrunError') throw error
        received.rollbackPosition()
      }
    }, 0)
    while (!reply) {
      const { value, done } = await this.chunks.next()
      if (done) throw new Error('The server closed the connection, as one that needs Kerberos or TLS does')
      receive(value)
    }
    for (const id of FAILURE_IDS) if (reply[id]) throw new RemoteError(id, String((reply[id] as Fields).message))
    return reply.result as T
  }

  close(): void {
    this.socket.destroy()
  }
}

const typeOf = (shape: Shape): number =>
  typeof shape === 'string' ? TYPE[shape] : Array.isArray(shape) ? TYPE.list : TYPE.struct

function write(output: Thrift.TBinaryProtocol, shape: Shape, value: unknown): void {
  if (shape === 'string') output.writeString(value as string)
  else if (shape === 'bool') output.writeBool(value as boolean)
  else if (shape === 'i16') output.writeI16(value as number)
  else if (shape === 'map') {
    const entries = Object.entries(value as Record<string, string>)
    output.writeMapBegin(TYPE.string, TYPE.string, entries.length)
    for (const text of entries.flat()) output.writeString(text)
  } else if (Array.isArray(shape)) {
    output.writeListBegin(typeOf(shape[0]), (value as unknown[]).length)
    for (const item of value as unknown[]) write(output, shape[0], item)
  } else {
    const fields = value as Fields
    for (const [name, [id, inner]] of Object.entries(shape)) {
      if (fields[name] === undefined) continue
      output.writeFieldBegin(name, typeOf(inner), id)
      write(output, inner, fields[name])
    }
    for (const { id, type, bytes } of fields[OTHERS] ?? []) {
      output.writeFieldBegin('', type, id)
      output.getTransport().write(bytes)
    }
    output.writeFieldStop()
  }
}

function read(input: Thrift.TBinaryProtocol, shape: Shape): unknown {
  if (shape === 'string') return input.readString()
  if (shape === 'bool') return input.readBool()
  if (shape === 'i16') return input.readI16()
  if (shape === 'map') {
    const { size } = input.readMapBegin()
    return Object.fromEntries(Array.from({ length: size }, () => [input.readString(), input.readString()]))
  }
  if (Array.isArray(shape)) return Array.from({ length: input.readListBegin().size }, () => read(input, shape[0]))
  const fields: Fields = {}
  const transport = input.getTransport() as Transport
  for (let next = input.readFieldBegin(); next.ftype !== TYPE.stop; next = input.readFieldBegin()) {
    const { fid: id, ftype: type } = next
    const name = Object.keys(shape).find((name) => shape[name][0] === id && typeOf(shape[name][1]) === type)
    if (name !== undefined) fields[name] = read(input, shape[name][1])
    else {
      const start = transport.readCursor
      input.skip(type)
      fields[OTHERS] ??= []
      fields[OTHERS].push({ id, type, bytes: transport.inBuf.subarray(start, transport.readCursor) })
    }
  }
  return fields
}
