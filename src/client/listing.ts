import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { optionalTsToMs } from '@temporalio/common/lib/time.js';
import { type Duration, toMs } from '../basics/duration.js';
import type { ApprovalRequest } from '../core/approval.js';
import { MEMO, type RunMemo } from '../format/protocol.js';
import { decodePayloads, valueIn } from '../history/history.js';
import type { RunState } from '../trace/types.js';
import { codecsOf, describe } from './events.js';

export interface RunFilter {
  agent?: string | undefined;
  ended?: RunState | undefined;
  /** Only runs that started within this time. */
  since?: Duration | undefined;
}

export interface RunSummary {
  id: string;
  runId: string;
  agent: string;
  ended: RunState;
  /** ISO 8601, as is `closedAt`. */
  startedAt: string;
  closedAt: string | null;
  /** The approval that the run waits for. */
  waiting: ApprovalRequest | null;
}

/** Temporal's statuses, by their number in its protocol. A completed run's memo says how it ended. */
const STATUSES: Record<number, [name: string, state: RunState]> = {
  1: ['Running', 'open'],
  3: ['Failed', 'failed'],
  4: ['Canceled', 'cancelled'],
  5: ['Terminated', 'terminated'],
  7: ['TimedOut', 'timed_out'],
};

const quoted = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** Every workflow that matches, in the server's order. Raw, since others' memos may not decode. */
export async function* executions(client: Client, conditions: readonly (string | false | undefined)[]) {
  const request = {
    namespace: client.options.namespace,
    query: conditions.filter(Boolean).join(' AND '),
    pageSize: 100,
  };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    yield* page.executions;
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

async function memoOf(client: Client, payload: Payload | undefined): Promise<RunMemo | undefined> {
  await decodePayloads(payload, codecsOf(client));
  return valueIn<RunMemo>(payload);
}

/** Uses only built-in search attributes, so it works on a namespace where nothing was registered. */
export async function* listRuns(client: Client, { agent, ended, since }: RunFilter): AsyncGenerator<RunSummary> {
  const status = Object.values(STATUSES).find(([, state]) => state === ended)?.[0] ?? 'Completed';
  for await (const info of executions(client, [
    agent !== undefined && `WorkflowType = ${quoted(agent)}`,
    ended && `ExecutionStatus = '${status}'`,
    since !== undefined && `StartTime >= '${new Date(Date.now() - toMs(since)).toISOString()}'`,
  ])) {
    const memo = await memoOf(client, info.memo?.fields?.[MEMO]);
    const state = memo && (STATUSES[info.status ?? 0]?.[1] ?? memo.ended);
    if (!state || (ended && state !== ended)) continue;
    const closedAt = optionalTsToMs(info.closeTime);
    yield {
      id: info.execution?.workflowId ?? '',
      runId: info.execution?.runId ?? '',
      agent: info.type?.name ?? '',
      ended: state,
      startedAt: new Date(optionalTsToMs(info.startTime) ?? 0).toISOString(),
      closedAt: closedAt ? new Date(closedAt).toISOString() : null,
      waiting: state === 'open' ? (memo.waiting ?? null) : null,
    };
  }
}

/** Soonest deadline first. A list can lag, so each run in it is asked what it waits for now. */
export async function listApprovals(client: Client, agent: string | undefined): Promise<ApprovalRequest[]> {
  const requests: ApprovalRequest[] = [];
  for await (const run of listRuns(client, { agent, ended: 'open' })) {
    const info = run.waiting && (await describe(client, run.id)).workflowExecutionInfo;
    const memo = info && !info.closeTime ? await memoOf(client, info.memo?.fields?.[MEMO]) : undefined;
    if (memo?.waiting) requests.push(memo.waiting);
  }
  return requests.sort((a, b) => a.deadline.localeCompare(b.deadline));
}
