// What runs is what every hook has allowed and a person has seen, whatever changed in between.
import { createRequire } from 'node:module';
import { approval, ask, deadline, defineAgent, note, redact, replace, veto } from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { look, order, statuses, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const approve = (args) => ({ approve: { by: 'Ada', args } });
const ordering = (input) => ({ tools: { order: { description: '', input } } });

describe('an approval', () => {
  const double = { name: 'double', pre: ({ args }) => replace({ quantity: args.quantity * 2 }, { once: true }) };
  const large = approval({ name: 'large', tool: 'order', when: (args) => args.quantity > 100 });

  async function approving(hooks, answers, options) {
    const shown = [];
    const answer = (request) => answers[shown.push(request.args) - 1];
    return { shown, ...(await play(hooks, turns(order(60)), { answer, ...options })) };
  }

  test('whose edit a hook changes is asked for again, even if the result needs no approval', async () => {
    const { shown, ran } = await approving([double, large], [approve({ quantity: 45 }), { deny: { by: 'Ada' } }]);
    expect({ shown, ran }).toEqual({ shown: [{ quantity: 120 }, { quantity: 90 }], ran: [] });
    expect((await approving([double, large], [approve({ quantity: 45 }), approve()])).ran).toEqual([90]);
  });

  test('cannot be edited past a clamp', async () => {
    const clamp = { name: 'clamp', pre: ({ args }) => (args.quantity > 50 ? replace({ quantity: 50 }) : undefined) };
    const hooks = [clamp, approval({ name: 'all', tool: 'order' })];
    expect((await approving(hooks, [approve({ quantity: 500 }), approve()])).ran).toEqual([50]);
  });

  test('runs the time that a hook stamped when it was shown, and the other hooks see the present time', async () => {
    let clock = 0;
    const stamp = { name: 'stamp', pre: ({ args }, run) => replace({ ...args, at: run.now }) };
    const seen = [];
    const options = {
      now: () => (clock += 1000),
      agent: ordering(z.object({ quantity: z.number(), at: z.number().optional() })),
      tools: { order: (args) => seen.push(args) },
    };
    const hooks = [stamp, approval({ name: 'all', tool: 'order' })];
    const { shown } = await approving(hooks, [approve()], options);
    expect(shown).toHaveLength(1);
    expect(seen).toEqual(shown);

    const answer = () => {
      clock += 60_000;
      return approve();
    };
    const late = await play([...hooks, deadline({ name: 'late', after: '30s' })], turns(order(1)), {
      ...options,
      answer,
    });
    expect(late).toMatchObject({ ended: 'vetoed', ran: [] });
  });

  test.each([[undefined], [{ quantity: 3 }]])('keeps a computed default, with the edit %j', async (edit) => {
    let refs = 0;
    const seen = [];
    const agent = ordering(z.object({ quantity: z.number(), ref: z.number().default(() => ++refs) }));
    const tools = { order: (args) => seen.push(args) };
    const { shown } = await approving([approval({ name: 'all', tool: 'order' })], [approve(edit)], { agent, tools });
    expect(shown).toHaveLength(1);
    expect(seen).toEqual([edit ? { ...edit, ref: expect.any(Number) } : shown[0]]);
  });

  test('is not asked for without end by a hook that never gives the same arguments twice', async () => {
    let quantity = 0;
    const hooks = [
      { name: 'drift', pre: () => replace({ quantity: ++quantity }, { once: true }) },
      approval({ name: 'all', tool: 'order' }),
    ];
    const { calls } = await play(hooks, turns(order(0)), { answer: () => approve() });
    expect(calls[0]).toMatchObject({ status: 'vetoed', result: expect.stringContaining('after every approval') });
  });

  test('with a timeout that no date can hold is a broken hook', async () => {
    const hook = { name: 'far', pre: () => ({ ...ask('why'), timeoutMs: 9e15 }) };
    await expect(play([hook], turns(order(1)))).rejects.toMatchObject({ type: 'HookError', ran: [] });
  });
});

describe('a replacement', () => {
  test.each([
    [veto('no'), 'vetoed'],
    [ask('sure?'), 'vetoed'],
    [undefined, 'done'],
  ])('is judged by its own author, who may then say %j', async (verdict, status) => {
    const hook = { name: 'clamp', pre: ({ args }) => (args.quantity > 10 ? replace({ quantity: 10 }) : verdict) };
    expect(statuses((await play([hook], turns(order(50)))).calls)).toEqual([status]);
  });

  test('is made once by a hook that halves, though another adds a field, and again by one that clamps', async () => {
    const agent = ordering(z.object({ quantity: z.number(), rush: z.boolean().optional() }));
    const rush = { name: 'rush', pre: ({ args }) => replace({ ...args, rush: true }) };
    const changing = (change, options) => [
      { name: 'first', pre: ({ args }) => replace({ ...args, quantity: change(args) }, options) },
      rush,
    ];
    const ran = async (...how) => (await play(changing(...how), turns(order(100)), { agent })).ran;
    expect(await ran(({ quantity }) => quantity / 2, { once: true })).toEqual([50]);
    expect(await ran(({ quantity, rush }) => Math.min(quantity, rush ? 5 : 20))).toEqual([5]);
  });

  test('of a reply is judged by the hooks before it', async () => {
    const noPromises = { name: 'no', reply: ({ text }) => (text.includes('promise') ? veto('no') : undefined) };
    const eager = { name: 'eager', reply: ({ text }) => (text === 'Yes.' ? replace('I promise.') : undefined) };
    expect(await play([noPromises, eager], ['Yes.', 'Maybe.'])).toMatchObject({ output: 'Maybe.', turns: 2 });
  });

  test('of a reply is masked again, while hooks that add to any text do so once', async () => {
    const add = (name) => ({ name, reply: ({ text }) => replace(`${text} ${name}`) });
    const hooks = [redact({ name: 'mask', pattern: /\d+/, covers: ['replies'] }), add('42'), add('bye')];
    expect((await play(hooks, ['Call 7.'])).output).toBe('Call [redacted]. [redacted] bye');
  });

  test("is named in its hook's record, as is every other verdict", async () => {
    const hooks = [
      { name: 'a', pre: () => ask('sure?'), post: () => replace(null) },
      { name: 'b', pre: () => note('hm'), post: () => {} },
    ];
    const { calls } = await play(hooks, turns(order(1)), { answer: () => approve() });
    expect(calls[0].hooks.map((hook) => hook.verdict)).toEqual(['ask', 'note', 'ask', 'note', 'replace', 'allow']);
  });
});

describe('after a deploy changes a schema', () => {
  const quantity = z.number();
  /** Orders 8 under the first schema, and then `next` under the second, with a hand-written budget of 12. */
  async function across(input, next, cost = (args) => args.quantity) {
    const sum = (call, run) => run.effects.reduce((total, { args }) => total + cost(args), cost(call.args));
    const define = (schema, hooks) => defineAgent({ name: 'shop', instructions: '', ...ordering(schema), hooks });
    const agent = { ...define(z.object({ quantity }), []) };
    const hooks = [{ name: 'budget', pre: (call, run) => (sum(call, run) > 12 ? veto('over') : undefined) }];
    const tools = { order: () => void Object.assign(agent, define(input, hooks)) };
    const { calls } = await simulate(agent, { replies: turns(order(8), { tool: 'order', args: next }), tools });
    return calls[1].hooks[0].veto;
  }

  test.each([
    ['renamed', z.object({ amount: quantity }), { amount: 8 }, (args) => args.amount],
    ['renamed and optional', z.object({ amount: quantity.optional() }), { amount: 8 }, (args) => args.amount ?? 0],
    ['renamed with a default', z.object({ amount: quantity.default(1) }), { amount: 8 }, (args) => args.amount],
    [
      'of another type',
      z.object({ quantity: z.object({ n: quantity }) }),
      { quantity: { n: 8 } },
      (args) => args.quantity.n,
    ],
  ])('a rule cannot count a past argument that is now %s', async (_how, input, next, cost) => {
    expect(await across(input, next, cost)).toMatch(
      /could not be checked: `(amount|quantity)` of an earlier call to order/,
    );
  });

  test.each([
    ['a new optional field', z.object({ quantity, memo: z.string().optional() }), {}],
    ['a new field that the rule does not read', z.object({ quantity, memo: z.string() }), { memo: '' }],
    ['a tighter range', z.object({ quantity: z.int().max(5) }), {}],
    ['a choice of values', z.object({ quantity: z.literal([4, 5]) }), {}],
  ])('%s leaves the rule counting', async (_how, input, more) => {
    expect([await across(input, { quantity: 4, ...more }), await across(input, { quantity: 5, ...more })]).toEqual([
      null,
      'over',
    ]);
  });

  test('a past call has the default of a new field', async () => {
    const input = z.object({ quantity, fee: quantity.default(1) });
    expect(await across(input, { quantity: 3 }, (args) => args.quantity + args.fee)).toBe('over');
  });

  test('a rule cannot read a field of the context that was renamed', async () => {
    const define = (context, hooks) =>
      defineAgent({ name: 'shop', instructions: '', ...ordering(z.object({ quantity })), context, hooks });
    const agent = { ...define(z.object({ limit: quantity }), []) };
    const hooks = [
      { name: 'cap', pre: ({ args }, run) => (args.quantity > run.context.cap ? veto('over') : undefined) },
    ];
    const tools = { order: () => void Object.assign(agent, define(z.object({ cap: quantity }), hooks)) };
    const { calls } = await simulate(agent, { replies: turns(order(1), order(99)), tools, context: { limit: 5 } });
    expect(statuses(calls)).toEqual(['done', 'vetoed']);
  });
});

describe('a failed call', () => {
  const failing = (error, hooks = []) =>
    play(hooks, turns(order(1)), { tools: { order: () => Promise.reject(error) } });
  const { ToolError: OfOtherCopy } = createRequire(import.meta.url)('loop-veto/worker');

  test('did nothing only if it threw our ToolError, from any copy of the package', async () => {
    const foreign = Object.assign(new Error('502 after the charge'), { name: 'ToolError' });
    expect(statuses((await failing(foreign)).calls)).toEqual(['unknown']);
    expect(statuses((await failing(new OfOtherCopy('sold out'))).calls)).toEqual(['failed']);
  });

  test('whose result is withheld is not said to have run', async () => {
    const hide = [{ name: 'hide', post: () => veto('secret') }];
    const told = async (error) => (await failing(error, hide)).calls[0].result;
    expect(await told(new OfOtherCopy('no'))).toBe("['order'] failed, and the result was withheld: secret");
    expect(await told(new Error('lost'))).toMatch(/^\['order'\] may have happened/);
  });
});

describe('redact', () => {
  const CARD = /\b(?:\d[ -]?){12,18}\d\b/;
  const read = async (pattern, result) =>
    (await play([redact({ name: 'mask', pattern })], turns(look(1)), { tools: { look: () => result } })).calls[0]
      .result;

  test.each([
    ['JSON text', JSON.stringify({ note: 'card:\n4111 1111 1111 1111' })],
    ['JSON text inside JSON', { body: JSON.stringify(JSON.stringify(['\t4111111111111111'])) }],
    ['escaped digits', '{"n":"\\u0034111111111111111"}'],
    ['JSON text that was cut short', '{"note":"card:\\n4111111111111111 and'],
  ])('masks a number in %s', async (_what, result) => {
    expect(await read(CARD, result)).toMatch(/^(?!.*111).*\[redacted\]/s);
  });

  test('leaves the rest of JSON text as it was written', async () => {
    expect(await read(/secret/, '{ "id": 12345678901234567890, "a": "x\\nsecret" }')).toBe(
      '{ "id": 12345678901234567890, "a": "x\\n[redacted]" }',
    );
  });

  test('masks a match that spans a key and its value', async () => {
    expect(await read(/"password":"[^"]*"/, { user: 'ada', password: 'hunter2' })).toBe('{"user":"ada",[redacted]}');
  });
});
