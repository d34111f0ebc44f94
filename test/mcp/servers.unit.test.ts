import { describe, expect, test } from 'vitest';
import { node, ROOT } from '../support/cli.js';
import { onStdio, openTool } from '../support/mcp-calls.js';
import { modernServer, olderServer, REVISIONS, says } from '../support/mcp-http.js';

const ONE = { quantity: 1 };

describe('a server that speaks only revision 2026-07-28', () => {
  const MODERN = onStdio('mcp-modern-server.mjs');

  test('works on stdio, keeps its process, and gets metadata', async () => {
    const call = await openTool({ ...MODERN, meta: ({ context }) => ({ tenant: context }) });
    expect([
      await call(ONE, { context: 'acme' }),
      await call({ quantity: -1 }),
      await call(ONE, { context: 'zeta' }),
    ]).toEqual(['order 1 for acme', expect.stringMatching(/^failed: Input validation/), 'order 2 for zeta']);
  });

  test('works over HTTP, and gets the arguments that it wants in headers', async () => {
    const call = await openTool(await modernServer(({ headers }) => says(headers['mcp-param-quantity'])));
    expect(await call({ quantity: 7 })).toBe('7');
  });

  test('works from the CommonJS build', async () => {
    const source = `
      const tool = require('loop-veto/worker').mcp(${JSON.stringify(MODERN)})('order');
      const call = (quantity) => tool({ quantity }, { effect: 'write', signal: new AbortController().signal });
      call(1).then(console.log).then(() => call(-1)).catch((error) => console.log(error.name)).then(tool.close);`;
    const { stdout } = await node(['--input-type=commonjs', '-e', source], { cwd: ROOT });
    expect(stdout).toBe('order 1 for undefined\nToolError\n');
  });
});

describe.for(REVISIONS)('over HTTP in revision %s', ([, serve]) => {
  const answering = (answer) => serve(undefined, (body) => body?.method === 'tools/call' && answer);

  test.for([
    [401, 'failed'],
    [403, 'failed'],
    [404, 'failed'],
    [429, 'failed'],
    [500, 'unknown'],
    [504, 'unknown'],
  ])('a write that gets status %i is %s', async ([status, outcome]) => {
    const call = await openTool({ url: (await answering({ status, body: 'Not now.' })).url });
    expect(await call(ONE)).toMatch(new RegExp(`^${outcome}: HTTP ${status}.*Not now`));
  });

  test('a write that lacks a scope has failed', async () => {
    const headers = { 'www-authenticate': 'Bearer error="insufficient_scope", scope="orders"' };
    const call = await openTool({ url: (await answering({ status: 403, headers })).url });
    expect(await call(ONE)).toMatch(/^failed: HTTP 403.*orders/);
  });

  test("a handler that quotes a refusal leaves its write's outcome unknown", async () => {
    const { url } = await serve(() => Promise.reject(new Error('HTTP 403: the mail server said no')));
    expect(await (await openTool({ url }))(ONE)).toMatch(/^unknown/);
  });

  test('a flaw in a tool that is not declared, or in an output schema, stops nothing', async () => {
    const tools = [
      { name: 'odd', inputSchema: 'none', outputSchema: 7 },
      { title: 'No name' },
      { name: 'order', inputSchema: { type: 'object' }, outputSchema: { type: 'object', $ref: '#/nowhere' } },
    ];
    const results = { 'tools/list': { tools, ttlMs: 0, cacheScope: 'private' }, 'tools/call': says('ok') };
    const { url } = await serve(undefined, (body) => {
      const result = results[body?.method];
      const reply = { jsonrpc: '2.0', id: body?.id, result: { ...result, resultType: 'complete' } };
      return result && { status: 200, headers: { 'content-type': 'application/json' }, body: JSON.stringify(reply) };
    });
    expect(await (await openTool({ url }))(ONE)).toBe('ok');
  });
});

describe('a session over HTTP', () => {
  test('is ended when the worker stops', async () => {
    const { url, sessions } = await olderServer();
    const call = await openTool({ url });
    expect(sessions.size).toBe(1);
    await call.close();
    expect(sessions.size).toBe(0);
  });

  test('outlasts a rate limit, and is opened again once the server has forgotten it', async () => {
    let isLimited = false;
    const { url, sessions } = await olderServer(
      ({ sessionId }) => says(sessionId),
      () => isLimited && { status: 429 },
    );
    const call = await openTool({ url });
    const [first] = sessions.keys();
    isLimited = true;
    expect(await call(ONE)).toMatch(/^failed: HTTP 429/);
    isLimited = false;
    expect(await call(ONE)).toBe(first);
    sessions.clear();
    expect([await call(ONE)]).toEqual([...sessions.keys()]);
  });
});

describe('a list of tools', () => {
  /** `page` gives the tools' names and the next cursor, from the number of pages asked for so far. */
  async function open(page) {
    let pages = 0;
    const { url } = await olderServer(undefined, (body) => {
      if (body?.method !== 'tools/list') return undefined;
      const [name, nextCursor] = page(++pages);
      const result = { tools: [{ name, inputSchema: { type: 'object' } }], nextCursor };
      const reply = JSON.stringify({ jsonrpc: '2.0', id: body.id, result });
      return { status: 200, headers: { 'content-type': 'application/json' }, body: reply };
    });
    return openTool({ url }).then(
      () => pages,
      (error) => error.message,
    );
  }

  test('is read only as far as the declared tool', async () => {
    expect(await open((page) => [page === 3 ? 'order' : `other${page}`, `after${page}`])).toBe(3);
  });

  test('ends where its cursors go round', async () => {
    expect(await open((page) => [`other${page % 2}`, `after${page % 2}`])).toBe(
      'The MCP server has no tool order. It has: other1, other0.',
    );
  });

  test('that never ends is refused', async () => {
    expect(await open((page) => ['other', `after${page}`])).toMatch(/has not ended after 1000 pages/);
  });
});

describe('a large result on stdio', () => {
  const open = () => openTool(onStdio('mcp-serial-server.mjs'), 'orders.create');

  test('arrives, and so does the write behind it', async () => {
    const call = await open();
    const done = await call({});
    const [large, behind] = await Promise.all([call({ megabytes: 12 }), call({})]);
    expect([large.length, behind]).toEqual([12 * 2 ** 20, done]);
  });

  test('that is past the limit costs only its own call', async () => {
    const call = await open();
    const done = await call({});
    const timeout = new AbortController();
    const large = call({ megabytes: 257 }, { signal: timeout.signal });
    expect(await call({})).toBe(done);
    timeout.abort();
    expect(await large).toMatch(/^unknown/);
  });
});
