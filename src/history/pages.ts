import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Connection } from '@temporalio/client';
import { describe, explain } from './describe.js';
import { hasStatus } from './grpc.js';
import type { HistoryEvent } from './history.js';
import { tokenFor } from './page-token.js';

/** The server counts a page in batches of events, and gives at most this many. One batch always fits in 4 MB. */
const PAGE_BATCHES = 256;
/** How much may be unread for any page to fit. The rest of 4 MB is for what is written meanwhile. */
const UNREAD_BYTES = 3_000_000;
/** The size to aim at where more is unread. It leaves room for batches that are larger than the average. */
const PAGE_BYTES = 2_000_000;
const EVENTS_PER_BATCH = 2;
const POLL_MS = 50;
/** How long a request may go unanswered before the history is looked at for a reason. */
const PATIENCE_MS = 400;
/** Shorter than the SDK's first delay, so that it does not go on asking for a page that was too large. */
const GUESS_MS = 1200;

/** Lets a connection take messages of more than 4 MB. No reader needs it, though long lists come in fewer pages. */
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

interface Place {
  token: Uint8Array | undefined;
  /** The last event before this place. */
  eventId: number;
  /** At least this much of the history lies before it. */
  bytes: number;
}

const START: Place = { token: undefined, eventId: 0, bytes: 0 };

interface Page {
  events: HistoryEvent[];
  token: Uint8Array | undefined;
}

/** Fetches the pages of one history, each as large as the connection can take. */
class Pager {
  /** The whole history, when it was last described. */
  private size = { events: 0, bytes: 0 };
  /** When a page last reached the end of the history. */
  private caughtUpAt = 0;
  /** Up to this event pages have one batch, since a larger one did not come. */
  private shortUntil = 0;

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly options: EventOptions,
  ) {}

  async pageAt(place: Place): Promise<Page> {
    const { shortPages, signal } = this.options;
    signal?.throwIfAborted();
    if (shortPages || takesLargePages(this.client)) return this.fetch(place, shortPages ? 1 : PAGE_BATCHES);
    const fits = Date.now() - this.caughtUpAt < PATIENCE_MS || (await this.restFits(place));
    const page = await (fits ? this.unlessOutgrown(place) : this.guessed(place));
    if (page) return page;
    this.caughtUpAt = 0;
    return this.pageAt(place);
  }

  /** A page that should fit, going by the average of what is unread. Undefined if it did not come in time. */
  private async guessed(place: Place): Promise<Page | undefined> {
    const batchesLeft = (this.size.events - place.eventId) / EVENTS_PER_BATCH;
    const fitting = Math.floor((batchesLeft * PAGE_BYTES) / (this.size.bytes - place.bytes));
    const batches = Math.min(PAGE_BATCHES, fitting);
    // A wrong guess costs two seconds, in which a few batches can be read one by one.
    if (batchesLeft < PAGE_BATCHES || batches < 2 || place.eventId < this.shortUntil) return this.fetch(place, 1);
    try {
      return await this.client.withDeadline(Date.now() + GUESS_MS, () => this.fetch(place, batches));
    } catch (error) {
      if (!hasStatus(error, 'DEADLINE_EXCEEDED', 'RESOURCE_EXHAUSTED')) throw error;
      this.shortUntil = place.eventId + batches * EVENTS_PER_BATCH;
      return undefined;
    }
  }

  /** The SDK silently retries a page that is too large for most of a minute, so a slow one is checked for that. */
  private async unlessOutgrown(place: Place): Promise<Page | undefined> {
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.options.signal ?? over.signal]);
    const page = this.fetch(place, PAGE_BATCHES, signal).catch(async (error) => {
      if (!hasStatus(error, 'RESOURCE_EXHAUSTED') || (await this.restFits(place))) throw error;
      return undefined;
    });
    const watch = async () => {
      for (let ms = PATIENCE_MS; ; ms *= 2) {
        await sleep(ms, undefined, { signal });
        if (!(await this.restFits(place))) return undefined;
      }
    };
    return Promise.race([page, watch()]).finally(() => over.abort());
  }

  private async restFits({ bytes }: Place): Promise<boolean> {
    // A history only grows, so a rest that was too large needs no second look.
    if (this.size.bytes - bytes > UNREAD_BYTES) return false;
    const info = (await describe(this.client, this.id, this.options.runId)).workflowExecutionInfo;
    this.size = { events: Number(info?.historyLength ?? 0), bytes: Number(info?.historySizeBytes ?? 0) };
    return this.size.bytes - bytes <= UNREAD_BYTES;
  }

  private async fetch({ token }: Place, batches: number, signal = this.options.signal): Promise<Page> {
    const { client, id, options } = this;
    const request = () =>
      client.workflowService.getWorkflowExecutionHistory({
        namespace: client.options.namespace,
        execution: { workflowId: id, runId: options.runId },
        maximumPageSize: batches,
        nextPageToken: token,
        // A real server holds the request open. The time-skipping one would leave events out, so it is polled.
        waitNewEvent: !!options.wait && !skipsTime(client),
      });
    // The SDK never removes its listener from a signal, so each request gets one of its own.
    const sent = signal ? client.withAbortSignal(AbortSignal.any([signal]), request) : request();
    const { history, nextPageToken } = await sent.catch(explain(client, id));
    const events = history?.events ?? [];
    if (events.length < batches && batches > 1) this.caughtUpAt = Date.now();
    return { events, token: nextPageToken?.length ? nextPageToken : undefined };
  }
}

/**
 * A workflow's stored events, each once and in order. The server's pages cannot be taken as they come:
 *
 * - A page may end with the events of a workflow task that is not stored, whose ids other events may get.
 * - The token of a request that waits may pass over events, as `page-token.ts` explains.
 */
export async function* storedEvents(client: Client, id: string, options: EventOptions): AsyncGenerator<HistoryEvent> {
  const pager = new Pager(client, id, options);
  let place = START;
  /** The last event that was given out. */
  let seen = 0;
  /** The server gives no token once a workflow has closed or is paused, even if it has passed over events. */
  let lastToken: Uint8Array | undefined;
  /** An event that is not stored has no task id. On the time-skipping server no event has one. */
  let hasTaskIds = false;

  for (;;) {
    const [{ events, token }, seenBefore] = [await pager.pageAt(place), seen];
    let { eventId, bytes } = place;
    for (const event of events) {
      hasTaskIds ||= Number(event.taskId) > 0;
      const started = event.workflowTaskStartedEventAttributes;
      if ((started ?? event.workflowTaskScheduledEventAttributes) && hasTaskIds && !Number(event.taskId)) break;
      eventId = Number(event.eventId);
      bytes = Number(started?.historySizeBytes ?? 0) || bytes;
      if (eventId !== seen + 1) continue;
      seen = eventId;
      yield event;
    }
    // No history is empty, so a read that gave nothing has a gap too. After a gap only the start is a sure place.
    const hasGap = eventId > seen || seen === 0;
    if (!token && !hasGap && !options.wait) return;
    if ((!token || hasGap) && seen === seenBefore) await sleep(POLL_MS, undefined, { signal: options.signal });
    lastToken = token ?? lastToken;
    const next = (options.wait && tokenFor(seen + 1, lastToken)) || token;
    place = next && !hasGap ? { token: next, eventId, bytes } : START;
  }
}
