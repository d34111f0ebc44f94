import * as lv from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import { order, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const sharedBudget = (lv, { key }) => [
  lv.budget({ name: 'shared', tool: 'order', amount: (args) => args.quantity, max: 10, window: '7d', per: () => key }),
];

test('a hold that has grown old is given back and taken again before its write', async () => {
  const budgets = new SharedBudgets();
  // The run stands still for two minutes after its first grant.
  const now = () => (budgets.size > 0 ? 120_000 : 0);
  const { ran } = await play(sharedBudget(lv, { key: 'all' }), turns(order(8)), { budgets, now });
  expect(ran).toEqual([8]);
  expect([...budgets.values()][0].holds.map(({ amount, at }) => [amount, at])).toEqual([
    [0, 120_000],
    [8, 120_000],
  ]);
});
