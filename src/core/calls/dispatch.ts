// The last look at a cleared call before it goes to a worker.

import { same } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { LIMITS } from '../../format/limits.js';
import type { JudgeInput } from '../judge/chain.js';
import { judgeCall } from '../judge/judge-call.js';
import { toolOf } from '../offered.js';
import type { Move, Situation } from '../ports.js';
import { withCall } from '../record/record.js';
import type { CallIn, CallRecord } from './call.js';
import { isOutOfTurn } from './line.js';
import { BEGIN_MS, PREPARE_MS } from './timing.js';

/** How old the first look-up behind a clearance may be. */
const LOOKUP_MS = 5 * 60_000;

/** Sends a call back to be judged if what it was cleared on no longer holds, as after an outage. */
export function lapseIfStale(input: JudgeInput, call: CallIn<'cleared'>): Fact[] | undefined {
  const reason = whyStale(input, call);
  return reason === undefined ? undefined : [{ type: 'lapsed', call: call.position, reason }];
}

function whyStale({ agent, record, now }: JudgeInput, call: CallIn<'cleared'>): string | undefined {
  const { trial, holds, locks, earlier } = call;
  // A call that may have acted keeps its locks however long it waits.
  const granted = [...(earlier ? [] : locks.receipts), ...holds.receipts];
  if (granted.some((receipt) => 'at' in receipt && now - receipt.at > PREPARE_MS)) return 'its hold or lock grew old';
  const age = now - trial.judgedAt;
  if (age <= BEGIN_MS) return undefined;
  const hasRead = record.lookups.some((lookup) => lookup.call === call.position && lookup.request.kind === 'read');
  if (hasRead && age > LOOKUP_MS) return 'its look-ups grew old';

  // The hooks get the same facts with the present clock. The call keeps its clearance unless they refuse or change it.
  const judging = { ...call, phase: 'judging', trial: { ...trial, askedAt: trial.askedAt ?? trial.judgedAt } } as const;
  const lookups = record.lookups.map((lookup) => ({ ...lookup, at: null }));
  const [verdict] = judgeCall(
    { agent, record: { ...withCall(record, judging), lookups }, now, withoutNewLookups: true },
    judging,
  );
  const isChanged = verdict && 'args' in verdict && !same(verdict.args, call.args);
  return isChanged || verdict?.type === 'refused' || verdict?.type === 'asked'
    ? 'the hooks no longer allow it'
    : undefined;
}

/** Dispatches what is cleared, after letting each neighbouring read join that needs nothing else first. */
export function dispatch(input: JudgeInput, open: readonly CallRecord[], { history }: Situation): Move {
  const room = LIMITS.historyBytes - history.bytes;
  const cleared = open.filter((call) => call.phase === 'cleared');
  const neighbour = open[cleared.length];
  const isPlainRead = ({ plan, holds, locks }: CallIn<'cleared'>) =>
    plan.effect === 'read' && holds.claims.length + locks.claims.length === 0;
  const calls = cleared.map((call) => call.position);
  if (!cleared.every(isPlainRead)) return { step: 'dispatch', calls, beginWithinMs: BEGIN_MS };

  const tool = neighbour && toolOf(input.agent, input.record, neighbour.tool);
  // The results of local reads go to the server in one message, which has room for only one of the largest.
  const secondLocal = tool?.local && cleared.some((call) => call.plan.local);
  if (
    neighbour?.phase === 'judging' &&
    tool?.effect === 'read' &&
    !isOutOfTurn(input.record, neighbour) &&
    !secondLocal &&
    cleared.length * LIMITS.callBytes < room
  ) {
    const facts = judgeCall(input, neighbour);
    if (facts.every((fact) => fact.type === 'refused' || (fact.type === 'cleared' && !fact.claims))) return facts;
  }
  return { step: 'dispatch', calls };
}
