import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Connection } from '@temporalio/client';
import { describe, explain } from './describe.js';
import { hasStatus } from './grpc.js';
import type { HistoryEvent } from './history.js';

/** The server counts a page in batches of events, and gives at most this many. One batch always fits in 4 MB. */
const PAGE_BATCHES = 256;
/** How much may be unread for a page to have many batches. The rest of 4 MB is for what is written meanwhile. */
const UNREAD_BYTES = 3_000_000;
const POLL_MS = 50;
/** How long a request may go unanswered before the history is looked at for a reason. */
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

/** A history cannot be read from an event id, only from the token that came with a page. */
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
  /** The page had room for more, so the server passed over nothing. */
  hasRoom: boolean;
}

/** Fetches the pages of one history, each as large as the connection can take. */
class Pager {
  /** The whole history, when it was last described. */
  private size = { events: 0, bytes: 0 };
  private readonly waits: boolean;

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly options: EventOptions,
  ) {
    // A real server holds the request open. The time-skipping one would leave events out, so it is polled.
    this.waits = !!options.wait && !skipsTime(client);
  }

  /** Undefined if `place` turns out to lie beyond events that the server passed over, which a sure one cannot. */
  async pageAt(place: Place, isSure: boolean): Promise<Page | undefined> {
    const { shortPages, signal } = this.options;
    signal?.throwIfAborted();
    const isLimited = !takesLargePages(this.client);
    const isLarge = !shortPages && (!isLimited || (await this.restFits(place)));
    const over = new AbortController();
    const stop = signal ? AbortSignal.any([signal, over.signal]) : over.signal;
    const mayOverflow = isLarge && isLimited;
    const page = this.fetch(place, isLarge ? PAGE_BATCHES : 1, this.waits, stop).catch(async (error) => {
      if (!mayOverflow || !hasStatus(error, 'RESOURCE_EXHAUSTED') || (await this.restFits(place))) throw error;
      return 'too large' as const;
    });
    const trouble = this.watch(place, { mayOverflow, mayBeBeyond: this.waits && !isSure }, stop);
    const outcome = await Promise.race([page, trouble]).finally(() => over.abort());
    if (outcome === 'too large') return this.pageAt(place, isSure);
    return outcome === 'beyond' ? undefined : outcome;
  }

  /**
   * Finds out why a request is not answered. The SDK silently retries a page that is too large for most of a minute,
   * and a request from beyond a gap waits for events that may never come.
   */
  private async watch(place: Place, risks: { mayOverflow: boolean; mayBeBeyond: boolean }, signal: AbortSignal) {
    let { mayBeBeyond } = risks;
    for (let ms = PATIENCE_MS; ; ms *= 2) {
      await sleep(ms, undefined, { signal });
      if (!risks.mayOverflow && !mayBeBeyond) continue;
      await this.measure();
      if (risks.mayOverflow && this.size.bytes - place.bytes > UNREAD_BYTES) return 'too large';
      if (!mayBeBeyond || this.size.events <= place.eventId) continue;
      // A request that does not wait tells a gap from a slow connection: only the latter gives the next event.
      const { events } = await this.fetch(place, 1, false, signal);
      if (Number(events[0]?.eventId) !== place.eventId + 1) return 'beyond';
      mayBeBeyond = false;
    }
  }

  private async restFits({ bytes }: Place): Promise<boolean> {
    // A history only grows, so a rest that was too large needs no second look.
    if (this.size.bytes - bytes <= UNREAD_BYTES) await this.measure();
    return this.size.bytes - bytes <= UNREAD_BYTES;
  }

  private async measure(): Promise<void> {
    const info = (await describe(this.client, this.id, this.options.runId)).workflowExecutionInfo;
    this.size = { events: Number(info?.historyLength ?? 0), bytes: Number(info?.historySizeBytes ?? 0) };
  }

  private async fetch({ token }: Place, batches: number, waitNewEvent: boolean, signal: AbortSignal): Promise<Page> {
    const { client, id } = this;
    const { history, nextPageToken } = await client
      .withAbortSignal(signal, () =>
        client.workflowService.getWorkflowExecutionHistory({
          namespace: client.options.namespace,
          execution: { workflowId: id, runId: this.options.runId },
          maximumPageSize: batches,
          nextPageToken: token,
          waitNewEvent,
        }),
      )
      .catch(explain(client, id));
    const events = history?.events ?? [];
    return { events, token: nextPageToken?.length ? nextPageToken : undefined, hasRoom: events.length < batches };
  }
}

/**
 * A workflow's stored events, each once and in order. The server's pages cannot be taken as they come:
 *
 * - A page may end with the events of a workflow task that is not stored, whose ids other events may get.
 * - When events are written during a read, the server sends one page of them and passes over the rest. The next
 *   request then gives later events, or waits for them. So pages are large whenever what is unread fits in one.
 */
export async function* storedEvents(client: Client, id: string, options: EventOptions): AsyncGenerator<HistoryEvent> {
  const pager = new Pager(client, id, options);
  /** Where the next page begins, and the latest place from which the server is known to pass over nothing. */
  let [place, sure] = [START, START];
  /** The last event that was given out, now and at the last gap. */
  let [seen, seenAtGap] = [0, 0];
  /** An event that is not stored has no task id. On the time-skipping server no event has one. */
  let hasTaskIds = false;

  for (;;) {
    const page = await pager.pageAt(place, place === sure);
    let { eventId, bytes } = place;
    for (const event of page?.events ?? []) {
      hasTaskIds ||= Number(event.taskId) > 0;
      const started = event.workflowTaskStartedEventAttributes;
      if ((started ?? event.workflowTaskScheduledEventAttributes) && hasTaskIds && !Number(event.taskId)) break;
      eventId = Number(event.eventId);
      bytes = Number(started?.historySizeBytes ?? 0) || bytes;
      if (eventId !== seen + 1) continue;
      seen = eventId;
      yield event;
    }
    if (eventId <= seen && page?.token) {
      const isSure = page.hasRoom && (place === sure || eventId > place.eventId);
      place = { token: page.token, eventId, bytes };
      if (isSure) sure = place;
    } else if (eventId > seen || options.wait || seen === 0) {
      // No history is empty, so a read that gave nothing has a gap too.
      if (seen === seenAtGap) {
        sure = START;
        await sleep(POLL_MS, undefined, { signal: options.signal });
      }
      [place, seenAtGap] = [sure, seen];
    } else return;
  }
}
