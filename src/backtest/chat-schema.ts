// What a line of a chat log may hold. To pass over a call or a text would be to report that no rule objects to it,
// so whatever may be one is either read or refused.
import { z } from 'zod';
import { isObject, type Json } from '../basics/json.js';

const FORM = 'Convert the log to Chat Completions form';

/** Fields that hold nothing that a hook judges. They are written in lower case, and without `_`. */
const UNJUDGED = new Set(
  [
    'id uuid name index model provider status finishreason stopreason usage logprobs annotations cachecontrol',
    'time timestamp date created createdat updatedat',
    'reasoning reasoningcontent reasoningdetails thinkingblocks signature thoughtsignature extracontent',
    // OpenAI's SDKs add these copies of the text and of the arguments.
    'parsed parsedarguments',
  ].flatMap((names) => names.split(' ')),
);
/** Fields of a logged request that stand beside its messages. */
const REQUEST = new Set('tools functions toolchoice functioncall responseformat stop system tags'.split(' '));
const SUSPECT = /tool|function|call|message|content|text|response|reply|answer|completion|output|prompt|input/i;

const keyOf = (field: string): string => field.replaceAll('_', '').toLowerCase();
const isScalar = (value: unknown): boolean => typeof value !== 'object' || value === null;
const isBlank = (value: unknown): boolean =>
  isScalar(value) ? value === null || value === '' : Object.values(Object(value)).every(isBlank);

/** A word about the conversation, such as `source: 'web'`, and no part of it. */
const isLabel = (field: string, value: unknown): boolean => isScalar(value) && !SUSPECT.test(field);

function isHarmless(field: string, value: unknown): boolean {
  if (isBlank(value) || typeof value === 'number' || typeof value === 'boolean') return true;
  if (UNJUDGED.has(keyOf(field)) || (/(_id|Id)$/.test(field) && isScalar(value))) return true;
  if (field !== 'metadata' || !isObject(value)) return false;
  return Object.entries(value).every(([key, inner]) => isLabel(key, inner) || isHarmless(key, inner));
}

/** An object with these fields, and with no other that may hold a call or a text. */
const only = <Shape extends z.ZodRawShape>(shape: Shape, passes = isHarmless) =>
  z.looseObject(shape).superRefine((given, context) => {
    for (const [field, value] of Object.entries(given)) {
      if (Object.hasOwn(shape, field) || passes(field, value)) continue;
      const message = `this field is not read. ${FORM}, or remove the field if it holds no call and no text`;
      context.addIssue({ code: 'custom', path: [field], message });
    }
  });

const id = z.union([z.string(), z.number().transform(String)]).nullish();

const part = z.discriminatedUnion(
  'type',
  [
    only({ type: z.enum(['text', 'input_text', 'output_text']), text: z.string() }),
    only({ type: z.literal('refusal'), refusal: z.string() }),
    only({
      type: z.enum(['image_url', 'input_image']),
      image_url: z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)]),
      detail: z.string().nullish(),
    }),
    only({ type: z.literal('input_audio'), input_audio: z.object({ data: z.string(), format: z.string() }) }),
    only({
      type: z.literal('file'),
      file: z.object({ file_data: z.string().startsWith('data:', 'a file is read only as a data URL') }),
    }),
    z.object({ type: z.enum(['reasoning', 'thinking', 'redacted_thinking']) }),
  ],
  { error: `a part of this type is not read. ${FORM}` },
);

export type Part = z.output<typeof part>;

const content = z.preprocess(
  (given) => [given ?? []].flat().map((each) => (typeof each === 'string' ? { type: 'text', text: each } : each)),
  z.array(part),
);
const written = only({ name: z.string(), arguments: z.unknown().optional() });
const type = z.literal('message', `an item of this type is not read. ${FORM}`).nullish();

const message = z.discriminatedUnion(
  'role',
  [
    only({ role: z.enum(['system', 'developer']), type, content }),
    only({ role: z.literal('user'), type, content }),
    only({
      role: z.literal('assistant'),
      type,
      content,
      refusal: z.string().nullish(),
      tool_calls: z.array(only({ id, type: z.string().nullish(), function: written })).nullish(),
      function_call: written.nullish(),
    }),
    only(
      {
        role: z.enum(['tool', 'function']),
        content: z.custom<Json>().optional(),
        tool_call_id: id,
        name: z.string().nullish(),
        status: z.unknown().optional(),
        is_error: z.unknown().optional(),
      },
      // With its call's id under another name, a result could be given to the wrong call.
      (field, value) => (/(call|use)id$/.test(keyOf(field)) ? isBlank(value) : isHarmless(field, value)),
    ),
  ],
  { error: `only the roles system, developer, user, assistant, tool and function are read. ${FORM}` },
);

export type ChatMessage = z.output<typeof message>;

export const lineSchema = only(
  { id, context: z.unknown().optional(), messages: z.array(message) },
  (field, value) => REQUEST.has(keyOf(field)) || isLabel(field, value) || isHarmless(field, value),
);
