// The names that a call goes by outside its run. Workers, the trace and the client must derive the same ones.

import { hash } from 'node:crypto';
import { canonical } from '../basics/json.js';
import { ledgerKey } from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import { type CallIdentity, LEDGER_PREFIX, type LedgerInput } from '../format/protocol.js';

/** Names one call for good. It survives retries and resets, and owes nothing to the provider's call id. */
export const callKey = ({ firstRunId, call, args }: CallIdentity): string =>
  hash('sha256', canonical([firstRunId, call, args])).slice(0, 32);

/** The key is hashed, since no codec covers a workflow id. */
export const ledgerId = (terms: Terms): string =>
  `${LEDGER_PREFIX[terms.waitMs ? 'lock' : 'budget']}${terms.rule}/${hash('sha256', ledgerKey(terms)).slice(0, 24)}`;

/** A call that is cleared again needs a new id, because the hold that it released refuses the old one. */
export const holdId = (holder: Omit<LedgerInput, 'claim'>): string =>
  callKey(holder) + ((holder.clearing ?? 1) > 1 ? `-${holder.clearing}` : '');

/** What `resolve` takes, for the write with this idempotency key. */
export const unknownId = (run: string, key: string): string => `${run}@${key.slice(0, 12)}`;
