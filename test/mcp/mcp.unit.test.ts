import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { agentsPlugin, defineTools, mcp, scriptedModel, ToolError } from 'loop-veto/worker';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ROOT } from '../support/cli.js';
import { agentOf, scratchFolder, until } from '../support/plain.js';

const FLAKY_SERVER = { command: process.execPath, args: [path.join(import.meta.dirname, '../support/mcp-server.mjs')] };

test('a worker does not start if the server lacks a declared tool, or cannot start', async () => {
  const start = (options) =>
    agentsPlugin({ tools: [defineTools(agentOf({}), mcp(options))], model: scriptedModel(['Never.']) }).configureWorker(
      {},
    );
  await expect(start(FLAKY_SERVER)).rejects.toThrow('The MCP server has no tool pay. It has: order, look.');
  await expect(start({ command: 'no-such-mcp-server' })).rejects.toThrow(/Cannot reach the MCP server.*ENOENT/);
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
    await setImmediate();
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
    // A call that ended in the very millisecond of a ping would excuse a late answer.
    const ended = Date.now();
    await until(() => Date.now() > ended);

    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const next = call({});
    await setImmediate();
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
