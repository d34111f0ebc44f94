import type { Client, Tool, Transport } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { isObject } from '../basics/json.js';

const MOST_PAGES = 1000;
const LISTING_MS = 60_000;

const pageSchema = z.object({ tools: z.array(z.custom<Tool>()), nextCursor: z.string().nullish() });

/** A server's tools by name, read only as far as the page that has the `wanted` one. */
export async function listTools(client: Client, wanted: string): Promise<Map<string, Tool>> {
  const tools = new Map<string, Tool>();
  const cursors = new Set<string>();
  const signal = AbortSignal.timeout(LISTING_MS);
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = await client.request({ method: 'tools/list', params: { cursor } }, pageSchema, { signal });
    const before = tools.size;
    for (const tool of page.tools) tools.set(tool.name, tool);
    cursor = page.nextCursor ?? undefined;
    // Some servers give a cursor even on their last page.
    if (tools.has(wanted) || !cursor || (cursors.has(cursor) && tools.size === before)) return tools;
    cursors.add(cursor);
  }
  throw new Error(`its list of tools has not ended after ${MOST_PAGES} pages`);
}

/**
 * Cuts each listed tool down to its name and input schema, before a connected client sees it. The SDK refuses a whole
 * page for one flaw in any tool, and refuses a result that breaks its output schema, though the call has happened.
 */
export function trimListings(transport: Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if ('result' in message && Array.isArray(message.result.tools)) {
      message.result.tools = message.result.tools.flatMap((tool: unknown) => {
        if (!isObject(tool) || typeof tool.name !== 'string') return [];
        return {
          name: tool.name,
          inputSchema: { ...(isObject(tool.inputSchema) && tool.inputSchema), type: 'object' },
        };
      });
    }
    deliver?.(message, extra);
  };
}
