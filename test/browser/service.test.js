import { Hono } from 'hono'
import { expect, test } from 'vitest'
import { createApp } from '../../api/index.js'
import { FOUR, lake, texts } from '../support/lake.js'
import { served, shown, stateOf, visit } from './pages.js'

const apiKey = 'open-sesame-and-let-me-in-please-now'

async function enterKey(page, key) {
  await page.getByLabel('Key or token').fill(key)
  await page.keyboard.press('Enter')
}

test("documents' text stays text, and long integers keep their digits", async () => {
  const markup = `<b id="loud">it's</b> &amp; <i>salt</i>`
  const row = { _id: 'a/<b>?#%', title: markup, text: `😀 ${markup}`, kind: markup, serial: 9007199254740993n }
  const { index } = await lake([row], { fields: 'title,text', filterable: 'kind,serial' })
  const page = await visit(`${await served(createApp(index))}/?q=salt`)
  await shown(page, '.hit h2').toEqual([markup])
  await shown(page, '.hit > p mark').toEqual(['salt'])
  for (const value of [markup, '9007199254740993']) await page.getByTitle(value, { exact: true }).click()
  await page.reload()
  await page.locator('.hit h2 a').click()
  await page.reload()
  await shown(page, 'dialog dd').toEqual(expect.arrayContaining(Object.values(row).map(String)))
  expect(await page.locator('#loud').count()).toBe(0)
})

test('dates, moments and booleans can be filtered', async () => {
  const rows = [1, 2, 3].map((day) => ({
    _id: `d${day}`,
    text: 'x',
    at: new Date(Date.UTC(2024, 0, day, 15)),
    ok: day > 1,
  }))
  const { index } = await lake(rows, { filterable: 'at,ok' })
  const page = await visit(await served(createApp(index)))
  await page.getByLabel('at to').fill('2024-01-02')
  await shown(page, '.hit h2').toEqual(['d1', 'd2'])
  await page.getByTitle('true', { exact: true }).click()
  await shown(page, '.hit h2').toEqual(['d2'])
})

test.each(['/shop/find', '/shop/find/'])(
  'mounted at %s, it searches several indexes and links to its API',
  async (path) => {
    const [meals, drinks] = [await lake(FOUR), await lake(texts('tea', 'black coffee'))]
    const app = new Hono().route('/shop/find', createApp({ meals: meals.index, drinks: drinks.index }))
    const page = await visit(`${await served(app)}${path}?q=coffee`)
    await shown(page, '.hit h2').toEqual(['4'])
    await page.getByLabel('Index').selectOption('drinks')
    await shown(page, '.hit h2').toEqual(['2'])
    await page.getByRole('link', { name: 'API' }).click()
    await page.locator('#search summary').click()
    await page.locator('#search [name=index]').fill('drinks')
    await page.keyboard.press('Enter')
    await shown(page, '#search pre').toEqual([expect.stringContaining('"text": "black coffee"')])
    expect(JSON.parse(await page.locator('#search pre').textContent()).total).toBe(1)
    await page.getByRole('link', { name: 'Search', exact: true }).click()
    await shown(page, '[role=status] b').toEqual(['4 documents'])
  },
)

test('it asks for the key until it is right, and keeps it in the tab alone', async () => {
  const { index } = await lake(FOUR)
  const page = await visit(`${await served(createApp(index, { apiKey }))}/?q=pizza`)
  await enterKey(page, 'wrong')
  await shown(page, 'dialog [role=alert]').toEqual([expect.stringContaining('refused')])
  await page.keyboard.press('Escape')
  await page.getByRole('button', { name: 'Try again' }).click()
  await enterKey(page, apiKey)
  await shown(page, '.hit h2').toEqual(['3'])
  await page.reload()
  await shown(page, '.hit h2').toEqual(['3'])
  expect(stateOf(page)).toEqual({ q: 'pizza' })
  const kept = await page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie])
  expect(kept).toEqual([[apiKey], 0, ''])
})

test("with a token it shows that token's documents, and no segments", async () => {
  const { index } = await lake(
    FOUR.map((row, n) => ({ ...row, n })),
    { filterable: 'n' },
  )
  const app = createApp(index, { apiKey })
  const request = { method: 'POST', headers: { Authorization: `Bearer ${apiKey}` }, body: '{"filter": "n > 1"}' }
  const { token } = await (await app.request('/tokens', request)).json()
  const page = await visit(`${await served(app)}/?q=eat`)
  await enterKey(page, token)
  await shown(page, '.hit h2').toEqual(['3'])
  await page.getByRole('link', { name: 'Status' }).click()
  await shown(page, '.figures dd').toEqual(['2'])
})

test('the status view follows the lag, and draws deletions to scale', async () => {
  const rows = texts(...Array.from({ length: 20 }, (_, i) => `note ${i}`))
  const { index, table, update } = await lake(rows)
  const page = await visit(`${await served(createApp(index))}/?view=status`)
  await shown(page, '.verdict').toEqual(['Up to date'])
  await table.delete(rows.slice(0, 2))
  await index.refresh()
  await shown(page, '.verdict').toEqual(['1 commit to index'])
  await update()
  await shown(page, '.verdict').toEqual(['Up to date'])
  await shown(page, '.segments li').toContainEqual(expect.stringContaining('18 live · 2 deleted'))
  const [part, whole] = await Promise.all(
    ['.segment .deleted', '.segment'].map((it) => page.locator(it).first().boundingBox()),
  )
  expect(part.width / whole.width).toBeCloseTo(0.1)
})

test('a column may be named like a property that every object has', async () => {
  const rows = [{ _id: '1', title: 'Monza', constructor: 'Ferrari' }]
  const { index } = await lake(rows, { fields: 'title,constructor' })
  const page = await visit(`${await served(createApp(index))}/?q=monza`)
  await shown(page, '.hit > p').toEqual(['Ferrari'])
  await page.getByRole('link', { name: 'Monza' }).click()
  await shown(page, 'dialog dd').toContain('Ferrari')
})
