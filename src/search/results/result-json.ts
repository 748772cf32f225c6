// A result as UTF-8 JSON. Spelling out and encoding the documents costs as much as a small search, so each keeps its JSON in the
// cache. `toJson` of the result is the plain twin.
import { toJson } from '../../formats/json.js'
import type { Field } from '../../formats/types.js'
import type { Hit, SearchResult } from '../types.js'
import type { Document, DocumentCache, DocumentJson } from '../view/document-cache.js'

/** One character for each byte of the UTF-8. Such strings join and become bytes by plain copies. */
const encoded = (json: string): string => Buffer.from(json).toString('latin1')

/** `documents` are those of the hits, and `fields` the columns that they show. */
export function resultJson(result: SearchResult, documents: Document[], fields: Field[], cache: DocumentCache): Buffer {
  const { hits, ...rest } = result
  let text = '{"hits":['
  for (let i = 0; i < hits.length; i++) {
    const { score, highlights, explanation } = hits[i]
    let { json } = documents[i]
    if (!json || !isSame(json.fields, fields)) {
      json = spellOut(hits[i], fields)
      cache.keepJson(documents[i], json)
    }
    const end = highlights || explanation ? `,${encoded(toJson({ highlights, explanation }).slice(1))}` : '}'
    text += `${i > 0 ? ',' : ''}${json.beforeScore}${toJson(score)}${json.afterScore}${end}`
  }
  return Buffer.from(`${text}],${encoded(toJson(rest).slice(1))}`, 'latin1')
}

const isSame = (a: Field[], b: Field[]): boolean =>
  a === b || (a.length === b.length && a.every((field, i) => field === b[i]))

const spellOut = ({ id, partition, document }: Hit, fields: Field[]): DocumentJson => ({
  fields,
  beforeScore: encoded(`${toJson({ id, partition }).slice(0, -1)},"score":`),
  afterScore: encoded(`,"document":${toJson(document)}`),
})
