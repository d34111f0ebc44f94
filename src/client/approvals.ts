import type { Client } from '@temporalio/client';
import { MEMO, type RunMemo } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import { describeIfAny } from '../history/describe.js';
import { memoField } from '../history/fetch.js';
import { requestsIn } from '../history/requests.js';
import { isOpen } from '../history/status.js';
import { leaveOut, type OnUnreadable } from '../history/unreadable.js';
import { listMemos } from './listing.js';
import { readAll } from './read-all.js';

/** Asking a run costs far more than listing it, and people answer the most urgent requests first. */
const CONFIRMED = 100;

type Listed = { id: string; runId: string; deadline: string; memo: RunMemo };

const byDeadline = (a: { deadline: string }, b: { deadline: string }) => a.deadline.localeCompare(b.deadline);

/** Soonest deadline first. A list can lag, so the runs at its head are asked what they wait for now. */
export async function listApprovals(
  client: Client,
  agent: string | undefined,
  onUnreadable: OnUnreadable,
): Promise<ApprovalRequest[]> {
  const byRun = new Map<string, Listed>();
  for await (const { run, memo } of listMemos(client, { agent, waiting: true })) {
    const { id, runId, unreadable } = run;
    if (unreadable !== undefined) onUnreadable({ id, reason: unreadable });
    else if (memo.waiting && !byRun.has(id)) byRun.set(id, { id, runId, deadline: memo.waiting.deadline, memo });
  }
  const listed = [...byRun.values()].sort(byDeadline);
  const requests = await readAll(listed.entries(), ([index, run]) =>
    (index < CONFIRMED ? presentRequest(client, run.id) : requestsIn(client, run, run.memo)).catch(
      leaveOut(run.id, onUnreadable),
    ),
  );
  return requests.flat().sort(byDeadline);
}

async function presentRequest(client: Client, id: string): Promise<ApprovalRequest[] | undefined> {
  const info = (await describeIfAny(client, id))?.workflowExecutionInfo;
  const memo = isOpen(info) ? await memoField<RunMemo>(client, info, MEMO) : undefined;
  return memo && requestsIn(client, { id, runId: info?.execution?.runId ?? '' }, memo);
}
