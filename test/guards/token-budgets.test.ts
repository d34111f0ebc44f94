import { backtest } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { says, startProvider } from '../support/provider.js';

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
