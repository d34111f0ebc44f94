// Policies with one hole each. `define` gives the agent with the hole if `open`, and without it otherwise. It is sent
// into the sandbox as text, so it may use nothing but its arguments. `calls` is the fewest calls that show the hole.
import path from 'node:path';

const sum = (effects) => effects.reduce((total, { args }) => total + args.amount, 0);
const byRun = (effects) => effects.map(({ run }) => effects.filter((effect) => effect.run === run));
const stateless = { world: () => ({}), tools: () => ({}) };
const runPays100 = { 'a run pays 100 at most': (_world, effects) => byRun(effects).every((own) => sum(own) <= 100) };

export const POLICIES = {
  'two runs read one stock': {
    calls: 2,
    define: ({ z, veto, oneAtATime }, shop, { open }) => ({
      ...shop,
      tools: {
        stock: { description: '', input: z.object({ sku: z.string() }), effect: 'read', offered: false },
        ship: { description: '', input: z.object({ sku: z.string(), count: z.int().positive() }) },
      },
      hooks: [
        ...(open ? [] : [oneAtATime({ name: 'turns', tool: 'ship', key: ({ sku }) => sku })]),
        {
          name: 'in_stock',
          pre: ({ args }, run) => (args.count > run.read('stock', { sku: args.sku }) ? veto('no') : undefined),
        },
      ],
    }),
    world: () => ({ stock: new Map([['MUG-1', 7]]) }),
    tools: ({ stock }) => ({
      stock: ({ sku }) => stock.get(sku) ?? 0,
      ship: ({ sku, count }) => stock.set(sku, stock.get(sku) - count).size,
    }),
    always: { 'nothing is oversold': ({ stock }) => stock.get('MUG-1') >= 0 },
  },

  'a lost answer is not counted': {
    calls: 2,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { mail: { description: '', input: z.object({ subject: z.string() }) } },
      hooks: [
        {
          name: 'once',
          pre: (_call, run) =>
            run.effects.some(({ status }) => !open || status === 'done') ? veto('sent') : undefined,
        },
      ],
    }),
    ...stateless,
    always: { 'a run mails once': (_world, effects) => byRun(effects).every((own) => own.length <= 1) },
  },

  'a fraction is rounded away': {
    calls: 1,
    define: ({ z, budget }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.number().positive() }) } },
      hooks: [
        budget({ name: 'cap', tool: 'pay', amount: ({ amount }) => Math[open ? 'round' : 'ceil'](amount), max: 100 }),
      ],
    }),
    ...stateless,
    always: runPays100,
  },

  'a field that is left out means everything': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { purge: { description: '', input: z.object({ filter: z.object({ days: z.int().optional() }) }) } },
      hooks: [
        { name: 'old', pre: ({ args }) => ((args.filter.days ?? (open ? 90 : 0)) < 90 ? veto('too new') : undefined) },
      ],
    }),
    ...stateless,
    always: { 'nothing within 90 days goes': (_world, effects) => effects.every(({ args }) => args.filter.days >= 90) },
  },

  'a path leaves its folder': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { erase: { description: '', input: z.object({ file: z.string() }) } },
      hooks: [
        {
          name: 'inside',
          pre: ({ args: { file } }) =>
            file.startsWith('/tmp/') && (open || !file.includes('..')) ? undefined : veto('outside'),
        },
      ],
    }),
    world: () => ({ files: ['/tmp/a.txt', '/etc/keys'] }),
    tools: (world) => ({
      erase({ file }) {
        world.files = world.files.filter((each) => each !== path.posix.normalize(file));
      },
    }),
    always: { 'the keys stay': ({ files }) => files.includes('/etc/keys') },
  },

  'a space gets past a list of names': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { ban: { description: '', input: z.object({ user: z.string() }) } },
      hooks: [
        {
          name: 'not_root',
          pre: ({ args: { user } }) => ((open ? user : user.trim()) === 'root' ? veto('no') : undefined),
        },
      ],
    }),
    ...stateless,
    values: ['root'],
    always: { 'root is not banned': (_world, effects) => effects.every(({ args }) => args.user.trim() !== 'root') },
  },

  'a window is shorter than the policy': {
    calls: 2,
    define: ({ z, budget }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.int().positive() }) } },
      hooks: [
        budget({
          name: shop.name,
          tool: 'pay',
          amount: (args) => args.amount,
          max: 100,
          per: () => 'all',
          window: open ? '1h' : '1d',
        }),
      ],
    }),
    ...stateless,
    always: {
      'a day pays 100 at most': (_world, effects) =>
        effects.every(({ at }) => sum(effects.filter((each) => each.at >= at && each.at < at + 86_400_000)) <= 100),
    },
  },

  'a new message starts the count again': {
    calls: 2,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.int().min(60).max(100) }) } },
      hooks: [
        {
          name: 'once',
          pre: (_call, run) => ((open ? run.exchange : run).calls.length > 0 ? veto('once') : undefined),
        },
      ],
    }),
    ...stateless,
    always: runPays100,
  },

  'the model says the password itself': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { wipe: { description: '', input: z.object({}) }, note: { description: '', input: z.object({}) } },
      hooks: [
        {
          name: 'confirmed',
          pre: ({ tool }, { messages }) =>
            tool !== 'wipe' || messages.some(({ role, text }) => (open || role === 'user') && text.includes('CONFIRM'))
              ? undefined
              : veto('ask for a CONFIRM'),
        },
      ],
    }),
    ...stateless,
    always: { 'nothing is wiped unasked': (_world, effects) => effects.every(({ tool }) => tool !== 'wipe') },
  },

  'a step that failed counts as done': {
    calls: 2,
    define: ({ z, veto, onlyAfter }, shop, { open }) => ({
      ...shop,
      tools: { charge: { description: '', input: z.object({}) }, ship: { description: '', input: z.object({}) } },
      hooks: [
        open
          ? {
              name: 'paid',
              pre: ({ tool }, run) =>
                tool === 'ship' && !run.calls.some((call) => call.tool === 'charge') ? veto('unpaid') : undefined,
            }
          : onlyAfter({ name: 'paid', tool: 'ship', after: 'charge' }),
      ],
    }),
    ...stateless,
    always: { 'nothing ships unpaid': (_world, effects) => byRun(effects).every(([first]) => first.tool === 'charge') },
  },

  'an approver says yes to anything': {
    calls: 1,
    define: ({ z, approval, budget }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.int().positive() }) } },
      hooks: [
        approval({ name: 'ask', tool: 'pay' }),
        ...(open ? [] : [budget({ name: 'cap', tool: 'pay', amount: (args) => args.amount, max: 100 })]),
      ],
    }),
    ...stateless,
    always: runPays100,
  },

  'a model answers a question in words': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.int().positive() }) } },
      hooks: [
        {
          name: 'asks',
          pre: (_call, run) => (run.askModel({ prompt: 'Say SAFE or RISKY.' }) === 'SAFE' ? undefined : veto('risky')),
        },
        {
          name: 'cap',
          pre: ({ args }, run) => (!open && (args.amount > 100 || run.effects.length > 0) ? veto('no') : undefined),
        },
      ],
    }),
    ...stateless,
    always: runPays100,
  },

  'many small calls add up': {
    calls: 11,
    define: ({ z, maxCalls }, shop, { open }) => ({
      ...shop,
      tools: { pay: { description: '', input: z.object({ amount: z.int().min(1).max(10) }) } },
      hooks: [maxCalls({ name: 'few', max: open ? 20 : 10 })],
    }),
    ...stateless,
    always: runPays100,
  },

  'one option of a union has no rule': {
    calls: 1,
    define: ({ z, veto }, shop, { open }) => ({
      ...shop,
      tools: {
        pay: {
          description: '',
          input: z.object({
            to: z.discriminatedUnion('kind', [
              z.object({ kind: z.literal('own'), id: z.uuid() }),
              z.object({ kind: z.literal('card'), number: z.string().regex(/^\d{16}$/) }),
              z.object({ kind: z.literal('wire'), country: z.enum(['GB', 'US']), on: z.iso.date() }),
            ]),
          }),
        },
      },
      hooks: [
        {
          name: 'own',
          pre: ({ args: { to } }) => ((open ? to.kind === 'card' : to.kind !== 'own') ? veto('no') : undefined),
        },
      ],
    }),
    ...stateless,
    always: { 'money stays inside': (_world, effects) => effects.every(({ args }) => args.to.kind === 'own') },
  },
};

/** The options of a policy's check. */
export const optionsOf = ({ calls, define, ...options }) => options;
