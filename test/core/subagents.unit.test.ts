import * as lv from 'loop-veto';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { complaintAbout } from '../support/provider.js';
import { look, order, pay, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const BUYER = { description: 'Buys things.', instructions: 'Buy.', tools: ['order', 'look'] };
const buy = (task = 'Buy some.') => ({ tool: 'buyer', args: { task } });
const calls = (...list) => ({ calls: list });
const delegating = (hooks, replies, { buyer, agent, ...options } = {}) =>
  play(hooks, replies, { agent: { subagents: { buyer: { ...BUYER, ...buyer } }, ...agent }, ...options });

describe('a sub-agent', () => {
  test("spends from the run's plain sum, in which its delegation does not stand", async () => {
    const seen = [];
    const sum = {
      name: 'sum',
      pre(call, run) {
        seen.push(call.tool, ...run.calls.map(({ tool }) => tool));
        const used = run.effects.reduce((total, { args }) => total + args.quantity, 0);
        return used + call.args.quantity > 12 ? lv.veto('over') : undefined;
      },
      post: ({ tool }) => void seen.push(tool),
    };
    const replies = [calls(order(5), buy(), order(3), order(2)), calls(order(5), order(5)), 'Bought 5.', 'Done.'];
    const run = await delegating([sum], replies);
    expect(run.ran).toEqual([5, 5, 2]);
    expect(new Set(seen)).toEqual(new Set(['order']));
    expect(run).toMatchObject({ output: 'Done.', turns: 4, effects: [order(5), order(2), order(5)] });
    expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
    expect(run.transcript.flatMap(({ role, content }) => (role === 'tool' ? content : []))).toEqual([
      ...['did 5', 'Bought 5.'],
      ...[expect.stringContaining('blocked'), 'did 2'],
    ]);
  });

  test('adds nothing to run.messages, so its task grounds no value', async () => {
    const known = lv.grounded({ name: 'known', tool: 'order', value: (args) => args.quantity, from: 'user' });
    const said = [];
    const hears = { name: 'hears', reply: (_reply, run) => void said.push(...run.messages.map(({ text }) => text)) };
    const replies = [calls(buy('Order 7.')), calls(order(7), order(3)), 'Bought.', 'Done.'];
    expect((await delegating([known, hears], replies, { prompt: 'Order 3.' })).ran).toEqual([3]);
    expect(new Set(said)).toEqual(new Set(['Order 3.']));
  });

  test('has its own tools only: no other, no sub-agent and no typed answer', async () => {
    const stray = calls(pay(1), buy(), { tool: 'final_answer', args: { ok: true } });
    const agent = { output: z.object({ ok: z.boolean() }) };
    const run = await delegating([], [calls(buy()), stray, 'Could not.', { object: { ok: false } }], { agent });
    expect(statuses(run.calls)).toEqual(['done', 'invalid', 'invalid', 'invalid', 'done']);
    expect(run.calls[1].result).toMatch(/no such tool. The tools are: order, look$/);
    expect(run).toMatchObject({ object: { ok: false }, ran: [] });
  });

  test('whose call did not succeed turns away a typed answer that was written beside its task', async () => {
    const agent = { output: z.object({ ok: z.boolean() }) };
    const hasty = calls(buy(), { tool: 'final_answer', args: { ok: true } });
    const replies = [hasty, calls(order(1)), 'I tried.', { object: { ok: false } }];
    const none = lv.maxCalls({ name: 'none', max: 0 });
    expect(await delegating([none], replies, { agent })).toMatchObject({ object: { ok: false }, ran: [] });
    expect(await delegating([], replies, { agent })).toMatchObject({ object: { ok: true }, ran: [1] });
  });

  test.for([
    ['with compact, only the latest stay', { compact: { afterTokens: 1e6 } }, 'kept,gone,kept,kept'],
    ['without it, all stay', {}, 'kept,kept,kept,kept'],
  ])('leaves the results of its tasks to the hooks: %s', async ([, agent, expected]) => {
    const sees = {
      name: 'sees',
      pre: (_, run) => lv.note(`${run.calls.map((c) => (c.summarised ? 'gone' : 'kept'))}`),
    };
    const task = turns(buy(), look(1));
    const replies = [calls(look(1)), ...task, ...task, ...task, ...turns(order(1))];
    const run = await delegating([sees], replies, { agent, tools: { look: () => 'x'.repeat(200_000) } });
    expect(run.calls.at(-1).hooks[0].note).toBe(expected);
    expect(run.calls[2].result).toHaveLength(200_000);
  });

  test('is not started if a reply hook vetoes its task, or the task is empty', async () => {
    const hook = { name: 'no', reply: ({ calls }) => (calls[0]?.args.task === 'Steal.' ? lv.veto('no') : undefined) };
    const run = await delegating([hook], turns(buy('Steal.'), buy(' ')));
    expect(statuses(run.calls)).toEqual(['vetoed', 'invalid']);
    expect(run.output).toBe('Done.');
  });

  test('answers through the reply hooks', async () => {
    const hooks = [
      lv.redact({ name: 'mask', pattern: /\d{4}/, covers: ['replies'] }),
      { name: 'polite', reply: ({ text }) => (text === 'Fool.' ? lv.veto('rude') : undefined) },
    ];
    const run = await delegating(hooks, [calls(buy()), 'Fool.', 'Card 1234.', 'Done.']);
    expect(run.calls[0].result).toBe('Card [redacted].');
  });

  test('that hits its own cap says so, with what it did and what it may have done', async () => {
    const tools = { order: ({ quantity }) => (quantity === 2 ? Promise.reject(new Error('lost')) : 'ok') };
    const run = await delegating([], turns(buy(), order(1), [order(2), look(3)]), { buyer: { maxTurns: 2 }, tools });
    expect(run).toMatchObject({ output: 'Done.', effects: [order(1)], unknown: [order(2)] });
    expect(run.calls[0].status).toBe('failed');
    expect(run.calls[0].result.split('\n')).toEqual([
      "['buyer'] did not finish: it ended turns_exhausted (no answer within 2 turns).",
      ...[expect.stringContaining('carried out'), '- order {"quantity":1}'],
      ...[expect.stringContaining('may have happened'), '- order {"quantity":2}'],
    ]);
  });

  test.for([
    ["the run's turn cap", [], { maxTurns: 3 }, 'turns_exhausted'],
    ['a hard stop', [lv.maxCalls({ name: 'one', max: 1, onVeto: 'stop' })], {}, 'vetoed'],
  ])('ends with its run at %s', async ([, hooks, options, ended]) => {
    const run = await delegating(hooks, turns([buy(), order(9)], order(1), order(2), order(3)), options);
    expect(run.ended).toBe(ended);
    expect(statuses(run.calls).slice(0, 2)).toEqual(['failed', 'skipped']);
    expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
  });

  test("compacts its own transcript, and leaves the main agent's alone", async () => {
    const reads = { name: 'reads', pre: (_call, run) => lv.note(`${run.calls[0]?.result} ${run.messages[0].text}`) };
    const many = Array.from({ length: 8 }, () => order(1));
    const replies = [
      ...turns(look(5), buy(), ...many),
      'All done.',
      { asked: 'Summarise', text: 'Busy.', usage: { input: 1 } },
    ];
    const options = { agent: { compact: { afterTokens: 500 } }, tools: { order: () => 'x'.repeat(400) } };
    const run = await delegating([reads], replies, options);
    expect(run.usage.input).toBe(2);
    expect(run.calls.at(-1).hooks[0].note).toBe('did 5 Go on.');
    expect(run).toMatchObject({ output: 'All done.', messages: 7 });
  });

  test.for([
    [{ order: BUYER }, /has the name of a tool/],
    [{ 'a b': BUYER }, /The name of sub-agent "a b"/],
    [{ buyer: { ...BUYER, tools: ['ordre'] } }, /names "ordre", which is none of the agent's tools/],
    [{ buyer: { ...BUYER, hooks: [] } }, /"hooks"/],
  ])('that is badly defined is refused: %j', ([subagents, problem]) => {
    expect(() => shopWith([], { subagents })).toThrow(problem);
  });
});
