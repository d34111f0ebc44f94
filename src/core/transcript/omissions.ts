// How a transcript reads once something has been taken out of it. It stays well formed, and says what is missing.

import { cut, head } from '../../format/limits.js';
import type { Message, ToolCall } from '../../format/messages.js';
import type { Omission, Probe } from '../../format/remedies.js';
import * as notices from '../notices.js';

export function withOmissions(messages: readonly Message[], omissions: readonly Omission[]): Message[] {
  const byPosition = new Map(omissions.map((omission) => [omission.at, omission]));
  return messages.map((message, at) => {
    const omission = byPosition.get(at);
    return omission ? without(message, omission) : message;
  });
}

function without(message: Message, omission: Omission): Message {
  if (omission.part === 'files') {
    return message.role === 'user' ? { role: 'user', content: message.content + notices.ATTACHMENTS_LOST } : message;
  }
  const keepBytes = omission.part === 'end' ? omission.keepBytes : 0;
  const shorten = (text: string) => (omission.part === 'end' ? cut(text, keepBytes) : omission.note);
  if (message.role === 'user' && omission.part === 'all') return { role: 'user', content: omission.note };
  if (message.role !== 'assistant') return { ...message, content: shorten(message.content) };
  // The model's reasoning goes too, since it may hold the same text and its signature would no longer fit.
  const calls = message.tool_calls?.map((call) => withShortArguments(call, keepBytes));
  return { role: 'assistant', content: shorten(message.content ?? '') || null, ...(calls && { tool_calls: calls }) };
}

function withShortArguments(call: ToolCall, bytes: number): ToolCall {
  const { name, arguments: written } = call.function;
  if (head(written, bytes) === written) return call;
  return { ...call, function: { name, arguments: JSON.stringify(bytes > 0 ? { cut: head(written, bytes) } : {}) } };
}

/** What a probe sends in the place of a transcript. */
export function messagesOfProbe(messages: readonly Message[], { remedy, keep }: Probe): Message[] {
  const changed = withOmissions(messages, remedy.kind === 'omit' ? remedy.omissions : []);
  if (!keep) return changed;
  const start = changed.filter((_, at) => at === 0 || at === keep.prompt);
  return [...start, { role: 'user', content: notices.TURNS_LEFT_OUT }, ...changed.slice(keep.from)];
}
