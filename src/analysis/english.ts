// The default language, which is apart from the others so that it loads quickly.
import { eng } from 'stopword'
import { without, words } from './word-lists.js'

export { stem } from 'porter2'

export const stopWords = [
  ...without(eng, 'came come get got like make never now said still take way well'),
  ...words(`no not nor will shall cannot its itself she hers herself myself yourself themselves ours yours theirs whom whose when why
      does doing done having so until upon during any anyone anything whether however therefore thus hence either neither whereas although
      though among within against above below again further once just own few various`),
]
