// The messages that a page has: those of history, and the little that only the page knows.
import { isObject } from '../basics/json.js';
import { type CallPart, type ChatMetadata, type ReplyPart, replyId } from '../http/chat/messages.js';

/** What is read of the AI SDK's `UIMessage`. */
export interface PageMessage {
  id: string;
  role: string;
  parts: readonly { type: string }[];
  metadata?: unknown;
}

/** `unsent` says why a user's message did not reach the run. */
type PageMetadata = Partial<ChatMetadata> & { unsent?: string };

export const metadataOf = (message: PageMessage | undefined): PageMetadata =>
  isObject(message?.metadata) ? message.metadata : {};

type Part = PageMessage['parts'][number];

export const isPart = <Type extends ReplyPart['type']>(
  part: Part,
  type: Type,
): part is Extract<ReplyPart, { type: Type }> => part.type === type;

export const isCall = (part: Part): part is CallPart => part.type.startsWith('tool-');

/** Shows the requests with these ids as answered, which history cannot until the run has taken the answer in. */
export function withAnswers(messages: readonly PageMessage[], answers: ReadonlyMap<string, boolean>): PageMessage[] {
  function marked(call: CallPart): CallPart {
    if (call.state !== 'approval-requested' && call.state !== 'approval-responded') return call;
    const { id } = call.approval;
    const approved = answers.get(id);
    if (approved === undefined) return { ...call, state: 'approval-requested', approval: { id } };
    return { ...call, state: 'approval-responded', approval: { id, approved } };
  }
  const mark = (part: Part) =>
    isPart(part, 'data-outcome') ? { ...part, data: marked(part.data) } : isCall(part) ? marked(part) : part;
  return messages.map((message) => ({ ...message, parts: message.parts.map(mark) }));
}

/** The handler marks a text that was only a preview. */
export function isMarked(part: Part, mark: 'withdrawn' | 'stopped'): boolean {
  const marks = 'providerMetadata' in part && isObject(part.providerMetadata) && part.providerMetadata.loopVeto;
  return isObject(marks) && marks[mark] === true;
}

export const isUnsent = (message: PageMessage | undefined): boolean => metadataOf(message).unsent !== undefined;

/** Marks a message as not sent, or with no reason takes the mark off. */
export const withUnsent = (messages: PageMessage[], id: string, unsent: string | undefined): PageMessage[] =>
  messages.map((message) =>
    message.id === id ? { ...message, metadata: { ...metadataOf(message), unsent } } : message,
  );

/** Whether sending the last message again would do anything: it was not sent, it failed or it ran out of tokens. */
export function canRetry(messages: readonly PageMessage[]): boolean {
  const [asked, last] = [messages.at(-2), messages.at(-1)];
  if (!asked || last?.id !== replyId(asked.id)) return isUnsent(last);
  return metadataOf(last).ended === 'failed' || isOutOfTokens(last);
}

export function isOutOfTokens(reply: PageMessage): boolean {
  const { ended, retryAt } = metadataOf(reply);
  return ended === 'vetoed' && (!!retryAt || reply.parts.some((part) => isPart(part, 'data-veto') && part.data.tokens));
}

/** A snapshot lacks the reply that is under way. One that had been waiting stays, so that its buttons do not blink. */
export function withOpenReply(history: readonly PageMessage[], shown: readonly PageMessage[]): PageMessage[] {
  const last = shown.at(-1);
  const isOpen = last?.role === 'assistant' && !history.some(({ id }) => id === last.id);
  return isOpen && metadataOf(last).ended === 'waiting' ? [...history, last] : [...history];
}

/** History's messages, with what it cannot have: unsent messages, stopped words and a message's own data. */
export function merge(history: readonly PageMessage[], shown: readonly PageMessage[]): PageMessage[] {
  const before = new Map(shown.map((message) => [message.id, message]));
  const merged = history.map((message) => {
    const isOwn = (part: Part) => (message.role === 'user' ? part.type.startsWith('data-') : isMarked(part, 'stopped'));
    return { ...message, parts: [...message.parts, ...(before.get(message.id)?.parts.filter(isOwn) ?? [])] };
  });
  // From the end, so that each goes back in front of what followed it.
  let place = merged.length;
  for (const message of shown.toReversed()) {
    // Of a message that a hook vetoed, history has only the reply.
    const known = merged.findIndex(({ id }) => id === message.id || id === replyId(message.id));
    if (known >= 0) place = known;
    // A token budget may have ended the exchange before the hooks read the message, which can then be tried again.
    const found = merged[known];
    if (found ? found.id !== message.id && isOutOfTokens(found) : isUnsent(message))
      merged.splice(place, 0, { ...message, parts: [...message.parts] });
  }
  return merged;
}
