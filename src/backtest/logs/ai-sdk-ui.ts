// The AI SDK's `UIMessage`, as `useChat` holds it. One message has all the steps of an answer, with their results.
import { z } from 'zod';
import { isObject } from '../../basics/json.js';
import { besides, isBlank, only, unknown } from './fields.js';
import {
  call,
  file,
  id,
  json,
  leftOut,
  listOf,
  optionalText,
  type Piece,
  type Reader,
  result,
  role,
  type Said,
  STEP,
  text,
  withoutCopies,
} from './form.js';

const UNFINISHED = ['input-streaming', 'input-available', 'approval-requested', 'approval-responded'] as const;

const toolPart = only(
  {
    type: z.literal('dynamic-tool'),
    toolName: z.string(),
    toolCallId: id,
    state: z.enum([...UNFINISHED, 'output-available', 'output-error', 'output-denied']),
    input: json,
    rawInput: json,
    output: json,
    errorText: optionalText,
    approval: z.object({ approved: z.boolean().optional(), reason: optionalText }).nullish(),
  },
  besides('title', 'toolMetadata', 'inputEncoding', 'callProviderMetadata', 'resultProviderMetadata'),
).transform(({ toolCallId, toolName, state, input, rawInput, output, errorText, approval }) => {
  const made = call(toolCallId, toolName, input ?? rawInput);
  if (state === 'output-available') return [...made, ...result(toolCallId, output)];
  if (state !== 'output-error' && state !== 'output-denied' && approval?.approved !== false) return made;
  return [...made, ...result(toolCallId, errorText ?? approval?.reason ?? 'denied', true)];
});

/** A call in version 4. */
const invocation = only({
  state: z.enum(['partial-call', 'call', 'result']).optional(),
  toolCallId: id,
  toolName: z.string(),
  args: json,
  result: json,
}).transform((each) => [
  ...call(each.toolCallId, each.toolName, each.args),
  ...(each.result === undefined ? [] : result(each.toolCallId, each.result)),
]);

/** Takes the name of a tool, or of the app's own data, out of a part's type. */
function withFixedType(given: unknown): unknown {
  if (!isObject(given) || typeof given.type !== 'string' || 'toolInvocation' in given) return given;
  if (given.type.startsWith('data-')) return { type: 'data' };
  return given.type.startsWith('tool-')
    ? { toolName: given.type.slice('tool-'.length), ...given, type: 'dynamic-tool' }
    : given;
}

const part = z.preprocess(
  withFixedType,
  z.discriminatedUnion(
    'type',
    [
      only({ type: z.literal('text'), text: z.string() }, besides('state')).transform((each) => text(each.text)),
      only({
        type: z.literal('file'),
        url: optionalText,
        data: optionalText,
        mediaType: optionalText,
        mimeType: optionalText,
      })
        .refine((each) => each.url ?? each.data, 'a file is read only as a URL or in base64')
        .transform((each) => file(each.url ?? each.data ?? '', each.mediaType ?? each.mimeType)),
      only({ type: z.literal('step-start') }).transform(() => [STEP]),
      only({ type: z.literal('tool-invocation'), toolInvocation: invocation }).transform((each) => each.toolInvocation),
      toolPart,
      leftOut('reasoning', 'source', 'source-url', 'source-document', 'data'),
    ],
    unknown('a part of the type'),
  ),
);

const attachment = only({ url: z.string(), contentType: optionalText }).transform((each) =>
  file(each.url, each.contentType),
);

/** Where no steps are marked, a text that follows a result is the next reply. */
const inSteps = (pieces: Piece[]): Piece[] =>
  pieces.includes(STEP)
    ? pieces
    : pieces.flatMap((each, at) => (each.kind === 'text' && pieces[at - 1]?.kind === 'result' ? [STEP, each] : each));

const lettersOf = (pieces: Piece[]) =>
  pieces.map((each) => (each.kind === 'text' ? each.text.replace(/\s/g, '') : '')).join('');

// Version 4 repeats the parts in `content` and `toolInvocations`, and earlier ones have only those.
const message = only({
  role,
  parts: listOf(part),
  content: optionalText,
  toolInvocations: z.array(invocation).nullish(),
  experimental_attachments: listOf(attachment),
}).transform(({ role: speaker, parts, content, toolInvocations, experimental_attachments: files }): Said => {
  const calls = (toolInvocations ?? []).filter((each) => withoutCopies(parts, each.slice(0, 1)).length > parts.length);
  const own = text(content ?? '');
  const rest = lettersOf(parts).includes(lettersOf(own)) ? [] : own;
  return { role: speaker, pieces: inSteps([...calls.flat(), ...parts, ...rest, ...files]) };
});

export const aiSdkUi: Reader = {
  form: 'AI SDK UI messages',
  claims: (given) =>
    ['parts', 'toolInvocations', 'experimental_attachments'].some(
      (field) => field in given && (!isBlank(given[field]) || !('content' in given)),
    ),
  schema: message,
};
