import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createWorker, liveModel, mcp } from 'loop-veto/worker';
import { expect, vi } from 'vitest';
import { z } from 'zod';
import { example } from '../support/cli.js';
import { scratchFolder, test } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';
import { callsOf, look, order, statuses, turns } from '../support/shop.js';

const FLAKY_SERVER = { command: process.execPath, args: [path.join(import.meta.dirname, '../support/mcp-server.mjs')] };

test("the real filesystem server's writes pass the hooks, and only declared tools are offered", async ({ lab }) => {
  const root = scratchFolder();
  vi.stubEnv('NOTES_DIR', root);
  const write = (path) => ({ tool: 'write_file', args: { path, content: 'Milk.' } });
  const read = (path) => ({ tool: 'read_text_file', args: { path } });
  const move = { tool: 'move_file', args: { source: 'drafts/a.md', destination: 'a.md' } };
  const provider = await providerOf(
    asks(write('drafts/a.md'), write('b.md'), write('drafts/../c.md'), move, read('drafts/a.md'), read('none.md')),
    says('Done.'),
  );
  const worker = await createWorker({
    ...lab.base,
    agents: [example('notes')],
    model: liveModel({ ...provider, model: 'm' }),
    taskQueue: lab.name,
  });
  const { id } = await worker.runUntil(async () =>
    (await lab.client.start('notes', { prompt: 'Go.', taskQueue: lab.name })).result(),
  );

  const calls = callsOf(await lab.client.trace(id));
  expect(statuses(calls)).toEqual(['done', 'vetoed', 'vetoed', 'invalid', 'done', 'failed']);
  expect([calls[4].result, calls[5].result]).toEqual(['Milk.', expect.stringContaining('ENOENT')]);
  expect(fs.readdirSync(root, { recursive: true })).toEqual(['drafts', 'drafts/a.md']);
  expect(provider.requests[0].body.tools.map((tool) => tool.function.description)).toEqual([
    'Read a note.',
    'Write a note.',
  ]);
});

test("a server's errors are failed only where nothing can have happened, and a dead server is started again", async ({
  lab,
}) => {
  const server = mcp({ ...FLAKY_SERVER, nothingHappened: (message) => message === 'sold out' });
  const tools = { order: server('order'), look: server('look') };
  const { trace } = await lab.run({
    tools,
    replies: turns([order(1), order(2), order(3), order(-1), order(4), order(5), look(2)]),
  });
  await tools.order.close();
  expect(callsOf(trace).map(({ status, error }) => [status, error])).toEqual([
    ['done', null],
    ['unknown', 'crashed halfway'],
    ['failed', 'sold out'],
    ['failed', expect.stringContaining('validation')],
    ['unknown', expect.stringContaining('Connection closed')],
    ['done', null],
    ['failed', 'crashed halfway'],
  ]);
});

test('a server over HTTP gets its headers, and a call that cannot reach it has failed', async ({ lab }) => {
  const listener = http.createServer(async (request, response) => {
    const server = new McpServer({ name: 'shop', version: '1' });
    server.registerTool('order', { inputSchema: { quantity: z.number() } }, () => {
      response.on('finish', () => listener.close().closeAllConnections());
      return { content: [{ type: 'text', text: `for ${request.headers['x-team']}` }] };
    });
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const remote = mcp({ url: `http://127.0.0.1:${listener.address().port}/mcp`, headers: { 'x-team': 'blue' } })(
    'order',
  );
  const { trace } = await lab.run({ tools: { order: remote }, replies: turns(order(1), order(2)) });
  await remote.close();
  expect(callsOf(trace).map((call) => call.result)).toEqual([
    'for blue',
    expect.stringContaining('failed: its server cannot be reached'),
  ]);
});
