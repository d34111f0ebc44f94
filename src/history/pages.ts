import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Connection } from '@temporalio/client';
import { describe, explain } from './describe.js';
import type { HistoryEvent } from './history.js';

/** The server counts a page in batches of events. One batch can fill the 4 MB that gRPC takes by default. */
const PAGE_BATCHES = 256;
const SMALL_HISTORY_BYTES = 3_000_000;
const POLL_MS = 50;
/** How long a request may wait before it is suspected of waiting beyond events that it passed over. */
const PATIENCE_MS = 200;

/** Lets a connection take large pages of history and of lists, which makes reading long runs faster. */
export const LARGE_MESSAGES = { 'grpc.max_receive_message_length': 128 * 1024 * 1024 };

export function takesLargePages({ connection }: Client): boolean {
  if (!(connection instanceof Connection)) return true;
  const limit = connection.options.channelArgs['grpc.max_receive_message_length'] ?? 0;
  return limit === -1 || limit >= LARGE_MESSAGES['grpc.max_receive_message_length'] / 2;
}

/** Whether the client talks to Temporal's time-skipping test server. */
export const skipsTime = ({ connection }: Client): boolean => 'testService' in connection && !!connection.testService;

export interface EventOptions {
  runId?: string | undefined;
  /** Goes on waiting for new events, so the caller has to stop at the one that closes the workflow. */
  wait?: boolean;
  /** For a caller who wants only the first events. */
  shortPages?: boolean;
  signal?: AbortSignal | undefined;
}

/**
 * A workflow's stored events, each once and in order. The server's pages cannot be taken as they come:
 *
 * - A page may end with the events of a workflow task that is not stored, whose ids other events may get.
 * - When events are written during a read, the server sends one page of them and passes over the rest. The next
 *   request then gives later events, or waits for them.
 */
export async function* storedEvents(client: Client, id: string, options: EventOptions): AsyncGenerator<HistoryEvent> {
  const { runId, wait = false, shortPages = false, signal } = options;
  const describeRun = async () => (await describe(client, id, runId)).workflowExecutionInfo;
  const info = shortPages || takesLargePages(client) ? undefined : await describeRun();
  const smallHistory = Number(info?.historySizeBytes) < SMALL_HISTORY_BYTES;
  const largePagesUntil = !info ? Infinity : smallHistory ? Number(info.historyLength) : 0;
  // A real server holds the request open. The time-skipping one would leave events out, so it is polled.
  const waitNewEvent = wait && !skipsTime(client);
  const request = { namespace: client.options.namespace, execution: { workflowId: id, runId }, waitNewEvent };

  /** The tokens that led to the present page. A history cannot be read from an event id, only from one of these. */
  const tokens: Uint8Array[] = [];
  /** The last event that was given out, the last that the server sent, and how far to go back after a gap. */
  let [seen, position, stepsBack] = [0, 0, 1];
  /** An event that is not stored has no task id. On the time-skipping server no event has one. */
  let hasTaskIds = false;

  /** Undefined if the request waits although there are events that have not been seen. */
  async function nextPage() {
    const over = new AbortController();
    const isShort = shortPages || position >= largePagesUntil;
    const pageRequest = { ...request, maximumPageSize: isShort ? 1 : PAGE_BATCHES, nextPageToken: tokens.at(-1) };
    signal?.throwIfAborted();
    const page = client
      .withAbortSignal(signal ? AbortSignal.any([signal, over.signal]) : over.signal, () =>
        client.workflowService.getWorkflowExecutionHistory(pageRequest),
      )
      .catch(explain(client, id));
    if (!isShort || !waitNewEvent) return page;
    const unlessBehind = sleep(PATIENCE_MS * stepsBack, undefined, { signal: over.signal })
      .then(describeRun)
      .then((now) => (Number(now?.historyLength) > seen ? undefined : page));
    return Promise.race([page, unlessBehind]).finally(() => over.abort());
  }

  for (;;) {
    const page = await nextPage();
    for (const event of page?.history?.events ?? []) {
      hasTaskIds ||= Number(event.taskId) > 0;
      const ofTask = event.workflowTaskScheduledEventAttributes ?? event.workflowTaskStartedEventAttributes;
      if (ofTask && hasTaskIds && !Number(event.taskId)) break;
      position = Number(event.eventId);
      if (position !== seen + 1) continue;
      [seen, stepsBack] = [position, 1];
      yield event;
    }
    if (position <= seen && page?.nextPageToken?.length) {
      tokens.push(page.nextPageToken);
    } else if (position > seen || wait || seen === 0) {
      // No history is empty, so a read that gave nothing has a gap too.
      // Each try that brings nothing new starts twice as far back, and in the end from the first page.
      tokens.length = Math.max(0, tokens.length - stepsBack);
      stepsBack *= 2;
      position = tokens.length === 0 ? 0 : Math.min(position, seen);
      await sleep(POLL_MS, undefined, { signal });
    } else return;
  }
}
