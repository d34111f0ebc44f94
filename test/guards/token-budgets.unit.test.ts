// A token budget counts every request that is paid for, and no other.
import { judge, shadow, tokenBudget } from 'loop-veto';
import { expect, test } from 'vitest';
import { order } from '../support/shop.js';
import { play } from '../support/simulated.js';

test.for([{}, { per: () => 'all', window: '1d' }])(
  "a shadowed judge's tokens count against no budget: %j",
  async (more) => {
    const hooks = [
      tokenBudget({ name: 'tokens', max: 1000, ...more }),
      shadow(judge({ name: 'j', rule: 'Be polite.' })),
    ];
    const asked = { asked: 'polite', object: { reason: '', allowed: true }, usage: { input: 2000 } };
    expect(await play(hooks, [{ calls: [order(1)] }, 'Done.', asked])).toMatchObject({
      ended: 'no_tool_calls',
      usage: { input: 2000 },
    });
  },
);
