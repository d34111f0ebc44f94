// Claude may end its turn with no text after a tool's result, and does so again for the same request.
import * as notices from '../core/notices.js';
import { addUsage } from '../core/record/usage.js';
import type { Completion, Message, Wire } from '../format/messages.js';
import { BAD_REPLY_ATTEMPTS, isModelFailure, type Model, ModelFailure } from './model.js';

const REMINDERS = 2;

/** A reply that ended as it should, with neither text nor calls. */
export class EmptyReply extends ModelFailure {
  constructor(readonly completion: Completion) {
    super("The model's response is an empty reply.", { attempts: BAD_REPLY_ATTEMPTS, wire: completion.wire });
  }
}

/** Whether the model has been told how a call went since it last spoke. */
function followsOutcome(messages: readonly Message[]): boolean {
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return unanswered.some(({ role, content }) => role === 'tool' || content?.startsWith(notices.FROM_SYSTEM));
}

/** The notice is in no transcript, so the record of the request has to say that it was sent. */
function noteNotice(wire: Wire | undefined): void {
  if (wire) wire.request.notice = notices.ANSWER_NOW;
}

/** The later of two replies, with the tokens and the time of both. */
const after = (earlier: Completion, later: Completion): Completion => ({
  ...later,
  usage: addUsage(earlier.usage, later.usage),
  ...(later.wire && { wire: { ...later.wire, providerMs: later.wire.providerMs + (earlier.wire?.providerMs ?? 0) } }),
});

function ifEmpty(error: unknown): EmptyReply {
  if (error instanceof EmptyReply) return error;
  throw error;
}

/**
 * Follows an empty reply to a call's outcome with a notice that asks for the answer. If none comes, the reply says
 * so: the call may have been a write, and a run that failed would invite a repeat.
 */
export const reminding =
  (complete: Model['complete']): Model['complete'] =>
  async (request) => {
    const first = await complete(request).catch(ifEmpty);
    if (!(first instanceof EmptyReply)) return first;
    const { tools, messages } = await request.transcript({ native: true });
    if (!followsOutcome(messages)) throw first;

    const reminded = { tools, messages: [...messages, { role: 'user', content: notices.ANSWER_NOW } as const] };
    let empty = first.completion;
    for (let sent = 0; sent < REMINDERS; sent++) {
      const own = {};
      const onText = request.onText && ((text: string, attempt: unknown = own) => request.onText?.(text, attempt));
      try {
        const completion = await complete({ ...request, transcript: async () => reminded, onText });
        noteNotice(completion.wire);
        return after(empty, completion);
      } catch (error) {
        if (!isModelFailure(error)) throw error;
        noteNotice(error.advice.wire);
        // The transcript was taken without the notice. Some servers take no user's message after a result.
        if (error.advice.refused || error.advice.tooLong) break;
        empty = after(empty, ifEmpty(error).completion);
      }
    }
    return { ...empty, message: { role: 'assistant', content: notices.NO_ANSWER } };
  };
