// Schemas and rules. This file runs in Temporal's workflow sandbox, so it does no I/O.
import { budget, defineAgent } from 'loop-veto';
import { z } from 'zod';

export default defineAgent({
  name: 'starter',
  instructions: 'You help a support team. Use the tools you are given, and answer briefly.',
  tools: {
    grant_credits: {
      description: "Add credits to a customer's account.",
      input: z.object({ customer: z.string(), credits: z.int().positive() }),
    },
  },
  hooks: [budget({ name: 'credits_per_run', tool: 'grant_credits', amount: (args) => args.credits, max: 50 })],
});
