import { button, type Child, h } from './dom.js'
import { icon } from './icons.js'
import { ServiceError } from './service.js'

const HEADINGS: Record<string, string> = {
  unreachable: 'The service cannot be reached',
  unauthorized: 'This service needs a key',
  forbidden: 'That is not allowed',
  not_found: 'Not found',
  no_index: 'Not found',
  overloaded: 'The service is busy',
  timeout: 'That search took too long',
  usage: 'That search cannot be run',
}

export const emptyState = (heading: string, advice: string, ...actions: Child[]): HTMLElement =>
  h(
    'div',
    { class: 'message' },
    h('span', { class: 'emblem' }, icon('search')),
    h('h2', {}, heading),
    h('p', {}, advice),
    h('div', { class: 'actions' }, actions),
  )

export const errorState = (error: unknown, retry: () => unknown, ...actions: Child[]): HTMLElement =>
  h(
    'div',
    { class: 'message failure', role: 'alert' },
    h('span', { class: 'emblem' }, icon('warning')),
    h('h2', {}, (error instanceof ServiceError && HEADINGS[error.code]) || 'Something went wrong'),
    h('p', {}, error instanceof Error ? error.message : String(error)),
    h('div', { class: 'actions' }, button('Try again', retry, 'button primary'), actions),
  )
