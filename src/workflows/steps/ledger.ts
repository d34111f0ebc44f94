import { scheduleActivity } from '@temporalio/workflow';
import type { Claim, Fact, Receipt } from '../../format/facts.js';
import { ACTIVITY, type ClaimInput } from '../../format/protocol.js';
import { causeOf } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';

function askLedger<Result>(run: RunState, action: 'reserve' | 'release', call: number, claim: Claim) {
  const input: ClaimInput = { ...run.identityOf(call), claim };
  return scheduleActivity<Result>(ACTIVITY[action], [input], {
    startToCloseTimeout: '15s',
    retry: { initialInterval: '500ms', maximumAttempts: 6 },
    summary: summary(action, `${claim.amount} of ${claim.rule} for ${claim.key}`),
  });
}

export async function reserve(run: RunState, call: number, claim: Claim): Promise<Fact[]> {
  const receipt = await askLedger<Receipt>(run, 'reserve', call, claim).catch(
    (error): Receipt => ({ outcome: 'unanswered', error: causeOf(error).message }),
  );
  return [{ type: 'reserved', call, receipt }];
}

/** A hold that cannot be released stays until its window passes, which errs on the safe side. */
export async function release(run: RunState, call: number, claims: readonly Claim[]): Promise<Fact[]> {
  const results = await Promise.allSettled(claims.map((claim) => askLedger(run, 'release', call, claim)));
  const failure = results.find((result) => result.status === 'rejected');
  return [{ type: 'released', call, ...(failure && { error: causeOf(failure.reason).message }) }];
}
