// The values of `gen_ai.input.messages` and `gen_ai.output.messages` in OpenTelemetry's GenAI conventions.
import { z } from 'zod';
import { only, unknown } from './fields.js';
import {
  call,
  file,
  hasPart,
  id,
  json,
  leftOut,
  listOf,
  optionalText,
  type Reader,
  result,
  role,
  type Said,
  text,
} from './form.js';

const media = { mime_type: optionalText, modality: optionalText };
const typeOf = ({ mime_type, modality }: z.output<z.ZodObject<typeof media>>) =>
  mime_type ?? (modality && `${modality}/*`);

const part = z.discriminatedUnion(
  'type',
  [
    only({ type: z.literal('text'), content: z.string() }).transform((each) => text(each.content)),
    only({ type: z.literal('blob'), content: z.string(), ...media }).transform((each) =>
      file(each.content, typeOf(each)),
    ),
    only({ type: z.literal('uri'), uri: z.string(), ...media }).transform((each) => file(each.uri, typeOf(each))),
    only({
      type: z.enum(['tool_call', 'server_tool_call']),
      id,
      name: z.string(),
      arguments: json,
      server_tool_call: json,
    }).transform((each) => call(each.id, each.name, each.arguments ?? each.server_tool_call)),
    // Some instrumentations write `result` for `response`.
    only({
      type: z.enum(['tool_call_response', 'server_tool_call_response']),
      id,
      name: optionalText,
      response: json,
      result: json,
      server_tool_call_response: json,
    }).transform((each) =>
      result(each.id, each.response ?? each.result ?? each.server_tool_call_response, false, each.name),
    ),
    leftOut('reasoning', 'thinking', 'compaction'),
  ],
  unknown('a part of the type'),
);

export const openTelemetry: Reader = {
  form: 'OpenTelemetry GenAI messages',
  claims: ({ parts }) => hasPart(parts, (type, each) => /^((server_)?tool_call|uri$)/.test(type) || 'content' in each),
  schema: only({
    role: z.preprocess((given) => (given === 'model' ? 'assistant' : given), role),
    parts: listOf(part),
  }).transform((message): Said => ({ role: message.role, pieces: message.parts })),
};
