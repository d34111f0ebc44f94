import { z } from 'zod';
import { isObject, type JsonObject } from '../../basics/json.js';
import type { Usage } from '../../format/terms.js';
import type { ProviderReply } from '../conclude.js';
import { balanced, lenient, tokens } from '../usage.js';

/** Fields that some providers demand back, even when empty. Others reject what they did not give. */
const ECHOED = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];
const ECHOED_IN_CALLS = ['extra_content', 'thought_signature', 'provider_specific_fields'];

/** Snowflake sends a blank reason with every reply. A missing one is the mark of a reply that never finished. */
const FINISHES: [ProviderReply['finish'], string[]][] = [
  ['stop', ['stop', 'end_turn', 'stop_sequence', 'eos', 'eos_token', '']],
  ['calls', ['tool_calls', 'function_call', 'tool_use']],
  ['length', ['length', 'model_length', 'max_tokens']],
  ['full', ['model_context_window_exceeded']],
  ['filtered', ['content_filter', 'refusal', 'safety', 'recitation', 'prohibited_content', 'sensitive']],
  ['broken', ['insufficient_system_resource', 'error', 'network_error', 'interrupted']],
];

const callSchema = z
  .looseObject({
    id: lenient(z.string()),
    function: lenient(z.object({ name: lenient(z.string()), arguments: z.unknown().optional() })),
  })
  .catch({});

const choiceSchema = z.object({
  message: z.looseObject({
    content: z.union([z.string(), z.array(z.looseObject({}))]).nullish(),
    refusal: lenient(z.string()),
    tool_calls: z.array(callSchema).nullish(),
  }),
  finish_reason: z.string().nullish(),
});

const usageSchema = z.object({
  prompt_tokens: tokens,
  completion_tokens: tokens,
  total_tokens: tokens,
  prompt_cache_hit_tokens: tokens,
  num_cached_tokens: tokens,
  prompt_tokens_details: lenient(z.object({ cached_tokens: tokens })),
  completion_tokens_details: lenient(z.object({ reasoning_tokens: tokens })),
});

export function readChat({ choices, ...body }: JsonObject, params: JsonObject): ProviderReply | undefined {
  const choice = choiceSchema.safeParse(Array.isArray(choices) && choices[0]).data;
  if (!choice) return undefined;
  const { message } = choice;
  const rawFinish = choice.finish_reason?.trim().toLowerCase() ?? 'none';
  const usage = readUsage(body.usage);
  const isCutOff = rawFinish === '' && usage.output === (params.max_completion_tokens ?? params.max_tokens);
  const parts = Array.isArray(message.content) ? message.content : [{ type: 'text', text: message.content }];
  const textOf = (type: string) =>
    parts.map((part) => (part.type === type && typeof part[type] === 'string' ? part[type] : '')).join('');
  return {
    text: textOf('text'),
    refusal: message.refusal || textOf('refusal'),
    calls: (message.tool_calls ?? []).map((call) => ({
      id: call.id,
      ...call.function,
      echoed: pick(call, ECHOED_IN_CALLS),
    })),
    echoed: pick(message, ECHOED),
    finish: isCutOff ? 'length' : (FINISHES.find(([, words]) => words.includes(rawFinish))?.[0] ?? 'unknown'),
    rawFinish,
    usage,
  };
}

const pick = (from: object, keys: readonly string[]): object =>
  Object.fromEntries(Object.entries(from).filter(([key, value]) => keys.includes(key) && value !== null));

function readUsage(raw: unknown): Usage {
  const usage = usageSchema.parse(isObject(raw) ? raw : {});
  return balanced({
    input: usage.prompt_tokens,
    output: usage.completion_tokens,
    cached: usage.prompt_tokens_details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.num_cached_tokens,
    reasoning: usage.completion_tokens_details?.reasoning_tokens ?? 0,
    total: usage.total_tokens,
  });
}
