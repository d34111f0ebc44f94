// Typed answers, and files beside a message.
import { note, redact, stopLoops, veto } from 'loop-veto';
import { ToolError } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { complaintAbout } from '../support/provider.js';
import { order, statuses } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const agent = { output: z.object({ total: z.int().min(0), remark: z.string().default('') }) };
const answer = (args) => ({ tool: 'final_answer', args });
const GOOD = { object: { total: 3 } };

describe('a typed answer', () => {
  test('is the result, and is no call to hooks or budgets', async () => {
    const counting = { name: 'count', pre: (_call, run) => note(`${run.calls.length}`) };
    const run = await play([counting], [GOOD, { calls: [order(1)] }, GOOD], { agent, followUps: ['More.'] });
    expect(run).toMatchObject({
      object: { total: 3, remark: '' },
      output: '{"total":3,"remark":""}',
      effects: [order(1)],
    });
    expect(run.calls.map(({ hooks }) => hooks.map((hook) => hook.note))).toEqual([[], ['0'], []]);
    expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
  });

  test.each([
    ['does not fit', { object: { total: -1 } }, /not valid: total/],
    ['has a field too many', { object: { total: 1, sum: 2 } }, /sum/],
    ['is prose', 'It is 3.', /calling the tool final_answer/],
    ['comes twice', { calls: [answer({ total: 1 }), answer({ total: 2 })] }, /only one answer/],
  ])('that %s goes back to the model with the reason', async (_how, first, reason) => {
    const run = await play([], [first, GOOD], { agent });
    expect(run).toMatchObject({ turns: 2, object: { total: 3 } });
    expect(run.transcript[3].content).toMatch(reason);
  });

  test('waits for the calls beside it, and stands only if they succeeded', async () => {
    const replies = [{ calls: [answer({ total: 1 }), order(1)] }, GOOD];
    expect(await play([], replies, { agent })).toMatchObject({ turns: 1, object: { total: 1 }, ran: [1] });
    const run = await play([], replies, { agent, tools: { order: () => Promise.reject(new ToolError('no')) } });
    expect([statuses(run.calls), run.object.total]).toEqual([['invalid', 'failed', 'done'], 3]);
  });

  test('is judged and masked by reply hooks', async () => {
    const modest = { name: 'modest', reply: ({ object }) => (object?.total > 5 ? veto('too much') : undefined) };
    const hooks = [modest, redact({ name: 'mask', pattern: /\b\d{4}\b/, covers: ['replies'] })];
    const replies = [{ object: { total: 9 } }, { object: { total: 1, remark: 'PIN\n1234' } }];
    expect(await play(hooks, replies, { agent })).toMatchObject({
      object: { total: 1, remark: 'PIN\n[redacted]' },
      vetoes: [{ by: 'modest', when: 'reply' }],
    });
  });

  test('is no call to stopLoops', async () => {
    const hooks = [stopLoops({ name: 'loops', vetoes: 1 }), { name: 'no', pre: () => veto('no') }];
    expect((await play(hooks, [{ calls: [order(1)] }, GOOD], { agent })).object.total).toBe(3);
  });

  test('that a hook breaks is never delivered, and the turn cap then gives a null object', async () => {
    const hooks = [redact({ name: 'mask', pattern: /\d/, covers: ['replies'] })];
    expect(await play(hooks, [GOOD], { agent, maxTurns: 1 })).toMatchObject({ ended: 'turns_exhausted', object: null });
  });

  test('needs an object for its schema, and is absent from other agents', async () => {
    expect(() => shopWith([], { output: z.string() })).toThrow(/z\.object/);
    expect(await play([], ['Done.'])).not.toHaveProperty('object');
  });
});
