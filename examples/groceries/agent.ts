import { defineAgent, note, veto } from 'loop-veto';
import { z } from 'zod';

const BUDGET = 12;

const ordered = (effects: readonly { args: { quantity: number } }[]) =>
  effects.reduce((sum, { args }) => sum + args.quantity, 0);

export default defineAgent({
  name: 'groceries',
  instructions: 'You answer briefly and plainly. Use the tools you are given.',
  tools: {
    place_order: {
      description: 'Order a quantity of an item.',
      input: z.object({ item: z.enum(['bread', 'butter', 'chips', 'milk']), quantity: z.int().positive() }),
    },
  },
  hooks: [
    {
      name: 'refuse_if_over_budget',
      pre({ args: { quantity } }, run) {
        const before = ordered(run.effects);
        const after = before + quantity;
        if (after <= BUDGET) return;
        return veto(
          `${before} already ordered this run; ${quantity} more would be ${after}, over the budget of ${BUDGET}`,
        );
      },
    },
    { name: 'record_the_order', post: (_call, run) => note(`total_ordered now ${ordered(run.effects)}`) },
  ],
});
