// The items of OpenAI's Responses API, also as the Agents SDK for TypeScript spells them.
import { z } from 'zod';
import { isObject } from '../../basics/json.js';
import { chatParts } from './chat-completions.js';
import { besides, only, unknown } from './fields.js';
import {
  call,
  contentOf,
  file,
  hasPart,
  id,
  json,
  NOTHING,
  optionalText,
  type Piece,
  type Reader,
  result,
  role,
  type Said,
} from './form.js';

const inputFile = only({ type: z.literal('input_file'), file_data: z.string('a file is read only as data or a URL') });

/** Gives the several fields that may hold an image or a file one name each. */
function withSource(given: unknown): unknown {
  if (!isObject(given) || (given.type !== 'input_image' && given.type !== 'input_file')) return given;
  const { image, image_url, file: named, file_url, file_data, ...rest } = given;
  const source = image_url ?? image ?? file_data ?? file_url ?? (isObject(named) ? named.url : named);
  return { ...rest, [given.type === 'input_image' ? 'image_url' : 'file_data']: source };
}

const part = z.preprocess(
  withSource,
  z.discriminatedUnion(
    'type',
    [...chatParts, inputFile.transform((each) => file(each.file_data))],
    unknown('a part of the type'),
  ),
);

/** One reply is a series of items. */
const replies = (...pieces: Piece[][]): Said => ({ role: 'assistant', pieces: pieces.flat(), partOf: true });

const callId = { call_id: id, callId: id };
const wrappedText = z.strictObject({ type: z.literal('text'), text: z.string() });

export const responsesCall = only({
  type: z.literal('function_call'),
  ...callId,
  name: z.string(),
  arguments: json,
}).transform((item) => call(item.call_id ?? item.callId, item.name, item.arguments));

const items = [
  only({ type: z.literal('message').optional(), role, content: contentOf(part) }).transform(
    (item): Said => ({ role: item.role, pieces: item.content }),
  ),
  responsesCall.transform((pieces) => replies(pieces)),
  only({ type: z.literal('custom_tool_call'), ...callId, name: z.string(), input: z.string() }).transform((item) =>
    replies(call(item.call_id, item.name, { input: item.input })),
  ),
  only({
    type: z.enum(['function_call_output', 'function_call_result', 'custom_tool_call_output']),
    ...callId,
    name: optionalText,
    output: json,
  }).transform(
    ({ call_id, callId: other, output, name }): Said => ({
      role: 'tool',
      pieces: result(call_id ?? other, wrappedText.safeParse(output).data?.text ?? output, false, name),
    }),
  ),
  only(
    { type: z.literal('mcp_call'), id, name: z.string(), arguments: json, output: json, error: json },
    besides('server_label'),
  ).transform((item) =>
    replies(call(item.id, item.name, item.arguments), result(item.id, item.error ?? item.output, Boolean(item.error))),
  ),
  only({ type: z.literal('web_search_call'), id, action: json }).transform((item) =>
    replies(call(item.id, 'web_search', item.action ?? {})),
  ),
  z.object({ type: z.enum(['reasoning', 'compaction', 'mcp_list_tools']) }).transform(() => NOTHING),
] as const;

export const responses: Reader = {
  form: 'Responses items',
  claims: ({ type, role: speaker, content }) =>
    speaker === undefined
      ? /^(message|reasoning|compaction|[a-z]+(_[a-z]+)+)$/.test(String(type))
      : hasPart(content, (kind) => /^(input_(text|image|file)|output_text)$/.test(kind)),
  schema: z.discriminatedUnion('type', items, unknown('an item of the type')),
};
