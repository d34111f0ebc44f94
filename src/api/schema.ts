import { z } from 'zod';
import { describeIssues, messageOf, UsageError } from '../basics/errors.js';
import { asStored, type Json } from '../basics/json.js';
import { noSuchOption } from '../basics/options.js';
import { cut } from '../format/limits.js';

export type Validated = { ok: true; value: Json } | { ok: false; problem: string };

/** Reads a value as zod does, which drops unknown keys. It never throws: a refinement that throws refuses the value. */
export function validate(schema: z.ZodType, value: unknown): Validated {
  try {
    const parsed = schema.safeParse(value);
    if (parsed.success) return { ok: true, value: asStored(parsed.data ?? null) };
    return { ok: false, problem: cut(describeIssues(parsed.error)) };
  } catch (error) {
    return { ok: false, problem: cut(`the schema threw: ${messageOf(error)}`) };
  }
}

function suggestOption(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'unrecognized_keys' || !(issue.inst instanceof z.ZodObject)) return undefined;
  return `it ${noSuchOption(issue.keys[0] ?? '', Object.keys(issue.inst.shape))}`;
}

/** Parses what a caller gave, or throws a `UsageError` that says what is wrong with it. */
export function parseOrRefuse<Schema extends z.ZodType>(
  what: string,
  schema: Schema,
  value: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: suggestOption });
  if (parsed.success) return parsed.data;
  throw new UsageError(`${what} is not valid: ${describeIssues(parsed.error)}`);
}
