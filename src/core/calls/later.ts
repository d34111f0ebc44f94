// The calls that settle later: the model has been told that each waits or may have happened, and is told its outcome
// in a notice.

import type { Fact, Settings } from '../../format/facts.js';
import type { LostCall } from '../../format/operations.js';
import type { JudgeInput } from '../judge/chain.js';
import * as notices from '../notices.js';
import type { Situation } from '../ports.js';
import type { RunRecord } from '../record/record.js';
import { callAt } from '../record/record.js';
import { lost } from './advance.js';
import type { CallIn, CallRecord, Phase } from './call.js';
import { expectIn, isIn, statusOf } from './call.js';

/** The calls in one of these phases, whether they are in hand or settle later, oldest first. */
export const openCalls = <const Name extends Phase>(record: RunRecord, ...phases: Name[]) =>
  [...new Set([...record.later, ...record.inHand])]
    .sort((a, b) => a - b)
    .map((position) => callAt(record, position))
    .filter((call) => isIn(call, ...phases));

/** Whether the run has gone on without this call, and must take it in hand again for anything to become of it. */
export const isDeferred = ({ later, inHand }: RunRecord, position: number): boolean =>
  later.includes(position) && !inHand.includes(position);

/** The calls that the model must not make again, because they may have happened, were found to have, or still may. */
export const unsettledTwins = (record: RunRecord, { position, tool }: CallRecord) =>
  openCalls(record, 'waiting', 'promised', 'unknown', 'over').filter(
    (call) => call.tool === tool && call.position !== position,
  );

/** Takes in the first finding of an operator that the record does not have yet. An outcome that has come says more. */
export function takeResolution({ calls }: RunRecord, { resolutions, arrivals }: Situation): Fact[] | undefined {
  const resolution = resolutions.find(({ call: position, happened }) => {
    const call = calls[position];
    const isUnknown = call && (happened ? call.phase === 'unknown' : statusOf(call) === 'unknown');
    return isUnknown && !arrivals.some((each) => each.type === 'completed' && each.call === position);
  });
  return resolution && [resolution];
}

/** Fixes the deadline of an outcome. Somebody waits in a conversation, so its model is told at once. */
export function promise({ record, now }: JudgeInput, { position, tool, laterMs }: CallIn<'accepted'>): Fact[] {
  const told = record.settings.chat && { answer: notices.begun(tool) };
  return [{ type: 'promised', call: position, deadline: now + laterMs, ...told }];
}

/** What is put on record of a call that `mayHaveActed`. `error` is for one whose run stopped while it was under way. */
export function lostCall(
  firstRunId: string,
  { user, tenant, context }: Settings,
  given: CallRecord,
  at: number,
  error = notices.NO_OUTCOME,
): LostCall {
  const call = isIn(given, 'lost', 'reported', 'unknown')
    ? given
    : lost(expectIn(given, 'judging', 'cleared', 'running', 'accepted', 'promised', 'suspended'), error);
  const { position, tool, args, clearings: clearing, holds, locks } = call;
  return {
    ...{ firstRunId, call: position, tool, args, at, clearing, error: call.error || error, claims: [...holds.claims] },
    ...{ user, tenant, context },
    ...(locks.claims.length > 0 && { locks: { claims: locks.claims, clearing: call.lockings } }),
  };
}
