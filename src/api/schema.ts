import { z } from 'zod';
import { describeIssues, messageOf, UsageError } from '../basics/errors.js';
import { asStored, type Json, type JsonObject } from '../basics/json.js';
import { cut } from '../format/limits.js';

/**
 * The JSON Schema of what `schema` accepts. A value is validated again after each replacement and is
 * stored as JSON, so a schema that transforms would apply twice, and a `Date` would come back as text.
 */
export function toJsonSchema(what: string, schema: z.ZodType): JsonObject {
  try {
    const { $schema, ...accepted } = z.toJSONSchema(schema, {
      io: 'input',
      override({ zodSchema: { _zod } }) {
        const overwrites = _zod.def.checks?.some((check) => check._zod.def.check === 'overwrite');
        if (_zod.def.type === 'pipe' || overwrites) throw new Error('it transforms its input');
      },
    });
    return JSON.parse(JSON.stringify(accepted));
  } catch (error) {
    throw new UsageError(
      `${what} must be a zod 4 schema that yields plain JSON unchanged (${messageOf(error)}). ` +
        'Convert, trim or parse values in the tool instead.',
    );
  }
}

export type Validated = { ok: true; value: Json } | { ok: false; problem: string };

/** Never throws: a refinement that does has not accepted the value. */
export function validate(schema: z.ZodType, value: unknown): Validated {
  try {
    const parsed = schema.safeParse(value);
    if (parsed.success) return { ok: true, value: asStored(parsed.data ?? null) };
    return { ok: false, problem: cut(describeIssues(parsed.error)) };
  } catch (error) {
    return { ok: false, problem: cut(`the schema threw: ${messageOf(error)}`) };
  }
}

/** Parses what a caller gave, or throws a `UsageError` that says what is wrong with it. */
export function parseOrRefuse<Schema extends z.ZodType>(
  what: string,
  schema: Schema,
  value: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new UsageError(`${what} is not valid: ${describeIssues(parsed.error)}`);
}
