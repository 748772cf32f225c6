// Ranks and counts the documents that have all of some words and phrases. The shortest list proposes candidates, the others sift them.
import {
  addScores,
  CAPACITY,
  collect,
  docs,
  dropUnwanted,
  keepMembers,
  Proposer,
  scores,
  takeMembers,
} from './candidates.js'
import { phraseImpact } from './phrase.js'
import { remainingBounds, type SegmentPlan, SLACK } from './plan.js'
import type { ScoredList } from './scored-list.js'
import type { TopDocs } from './top-docs.js'

/** Returns the number of matches, which is exact only if `counts`. */
export function rankConjunction(plan: SegmentPlan, top: TopDocs, counts: boolean): number {
  const { phrases, scorers } = plan
  const rest = remainingBounds(scorers)
  const lists = requiredLists(plan)
  const lead = lists[0]

  // A phrase's impact is at most that of any of its words, so the lead's impact bounds its own phrases too.
  let leadWeight = 0
  let others = 0
  for (const { list, weight } of scorers) {
    if (list === lead) leadWeight += weight
    else others += weight * list.best * SLACK
  }
  for (const { terms, weight } of phrases) {
    if (terms.some(({ list }) => list === lead)) leadWeight += weight
    else others += weight * terms[0].list.best * SLACK
  }

  let total = 0
  // Until the lead's impacts are at hand, sifting a posting is cheaper than scoring it.
  const proposer = counts || !lead.passedOver() ? undefined : new Proposer(lead)
  for (let start = 0; proposer ? !proposer.isDone : start < lead.docs.count; start += CAPACITY) {
    const bar = top.bar / SLACK
    let size = sift(plan, lists, proposer?.nextMembers((bar - others) / leadWeight) ?? takeMembers(lead.docs, start))
    total += size
    for (let i = 0; i < scorers.length && size > 0; i++) size = addScores(size, scorers[i], bar - rest[i + 1])
    collect(size, top)
  }
  return total
}

/** The lists that every match is in, shortest first. */
export function requiredLists({ scorers, phrases }: SegmentPlan): ScoredList[] {
  const lists: ScoredList[] = []
  for (const { list, isRequired } of scorers) if (isRequired) lists.push(list)
  for (const { terms } of phrases) for (const { list } of terms) if (!lists.includes(list)) lists.push(list)
  return lists.sort((a, b) => a.docs.count - b.docs.count)
}

/** Of candidates that are in the first list, keeps the matches, with their phrases' scores. */
export function sift(plan: SegmentPlan, lists: ScoredList[], size: number): number {
  for (let i = 1; i < lists.length && size > 0; i++) size = keepMembers(size, lists[i].docs)
  return scorePhrases(dropUnwanted(size, plan), plan)
}

/** Starts the candidates' scores with those of the phrases, and drops the candidates that lack one. */
export function scorePhrases(size: number, { phrases, norms, deadline }: SegmentPlan): number {
  scores.fill(0, 0, size)
  for (const phrase of phrases) {
    let kept = 0
    for (let c = 0; c < size; c++) {
      if ((c & 255) === 255) deadline?.check()
      const impact = phraseImpact(phrase, docs[c], norms)
      docs[kept] = docs[c]
      scores[kept] = scores[c] + phrase.weight * impact
      kept += Number(impact > 0)
    }
    size = kept
  }
  return size
}
