import { expect } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import { setupOf, useOf } from '../support/shared-budgets.js';
import { order, turns } from '../support/shop.js';

test('100 runs at once on two workers, each asking for 4 of 50, take exactly 48', async ({ lab }) => {
  const setup = setupOf(lab, 50, turns(order(4)));
  await lab.worker(setup);
  await lab.worker(setup);
  const results = await Promise.all(Array.from({ length: 100 }, async () => (await lab.start()).result()));
  expect(lab.quantities).toEqual(Array(12).fill(4));
  expect(new Set(results.flatMap(({ vetoes }) => vetoes.map((veto) => veto.reason)))).toEqual(
    new Set(['4 is over the budget: 48 of 50 used, 2 left (shared, over 1h)']),
  );
  await lab.close();
  expect(await useOf(lab)).toMatchObject({ key: 'everyone', used: 48, max: 50, left: 2 });

  // A back-test plays the same race in time order.
  const under = (max) => lab.client.backtest(agentOf({ name: lab.name, ...setupOf(lab, max) }));
  await until(async () => (await under(50)).runs === 100);
  expect((await under(50)).changes).toEqual([]);
  expect((await under(20)).changes.map((change) => change.after)).toEqual(Array(7).fill('vetoed'));
  expect((await under(60)).changes.map((change) => change.after)).toEqual(Array(3).fill('allowed'));
});
