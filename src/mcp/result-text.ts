import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { parseJson, same } from '../basics/json.js';

/** What hooks and the model read of a result: its text, and then its structured data unless the text repeats it. */
export function textOf({ content, structuredContent }: CallToolResult): string {
  const texts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return part.uri;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
  });
  const text = texts.join('\n');
  if (!structuredContent) return text;

  // Servers wrap a value that is no object under one key, such as `result`.
  const values = Object.values(structuredContent);
  const data = values.length === 1 ? [structuredContent, values[0]] : [structuredContent];
  const parsed = texts.map(parseIfJson);
  const shown = content.length > 0 ? [text, texts, content, parsed, ...parsed] : [];
  const repeated = data.some((value) => shown.some((form) => same(form, value)));
  return repeated ? text : [...texts, JSON.stringify(structuredContent)].join('\n');
}

function parseIfJson(text: string): unknown {
  const value = parseJson(text);
  return value === undefined ? text : value;
}
