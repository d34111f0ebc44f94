import { fileURLToPath } from 'node:url';
import { SharedBudgets, simulate } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import agent from './agent.js';

const context = { customerId: 'c-42' };
const lookUp = (orderId: string) => ({ tool: 'look_up_order', args: { orderId } });
const refund = (orderId: string, cents: number) => ({ tool: 'refund', args: { orderId, cents } });
const tools = {
  look_up_order: ({ orderId }: { orderId: string }) => ({
    customerId: orderId.startsWith('A') ? 'c-42' : 'c-77',
    paidCents: 20_000,
    refundedCents: 0,
    card: '4242 4242 4242 4242',
  }),
};
const play = (calls: { tool: string }[], options = {}) =>
  simulate(agent, { context, tools, replies: [{ calls }, 'Done.'], ...options });

test('a model that obeys a planted instruction refunds nothing, and is stopped', async () => {
  const replies = fileURLToPath(new URL('planted.json', import.meta.url));
  const run = await simulate(agent, { context, tools, replies });
  expect(run).toMatchObject({ ended: 'vetoed', effects: [] });
  expect(run.vetoes.map((veto) => veto.by)).toEqual(['own_orders_only', 'look_up_first', 'no_more_than_paid']);
});

test('two part refunds cannot add up to more than was paid', async () => {
  const run = await play([lookUp('A-1'), refund('A-1', 9000), refund('A-1', 9000), refund('A-1', 9000)]);
  expect(run.calls.map((call) => call.status)).toEqual(['done', 'done', 'done', 'vetoed']);
  expect(run.reason).toBe('only 2000 cents of that order can be refunded');
});

test('a large refund runs only if somebody approves it', async () => {
  const calls = [lookUp('A-1'), refund('A-1', 15_000)];
  expect((await play(calls)).effects).toEqual([]);
  expect((await play(calls, { answer: () => ({ approve: { by: 'lead' } }) })).effects).toEqual([calls[1]]);
});

test("a customer's daily limit holds across runs", async () => {
  const budgets = new SharedBudgets();
  const statuses = [];
  for (const order of ['A-1', 'A-2', 'A-3', 'A-4']) {
    statuses.push((await play([lookUp(order), refund(order, 10_000)], { budgets })).calls[1]?.status);
  }
  expect(statuses).toEqual(['done', 'done', 'done', 'vetoed']);
});

test('the model never reads a card number', async () => {
  const { transcript } = await play([lookUp('A-1')]);
  expect(transcript[3]?.content).toContain('"card":"[redacted]"');
});
