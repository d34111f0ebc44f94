// Anthropic's Messages API: the messages of a request, and the message that answers it.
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
  leftOut,
  optionalText,
  type Reader,
  result,
  role,
  type Said,
} from './form.js';

const source = z.discriminatedUnion(
  'type',
  [
    z.object({ type: z.literal('base64'), data: z.string(), media_type: z.string() }),
    z.object({ type: z.literal('url'), url: z.string() }),
    z.object({ type: z.literal('text'), data: z.string() }),
  ],
  unknown('a source of the type'),
);

const attached = only({ type: z.enum(['image', 'document']), source }, besides('title', 'context')).transform(
  ({ type, source: from }) => {
    if (from.type === 'url') return file(from.url, type === 'image' ? 'image/*' : 'application/pdf');
    return from.type === 'text'
      ? file(Buffer.from(from.data).toString('base64'), 'text/plain')
      : file(from.data, from.media_type);
  },
);

export const toolUse = only(
  { type: z.enum(['tool_use', 'server_tool_use', 'mcp_tool_use']), id, name: z.string(), input: json },
  besides('server_name', 'partial_json'),
).transform((block) => call(block.id, block.name, block.input));

const SERVER_TOOLS = [
  'mcp',
  'web_search',
  'web_fetch',
  'code_execution',
  'bash_code_execution',
  'text_editor_code_execution',
  'tool_search',
];

const toolResult = only({
  type: z.enum(['tool_result', ...SERVER_TOOLS.map((tool) => `${tool}_tool_result`)]),
  tool_use_id: id,
  content: json,
  is_error: z.boolean().nullish(),
}).transform(({ tool_use_id, content = '', is_error }) =>
  result(tool_use_id, content, is_error ?? (isObject(content) && String(content.type).endsWith('_tool_result_error'))),
);

export const anthropicBlock = z.discriminatedUnion(
  'type',
  [...chatParts, attached, toolUse, toolResult, leftOut('compaction')],
  unknown('a block of the type'),
);

export const anthropicMessage = only(
  { role, type: z.literal('message').optional(), id: optionalText, content: contentOf(anthropicBlock) },
  besides('stop_sequence', 'stop_details', 'container', 'context_management', 'diagnostics'),
).transform((message): Said => ({ role: message.role, pieces: message.content, partOf: message.id ?? undefined }));

export const anthropic: Reader = {
  form: 'Anthropic messages',
  claims: (message) =>
    'stop_sequence' in message ||
    hasPart(
      message.content,
      (type, block) => /tool_(use|result)$/.test(type) || (/^(image|document)$/.test(type) && isObject(block.source)),
    ),
  schema: anthropicMessage,
};
