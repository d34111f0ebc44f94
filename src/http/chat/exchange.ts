import { hash } from 'node:crypto';
import type { Attachment } from '../../format/messages.js';
import type { ChatMessage, ChatMetadata, ReplyPart } from './messages.js';

/** A reply, with the user's message that it answers. The reply to an approval that came late has none. */
export interface Exchange {
  /** A message that is tried again keeps its reply, and takes a new number. */
  number: number;
  readonly replyId: string;
  /** Missing until the `prompt` hooks have passed the message. */
  message?: ChatMessage;
  /** The digests of the message as it was sent, and as its hooks left it. A page may post either of them again. */
  readonly digests: string[];
  /** Only added to while the reply is under way. A call is listed again for each state that it takes. */
  parts: ReplyPart[];
  /** The turn that the model is writing, if its text may be shown meanwhile. */
  previewing?: number | undefined;
  /** Whether the latest turn's text needs no hook's verdict. It does under `streamUnjudged`, though it is shown. */
  isPreviewAllowed?: boolean | undefined;
  /** Undefined while the reply is under way, which it is again once an approval has been answered. */
  ending?: ChatMetadata | undefined;
}

export const newExchange = (number: number, replyId: string): Exchange => ({ number, replyId, digests: [], parts: [] });

export const digestOf = (text: string, attachments: readonly Attachment[] = []): string =>
  hash('sha256', JSON.stringify([text, ...attachments.map(({ url, mediaType }) => [url, mediaType])]));

const keyOf = (part: ReplyPart, index: number) =>
  'toolCallId' in part ? part.toolCallId : 'id' in part ? part.id : index;

/** A call keeps its first place and takes its last state, as it does in `useChat`. */
export const latestOf = (parts: readonly ReplyPart[]): ReplyPart[] => [
  ...new Map(parts.map((part, index) => [keyOf(part, index), part])).values(),
];

export function messagesOf({ message, replyId, parts, ending }: Exchange): ChatMessage[] {
  const said = message ? [message] : [];
  return ending ? [...said, { id: replyId, role: 'assistant', parts: latestOf(parts), metadata: ending }] : said;
}
