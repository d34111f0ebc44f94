import { approval, ask } from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { later } from 'loop-veto/worker';
import { expect, test } from 'vitest';
import { agentOf } from '../support/plain.js';
import { order, statuses, turns } from '../support/shop.js';

const twoInFinance = agentOf({
  hooks: (lv) => [lv.approval({ name: 'ask', tool: 'order', from: 'finance', count: 2 })],
});
const finance = (by) => ({ approve: { by, roles: ['finance'] } });
const play = (answer) => simulate(twoInFinance, { user: 'Uma', replies: turns(order(1)), answer });

test('simulate takes several people for one request, as a list or one after another', async () => {
  const inTurn = ({ approvedBy }) => finance(approvedBy ? 'Bo' : 'Ann');
  for (const answer of [() => [finance('Ann'), finance('Bo')], inTurn])
    expect((await play(answer)).calls).toMatchObject([{ status: 'done', approvedBy: ['Ann', 'Bo'] }]);
});

test('in simulate one person is not two, and the requester is refused', async () => {
  expect((await play(() => [finance('Ann'), finance('ann ')])).vetoes).toMatchObject([
    { reason: 'nobody approved it in time' },
  ]);
  await expect(play(() => finance('Uma'))).rejects.toMatchObject({ code: 'forbidden' });
});

test('hooks see who approved, the user and the tenant', async () => {
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    { name: 'sees', post: (_call, run) => lv.note(`${run.effects[0].approvedBy} for ${run.user} of ${run.tenant}`) },
  ];
  const options = { user: 'Uma', tenant: 'acme', replies: turns(order(1)), answer: () => finance('Ann') };
  expect((await simulate(agentOf({ hooks }), options)).calls[0].hooks.at(-1).note).toBe('Ann for Uma of acme');
});

test('simulate gives an outcome that comes later, or lets it run out', async () => {
  const complete = ({ args }) => [{ result: 'paid' }, { error: 'no' }][args.quantity];
  const options = { replies: turns([order(0), order(1), order(2)]), tools: { order: () => later() }, complete };
  expect(statuses((await simulate(agentOf({}), options)).calls)).toEqual(['done', 'failed', 'unknown']);
});

test('a summary keeps what a waiting call was judged on', async () => {
  const hooks = (lv) => [
    lv.grounded({ name: 'said', tool: 'order', value: (args) => args.quantity, from: 'user' }),
    lv.approval({ name: 'ask', tool: 'order' }),
  ];
  const agent = agentOf({ hooks, extra: (_lv, shop) => ({ ...shop, compact: { afterTokens: 300 } }) });
  const run = await simulate(agent, {
    prompt: 'Order 7.',
    followUps: [...Array(3).fill('x'.repeat(2000)), { approve: { by: 'Ann' } }],
    replies: [{ calls: [order(7)] }, ...Array(4).fill('Noted.'), { asked: 'Summarise', text: 'Nothing.' }],
  });
  expect([run.effects, JSON.stringify(run.transcript).includes('Order 7.')]).toEqual([[order(7)], false]);
});

test.for([
  { from: [] },
  { from: ['user', 'finance'] },
  { from: 'user', count: 2 },
  { count: 0 },
  { count: 1.5 },
  { from: ' ' },
])('an authority that cannot be met is refused: %j', (terms) => {
  expect(() => ask('Sure?', terms)).toThrow(/`(from|count)`/);
  expect(() => approval({ name: 'ask', tool: 'order', ...terms })).toThrow(/`(from|count)`/);
});
