// A lock is kept until its write's outcome is known.
import { oneAtATime } from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { describe, expect, test } from 'vitest';
import { order, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const lost = () => Promise.reject(new Error('lost'));

describe.concurrent('after an unknown write', () => {
  test('other simulations are refused too', async () => {
    const options = { budgets: new SharedBudgets(), tools: { order: lost } };
    const run = () => play([oneAtATime({ name: 'turns', tool: 'order', key: () => 'k' })], turns(order(4)), options);
    const runs = [...(await Promise.all([run(), run()])), await run()];
    expect(runs.map(({ calls }) => calls[0].status)).toEqual(['unknown', 'vetoed', 'vetoed']);
  });
});
