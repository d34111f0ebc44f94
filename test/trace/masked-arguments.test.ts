// What `redact` masks reaches neither a chat page nor a shared trace page through a call's arguments.
import { traceToHtml } from 'loop-veto/client';
import { chatHandler, chatRunId } from 'loop-veto/http';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { test, until } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';
import { turns } from '../support/shop.js';

const secretsIn = (page) => [...new Set(page.match(/SECRET\w+/g))].sort();
const order = (memo, quantity = 1) => ({ tool: 'order', args: { quantity, memo } });
const extra = (lv, shop) => {
  const input = lv.z.object({ quantity: lv.z.number(), memo: lv.z.string() });
  const subagents = { buyer: { description: 'Buys.', instructions: 'Buy.', tools: ['order'] } };
  return { ...shop, subagents, tools: { ...shop.tools, order: { description: 'Order.', input } } };
};
const hooks = (lv, { name }) => [
  lv.redact({ name: 'mask', pattern: /SECRET\w+/ }),
  { name: 'echo', pre: ({ args }) => lv.note(args.memo) },
  {
    name: 'limits',
    pre({ args }) {
      if (args.quantity === 0) return lv.veto(`nothing for ${JSON.stringify(args.memo)}`);
      if (args.quantity > 9) return lv.replace({ quantity: 9, memo: 'SECRETreplaced' });
    },
  },
  lv.approval({ name: 'ask', tool: 'order', when: (args) => args.quantity === 5 }),
  lv.budget({ name, tool: 'order', amount: () => 1, max: 99, per: (_context, args) => args.memo, window: '1h' }),
];

describe.concurrent('masked arguments', () => {
  test('are kept off the trace page, with every text that quotes them', async ({ lab }) => {
    const provider = await providerOf(
      asks(order('for SECRETdone'), order('a\nSECRETvetoed', 0), order('SECRETasked', 20), order('SECRETinvalid', 'x')),
      asks(order('plain', 5)),
      asks(order('plain again', 5)),
      asks({ tool: 'buyer', args: { task: 'Buy SECRETtask' } }),
      asks(order('SECRETinner')),
      says('Bought.'),
    );
    await lab.worker({ extra, hooks, params: { name: lab.name }, model: liveModel({ ...provider, model: 'm' }) });
    const { id, result } = await lab.start();
    for (const [index, edit] of [order('SECRETedit', 2), order('SECRETclamped', 20)].entries()) {
      await lab.client.approve((await lab.event(id, 'approval', index + 1)).request.id, { by: 'Ada', args: edit.args });
    }
    // A hook has replaced the second edit, so the approver is asked about the outcome.
    await lab.client.approve((await lab.event(id, 'approval', 3)).request.id, { by: 'Ada' });
    await result();
    const trace = await lab.client.trace(id);
    const page = traceToHtml([trace]);
    expect(secretsIn(page)).toEqual([]);
    for (const text of ['for [redacted]', 'nothing for', 'Buy [redacted]', 'plain again']) expect(page).toContain(text);
    expect(secretsIn(traceToHtml([trace], { originals: true }))).toHaveLength(9);
    expect(lab.ran[0].memo).toBe('for SECRETdone');
    expect(await lab.event(id, 'call')).toMatchObject({
      args: { memo: 'for SECRETdone' },
      masked: { memo: 'for [redacted]' },
    });
  });

  test('are kept from the browser, and the approver sees the real ones', async ({ lab }) => {
    const replies = turns(order('SECRETvetoed', 0), order('for SECRETwaits', 5));
    await lab.worker({ extra, hooks, params: { name: lab.name }, replies });
    const reveal = { reasons: true, results: true };
    const handler = chatHandler({ agents: lab.client, agent: lab.name, authorize: () => ({ user: 'ada' }), reveal });
    const ask = async (path, init) => (await handler(new Request(`http://127.0.0.1/chat${path}`, init))).text();
    const body = JSON.stringify({
      id: 'c',
      messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'Go.' }] }],
    });
    const streamed = await ask('', { method: 'POST', headers: { 'content-type': 'application/json' }, body });

    const id = chatRunId(lab.name, 'ada', 'c');
    const { request } = await lab.event(id, 'approval');
    expect(request.args.memo).toBe('for SECRETwaits');
    await lab.client.approve(request.id, { by: 'Bo', args: order('SECRETedit', 2).args });
    await lab.event(id, 'answer');
    const stored = await ask('/c/messages');
    expect(stored).toContain('"output":"did 2"');
    for (const sent of [streamed, stored]) {
      expect(secretsIn(sent)).toEqual([]);
      expect(sent).toMatch(/nothing for.*for \[redacted\]/s);
    }
  });

  test('of a reply that no hook has reviewed yet are left out', async ({ lab }) => {
    const waits = () => [{ name: 'waits', reply: (_reply, run) => void run.read('look', { quantity: 1 }) }];
    let release = () => {};
    const tools = { look: () => new Promise((resolve) => (release = resolve)) };
    await lab.worker({ extra, hooks: waits, tools, replies: turns(order('SECRETunseen')) });
    const { id } = await lab.start();
    await until(() => lab.ran.length > 0);
    const trace = await lab.client.trace(id);
    await lab.temporal.workflow.getHandle(id).terminate();
    release('seen');
    expect(secretsIn(traceToHtml([trace]))).toEqual([]);
    expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRETunseen']);
  });
});
