import { MIMEType } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { isObject, parseJson, same } from '../basics/json.js';

/** What hooks and the model read of a result: its text, and then its structured data unless the text repeats it. */
export function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map(read);
  const lines = parts.flatMap(({ mark, text }) => [mark ?? [], text ?? []].flat());
  if (structuredContent === undefined) return lines.join('\n');

  // Servers wrap a value that is no object under one key, such as `result`.
  const values = isObject(structuredContent) ? Object.values(structuredContent) : [];
  const data = values.length === 1 ? [structuredContent, values[0]] : [structuredContent];
  const texts = parts.flatMap(({ text }) => text ?? []);
  const parsed = texts.map(parseIfJson);
  const shown = content.length > 0 ? [texts.join('\n'), texts, content, parsed, ...parsed] : [];
  const repeated = data.some((value) => shown.some((form) => same(form, value)));
  return (repeated ? lines : [...lines, JSON.stringify(structuredContent)]).join('\n');
}

/** A part's text, and a line that says what the part is. That line quotes the server in JSON, so it stays one line. */
function read(part: ContentBlock): { mark?: string; text?: string } {
  if (part.type === 'text') return { text: part.text };
  if (part.type === 'resource_link') {
    const { uri, name, title, description, mimeType, size } = part;
    return { mark: `[resource link ${JSON.stringify({ uri, name, title, description, mimeType, size })}]` };
  }
  if (part.type !== 'resource') return { mark: `[${part.type} left out]` };

  const { resource } = part;
  const label = `resource ${JSON.stringify({ uri: resource.uri, mimeType: resource.mimeType })}`;
  const text = 'text' in resource ? resource.text : decode(resource.blob, resource.mimeType);
  return text === undefined ? { mark: `[${label} left out: not readable as text]` } : { mark: `[${label}]`, text };
}

/** The bytes decide whether a blob is text, since servers send text under any type, or none. */
function decode(blob: string, mimeType = ''): string | undefined {
  try {
    const charset = mimeType.includes(';') ? new MIMEType(mimeType).params.get('charset') : null;
    const text = new TextDecoder(charset ?? 'utf-8', { fatal: true }).decode(Buffer.from(blob, 'base64'));
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

function parseIfJson(text: string): unknown {
  const value = parseJson(text);
  return value === undefined ? text : value;
}
