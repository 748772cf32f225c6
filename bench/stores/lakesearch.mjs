// lakesearch's side of the driver protocol (see ../peers/engines.py), for the top 10 with their documents.
import { openIndex } from 'lakesearch'
import { folder, serve, textLength } from '../peers/node/protocol.mjs'

const index = await openIndex(`${folder}/index`)
await serve(async (_mode, source) => {
  const { hits } = await index.search(source, { limit: 10, fields: ['_id', 'title', 'text'], count: false })
  return [textLength(hits.map((hit) => hit.document)), hits.map((hit) => hit.id)]
})
await index.close()
