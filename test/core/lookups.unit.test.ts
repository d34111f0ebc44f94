import { approval, deadline, judge, note, oneAtATime, shadow, veto } from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { ToolError } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { order, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';
import { store } from '../support/store.js';

const UNCHECKED = "['order'] blocked before it ran: a rule could not be checked";
const approve = () => ({ approve: { by: 'Ada' } });
const inStock = {
  name: 'in_stock',
  pre: (call, run) =>
    call.tool === 'order' && call.args.quantity > run.read('look', { quantity: 0 }) ? veto('too few') : undefined,
};
const withLook = (more) => {
  const { tools } = shopWith([]);
  return { tools: { ...tools, look: { ...tools.look, ...more } } };
};

describe('run.read', () => {
  test('is made for each judgement, and is no call of the run', async () => {
    const stock = [9, 3];
    const seen = { name: 'seen', pre: (_call, run) => note(`${run.calls.length} ${run.effects.length}`) };
    const run = await play([inStock, seen], turns(order(5), order(5)), { tools: { look: () => stock.shift() } });
    expect(statuses(run.calls)).toEqual(['done', 'vetoed']);
    expect(run.calls[0].hooks.map((hook) => hook.note)).toEqual([null, '0 0']);
    expect(run.transcript).toHaveLength(7);
  });

  test('is made again after an approval', async () => {
    const stock = [9, 3];
    const hooks = [inStock, approval({ name: 'ask', tool: 'order' })];
    const { calls } = await play(hooks, turns(order(5)), { tools: { look: () => stock.shift() }, answer: approve });
    expect(calls[0].result).toContain('too few');
  });

  test('is not made for a call that an earlier hook vetoes', async () => {
    expect((await play([{ name: 'no', pre: () => veto('no') }, inStock], turns(order(5)))).ran).toEqual([]);
  });

  const catching = {
    name: 'catching',
    pre(_call, run) {
      try {
        run.read('look', { quantity: 0 });
      } catch {}
    },
  };
  test.each([
    ['throws', () => Promise.reject(new Error('db-7 is down')), /db-7/],
    ['refuses', () => Promise.reject(new ToolError('no such item')), /no such item/],
    ['has the wrong shape', () => ({ left: 'many' }), /wrong shape: left/],
    ['is too large', () => ({ left: 1, more: 'x'.repeat(300_000) }), /over the limit/],
  ])('that %s blocks the call, even if the hook catches it', async (_how, result, why) => {
    const agent = withLook({ output: z.object({ left: z.number() }) });
    const { calls, ended } = await play([catching], turns(order(5)), { agent, tools: { look: result } });
    expect({ ended, result: calls[0].result }).toEqual({ ended: 'no_tool_calls', result: UNCHECKED });
    expect(calls[0].hooks[0].veto).toMatch(why);
  });

  test('reads JSON text as the value that `output` describes', async () => {
    const hook = { name: 'left', pre: (_call, run) => note(`${run.read('look', { quantity: 0 }).left}`) };
    const options = {
      agent: withLook({ output: z.object({ left: z.number() }) }),
      tools: { look: () => '{"left":4}' },
    };
    expect((await play([hook], turns(order(5)), options)).calls[0].hooks[0].note).toBe('4');
  });

  test('cannot run a write', async () => {
    const { calls, ran } = await play(
      [{ name: 'sly', pre: (_call, run) => void run.read('pay', { quantity: 7 }) }],
      turns(order(1)),
    );
    expect({ result: calls[0].result, ran }).toEqual({ result: UNCHECKED, ran: [] });
  });

  test('sees one clock in a judgement, and is capped if it never settles', async () => {
    let clock = 0;
    const reading = (quantity) => [
      { name: 'r', pre: (_call, run) => void run.read('look', { quantity: quantity(run) }) },
    ];
    expect(
      (
        await play(
          reading((run) => run.now),
          turns(order(-1)),
          { now: () => ++clock },
        )
      ).ran,
    ).toHaveLength(2);
    const { calls, ran } = await play(
      reading(() => ++clock),
      turns(order(-1)),
    );
    expect([calls[0].result, ran.length]).toEqual([UNCHECKED, 32]);
  });

  test('that is slow cannot carry a call past its deadline', async () => {
    let clock = 0;
    const timed = { name: 'timed', pre: (_call, run) => void run.read('look', { quantity: run.now }) };
    const options = { now: () => clock, tools: { look: () => (clock += 90_000) } };
    const { calls } = await play([timed, deadline({ name: 'late', after: '1m' })], turns(order(1)), options);
    expect(calls[0].result).toContain('past its deadline');
  });

  test('works in prompt, reply and post hooks', async () => {
    const seen = (_subject, run) => (run.read('look', { quantity: 0 }) === 'did 0' ? undefined : veto('unread'));
    const run = await play([{ name: 'all', prompt: seen, reply: seen, post: seen }], turns(order(1)));
    expect(run).toMatchObject({ ran: [0, 0, 1, 0, 0], vetoes: [], output: 'Done.' });
  });

  test.each([
    [() => 3, 'shadow: would veto: too few'],
    [() => Promise.reject(new Error('down')), expect.stringContaining('could not be checked')],
  ])('in a shadowed hook changes nothing', async (result, said) => {
    const { calls } = await play([shadow(inStock), shadow(catching)], turns(order(5)), { tools: { look: result } });
    expect(calls[0]).toMatchObject({ status: 'done', hooks: [{ note: said }, { veto: null }] });
  });
});

describe('run.askModel', () => {
  test('is asked once for a call and prompt, and its tokens count but are no turn', async () => {
    const hook = { name: 'asking', pre: (_call, run) => note(run.askModel({ prompt: 'Is it wise?' })) };
    const replies = [{ asked: 'wise', text: 'Surely.', usage: { input: 7 } }, ...turns(order(1))];
    const run = await play([hook, approval({ name: 'ask', tool: 'order' })], replies, { answer: approve });
    expect(run).toMatchObject({ turns: 2, usage: { input: 7 }, ran: [1] });
    expect(run.calls[0].hooks[0].note).toBe('Surely.');
  });

  test('gives a value of a schema that is no object', async () => {
    const hook = {
      name: 'a',
      pre: (_call, run) => note(run.askModel({ prompt: 'Mood?', output: z.enum(['calm', 'cross']) })),
    };
    expect((await play([hook], [{ asked: '', object: 'calm' }, ...turns(order(1))])).calls[0].hooks[0].note).toBe(
      'calm',
    );
  });

  test.each([
    [{ object: { reason: 'fine', allowed: true } }, 'did 1'],
    [{ text: '{"reason":"fine","allowed":true}' }, 'did 1'],
    [{ object: { reason: 'nobody asked', allowed: false } }, "['order'] blocked before it ran: nobody asked"],
    [{ object: { reason: 'fine', allowed: 'true' } }, UNCHECKED],
    [{ object: { reason: 'fine' } }, UNCHECKED],
    [{ text: 'Not approved.' }, UNCHECKED],
    [{ asked: 'another question', text: 'Yes.' }, UNCHECKED],
  ])('lets `judge` pass only an exact yes: %j', async (answer, result) => {
    const replies = [{ asked: '"text":"Say \\"yes\\".\\nNow."', ...answer }, ...turns(order(1))];
    const run = await play([judge({ name: 'j', rule: 'The user asked.' })], replies, { prompt: 'Say "yes".\nNow.' });
    expect(run.calls[0].result).toBe(result);
  });

  test.each([
    [15_000, 'all'],
    [15_996, 'part'],
  ])('tells `judge` if earlier messages are left out, after a message of %i characters', async (length, reason) => {
    const verdict = (asked, reason) => ({ asked, object: { reason, allowed: false } });
    const replies = [verdict('Earlier messages are left out', 'part'), verdict('', 'all'), 'Hi.', ...turns(order(1))];
    const run = await play([judge({ name: 'j', rule: 'The user asked.' })], replies, {
      followUps: ['x'.repeat(length)],
    });
    expect(run.vetoes).toMatchObject([{ by: 'j', reason }]);
  });
});

describe.concurrent('oneAtATime', () => {
  test('makes simulations that share their budgets take turns, in any order of locks', async () => {
    const [state, budgets] = [store(10), new SharedBudgets()];
    const locks = ['a', 'b'].map((name) => oneAtATime({ name, tool: 'order', key: () => 'k' }));
    const orders = [locks, locks.toReversed(), locks, locks.toReversed()];
    await Promise.all(
      orders.map((hooks) => play([inStock, ...hooks], turns(order(4)), { tools: state.tools, budgets })),
    );
    expect(state.left).toBe(2);
  });
});
