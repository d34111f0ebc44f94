// The ledger's second version knew no owners and no estimates. A worker of that release may still have served a
// request that has them, and that part of a history has to be replayed as it read the request.

import type { HoldRequest } from './ledger.js';

/** The patch marker from which a ledger keeps locks for their owners, and corrects estimates. */
export const OWNERS_PATCH = 'owners-and-estimates';

export const needsOwnersPatch = ({ owner, replaces, claim }: HoldRequest): boolean =>
  (owner ?? replaces ?? claim.needs) !== undefined;

export const asSecondVersion = ({ owner, replaces, action, claim, ...request }: HoldRequest): HoldRequest => ({
  ...request,
  action: action === 'keep' ? 'take' : action,
  claim: { ...claim, needs: undefined },
});
