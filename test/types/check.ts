import { check } from 'loop-veto/testing';
import agent from '../../examples/refunds/agent.js';

await check(agent, {
  world: () => ({ paid: 0 }),
  tools: (world) => ({ refund: ({ cents }, { context }) => (world.paid += cents + context.customerId.length) }),
  always: {
    typed: (world, effects) => effects.every((each) => each.tool !== 'refund' || each.args.cents <= world.paid),
    // @ts-expect-error: the world has no such field.
    world: (world) => world.payed > 0,
    // @ts-expect-error: only a refund has an amount.
    args: (_world, effects) => effects.every(({ args }) => args.cents > 0),
  },
  // @ts-expect-error: the context needs a customer.
  contexts: [{}],
});
