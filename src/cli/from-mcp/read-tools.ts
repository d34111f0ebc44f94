import { randomUUID } from 'node:crypto';
import { UsageError } from '../../basics/errors.js';
import { connect } from '../../mcp/connect.js';
import { describeError } from '../../mcp/errors.js';
import { listTools } from '../../mcp/listing.js';
import { loadSdk } from '../../mcp/sdk.js';
import type { ServerSource } from './server-source.js';

/** Every entry of a server's list of tools, flawed or not, less any secret that the server quotes. */
export async function readTools({ target, secrets }: ServerSource): Promise<unknown[]> {
  const sdk = await loadSdk();
  const entries = new Set<string>();
  try {
    const client = await connect(sdk, target);
    try {
      // A worker's client is shown neither descriptions nor flawed tools, so the pages are read as they arrive.
      const { transport } = client;
      const deliver = transport?.onmessage;
      if (!transport) throw new Error('it hung up');
      transport.onmessage = (message, extra) => {
        const tools = 'result' in message && message.result.tools;
        if (Array.isArray(tools)) for (const tool of tools) entries.add(JSON.stringify(tool));
        deliver?.(message, extra);
      };
      // No tool has this name, so the list is read to its end.
      await listTools(client, randomUUID());
    } finally {
      await client.close();
    }
  } catch (error) {
    throw new UsageError(`Cannot list the MCP server's tools: ${secrets.fromError(describeError(sdk, error))}`);
  }
  const scrub = (_key: string, value: unknown) => (typeof value === 'string' ? secrets.fromReply(value) : value);
  return [...entries].map((entry) => JSON.parse(entry, scrub));
}
