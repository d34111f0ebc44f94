// What a call takes from ledgers before it runs, and gives back afterwards.
import { formatDuration } from '../basics/duration.js';
import { overBudget } from '../budgets/amounts.js';
import type { Claim, Receipt, Step } from '../format/facts.js';
import type { JudgeInput } from './judge/chain.js';
import { vetoCall } from './judge/judge-call.js';
import * as notices from './notices.js';
import type { Move } from './ports.js';
import type { CallRecord } from './record/record.js';

/** Why a shared budget did not grant a claim. */
export const refusalOf = ({ amount, max, windowMs }: Claim, receipt: Receipt): string =>
  receipt.outcome === 'unanswered'
    ? 'the shared budget could not be checked'
    : `${overBudget(amount, receipt.used, max)} (shared, over ${formatDuration(windowMs)})`;

/** Reserves a cleared call's claims one by one. Undefined once all are granted. */
export function takeHolds(input: JudgeInput, call: CallRecord): Move | undefined {
  for (const [index, claim] of call.claims.entries()) {
    const receipt = call.receipts[index];
    if (!receipt) return { step: 'reserve', call: call.position, claim };
    if (receipt.outcome !== 'granted') return vetoCall(input, call, claim, refusalOf(claim, receipt));
  }
  return undefined;
}

/** Takes a call's locks one by one. Undefined once it holds them all. */
export function takeLocks(input: JudgeInput, call: CallRecord): Move | undefined {
  for (const [index, claim] of call.locks.entries()) {
    const receipt = call.lockReceipts[index];
    if (!receipt) return { step: 'lock', call: call.position, claim };
    if (receipt.outcome === 'granted') continue;
    if (receipt.outcome === 'unanswered') return vetoCall(input, call, claim, notices.UNCHECKED);
    return vetoCall(input, call, claim, receipt.unknown ? notices.behindUnknown(receipt.unknown) : notices.NO_TURN);
  }
  return undefined;
}

/**
 * Tells the ledgers of a call that is over, has lapsed or waits for a person. A call that is `unknown`, or whose
 * retry was held back, may still act, so it keeps its holds and locks.
 */
export function settleHolds(record: CallRecord): Step | undefined {
  const { position: call, status, claims, receipts, holds, locks, lockReceipts } = record;
  if (['pending', 'cleared', 'running', 'unknown'].includes(status)) return undefined;
  if (status === 'lapsed' && record.tried) return undefined;
  // A claim that got no answer may yet land.
  const held = holds ? [] : claims.filter((_, index) => receipts[index] && receipts[index].outcome !== 'refused');
  if (status !== 'done' && held.length > 0) return { step: 'release', call, claims: held };
  if (locks.length > 0) return { step: 'unlock', call, claims: locks.slice(0, lockReceipts.length) };
  // A hold counts from the latest time at which its call could act. Saying when it really did costs a
  // request, which is only made where the difference can pass a hundredth of the window.
  const early = held.filter(({ actsWithinMs = 0, windowMs }) => actsWithinMs > windowMs / 100);
  return early.length > 0 ? { step: 'confirm', call, claims: early } : undefined;
}
