// A conversation in Chat Completions form, as other frameworks export it.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import { asText } from '../basics/json.js';
import type { Attachment } from '../format/messages.js';
import { type ChatMessage, lineSchema, type Part } from './chat-schema.js';

const textParts = z.array(z.object({ type: z.literal('text'), text: z.string() })).min(1);

type ToolMessage = Extract<ChatMessage, { role: 'tool' | 'function' }>;

export interface LoggedCall {
  id: string | undefined;
  name: string;
  arguments?: unknown;
  /** Absent if the log has no result for the call. */
  result?: { text: string; failed: boolean };
}

export type LoggedMessage =
  { role: 'user'; text: string; attachments: Attachment[] } | { role: 'assistant'; text: string; calls: LoggedCall[] };

function textIn(part: Part): string {
  if (part.type === 'refusal') return part.refusal;
  return part.type === 'text' || part.type === 'input_text' || part.type === 'output_text' ? part.text : '';
}

const textOf = (parts: readonly Part[]): string => parts.map(textIn).filter(Boolean).join('\n');

function urlIn(part: Part): string | undefined {
  if (part.type === 'file') return part.file.file_data;
  if (part.type === 'image_url' || part.type === 'input_image') return part.image_url;
  if (part.type !== 'input_audio') return undefined;
  const { format, data } = part.input_audio;
  return `data:audio/${format === 'mp3' ? 'mpeg' : format};base64,${data}`;
}

const attachmentsOf = (parts: readonly Part[]): Attachment[] =>
  parts.map(urlIn).flatMap((url) => (url ? { url, mediaType: /^data:([^;,]+)/.exec(url)?.[1] ?? 'image/*' } : []));

function replyIn(message: Extract<ChatMessage, { role: 'assistant' }>): { text: string; calls: LoggedCall[] } {
  const { content, refusal, function_call: legacy } = message;
  const listed = message.tool_calls ?? [];
  // Some gateways give one call in both forms.
  const isOwn =
    legacy &&
    !listed.some(
      ({ function: { name, arguments: args } }) => name === legacy.name && isDeepStrictEqual(args, legacy.arguments),
    );
  const calls = [...listed, ...(isOwn ? [{ id: null, function: legacy }] : [])].map(
    ({ id, function: written }): LoggedCall => ({
      id: id || undefined,
      name: written.name,
      arguments: written.arguments,
    }),
  );
  return { text: [...new Set([textOf(content), refusal])].filter(Boolean).join('\n'), calls };
}

/** Checks one line of a log, and puts each result with its call. System messages are left out. */
export function parseChat(line: unknown) {
  const { id, context, messages: given } = parseOrRefuse('The conversation', lineSchema, line);
  const messages: LoggedMessage[] = [];
  /** The calls of each series of assistant messages, latest first. */
  const rounds: LoggedCall[][] = [];

  for (const [index, message] of given.entries()) {
    if (message.role === 'user') {
      messages.push({ role: 'user', text: textOf(message.content), attachments: attachmentsOf(message.content) });
    } else if (message.role === 'assistant') {
      const { text, calls } = replyIn(message);
      messages.push({ role: 'assistant', text, calls });
      if (given[index - 1]?.role !== 'assistant') rounds.unshift([]);
      rounds[0]?.push(...calls);
    } else if (message.role === 'tool' || message.role === 'function') {
      const call = callAnsweredBy(message, rounds);
      if (call) call.result = resultIn(message);
      // A log that keeps only the end of a conversation may begin with the result of a call that it has dropped.
      else if (messages.length > 0)
        throw new UsageError(`messages.${index} is a result, but no call is waiting for it.`);
    }
  }
  return { id: id || undefined, context: context ?? undefined, messages };
}

/** Where ids are missing or repeated, a result belongs to the first waiting call of its tool's name. */
function callAnsweredBy({ tool_call_id: id, name }: ToolMessage, rounds: readonly LoggedCall[][]) {
  const first = (calls: readonly LoggedCall[] = [], fits: (call: LoggedCall) => boolean) => {
    const waiting = calls.filter((call) => !call.result && fits(call));
    return waiting.find((call) => call.name === name) ?? waiting[0];
  };
  for (const calls of id ? rounds : []) {
    const call = first(calls, (each) => each.id === id);
    if (call) return call;
  }
  return first(rounds[0], (call) => (!id || !call.id) && (!name || call.name === name));
}

/** Chat Completions has no field for a failure. These are the ways in which frameworks mark one. */
function resultIn({ content, status, is_error }: ToolMessage): { text: string; failed: boolean } {
  const inParts = Array.isArray(content) ? textParts.safeParse(content).data : undefined;
  const text = inParts ? inParts.map((each) => each.text).join('') : asText(content ?? null);
  return { text, failed: status === 'error' || is_error === true || text.startsWith('Error:') };
}
