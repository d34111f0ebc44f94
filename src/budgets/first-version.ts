// The ledger's first version knew only the latest claim's window, and counted a hold from its grant. The part
// of a history that it wrote has to be replayed by those rules, or the answers it gave would come out differently.

import { apply, type Ledger } from './ledger.js';

/** The patch marker from which a ledger's history follows the present rules. */
export const LEDGER_PATCH = 'longest-window';

/** Leaves out the fields that the first version did not read. */
export const asFirstVersion = (ledger: Ledger): Ledger => ({
  ...ledger,
  longestWindowMs: undefined,
  holds: ledger.holds.map((hold) => ({ ...hold, actsWithinMs: undefined })),
});

export const applyAsFirstVersion: typeof apply = (past, { action, id, claim }, now) => {
  const ledger = action === 'take' ? { ...past, windowMs: claim.windowMs, longestWindowMs: undefined } : past;
  return apply(ledger, { action, id, claim: { ...claim, actsWithinMs: 0 } }, now);
};
