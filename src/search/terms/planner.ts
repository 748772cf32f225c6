import type { Deadline } from '../deadline.js'
import type { Rejected } from '../filter/evaluate.js'
import { listMatches } from '../rank/matches.js'
import type { PhraseTerm } from '../rank/phrase.js'
import type { PhraseScorer, SegmentPlan } from '../rank/plan.js'
import type { Positions } from '../rank/positions.js'
import type { Norms, ScoredList } from '../rank/scored-list.js'
import type { IndexSnapshot, LiveSegment } from '../view/index-snapshot.js'
import { type Weight, wholeWeight } from './weights.js'

/** Binds weights to one segment. A phrase or group that is not simply required becomes a list of its matches. */
export class Planner {
  readonly live: LiveSegment

  constructor(
    snapshot: IndexSnapshot,
    /** Among the snapshot's segments. */
    readonly segment: number,
    private readonly rejected: Rejected | undefined,
    private readonly deadline: Deadline | undefined,
  ) {
    this.live = snapshot.segments[segment]
  }

  /** Undefined if nothing in the segment can match. */
  plan(weights: Weight[]): SegmentPlan | undefined {
    let positive = 0
    for (const weight of weights) {
      if (weight.occur !== 'not') positive++
      if (weight.occur === 'must' && !this.hasWords(weight)) return undefined
    }
    // Whatever has a list in the segment has had its norms read.
    if (!this.live.loadedNorms) return undefined
    const plan = this.emptyPlan()
    for (const weight of weights) {
      // The only thing that a query asks for is as good as required, which spares listing all matches of a phrase.
      const isRequired = weight.occur === 'must' || (weight.occur === 'should' && positive === 1)
      if (isRequired && weight.query.kind === 'phrase' && this.hasWords(weight)) {
        plan.phrases.push(this.phrase(weight, weight.weight))
        continue
      }
      const list = this.list(weight)
      if (!list && isRequired) return undefined
      if (list && weight.occur === 'not') plan.excluded.push(list.docs)
      else if (list) plan.scorers.push({ list, weight: weight.weight, isRequired })
    }
    return plan.scorers.length + plan.phrases.length > 0 ? plan : undefined
  }

  /** Matches every document that the filter lets through. The segment's norms must have been read. */
  emptyPlan(): SegmentPlan {
    const { live, rejected } = this
    return {
      phrases: [],
      scorers: [],
      excluded: [],
      rejected,
      norms: live.loadedNorms as Norms,
      documents: live.segment.info.documents,
      deadline: this.deadline,
    }
  }

  /** Undefined if it has no match. */
  list(weight: Weight): ScoredList | undefined {
    if (!this.hasWords(weight)) return undefined
    if (weight.query.kind === 'phrase')
      return listMatches({ ...this.emptyPlan(), phrases: [this.phrase(weight, 1)] }, 1)
    if (weight.query.kind !== 'group') return weight.terms[0].lists[this.segment]
    const plan = this.plan(weight.children)
    return plan && listMatches(plan, wholeWeight(weight.children))
  }

  private hasWords({ terms }: Weight): boolean {
    for (const { lists } of terms) if (!lists[this.segment]?.liveCount) return false
    return true
  }

  private phrase({ terms, query }: Weight, weight: number): PhraseScorer {
    const { segment } = this
    const words = terms.map(
      ({ lists, rows }, offset): PhraseTerm => ({
        list: lists[segment] as ScoredList,
        positions: rows[segment]?.positions as Positions,
        offset,
      }),
    )
    const { slop, field } = query as typeof query & { kind: 'phrase' }
    return { terms: words.sort((a, b) => a.list.docs.count - b.list.docs.count), slop, field, weight }
  }
}
