import { z } from 'zod';
import { isObject, type JsonObject } from '../../basics/json.js';
import type { NativePart } from '../../format/native.js';
import type { Usage } from '../../format/terms.js';
import type { ProviderReply } from '../conclude.js';
import { balanced, lenient, tokens } from '../usage.js';

const text = lenient(z.string());

const itemSchema = z.looseObject({
  ...{ type: text, id: text, status: text, phase: text, call_id: text, name: text, encrypted_content: text },
  content: lenient(z.array(z.looseObject({ type: text, text, refusal: text }))),
});
type Item = z.output<typeof itemSchema>;

const responseSchema = z.object({
  status: text,
  incomplete_details: lenient(z.object({ reason: text })),
  output: z.array(itemSchema),
});

const usageSchema = z.object({
  input_tokens: tokens,
  output_tokens: tokens,
  total_tokens: tokens,
  input_tokens_details: lenient(z.object({ cached_tokens: tokens })),
  output_tokens_details: lenient(z.object({ reasoning_tokens: tokens })),
});

const textOf = ({ content = [] }: Item, field: 'text' | 'refusal' = 'text'): string =>
  content.map((part) => (part.type === 'reasoning_text' ? '' : (part[field] ?? ''))).join('');

export function readResponses(body: JsonObject, params: JsonObject): ProviderReply | undefined {
  const response = responseSchema.safeParse(body).data;
  if (!response) return undefined;
  const { output } = response;
  const messages = output.filter(({ type }) => type === 'message');
  const calls = output.filter(({ type }) => type === 'function_call');
  // Commentary says what the model is about to do. It is the reply's text only when there is no final message.
  const finals = messages.filter(({ phase }) => phase !== 'commentary');
  const spoken = finals.length > 0 ? finals : messages;
  const rawFinish = response.incomplete_details?.reason ?? response.status ?? 'none';
  const usage = readUsage(body.usage);
  // llama.cpp says "completed" even of a reply that it has cut off.
  const finish = usage.output === params.max_output_tokens ? 'length' : finishOf(rawFinish, output);
  return {
    text: spoken.map((message) => textOf(message)).join(''),
    refusal: messages.map((message) => textOf(message, 'refusal')).join(''),
    calls: calls.map((call) => ({ id: call.call_id, name: call.name, arguments: call.arguments })),
    finish: finish === 'stop' && finals.length === 0 ? 'calls' : finish,
    rawFinish,
    parts: partsOf(output, spoken),
    usage,
  };
}

function finishOf(rawFinish: string, output: readonly Item[]): ProviderReply['finish'] {
  if (rawFinish === 'content_filter') return 'filtered';
  if (['failed', 'cancelled', 'interrupted'].includes(rawFinish)) return 'broken';
  if (rawFinish === 'model_context_window_exceeded') return 'full';
  if (rawFinish === 'reasoning_deadline_exceeded') return 'length';
  if (/^(incomplete|max_)/.test(rawFinish) || output.some(({ status }) => status === 'incomplete')) return 'length';
  return /^completed?$/.test(rawFinish) ? 'stop' : 'unknown';
}

/**
 * The provider has stored nothing, so it cannot look an item up by its id. Ids go back only in a reply whose
 * reasoning is all encrypted, where they tie each reasoning item to the item after it.
 */
function partsOf(output: readonly Item[], spoken: readonly Item[]): NativePart[] {
  const reasoning = output.filter(({ type }) => type === 'reasoning');
  const keepIds = reasoning.length > 0 && reasoning.every((item) => item.encrypted_content);
  return output.flatMap((item): NativePart[] => {
    const { id, status, phase, ...rest } = item;
    const marks = withoutNulls({ ...(keepIds && { id, status }), phase });
    if (item.type === 'function_call') return [{ type: 'call', data: marks }];
    if (spoken.includes(item)) return [{ type: 'text', length: textOf(item).length, data: marks }];
    if (item.type === 'message') return [{ type: 'commentary', data: { ...withoutNulls(rest), ...marks } }];
    if (item.encrypted_content) return [{ type: 'reasoning', data: withoutNulls({ id, ...rest }) }];
    // DeepSeek and local servers give their reasoning in the clear, and want it back.
    return item.type === 'reasoning' && item.content?.length ? [{ type: 'reasoning', data: withoutNulls(rest) }] : [];
  });
}

const withoutNulls = (fields: object): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));

function readUsage(raw: unknown): Usage {
  const usage = usageSchema.parse(isObject(raw) ? raw : {});
  return balanced({
    input: usage.input_tokens,
    output: usage.output_tokens,
    cached: usage.input_tokens_details?.cached_tokens ?? 0,
    reasoning: usage.output_tokens_details?.reasoning_tokens ?? 0,
    total: usage.total_tokens,
  });
}
