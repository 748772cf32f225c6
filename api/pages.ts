// The search page, the API page and what they load. None of it shows data, so none of it needs the key.
import { hash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { extname } from 'node:path'
import type { Context, Hono } from 'hono'
import { html } from 'hono/html'
import { lazyValue } from '../src/collections.js'
import { OPENAPI } from './openapi.js'

const FOLDER = new URL('page/', import.meta.url)
const TYPES: Record<string, string> = { '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' }
const HEADERS = {
  'Content-Security-Policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-cache',
}

function readAsset(file: string): { text: string; type: string; tag: string } {
  const text = readFileSync(new URL(file, FOLDER), 'utf8')
  return { text, type: `${TYPES[extname(file)]}; charset=utf-8`, tag: `"${hash('sha1', text)}"` }
}

/** A request only ever picks from this list, and never names a path. */
const assets = lazyValue(() => new Map(readdirSync(FOLDER).map((file) => [file, readAsset(file)])))

/** The scripts draw everything. `root` leads from the page's address to the service's. */
const shell = (root: string, title: string, script: string, styles: string[]) => html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<link rel="icon" href="${root}page/logo.svg">
${styles.map((name) => html`<link rel="stylesheet" href="${root}page/${name}.css">`)}
<script type="module" src="${root}page/${script}.js"></script>
</head>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`

function searchPage(c: Context) {
  // At /shop, a relative address would start from / and not from /shop/.
  const last = new URL(c.req.url).pathname.split('/').at(-1)
  const root = last ? `./${last}/` : './'
  return c.html(shell(root, 'lakesearch', 'search', ['base', 'search', 'results', 'status']), 200, HEADERS)
}

export function addPages(app: Hono): void {
  app.get('/', searchPage)
  // Mounted at /shop, Hono makes that route /shop alone. An empty path becomes /shop/, but `get` would turn it into /.
  app.routes.push({ basePath: '/', method: 'GET', path: '', handler: searchPage })
  app.get('/docs', (c) => c.html(shell('./', 'API · lakesearch', 'docs', ['base', 'docs']), 200, HEADERS))
  app.get('/openapi.json', (c) => c.json(OPENAPI))
  app.get('/page/:name', (c, next) => {
    const asset = assets().get(c.req.param('name'))
    if (!asset) return next()
    const headers = { ...HEADERS, 'Content-Type': asset.type, ETag: asset.tag }
    return c.req.header('If-None-Match')?.includes(asset.tag)
      ? c.body(null, 304, headers)
      : c.body(asset.text, 200, headers)
  })
}
