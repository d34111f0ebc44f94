// The calls that settle later: the model has been told that each waits or may have happened, and is told its outcome
// in a notice.

import type { Fact, FactOf } from '../../format/facts.js';
import type { LostCall } from '../../format/operations.js';
import * as notices from '../notices.js';
import type { RunRecord } from '../record/record.js';
import { callAt } from '../record/record.js';
import { lost } from './advance.js';
import type { CallIn, CallRecord } from './call.js';
import { expectIn, isIn, statusOf } from './call.js';

const laterCalls = (record: RunRecord): CallRecord[] => record.later.map((position) => callAt(record, position));

/** The call that waits for approval while the conversation goes on. */
export const deferredCall = (record: RunRecord): CallIn<'waiting'> | undefined =>
  laterCalls(record).find(
    (call): call is CallIn<'waiting'> => call.phase === 'waiting' && !record.inHand.includes(call.position),
  );

/** The calls that the model must not make again, because they may have happened or still may. */
export const unsettledTwins = (record: RunRecord, { position, tool }: CallRecord) =>
  laterCalls(record)
    .filter((call) => isIn(call, 'waiting', 'unknown'))
    .filter((call) => call.tool === tool && call.position !== position);

/** Takes in the first finding of an operator that the record does not have yet. */
export function takeResolution({ calls }: RunRecord, resolutions: readonly FactOf<'resolved'>[]): Fact[] | undefined {
  const resolution = resolutions.find(({ call }) => calls[call] && statusOf(calls[call]) === 'unknown');
  return resolution && [resolution];
}

/** What is put on record of a call that `mayHaveActed`. `error` is for one whose run stopped while it was under way. */
export function lostCall(firstRunId: string, given: CallRecord, at: number, error = notices.NO_OUTCOME): LostCall {
  const call = isIn(given, 'lost', 'reported', 'unknown')
    ? given
    : lost(expectIn(given, 'judging', 'cleared', 'running', 'suspended'), error);
  const { position, tool, args, clearings: clearing, holds, locks } = call;
  return {
    ...{ firstRunId, call: position, tool, args, at, clearing, error: call.error || error, claims: [...holds.claims] },
    ...(locks.claims.length > 0 && { locks: { claims: locks.claims, clearing: call.lockings } }),
  };
}
