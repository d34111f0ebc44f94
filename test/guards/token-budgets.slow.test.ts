import { backtest } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { says, startProvider } from '../support/provider.js';
import { order } from '../support/shop.js';

const say = (lab, message) => lab.client.chat(lab.name, { id: lab.name, message });
const own = (lv, { max }) => [lv.tokenBudget({ name: 'tokens', max })];
const shared = (lv, { key, max }) => [lv.tokenBudget({ name: 'tokens', max, per: () => key, window: '1d' })];
const usedBy = async (lab) => (await lab.client.budgets()).find(({ key }) => key === lab.name)?.used;
/** About a thousand tokens. */
const LONG = 'word '.repeat(800);

describe.concurrent('on a server', () => {
  test('runs that start together cannot pass a shared budget, and a hold gives way to the real cost', async ({
    lab,
  }) => {
    const refused = gate();
    const provider = await startProvider(() => refused.then(() => says('Fine.')));
    const setup = { hooks: shared, params: { key: lab.name, max: 3000 } };
    await lab.worker({ ...setup, model: liveModel({ ...provider, model: 'm' }) });
    const runs = await Promise.all(Array.from({ length: 6 }, () => lab.start({ prompt: LONG })));
    const endings = [];
    const ended = Promise.all(runs.map(async (run) => endings.push(await run.result())));
    await until(() => endings.length + provider.requests.length === 6);
    refused.open();
    await ended;
    expect(endings.map(({ ended }) => ended)).toEqual([...Array(5).fill('vetoed'), 'no_tool_calls']);
    const { input, output } = endings.at(-1).usage;
    expect(await until(() => usedBy(lab))).toBe(input + output);

    const stored = runs.map(({ id }) => ({ startedAt: 0, load: () => lab.history(id) }));
    expect((await backtest(agentOf({ name: lab.name, ...setup }), stored)).changes).toEqual([]);
  });

  test.for([own, shared])('replies that are interrupted count', async (hooks, { lab }) => {
    const provider = await startProvider(() => () => lab.client.interrupt(lab.name));
    await lab.worker({ hooks, params: { key: lab.name, max: 2500 }, model: liveModel({ ...provider, model: 'm' }) });
    expect([(await say(lab, LONG)).ended, (await say(lab, LONG)).ended]).toEqual(['interrupted', 'vetoed']);
    expect(provider.requests).toHaveLength(1);
  });

  test('a request that fails gives its hold back', async ({ lab }) => {
    const provider = await startProvider(() => ({ status: 400, body: { error: { message: 'no' } } }));
    await lab.run({
      hooks: shared,
      params: { key: lab.name, max: 3000 },
      model: liveModel({ ...provider, model: 'm' }),
    });
    await until(async () => (await usedBy(lab)) !== undefined);
    expect([provider.requests.length, await usedBy(lab)]).toEqual([1, 0]);
  });

  test('the questions about vetoed messages count', async ({ lab }) => {
    const hooks = (lv) => [
      lv.tokenBudget({ name: 'tokens', max: 1000 }),
      { name: 'topic', prompt: (_prompt, run) => lv.veto(run.askModel({ prompt: 'On topic?' })) },
    ];
    await lab.worker({ hooks, replies: [{ asked: 'topic', text: 'No.', usage: { input: 600 } }] });
    const reasons = [];
    for (const text of ['One.', 'Two.', 'Three.']) reasons.push((await say(lab, text)).reason);
    expect(reasons).toEqual(['No.', 'No.', expect.stringContaining('over the budget of 1000')]);
  });
});

describe.concurrent('in a conversation', () => {
  test('a spent budget ends the exchange, says when to try again, and leaves the request open', async ({ lab }) => {
    const hooks = (lv, { key, max }) => [
      lv.approval({ name: 'ask', tool: 'order' }),
      lv.tokenBudget({ name: 'tokens', max, per: () => key, window: '1d' }),
    ];
    const replies = [{ calls: [order(1)], usage: { input: 2500 } }, 'Ordered.'];
    await lab.worker({ hooks, params: { key: lab.name, max: 3000 }, replies });
    const began = Date.now();
    await lab.start({ id: lab.name, idle: '1h' });
    const { request } = await lab.event(lab.name, 'approval');
    const again = () => lab.client.send(lab.name, 'Any news?', { messageId: 'm2' });
    const { ended, reason, retryAt } = await again();
    expect([ended, reason]).toEqual(['vetoed', expect.stringContaining(`Try again after ${retryAt}`)]);
    expect(Date.parse(retryAt)).toBeGreaterThanOrEqual(began + 86_400_000);

    await lab.client.approve(request.id, { by: 'Ada' });
    await until(async () => (await lab.client.trace(lab.name)).vetoes.length === 2);
    expect(lab.quantities).toEqual([1]);
    await lab.deploy({ hooks, params: { key: lab.name, max: 30_000 }, replies });
    expect(await again()).toMatchObject({ output: 'Ordered.' });
  });

  test('a message that a budget kept from its hooks is screened when it is sent again', async ({ lab }) => {
    const hooks = (lv, { max }) => [
      lv.tokenBudget({ name: 'tokens', max }),
      { name: 'topic', prompt: (_prompt, run) => void run.askModel({ prompt: 'On topic?' }) },
    ];
    const replies = ['Hello.', { asked: 'topic', text: 'Yes.' }];
    await lab.worker({ hooks, params: { max: 1 }, replies });
    const send = () => lab.client.chat(lab.name, { id: lab.name, message: 'Hi.', messageId: 'm1' });
    expect(await send()).toMatchObject({ ended: 'vetoed', messages: 1 });
    await lab.deploy({ hooks, params: { max: 9000 }, replies });
    expect(await send()).toMatchObject({ output: 'Hello.', messages: 3 });
  });
});
