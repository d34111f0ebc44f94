// Whether the call that has a lock still needs it. A ledger cannot ask, so the call that waits for the lock does.

import type { Client } from '@temporalio/client';
import type { Hold } from '../budgets/ledger.js';
import { LOCK_QUERY, type LockOwner } from '../format/protocol.js';
import { describeIfAny } from '../history/describe.js';
import { skipsTime } from '../history/pages.js';
import { isOpen } from '../history/status.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import { stateOfUnknown } from '../history/unknown-writes.js';

const ASK_MS = 5000;

/** True only if the owner is known to be done with the lock. `now` is by the ledger's clock. */
export async function isOwnerGone(client: Client, { owner, at, actsWithinMs = 0 }: Hold, now: number) {
  if (!owner) return false;
  if (owner.unknown) {
    const { stored, resolution } = await stateOfUnknown(client, owner.unknown);
    // A record is there before its lock is kept, and only a closed one passes its retention.
    return resolution !== undefined || (!stored && !skipsTime(client));
  }
  if (now < at + actsWithinMs) return false;
  const info = (await describeIfAny(client, owner.run))?.workflowExecutionInfo;
  // A run that was terminated may have begun its write just before, so the lease counts from then.
  if (!isOpen(info)) return now >= (optionalTsToMs(info?.closeTime) ?? 0) + actsWithinMs;
  const ask = () => client.workflow.getHandle(owner.run).query<boolean, [LockOwner]>(LOCK_QUERY, owner);
  return !(await client.withDeadline(Date.now() + ASK_MS, ask).catch(() => true));
}
