// LAKESEARCH_API_KEY=... node examples/web/server.js SERVICE_URL
// A site whose page searches the service directly. The key stays here; the page gets a token.
import { readFile } from 'node:fs/promises'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { createToken } from 'lakesearch/api'

const serviceUrl = process.argv[2]
const app = new Hono()

// A real site would take the filter from its signed-in user.
app.get('/token', async (c) => {
  const { token } = await createToken(process.env.LAKESEARCH_API_KEY, {
    filter: 'category = :category',
    params: { category: 'space' },
  })
  return c.json({ serviceUrl, token }, 200, { 'Cache-Control': 'no-store' })
})

const file = (url, type) => async (c) => c.body(await readFile(url), 200, { 'Content-Type': `${type}; charset=utf-8` })
app.get('/', file(new URL('index.html', import.meta.url), 'text/html'))
app.get('/page.js', file(new URL('page.js', import.meta.url), 'text/javascript'))
// The client's files as they were installed. A bundler would do instead.
const installed = new URL('dist/src/', import.meta.resolve('lakesearch/package.json'))
for (const name of ['client/index.js', 'client/connection.js', 'client/json.js', 'errors.js'])
  app.get(`/lakesearch/${name}`, file(new URL(name, installed), 'text/javascript'))

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(`Listening on http://127.0.0.1:${port}`),
)
