// The makers' client of each revision, and a gate on loopback for them to reach.
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { onTestFinished } from 'vitest';

export const REVISIONS = ['2025-11-25', '2026-07-28'];

/** Connects to `url`, or starts `command`. With `ask`, the client can put a form to its user. */
export async function mcpClient(revision, { url, headers, ask, ...command }) {
  const isOld = revision === REVISIONS[0];
  const info = { name: 'test', version: '1' };
  const capabilities = ask ? { elicitation: {} } : {};
  const client = isOld
    ? new OldClient(info, { capabilities })
    : new Client(info, { capabilities, versionNegotiation: { mode: { pin: revision } } });
  if (ask) client.setRequestHandler(isOld ? ElicitRequestSchema : 'elicitation/create', ({ params }) => ask(params));
  const transport = url
    ? new (isOld ? OldHttp : StreamableHTTPClientTransport)(new URL(url), { requestInit: { headers } })
    : new (isOld ? OldStdio : StdioClientTransport)({ ...command, stderr: 'pipe' });
  const seen = { stderr: '', errors: [] };
  transport.stderr?.on('data', (chunk) => {
    seen.stderr += chunk;
  });
  client.onerror = (error) => seen.errors.push(error);
  onTestFinished(() => client.close());
  await client.connect(transport);

  async function call({ tool, args }) {
    const { content, isError } = await client.callTool({ name: tool, arguments: args });
    return { text: content[0].text, isError };
  }
  return { client, call, seen };
}

/** Serves a handler until the test ends, and gives its address. */
export async function urlOf(handler) {
  const server = serve({ fetch: handler, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

export const YES = { action: 'accept', content: { allow: true } };
