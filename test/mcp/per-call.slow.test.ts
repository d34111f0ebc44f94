import { mcp } from 'loop-veto/worker';
import { describe, expect, onTestFinished } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { openTool } from '../support/mcp-calls.js';
import { olderServer, REVISIONS, says } from '../support/mcp-http.js';
import { callsOf, look, order, statuses, turns } from '../support/shop.js';

const ONE = { quantity: 1 };
const withTenant = (lv, definition) => ({ ...definition, context: lv.z.object({ tenant: lv.z.string() }) });
const tenantHeader = ({ context }) => ({ 'x-tenant': context });

test.for(REVISIONS)(
  'in revision %s, runs that call at once each send their own headers and metadata, and history has neither',
  async ([, serve], { lab }) => {
    const tenants = ['acme', 'zeta', 'nova'];
    const seen = [];
    const together = gate();
    const { url } = await serve(async ({ quantity, headers, meta }) => {
      const quoted = `${headers.authorization} ${meta.auth.value}`;
      if (quantity === 2) throw new Error(`Expired: ${quoted}`);
      if (seen.push([headers.authorization, meta.auth.value]) === tenants.length) together.open();
      await together;
      return says(`For ${meta.tenant}: ${quoted}`);
    });
    const remote = mcp({
      url,
      headers: async ({ context }) => ({ authorization: `Bearer hush-1-${context.tenant}` }),
      meta: ({ context: { tenant } }) => ({ tenant, auth: { value: `hush-2-${tenant}` } }),
    })('order');
    onTestFinished(() => remote.close());
    await lab.worker({ extra: withTenant, tools: { order: remote }, replies: turns(order(1), order(2)) });

    const runs = await Promise.all(tenants.map((tenant) => lab.start({ context: { tenant } })));
    for (const [place, { id, result }] of runs.entries()) {
      await result();
      const [done, lost] = callsOf(await lab.client.trace(id));
      expect([done.result, lost.error]).toEqual([
        `For ${tenants[place]}: not recorded not recorded`,
        'Expired: not recorded not recorded',
      ]);
      const history = await lab.history(id);
      expect(Buffer.from(history.constructor.encode(history).finish()).includes('hush-')).toBe(false);
    }
    expect(seen.sort()).toEqual(tenants.sort().map((tenant) => [`Bearer hush-1-${tenant}`, `hush-2-${tenant}`]));
  },
);

test('a write that is told to slow down has failed, and a read tries again', async ({ lab }) => {
  let calls = 0;
  const { url } = await olderServer(
    undefined,
    (body) => body?.method === 'tools/call' && ++calls < 3 && { status: 429 },
  );
  const remote = mcp({ url })('order');
  onTestFinished(() => remote.close());
  const { trace } = await lab.run({ tools: { order: remote, look: remote }, replies: turns(order(1), look(1)) });
  expect(statuses(callsOf(trace))).toEqual(['failed', 'done']);
});

describe('headers made for each call', () => {
  test('need no anonymous request, and share a session only if they are equal', async () => {
    const { url } = await olderServer(
      ({ sessionId }) => says(sessionId),
      (_body, { headers }) => !headers['x-tenant'] && { status: 401 },
    );
    const call = await openTool({ url, headers: tenantHeader });
    const [acme, zeta, again] = await Promise.all(['acme', 'zeta', 'acme'].map((context) => call(ONE, { context })));
    expect(again).toBe(acme);
    expect(zeta).not.toBe(acme);
  });

  test('keep any text whole, and in its own header', async () => {
    const seen = [];
    const { url } = await olderServer(({ headers }) => seen.push(headers) && says('ok'));
    const call = await openTool({ url, headers: tenantHeader });
    const texts = ['ann\r\nx-role: admin', 'ann ', 'Zoë 李', '=?base64?YW5u?='];
    for (const context of ['ann lee', ...texts]) await call(ONE, { context });
    expect(seen.map((headers) => headers['x-tenant'])).toEqual([
      'ann lee',
      ...texts.map((text) => `=?base64?${Buffer.from(text).toString('base64')}?=`),
    ]);
    expect(seen.filter((headers) => 'x-role' in headers)).toEqual([]);
  });

  test.for([
    [{ headers: () => ({ 'x-tenant': undefined }) }, /`headers` returned is not valid: x-tenant/],
    [{ headers: () => ({ 'x tenant': 'acme' }) }, /must be a header's name/],
    [{ headers: () => Promise.reject(new Error('no token')) }, /no token/],
    [{ meta: () => 'acme' }, /`meta` returned is not valid/],
    [{ meta: () => ({ seats: 1n }) }, /BigInt/],
  ])('that cannot be made fail the call, unsent (%#)', async ([options, why]) => {
    let calls = 0;
    const { url } = await olderServer(() => says(`call ${++calls}`));
    const outcome = await (await openTool({ url, ...options }))(ONE);
    expect(outcome).toMatch(/^failed: the call was not sent/);
    expect(outcome).toMatch(why);
    expect(calls).toBe(0);
  });

  test('leave at most 100 sessions open, and none is closed under its call', async () => {
    const [began, go] = [gate(), gate()];
    const { url, sessions } = await olderServer(async ({ quantity, sessionId }) => {
      if (quantity === 2) {
        began.open(sessionId);
        await go;
      }
      return says('ok');
    });
    const call = await openTool({ url, headers: tenantHeader });
    const slow = call({ quantity: 2 }, { context: 'first' });
    const oldest = await began;
    for (let tenant = 0; tenant < 105; tenant++) await call(ONE, { context: `tenant${tenant}` });
    await until(() => sessions.size === 100);
    expect(sessions.has(oldest)).toBe(true);
    go.open();
    expect(await slow).toBe('ok');
    await call.close();
    expect(sessions.size).toBe(0);
  });
});

test("a password in a server's URL stays out of the error", async () => {
  const { url } = await olderServer();
  const error = await openTool({ url: url.replace('//', '//ann:hush-3-pass@') }).catch(String);
  expect(error).toContain('Cannot reach the MCP server');
  expect(error).not.toContain('hush-');
});
