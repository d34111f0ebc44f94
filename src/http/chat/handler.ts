import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import type { Agent } from '../../api/define-agent.js';
import type { Tools } from '../../api/hook.js';
import { UsageError } from '../../basics/errors.js';
import { isObject } from '../../basics/json.js';
import { checkOptions, requireOptions } from '../../basics/options.js';
import type { AgentClient } from '../../client/agent-client.js';
import { nameOf } from '../../client/arguments.js';
import type { ChatOptions } from '../../client/start.js';
import { checkInput } from '../../core/input.js';
import { giveAnswers, goOn } from './answers.js';
import { digestOf } from './exchange.js';
import { type ChatAnswer, type ChatSnapshot, replyId } from './messages.js';
import { whileReachable } from './outage.js';
import { type PostedMessage, readAnswer, readJson, readPost } from './read-message.js';
import { ChatReaders } from './readers.js';
import { Refusal, refusalFor } from './refusal.js';
import { reply, resume } from './replies.js';
import { ReplyStream } from './reply-stream.js';
import type { Reveal } from './shown-calls.js';

export interface ChatUser<Context = unknown> {
  /** Names one user for good. Each user has chats of their own. */
  user: string;
  /** The tenant whose user this is. The same name in two tenants is two people. */
  tenant?: string | undefined;
  /** The context of the user's chats. A changed one applies from the user's next message on. */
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
  /** Gets each error that the browser is told only a status of 500 or 503 about. Default: `console.error`. */
  onError?(error: unknown): void;
}

const MAX_BODY_BYTES = 4 * 1024 * 1024;
const NO_STORE = { 'cache-control': 'no-store' };

/** The id of the run behind a user's chat, for `trace` and the other methods of `AgentClient`. */
export function chatRunId(agent: { name: string } | string, user: string, chatId: string, tenant?: string): string {
  const name = nameOf(typeof agent === 'string' ? agent : agent?.name);
  return `chat-${hash('sha256', JSON.stringify([name, user, chatId, ...(tenant ? [tenant] : [])]))}`;
}

/** The user that `authorize` gave, with the client that sees their tenant's runs and no others. */
function visitorOf<Context>(all: AgentClient, { user, tenant = all.tenant ?? undefined, context }: ChatUser<Context>) {
  // All users with a missing name would share their chats, and so would all tenants.
  if (typeof user !== 'string' || !user) throw new UsageError('`authorize` must give a `user` with text.');
  if (tenant !== undefined && (typeof tenant !== 'string' || !tenant)) {
    throw new UsageError('`authorize` must give a `tenant` with text, or none.');
  }
  return { user, tenant, context, agents: all.forTenant(tenant ?? null) };
}

type Route = { action: string | undefined; chatId: string };

/** Only the end of the path counts, so that the handler can be mounted anywhere. */
function routeOf({ method, url, headers }: Request): Route {
  const [, chat = '', action] = /\/([^/]+)\/(messages|stream|stop|answer)$/.exec(new URL(url).pathname) ?? [];
  if (method === 'GET' && !action) throw new Refusal(404, 'Ask for <chat id>/messages or <chat id>/stream.');
  // A message is posted to the handler's own path, which may end as these do.
  const allowed = action === 'messages' || action === 'stream' ? ['GET', 'POST'] : ['POST'];
  if (!allowed.includes(method)) throw new Refusal(405, `This address takes ${allowed.join(' or ')}.`);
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
 * Make it once: it caches the history of up to 1,000 chats, or 128 MB. Its routes are:
 *
 * - `POST /` sends the body's last message, and streams the reply until it ends or waits for a person.
 * - `GET /:id/messages` gives a `ChatSnapshot`.
 * - `GET /:id/stream` streams an unfinished or cut reply from its start, or else gives 204.
 * - `POST /:id/stop` interrupts the exchange. Closing a connection stops nothing.
 * - `POST /:id/answer` takes `{ id, approved }` and gives 204. It gives 403 if the user may not approve that request,
 *   404 if the chat has no such request, and 409 if it was settled the other way or a yes came too late.
 *
 * If Temporal is down, a request gets a 503 within about 8 seconds, and an open stream ends with an error.
 *
 * @example chatHandler({ agents, agent: 'support', authorize: async (request) => signedInUser(request) })
 */
export function chatHandler<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
>(options: ChatHandlerOptions<T, Schema, Output>): (request: Request) => Promise<Response> {
  requireOptions('chatHandler', options, [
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
    throw new UsageError(
      'chatHandler needs `authorize`: a function from a request to { user, tenant?, context? } or null.',
    );
  }
  if (!(maxBodyBytes > 0)) throw new UsageError('`maxBodyBytes` must be a positive number.');
  // A wrong option shows when the server starts, and not at a user's first message.
  checkInput({ ...settings, prompt: '.' });
  const readers = new ChatReaders(agents.temporal, reveal);
  /** By a run's id, the reply that a browser has only a part of. */
  const cut = new LRUCache<string, string>({ max: 10_000 });

  function respond(id: string, stream: ReplyStream, feeding: Promise<void>): Promise<Response> {
    stream.signal.addEventListener('abort', () => (stream.isWhole ? cut.delete(id) : cut.set(id, stream.replyId)));
    whileReachable(agents.temporal, id, feeding).catch(
      (error: unknown) => stream.signal.aborted || stream.fail(refusalFor(error, onError)),
    );
    return stream.response;
  }

  type Visitor = ReturnType<typeof visitorOf<z.input<Schema>>>;
  const runOf = ({ user, tenant }: Visitor, chatId: string) => chatRunId(agent, user, chatId, tenant);

  function send(request: Request, { agents, user, context }: Visitor, id: string, said: PostedMessage) {
    const { isRepeated, ...message } = said;
    if (message.attachments?.some(({ url }) => !url.startsWith('data:') && !allowFileUrl?.(new URL(url), user))) {
      throw new Refusal(400, 'A file cannot be attached by that URL. Send its content as a data URL.');
    }
    const { messageId } = message;
    const chat = (signal: AbortSignal) => agents.chat(agent, { ...placed, ...message, id, user, context, signal });
    const stream = new ReplyStream(replyId(messageId), request);
    const posted = { id, messageId, isRepeated, digest: digestOf(message.message, message.attachments) };
    return respond(id, stream, reply(agents, readers, posted, chat, stream));
  }

  async function take(who: Visitor, id: string, answers: readonly ChatAnswer[], done: AbortSignal) {
    const giving = readers.open(who.agents.temporal, id, done).then((reader) => giveAnswers(who, reader, answers));
    return whileReachable(agents.temporal, id, giving);
  }

  async function post(request: Request, who: Visitor, { action, chatId }: Route, done: AbortSignal) {
    const body = await readJson(request, maxBodyBytes);
    if ((action === 'stop' || action === 'answer') && !(isObject(body) && 'messages' in body)) {
      const id = runOf(who, chatId);
      if (action === 'stop') await whileReachable(agents.temporal, id, who.agents.interrupt(id));
      else await take(who, id, [readAnswer(body)], done);
      return new Response(null, { status: 204 });
    }
    const posted = readPost(body);
    const id = runOf(who, posted.chatId);
    if ('said' in posted) return send(request, who, id, posted.said);
    const answered = await take(who, id, posted.answers, done);
    const stream = new ReplyStream(answered.own.replyId, request);
    return respond(id, stream, goOn(who.agents, id, answered, stream));
  }

  async function handle(request: Request, done: AbortSignal): Promise<Response> {
    const route = routeOf(request);
    const signedIn = await authorize(request);
    if (!signedIn) throw new Refusal(401, 'Sign in to chat.');
    const who = visitorOf(agents, signedIn);
    if (request.method === 'POST') return post(request, who, route, done);

    const id = runOf(who, route.chatId);
    const reader = await whileReachable(agents.temporal, id, readers.open(who.agents.temporal, id, done));
    const exchange = reader?.view.exchanges.at(-1);
    if (route.action === 'messages') {
      if (exchange?.ending) cut.delete(id);
      const snapshot: ChatSnapshot = reader?.view.snapshot() ?? { status: 'ready', messages: [] };
      return Response.json(snapshot, { headers: NO_STORE });
    }
    // After a 204, `useChat` keeps what it has of a reply. So one that was cut is sent again, though it is over.
    if (!reader || !exchange || (exchange.ending && cut.get(id) !== exchange.replyId)) {
      return new Response(null, { status: 204, headers: NO_STORE });
    }
    const stream = new ReplyStream(exchange.replyId, request);
    return respond(id, stream, resume(who.agents, id, reader, exchange, stream));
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
