import { inspect, types } from 'node:util';
import { asStored, asText, type Json } from '../basics/json.js';
import { NO_RESULT } from '../core/notices.js';
import { fitResult, fitText, LIMITS } from '../format/limits.js';

/** How much of a value is read. Up to here, the mark on a result that is cut can give its exact size. */
const READ_CHARACTERS = 4 * LIMITS.resultBytes;

/** What a tool returned, as JSON that history can hold. Never throws: the call has happened by now. */
export function toResult(returned: unknown): Json {
  if (returned === undefined) return NO_RESULT;
  if (typeof returned === 'string') return fitText(returned);
  try {
    const reader = new BoundedReader();
    const result = asStored(reader.copy(returned, ''));
    return reader.room >= 0 ? fitResult(result) : fitText(asText(result), { isWhole: false });
  } catch {
    return fitText(inspect(returned, { depth: 4, customInspect: false }));
  }
}

/** Copies a value as `JSON.stringify` would see it, but only its start, since all of it may not fit in memory twice. */
class BoundedReader {
  /** Characters left to read. Quotes and escapes are not counted, so the JSON text is longer than what was read. */
  room = READ_CHARACTERS;
  private readonly ancestors = new Set<object>();

  copy(given: unknown, key: string): unknown {
    const value = widen(given, key);
    if (typeof value === 'string') return this.take(value);
    if (typeof value === 'number' || typeof value === 'boolean') this.take(JSON.stringify(value));
    if (typeof value !== 'object' || value === null || Reflect.get(JSON, 'isRawJSON')?.(value)) return value;
    if (this.ancestors.has(value)) throw new TypeError('The value contains itself');
    this.ancestors.add(value);
    const copied = Array.isArray(value) || value instanceof Set ? this.list(value) : this.fields(value);
    this.ancestors.delete(value);
    return copied;
  }

  private list(items: Iterable<unknown>): unknown[] {
    const copied = [];
    for (const item of items) {
      if (--this.room < 0) break;
      copied.push(this.copy(item, String(copied.length)));
    }
    return copied;
  }

  private fields(value: object): object {
    if (Buffer.isBuffer(value)) return { type: 'Buffer', data: this.list(value) };
    const copied = [];
    for (const [key, inner] of entriesOf(value)) {
      if (--this.room < 0) break;
      copied.push([this.take(String(key)), this.copy(inner, String(key))]);
    }
    return Object.fromEntries(copied);
  }

  private take(text: string): string {
    const kept = text.slice(0, Math.max(0, this.room));
    this.room -= text.length;
    return kept;
  }
}

/** Applies `toJSON`, except a Buffer's, which makes an array of every byte. Gives a text for what JSON would lose. */
function widen(given: unknown, key: string): unknown {
  const toJson: unknown = Buffer.isBuffer(given) ? undefined : Object(given).toJSON;
  const value: unknown = typeof toJson === 'function' ? toJson.call(given, key) : given;
  // Joining an error's name to all of a long message would copy the message.
  if (value instanceof Error && value.message?.length > READ_CHARACTERS) {
    return `${value.name}: ${value.message.slice(0, READ_CHARACTERS)}`;
  }
  if (typeof value === 'bigint' || value instanceof Error) return String(value);
  return types.isBoxedPrimitive(value) ? Object(value).valueOf() : value;
}

function* entriesOf(value: object): Iterable<[unknown, unknown]> {
  if (value instanceof Map || types.isTypedArray(value)) yield* value.entries();
  else for (const key of Object.keys(value)) yield [key, Reflect.get(value, key)];
}
