// What a call takes from ledgers before it runs.

import { formatDuration } from '../../basics/duration.js';
import { overBudget } from '../../budgets/amounts.js';
import type { Claim, LockTerms, Receipt } from '../../format/facts.js';
import type { JudgeInput } from '../judge/chain.js';
import { vetoCall } from '../judge/judge-call.js';
import * as notices from '../notices.js';
import type { Move } from '../ports.js';
import type { RunRecord } from '../record/record.js';
import type { CallIn } from './call.js';
import { openCalls } from './later.js';

/** Why a shared budget did not grant a claim. */
const refusalOf = ({ amount, max, windowMs }: Claim, receipt: Receipt): string =>
  receipt.outcome === 'unanswered'
    ? 'the shared budget could not be checked'
    : `${overBudget(amount, receipt.used, max)} (shared, over ${formatDuration(windowMs)})`;

/** Reserves a cleared call's claims one by one. Undefined once all are granted. */
export function takeHolds(input: JudgeInput, call: CallIn<'cleared'>): Move | undefined {
  for (const [index, claim] of call.holds.claims.entries()) {
    const receipt = call.holds.receipts[index];
    if (!receipt) return { step: 'reserve', call: call.position, claim };
    if (receipt.outcome !== 'granted') return vetoCall(input, call, claim, refusalOf(claim, receipt));
  }
  return undefined;
}

/** Takes a call's locks one by one. Undefined once it has them all. */
export function takeLocks(input: JudgeInput, call: CallIn<'judging'>): Move | undefined {
  for (const [index, lock] of call.locks.claims.entries()) {
    const receipt = call.locks.receipts[index];
    // The run could not take in that call's outcome while it waited for the lock.
    if (!receipt && holdsItself(input.record, lock)) return vetoCall(input, call, lock, notices.BEHIND_PROMISED);
    if (!receipt) return { step: 'lock', call: call.position, claim: lock };
    if (receipt.outcome === 'granted') continue;
    if (receipt.outcome === 'unanswered') return vetoCall(input, call, lock, notices.UNCHECKED);
    return vetoCall(input, call, lock, receipt.unknown ? notices.behindUnknown(receipt.unknown) : notices.NO_TURN);
  }
  return undefined;
}

const holdsItself = (record: RunRecord, { rule, key }: LockTerms): boolean =>
  openCalls(record, 'promised').some(({ locks }) =>
    locks.claims.some((held) => held.rule === rule && held.key === key),
  );
