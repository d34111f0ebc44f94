// OpenAI's Chat Completions. A message that no reader claims, such as one of plain text, is read here too.

import { z } from 'zod';
import { same } from '../../basics/json.js';
import { isBlank, isHarmless, keyOf, only, unknown } from './fields.js';
import {
  call,
  contentOf,
  file,
  hasPart,
  id,
  json,
  leftOut,
  listOf,
  optionalText,
  type Piece,
  type Reader,
  result,
  type Said,
  text,
  valueOfArguments,
} from './form.js';

export const chatParts = [
  only({ type: z.enum(['text', 'input_text', 'output_text']), text: z.string() }).transform((part) => text(part.text)),
  only({ type: z.literal('refusal'), refusal: z.string() }).transform((part) => text(part.refusal)),
  only({
    type: z.enum(['image_url', 'input_image']),
    image_url: z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)]),
  }).transform((part) => file(part.image_url, 'image/*')),
  only({ type: z.literal('input_audio'), input_audio: z.object({ data: z.string(), format: z.string() }) }).transform(
    ({ input_audio: { data, format } }) => file(data, `audio/${format === 'mp3' ? 'mpeg' : format}`),
  ),
  leftOut('reasoning', 'thinking', 'redacted_thinking'),
] as const;

const filePart = only({
  type: z.literal('file'),
  file: z.object({ file_data: z.string().startsWith('data:', 'a file is read only as a data URL') }),
}).transform((part) => file(part.file.file_data));

const chatPart = z.discriminatedUnion('type', [...chatParts, filePart], unknown('a part of the type'));
const content = contentOf(chatPart);
const type = z.literal('message', 'a message of this type is not read').nullish();

export const functionCall = only({ name: z.string(), arguments: json });
export const toolCalls = listOf(
  only({ id, type: optionalText, function: functionCall }).transform((each) =>
    call(each.id, each.function.name, each.function.arguments),
  ),
);

/** Some gateways give one call in both forms. */
export function withLegacyCall(pieces: Piece[], legacy: z.output<typeof functionCall> | null | undefined): Piece[] {
  const isListed = pieces.some(
    (each) =>
      each.kind === 'call' &&
      each.name === legacy?.name &&
      same(valueOfArguments(each.arguments), valueOfArguments(legacy.arguments)),
  );
  return !legacy || isListed ? pieces : [...pieces, ...call(null, legacy.name, legacy.arguments)];
}

const reply = only({
  role: z.literal('assistant'),
  type,
  content,
  refusal: optionalText,
  tool_calls: toolCalls,
  function_call: functionCall.nullish(),
}).transform(({ role, content: said, refusal, tool_calls, function_call }): Said => {
  const isOwn = refusal && !said.some((each) => each.kind === 'text' && each.text === refusal);
  return { role, pieces: withLegacyCall([...said, ...(isOwn ? text(refusal) : []), ...tool_calls], function_call) };
});

const answer = only(
  {
    role: z.enum(['tool', 'function']),
    content: json,
    tool_call_id: id,
    name: optionalText,
    status: json,
    is_error: json,
  },
  // With its call's id under another name, a result could be given to the wrong call.
  (field, value) => (/(call|use)id$/.test(keyOf(field)) ? isBlank(value) : isHarmless(field, value)),
).transform(
  ({ tool_call_id, content: told, status, is_error, name }): Said => ({
    role: 'tool',
    pieces: result(tool_call_id, told, status === 'error' || is_error === true, name),
  }),
);

const prompt = only({ role: z.enum(['system', 'developer', 'user']), type, content }).transform(
  (message): Said => ({ role: message.role === 'user' ? 'user' : 'system', pieces: message.content }),
);

export const chatCompletions: Reader = {
  form: 'Chat Completions',
  claims: ({ tool_calls, function_call, tool_call_id, content: parts }) =>
    !isBlank([tool_calls ?? null, function_call ?? null, tool_call_id ?? null]) ||
    hasPart(parts, (kind) => kind === 'image_url'),
  schema: z.discriminatedUnion('role', [prompt, reply, answer], {
    // What has no role is no message of this form, and no reader has claimed its type.
    error: (issue) =>
      ('role' in Object(issue.input) ? unknown('the role', 'role') : unknown('an item of the type')).error(issue),
  }),
};
