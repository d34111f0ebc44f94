// JSON as a model writes it.

const STRING_OR_BRACE = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g;

/** What a text that is all one code fence holds. Words beside a fence could take it back, so they leave it unread. */
export function unfenced(text: string): string {
  const whole = text.trim();
  const fence = /^(`{3,}|~{3,})/.exec(whole)?.[0];
  if (!fence || !whole.endsWith(fence)) return whole;
  return whole
    .slice(fence.length, -fence.length)
    .replace(/^json[c5]?/i, '')
    .trim();
}

/** A key that one object of this valid JSON gives twice. `JSON.parse` would silently take the last. */
export function repeatedKey(json: string): string | undefined {
  const objects: Set<string>[] = [];
  for (const [token, quoted, colon] of json.matchAll(STRING_OR_BRACE)) {
    if (token === '{') objects.push(new Set());
    if (token === '}') objects.pop();
    if (!quoted || !colon) continue;
    const key: string = JSON.parse(quoted);
    if (objects.at(-1)?.has(key)) return key;
    objects.at(-1)?.add(key);
  }
  return undefined;
}
