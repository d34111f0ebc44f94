// Node has these pure functions and Temporal's sandbox lacks them, so a rule that passed in `simulate`
// would fail on a worker. zod itself checks base64 and JWTs with `atob`.
import { uuid4 } from '@temporalio/workflow';

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** Adds each of the functions that the sandbox does not have yet. */
export function provideGlobals(): void {
  for (const [name, value] of Object.entries({ atob, btoa, structuredClone, crypto: { randomUUID: uuid4 } })) {
    if (!(name in globalThis)) Object.assign(globalThis, { [name]: value });
  }
}

function atob(encoded: unknown): string {
  const compact = String(encoded).replace(/[\t\n\f\r ]/g, '');
  const digits = compact.length % 4 === 0 ? compact.replace(/==?$/, '') : compact;
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits)) throw new Error('atob got text that is not base64');
  return digits.replace(/.{2,4}/g, (group) => {
    const bits = [...group.padEnd(4, 'A')].reduce((sum, digit) => (sum << 6) | DIGITS.indexOf(digit), 0);
    return String.fromCharCode(bits >> 16, (bits >> 8) & 255, bits & 255).slice(0, group.length - 1);
  });
}

function btoa(bytes: unknown): string {
  if (/[\u0100-\uffff]/.test(String(bytes))) throw new Error('btoa got a character outside Latin-1');
  return String(bytes).replace(/.{1,3}/gs, (group) => {
    const bits = [...group.padEnd(3, '\0')].reduce((sum, byte) => (sum << 8) | byte.charCodeAt(0), 0);
    const digits = [18, 12, 6, 0].slice(0, group.length + 1).map((shift) => DIGITS[(bits >> shift) & 63]);
    return digits.join('').padEnd(4, '=');
  });
}

/** Copies plain data, dates, maps and sets. It throws for any other object, which it might copy wrongly. */
function structuredClone(root: unknown): unknown {
  const copies = new Map<unknown, unknown>();
  function clone(value: unknown): unknown {
    if (Object(value) !== value) return value;
    if (copies.has(value)) return copies.get(value);
    const remember = <T>(copy: T): T => copies.set(value, copy).get(value) as T;
    if (value instanceof Date) return remember(new Date(value.getTime()));
    if (value instanceof Set) return [...value].reduce((copy, item) => copy.add(clone(item)), remember(new Set()));
    if (value instanceof Map) {
      return [...value].reduce((copy, [key, item]) => copy.set(clone(key), clone(item)), remember(new Map()));
    }
    const kind = Object.prototype.toString.call(value);
    // Temporal clones what a workflow logs, which includes the error of every run that fails.
    if (kind === '[object Error]') return value;
    if (kind !== '[object Object]' && !Array.isArray(value)) throw new Error(`the sandbox cannot clone ${kind}`);
    const copy = remember(Array.isArray(value) ? [] : {});
    for (const [key, item] of Object.entries(value as object)) {
      // An assignment would take a key named `__proto__` for the prototype.
      Object.defineProperty(copy, key, { value: clone(item), enumerable: true, writable: true, configurable: true });
    }
    return copy;
  }
  return clone(root);
}
