// The messages that the AI SDK's `useChat` keeps, and the chunks of its UI message stream that build them.
import type { VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import type { ChatResult, Unfinished } from '../../core/result.js';

/** Who a call waits for. It names no person. */
export type ChatRequest = {
  /** `user` is the chat's own user, and a list is of roles. Absent: anybody but the user. */
  from?: 'user' | readonly string[];
  /** How many different people must approve, and how many have. */
  count: number;
  approvals: number;
  /** The rule's question, if it is put to the user or reasons are revealed. */
  reason?: string;
};

/** Answers the request that has this `approval.id`. A no withdraws it. */
export interface ChatAnswer {
  id: string;
  approved: boolean;
}

type Asking = { callProviderMetadata: { loopVeto: ChatRequest } };

/** `input` is what the model wrote, or what will really run if the user is asked. `mask` hooks apply to both. */
export type CallPart = { type: `tool-${string}`; toolCallId: string; input: Json; providerExecuted: true } & (
  | { state: 'input-available' }
  | ({ state: 'approval-requested'; approval: { id: string } } & Asking)
  /** Only a page puts a call in this state, from when the user has answered until the run has taken that in. */
  | ({ state: 'approval-responded'; approval: ChatAnswer } & Asking)
  /** `output` is null without `reveal.results`. */
  | { state: 'output-available'; output: string | null }
  /** `errorText` says whether the call is failed, skipped, invalid or unknown. */
  | { state: 'output-error'; errorText: string }
  /** The call did not run. A `data-veto` or `data-refusal` part says why. */
  | { state: 'output-denied'; approval: { id: string; approved: false } }
);

/** The data of a `data-veto` part. `toolCallId` is null for the veto of a message or of a whole reply. */
export type ChatVeto = {
  rule: string;
  when: VetoRecord['when'];
  toolCallId: string | null;
  reason?: string;
  /** Set where the rule is a token budget, which objects to no text. */
  tokens?: true;
};

/** The data of a `data-refusal` part: why a call did not run, where no rule vetoed it. Another person's no is `denied`, and the user's own `withdrawn`. */
export type ChatRefusal = {
  cause:
    | 'denied'
    | 'withdrawn'
    | 'expired'
    | 'already_waiting'
    | 'already_begun'
    | 'another_waiting'
    | 'may_have_happened'
    | 'never_began';
  toolCallId: string;
  reason?: string;
};

export type ReplyPart =
  /** A page must hide a streamed text whose `providerMetadata.loopVeto.withdrawn` is true. */
  | { type: 'text'; text: string; state: 'done' }
  | CallPart
  | { type: 'data-veto'; data: ChatVeto }
  | { type: 'data-refusal'; data: ChatRefusal }
  /** Begins the reply to an approval or an outcome that came late, with the call of an earlier reply that it is about. */
  | { type: 'data-outcome'; id: string; data: CallPart };

/** The metadata of a reply that is over. */
export type ChatMetadata = {
  /** `waiting` means that one of its calls was left waiting for approval. */
  ended: ChatResult['ended'] | Unfinished;
  /** When the token budget that ended it has room again, as an ISO time. */
  retryAt?: string;
};

export interface ChatMessage {
  id: string;
  role: 'user' | 'assistant';
  parts: (ReplyPart | { type: 'text'; text: string } | { type: 'file'; url: string; mediaType: string })[];
  metadata?: ChatMetadata;
}

/** What `GET …/:id/messages` gives. While `status` is `streaming`, the last reply is left to `resumeStream`. */
export interface ChatSnapshot<Message = ChatMessage> {
  status: 'ready' | 'streaming' | 'waiting' | 'closed';
  messages: Message[];
}

export type Chunk = { type: string; [field: string]: unknown };

export const replyId = (messageId: string): string => `${messageId}-reply`;

/** The chunks that bring a call's part into its state, from any other. */
export function chunksOf(part: CallPart): Chunk[] {
  const { toolCallId, providerExecuted, input } = part;
  const toolName = part.type.slice('tool-'.length);
  const call = { type: 'tool-input-available', toolCallId, toolName, input, providerExecuted };
  switch (part.state) {
    case 'input-available':
      return [call];
    case 'approval-requested':
    case 'approval-responded':
      return [
        { ...call, providerMetadata: part.callProviderMetadata },
        { type: 'tool-approval-request', toolCallId, approvalId: part.approval.id },
      ];
    case 'output-available':
      return [call, { type: 'tool-output-available', toolCallId, output: part.output }];
    case 'output-error':
      return [call, { type: 'tool-output-error', toolCallId, errorText: part.errorText }];
    case 'output-denied':
      return [call, { type: 'tool-output-denied', toolCallId }];
  }
}
