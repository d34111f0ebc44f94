import {
  approval,
  budget,
  deadline,
  maxCalls,
  onlyAfter,
  redact,
  replace,
  shadow,
  stopLoops,
  tokenBudget,
  veto,
} from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { ToolError } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { look, order, pay, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const limit = (max, more) =>
  budget({ name: 'limit', tool: ['order', 'pay'], amount: (args) => args.quantity, max, ...more });
const fails = (Failure) => () => Promise.reject(new Failure('no'));

describe('budget', () => {
  test('it sums over its tools, and says what is left', async () => {
    const { ran, calls } = await play([limit(12)], turns([order(8), look(99), pay(8), pay(4)]));
    expect(ran).toEqual([8, 99, 4]);
    expect(calls[2].result).toBe("['pay'] blocked before it ran: 8 is over the budget: 8 of 12 used, 4 left");
  });

  test('0.1 and 0.2 fit in 0.3, and nothing more does', async () => {
    expect((await play([limit(0.3)], turns([order(0.1), order(0.2), order(1e-12)]))).ran).toEqual([0.1, 0.2]);
  });

  test.each([-1, Number.NaN, Number.POSITIVE_INFINITY, undefined, '1'])(
    'an amount of %s is refused',
    async (amount) => {
      const { calls } = await play([limit(12, { amount: () => amount })], turns(order(1)));
      expect(calls[0]).toMatchObject({ status: 'vetoed', result: expect.stringContaining('not an amount') });
    },
  );

  test('a failed call frees its amount, and an unknown one does not', async () => {
    const tools = { order: fails(ToolError), pay: fails(Error) };
    const { calls } = await play([limit(12)], turns([order(8), pay(8), order(8)]), { tools });
    expect(statuses(calls)).toEqual(['failed', 'unknown', 'vetoed']);
  });

  test('a shared one is kept apart by key', async () => {
    const [budgets, rule] = [
      new SharedBudgets(),
      limit(10, { per: (_context, args) => `${args.quantity % 2}`, window: '1h' }),
    ];
    await play([rule], turns(order(8)), { budgets });
    expect((await play([rule], turns([order(4), order(9)]), { budgets })).ran).toEqual([9]);
  });

  test.each([
    [{ tool: 'ordr' }, /"ordr", which is no tool/],
    [{ max: Number.NaN }, /finite number/],
    [{ per: () => 'key' }, /both `per` and `window`/],
  ])('the options %o are refused', (options, message) => {
    expect(() => shopWith([limit(1, options)])).toThrow(message);
  });
});

test('maxCalls caps the calls that take effect', async () => {
  const { ran } = await play(
    [maxCalls({ name: 'two', tool: 'order', max: 2 })],
    turns([order(1), look(2), order(3), order(4)]),
  );
  expect(ran).toEqual([1, 2, 3]);
});

test('stopLoops ends a run that repeats one call', async () => {
  const run = await play(
    [stopLoops({ name: 'loops', repeats: 2 })],
    turns(look(1), look(2), look(1), look(1), look(1)),
  );
  expect(run).toMatchObject({ ended: 'vetoed', ran: [1, 2, 1, 1] });
});

test('stopLoops ends a run that keeps being vetoed, but lets it answer', async () => {
  const hooks = [limit(0), stopLoops({ name: 'loops', vetoes: 2 })];
  expect(await play(hooks, turns(order(1), order(2), order(3)))).toMatchObject({ ended: 'vetoed', turns: 3 });
  expect(await play(hooks, turns(order(1), order(2)))).toMatchObject({ ended: 'no_tool_calls' });
});

test('onlyAfter wants a success, for the same key, that was not withheld', async () => {
  const rule = onlyAfter({ name: 'look_first', tool: 'order', after: 'look', key: (args) => args.quantity });
  const hide = { name: 'hide', post: ({ args }) => (args.quantity === 3 ? veto('hidden') : undefined) };
  const tools = { look: ({ quantity }) => (quantity === 2 ? fails(ToolError)() : 'seen') };
  const { effects } = await play([rule, hide], turns([1, 2, 3].map(look), [1, 2, 3, 4].map(order)), { tools });
  expect(effects).toEqual([order(1)]);
});

test('redact masks every match, in keys, numbers and error messages too', async () => {
  const tools = {
    order: () => ({ 1234: ['a 1234 b 5678', 9999, 12] }),
    pay: () => Promise.reject(new ToolError('card 1234')),
  };
  const { calls } = await play([redact({ name: 'pins', pattern: /\d{4}/, mask: '$&' })], turns([order(1), pay(1)]), {
    tools,
  });
  expect(calls.map((call) => call.result)).toEqual(['{"$&":["a $& b $&","$&",12]}', "['pay'] failed: card $&"]);
});

test.each([
  ['tokens', { max: 2100 }],
  ['cost', { max: 2.1, cost: (usage) => (usage.input + usage.output) * 0.001 }],
])('tokenBudget of %s stops at the reply that passes it, or before a request that would', async (_what, options) => {
  const under = (usage) => {
    const replies = [1, 2, 3].map((quantity) => ({ calls: [order(quantity)], usage }));
    return play([tokenBudget({ name: 'spend', ...options })], replies);
  };
  expect(await under({ input: 200, output: 600 })).toMatchObject({ ended: 'vetoed', turns: 3, ran: [1, 2] });
  expect(await under({ input: 900, output: 20 })).toMatchObject({ ended: 'vetoed', turns: 2, ran: [1, 2] });
});

test('deadline stops the first call after it', async () => {
  let clock = 0;
  const tools = { order: () => (clock += 40_000) };
  const run = await play([deadline({ name: 'quick', after: '1m' })], turns([1, 2, 3].map(order)), {
    tools,
    now: () => clock,
  });
  expect(run).toMatchObject({ ended: 'vetoed', ran: [1, 2], reason: 'the run is past its deadline of 1m' });
});

describe('approval', () => {
  const large = approval({ name: 'large', tool: 'order', when: (args) => args.quantity > 5 });
  const approver =
    (asked, ...edits) =>
    (request) => {
      asked.push(`${request.rule} ${request.args.quantity}`);
      return { approve: { by: 'lead', args: edits.shift() } };
    };

  test('nobody is asked about a call that a later hook vetoes', async () => {
    const asked = [];
    const { ran } = await play([large, limit(12)], turns([order(1), order(20), order(6)]), { answer: approver(asked) });
    expect({ asked, ran }).toEqual({ asked: ['large 6'], ran: [1, 6] });
  });

  test('an approval is for the arguments after replacement, and each rule needs its own', async () => {
    const asked = [];
    const plusOne = { name: 'plus_one', pre: ({ args }) => replace({ quantity: args.quantity + 1 }, { once: true }) };
    const hooks = [large, plusOne, approval({ name: 'all', tool: 'order' })];
    const { ran } = await play(hooks, turns(order(6)), { answer: approver(asked, undefined, { quantity: 9 }) });
    expect({ asked, ran }).toEqual({ asked: ['large 7', 'all 7', 'large 10', 'all 10'], ran: [10] });
  });
});

test('shadow records what a hook would do, and changes nothing', async () => {
  const hooks = [
    limit(1),
    limit(1, { name: 'shared', per: () => 'all', window: '1d' }),
    approval({ name: 'ask', tool: 'order', reason: 'why' }),
    { name: 'throws', pre: () => null.field, post: () => replace('other'), reply: async () => {} },
  ].map(shadow);
  const run = await play(hooks, turns(order(8)), { onVeto: 'stop' });
  expect(run).toMatchObject({ ended: 'no_tool_calls', ran: [8], vetoes: [], calls: [{ result: 'did 8' }] });
  expect(run.calls[0].hooks.map((hook) => hook.note)).toEqual([
    'shadow: would veto: 8 is over the budget: 0 of 1 used, 1 left',
    'shadow: not checked: would reserve 8 of 1 for all, and veto if less is left. Only a back-test can tell',
    'shadow: would ask: why',
    expect.stringContaining('shadow: would fail the run: it threw'),
    'shadow: would replace with other',
  ]);
});
