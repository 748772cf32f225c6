import { describeQuery } from '../query/types.js'
import type { Norms, ScoredList } from '../rank/scored-list.js'
import type { Planner } from '../terms/planner.js'
import type { Weight } from '../terms/weights.js'
import type { Explanation } from '../types.js'
import type { IndexSnapshot } from '../view/index-snapshot.js'

/** Says, for the hits of one segment, what each clause added to their scores. */
export class Explainer {
  private readonly lists = new Map<Weight, ScoredList | undefined>()

  constructor(
    private readonly snapshot: IndexSnapshot,
    private readonly planner: Planner,
    /** Counts are over all documents, even those that a scope hides. */
    private readonly showsCounts: boolean,
  ) {}

  /** The clauses that a document matches, the weightiest first. `boost` is that of the groups around them. */
  explain(weights: Weight[], doc: number, boost = 1): Explanation[] {
    const parts = weights.flatMap((weight): Explanation[] => {
      if (weight.occur === 'not') return []
      if (!this.lists.has(weight)) this.lists.set(weight, this.planner.list(weight))
      const list = this.lists.get(weight)
      const posting = list?.docs.indexOf(doc) ?? -1
      if (!list || posting < 0) return []
      const impact = list.impactAt(posting, doc)
      const clause = describeQuery(weight.query, this.snapshot.manifest.settings.fields)
      const own = { clause, score: boost * weight.weight * impact, boost: boost * weight.boost }
      if (weight.query.kind === 'group') return [{ ...own, parts: this.explain(weight.children, doc, own.boost) }]
      const documents = weight.query.kind === 'phrase' || !this.showsCounts ? undefined : weight.terms[0].frequency
      return [{ ...own, idf: weight.weight / weight.boost, impact, documents, fields: this.fieldsOf(weight, doc) }]
    })
    return parts.sort((a, b) => b.score - a.score)
  }

  private fieldsOf({ terms, query }: Weight, doc: number): Explanation['fields'] {
    const row = query.kind === 'word' ? terms[0].rows[this.planner.segment] : undefined
    const { lengths, means } = this.planner.live.loadedNorms as Norms
    const { fields } = this.snapshot.manifest.settings
    return fields.map(({ name, boost }, field) => ({
      field: name,
      boost,
      ...(row && { frequency: row.postings.frequency(row.docs.indexOf(doc), field) }),
      length: lengths.at(doc * fields.length + field),
      meanLength: means[field],
    }))
  }
}
