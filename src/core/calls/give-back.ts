// What the ledgers are told when a call leaves a phase. It follows from the two phases alone: whatever the old one
// owned and the new one has no field for goes back, and nothing else can.

import type { Fact, Step } from '../../format/facts.js';
import type { CallFact } from './advance.js';
import type { CallRecord } from './call.js';
import { statusOf } from './call.js';

export type GiveBack = Step<'release' | 'confirm' | 'unlock'>;

export function givenBack(before: CallRecord, after: CallRecord): GiveBack[] {
  const { position: call } = before;
  const steps: GiveBack[] = [];
  if (before.phase === 'accepted' && after.phase === 'promised')
    steps.push({ step: 'confirm', call, claims: [...after.holds.claims], withinMs: before.laterMs });
  if ('holds' in before && !('holds' in after) && after.phase !== 'suspended') {
    const { claims, receipts } = before.holds;
    // A claim that got no answer may yet land.
    const held = claims.filter((_, index) => receipts[index] && receipts[index].outcome !== 'refused');
    // A hold counts from the latest time at which its call could act. Saying when it really did costs a request,
    // which is only made where the difference can pass a hundredth of the window.
    const early = held.filter(({ actsWithinMs = 0, windowMs }) => actsWithinMs > windowMs / 100);
    steps.push(
      statusOf(after) === 'done' ? { step: 'confirm', call, claims: early } : { step: 'release', call, claims: held },
    );
  }
  if ('locks' in before && !('locks' in after)) {
    // Other runs may be waiting for the lock, and a confirmation is in no hurry.
    const unlock: GiveBack = {
      step: 'unlock',
      call,
      claims: before.locks.claims.slice(0, before.locks.receipts.length),
    };
    steps.splice(steps[0]?.step === 'confirm' ? 0 : 1, 0, unlock);
  }
  return steps.filter(({ claims }) => claims.length > 0);
}

const REPORTED_BY = { release: 'released', confirm: 'confirmed', unlock: 'unlocked' } as const;

/** The fact that reports a give-back which went well. */
export const reportOf = ({ step, call }: GiveBack): Fact => ({ type: REPORTED_BY[step], call });

export const isDoneBy = (fact: CallFact, { step, call }: GiveBack): boolean =>
  fact.call === call && fact.type === REPORTED_BY[step];
