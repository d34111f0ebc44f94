// Compiled, never run. Each `@ts-expect-error` fails the build if its line compiles.
import {
  type Agent,
  budget,
  defineAgent,
  grounded,
  type Hook,
  judge,
  lock,
  note,
  oneAtATime,
  shadow,
  tokenBudget,
  veto,
} from 'loop-veto';
import type { AgentClient } from 'loop-veto/client';
import { simulate } from 'loop-veto/testing';
import { z } from 'zod';

const id = z.string();
const forAnyAgent: Pick<Hook, 'name' | 'prompt'> = {
  name: 'any',
  prompt: ({ text }, run) => note(`${text} ${run.messages.length}`),
};

const agent = defineAgent({
  name: 'typed',
  context: z.object({ plan: z.string(), max: z.number() }),
  instructions: (context) => context.plan.toUpperCase(),
  tools: {
    refund: { description: '', input: z.object({ id, cents: z.int() }), offered: (context) => context.plan === 'gold' },
    balance: { description: '', input: z.object({ id }), effect: 'read', output: z.object({ left: z.int() }) },
    notes: { description: '', input: z.object({ id }), effect: 'read', offered: false },
  },
  output: z.object({ refunded: z.boolean() }),
  hooks: [
    forAnyAgent,
    {
      name: 'a',
      pre(call, run) {
        if (call.tool !== 'refund') return;
        const left: number = run.read('balance', { id: call.args.id }).left;
        const text: string = run.askModel({ prompt: '' });
        const fine: boolean = run.askModel({ prompt: '', output: z.object({ fine: z.boolean() }) }).fine;
        // @ts-expect-error a write cannot be read
        run.read('refund', call.args);
        // @ts-expect-error the arguments do not fit
        run.read('balance', { id: 1 });
        // @ts-expect-error a tool with no output gives plain JSON
        run.read('notes', { id: '' }).left;
        return fine && left > 0 ? lock({ key: text }) : veto('');
      },
    },
    shadow({ name: 'b', pre: (_call, run) => note(run.read('balance', { id: '' }).left.toFixed()) }),
    oneAtATime({ name: 'c', tool: 'refund', key: (args, context) => args.id + context.plan }),
    grounded({ name: 'd', tool: 'refund', value: (args) => args.cents, from: ['user', 'balance'] }),
    // @ts-expect-error no such source
    grounded({ name: 'e', tool: 'refund', value: (args) => args.id, from: ['balanse'] }),
    judge({ name: 'f', tool: 'refund', rule: '' }),
    budget({ name: 'g', tool: 'refund', amount: (args) => args.cents, max: (context) => context.max }),
    tokenBudget({ name: 'h', max: (context) => context.max, per: (context) => context.plan, window: '1d' }),
  ],
});

export const erased: Agent = agent;

export async function answers(agents: AgentClient): Promise<(boolean | undefined)[]> {
  const context = { plan: '', max: 1 };
  const simulated = await simulate(agent, { replies: [], context });
  const started = await (await agents.start(agent, { prompt: '', context })).result();
  const chatted = await agents.chat(agent, { id: '', message: '', context });
  // @ts-expect-error the answer has no such field
  chatted.object?.cents;
  return [simulated.object?.refunded, started.object?.refunded, chatted.object?.refunded];
}
