// What providers get wrong in a reply, and how each kind of fault is mended.
import { z } from 'zod';
import type { Usage } from '../api/hook.js';
import { messageOf } from '../basics/errors.js';
import { asText, isObject, type Json, type JsonObject } from '../basics/json.js';
import { cut, LIMITS, oversized } from '../format/limits.js';
import type { Completion, Message, ToolCall } from '../format/messages.js';

/** Fields that some providers demand back, even when empty. Others reject what they did not give. */
const ECHOED = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];
const ECHOED_IN_CALLS = ['extra_content', 'thought_signature', 'provider_specific_fields'];

const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

const callSchema = z
  .looseObject({
    id: lenient(z.string()),
    function: lenient(z.object({ name: lenient(z.string()), arguments: z.unknown().optional() })),
  })
  .catch({});

export const messageSchema = z.looseObject({
  content: z.union([z.string(), z.array(z.looseObject({}))]).nullish(),
  refusal: lenient(z.string()),
  tool_calls: z.array(callSchema).nullish(),
});

export type RawMessage = z.output<typeof messageSchema>;

const tokens = z.number().nonnegative().catch(0);
const usageSchema = z.object({
  prompt_tokens: tokens,
  completion_tokens: tokens,
  prompt_cache_hit_tokens: tokens,
  prompt_tokens_details: lenient(z.object({ cached_tokens: tokens })),
  completion_tokens_details: lenient(z.object({ reasoning_tokens: tokens })),
});

export function readUsage(raw: unknown): Usage {
  const usage = usageSchema.parse(isObject(raw) ? raw : {});
  return {
    input: usage.prompt_tokens,
    output: usage.completion_tokens,
    cached: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
    reasoning: usage.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}

/** A reply that is too large to act on. It ends the run, and none of its calls runs. */
export const tooLarge = (reason: string, usage: Usage): Completion => ({
  message: { role: 'assistant', content: `[cut: ${reason}]` },
  unusable: { ended: 'truncated', reason },
  usage,
});

/** Turns a reply into a message that every strict provider will take back. */
export function toCompletion(
  raw: RawMessage,
  usage: Usage,
  { turn, earlier }: { turn: number; earlier: readonly Message[] },
): Completion {
  const written = raw.tool_calls ?? [];
  if (written.length > LIMITS.callsPerReply) {
    return tooLarge(`the reply has ${written.length} calls, over the limit of ${LIMITS.callsPerReply}`, usage);
  }
  const problem = oversized('the reply', raw, LIMITS.responseBytes);
  if (problem) return tooLarge(problem, usage);

  const uniqueId = idMender(turn, earlier);
  const malformed: Completion['malformed'] = {};
  const calls = written.map((call, index): ToolCall => {
    const { name = '', arguments: given } = call.function ?? {};
    const legalName = name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
    const args = readArguments(given);
    const problem = legalName === name ? args.problem : 'there is no such tool';
    if (problem) malformed[index] = { tool: name.slice(0, 100), args: cut(args.given), problem };
    const mended = { name: legalName, arguments: args.problem ? '{}' : args.given };
    return { id: uniqueId(call.id), type: 'function', function: mended, ...pick(call, ECHOED_IN_CALLS) };
  });

  const text = textOf(raw);
  const body = calls.length > 0 ? { content: text || null, tool_calls: calls } : { content: text };
  return {
    message: { role: 'assistant', ...body, ...pick(raw, ECHOED) },
    ...(Object.keys(malformed).length > 0 && { malformed }),
    usage,
  };
}

const textOf = ({ content }: RawMessage): string =>
  Array.isArray(content)
    ? content.map(({ type, text }) => (type === 'text' && typeof text === 'string' ? text : '')).join('')
    : (content ?? '');

const pick = (from: object, keys: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(from).filter(([key, value]) => keys.includes(key) && value !== null));

/** Arguments should be a JSON object in a string. An object itself, or nothing at all, is unambiguous too. */
function readArguments(raw: unknown): { given: string; problem?: string | undefined } {
  const given = asText((raw ?? '') as Json).trim() || '{}';
  try {
    const args: unknown = JSON.parse(given);
    if (!isObject(args)) return { given, problem: 'the arguments must be one JSON object' };
    return { given, problem: oversized('the value of the arguments', args, LIMITS.argsBytes) };
  } catch (error) {
    return { given, problem: `the arguments are not valid JSON (${messageOf(error)})` };
  }
}

/** Keeps the provider's id unless it is missing or used. Ours are nine letters and digits, as Mistral demands. */
function idMender(turn: number, earlier: readonly Message[]): (id: string | undefined) => string {
  const used = new Set(earlier.map((message) => (message.role === 'tool' ? message.tool_call_id : '')));
  let made = 0;
  return (given) => {
    let id = given?.trim() ? given : '';
    while (!id || used.has(id)) id = `c${turn.toString(36).padStart(4, '0')}${(made++).toString(36).padStart(4, '0')}`;
    used.add(id);
    return id;
  };
}
