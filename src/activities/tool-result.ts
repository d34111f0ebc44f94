import { inspect } from 'node:util';
import type { Json } from '../basics/json.js';
import { NO_RESULT } from '../core/notices.js';
import { fitResult } from '../format/limits.js';

function widen(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? String(value) : value;
}

/** What a tool returned, as JSON that history can hold. Never throws: the call has happened by now. */
export function toResult(returned: unknown): Json {
  if (returned === undefined) return NO_RESULT;
  try {
    return fitResult(JSON.parse(JSON.stringify(returned, widen)));
  } catch {
    return fitResult(inspect(returned, { depth: 4, customInspect: false }));
  }
}
