// Compiled, never run. Each `@ts-expect-error` fails the build if its line compiles.
import { approval, budget, defineAgent, type Ended, note, onlyAfter, redact, replace, shadow, veto } from 'loop-veto';
import type { AgentClient, RunHandle } from 'loop-veto/client';
import { simulate } from 'loop-veto/testing';
import { defineTools, mcp } from 'loop-veto/worker';
import { z } from 'zod';

const base = {
  name: 'typed',
  instructions: '',
  context: z.object({ customer: z.string() }),
  tools: {
    order: { description: '', input: z.object({ id: z.string(), quantity: z.number() }) },
    email: { description: '', input: z.object({ id: z.string(), body: z.string() }) },
  },
};

const agent = defineAgent({
  ...base,
  hooks: [
    budget({
      name: 'a',
      tool: 'order',
      amount: (args) => args.quantity,
      max: 1,
      per: (context) => context.customer,
      window: '1d',
    }),
    budget({ name: 'b', tool: ['order', 'email'], amount: (args) => args.id.length, max: 1 }),
    shadow(budget({ name: 'c', tool: 'order', amount: (args) => args.quantity, max: 1 })),
    shadow({
      name: 'd',
      pre: (call, run) => (call.tool === 'email' ? note(call.args.body + run.context.customer) : undefined),
    }),
    approval({ name: 'e', tool: 'email', when: (args, run) => args.body === run.context.customer, timeout: '2 days' }),
    onlyAfter({ name: 'f', tool: 'email', after: 'order', key: (args) => args.id }),
    {
      name: 'g',
      pre: (call) => (call.tool === 'order' ? replace({ ...call.args, quantity: 1 }) : veto(call.args.body)),
    },
  ],
});

defineAgent({
  ...base,
  hooks: [
    // @ts-expect-error no such tool
    budget({ name: 'a', tool: 'ordr', amount: () => 1, max: 1 }),
    // @ts-expect-error no such tool
    redact({ name: 'b', tool: 'ordr', pattern: /x/ }),
    // @ts-expect-error an email has no quantity
    budget({ name: 'c', tool: ['order', 'email'], amount: (args) => args.quantity, max: 1 }),
    // @ts-expect-error no such tool
    { name: 'd', pre: (call) => (call.tool === 'ordr' ? veto('') : undefined) },
    // @ts-expect-error the call is not narrowed
    { name: 'e', pre: (call) => note(call.args.body) },
    // @ts-expect-error the replacement fits no tool
    { name: 'f', pre: () => replace({ id: '', quantity: 'many' }) },
    // @ts-expect-error hooks are synchronous
    { name: 'g', pre: async () => veto('') },
    // @ts-expect-error the context has no such field
    { name: 'h', pre: (_call, run) => note(run.context.account) },
  ],
});

defineTools(agent, {
  order: ({ quantity }, { context }) => context.customer.repeat(quantity),
  email: mcp({ url: '' })('send'),
});
// @ts-expect-error email has no function
defineTools(agent, { order() {} });
// @ts-expect-error an order has no body
defineTools(agent, { order: ({ body }) => body, email() {} });

export async function use(client: AgentClient): Promise<number> {
  // @ts-expect-error the context is required
  await client.start(agent, { prompt: '' });
  // @ts-expect-error the context is typed
  await simulate(agent, { replies: [], context: { customer: 1 } });
  await client.start('by-name', { prompt: '' });
  const run = await client.start(agent, { prompt: '', context: { customer: '' } });
  const [effect] = (await run.result()).effects;
  return effect?.tool === 'order' ? effect.args.quantity : 0;
}

type Same<A, B> = [A, B] extends [B, A] ? true : false;
type EndingOf<Method extends (...args: never[]) => Promise<{ ended: string }>> = Awaited<ReturnType<Method>>['ended'];
type ExchangeEnding = Ended | 'waiting' | 'interrupted';

// Whatever gives an exchange's result shows the two endings that a run cannot have.
export const endings: [
  Same<EndingOf<AgentClient['send']>, ExchangeEnding>,
  Same<EndingOf<AgentClient['chat']>, ExchangeEnding>,
  Same<EndingOf<AgentClient['exchange']>, ExchangeEnding>,
  Same<EndingOf<RunHandle['answer']>, ExchangeEnding>,
  Same<EndingOf<AgentClient['result']>, Ended>,
] = [true, true, true, true, true];
