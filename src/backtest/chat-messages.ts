// A conversation in Chat Completions form, as other frameworks export it.
import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import { asText, type Json } from '../basics/json.js';
import type { Attachment } from '../format/messages.js';

const id = z.union([z.string(), z.number().transform(String)]).nullish();
const name = z.string().nullish();

const part = z
  .object({
    type: z.string(),
    text: z.string().optional(),
    refusal: z.string().optional(),
    image_url: z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)]).optional(),
  })
  // To pass over such a part would be to report that no rule objects to its call.
  .refine(
    ({ type }) => !/tool|function/i.test(type),
    'calls and results must be in Chat Completions form, not in parts',
  );
const parts = z.array(z.union([z.string().transform((text) => part.parse({ type: 'text', text })), part]));
const content = z.preprocess((given) => (typeof given === 'string' ? [given] : (given ?? [])), parts);
const textParts = z.array(z.object({ type: z.literal('text'), text: z.string() })).min(1);
const written = z.object({ name: z.string(), arguments: z.unknown().optional() });

const lineSchema = z.object({
  id,
  context: z.unknown().optional(),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.enum(['system', 'developer']) }),
      z.object({ role: z.literal('user'), content }),
      z.object({
        role: z.literal('assistant'),
        content,
        refusal: z.string().nullish(),
        tool_calls: z.array(z.object({ id, function: written })).nullish(),
        function_call: written.nullish(),
      }),
      z.object({
        role: z.enum(['tool', 'function']),
        content: z.custom<Json>().optional(),
        tool_call_id: id,
        name,
        status: z.unknown().optional(),
        is_error: z.unknown().optional(),
      }),
    ]),
  ),
});

type ToolMessage = Extract<z.output<typeof lineSchema>['messages'][number], { role: 'tool' | 'function' }>;

export interface LoggedCall {
  id: string | undefined;
  name: string;
  arguments?: unknown;
  /** Absent if the log has no result for the call. */
  result?: { text: string; failed: boolean };
}

export type LoggedMessage =
  { role: 'user'; text: string; attachments: Attachment[] } | { role: 'assistant'; text: string; calls: LoggedCall[] };

const textOf = (all: z.output<typeof parts>): string =>
  all
    .flatMap(({ type, text, refusal }) => (/^(\w+put_)?text$|^refusal$/.test(type) && (text ?? refusal)) || [])
    .join('\n');

const imagesIn = (all: z.output<typeof parts>): Attachment[] =>
  all.flatMap(({ image_url: url }) => (url ? { url, mediaType: /^data:([^;,]+)/.exec(url)?.[1] ?? 'image/*' } : []));

/** Checks one line of a log, and puts each result with its call. System messages are left out. */
export function parseChat(line: unknown) {
  const { id, context, messages: given } = parseOrRefuse('The conversation', lineSchema, line);
  const messages: LoggedMessage[] = [];
  /** The calls of each series of assistant messages, latest first. */
  const rounds: LoggedCall[][] = [];

  for (const [index, message] of given.entries()) {
    if (message.role === 'user') {
      messages.push({ role: 'user', text: textOf(message.content), attachments: imagesIn(message.content) });
    } else if (message.role === 'assistant') {
      const { tool_calls, function_call } = message;
      const listed =
        tool_calls?.length || !function_call ? (tool_calls ?? []) : [{ id: null, function: function_call }];
      const calls = listed.map((call): LoggedCall => ({ id: call.id || undefined, ...call.function }));
      messages.push({ role: 'assistant', text: textOf(message.content) || (message.refusal ?? ''), calls });
      if (given[index - 1]?.role !== 'assistant') rounds.unshift([]);
      rounds[0]?.push(...calls);
    } else if (message.role === 'tool' || message.role === 'function') {
      const call = callAnsweredBy(message, rounds);
      if (call) call.result = resultIn(message);
      // A log that keeps only the end of a conversation may begin with the result of a call that it has dropped.
      else if (rounds.length > 0) throw new UsageError(`messages.${index} is a result, but no call is waiting for it.`);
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
  return first(rounds[0], (call) => !id || !call.id);
}

/** Chat Completions has no field for a failure. These are the ways in which frameworks mark one. */
function resultIn({ content, status, is_error }: ToolMessage): { text: string; failed: boolean } {
  const inParts = Array.isArray(content) ? textParts.safeParse(content).data : undefined;
  const text = inParts ? inParts.map((each) => each.text).join('') : asText(content ?? null);
  return { text, failed: status === 'error' || is_error === true || text.startsWith('Error:') };
}
