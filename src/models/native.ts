// How a reply goes back to the provider that gave it, and to any other.
import { hash } from 'node:crypto';
import type { JsonObject } from '../basics/json.js';
import type { AssistantMessage, Message, ToolCall } from '../format/messages.js';
import type { Native, NativePart } from '../format/native.js';

const shortHash = (text: string): string => hash('sha256', text).slice(0, 16);

/** A signature is valid only for the model that made it, so the model is part of the origin. */
export const originOf = (api: string, provider: string, model: string): string =>
  shortHash(JSON.stringify([api, provider, model]));

export const nativeOf = (origin: string, text: string, parts: NativePart[] | undefined): Native =>
  parts ? { origin, parts, digest: shortHash(text) } : { origin };

/** A piece of an assistant message to send. `data` is present only if the piece goes back to its origin. */
export type Piece =
  | { type: 'text'; text: string; data?: JsonObject; replaced?: boolean }
  | { type: 'call'; call: ToolCall; data?: JsonObject }
  | { type: 'reasoning' | 'commentary'; data: JsonObject };

/**
 * The message in its provider's own order if it goes back to that provider, and otherwise its text and calls alone.
 * Once a hook has replaced the text, only the replacement is sent. Reasoning is then kept only beside calls, where
 * providers demand it.
 */
export function piecesOf({ content, tool_calls = [], native }: AssistantMessage, origin: string): Piece[] {
  const text = content ?? '';
  const calls = [...tool_calls];
  const replaced = native?.digest !== shortHash(text);
  const parts = native?.origin === origin && !(replaced && calls.length === 0) ? (native.parts ?? []) : [];
  const lastText = parts.findLast(({ type }) => type === 'text');
  let sent = 0;
  const pieces = parts.flatMap((part): Piece[] => {
    const { data } = part;
    if (part.type === 'call') return calls.splice(0, 1).map((call) => ({ type: 'call', call, data }));
    if (part.type !== 'text') return replaced && part.type === 'commentary' ? [] : [{ type: part.type, data }];
    if (replaced) return part === lastText ? [{ type: 'text', text, data, replaced }] : [];
    sent += part.length;
    return [{ type: 'text', text: text.slice(sent - part.length, sent), data }];
  });
  if (text && !lastText) {
    const firstCall = pieces.findIndex(({ type }) => type === 'call');
    pieces.splice(Math.max(0, firstCall), 0, { type: 'text', text });
  }
  return [...pieces, ...calls.map((call): Piece => ({ type: 'call', call }))];
}

/** Gives the calls of `foreign` messages ids of nine letters and digits, which every provider accepts. */
export function withPortableIds(
  messages: readonly Message[],
  foreign: (message: AssistantMessage) => boolean,
): Message[] {
  const portable = (id: string) => (/^[a-zA-Z0-9]{9}$/.test(id) ? id : hash('sha256', id).slice(0, 9));
  // A call's result follows the message that holds the call, before the next assistant message.
  let mapping = false;
  return messages.map((message) => {
    if (message.role === 'tool' && mapping) return { ...message, tool_call_id: portable(message.tool_call_id) };
    if (message.role !== 'assistant') return message;
    mapping = foreign(message);
    if (!mapping || !message.tool_calls) return message;
    return { ...message, tool_calls: message.tool_calls.map((call) => ({ ...call, id: portable(call.id) })) };
  });
}
