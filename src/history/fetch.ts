import type { Client } from '@temporalio/client';
import { Decoder } from './decode.js';
import type { WorkflowInfo } from './describe.js';
import { type History, type HistoryEvent, valueIn } from './history.js';
import { type EventOptions, storedEvents } from './pages.js';

export const decoderFor = ({ options }: Client, workflowId: string): Decoder =>
  new Decoder(options.loadedDataConverter, { namespace: options.namespace, workflowId });

/** A field of a listed or described workflow's memo. Read each once for an `info`, since it is decoded in place. */
export async function memoField<Value>(client: Client, info: WorkflowInfo, field: string): Promise<Value | undefined> {
  const payload = info?.memo?.fields?.[field];
  if (payload) await decoderFor(client, info?.execution?.workflowId ?? '').part(payload);
  return valueIn<Value>(payload);
}

/** A workflow's events, with their payloads decoded. Needs no worker. */
export async function* eventsOf(client: Client, id: string, options: EventOptions): AsyncGenerator<HistoryEvent> {
  const decoder = decoderFor(client, id);
  for await (const event of storedEvents(client, id, options)) {
    await decoder.event(event);
    yield event;
  }
}

export async function fetchHistory(client: Client, id: string, runId?: string): Promise<History> {
  const events: HistoryEvent[] = [];
  for await (const event of eventsOf(client, id, { runId })) events.push(event);
  const began = events[0]?.workflowExecutionStartedEventAttributes;
  // The time-skipping server leaves the id out.
  if (began) began.workflowId ||= id;
  return { events };
}
