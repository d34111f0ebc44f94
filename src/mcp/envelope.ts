// What goes to a server beside a call's arguments.
import { z } from 'zod';
import type { ToolContext } from '../activities/toolset.js';
import { parseOrRefuse } from '../api/schema.js';
import { asStored, isObject, type JsonObject } from '../basics/json.js';
import { Secrets } from '../models/secrets.js';
import type { HeaderValues, McpOptions, McpTarget } from './options.js';

export interface Envelope {
  target: McpTarget;
  meta: JsonObject | undefined;
  /** Knows every value above, since a server may quote any of them. */
  secrets: Secrets;
}

const headersSchema = z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "must be a header's name"), z.string());
const metaSchema = z.record(z.string(), z.unknown()).transform(asStored).pipe(z.record(z.string(), z.json()));

/** Without a `call`, as when a worker starts, it has only what the options give as plain values. */
export async function envelopeOf<Context>(
  options: McpOptions<Context>,
  call?: ToolContext<Context>,
): Promise<Envelope> {
  const meta = call && options.meta && parseOrRefuse('What `meta` returned', metaSchema, await options.meta(call));
  const sealed = (target: McpTarget, ...values: unknown[]) => ({
    target,
    meta,
    secrets: new Secrets([...values, meta].flatMap((value) => textsIn(value, ''))),
  });
  if (!('url' in options)) return sealed(options, options.env);

  const { url, headers = {} } = options;
  const { searchParams, password } = new URL(url);
  const inUrl = [...searchParams, ['password', password] as const].map(([name, value]) => ({ [name]: value }));
  if (typeof headers !== 'function') return sealed({ url, headers }, headers, inUrl);

  const made = call ? parseOrRefuse('What `headers` returned', headersSchema, await headers(call)) : {};
  const sent: HeaderValues = Object.fromEntries(Object.entries(made).map(([name, text]) => [name, asHeader(text)]));
  return sealed({ url, headers: sent }, made, sent, inUrl);
}

/**
 * A header holds only printable ASCII, and loses its outer spaces. MCP wraps any other text as below, and also a
 * text that looks wrapped, so that two different texts never arrive as one.
 */
function asHeader(text: string): string {
  const isPlain = /^[ -~]*$/.test(text) && text === text.trim() && !text.startsWith('=?base64?');
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

/** Each text in a value, named by the keys that lead to it. */
function textsIn(value: unknown, path: string): [name: string, text: string][] {
  if (typeof value === 'string') return [[path, value]];
  if (!isObject(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => textsIn(inner, `${path}.${key}`));
}
