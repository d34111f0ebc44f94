import { hash } from 'node:crypto';
import type { z } from 'zod';
import type { Agent } from '../../api/define-agent.js';
import type { Tools } from '../../api/hook.js';
import { UsageError } from '../../basics/errors.js';
import { checkOptions } from '../../basics/options.js';
import type { AgentClient } from '../../client/agent-client.js';
import type { ChatOptions } from '../../client/start.js';
import { checkInput } from '../../core/input.js';
import type { ChatSnapshot } from './messages.js';
import { readMessage } from './read-message.js';
import { ChatReaders } from './readers.js';
import { Refusal, refusalFor } from './refusal.js';
import { answer, resume } from './replies.js';
import { ReplyStream } from './reply-stream.js';
import type { Reveal } from './view.js';

export interface ChatUser<Context = unknown> {
  /** Names one user for good. Each user has chats of their own. */
  user: string;
  /** The context of the user's chats. A chat that was begun with another takes no more messages. */
  context?: Context | undefined;
}

export interface ChatHandlerOptions<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
> extends Pick<ChatOptions, 'taskQueue' | 'eager' | 'idle' | 'maxTurns' | 'model' | 'onVeto' | 'rollover'> {
  /** Give it the workers' `stream`, for text to arrive as it is written. */
  agents: AgentClient;
  agent: Agent<T, Schema, Output> | string;
  /** Says who sent a request, or gives null to refuse it. It must leave the body unread. */
  authorize(
    request: Request,
  ): ChatUser<NoInfer<z.input<Schema>>> | null | Promise<ChatUser<NoInfer<z.input<Schema>>> | null>;
  reveal?: Reveal | undefined;
  /** Default: 4 MB. `useChat` posts the whole chat with every message, unless it is told otherwise. */
  maxBodyBytes?: number | undefined;
  /** Whether a user may attach a file by this URL, which the provider fetches with your account. Default: none may. */
  allowFileUrl?(url: URL, user: string): boolean;
  /** Gets each error that the browser is told only a status of 500 about. Default: `console.error`. */
  onError?(error: unknown): void;
}

const MAX_BODY_BYTES = 4 * 1024 * 1024;
const NO_STORE = { 'cache-control': 'no-store' };

/** The id of the run behind a user's chat, for `trace` and the other methods of `AgentClient`. */
export function chatRunId(agent: { name: string } | string, user: string, chatId: string): string {
  const name = typeof agent === 'string' ? agent : agent.name;
  return `chat-${hash('sha256', JSON.stringify([name, user, chatId]))}`;
}

/** Only the end of the path counts, so that the handler can be mounted anywhere. */
function routeOf({ method, url, headers }: Request) {
  const [, chat = '', action] = /\/([^/]+)\/(messages|stream|stop)$/.exec(new URL(url).pathname) ?? [];
  if (method === 'GET' && !action) throw new Refusal(404, 'Ask for <chat id>/messages or <chat id>/stream.');
  const wanted = action === 'messages' || action === 'stream' ? 'GET' : 'POST';
  if (method !== wanted) throw new Refusal(405, `This address takes ${wanted}.`);
  // A form cannot send this type, and another site's script can only with the server's leave.
  if (method === 'POST' && !/^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')) {
    throw new Refusal(415, 'The content type must be application/json.');
  }
  try {
    return { action, chatId: decodeURIComponent(chat) };
  } catch {
    throw new Refusal(400, "The chat's id is not properly encoded.");
  }
}

/**
 * Serves an agent to the AI SDK's `useChat`. Mount it at a path such as /api/chat, and at all that is below it.
 *
 * @example chatHandler({ agents, agent: 'support', authorize: async (request) => signedInUser(request) })
 */
export function chatHandler<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
>(options: ChatHandlerOptions<T, Schema, Output>): (request: Request) => Promise<Response> {
  checkOptions('chatHandler', options, [
    ...(['agents', 'agent', 'authorize', 'reveal', 'maxBodyBytes', 'allowFileUrl', 'onError'] as const),
    ...(['taskQueue', 'eager', 'idle', 'maxTurns', 'model', 'onVeto', 'rollover'] as const),
  ]);
  checkOptions("chatHandler's `reveal`", options.reveal, ['reasons', 'results']);
  if (Object.values(options.reveal ?? {}).some((value) => value !== undefined && typeof value !== 'boolean')) {
    throw new UsageError('Each field of `reveal` must be true or false.');
  }
  const {
    agents,
    agent,
    authorize,
    reveal = {},
    maxBodyBytes = MAX_BODY_BYTES,
    allowFileUrl,
    onError = console.error,
    ...placed
  } = options;
  const { taskQueue, eager, ...settings } = placed;
  if (typeof authorize !== 'function') {
    throw new UsageError('chatHandler needs `authorize`: a function from a request to { user, context? } or null.');
  }
  if (!(maxBodyBytes > 0)) throw new UsageError('`maxBodyBytes` must be a positive number.');
  // A wrong option shows when the server starts, and not at a user's first message.
  checkInput({ ...settings, prompt: '.' });
  const readers = new ChatReaders(agents.temporal, reveal);

  function respond(stream: ReplyStream, feeding: Promise<void>): Promise<Response> {
    feeding.catch((error: unknown) => stream.signal.aborted || stream.fail(refusalFor(error, onError)));
    return stream.response;
  }

  async function send(request: Request, { user, context }: ChatUser<z.input<Schema>>): Promise<Response> {
    const { chatId, ...message } = await readMessage(request, maxBodyBytes);
    if (message.attachments?.some(({ url }) => !url.startsWith('data:') && !allowFileUrl?.(new URL(url), user))) {
      throw new Refusal(400, 'A file cannot be attached by that URL. Send its content as a data URL.');
    }
    const id = chatRunId(agent, user, chatId);
    const { messageId } = message;
    const chat = (signal: AbortSignal) => agents.chat(agent, { ...placed, ...message, id, context, signal });
    const stream = new ReplyStream(messageId, request);
    return respond(stream, answer(agents, readers, { id, messageId }, chat, stream));
  }

  async function handle(request: Request, done: AbortSignal): Promise<Response> {
    const { action, chatId } = routeOf(request);
    const who = await authorize(request);
    if (!who) throw new Refusal(401, 'Sign in to chat.');
    // All users with a missing name would share their chats.
    if (typeof who.user !== 'string' || !who.user) throw new UsageError('`authorize` must give a `user` with text.');
    if (!action) return send(request, who);

    const id = chatRunId(agent, who.user, chatId);
    if (action === 'stop') {
      await agents.interrupt(id);
      return new Response(null, { status: 204 });
    }
    const reader = await readers.open(id, done);
    if (action === 'messages') {
      const snapshot: ChatSnapshot = reader?.view.snapshot() ?? { status: 'ready', messages: [] };
      return Response.json(snapshot, { headers: NO_STORE });
    }
    const exchange = reader?.view.exchanges.at(-1);
    if (!reader || !exchange || exchange.ended) return new Response(null, { status: 204, headers: NO_STORE });
    const stream = new ReplyStream(exchange.messageId, request);
    return respond(stream, resume(agents, id, reader, exchange, stream));
  }

  return async (request) => {
    const done = new AbortController();
    try {
      return await handle(request, done.signal);
    } catch (error) {
      return refusalFor(error, onError).response();
    } finally {
      done.abort();
    }
  };
}
