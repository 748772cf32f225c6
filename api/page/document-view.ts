import type { Hit } from '../../src/search/types.js'
import { titleOf } from './columns.js'
import { type Child, fill, focusKey, h } from './dom.js'
import { shortened, textOf } from './format.js'
import { markedWithin, snippetsOf } from './highlight.js'
import { hitKey } from './hit.js'
import { icon } from './icons.js'
import { errorState } from './messages.js'
import { call, type Index, latestOnly } from './service.js'
import { current, go } from './state.js'

type Found = Pick<Hit, 'id' | 'partition' | 'document' | 'highlights'>

function columns(found: Found): Child {
  return Object.entries(found.document).map(([name, value]) => {
    const text = (item: unknown) => markedWithin(textOf(item), snippetsOf(found, name))
    const shown = Array.isArray(value) ? value.map((item) => h('span', { class: 'tag' }, text(item))) : text(value)
    return [h('dt', {}, name), h('dd', { dir: 'auto' }, value === null ? h('i', { class: 'muted' }, 'null') : shown)]
  })
}

/** A panel over the results for the document that the URL names. `hits` spare it a request, and bring their highlights. */
export function createDocumentView(index: Index): { element: HTMLElement; show(hits?: Hit[]): Promise<void> } {
  const nextSignal = latestOnly()
  const leave = () => go({ doc: null, partition: null })
  const heading = h('h2', { id: 'document-title', dir: 'auto' })
  const body = h('div')
  const close = h('button', { class: 'round', 'aria-label': 'Close', click: leave }, icon('close'))
  const element = h(
    'dialog',
    {
      class: 'drawer',
      'aria-labelledby': heading.id,
      cancel: leave,
      // Only the backdrop belongs to the dialog itself.
      mousedown: (event: Event) => event.target === event.currentTarget && leave(),
    },
    h('article', {}, h('header', {}, heading, close), body),
  )
  let openKey = ''

  async function show(hits: Hit[] = []): Promise<void> {
    const signal = nextSignal()
    const [id, partition] = [current().get('doc'), current().get('partition')]
    if (id === null) {
      if (!element.open) return
      element.close()
      return focusKey(openKey)
    }
    openKey = hitKey(id, partition)
    if (!element.open) {
      fill(heading, id)
      fill(body)
      element.showModal()
    }
    const query = new URLSearchParams({ index: index.name, ...(partition !== null && { partition }) })
    try {
      const found =
        hits.find((hit) => hitKey(hit.id, hit.partition) === openKey) ??
        (await call<Found>(`documents/${encodeURIComponent(id)}?${query}`, signal))
      fill(heading, shortened(titleOf(index, found).text, 200))
      fill(
        body,
        h('p', { class: 'partition' }, found.partition && `${found.partition} / `, id),
        h('dl', {}, columns(found)),
      )
    } catch (error) {
      if (!signal.aborted)
        fill(
          body,
          errorState(error, () => show()),
        )
    }
  }
  return { element, show }
}
