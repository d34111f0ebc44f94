// A deploy can change a schema under values that a run has stored, and a hook's types then lie about them.
import { z } from 'zod';
import { cannotCheck } from '../../api/run-hook.js';
import { asStored, deepFreeze, isObject, type Json } from '../../basics/json.js';

const views = new WeakMap<object, { schema: z.ZodType; view: unknown }>();

/**
 * A stored object as today's schema types it. A field that is new gets its default. A field that the stored
 * value cannot answer for stops any hook that reads it, so that it cannot turn a sum into NaN and open a rule.
 */
export function asTypedBy(schema: z.ZodType | undefined, stored: Json, what: string): unknown {
  if (!schema) return deepFreeze(stored);
  const known = isObject(stored) ? views.get(stored) : undefined;
  if (known?.schema === schema) return known.view;
  const view = viewOf(schema, stored, what);
  if (isObject(stored)) views.set(stored, { schema, view });
  return view;
}

function viewOf(schema: z.ZodType, stored: Json, what: string): unknown {
  const misfit = (part: string) => () => cannotCheck(`${part}${what} does not fit the present schema`);
  if (!(schema instanceof z.ZodObject) || !isObject(stored)) {
    const whole = read(schema, stored) ?? (stored === null ? read(schema, undefined) : undefined);
    if (whole) return deepFreeze(whole.value);
    return new Proxy(Object.freeze({}), { get: misfit(''), has: misfit('') });
  }

  const view = { ...stored };
  // If a stored field is no longer known, any field that is absent may be that one under a new name.
  const isClosed = !schema.def.catchall || schema.def.catchall instanceof z.ZodNever;
  const hasStranger = isClosed && Object.keys(stored).some((key) => !Object.hasOwn(schema.shape, key));
  for (const [key, field] of Object.entries<z.ZodType>(schema.shape)) {
    const isAbsent = !Object.hasOwn(stored, key);
    const fits = isAbsent && hasStranger ? undefined : read(field, isAbsent ? undefined : stored[key]);
    if (!fits) Object.defineProperty(view, key, { enumerable: false, get: misfit(`\`${key}\` of `) });
    else if (fits.value !== undefined) view[key] = fits.value;
  }
  return deepFreeze(view);
}

/** Undefined if the value has another type than the schema's, or would lose a part. A tighter range is no misfit. */
function read(schema: z.ZodType, stored: Json | undefined): { value: Json | undefined } | undefined {
  try {
    const { success, data, error } = schema.safeParse(stored);
    if (!success)
      return stored === undefined || error.issues.some((issue) => changesType(issue, stored))
        ? undefined
        : { value: stored };
    return losesPart(stored, data) ? undefined : { value: data === undefined ? data : asStored(data) };
  } catch {
    return undefined;
  }
}

function changesType(issue: z.core.$ZodIssue, whole: unknown): boolean {
  const value = issue.path.reduce((inner, key) => Object(inner)[key], whole);
  if (issue.code === 'invalid_union')
    return issue.errors.every((option) => option.some((each) => changesType(each, value)));
  if (issue.code === 'invalid_value') return issue.values.every((allowed) => typeof allowed !== typeof value);
  return issue.code === 'unrecognized_keys' || (issue.code === 'invalid_type' && issue.expected !== 'int');
}

const losesPart = (stored: unknown, read: unknown): boolean =>
  typeof stored === 'object' &&
  stored !== null &&
  Object.entries(stored).some(([key, inner]) => !(key in Object(read)) || losesPart(inner, Object(read)[key]));
