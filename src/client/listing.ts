import type { Client } from '@temporalio/client';
import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { LABELS_MEMO, type Labels, MEMO, ROLLOVER_MEMO, type RunMemo } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import type { WorkflowInfo } from '../history/describe.js';
import { memoField } from '../history/fetch.js';
import { takesLargePages } from '../history/pages.js';
import { requestsIn } from '../history/requests.js';
import { isOpen, STATUS } from '../history/status.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import { whyUnreadable } from '../history/unreadable.js';
import { RUN_STATES } from '../trace/run-states.js';
import type { RunState } from '../trace/types.js';
import { checkAgentFilter } from './arguments.js';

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
  /** It is `unreadable` for a completed run whose memo, which says how it ended, cannot be decoded. */
  ended: RunState | 'unreadable';
  /** ISO 8601, as is `closedAt`. For a cron firing or a delayed start, the time at which it is due. */
  startedAt: string;
  closedAt: string | null;
  /** The first of `requests`. */
  waiting: ApprovalRequest | null;
  /** Every request for approval that waits in the run. */
  requests: ApprovalRequest[];
  /** Why the run could not be read. It is then listed under every filter that it might match. */
  unreadable?: string;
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
 * approval may hold a request of 512 KB if an earlier release wrote it, and the last size is as many as fit in 4 MB.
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

interface Memos {
  memo?: RunMemo | undefined;
  labels?: Labels | undefined;
  rollover?: { startedAt: number } | undefined;
  unreadable?: string;
}

async function memosOf(client: Client, info: WorkflowInfo, withLabels: boolean | undefined): Promise<Memos> {
  try {
    return {
      memo: await memoField(client, info, MEMO),
      labels: withLabels ? await memoField(client, info, LABELS_MEMO) : undefined,
      rollover: await memoField(client, info, ROLLOVER_MEMO),
    };
  } catch (error) {
    return { unreadable: whyUnreadable(error) };
  }
}

/**
 * One item for each run, which for a run that has rolled over is from its latest execution. It reads no history, and
 * uses only built-in search attributes, so it works on a namespace where nothing was registered.
 */
export async function* listMemos(
  client: Client,
  filter: RunFilter,
): AsyncGenerator<{ run: Omit<RunSummary, 'waiting' | 'requests'>; memo: RunMemo }> {
  const { agent, since, waiting, vetoed, ended = waiting ? 'open' : undefined } = filter;
  checkAgentFilter(agent);
  if (ended && !RUN_STATES.includes(ended)) throw new UsageError(`\`ended\` must be one of ${RUN_STATES.join(', ')}.`);
  const from = since === undefined ? undefined : Date.now() - toMs(since);
  const rolledOver = new Set<string>();
  for await (const info of executions(client, [
    agent !== undefined && `WorkflowType = ${quoted(agent)}`,
    ended && statusQuery(ended),
    from !== undefined && `ExecutionTime >= '${new Date(from).toISOString()}'`,
  ])) {
    const id = info.execution?.workflowId ?? '';
    const { [MEMO]: isRun, [ROLLOVER_MEMO]: isRollover } = info.memo?.fields ?? {};
    // A list that lags still has the execution before the latest as open, further down.
    if (!isRun || (isRollover && info.status === STATUS.ContinuedAsNew) || (rolledOver.has(id) && isOpen(info)))
      continue;
    if (isRollover) rolledOver.add(id);
    const { memo = {}, labels, rollover, unreadable } = await memosOf(client, info, vetoed);
    if (rollover && rollover.startedAt < (from ?? 0)) continue;
    const isRead = unreadable === undefined;
    const state = STATES.find(([name]) => STATUS[name] === info.status)?.[1] ?? (isRead ? memo.ended : 'unreadable');
    if (!state || (ended && state !== ended && state !== 'unreadable')) continue;
    if (waiting && (state !== 'open' || (isRead && !memo.waiting))) continue;
    // Release 0.1 set no labels, so of its runs only those that a veto ended are found.
    if (vetoed && isRead && state !== 'vetoed' && !labels?.vetoed) continue;
    const closedAt = isOpen(info) ? undefined : optionalTsToMs(info.closeTime);
    const startedAt = rollover?.startedAt ?? optionalTsToMs(info.executionTime ?? info.startTime) ?? 0;
    yield {
      memo,
      run: {
        id,
        runId: info.execution?.runId ?? '',
        agent: info.type?.name ?? '',
        ended: state,
        startedAt: new Date(startedAt).toISOString(),
        closedAt: closedAt ? new Date(closedAt).toISOString() : null,
        ...(!isRead && { unreadable }),
      },
    };
  }
}

/** As `listMemos`, with the whole of each request that a run waits for. */
export async function* listRuns(client: Client, filter: RunFilter): AsyncGenerator<RunSummary> {
  for await (const { run, memo } of listMemos(client, filter)) {
    yield await requestsIn(client, run, run.ended === 'open' ? memo : {}).then(
      (requests) => ({ ...run, waiting: requests[0] ?? null, requests }),
      (error: unknown) => ({ ...run, waiting: null, requests: [], unreadable: whyUnreadable(error) }),
    );
  }
}
