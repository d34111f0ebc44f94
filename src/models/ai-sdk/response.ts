import { z } from 'zod';
import { asStored, type JsonObject } from '../../basics/json.js';
import type { NativePart } from '../../format/native.js';
import { readArguments } from '../arguments.js';
import type { ProviderReply } from '../conclude.js';
import { balanced, lenient, tokens } from '../usage.js';

const text = lenient(z.string());
const headers = lenient(z.record(z.string(), z.string()));

const partSchema = z.looseObject({ type: z.string(), text, toolCallId: text, toolName: text });

export const resultSchema = z.object({
  content: z.array(partSchema),
  finishReason: z.object({ unified: z.string(), raw: text }),
  usage: z.object({
    inputTokens: z.object({ total: tokens, cacheRead: tokens }),
    outputTokens: z.object({ total: tokens, reasoning: tokens }),
  }),
  request: lenient(z.object({ body: z.unknown().optional() })),
  response: lenient(z.object({ headers, body: z.unknown().optional() })),
});

/** The fields of the SDK's `APICallError`. Its other errors have only a name. */
export const sdkErrorSchema = z.object({
  name: z.string().catch(''),
  statusCode: lenient(z.number()),
  isRetryable: lenient(z.boolean()),
  requestBodyValues: z.unknown().optional(),
  responseHeaders: headers,
  responseBody: text,
});

const FINISHES = new Map<string, ProviderReply['finish']>([
  ['stop', 'stop'],
  ['tool-calls', 'calls'],
  ['length', 'length'],
  ['content-filter', 'filtered'],
  ['error', 'broken'],
  ['interrupted', 'broken'],
]);

/** Providers' own words that the SDK's word hides. It calls Anthropic's pause a stop, but that reply is unfinished. */
const RAW_FINISHES = new Map<string, ProviderReply['finish']>([
  ['pause_turn', 'unknown'],
  ['model_context_window_exceeded', 'full'],
  ['reasoning_deadline_exceeded', 'length'],
  ['max_messages', 'length'],
]);

export function readResult({ content, finishReason, usage }: z.output<typeof resultSchema>): ProviderReply {
  // A call that the provider ran itself must not run here too.
  const ours = content.filter((part) => !part.providerExecuted);
  const rawFinish = finishReason.raw ?? finishReason.unified;
  return {
    text: ours.map((part) => (part.type === 'text' ? (part.text ?? '') : '')).join(''),
    calls: ours
      .filter(({ type }) => type === 'tool-call')
      // Most providers send arguments as an object, which the SDK has parsed and written out again.
      .map(({ toolCallId: id, toolName: name, input }) => ({
        id,
        name,
        arguments: input,
        problem: readArguments(input, true).problem,
      })),
    finish: RAW_FINISHES.get(rawFinish) ?? FINISHES.get(finishReason.unified) ?? 'unknown',
    rawFinish,
    parts: ours.flatMap(nativePartOf),
    usage: balanced({
      input: usage.inputTokens.total,
      cached: usage.inputTokens.cacheRead,
      output: usage.outputTokens.total,
      reasoning: usage.outputTokens.reasoning,
    }),
  };
}

/** What a provider gives as a part's metadata, it takes back as that part's options. */
function nativePartOf({ providerMetadata, ...part }: z.output<typeof partSchema>): NativePart[] {
  const dataOf = (fields: object) => asStored({ ...fields, providerOptions: providerMetadata }) as JsonObject;
  if (part.type === 'text') return [{ type: 'text', length: part.text?.length ?? 0, data: dataOf({}) }];
  if (part.type === 'tool-call') return [{ type: 'call', data: dataOf({}) }];
  return part.type === 'reasoning' || part.type === 'custom' ? [{ type: 'reasoning', data: dataOf(part) }] : [];
}
