// Keeps the AI SDK's `Chat` equal to its run's history. A stream alone cannot: it may be cut, it does not bring what
// happens after an approval, and it cannot change a message that a hook masked.
import { messageOf, UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import { type ChatAnswer, type ChatSnapshot, replyId } from '../http/chat/messages.js';
import {
  canRetry,
  merge,
  metadataOf,
  type PageMessage,
  withAnswers,
  withOpenReply,
  withUnsent,
} from './page-messages.js';
import { type Fetch, Requests } from './requests.js';
import type { SdkChat, SdkInit, Sending } from './sdk.js';

/** These are missing where a page is rendered on a server, or in a native app. */
const browser: Partial<EventTarget> & { fetch: Fetch; document?: EventTarget & { hidden: boolean } } = globalThis;

const POLL_MS = 1000;
const RETRY_MS = 2000;

export interface SyncOptions {
  /** The chat's id. Keep it in the address or in storage, so that a reload finds the chat again. */
  id: string;
  /** Where `chatHandler` is mounted. Default: /api/chat. */
  api?: string | undefined;
  /** Makes every request, so it is the place for headers and credentials. */
  fetch?: Fetch | undefined;
}

export interface SyncState {
  /** `waiting` means that a call waits for approval or for its outcome. The user can go on talking meanwhile. */
  status: 'loading' | 'ready' | 'replying' | 'waiting' | 'closed';
  /** Why the page may be out of date, or an answer was not taken, in words for the user. Loading is tried again by itself. */
  error: string | undefined;
  /** Whether the last message was not sent, or its reply failed or ran out of tokens. */
  canRetry: boolean;
}

/** Its functions need no `this`, so they can be handed to a framework as they are. */
export class ChatSync<Chat extends SdkChat = SdkChat> {
  /** For `useChat({ chat })`. */
  readonly chat: Chat;
  private state: SyncState = { status: 'loading', error: undefined, canRetry: false };
  private readonly requests: Requests;
  private readonly listeners = new Set<() => void>();
  private stored: ChatSnapshot['status'] | undefined;
  /** Set while the chat itself has a request open. `posted` settles once the run has the message, or has refused it. */
  private busy: { messageId?: string | undefined; posted?: Promise<unknown> } | undefined;
  /** The user's answers by their requests' ids, and why the latest was not taken. */
  private readonly answers = new Map<string, boolean>();
  private refusal: string | undefined;
  private loading = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(create: (init: SdkInit) => Chat, { id, api = '/api/chat', fetch = browser.fetch }: SyncOptions) {
    this.requests = new Requests(api, id, fetch);
    this.chat = create({
      id,
      transport: {
        resumeStreamIsReplay: true,
        sendMessages: (sending) => this.post(sending),
        reconnectToStream: ({ abortSignal }) => this.requests.resume(abortSignal),
      },
      onFinish: ({ message }) => this.finish(message),
    });
    // By itself the SDK sends no answer during a reply, and finds no request in a `data-outcome`.
    const mark = this.chat.addToolApprovalResponse;
    this.chat.addToolApprovalResponse = (answer) => this.answer(answer, mark);
  }

  getState = (): SyncState => this.state;

  /** The chat is kept in step for as long as anybody listens. Gives the function that stops listening. */
  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    if (this.listeners.size === 1) this.listen('addEventListener');
    return () => {
      if (this.listeners.delete(listener) && this.listeners.size === 0) this.listen('removeEventListener');
    };
  };

  /** Takes what `sendMessage` takes. False if the message is blank, a reply is under way or the chat is closed. */
  send = (message: NonNullable<Parameters<Chat['sendMessage']>[0]>): boolean => {
    const { status } = this.state;
    if (status === 'replying' || status === 'closed' || message.text?.trim() === '') return false;
    // `sendMessage` awaits before it posts, and a second Enter can come in between.
    this.refusal = undefined;
    this.begin({});
    this.chat.sendMessage(message).catch((error: unknown) => this.end(messageOf(error)));
    return true;
  };

  /** Sends the last message again, under the same id, so that nothing is done twice. */
  retry = (): void => {
    if (this.state.canRetry) void this.chat.regenerate();
  };

  /** Ends the reply. The `stop` of `useChat` only closes the connection, and the agent would go on. */
  stop = async (): Promise<void> => {
    await this.busy?.posted;
    await this.requests.stop().catch((error: unknown) => this.update(messageOf(error)));
  };

  private async answer(answer: ChatAnswer, mark: SdkChat['addToolApprovalResponse']): Promise<void> {
    if (this.answers.has(answer.id)) return;
    this.answers.set(answer.id, answer.approved);
    this.refusal = undefined;
    await mark(answer);
    this.chat.messages = withAnswers(this.chat.messages, this.answers);
    await this.requests.answer(answer).catch((error: unknown) => {
      this.answers.delete(answer.id);
      this.refusal = messageOf(error);
      this.chat.messages = withAnswers(this.chat.messages, this.answers);
    });
    this.update(undefined);
    this.loadIn(0);
  }

  private listen(change: 'addEventListener' | 'removeEventListener'): void {
    browser.document?.[change]('visibilitychange', this.wake);
    browser[change]?.('online', this.wake);
    this.loadIn(0);
  }

  private wake = (): void => this.loadIn(0);

  private post({ messages, trigger, messageId: named, abortSignal }: Sending): Promise<ReadableStream<never>> {
    // A page with `sendAutomaticallyWhen` names the reply whose request it has answered.
    const message = messages.find(({ id }) => id === named) ?? messages.at(-1);
    if (message) this.chat.messages = withUnsent(messages, message.id, undefined);
    const reply = this.requests.send(message, { trigger, messageId: named }, abortSignal);
    this.begin({ messageId: message?.id, posted: reply.catch(() => {}) });
    return reply;
  }

  private begin(busy: NonNullable<typeof this.busy>): void {
    this.busy = busy;
    // What a load brings from now on may be older than the page.
    this.loading.abort();
    this.update(undefined);
  }

  private finish(reply: PageMessage): void {
    const messageId = this.busy?.messageId;
    const { ended } = metadataOf(reply);
    const error = ended ? undefined : this.chat.error?.message;
    const isUnsent = messageId !== undefined && error !== undefined && reply.parts.length === 0;
    if (isUnsent) {
      // The run may have it all the same. Then the next load takes the mark off.
      const asked = this.chat.messages.filter(({ id }) => id !== replyId(messageId));
      this.chat.messages = withUnsent(asked, messageId, error);
    }
    // Until the next load, the reply says how the chat stands. One that was cut is still being written.
    if (ended === 'waiting') this.stored = 'waiting';
    else if (ended && this.stored !== 'waiting') this.stored = 'ready';
    else if (!ended && !isUnsent) this.stored = 'streaming';
    this.end(isUnsent ? undefined : error);
  }

  private end(error: string | undefined): void {
    this.busy = undefined;
    this.update(error);
    // A reply that keeps being cut must not be asked for without a pause.
    this.loadIn(error ? POLL_MS : 0);
  }

  private loadIn(ms: number): void {
    clearTimeout(this.timer);
    if (this.listeners.size > 0) this.timer = setTimeout(() => this.load(), ms);
  }

  private async load(): Promise<void> {
    if (this.busy) return;
    this.loading.abort();
    this.loading = new AbortController();
    const { signal } = this.loading;
    try {
      const { status, messages } = await this.requests.load(signal);
      if (signal.aborted) return;
      this.stored = status;
      const history = status === 'streaming' ? withOpenReply(messages, this.chat.messages) : messages;
      this.chat.messages = withAnswers(merge(history, this.chat.messages), this.answers);
      this.chat.clearError();
      this.update(undefined);
      if (status === 'streaming') await this.join();
      // A hidden tab loads when it returns.
      else if (status === 'waiting' && !browser.document?.hidden) this.loadIn(POLL_MS);
    } catch (error) {
      if (signal.aborted) return;
      this.update(messageOf(error));
      this.loadIn(RETRY_MS);
    }
  }

  private async join(): Promise<void> {
    const busy = {};
    this.begin(busy);
    await this.chat.resumeStream();
    // `onFinish` is not called if there was no stream to join.
    if (this.busy !== busy) return;
    this.end(this.chat.error?.message);
    this.loadIn(POLL_MS);
  }

  private update(error: string | undefined): void {
    const { stored = 'loading' } = this;
    const status = this.busy || stored === 'streaming' ? 'replying' : stored;
    const isOpen = status !== 'replying' && status !== 'closed';
    const { messages } = this.chat;
    // A message that was not sent says why itself.
    const isTold = error === metadataOf(messages.at(-1)).unsent;
    this.state = {
      status,
      error: (isTold ? undefined : error) ?? this.refusal,
      canRetry: isOpen && canRetry(messages),
    };
    for (const listener of this.listeners) listener();
  }
}

/**
 * Makes a chat that loads its history, joins a reply that is under way, and keeps a message that could not be sent.
 * It posts only the new message. A reload loses what history lacks: an unsent message (its `metadata.unsent` says
 * why), the words of a stopped reply, and the `data-*` parts of a user's message.
 *
 * @example
 * const sync = syncChat((init) => new Chat(init), { id });
 * // In a React component:
 * const { messages } = useChat({ chat: sync.chat });
 * const { status, error } = useSyncExternalStore(sync.subscribe, sync.getState);
 */
export function syncChat<Chat extends SdkChat>(create: (init: SdkInit) => Chat, options: SyncOptions): ChatSync<Chat> {
  if (typeof create !== 'function') throw new UsageError('syncChat takes a function first: (init) => new Chat(init).');
  checkOptions('syncChat', options, ['id', 'api', 'fetch']);
  // A URL takes these two for steps in a path.
  if (typeof options?.id !== 'string' || ['', '.', '..'].includes(options.id)) {
    throw new UsageError('syncChat needs the chat\'s `id`, which must be text, and not "." or "..".');
  }
  return new ChatSync(create, options);
}
