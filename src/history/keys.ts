// The names that a call goes by outside its run. Workers, the trace and the client must derive the same ones.

import { createHash } from 'node:crypto';
import { canonical } from '../basics/json.js';
import { ledgerKey } from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import { type CallIdentity, type ClaimInput, LEDGER_PREFIX } from '../format/protocol.js';

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** Names one call for good. It survives retries and resets, and owes nothing to the provider's call id. */
export const callKey = ({ firstRunId, call, args }: CallIdentity): string =>
  sha256(canonical([firstRunId, call, args])).slice(0, 32);

/** The key is hashed, since no codec covers a workflow id. */
export const ledgerId = (claim: Terms): string =>
  `${LEDGER_PREFIX[claim.waitMs ? 'lock' : 'budget']}${claim.rule}/${sha256(ledgerKey(claim)).slice(0, 24)}`;

/** A call that is cleared again needs a new id, because the hold that it released refuses the old one. */
export const holdId = (holder: Omit<ClaimInput, 'claim'>): string =>
  callKey(holder) + ((holder.clearing ?? 1) > 1 ? `-${holder.clearing}` : '');

/** What `resolve` takes, for the write with this idempotency key. */
export const unknownId = (run: string, key: string): string => `${run}@${key.slice(0, 12)}`;
