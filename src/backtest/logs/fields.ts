// Which fields of a log may be passed over. To pass over a call or a text would be to report that no rule objects to
// it, so whatever may be one is either read or refused.
import { z } from 'zod';
import { isObject } from '../../basics/json.js';

const setOf = (...lines: string[]) => new Set(lines.flatMap((names) => names.split(' ')));

/** Fields that hold nothing that a hook judges. They are written in lower case, and without `_`. */
const UNJUDGED = setOf(
  'id uuid name index model provider status finishreason stopreason usage logprobs annotations cachecontrol',
  'time timestamp date created createdat updatedat',
  'reasoning reasoningcontent reasoningdetails thinkingblocks signature thoughtsignature extracontent',
  'citations caller namespace phase detail filename promptcachebreakpoint',
  'provideroptions providermetadata experimentalprovidermetadata providerdata responsemetadata usagemetadata',
  // OpenAI's SDKs add these copies of the text and of the arguments.
  'parsed parsedarguments',
);
/** Fields of a logged request that stand beside its messages. */
const REQUEST = setOf(
  'tools functions toolchoice functioncall responseformat stop system systemprompt instructions tags',
  'tooldefinitions toolschemas availabletools contextmanagement outputconfig',
  'promptcachekey promptcacheretention promptfilterresults',
  // OpenAI's SDKs add this copy of a response's text.
  'outputtext',
);
const SUSPECT = /tool|function|call|message|content|text|response|reply|answer|completion|output|prompt|input/i;

export const keyOf = (field: string): string => field.replaceAll('_', '').toLowerCase();
const isScalar = (value: unknown): boolean => typeof value !== 'object' || value === null;
export const isBlank = (value: unknown): boolean =>
  isScalar(value) ? value === null || value === '' : Object.values(Object(value)).every(isBlank);

/** Whether a message, a part of one or a call lies anywhere in the value. */
function holdsTalk(value: unknown): boolean {
  if (isScalar(value)) return false;
  const inner: Record<string, unknown> = Object(value);
  const has = (...fields: string[]) => fields.some((field) => field in inner && !isBlank(inner[field]));
  if (has('role', 'type', 'from') && has('content', 'parts', 'text')) return true;
  if (has('name', 'tool', 'toolName') && has('arguments', 'args', 'input', 'tool_input')) return true;
  return has('messages', 'tool_calls', 'toolCalls') || Object.values(inner).some(holdsTalk);
}

/** A word about the conversation, such as `source: 'web'`, and no part of it. */
const isLabel = (field: string, value: unknown): boolean => !SUSPECT.test(field) && !holdsTalk(value);

export function isHarmless(field: string, value: unknown): boolean {
  if (isBlank(value) || typeof value === 'number' || typeof value === 'boolean') return true;
  if (UNJUDGED.has(keyOf(field)) || (/(_id|Id)$/.test(field) && isScalar(value))) return true;
  if (field !== 'metadata' || !isObject(value)) return false;
  return Object.entries(value).every(([key, inner]) => isLabel(key, inner) || isHarmless(key, inner));
}

/** The same for a field that stands beside a list of messages. */
export function isHarmlessBeside(field: string, value: unknown): boolean {
  // A span's attributes have names such as `gen_ai.response.model`.
  if (field.startsWith('gen_ai.')) return !/messages|\.(prompt|completion)(\.\d|$)|arguments$/.test(field);
  // The Responses API has its settings for the reply under `text`.
  if (field === 'text' && isObject(value)) return !holdsTalk(value);
  return REQUEST.has(keyOf(field)) || isLabel(field, value) || isHarmless(field, value);
}

export const UNREAD_FIELD = 'this field is not read. Remove it if it holds no call and no text';

/** An object with these fields, and with no other that may hold a call or a text. */
export const only = <Shape extends z.ZodRawShape>(shape: Shape, passes = isHarmless) =>
  z.looseObject(shape).superRefine((given, context) => {
    for (const [field, value] of Object.entries(given)) {
      if (Object.hasOwn(shape, field) || passes(field, value)) continue;
      context.addIssue({ code: 'custom', path: [field], message: UNREAD_FIELD });
    }
  });

/** For `only`: a form's own fields that hold nothing to judge. */
export const besides =
  (...fields: string[]) =>
  (field: string, value: unknown): boolean =>
    fields.includes(field) || isHarmless(field, value);

/** The error of a union whose `field` has a value that no reader knows. */
export const unknown = (what: string, field = 'type') => ({
  error: ({ input }: { input?: unknown }) =>
    isObject(input) && input[field] !== undefined
      ? `${what} ${JSON.stringify(input[field])} is not read`
      : `expected an object with a ${field}`,
});
