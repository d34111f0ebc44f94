// Tools often return JSON as text, in which a line break reads `\n` and runs into the next word.

/** A quoted string. Its end is optional, so that a text which was cut short is still read in one pass. */
const QUOTED = /"([^"\\]*(?:\\.[^"\\]*)*)("?)/gs;

function unescaped(inner: string): string | undefined {
  try {
    return inner.includes('\\') ? JSON.parse(`"${inner}"`) : undefined;
  } catch {
    return undefined;
  }
}

/** What each JSON string with an escape in it holds. */
const unescapedStrings = (text: string): string[] =>
  [...text.matchAll(QUOTED)].flatMap(([, inner = '']) => unescaped(inner) ?? []);

/** Every key, string and number in a value. In JSON that is held as text, escapes would hide where a value begins. */
export function leavesOf(value: unknown): string[] {
  if (typeof value === 'number') return [String(value)];
  if (typeof value === 'string') return [value, ...unescapedStrings(value)];
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  return Object.entries(value ?? {}).flatMap(([key, inner]) => [key, ...leavesOf(inner)]);
}

/** Changes what each JSON string with an escape in it holds, and leaves the rest of the text as it is. */
export const mapEscapedStrings = (text: string, change: (held: string) => string): string =>
  text.replace(QUOTED, (whole, inner: string, end: string) => {
    const held = unescaped(inner);
    const changed = held === undefined ? held : change(held);
    return changed === held ? whole : JSON.stringify(changed).slice(0, -1) + end;
  });
