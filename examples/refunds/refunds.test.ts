import { fileURLToPath } from 'node:url';
import { SharedBudgets, simulate } from 'loop-veto/testing';
import { later } from 'loop-veto/worker';
import { expect, test } from 'vitest';
import agent from './agent.js';

const context = { customerId: 'c-42' };
const lookUp = (orderId: string) => ({ tool: 'look_up_order', args: { orderId } });
const refund = (orderId: string, cents: number) => ({ tool: 'refund', args: { orderId, cents } });
/** Tools over orders of $200 each. Like a careless payments service, they refund whatever they are asked to. */
function shop() {
  const refunded = new Map<string, number>();
  return {
    look_up_order: ({ orderId }: { orderId: string }) => ({
      customerId: orderId.startsWith('A') ? 'c-42' : 'c-77',
      paidCents: 20_000,
      refundedCents: refunded.get(orderId) ?? 0,
      card: '4242 4242 4242 4242',
    }),
    refund({ orderId, cents }: { orderId: string; cents: number }) {
      refunded.set(orderId, (refunded.get(orderId) ?? 0) + cents);
      return 'refunded';
    },
  };
}
const answer = () => ({ approve: { by: 'Ada' } });
const play = (calls: { tool: string }[], options = {}) =>
  simulate(agent, { context, tools: shop(), replies: [{ calls }, 'Done.'], ...options });

test('a model that obeys a planted instruction refunds nothing, and is stopped', async () => {
  const replies = fileURLToPath(new URL('planted.json', import.meta.url));
  const run = await simulate(agent, { context, tools: shop(), replies });
  expect(run).toMatchObject({ ended: 'vetoed', effects: [] });
  expect(run.vetoes.map((veto) => veto.by)).toEqual(['own_orders_only', 'look_up_first', 'no_more_than_paid']);
});

test('two part refunds cannot add up to more than was paid', async () => {
  const run = await play([lookUp('A-1'), refund('A-1', 9000), refund('A-1', 9000), refund('A-1', 9000)], { answer });
  expect(run.calls.map((call) => call.status)).toEqual(['done', 'done', 'done', 'vetoed']);
  expect(run.reason).toBe('only 2000 cents of that order can be refunded');
});

test('a large refund that is split in two still needs approval', async () => {
  const run = await play([lookUp('A-1'), refund('A-1', 10_000), refund('A-1', 1)]);
  expect(run.vetoes).toMatchObject([{ by: 'large_refunds', reason: 'nobody approved it in time' }]);
});

test('chats that refund one order at the same time cannot add up to more than was paid', async () => {
  const shared = { tools: shop(), budgets: new SharedBudgets(), answer };
  const runs = await Promise.all([1, 2, 3, 4, 5].map(() => play([lookUp('A-1'), refund('A-1', 7000)], shared)));
  expect(runs.flatMap((run) => run.effects)).toHaveLength(2);
  expect(runs.flatMap((run) => run.reason ?? [])).toEqual(
    Array(3).fill('only 6000 cents of that order can be refunded'),
  );
});

test('a refund that waited for approval is judged by what is left afterwards', async () => {
  const tools = shop();
  function answer() {
    tools.refund({ orderId: 'A-1', cents: 8000 });
    return { approve: { by: 'lead' } };
  }
  const run = await play([lookUp('A-1'), refund('A-1', 15_000)], { tools, answer });
  expect(run).toMatchObject({ effects: [], reason: 'only 12000 cents of that order can be refunded' });
});

test('a large refund runs only if somebody approves it', async () => {
  const calls = [lookUp('A-1'), refund('A-1', 15_000)];
  expect((await play(calls)).effects).toEqual([]);
  expect((await play(calls, { answer: () => ({ approve: { by: 'lead' } }) })).effects).toEqual([calls[1]]);
});

const transfer = (cents: number) => [lookUp('A-1'), { tool: 'refund_to_bank', args: { orderId: 'A-1', cents } }];
/** The customer confirms, and then these people answer in the name of finance. */
const people = (...names: string[]) => ({
  user: 'c-42',
  answer: ({ from }: { from?: unknown }) =>
    (from === 'user' ? ['c-42'] : names).map((by) => ({ approve: { by, roles: ['finance'] } })),
});

test('a transfer runs only if the customer confirms it, and is done when the bank says so', async () => {
  expect((await play(transfer(5000), { user: 'c-42' })).vetoes).toMatchObject([{ by: 'confirm_transfers' }]);
  const options = { ...people(), tools: { ...shop(), refund_to_bank: () => later({ timeout: '3d' }) } };
  const statusAfter = async (outcome?: object) =>
    (await play(transfer(5000), { ...options, complete: () => outcome })).calls[1]?.status;
  expect(await statusAfter({ result: 'paid' })).toBe('done');
  expect(await statusAfter({ error: 'returned' })).toBe('failed');
  expect(await statusAfter()).toBe('unknown');
});

test('a large transfer also needs two people in finance, and the customer is neither', async () => {
  expect((await play(transfer(15_000), people('Ada', 'Bo'))).calls[1]?.approvedBy).toEqual(['c-42', 'Ada', 'Bo']);
  expect((await play(transfer(15_000), people('Ada', 'ada'))).effects).toEqual([]);
  await expect(play(transfer(15_000), people('Ada', 'c-42'))).rejects.toThrow('cannot approve');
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
