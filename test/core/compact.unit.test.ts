import * as lv from 'loop-veto';
import { SharedBudgets } from 'loop-veto/testing';
import { describe, expect, test } from 'vitest';
import { complaintAbout } from '../support/provider.js';
import { limit, look, order, statuses, turns } from '../support/shop.js';
import { play, shopWith } from '../support/simulated.js';

const LONG = 'x'.repeat(400);
const SUMMARY = { asked: 'Summarise', text: 'So far, so good.', usage: { input: 7, output: 3 } };
const ones = (count) => Array.from({ length: count }, () => order(1));

/** Each result is about 100 tokens, so the old turns are summarised after every few. */
const compacting = (hooks, replies, options = {}) =>
  play(hooks, [...replies, SUMMARY], {
    agent: { compact: { afterTokens: 500 }, maxTurns: 100 },
    tools: { order: ({ quantity }) => `${quantity} ${LONG}`, look: ({ quantity }) => `found ${quantity} ${LONG}` },
    ...options,
  });

describe('with compact', () => {
  test('a budget counts the same, and the transcript stays short and whole', async () => {
    const run = await compacting(limit(lv, { max: 60 }), turns(...ones(62)));
    expect(run.ran).toHaveLength(60);
    expect(statuses(run.calls).slice(-3)).toEqual(['done', 'vetoed', 'vetoed']);
    expect(run).toMatchObject({ ended: 'no_tool_calls', turns: 63, effects: { length: 60 } });
    expect(run.calls[0].result).toBe(`1 ${LONG}`);
    expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
    expect(run.transcript.length).toBeLessThan(16);
    expect(run.transcript.slice(0, 2).map(({ content }) => content)).toEqual(['Be brief.', 'Go on.']);
    const summary = run.transcript[2].content;
    expect(summary).toContain('"So far, so good."');
    expect(summary.match(/^- order \{"quantity":1\}$/gm)).toHaveLength(50);
    expect(summary).toMatch(/^- order: \d+$/m);
  });

  test('an unknown write is listed beside the summary, and is still never repeated', async () => {
    const tools = { order: ({ quantity }) => (quantity === 9 ? Promise.reject(new Error('lost')) : LONG) };
    const run = await compacting([], turns(order(9), ...ones(10), order(9)), { tools });
    expect(run.transcript[2].content).toContain(
      'may have happened. Do not repeat them; tell the user:\n- order {"quantity":9}',
    );
    expect(run.calls.at(-1).status).toBe('vetoed');
  });

  test.for([
    ['a result', (run) => run.calls[0].result],
    ['a copy of a call', (run) => ({ ...run.effects[0] })],
    ['a message', (run) => run.messages[0].text],
    ['a result, inside a catch', (run) => attempt(() => run.calls[0].result)],
  ])('a rule that reads %s that was summarised away vetoes the call', async ([, read]) => {
    const hook = { name: 'reads', pre: ({ args }, run) => void (args.quantity === 2 && read(run)) };
    const replies = [...turns(order(1), order(2)), ...turns(...ones(10), order(2))];
    const { calls } = await compacting([hook], replies, { followUps: ['More.'] });
    expect([calls[1].status, calls.at(-1).status]).toEqual(['done', 'vetoed']);
    expect(calls.at(-1).hooks[0].veto).toMatch(/could not be checked: .* has been summarised away/);
  });

  test('grounded skips what was summarised away, and still reads the latest message', async () => {
    const known = lv.grounded({ name: 'known', tool: 'order', value: (args) => args.quantity, from: ['user', 'look'] });
    const replies = [...turns(look(7)), ...turns(...ones(10), look(8), [order(80), order(70), order(5), order(1)])];
    const tools = {
      order: ({ quantity }) => `${quantity} ${LONG}`,
      look: ({ quantity }) => `found ${quantity}0 ${LONG}`,
    };
    const { calls } = await compacting([known], replies, { tools, prompt: 'Order 5.', followUps: ['Order 1.'] });
    expect(statuses(calls.slice(-4))).toEqual(['done', 'vetoed', 'vetoed', 'done']);
    expect(calls.at(-2).hooks[0].veto).toMatch(/^"5" is not in/);
  });

  test("a summary is no turn, and its tokens count in the run's usage and in a shared budget", async () => {
    const run = await compacting([], turns(...ones(6)));
    expect(run).toMatchObject({ turns: 7, usage: { input: 7, output: 3 } });
    const budget = lv.tokenBudget({ name: 'tokens', max: 5000, per: () => 'all', window: '1d' });
    const costly = { ...SUMMARY, usage: { input: 7000, output: 3000 } };
    const stopped = await compacting([budget], [...turns(...ones(6)), costly], { budgets: new SharedBudgets() });
    expect(stopped).toMatchObject({
      ended: 'vetoed',
      reason: expect.stringContaining('cost 10000 of a budget of 5000'),
    });
  });

  test('bad options are refused', () => {
    expect(() => shopWith([], { compact: { afterTokens: 0 } })).toThrow(/compact\.afterTokens/);
    expect(() => shopWith([], { compact: { afterTokens: 9, after: 1 } })).toThrow(/"after"/);
  });
});

function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}
