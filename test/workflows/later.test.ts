import { later } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { callsOf, look, order, statuses, turns } from '../support/shop.js';

const tools = { order: () => later({ timeout: '1h' }) };
const guarded = (lv, { name, timeout }) => [
  lv.oneAtATime({ name: `${name}-turns`, tool: 'order', key: ({ quantity }) => String(quantity % 2), timeout }),
  lv.budget({
    name: `${name}-shared`,
    tool: 'order',
    amount: (args) => args.quantity,
    max: 10,
    per: () => 'all',
    window: '1s',
  }),
  { name: 'masks', post: ({ result }) => (result === 'secret' ? lv.replace('masked') : undefined) },
];
const setupOf = (lab, more) => ({ hooks: guarded, params: { name: lab.name }, tools, ...more });
const promised = (lab, id) => until(async () => callsOf(await lab.client.trace(id)).some((call) => call.later));
const told = async (lab, id) => (await lab.client.trace(id)).messages.map(({ content }) => content).join('\n');

describe.concurrent('an outcome that comes later', () => {
  test('is waited for with no worker, judged by the post hooks, and the first one stands', async ({ lab }) => {
    const setup = setupOf(lab, { replies: turns(order(6)) });
    await lab.worker(setup);
    const { id, result } = await lab.start();
    await promised(lab, id);
    await lab.close();
    await lab.client.complete(lab.ran[0].id, { result: 'secret' });
    await lab.client.complete(lab.ran[0].id, { error: 'no' });
    await lab.worker(setup);
    expect(await result()).toMatchObject({ output: 'Done.', effects: [order(6)], unknown: [] });
    await lab.client.complete(lab.ran[0].id, { error: 'no' });
    expect(callsOf(await lab.client.trace(id))).toMatchObject([{ status: 'done', result: 'masked' }]);
    expect(lab.ran).toHaveLength(1);
    const agent = agentOf({ name: lab.name, ...setup });
    await until(async () => (await lab.client.backtest(agent)).runs > 0);
    expect((await lab.client.backtest(agent)).changes).toEqual([]);
  });

  test('keeps its hold past the window, and its lock, and an error frees both', async ({ lab }) => {
    await lab.worker(setupOf(lab, { replies: turns(order(6)) }));
    const first = await lab.start();
    await promised(lab, first.id);
    await lab.deploy(setupOf(lab, { replies: turns(order(2)), params: { name: lab.name, timeout: '2s' } }));
    expect((await (await lab.start()).result()).vetoes).toMatchObject([{ by: `${lab.name}-turns` }]);
    await lab.deploy(setupOf(lab, { replies: turns(order(5)), tools: {} }));
    expect((await (await lab.start()).result()).vetoes).toMatchObject([{ by: `${lab.name}-shared` }]);
    await lab.client.complete(lab.ran[0].id, { error: 'no funds' });
    expect((await first.result()).effects).toEqual([]);
    await lab.deploy(setupOf(lab, { replies: turns(order(6)), tools: {} }));
    expect((await (await lab.start()).result()).effects).toEqual([order(6)]);
  });

  test.for([
    ['returns', () => later()],
    ['throws', () => Promise.reject(new Error('lost'))],
  ])('is kept if it comes before the function %s', async ([, finish], { lab }) => {
    const webhook = gate();
    await lab.worker({ replies: turns(order(1)), tools: { order: () => webhook.then(finish) } });
    const { result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await lab.client.complete(lab.ran[0].id, { result: 'paid' });
    webhook.open();
    expect(await result()).toMatchObject({ effects: [order(1)], unknown: [] });
    expect(await lab.client.unknowns({ agent: lab.name })).toEqual([]);
  });

  test('leaves a chat free, through a rollover, and the model hears of it', async ({ lab }) => {
    const replies = [{ calls: [order(2)] }, 'Begun.', { calls: [order(2), order(4)] }, 'Wait.', 'Arrived.'];
    await lab.worker(setupOf(lab, { replies }));
    const { id, answer } = await lab.start({ idle: '1h', rollover: { afterEvents: 20 } });
    expect(await answer()).toMatchObject({ output: 'Begun.' });
    const { vetoes } = await lab.client.send(id, 'Again.');
    expect(vetoes.map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/has begun already/),
      expect.stringMatching(/still under way/),
    ]);
    await lab.client.complete(lab.ran[0].id, { result: 'secret' });
    expect((await lab.event(id, 'answer', 3)).result).toMatchObject({ output: 'Arrived.', effects: [order(2)] });
    expect(await told(lab, id)).toMatch(/order \{"quantity":2\} had begun. Its outcome, as data: "masked"/);
  });

  test('is unknown after its timeout, and then resolves the unknown write', async ({ lab }) => {
    const replies = [{ calls: [order(2)] }, 'Begun.', 'Not sure.', 'Arrived.'];
    await lab.worker(setupOf(lab, { replies, tools: { order: () => later({ timeout: '1s' }) } }));
    const { id } = await lab.start({ idle: '1h', user: 'Uma' });
    await lab.event(id, 'answer', 2);
    const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
    expect(write).toMatchObject({ id: lab.ran[0].id, user: 'Uma', error: 'its outcome did not come in time' });
    await lab.client.complete(write.id, { result: 'paid' });
    expect((await lab.event(id, 'answer', 3)).result).toMatchObject({ effects: [order(2)], unknown: [] });
    expect(await lab.client.unknowns({ agent: lab.name })).toEqual([]);
  });

  test('is unknown if its run is cancelled first', async ({ lab }) => {
    await lab.worker({ tools, replies: turns(order(1)) });
    const { id, result } = await lab.start();
    await promised(lab, id);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ progress: { unknown: [order(1)] } });
    await lab.client.complete(lab.ran[0].id, { error: 'no' });
    expect(callsOf(await lab.client.trace(id))).toMatchObject([{ resolution: { happened: false } }]);
  });

  test('is an error in a read', async ({ lab }) => {
    const { trace } = await lab.run({ tools: { look: () => later() }, replies: turns(look(1)) });
    expect([statuses(callsOf(trace)), callsOf(trace)[0].error]).toEqual([
      ['failed'],
      expect.stringContaining('only a write can'),
    ]);
  });
});

test('the model is told that an unknown write did happen, and its lock is freed', async ({ lab }) => {
  const replies = [...turns(order(2)), ...turns(order(4))];
  const lossy = { order: ({ quantity }) => (quantity === 2 ? Promise.reject(new Error('lost')) : 'ok') };
  await lab.worker(setupOf(lab, { replies, tools: lossy }));
  const { id, answer } = await lab.start({ idle: '1h' });
  await answer();
  await lab.client.resolve(lab.ran[0].id, { happened: true, by: 'Ann' });
  expect(await lab.client.send(id, 'More.')).toMatchObject({ effects: [order(2), order(4)], unknown: [] });
  expect(await told(lab, id)).toContain('A person checked, and it did happen.');
});
