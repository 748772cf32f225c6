import { emptyBits, hasBit } from '../../bytes/packed.js'
import { sum } from '../../collections.js'
import type { DocValues } from '../../segment/doc-values.js'
import type { Segment } from '../../segment/read/reader.js'
import type { Deadline } from '../deadline.js'
import type { Filter } from './bind.js'

/** Testing one document alone costs about as much as this many in a sweep. */
const PROBE_COST = 6

/** A filter on one segment's ordinals. A test has a 1 in `marks` for each ordinal that it looks for. */
type Node = { kind: 'and' | 'or'; parts: Node[] } | Test
type Test = { kind: 'test'; values: DocValues; marks: Uint8Array; isNegated: boolean }

/** The documents of a segment that a filter rejects. They are tested one by one until a sweep of all would have been cheaper. */
export class Rejected {
  private swept: Int32Array | undefined
  private probes = 0

  private constructor(
    private root: Node | undefined,
    private readonly documents: number,
    private readonly onSweep?: (rejected: Rejected) => void,
  ) {}

  static async bind(
    filter: Filter,
    segment: Segment,
    deadline: Deadline | undefined,
    onSweep: (rejected: Rejected) => void,
  ): Promise<Rejected> {
    const { documents } = segment.info
    const bind = async (part: Filter): Promise<Node> => {
      deadline?.check()
      if (part.kind !== 'test') {
        const parts: Node[] = []
        for (const inner of part.parts) parts.push(await bind(inner))
        return parts.length === 1 ? parts[0] : { kind: part.kind, parts }
      }
      const values = await segment.columns[part.column.number]()
      const marks = new Uint8Array(values.texts.length + 1)
      part.mark(values, marks, deadline)
      // Under a negation a null must still fail, so before it, it counts as passing.
      if (part.isNegated) marks[0] = 1
      return { kind: 'test', values, marks, isNegated: part.isNegated }
    }
    return new Rejected(await bind(filter), documents, onSweep)
  }

  static of(bits: Int32Array): Rejected {
    return Object.assign(new Rejected(undefined, 0), { swept: bits })
  }

  get bytes(): number {
    return 400 + (this.root ? bytesOf(this.root) : (this.swept?.byteLength ?? 0))
  }

  /** A bit for each document. */
  bits(deadline?: Deadline): Int32Array {
    if (this.swept) return this.swept
    this.swept = sweep(this.root as Node, this.documents, deadline)
    this.root = undefined
    this.onSweep?.(this)
    return this.swept
  }

  /** Call before `count` calls of `has`. Returns the bits if it is better to use those. */
  probed(count: number, deadline?: Deadline): Int32Array | undefined {
    this.probes += count
    return this.probes * PROBE_COST > this.documents ? this.bits(deadline) : this.swept
  }

  has(doc: number): boolean {
    return this.root ? !passes(this.root, doc) : hasBit(this.swept as Int32Array, doc)
  }
}

const bytesOf = (node: Node): number => 100 + (node.kind === 'test' ? node.marks.length : sum(node.parts, bytesOf))

function passes(node: Node, doc: number): boolean {
  if (node.kind === 'test') return (marked(node.values, node.marks, doc) === 1) !== node.isNegated
  for (const part of node.parts) if (passes(part, doc) === (node.kind === 'or')) return node.kind === 'or'
  return node.kind === 'and'
}

function marked({ ordinals, starts }: DocValues, marks: Uint8Array, doc: number): number {
  if (!starts) return marks[ordinals[doc]]
  let found = 0
  for (let i = starts[doc]; i < starts[doc + 1]; i++) found |= marks[ordinals[i]]
  return found
}

function sweep(node: Node, documents: number, deadline: Deadline | undefined): Int32Array {
  deadline?.check()
  if (node.kind === 'test') return failing(node, documents)
  const bits = emptyBits(documents).fill(node.kind === 'and' ? 0 : -1)
  for (const part of node.parts) {
    const other = sweep(part, documents, deadline)
    if (node.kind === 'and') for (let i = 0; i < bits.length; i++) bits[i] |= other[i]
    else for (let i = 0; i < bits.length; i++) bits[i] &= other[i]
  }
  return bits
}

function failing({ values, marks, isNegated }: Test, documents: number): Int32Array {
  const bits = emptyBits(documents)
  for (let word = 0, doc = 0; word < bits.length; word++) {
    let passing = 0
    for (const end = Math.min(documents, doc + 32); doc < end; doc++) passing |= marked(values, marks, doc) << doc
    bits[word] = isNegated ? passing : ~passing
  }
  return bits
}
