// MCP servers on loopback, built on the makers' SDKs. Each has one tool, `order`, and lasts as long as its test.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import { McpServer as OlderServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { z } from 'zod';

export const says = (text) => ({ content: [{ type: 'text', text }] });

async function listen(listener) {
  const server = http.createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/**
 * A server of revision 2025-11-25, with sessions. `order` gets the call's arguments, headers, metadata and session.
 * `before` is a proxy in front of it, which may give `{ status, headers, body }` in its place.
 */
export async function olderServer(order = () => says('ok'), before = () => undefined) {
  const sessions = new Map();
  async function open() {
    const server = new OlderServer({ name: 'shop', version: '1' });
    server.registerTool('order', { inputSchema: { quantity: z.number() } }, (args, { requestInfo, _meta, sessionId }) =>
      order({ ...args, headers: requestInfo.headers, meta: _meta, sessionId }),
    );
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await server.connect(transport);
    return transport;
  }
  const url = await listen(async (request, response) => {
    const body = request.method === 'POST' ? await json(request) : undefined;
    const answer = before(body, request);
    if (answer) return response.writeHead(answer.status, answer.headers).end(answer.body);
    const id = request.headers['mcp-session-id'];
    const transport = id ? sessions.get(id) : await open();
    return transport ? transport.handleRequest(request, response, body) : response.writeHead(404).end();
  });
  return { url, sessions };
}

/** A server that speaks only revision 2026-07-28, and wants `quantity` in a header too. */
export async function modernServer(order = () => says('ok'), before = () => undefined) {
  const inputSchema = z.object({ quantity: z.int().meta({ 'x-mcp-header': 'Quantity' }) });
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'shop', version: '1' });
      server.registerTool('order', { inputSchema }, (args, { http, mcpReq }) =>
        order({ ...args, headers: Object.fromEntries(http.req.headers), meta: mcpReq._meta }),
      );
      return server;
    },
    { legacy: 'reject' },
  );
  async function respond(request) {
    const answer = before(request.method === 'POST' ? await request.clone().json() : undefined, request);
    return answer ? new Response(answer.body, answer) : handler.fetch(request);
  }
  return { url: await listen(getRequestListener(respond, { overrideGlobalObjects: false })) };
}

export const REVISIONS = [
  ['2025-11-25', olderServer],
  ['2026-07-28', modernServer],
];
