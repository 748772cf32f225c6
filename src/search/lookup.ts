// Finds a document by its id. Within a partition, a segment's ordinals are in the order of their ids.
import { hasBit } from '../bytes/packed.js'
import { LakesearchError } from '../errors.js'
import type { RejectedIn } from './filter/rejected.js'
import { toHit } from './results/page.js'
import type { DocumentOptions, DocumentResult } from './types.js'
import type { View } from './view/follower.js'

export async function findDocument(
  { snapshot, join }: View,
  id: string,
  options: DocumentOptions,
  rejectedIn: RejectedIn | undefined,
): Promise<DocumentResult | null> {
  const { documents } = join.source
  const fields = join.select(options.fields ?? undefined)
  const found = []
  for (const [number, { segment, norms }] of snapshot.segments.entries()) {
    const { paths, starts } = await segment.partitions()
    for (const [i, path] of paths.entries()) {
      if (path !== (options.partition ?? path)) continue
      const ordinal = await segment.ids.ordinalOf(id, starts[i], starts[i + 1] ?? segment.info.documents)
      if (ordinal < 0) continue
      const { deletions } = await norms()
      if ((deletions && hasBit(deletions.bits, ordinal)) || (await rejectedIn?.(number))?.has(ordinal)) continue
      found.push(await documents.load(segment, ordinal))
    }
  }
  if (found.length > 1) {
    const examples = found.slice(0, 5).map(({ partition }) => partition)
    throw new LakesearchError(
      'usage',
      `Several partitions have that id. Give "partition", such as ${examples.join(' or ')}.`,
    )
  }
  const [document] = await join.read(found, fields)
  if (!document) return null
  const { score: _, ...rest } = toHit(document, 0, fields, join.isPartitioned)
  return { ...rest, asOf: snapshot.manifest.checkpoint.instant }
}
