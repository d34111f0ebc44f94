import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { order, pay, turns } from '../support/shop.js';

const hooks = (lv, { key, timeout }) => [
  lv.oneAtATime({ name: 'turns', tool: ['order', 'pay'], key: () => key, timeout }),
];
const lost = () => Promise.reject(new Error('lost'));

describe.concurrent('after an unknown write', () => {
  test.for([true, false])(
    'others are refused by its name, until it is resolved as happened: %s',
    async (happened, { lab }) => {
      const tools = { order: () => lab.ran.length > 1 || lost() };
      await lab.run({ hooks, params: { key: lab.name }, tools, replies: turns(order(4)) });
      const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
      const { vetoes } = await (await lab.start()).result();
      expect(vetoes).toMatchObject([{ by: 'turns', reason: expect.stringContaining(write.id) }]);
      await lab.client.resolve(write.id, { happened, by: 'Ada' });
      expect((await (await lab.start()).result()).effects).toEqual([order(4)]);
    },
  );
});

test('a call whose retry is paused keeps its lock', async ({ lab }) => {
  const paused = gate();
  const tools = { pay: () => lab.ran.length > 1 || paused.then(lost) };
  await lab.worker({ hooks, params: { key: lab.name, timeout: '3s' }, tools, replies: turns(pay(4)) });
  const first = await lab.start();
  await until(() => lab.ran.length > 0);
  await lab.client.pause(lab.name, { tool: 'pay', by: 'Ada', force: true });
  // A worker may go by what it learned just before the pause, so the retry gets a new one.
  const deployed = lab.deploy({ hooks, params: { key: lab.name, timeout: '3s' }, tools, replies: turns(order(4)) });
  paused.open();
  await deployed;
  await until(async () => (await lab.client.trace(first.id)).turns[0].calls[0].lapses.length > 0);

  expect(await (await lab.start()).result()).toMatchObject({ effects: [], vetoes: [{ by: 'turns' }] });
  await lab.client.resume(lab.name, { tool: 'pay', by: 'Ada' });
  expect((await first.result()).effects).toEqual([pay(4)]);
});

describe.concurrent('a lock whose lease has run out', () => {
  /** Gives a lock a lease of one second, whether an activity or the journal's shortcut takes it. */
  function execute(input, next) {
    const [first, shortcut] = input.args;
    for (const each of shortcut?.inputs ?? [first]) if (each?.claim?.waitMs) each.claim.actsWithinMs = 1000;
    return next(input);
  }
  const options = { interceptors: { activity: [() => ({ inbound: { execute } })] } };
  async function holding(lab, timeout) {
    const landing = gate();
    const tools = { order: () => lab.ran.length > 1 || landing };
    await lab.worker({ hooks, params: { key: lab.name, timeout }, tools, replies: turns(order(4)), options });
    const first = await lab.start();
    await until(() => lab.ran.length > 0);
    return { first, landing };
  }

  test('stays with a run that is still at work', async ({ lab }) => {
    const { first, landing } = await holding(lab, '6s');
    expect(await (await lab.start()).result()).toMatchObject({ effects: [], vetoes: [{ by: 'turns' }] });
    landing.open();
    expect((await first.result()).effects).toEqual([order(4)]);
  });

  test('passes on once its run is gone', async ({ lab }) => {
    const { first, landing } = await holding(lab, '2m');
    await lab.temporal.workflow.getHandle(first.id).terminate();
    expect((await (await lab.start()).result()).effects).toEqual([order(4)]);
    landing.open();
  });
});
