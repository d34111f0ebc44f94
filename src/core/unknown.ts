// What a run does about a write whose outcome it has lost.
import type { Fact, FactOf, Step } from '../format/facts.js';
import type { LostCall } from '../format/operations.js';
import * as notices from './notices.js';
import type { CallRecord, RunRecord } from './record/record.js';

/** Before the model is told of an unknown write, its outcome is looked up, and failing that it is put on record. */
export const reportIfUnknown = ({ status, reported, position }: CallRecord): Step | undefined =>
  status === 'unknown' && !reported ? { step: 'report', call: position } : undefined;

/** Takes in the first finding of an operator that the record does not have yet. */
export function takeResolution({ calls }: RunRecord, resolutions: readonly FactOf<'resolved'>[]): Fact[] | undefined {
  const resolution = resolutions.find(({ call }) => calls[call]?.status === 'unknown');
  return resolution && [resolution];
}

/** Whether a call may have acted although no outcome is known, or would be if its run stopped now. */
export const mayHaveActed = ({ kind, status, plan, tried }: CallRecord): boolean =>
  kind === 'tool' &&
  plan?.effect !== 'read' &&
  (status === 'unknown' || status === 'running' || (tried !== undefined && status !== 'done' && status !== 'failed'));

export function lostCall(firstRunId: string, call: CallRecord, at: number, error = notices.NO_OUTCOME): LostCall {
  const { position, tool, args, clearings: clearing, claims, tried } = call;
  return {
    ...{ firstRunId, call: position, tool, args, at, clearing },
    error: call.error ?? error,
    claims: [...(tried?.claims ?? []), ...claims],
    ...(call.locks.length > 0 && { locks: { claims: call.locks, clearing: call.lockings } }),
  };
}
