// A panel of dots for each column of a table, on a log scale, as SVG. Bars would need a zero, which that scale lacks.
const ACROSS = 3
const [MARGIN, NAME_WIDTH, PANEL_WIDTH, PLOT_WIDTH, ROW_HEIGHT] = [16, 92, 256, 176, 20]
/** The room above and below a panel's rows. */
const [HEAD, FOOT] = [26, 36]

// It has a background of its own, since a page's theme need not be the system's.
const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --grid: #d1d9e0; --mark: #0969da }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --grid: #3d444d; --mark: #58a6ff }
  }
  rect { fill: var(--paper) }
  line { stroke: var(--grid) }
  circle { fill: var(--faint) }
  text { font: 12px system-ui, sans-serif; fill: var(--ink); dominant-baseline: central }
  .value { paint-order: stroke; stroke: var(--paper); stroke-width: 4px }
  .title { font-size: 13px; font-weight: 600 }
  .note, .tick { font-size: 11px; fill: var(--faint) }
  .tick { text-anchor: middle }
  .marked { fill: var(--mark); font-weight: 600 }`

const text = (x, y, style, content) => `<text x="${x}" y="${y}" class="${style}">${content}</text>`
const rowY = (row) => HEAD + (row + 0.5) * ROW_HEIGHT
const tickLabel = (power) => (10 ** power).toLocaleString('en', { notation: 'compact' })

function panel({ title, values, labels }, styles) {
  const powers = values.filter((value) => value !== null).map(Math.log10)
  const least = Math.floor(Math.min(...powers))
  const most = Math.floor(Math.max(...powers)) + 1
  const xOf = (power) => Math.round((PLOT_WIDTH * (power - least)) / (most - least))
  const bottom = HEAD + values.length * ROW_HEIGHT
  const parts = [text(0, 10, 'title', title)]
  for (let power = least; power <= most; power++) {
    const x = xOf(power)
    parts.push(
      `<line x1="${x}" x2="${x}" y1="${HEAD}" y2="${bottom}"/>`,
      text(x, bottom + 10, 'tick', tickLabel(power)),
    )
  }
  for (const [row, value] of values.entries()) {
    const y = rowY(row)
    if (value === null) {
      parts.push(text(8, y, 'value note', labels[row]))
      continue
    }
    const x = xOf(Math.log10(value))
    parts.push(`<circle cx="${x}" cy="${y}" r="4.5" class="${styles[row]}"/>`)
    parts.push(text(x + 9, y, `value ${styles[row]}`, labels[row]))
  }
  return parts
}

/** Each of `columns` has a `title`, and `values` and their `labels` in the order of `names`. The name `marked` stands out, win or lose. */
export function chart({ names, marked, columns, caption }) {
  const styles = names.map((name) => (name === marked ? 'marked' : 'peer'))
  const panelHeight = HEAD + names.length * ROW_HEIGHT + FOOT
  const width = MARGIN + NAME_WIDTH + ACROSS * PANEL_WIDTH
  const height = 2 * MARGIN + Math.ceil(columns.length / ACROSS) * panelHeight + 8
  const groups = columns.map((column, number) => {
    const parts = panel(column, styles)
    if (number % ACROSS === 0) parts.push(...names.map((name, row) => text(-NAME_WIDTH, rowY(row), styles[row], name)))
    const x = MARGIN + NAME_WIDTH + (number % ACROSS) * PANEL_WIDTH
    const y = MARGIN + Math.floor(number / ACROSS) * panelHeight
    return `<g transform="translate(${x} ${y})">\n${parts.join('\n')}\n</g>`
  })
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>${marked} beside other search engines</title>
<style>${STYLE}
</style>
<rect width="${width}" height="${height}" rx="6"/>
${groups.join('\n')}
${text(MARGIN, height - MARGIN - 4, 'note', `Log scales; further left is better. ${caption}`)}
</svg>
`
}
