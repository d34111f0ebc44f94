import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/lib/time.js';
import { type Duration, toMs } from '../basics/duration.js';
import { LABELS_MEMO, type Labels, MEMO, ROLLOVER_MEMO, type RunMemo } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import { describeIfAny } from '../history/describe.js';
import { memoField } from '../history/fetch.js';
import { takesLargePages } from '../history/pages.js';
import { isOpen, STATUS } from '../history/status.js';
import type { RunState } from '../trace/types.js';
import { readAll } from './read-all.js';

export interface RunFilter {
  agent?: string | undefined;
  ended?: RunState | undefined;
  /** Only runs that started within this time. */
  since?: Duration | undefined;
  /** If true, only runs that wait for approval. */
  waiting?: boolean | undefined;
  /** If true, only runs with a veto, whether or not it ended them. */
  vetoed?: boolean | undefined;
}

export interface RunSummary {
  id: string;
  /** Tells apart the firings of a cron schedule, which share their `id`. After a rollover, the latest execution. */
  runId: string;
  agent: string;
  ended: RunState;
  /** ISO 8601, as is `closedAt`. For a cron firing or a delayed start, the time at which it is due. */
  startedAt: string;
  closedAt: string | null;
  /** The approval that the run waits for. */
  waiting: ApprovalRequest | null;
}

/** The states that Temporal's status alone gives. A completed run's memo says how it ended. */
const STATES: [status: keyof typeof STATUS, state: RunState][] = [
  ['Running', 'open'],
  ['Paused', 'open'],
  ['Failed', 'failed'],
  ['Canceled', 'cancelled'],
  ['Terminated', 'terminated'],
  ['TimedOut', 'timed_out'],
];

/** Open runs are found by what they are not, because a server that cannot pause refuses the word Paused. */
export function statusQuery(ended: RunState): string {
  if (ended !== 'open') return `ExecutionStatus = '${STATES.find(([, state]) => state === ended)?.[0] ?? 'Completed'}'`;
  const closed = Object.entries(STATUS).filter(([, status]) => !isOpen({ status }));
  return closed.map(([name]) => `ExecutionStatus != '${name}'`).join(' AND ');
}

export const quoted = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;

/**
 * Temporal limits the pages a second, so the first size is the most that it gives. The memo of a run that waits for
 * approval holds the whole request, and the last size is as many of the largest as fit in 4 MB.
 */
const PAGE_SIZES = [1000, 100, 4];
/** The SDK retries a page that is too large for the connection for most of a minute, unless a deadline stops it. */
const PAGE_DEADLINE_MS = 4000;

/** Every execution that matches, in the server's order. Raw, since others' memos may not decode. */
export async function* executions(client: Client, conditions: readonly (string | false | undefined)[]) {
  const request = { namespace: client.options.namespace, query: conditions.filter(Boolean).join(' AND ') };
  const sizes = takesLargePages(client) ? PAGE_SIZES.slice(0, -1) : PAGE_SIZES.slice(1);
  let nextPageToken: Uint8Array | undefined;
  const fetchPage = () =>
    client.workflowService.listWorkflowExecutions({ ...request, pageSize: sizes[0], nextPageToken });
  const fetchWhatFits = (): ReturnType<typeof fetchPage> =>
    sizes.length === 1
      ? fetchPage()
      : client.withDeadline(Date.now() + PAGE_DEADLINE_MS, fetchPage).catch(() => {
          sizes.shift();
          return fetchWhatFits();
        });
  do {
    const page = await fetchWhatFits();
    yield* page.executions;
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

/**
 * One item for each run, which for a run that has rolled over is from its latest execution. Uses only built-in search
 * attributes, so it works on a namespace where nothing was registered.
 */
export async function* listRuns(client: Client, filter: RunFilter): AsyncGenerator<RunSummary> {
  const { agent, since, waiting, vetoed, ended = waiting ? 'open' : undefined } = filter;
  const from = since === undefined ? undefined : Date.now() - toMs(since);
  const rolledOver = new Set<string>();
  for await (const info of executions(client, [
    agent !== undefined && `WorkflowType = ${quoted(agent)}`,
    ended && statusQuery(ended),
    from !== undefined && `ExecutionTime >= '${new Date(from).toISOString()}'`,
  ])) {
    const id = info.execution?.workflowId ?? '';
    const rollover = await memoField<{ startedAt: number }>(client, info, ROLLOVER_MEMO);
    // A list that lags still has the execution before the latest as open, further down.
    if ((rollover && info.status === STATUS.ContinuedAsNew) || (rolledOver.has(id) && isOpen(info))) continue;
    if (rollover) rolledOver.add(id);
    if (rollover && rollover.startedAt < (from ?? 0)) continue;
    const memo = await memoField<RunMemo>(client, info, MEMO);
    const state = memo && (STATES.find(([name]) => STATUS[name] === info.status)?.[1] ?? memo.ended);
    if (!state || (ended && state !== ended)) continue;
    if (waiting && !(state === 'open' && memo.waiting)) continue;
    // Release 0.1 set no labels, so of its runs only those that a veto ended are found.
    if (vetoed && state !== 'vetoed' && !(await memoField<Labels>(client, info, LABELS_MEMO))?.vetoed) continue;
    const closedAt = isOpen(info) ? undefined : optionalTsToMs(info.closeTime);
    yield {
      id,
      runId: info.execution?.runId ?? '',
      agent: info.type?.name ?? '',
      ended: state,
      startedAt: new Date(
        rollover?.startedAt ?? optionalTsToMs(info.executionTime ?? info.startTime) ?? 0,
      ).toISOString(),
      closedAt: closedAt ? new Date(closedAt).toISOString() : null,
      waiting: state === 'open' ? (memo.waiting ?? null) : null,
    };
  }
}

/** Asking a run costs far more than listing it, and people answer the most urgent requests first. */
const CONFIRMED = 100;

const byDeadline = (a: ApprovalRequest, b: ApprovalRequest) => a.deadline.localeCompare(b.deadline);

/** Soonest deadline first. A list can lag, so the runs at its head are asked what they wait for now. */
export async function listApprovals(client: Client, agent: string | undefined): Promise<ApprovalRequest[]> {
  const byRun = new Map<string, ApprovalRequest>();
  for await (const { id, waiting } of listRuns(client, { agent, waiting: true })) {
    if (waiting && !byRun.has(id)) byRun.set(id, waiting);
  }
  const listed = [...byRun].sort(([, a], [, b]) => byDeadline(a, b));
  const confirmed = await readAll(listed.slice(0, CONFIRMED), async ([id]) => {
    const info = (await describeIfAny(client, id))?.workflowExecutionInfo;
    return isOpen(info) ? (await memoField<RunMemo>(client, info, MEMO))?.waiting : undefined;
  });
  return [...confirmed, ...listed.slice(CONFIRMED).map(([, waiting]) => waiting)].sort(byDeadline);
}
