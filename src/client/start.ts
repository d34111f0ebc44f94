// Beginning a run, or a conversation.

import { randomBytes, randomUUID } from 'node:crypto';
import { addAbortListener, setMaxListeners } from 'node:events';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { requireOptions } from '../basics/options.js';
import { checkContext, checkInput, type RunInput } from '../core/input.js';
import type { ChatResult } from '../core/result.js';
import { byteLength } from '../format/limits.js';
import { MEMO, OWNER_MEMO } from '../format/protocol.js';
import type { Owner, Utterance } from '../format/terms.js';
import { checkSignal, nameOf } from './arguments.js';
import { converse, resultOf } from './exchanges.js';
import { scopedTo, tenantOf } from './tenants.js';

export interface Placement {
  /** Default: the agent's name. */
  taskQueue?: string | undefined;
  /** Hands the first task straight to a worker that shares the client's `NativeConnection`. */
  eager?: boolean | undefined;
}

export type StartOptions<Context = unknown> = RunInput<Context> &
  Placement & {
    /** The workflow id. One that has been used is refused. Default: the agent's name and a random suffix. */
    id?: string | undefined;
  };

/** The run's settings, such as `model` and `idle`, count only for the message that begins the conversation. */
export type ChatOptions<Context = unknown> = Omit<RunInput, 'prompt' | 'context'> &
  Placement & {
    /** The conversation's id, which is its workflow id. */
    id: string;
    message: string;
    /** A message with an id that the conversation has seen gives the first one's result, or is tried again if that failed. */
    messageId?: string | undefined;
    /** A later message may leave it out. It can bring another only if it names the conversation's `user`. */
    context?: Context | undefined;
    /** What was said elsewhere before. Its user messages pass the `prompt` hooks, and a vetoed one is dropped. */
    history?: readonly Utterance[] | undefined;
    /** Stops the wait. A message that the conversation has taken is still answered. */
    signal?: AbortSignal | undefined;
  };

const RUN_OPTIONS = [
  'id',
  'attachments',
  'context',
  'user',
  'tenant',
  'model',
  'onVeto',
  'maxTurns',
  'idle',
  'rollover',
  'taskQueue',
  'eager',
] as const;
const ID_BYTES = 200;
export const CHAT_IDLE = '30d';
/** Static details cannot be changed, so they must be as true of a finished run as of one that has no worker yet. */
const DETAILS =
  "`loop-veto trace <id>` shows this run's turns, calls and vetoes. `loop-veto worker <agent's folder>` serves its agent.";

export function checkId(id: string): void {
  if (typeof id === 'string' && id && byteLength(id) <= ID_BYTES) return;
  throw new UsageError(`A run's id must have 1 to ${ID_BYTES} bytes.`);
}

/** The client for the tenant that a run is to have. A tenant's own client has no choice. */
export function clientFor(client: Client, tenant: string | undefined): Client {
  return tenant === undefined ? client : scopedTo(client, tenant);
}

/** False if the id has been used. */
export async function begin(
  client: Client,
  agent: Agent | string,
  id: string,
  options: Placement & Partial<RunInput> & { gate?: true },
) {
  const name = nameOf(agent);
  const { taskQueue = name, eager, ...given } = options;
  const input = { ...given, tenant: tenantOf(client) ?? undefined };
  const { user, tenant } = checkInput(input);
  const owner: Owner = { user, tenant };
  if (typeof agent !== 'string') checkContext(agent, input.context);
  checkId(id);
  if (typeof taskQueue !== 'string' || !taskQueue) throw new UsageError("`taskQueue` must be a task queue's name.");
  try {
    await client.workflow.start(name, {
      workflowId: id,
      taskQueue,
      args: [input],
      memo: { [MEMO]: {}, ...((user ?? tenant) !== undefined && { [OWNER_MEMO]: owner }) },
      // The Web UI can show this with no worker, unlike anything that the run itself says.
      staticDetails: DETAILS,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      requestEagerStart: eager,
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** Starts a run, and returns its id. */
export async function start(client: Client, agent: Agent | string, options: StartOptions): Promise<string> {
  requireOptions('start', options, ['prompt', ...RUN_OPTIONS]);
  const { id = `${nameOf(agent)}-${randomBytes(5).toString('hex')}`, ...rest } = options;
  if (await begin(clientFor(client, rest.tenant), agent, id, rest)) return id;
  throw new UsageError(`The id ${id} has been used. Choose another, or look at that run's trace.`);
}

export async function chat(client: Client, agent: Agent | string, options: ChatOptions): Promise<ChatResult> {
  requireOptions('chat', options, ['message', 'messageId', 'history', 'signal', ...RUN_OPTIONS]);
  const { signal } = options;
  checkSignal(signal);
  if (!signal) return exchange(client, agent, options);
  signal.throwIfAborted();
  // A `Connection` leaves a listener behind for every request, so it gets a signal that lasts only for this message.
  const own = AbortSignal.any([signal]);
  setMaxListeners(Infinity, own);
  return new Promise((resolve, reject) => {
    // A `NativeConnection` cannot cancel a request, so the signal also ends the wait by itself.
    const listener = addAbortListener(signal, () => reject(signal.reason));
    client
      .withAbortSignal(own, () => exchange(client, agent, options))
      .then(resolve, reject)
      .finally(() => listener[Symbol.dispose]());
  });
}

async function exchange(given: Client, agent: Agent | string, options: ChatOptions): Promise<ChatResult> {
  const client = clientFor(given, options.tenant);
  // Even with no id from the caller, Temporal's own retry of a request must not double the message.
  const { id, message: text, messageId = randomUUID(), history, idle = CHAT_IDLE, signal, ...rest } = options;
  checkId(id);
  const expected = { agent: nameOf(agent), context: rest.context, user: rest.user };
  const send = () => converse(client, id, { text, attachments: rest.attachments, messageId }, expected, signal);
  try {
    return await send();
  } catch (error) {
    if (!(error instanceof UsageError && error.code === 'not_found')) throw error;
  }
  const input = { ...rest, idle, prompt: text, chat: { messageId, history } };
  // Of two first messages at once, one begins the conversation and the other joins it.
  return (await begin(client, agent, id, input)) ? resultOf(client, id, 1, { signal }) : send();
}
