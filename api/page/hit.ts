import type { Hit } from '../../src/search/types.js'
import { facetColumns, isCounted, textAt, titleOf, valuesAt } from './columns.js'
import { type Child, h } from './dom.js'
import { explanation } from './explanation.js'
import { shortened, textOf } from './format.js'
import { excerpt, markedWithin, snippetsOf } from './highlight.js'
import type { Index } from './service.js'
import { link, toggled } from './state.js'

const MAX_TAGS = 8

export const hitKey = (id: string, partition?: string | null): string => `hit ${partition ?? ''} ${id}`

/** The fields that matched, or else the start of the longest. Fields that are shown as tags are not repeated. */
function summary(index: Index, hit: Hit, titleField?: string): Child {
  const tagged = index.filterable.map(({ name }) => name)
  const fields = index.fields
    .filter(({ name }) => name !== titleField)
    .map(({ name }) => ({ name, text: textAt(hit.document, name), snippets: snippetsOf(hit, name) }))
    .filter(({ name, text }) => text && (!tagged.includes(name) || text.length > 120))
    .sort((a, b) => b.text.length - a.text.length)
  return fields.map(({ name, text, snippets }, rank) => {
    if (rank > 0 && snippets.length === 0) return null
    const shown = snippets.length > 0 ? excerpt(text, snippets) : shortened(text, 220)
    return h('p', { dir: 'auto' }, rank > 0 && h('span', { class: 'muted' }, `${name}: `), shown)
  })
}

function tags(index: Index, hit: Hit, titleField?: string): Child {
  const columns = facetColumns(index).filter(({ name }) => name !== titleField)
  const all = columns.flatMap((column) => {
    const { name, type } = column
    return valuesAt(hit.document, name).map((value) => {
      const text = textOf(value)
      const label = [type !== 'string' && `${name} `, markedWithin(shortened(text, 40), snippetsOf(hit, name))]
      // The same filters are in the side panel, so these need not be stops for the Tab key.
      return isCounted(column)
        ? link(toggled(`is.${name}`, text), { class: 'tag', title: `Filter by ${name}`, tabindex: '-1' }, label)
        : h('span', { class: 'tag' }, label)
    })
  })
  return all.slice(0, MAX_TAGS)
}

export function hitView(index: Index, hit: Hit): HTMLElement {
  const { id, partition } = hit
  const { field, text } = titleOf(index, hit)
  const isPartitionTagged = index.filterable.some(({ name }) => partition === `${name}=${textAt(hit.document, name)}`)
  const title = markedWithin(shortened(text, 200), field ? snippetsOf(hit, field) : [])
  return h(
    'li',
    { class: 'hit' },
    h(
      'h2',
      { dir: 'auto' },
      link({ doc: id, partition: partition ?? null }, { 'data-key': hitKey(id, partition) }, title),
    ),
    summary(index, hit, field),
    h(
      'div',
      { class: 'about' },
      !isPartitionTagged && partition && h('span', { class: 'partition' }, partition),
      tags(index, hit, field),
      !!hit.explanation?.length && explanation(hit.score, hit.explanation),
    ),
  )
}
