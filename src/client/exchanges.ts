// Sending a message to a run, and waiting for what comes of it.

import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { UsageError } from '../basics/errors.js';
import { checkMessage, type UserMessage } from '../core/input.js';
import { type ChatResult, RunError } from '../core/result.js';
import { messageHash } from '../core/rollover.js';
import { CHAT, type ExpectedChat, REPEATED, UPDATE } from '../format/protocol.js';
import type { Beginning } from '../history/beginning.js';
import { describe } from '../history/describe.js';
import { fetchBeginning, goBack } from '../history/executions.js';
import { locate } from '../history/locate.js';
import { isOpen } from '../history/status.js';
import { followFrom } from './follow.js';
import type { DetailEvent, RunEvent } from './run-event.js';
import { update } from './updates.js';

export const post = async (client: Client, id: string, message: UserMessage): Promise<number> =>
  update<number>(client, id, UPDATE.send, [checkMessage(message)]);

/** Adds a message and waits for its exchange. The run itself gives the result, so no history is read as a rule. */
export async function converse(
  client: Client,
  id: string,
  message: UserMessage,
  expected?: ExpectedChat,
  signal?: AbortSignal,
): Promise<ChatResult> {
  checkMessage(message);
  // With an id, a message can be found in history if its run is terminated before the update returns.
  const messageId = message.messageId ?? randomUUID();
  const args = [{ ...message, messageId }, ...(expected ? [expected] : [])];
  let number: number;
  try {
    number = await update<number>(client, id, CHAT.converse, args).catch(exchangeOfRepeat);
  } catch (error) {
    const seen = error instanceof UsageError && error.code === 'closed' && (await numberOf(client, id, messageId));
    if (!seen) throw error;
    return resultOf(client, id, seen);
  }
  // History has the result too, if the query finds none or no worker answers it.
  const kept = await client.workflow
    .getHandle(id)
    .query<ChatResult | null, [number]>(CHAT.result, number)
    .catch(() => null);
  if (kept) return kept;
  signal?.throwIfAborted();
  return resultOf(client, id, number, { signal });
}

/** The run refuses a message that it has already, and names its exchange. */
function exchangeOfRepeat(error: unknown): number {
  const cause = error instanceof UsageError && error.cause;
  if (cause instanceof ApplicationFailure && cause.type === REPEATED) return Number(cause.details?.[0]);
  throw error;
}

/** The exchange that a message began in a run that has closed, if the run read it. */
async function numberOf(client: Client, id: string, messageId: string): Promise<number | undefined> {
  if (isOpen((await describe(client, id)).workflowExecutionInfo)) return undefined;
  const { runId, handover } = await fetchBeginning(client, id, await locate(client, id, 'begun'));
  let number = (handover?.inbox.ids.lastIndexOf(messageHash(messageId)) ?? -1) + 1;
  for await (const event of followFrom(client, id, runId, { detailed: true })) {
    if (event.type === 'message' && event.messageId === messageId) number = event.exchange;
  }
  return number || undefined;
}

/** Reads the result of the nth user message from history, waiting if need be. It reads no execution before that message's. */
export async function resultOf(
  client: Client,
  id: string,
  number: number,
  { onEvent, signal }: { onEvent?: (event: RunEvent | DetailEvent) => void; signal?: AbortSignal } = {},
): Promise<ChatResult> {
  if (!Number.isInteger(number) || number < 1) throw new UsageError("An exchange's number is a whole number from 1.");
  const readBefore = ({ handover }: Beginning) => handover?.record.exchange.number ?? 0;
  const began = await goBack(client, id, await locate(client, id, 'begun'), (each) => readBefore(each) < number);
  if (began.handover && readBefore(began) > number) {
    throw new UsageError(`Message ${number} of run ${id} is past its retention.`, { code: 'not_found' });
  }
  for await (const event of followFrom(client, id, began.runId, { detailed: true, signal })) {
    onEvent?.(event);
    if (event.type !== 'end' && (event.type !== 'exchange' || event.exchange !== number)) continue;
    const { outcome } = event;
    if (number > Math.max(1, event.exchange)) {
      throw new UsageError(`Run ${id} ended ${outcome.ended} before it read this message.`, { code: 'closed' });
    }
    if (outcome instanceof RunError) throw outcome;
    return outcome;
  }
  throw new Error(`The history of ${id} stops before its end.`);
}
