import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { agentsPlugin, createWorker, defineTools, liveModel, mcp, scriptedModel, ToolError } from 'loop-veto/worker';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { example, ROOT } from '../support/cli.js';
import { agentOf, scratchFolder, test, until } from '../support/lab.js';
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

test('a worker does not start if the server lacks a declared tool, or cannot start', async () => {
  const start = (options) =>
    agentsPlugin({ tools: [defineTools(agentOf({}), mcp(options))], model: scriptedModel(['Never.']) }).configureWorker(
      {},
    );
  await expect(start(FLAKY_SERVER)).rejects.toThrow('The MCP server has no tool pay. It has: order, look.');
  await expect(start({ command: 'no-such-mcp-server' })).rejects.toThrow(/Cannot reach the MCP server.*ENOENT/);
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

describe('a server that handles one request at a time, and has no ping', () => {
  const SERIAL = {
    command: process.execPath,
    args: [path.join(import.meta.dirname, '../support/mcp-serial-server.mjs')],
  };
  const gateFiles = (dir = scratchFolder()) => ({ began: path.join(dir, 'began'), until: path.join(dir, 'go') });

  /** Gives a function that makes a call, and resolves with its text or with how it went wrong. */
  async function open() {
    const tool = mcp(SERIAL)('orders.create');
    await tool.open();
    onTestFinished(() => {
      vi.useRealTimers();
      return tool.close();
    });
    return (args, context) =>
      tool(args, { effect: 'write', signal: new AbortController().signal, ...context }).catch((error) =>
        error instanceof ToolError ? 'failed' : 'unknown',
      );
  }

  test('keeps its process, and so its state, from call to call', async () => {
    const call = await open();
    const first = await call({});
    expect([first, await call({})]).toEqual([expect.stringContaining('done by'), first]);
  });

  test.for(['in flight', 'timed out'])('is not stopped for a late ping while a write is %s', async (state) => {
    const call = await open();
    const done = await call({});
    const files = gateFiles();
    const timeout = new AbortController();
    const write = call(files, { signal: timeout.signal });
    await until(() => fs.existsSync(files.began));
    if (state === 'timed out') timeout.abort();

    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const others = [call({}), call({}, { effect: 'read' })];
    await sleep(0);
    await vi.advanceTimersByTimeAsync(25_000);
    fs.writeFileSync(files.until, '');
    expect(await Promise.all([write, ...others])).toEqual([state === 'timed out' ? 'unknown' : done, 'failed', done]);
  });

  test('is started again if it hangs with no call in flight', async () => {
    const call = await open();
    const first = await call({});
    const { began } = gateFiles();
    const timeout = new AbortController();
    const read = call({ began, hang: true }, { effect: 'read', signal: timeout.signal });
    await until(() => fs.existsSync(began));
    timeout.abort();
    await read;
    await sleep(5);

    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const next = call({});
    await sleep(0);
    await vi.advanceTimersByTimeAsync(15_000);
    expect(await next).toMatch(/^done by/);
    expect(await next).not.toBe(first);
  });

  test('has its structured data read, unless the text repeats it', async () => {
    const call = await open();
    const read = (texts, structuredContent) =>
      call({ reply: { result: { content: texts.map((text) => ({ type: 'text', text })), structuredContent } } });
    expect([
      await read(['2 found.'], { ids: [1, 2] }),
      await read([], { ids: [] }),
      await read(['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }),
      await read(['Milk.'], { content: 'Milk.' }),
      await read(['1', '2'], { result: [1, 2] }),
    ]).toEqual(['2 found.\n{"ids":[1,2]}', '{"ids":[]}', '{ "b": 2, "a": 1 }', 'Milk.', '1\n2']);
  });

  test('cannot make a write count as failed by quoting an error', async () => {
    const call = await open();
    const result = (text) => call({ reply: { result: { isError: true, content: [{ type: 'text', text }] } } });
    const error = (code, message) => call({ reply: { error: { code, message } } });
    expect([
      await result('MCP error -32601: Method not found'),
      await result('MCP error -32602: Input validation error: Invalid arguments for tool notify'),
      await error(-32601, 'MCP error -32601: Method not found'),
      await error(-32601, 'Method not found'),
      await error(-32602, 'Unknown tool: orders.create'),
    ]).toEqual(['unknown', 'unknown', 'unknown', 'failed', 'failed']);
  });

  test("finishes a write when Ctrl-C reaches the worker's process group", async () => {
    const files = gateFiles();
    const source = `
      import fs from 'node:fs';
      import { mcp } from 'loop-veto/worker';
      const files = ${JSON.stringify(files)};
      process.on('SIGINT', () => fs.writeFileSync(files.until, ''));
      const tool = mcp(${JSON.stringify(SERIAL)})('orders.create');
      console.log(await tool(files, { effect: 'write', signal: new AbortController().signal }).catch(String));
      await tool.close();`;
    const worker = spawn(process.execPath, ['--input-type=module', '-e', source], { cwd: ROOT, detached: true });
    await until(() => fs.existsSync(files.began));
    process.kill(-worker.pid, 'SIGINT');
    expect(await text(worker.stdout)).toMatch(/^done by/);
  });
});
