// Compiled, never run. Each `@ts-expect-error` fails the build if its line compiles.
import { defineAgent } from 'loop-veto';
import { defineTools, mcp } from 'loop-veto/worker';
import { z } from 'zod';

const context = z.object({ tenant: z.string(), seats: z.number() });
const agent = defineAgent({
  name: 'typed',
  instructions: '',
  context,
  tools: { order: { description: '', input: z.object({}) } },
});

defineTools(agent, mcp({ url: '', headers: ({ context }) => ({ 'x-tenant': context.tenant }) }));
defineTools(agent, mcp({ command: '', meta: async ({ context }) => ({ seats: context.seats }) }));
// @ts-expect-error the context has no such field
defineTools(agent, mcp({ url: '', headers: ({ context }) => ({ 'x-user': context.user }) }));
// @ts-expect-error a header is text
defineTools(agent, mcp({ url: '', headers: ({ context }) => ({ 'x-seats': context.seats }) }));

const fitting = mcp<z.output<typeof context>>({ url: '', meta: ({ context }) => context });
defineTools(agent, { order: fitting('order') });
const other = mcp<{ user: string }>({ url: '', meta: ({ context }) => context });
// @ts-expect-error that is not the agent's context
defineTools(agent, { order: other('order') });
// @ts-expect-error nor for all the tools at once
defineTools(agent, other);
