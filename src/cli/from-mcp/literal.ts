// Writes somebody else's text into TypeScript source, where it must stay text.

/** Escapes what an editor would hide or reorder too, so that a reader sees all that the model will. */
export function quoted(text: string): string {
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\.|'/g, (found) => (found === "'" ? "\\'" : found === '\\"' ? '"' : found))
    .replace(
      /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu,
      (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
    );
  return `'${escaped}'`;
}

export const keyOf = (name: string): string => (/^[a-z_$][\w$]*$/i.test(name) ? name : quoted(name));

export function literal(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, inner]) => `${keyOf(name)}: ${literal(inner)}`);
  return fields.length > 0 ? `{ ${fields.join(', ')} }` : '{}';
}

/** An object with a line for each of its fields, which are source already. */
export const block = (fields: readonly string[]): string =>
  fields.length > 0 ? `{\n${fields.map((field) => `${field.replace(/^/gm, '  ')},\n`).join('')}}` : '{}';
