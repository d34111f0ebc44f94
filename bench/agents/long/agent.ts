import { budget, defineAgent, note } from 'loop-veto';
import { z } from 'zod';

export default defineAgent({
  name: 'long',
  instructions: 'Be brief.',
  maxTurns: 100_000,
  compact: { afterTokens: 100_000 },
  tools: { fetch_page: { description: 'Fetch a page.', input: z.object({ page: z.int(), bytes: z.int() }) } },
  hooks: [
    budget({ name: 'limit', tool: 'fetch_page', amount: (args) => args.bytes, max: 1e9 }),
    { name: 'record', post: (_call, run) => note(`turn ${run.turn}`) },
  ],
});
