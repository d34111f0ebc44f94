import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { emptyLedger, type Granting, type HoldRequest, ledgerKey } from '../budgets/ledger.js';
import type { Claim } from '../format/facts.js';
import { ACTIVITY, type ClaimInput, LEDGER_WORKFLOW, UPDATE } from '../format/protocol.js';
import { callKey, sha256 } from '../history/keys.js';
import { inBatches } from './batches.js';

const DEADLINE_MS = 12_000;

/** The key is hashed, since no codec covers a workflow id. */
const ledgerId = (claim: Claim): string => `loop-veto-budget/${claim.rule}/${sha256(ledgerKey(claim)).slice(0, 24)}`;

/**
 * A worker has one update in flight for each ledger. Temporal allows ten in all, and an eleventh aborts
 * the others too, so with an update for each claim a busy ledger would answer nobody.
 */
export function ledgerActivities() {
  const enqueue = inBatches(update);
  const activity = (action: HoldRequest['action']) => (input: ClaimInput) =>
    enqueue(ledgerId(input.claim), { action, id: callKey(input), claim: input.claim });
  return { [ACTIVITY.reserve]: activity('take'), [ACTIVITY.release]: activity('release') };
}

function update(requests: [HoldRequest, ...HoldRequest[]]): Promise<(Granting | null)[]> {
  const { client, info } = Context.current();
  const [{ claim }] = requests;
  const ledger = client.workflow.getHandle(ledgerId(claim));
  const send = () => ledger.executeUpdate<(Granting | null)[], [HoldRequest[]]>(UPDATE.book, { args: [requests] });

  return client.withDeadline(Date.now() + DEADLINE_MS, async () => {
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
    await refuseIfLost(client, claim);
    await client.workflow.start(LEDGER_WORKFLOW, {
      workflowId: ledger.workflowId,
      taskQueue: info.taskQueue,
      workflowIdConflictPolicy: 'USE_EXISTING',
      args: [emptyLedger(claim)],
    });
    return send();
  });
}

/** A ledger that was terminated took its holds with it. A new one would start at zero while they still count. */
async function refuseIfLost(client: Client, claim: Claim): Promise<void> {
  const last = await client.workflow
    .getHandle(ledgerId(claim))
    .describe()
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
  if (!last?.closeTime || last.status.name === 'COMPLETED' || last.status.name === 'CONTINUED_AS_NEW') return;
  const safeAt = new Date(last.closeTime.getTime() + claim.windowMs);
  if (safeAt.getTime() <= Date.now()) return;
  throw ApplicationFailure.nonRetryable(
    `The ledger ${last.workflowId} was ${last.status.name.toLowerCase()}, so its budget refuses every call until ` +
      `${safeAt.toISOString()}. To start it again from zero, delete that workflow.`,
    'LedgerLost',
  );
}
