import { messageOf, UsageError } from './errors.js';

/** What survives a trip through history unchanged. */
export type Json = string | number | boolean | null | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };

/** The value as history would give it back. Throws for what JSON cannot hold. */
export const asStored = (value: unknown): Json => JSON.parse(JSON.stringify(value));

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A string as it is, and anything else as JSON. */
export const asText = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** JSON with sorted keys, so that equal values have equal text. */
export const canonical = (value: unknown): string =>
  JSON.stringify(value, (_key, inner: unknown) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );

/** Whether two values are equal as JSON, whatever the order of their keys. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a === 'string' && typeof b === 'string') return false;
  const [one, other] = [JSON.stringify(a), JSON.stringify(b)];
  // Sorting the keys is slow, and cannot make texts of different lengths equal.
  return one === other || (one?.length === other?.length && canonical(a) === canonical(b));
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    for (const inner of Object.values(Object.freeze(value))) deepFreeze(inner);
  }
  return value;
}

export const nestsDeeperThan = (levels: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(levels - 1, inner)));

/** Undefined for a text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Runs `read`, which writes a caller's value as JSON. That fails for a BigInt and for a value that contains itself. */
export function orRefuseAsJson<Result>(what: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`${what} cannot be written as JSON: ${messageOf(error)}`);
  }
}
