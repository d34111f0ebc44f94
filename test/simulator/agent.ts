// The agent of the simulator's stories. Every feature is on, and a deploy changes all but the rules that are checked.
import { approval, ask, budget, defineAgent, oneAtATime, redact, replace, tokenBudget, veto } from 'loop-veto';
import { z } from 'zod';

/** What each order has left at first, what all runs together and each run may pay, and what needs no approval. */
export const LIMITS = { order: 80, shared: 200, run: 150, unasked: 30 };
/** The first is only in the context, and the second only in messages and results. The model must read neither. */
export const [ACCOUNT, CARD] = ['ACCOUNT-7731', '4111111111111111'];

/** The provider refuses every request that has this word. */
export const FILTERED = 'FILTERED';

export const tierOf = (cents) => (cents > 60 ? 'finance' : 'lead');
/** How many people of each tier must approve. */
export const NEEDED = { finance: 2, lead: 1 };
export const USER = 'Uma';

const PAYS = ['refund', 'credit', 'tip'];
const order = z.enum(['A', 'B']);
/** `ref` stays the same when the model repeats a call. */
const text = z.string().optional();
const payment = z.object({ ref: z.int(), order, cents: z.int().positive(), account: text, note: text });
const tools = {
  refund: { description: 'Refund.', input: payment },
  credit: { description: 'Credit.', input: payment, effect: 'idempotent', attempts: 2 },
  tip: { description: 'Tip, from no order.', input: payment },
  look: { description: 'Look.', input: z.object({ order }), effect: 'read', attempts: 2 },
  balance: {
    description: 'What is left.',
    input: z.object({ order }),
    effect: 'read',
    output: z.int(),
    offered: false,
  },
};

const onPayments = (name, rule) => ({
  name,
  pre: (call, run) => (PAYS.includes(call.tool) ? rule(call, run) : undefined),
});
const spending = { tool: PAYS, amount: (args) => args.cents };

const ALWAYS = [
  onPayments('own_account', ({ args }, run) => replace({ ...args, account: run.context.account })),
  onPayments('within_balance', ({ tool, args }, run) =>
    tool !== 'tip' && args.cents > run.read('balance', { order: args.order }) ? veto('too little is left') : undefined,
  ),
  oneAtATime({ name: 'turns', tool: ['refund', 'credit'], key: (args) => args.order }),
  budget({ name: 'per_run', ...spending, max: LIMITS.run }),
  budget({ name: 'shared', ...spending, max: LIMITS.shared, per: () => 'all', window: '520w' }),
  onPayments('tiers', ({ args }) => {
    const tier = tierOf(args.cents);
    return args.cents > LIMITS.unasked ? ask(tier, { from: tier, count: NEEDED[tier] }) : undefined;
  }),
  redact({ name: 'cards', pattern: /\d{16}/ }),
];

export const OPTIONAL = {
  clamp: onPayments('clamp', ({ args }) => (args.cents > 70 ? replace({ ...args, cents: 70 }) : undefined)),
  second: approval({ name: 'second', tool: 'tip', when: (args) => args.cents > 20, timeout: '1h' }),
  confirm: approval({ name: 'confirm', tool: 'credit', from: 'user' }),
  judge: onPayments('judge', ({ args }, run) =>
    run.askModel({ prompt: `Pay ${args.cents}?` }) === 'No.' ? veto('judged') : undefined,
  ),
  withhold: {
    name: 'withhold',
    post: ({ args }, run) => (args.cents === 10 && run.read('balance', { order: 'A' }) ? veto('hidden') : undefined),
  },
  polite: { name: 'polite', prompt: ({ text }) => (text === 'Fool.' ? veto('rude') : undefined) },
  brief: { name: 'brief', reply: ({ calls }) => (calls.length > 2 ? veto('too many calls') : undefined) },
  hardStop: onPayments('hard_stop', ({ args }, run) =>
    args.cents === 90 && run.turn > 3 ? veto('enough', { onVeto: 'stop' }) : undefined,
  ),
  otherLock: oneAtATime({ name: 'any_payment', tool: PAYS, key: () => 'all', timeout: '1m' }),
  hourlyTokens: tokenBudget({ name: 'hourly_tokens', max: 1500, per: () => 'all', window: '1h' }),
  ownTokens: tokenBudget({ name: 'own_tokens', max: 2500 }),
  tokens: tokenBudget({ name: 'tokens', max: 30_000, per: () => 'all', window: '520w' }),
};

const agents = new Map();

/** The agent with these optional rules, of which the first stands before the others. */
export function agentWith(names) {
  const [first, ...rest] = names.map((name) => OPTIONAL[name]);
  const define = () =>
    defineAgent({
      name: 'desk',
      instructions: 'Help.',
      context: z.object({ account: z.string() }),
      tools,
      maxTurns: 6,
      compact: { afterTokens: 400 },
      subagents: { clerk: { description: 'Helps.', instructions: 'Do it.', tools: [...PAYS, 'look'], maxTurns: 3 } },
      hooks: [...(first ? [first] : []), ...ALWAYS, ...rest],
    });
  if (!agents.has(String(names))) agents.set(String(names), define());
  return agents.get(String(names));
}
