import type { Agent } from '../api/define-agent.js';
import type { Bench } from '../core/judge/chain.js';
import { judgeCall, refuseClaim } from '../core/judge/judge-call.js';
import { judgeReply } from '../core/judge/judge-reply.js';
import { judgeResult } from '../core/judge/judge-result.js';
import { fold } from '../core/record/fold.js';
import { BLANK, type CallRecord, callAt, type RunRecord } from '../core/record/record.js';
import type { Fact, HookRecord } from '../format/facts.js';
import type { Moment } from '../history/timeline.js';
import type { SimulatedBudgets } from './simulated-budgets.js';

/** One version of a run: as it went, or as it would have. */
export class Version {
  record: RunRecord = BLANK;
  /** By the position of the call. */
  readonly hooks = new Map<number, HookRecord[]>();
  /** By turn. */
  readonly reviews = new Map<number, Extract<Fact, { type: 'reviewed' }>>();

  add(...facts: Fact[]): void {
    for (const fact of facts) {
      this.record = fold(this.record, fact);
      if (fact.type === 'reviewed') this.reviews.set(this.record.turn, fact);
      else if ('hooks' in fact) this.hooks.set(fact.call, [...(this.hooks.get(fact.call) ?? []), ...fact.hooks]);
    }
  }
}

/** A ledger answers many claims in one millisecond. What was used by then tells their order. */
export type LedgerTime = { at: number; used: number };

/** A guard against hooks that would ask about ever new arguments. */
const MOST_QUESTIONS = 50;

/**
 * Plays a stored run's replies, results and answers to an agent's present hooks, at the times and in the
 * order of the real decisions. It yields a time before it touches a shared budget, so that its caller
 * can keep many runs in step.
 */
export function* rejudge(
  agent: Agent,
  moments: readonly Moment[],
  budgets: SimulatedBudgets,
): Generator<LedgerTime, { was: Version; would: Version }> {
  const timed = moments.flatMap((moment) => {
    const facts = moment.kind === 'entry' ? moment.entry.facts : moment.kind === 'result' ? [moment.fact] : [];
    return facts.map((fact: Fact) => ({ fact, at: moment.at }));
  });
  const was = new Version();
  for (const { fact } of timed) was.add(fact);
  const { ending } = was.record;
  const stoppedByHook = ending?.ended === 'vetoed' || (ending?.ended === 'failed' && ending.error === 'HookError');

  const would = new Version();
  const bench = (now: number): Bench => ({ agent, record: would.record, now });
  const askedAt = new Map<number, number[]>();
  const decided = new Set<number>();

  for (const { fact, at } of timed) {
    const { unreviewed, ending: stopped } = would.record;
    if (fact.type === 'started' || fact.type === 'said' || fact.type === 'replied') would.add(fact);
    if (fact.type === 'reviewed' && unreviewed && !stopped) would.add(...judgeReply(bench(at), unreviewed));
    if (!('call' in fact)) continue;

    const real = callAt(was.record, fact.call);
    const call = callAt(would.record, fact.call);
    if (fact.type === 'asked') askedAt.set(fact.call, [...(askedAt.get(fact.call) ?? []), at]);
    if ((fact.type === 'returned' || fact.type === 'threw') && call.status === 'cleared') would.add(fact);
    if (fact.type === 'settled' && ['done', 'failed', 'unknown'].includes(call.status)) {
      would.add(...judgeResult(bench(at), call));
    }
    if ((fact.type !== 'cleared' && fact.type !== 'refused') || decided.has(fact.call)) continue;

    decided.add(fact.call);
    if (call.status === 'pending' && (stopped || (real.status === 'skipped' && !stoppedByHook))) {
      would.add({ type: 'refused', call: fact.call, hooks: [], status: 'skipped', answer: '' });
    }
    judgeWithAnswers(would, real, [...(askedAt.get(fact.call) ?? []), at], bench);

    const judged = callAt(would.record, fact.call);
    if (real.claims.length + judged.claims.length === 0) continue;
    const [receipt] = real.receipts;
    const time = receipt && 'at' in receipt ? receipt : { at, used: 0 };
    yield time;
    const refusal = budgets.settle(real, judged, time.at);
    if (refusal) would.add(...refuseClaim(bench(at), judged, refusal.claim, refusal.receipt));
  }
  return { was, would };
}

/** A question gets the answer that the same rule really got. One that was never put is taken as approved. */
function judgeWithAnswers(would: Version, real: CallRecord, times: number[], bench: (now: number) => Bench): void {
  const unused = [...real.answers];
  const current = () => callAt(would.record, real.position);
  for (let pass = 0; current().status === 'pending' && pass < MOST_QUESTIONS; pass++) {
    would.add(...judgeCall(bench(times[pass] ?? Math.max(...times)), current()));
    const { status, question } = current();
    if (status !== 'waiting') return;
    const index = unused.findIndex((given) => given.question.rule === question?.rule);
    const [given] = index < 0 ? [] : unused.splice(index, 1);
    would.add({ type: 'answered', call: real.position, answer: given?.answer ?? { outcome: 'approved', by: '' } });
  }
}
