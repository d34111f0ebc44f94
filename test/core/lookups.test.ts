import { backtest } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { asks, says, startProvider, turnOf } from '../support/provider.js';
import { callsOf, order, turns } from '../support/shop.js';
import { store } from '../support/store.js';

const guarded = (lv, { key, timeout }) => [
  {
    name: 'in_stock',
    pre: (call, run) => (call.args.quantity > run.read('look', { quantity: 0 }) ? lv.veto('too few') : undefined),
  },
  lv.oneAtATime({ name: 'turns', tool: 'order', key: () => key, timeout }),
];

describe.concurrent('oneAtATime', () => {
  test('keeps a look-up true until its write, across runs, and replay makes no look-up', async ({ lab }) => {
    const state = store(10);
    const setup = { hooks: guarded, params: { key: lab.name } };
    await lab.worker({ ...setup, tools: state.tools, replies: turns(order(4)), options: { maxCachedWorkflows: 0 } });
    const runs = await Promise.all([1, 2, 3, 4].map(() => lab.start()));
    await Promise.all(runs.map((run) => run.result()));
    expect(state.left).toBe(2);
    const events = (await Promise.all(runs.map(({ id }) => lab.history(id)))).flatMap((history) => history.events);
    const isLost = ({ workflowTaskTimedOutEventAttributes: timeout }) => timeout && Number(timeout.startedEventId) > 0;
    expect(events.filter(isLost)).toEqual([]);
    // Others may look while a run has the lock, but nobody orders between that run's last look-up and its order.
    const orders = lab.ran.flatMap((call, at) => (call.tool === 'order' ? { ...call, at } : []));
    const lastLookOf = ({ workflowId }) =>
      lab.ran.findLastIndex((call) => call.tool === 'look' && call.workflowId === workflowId);
    expect(orders).toHaveLength(2);
    expect(lastLookOf(orders[1])).toBeGreaterThan(orders[0].at);

    const lookups = (await Promise.all(runs.map(({ id }) => lab.client.trace(id)))).flatMap(
      (trace) => callsOf(trace)[0].lookups,
    );
    expect(lookups[0]).toMatchObject({ by: 'in_stock', request: { tool: 'look' }, finding: { outcome: 'found' } });
    expect(lab.ran.filter(({ tool }) => tool === 'look')).toHaveLength(lookups.length);
    expect(await lab.client.budgets()).not.toContainEqual(expect.objectContaining({ key: lab.name }));

    const stored = runs.map(({ id }) => ({ startedAt: 0, load: () => lab.history(id) }));
    expect((await backtest(agentOf({ name: lab.name, ...setup }), stored)).changes).toEqual([]);
    const other = () => [{ name: 'new', pre: (_call, run) => void run.read('look', { quantity: 1 }) }];
    const { changes } = await backtest(agentOf({ name: lab.name, hooks: other }), stored);
    expect(changes.map(({ after, rule }) => `${after} by ${rule}`)).toEqual(Array(4).fill('undecided by new'));
  });

  test('holds no lock while a person decides', async ({ lab }) => {
    const hooks = (lv, { key }) => [
      { name: 'low', pre: (_call, run) => (run.read('look', { quantity: 0 }) < 5 ? lv.ask('little left') : undefined) },
      lv.oneAtATime({ name: 'turns', tool: 'order', key: () => key }),
    ];
    // The stock is low only for the look-up that the first run makes under its lock.
    const stock = [9, 1];
    await lab.worker({
      hooks,
      params: { key: lab.name },
      tools: { look: () => stock.shift() ?? 9 },
      replies: turns(order(1)),
    });
    const first = await lab.start();
    await lab.event(first.id, 'approval');
    expect((await (await lab.start()).result()).effects).toEqual([order(1)]);
    await lab.client.approve(first.id, { by: 'Ada' });
    expect((await first.result()).effects).toEqual([order(1)]);
  });
});

describe.concurrent('on a server', () => {
  test('a cancel during a look-up ends the run as cancelled', async ({ lab }) => {
    await lab.worker({ hooks: guarded, params: { key: lab.name }, tools: { look: gate }, replies: turns(order(1)) });
    const { id, result } = await lab.start({ onVeto: 'stop' });
    await until(() => lab.ran.length > 0);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { vetoes: [] } });
  });

  test('a judge is asked under its own name, apart from the conversation', async ({ lab }) => {
    const verdict = asks({ tool: 'answer', args: { reason: 'too many', allowed: false } });
    const provider = await startProvider((body) =>
      body.model === 'small' ? verdict : [asks(order(9)), says('Sorry.')][turnOf(body) - 1],
    );
    const hooks = (lv) => [lv.judge({ name: 'modest', rule: 'Order little.', model: 'small' })];
    const { result, trace } = await lab.run({ hooks, model: liveModel({ ...provider, model: 'main' }) });
    expect(result).toMatchObject({ turns: 2, usage: { input: 300 }, vetoes: [{ by: 'modest', reason: 'too many' }] });
    expect(provider.requests.map(({ body }) => `${body.model} ${body.messages.length}`)).toEqual([
      'main 2',
      'small 2',
      'main 4',
    ]);
    expect(callsOf(trace)[0].lookups).toMatchObject([{ by: 'modest', finding: { value: { allowed: false } } }]);
  });
});
