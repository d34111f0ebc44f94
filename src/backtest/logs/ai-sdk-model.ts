// The AI SDK's `ModelMessage`, and the `CoreMessage` of its version 4.
import { z } from 'zod';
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

const output = z.discriminatedUnion(
  'type',
  [
    only({ type: z.enum(['text', 'json', 'content']), value: json }).transform(({ value }) => ({
      value,
      failed: false,
    })),
    only({ type: z.enum(['error-text', 'error-json']), value: json }).transform(({ value }) => ({
      value,
      failed: true,
    })),
    only({ type: z.literal('execution-denied'), reason: optionalText }).transform(({ reason }) => ({
      value: reason ?? 'denied',
      failed: true,
    })),
  ],
  unknown('an output of the type'),
);

const bytes = z.string('a file is read only as a URL or in base64');
const media = { mediaType: optionalText, mimeType: optionalText };
const tool = { toolCallId: id, toolName: z.string() };

const part = z.discriminatedUnion(
  'type',
  [
    ...chatParts,
    only({ type: z.literal('image'), image: bytes, ...media }).transform((each) =>
      file(each.image, each.mediaType ?? each.mimeType ?? 'image/*'),
    ),
    only({ type: z.literal('file'), data: bytes, ...media }).transform((each) =>
      file(each.data, each.mediaType ?? each.mimeType),
    ),
    only({ type: z.literal('tool-call'), ...tool, input: json, args: json }).transform((each) =>
      call(each.toolCallId, each.toolName, each.input ?? each.args),
    ),
    only(
      {
        type: z.literal('tool-result'),
        ...tool,
        output: output.optional(),
        result: json,
        isError: z.boolean().nullish(),
      },
      besides('input', 'args', 'experimental_content'),
    ).transform(({ toolCallId, toolName, output: told, result: plain, isError }) =>
      result(toolCallId, told ? told.value : plain, told?.failed ?? isError === true, toolName),
    ),
    leftOut('redacted-reasoning', 'tool-approval-request', 'tool-approval-response'),
  ],
  unknown('a part of the type'),
);

export const aiSdkModel: Reader = {
  form: 'AI SDK model messages',
  claims: ({ content }) =>
    hasPart(
      content,
      (type, each) =>
        /^(tool-|redacted-)/.test(type) || (type === 'image' && 'image' in each) || (type === 'file' && 'data' in each),
    ),
  schema: only({ role, content: contentOf(part) }).transform(
    (message): Said => ({ role: message.role, pieces: message.content }),
  ),
};
