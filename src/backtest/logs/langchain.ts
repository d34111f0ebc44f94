// LangChain's messages, from Python and JavaScript: as `dumpd` and `toJSON` write them (`{ lc, id, kwargs }`), as
// they are stored (`{ type, data }`), and flat (`{ type, content }`), as `model_dump` and LangGraph's server give them.
import { z } from 'zod';
import { isObject, type JsonObject, same } from '../../basics/json.js';
import { toolUse } from './anthropic.js';
import { chatParts, functionCall, toolCalls, withLegacyCall } from './chat-completions.js';
import { besides, isBlank, isHarmless, isHarmlessBeside, only, unknown } from './fields.js';
import {
  call,
  contentOf,
  file,
  id,
  json,
  listOf,
  NOTHING,
  optionalText,
  type Reader,
  result,
  type Said,
  text,
  withoutCopies,
} from './form.js';
import { responsesCall } from './responses.js';

const KINDS = ['human', 'ai', 'system', 'developer', 'tool', 'function', 'chat', 'generic', 'remove'];
const KIND_OF_ROLE: Record<string, string> = { user: 'human', assistant: 'ai' };

/** `AIMessageChunk` is `ai`. */
const kindOf = (name: unknown) =>
  String(name)
    .replace(/Message(Chunk)?$/, '')
    .toLowerCase();

function flat(given: JsonObject): JsonObject {
  const { kwargs, data, ...outer } = given;
  const inner = [kwargs, data].find(isObject);
  const all = inner ? { ...outer, ...inner } : given;
  // JavaScript keeps the blocks that a message was made from, in place of its content or as a copy of it.
  const { content_blocks: blocks, ...rest } = all;
  const fields =
    blocks && (isBlank(rest.content ?? null) || same(blocks, rest.content)) ? { ...rest, content: blocks } : all;
  const kind = kindOf('lc' in given && Array.isArray(given.id) ? given.id.at(-1) : given.type);
  if (kind !== 'chat' && kind !== 'generic') return { ...fields, type: kind };
  return { ...fields, type: KIND_OF_ROLE[String(fields.role)] ?? String(fields.role) };
}

const passes = (field: string, value: unknown) =>
  /^(role$|lc_|chunk_position$|artifact$)/.test(field) || isHarmless(field, value);

const callFields = { id, name: z.string(), args: json };
const ownCall = only(callFields, besides('type', 'error', 'extras')).transform((each) =>
  call(each.id, each.name, each.args),
);

const source = {
  url: optionalText,
  base64: optionalText,
  data: optionalText,
  mime_type: optionalText,
  mimeType: optionalText,
};
const attached = only({ type: z.enum(['image', 'audio', 'video', 'file']), ...source }, besides('source_type'))
  .refine((block) => block.url ?? block.base64 ?? block.data, 'a file is read only as a URL or in base64')
  .transform((block) =>
    file(
      block.url ?? block.base64 ?? block.data ?? '',
      block.mime_type ?? block.mimeType ?? (block.type === 'file' ? null : `${block.type}/*`),
    ),
  );

const callBlock = only({ type: z.enum(['tool_call', 'invalid_tool_call']), ...callFields }, besides('error')).transform(
  (each) => call(each.id, each.name, each.args),
);

/** `extras` holds a provider's own data about a block, such as a signature. */
const withoutExtras = (given: unknown) => (isObject(given) ? { ...given, extras: null } : given);

// Content keeps the blocks of the provider that wrote it.
const content = contentOf(
  z.preprocess(
    withoutExtras,
    z.discriminatedUnion(
      'type',
      [...chatParts, attached, callBlock, toolUse, responsesCall],
      unknown('a block of the type'),
    ),
  ),
);

const reply = only(
  {
    type: z.literal('ai'),
    content,
    tool_calls: listOf(ownCall),
    invalid_tool_calls: listOf(ownCall),
    tool_call_chunks: listOf(ownCall),
    additional_kwargs: only(
      { tool_calls: toolCalls, function_call: functionCall.nullish(), refusal: optionalText },
      (field, value) => field.startsWith('__') || isHarmlessBeside(field, value),
    ).nullish(),
  },
  passes,
).transform(({ content: said, tool_calls, invalid_tool_calls, tool_call_chunks, additional_kwargs: more }): Said => {
  const copies = [said, more?.tool_calls ?? [], tool_call_chunks];
  const pieces = [
    ...copies.reduce(withoutCopies, [...tool_calls, ...invalid_tool_calls]),
    ...text(more?.refusal ?? ''),
  ];
  return { role: 'assistant', pieces: withLegacyCall(pieces, more?.function_call) };
});

const additional_kwargs = only({}, isHarmlessBeside).nullish();

const message = z.discriminatedUnion(
  'type',
  [
    reply,
    only({ type: z.literal('human'), content, additional_kwargs }, passes).transform(
      (each): Said => ({ role: 'user', pieces: each.content }),
    ),
    only(
      {
        type: z.enum(['tool', 'function']),
        content: json,
        tool_call_id: id,
        name: optionalText,
        status: optionalText,
        additional_kwargs,
      },
      passes,
    ).transform(
      (each): Said => ({
        role: 'tool',
        pieces: result(each.tool_call_id, each.content, each.status === 'error', each.name),
      }),
    ),
    z.object({ type: z.enum(['system', 'developer', 'remove']) }).transform(() => NOTHING),
  ],
  unknown('a message of the type'),
);

export const langChain: Reader = {
  form: 'LangChain messages',
  claims: (given) => 'lc' in given || KINDS.includes(kindOf(given.type)),
  schema: z.preprocess((given) => (isObject(given) ? flat(given) : given), message),
};
