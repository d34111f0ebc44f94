import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { decodePayloads, type History, type HistoryEvent } from '../history/history.js';

const NOT_FOUND = 5;

/** Lets a connection take a large page of history. Without it, pages have to be very short. */
export const LARGE_MESSAGES = { 'grpc.max_receive_message_length': 128 * 1024 * 1024 };

const explain =
  ({ options }: Client, id: string) =>
  (error: unknown): never => {
    if (!isGrpcServiceError(error) || error.code !== NOT_FOUND) throw error;
    throw new UsageError(`There is no run ${id} in namespace ${options.namespace}, or it is past its retention.`);
  };

export const codecsOf = (client: Client) => client.options.loadedDataConverter.payloadCodecs;

/** The server counts a page in batches of events, each up to 4 MB, which is all that gRPC takes by default. */
function takesLargePages({ connection }: Client): boolean {
  return !(connection instanceof Connection) || 'grpc.max_receive_message_length' in connection.options.channelArgs;
}

interface EventOptions {
  runId?: string | undefined;
  /** Waits for new events until the workflow closes. */
  wait?: boolean;
  signal?: AbortSignal | undefined;
  /** The history is known to fit in one message. */
  small?: boolean;
}

/** A workflow's events, with their payloads decoded. Needs no worker. */
async function* eventsOf(client: Client, id: string, options: EventOptions = {}): AsyncGenerator<HistoryEvent> {
  const { runId, wait = false, signal, small = false } = options;
  const request = {
    namespace: client.options.namespace,
    execution: { workflowId: id, runId },
    maximumPageSize: small || takesLargePages(client) ? 256 : 1,
    waitNewEvent: wait,
  };
  let nextPageToken: Uint8Array | undefined;
  do {
    const fetchPage = () => client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
    const page = await (signal ? client.withAbortSignal(signal, fetchPage) : fetchPage()).catch(explain(client, id));
    await decodePayloads(page.history, codecsOf(client));
    yield* page.history?.events ?? [];
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

/** Every event so far, and then each new one. The caller stops at the one that closes the workflow. */
export async function* comingEvents(client: Client, id: string, signal?: AbortSignal): AsyncGenerator<HistoryEvent> {
  // A real server holds the request open. The time-skipping one would leave events out, so it is polled.
  const wait = !('testService' in client.connection && client.connection.testService);
  for (let seen = 0; ; await sleep(50, undefined, { signal })) {
    for await (const event of eventsOf(client, id, { wait, signal })) {
      if (Number(event.eventId) > seen) yield event;
      seen = Math.max(seen, Number(event.eventId));
    }
  }
}

const SMALL_HISTORY_BYTES = 3_000_000;

export async function fetchHistory(client: Client, id: string, runId?: string): Promise<History> {
  const size = takesLargePages(client)
    ? undefined
    : (await describe(client, id, runId)).workflowExecutionInfo?.historySizeBytes;
  const events: HistoryEvent[] = [];
  for await (const event of eventsOf(client, id, { runId, small: Number(size) < SMALL_HISTORY_BYTES }))
    events.push(event);
  const began = events[0]?.workflowExecutionStartedEventAttributes;
  // The time-skipping server leaves the id out.
  if (began) began.workflowId ||= id;
  return { events };
}

/** Raw, because the SDK's own `describe` fails on a payload that it cannot decode. */
export function describe(client: Client, id: string, runId?: string) {
  const { namespace } = client.options;
  return client.workflowService
    .describeWorkflowExecution({ namespace, execution: { workflowId: id, runId } })
    .catch(explain(client, id));
}
