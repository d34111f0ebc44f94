import type { z } from 'zod';
import { describeIssues } from '../basics/errors.js';
import { type Path, valueAt } from '../basics/fields.js';
import { isObject } from '../basics/json.js';
import { cut, LIMITS, oversized } from '../format/limits.js';
import { type Validated, validate } from './schema.js';

/** A value that the schema dropped or changed. */
interface Change {
  path: Path;
  written: unknown;
  read: unknown;
}

/**
 * Reads the arguments that a model or an approver wrote for a tool. The schema may add defaults, but
 * arguments that it would drop or change are invalid, because the tool would not do what was asked.
 */
export function validateArgs(tool: { input: z.ZodType }, args: unknown): Validated {
  const problem = oversized('the value', args, LIMITS.argsBytes);
  if (problem) return { ok: false, problem };
  const written = withoutUnwantedNulls(tool.input, args);
  const read = validate(tool.input, written);
  const issues = read.ok ? changes(written, read.value).map(toIssue) : [];
  return issues.length > 0 ? { ok: false, problem: cut(describeIssues({ issues })) } : read;
}

const toIssue = ({ path, written, read }: Change): z.core.$ZodIssue => ({
  code: 'custom',
  path: [...path],
  message:
    read === undefined
      ? 'there is no such argument'
      : `${JSON.stringify(written)} does not fit the schema, and would be read as ${JSON.stringify(read)}`,
});

function changes(written: unknown, read: unknown, path: Path = []): Change[] {
  if (isObject(written) && isObject(read)) {
    return Object.keys(written).flatMap((key) => changes(written[key], valueAt(read, [key]), [...path, key]));
  }
  if (Array.isArray(written) && Array.isArray(read) && read.length >= written.length) {
    return written.flatMap((item, index) => changes(item, read[index], [...path, index]));
  }
  return written === undefined || meansTheSame(written, read) ? [] : [{ path, written, read }];
}

/** `z.coerce` may read "12.50" as 12.5, and `z.url()` may tidy an address. Neither changes the meaning. */
function meansTheSame(written: unknown, read: unknown): boolean {
  if (written === read) return true;
  if (typeof written === 'object' || typeof read === 'object' || read === undefined) return false;
  if (typeof read === 'boolean' && written === Number(read)) return true;
  const [before, after] = [String(written), String(read)];
  if (typeof read === 'number') {
    const digits = before.trim();
    return digits.startsWith(after) && (Number.isInteger(read) ? /^(\.0+)?$/ : /^0*$/).test(digits.slice(after.length));
  }
  return (
    before === after || (URL.canParse(before) && URL.canParse(after) && `${new URL(before)}` === `${new URL(after)}`)
  );
}

/** Models write null for an argument that they do not use, so a null that the schema does not take counts as absent. */
function withoutUnwantedNulls(schema: z.ZodType, args: unknown): unknown {
  const pass = (value: unknown) =>
    omit(value, new Set(unwantedNulls(schema, value).map((path) => JSON.stringify(path))));
  // The nulls that the schema would convert show only once those that it refuses are gone.
  return pass(pass(args));
}

function unwantedNulls(schema: z.ZodType, args: unknown): Path[] {
  const isNull = (path: Path) => typeof path.at(-1) === 'string' && valueAt(args, path) === null;
  const faults = (issues: readonly z.core.$ZodIssue[], base: Path): Path[] =>
    issues.flatMap((issue) => {
      const path = [...base, ...issue.path];
      if (issue.code !== 'invalid_union' || isNull(path)) return [path];
      // Of a union's options, the one that objects to the fewest nulls and to nothing else is the one that was meant.
      const options = issue.errors.map((option) => faults(option, path)).filter((paths) => paths.every(isNull));
      return options.sort((a, b) => a.length - b.length)[0] ?? [path];
    });
  if (!JSON.stringify(args)?.includes(':null')) return [];
  try {
    const parsed = schema.safeParse(args);
    if (!parsed.success) return faults(parsed.error.issues, []).filter(isNull);
    return changes(args, parsed.data).flatMap(({ path, read }) => (read !== undefined && isNull(path) ? [path] : []));
  } catch {
    return []; // `validate` reports a schema that throws.
  }
}

/** A copy of `value` without the keys whose paths, written as JSON, are in `paths`. */
function omit(value: unknown, paths: ReadonlySet<string>, path: Path = []): unknown {
  if (paths.size === 0) return value;
  if (Array.isArray(value)) return value.map((item, index) => omit(item, paths, [...path, index]));
  if (!isObject(value)) return value;
  const kept = Object.keys(value).filter((key) => !paths.has(JSON.stringify([...path, key])));
  return Object.fromEntries(kept.map((key) => [key, omit(value[key], paths, [...path, key])]));
}
