// Rules that see what was said, and agents that follow their context.
import { note, shadow, tokenBudget, veto } from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { describe, expect } from 'vitest';
import { test } from '../support/lab.js';
import { order } from '../support/shop.js';
import { play } from '../support/simulated.js';

describe('a prompt hook', () => {
  test('shows in the trace, and judges each follow-up', async ({ lab }) => {
    const hooks = (lv) => [lv.redact({ name: 'mask', pattern: /\d+/, covers: ['prompts'] })];
    await lab.worker({ hooks, replies: ['One.', 'Two.'], options: { maxCachedWorkflows: 0 } });
    const { id } = await lab.start({ idle: '1h' });
    await lab.client.send(id, 'PIN 1234');
    const trace = await lab.client.trace(id);
    expect([trace.messages[3].content, trace.turns[1].said]).toEqual(Array(2).fill('PIN [redacted]'));
    expect(trace.prompts[1]).toMatchObject({ turn: 2, text: 'PIN 1234', hooks: [{ verdict: 'replace' }] });
  });
});

describe('a shared token budget', () => {
  const shared = tokenBudget({ name: 'tokens', max: 1000, per: () => 'all', window: '1d' });
  const costing = (output) => [{ calls: [order(1)], usage: { output } }, 'Done.'];

  test('books the reply that passes it, and then stops a run before it asks the model', async () => {
    const budgets = new SharedBudgets();
    const run = () => play([shared], costing(600), { budgets });
    expect(await run()).toMatchObject({ ended: 'no_tool_calls', ran: [1] });
    expect(await run()).toMatchObject({
      ended: 'vetoed',
      turns: 1,
      ran: [],
      reason: expect.stringContaining('1200 of'),
    });
    expect(await run()).toMatchObject({ ended: 'vetoed', turns: 0, vetoes: [{ by: 'tokens' }] });
  });

  test("books a reply that an earlier hook vetoes, and a rule's question", async () => {
    const budgets = new SharedBudgets();
    const first = { name: 'first', reply: (_reply, run) => veto(run.askModel({ prompt: 'Why?' }), { onVeto: 'stop' }) };
    await play([first, shared], [{ asked: '', text: 'No.', usage: { output: 400 } }, ...costing(600)], { budgets });
    expect(await play([shared], costing(1), { budgets })).toMatchObject({ ended: 'vetoed', turns: 0 });
  });

  test("that is spent pays for no rule's question", async () => {
    const budgets = new SharedBudgets();
    await play([shared], costing(5000), { budgets });
    const asking = { name: 'asking', prompt: (_prompt, run) => note(run.askModel({ prompt: 'Fine?' })) };
    const run = await play([asking, shared], [{ asked: '', text: 'Yes.', usage: { input: 9 } }, 'Done.'], { budgets });
    expect(run).toMatchObject({ ended: 'vetoed', usage: { input: 0 } });
  });

  test('in shadow books nothing', async () => {
    const budgets = new SharedBudgets();
    expect((await play([shadow(shared)], costing(5000), { budgets })).ran).toEqual([1]);
    expect(budgets.size).toBe(0);
  });

  test('is shared through a ledger', async ({ lab }) => {
    const hooks = (lv, { key }) => [lv.tokenBudget({ name: 'tokens', max: 1000, per: () => key, window: '1d' })];
    const { result } = await lab.run({ hooks, params: { key: lab.name }, replies: costing(1500) });
    expect(result).toMatchObject({ ended: 'vetoed', turns: 1, effects: [] });
    expect(await (await lab.start()).result()).toMatchObject({ ended: 'vetoed', turns: 0 });
  });
});
