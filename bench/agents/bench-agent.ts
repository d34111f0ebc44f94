import { budget, defineAgent, type Hook, note, type Tool } from 'loop-veto';
import { z } from 'zod';

/** One tool, a pre hook that sums over the run's effects, and a post hook that notes. */
export const benchAgent = (name: string, options: Pick<Tool, 'effect' | 'local'>, ...more: Hook[]) =>
  defineAgent({
    name,
    instructions: 'Be brief.',
    maxTurns: 5000,
    tools: { fetch_page: { description: 'Fetch a page.', input: z.object({ bytes: z.number() }), ...options } },
    hooks: [
      budget({ name: 'limit', tool: 'fetch_page', amount: (args) => args.bytes, max: 1e9 }),
      { name: 'record', post: (_call, run) => note(`turn ${run.turn}`) },
      ...more,
    ],
  });
