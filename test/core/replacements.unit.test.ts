// A call runs only with arguments that no hook would replace, and an approval answers only what was asked.
import { approval, ask, judge, lock, redact, replace, reserve, veto } from 'loop-veto';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { look, order, statuses, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const HOUR = 3_600_000;
const input = z.object({ quantity: z.number(), price: z.number().optional(), at: z.number().optional() });
const approve = (args) => ({ approve: { by: 'Ada', args } });

/** One order under these hooks. `given` has what the tool got, and `asked` what people were shown. */
async function ordering(hooks, args, { answer = () => approve(), ...options } = {}) {
  const [given, asked] = [[], []];
  const run = await play(hooks, turns({ tool: 'order', args }), {
    agent: { tools: { order: { description: '', input } } },
    tools: { order: (each) => given.push(each) },
    answer: (request) => answer(asked.push(request)),
    ...options,
  });
  return { ...run, given, asked };
}

describe('a hook that replaces arguments', () => {
  test('gets each of its clamps', async () => {
    function pre({ args }) {
      if (args.quantity > 100) return replace({ ...args, quantity: 100 });
      if (args.price > 50) return replace({ ...args, price: 50 });
    }
    const { given } = await ordering([{ name: 'limits', pre }], { quantity: 500, price: 999 });
    expect(given).toEqual([{ quantity: 100, price: 50 }]);
  });

  const halve = (options) => ({
    name: 'halve',
    pre: ({ args }) => replace({ ...args, quantity: Math.floor(args.quantity / 2) }, options),
  });
  const price = { name: 'price', pre: ({ args }) => replace({ ...args, price: args.quantity }) };

  test.each([[[halve()]], [[price, halve()]]])(
    'is broken if it changes a field twice, and is told of `once`',
    async (hooks) => {
      await expect(ordering(hooks, { quantity: 8 })).rejects.toMatchObject({
        type: 'HookError',
        message: expect.stringMatching(/`quantity` a second time.*once: true/),
        ran: [],
      });
    },
  );

  test('applies once if it says so', async () => {
    expect((await ordering([price, halve({ once: true })], { quantity: 8 })).given).toEqual([
      { quantity: 4, price: 4 },
    ]);
  });
});

describe('a hook that replaces a text', () => {
  const maskOne = (text) => text.replace(/\d+/, '#');
  const output = async (change) =>
    (await play([{ name: 'h', reply: ({ text }) => replace(change(text)) }], [`${'7 '.repeat(40)}& so on`])).output;

  test.each([
    ['masks every match, one at a time', maskOne, `${'# '.repeat(40)}& so on`],
    ['signs once', (text) => `${text} Bye.`, `${'7 '.repeat(40)}& so on Bye.`],
    [
      'masks and then signs once',
      (text) => (/\d/.test(text) ? maskOne(text) : `${text} Bye.`),
      `${'# '.repeat(40)}& so on Bye.`,
    ],
    ['escapes once', (text) => text.replace('&', '&amp;'), `${'7 '.repeat(40)}&amp; so on`],
  ])('%s', async (_does, change, expected) => {
    expect(await output(change)).toBe(expected);
  });

  test.each([
    ['a text', '1 2', ({ result }) => replace(maskOne(result)), '# #'],
    [
      'an object',
      { a: 1, b: 2 },
      ({ result }) => replace(result.a ? { ...result, a: 0 } : { ...result, b: 0 }),
      '{"a":0,"b":0}',
    ],
    ['a sum that it halves', { a: 8 }, ({ result }) => replace({ a: result.a / 2 }), '{"a":4}'],
    ['a part that it picks', { a: { a: 1 } }, ({ result }) => replace(result.a), '{"a":1}'],
  ])('or a result settles on %s', async (_what, result, post, told) => {
    const { calls } = await play([{ name: 'h', post }], turns(look(1)), { tools: { look: () => result } });
    expect(calls[0].result).toBe(told);
  });
});

describe('after an approval', () => {
  function anHourLater(pre) {
    let clock = 0;
    const answer = (nth) => {
      if (nth === 1) clock += HOUR;
      return approve();
    };
    const hooks = [{ name: 'timed', pre }, approval({ name: 'ask', tool: 'order' })];
    return ordering(hooks, { quantity: 900 }, { now: () => clock, answer });
  }
  const clampAt = (cap) => (call, run) =>
    call.args.quantity > cap(run.now) ? replace({ ...call.args, quantity: cap(run.now) }) : undefined;
  const falling = clampAt((now) => (now < HOUR ? 500 : 100));

  test.each([
    ['drops', falling, { quantity: 100 }],
    ['sinks by the minute', clampAt((now) => 500 - (400 * now) / HOUR), { quantity: 100 }],
    [
      'stands behind a time stamp',
      (call, run) => (call.args.at === run.now ? falling(call, run) : replace({ ...call.args, at: run.now })),
      { quantity: 100, at: 0 },
    ],
  ])('a limit that %s goes by the present clock', async (_how, pre, args) => {
    const { given, asked } = await anHourLater(pre);
    expect([given, asked.map((request) => request.args.quantity)]).toEqual([[args], [500, 100]]);
  });

  test('a rule that asks something else makes a new request', async () => {
    const tiers = { name: 'tiers', pre: ({ args }) => ask(args.quantity < 500 ? 'lead' : 'finance') };
    const answer = (nth) => (nth === 1 ? approve({ quantity: 9000 }) : { deny: { by: 'Bo' } });
    const { given, asked } = await ordering([tiers], { quantity: 100 }, { answer });
    expect([given, asked.map(({ reason }) => reason)]).toEqual([[], ['lead', 'finance']]);
  });

  test('an edited call whose outcome is lost cannot be made again, as written or as edited', async () => {
    const { calls, ran } = await play([approval({ name: 'ask', tool: 'order' })], turns(order(5), order(5), order(4)), {
      tools: { order: () => Promise.reject(new Error('lost')) },
      answer: () => approve({ quantity: 4 }),
    });
    expect([statuses(calls), ran]).toEqual([['unknown', 'vetoed', 'vetoed'], [4]]);
  });
});

test('a limit that falls while a call looks something up holds', async () => {
  let clock = 0;
  const pre = ({ args }, run) => {
    run.read('look', { quantity: -1 });
    return replace({ quantity: Math.min(args.quantity, run.now < 30_000 ? 500 : 100) });
  };
  const tools = { look: () => (clock = 60_000) };
  expect((await play([{ name: 'cap', pre }], turns(order(900)), { now: () => clock, tools })).ran.at(-1)).toBe(100);
});

test.each([
  ['veto', () => veto('no', { onveto: 'stop' }), 'onVeto'],
  ['ask', () => ask('why', { timeOut: '1h' }), 'timeout'],
  ['replace', () => replace(1, { onse: true }), 'once'],
  ['lock', () => lock({ key: 'k', timout: '1h' }), 'timeout'],
  ['reserve', () => reserve({ key: 'k', amount: 1, maximum: 1, window: '1h' }), 'max'],
  ['simulate', () => play([], [], { followups: [] }), 'followUps'],
])('%s refuses an option that it does not know', async (_name, use, meant) => {
  await expect((async () => use())()).rejects.toThrow(`Did you mean "${meant}"?`);
});

test('the reason of a veto is masked before the model reads it', async () => {
  const quoting = { name: 'owner', pre: (_call, run) => veto(`it is for ${run.read('look', { quantity: 0 })}`) };
  const hooks = [quoting, redact({ name: 'cards', pattern: /\d{16}/ })];
  const { calls } = await play(hooks, turns(order(1)), { tools: { look: () => '4111111111111111' } });
  expect(calls[0].result).toBe("['order'] blocked before it ran: it is for [redacted]");
});

test('a judge is told that a value is from the context, and not the value', async () => {
  const input = z.object({ quantity: z.number(), card: z.string().optional() });
  const agent = { context: z.object({ card: z.string() }), tools: { order: { description: '', input } } };
  const own = { name: 'own', pre: ({ args }, run) => replace({ ...args, card: run.context.card }) };
  const replies = [
    { asked: '"card":"[the value of context.card]"', object: { reason: '', allowed: true } },
    ...turns(order(1)),
  ];
  const options = { agent, context: { card: '4111111111111111' } };
  expect((await play([own, judge({ name: 'j', rule: 'It is theirs.' })], replies, options)).ran).toEqual([1]);
});
