import { stopLoops, veto } from 'loop-veto';
import { expect, test } from 'vitest';
import { look, order, pay, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const loops = (options) => stopLoops({ name: 'loops', ...options });
const times = (count, ...items) => Array(count).fill(items).flat();
function counting() {
  let count = 0;
  return () => ++count;
}

test('each message of the user begins the count of calls and of vetoes afresh', async () => {
  const no = { name: 'no', pre: ({ tool }) => (tool === 'order' ? veto('no') : undefined) };
  for (const call of [look(1), order(1)]) {
    const run = await play([loops(), no], times(7, ...turns(call)), { followUps: times(6, 'And now?') });
    expect(run).toMatchObject({ ended: 'no_tool_calls', turns: 14 });
  }
});

test.each([2, 3, 5])('a cycle of %i calls is stopped after three rounds', async (length) => {
  const cycle = [look(1), order(2), pay(3), look(1), look(4)].slice(0, length);
  const run = await play([loops()], turns(...times(4, ...cycle)), { maxTurns: 30 });
  expect([run.ended, run.ran.length]).toEqual(['vetoed', 3 * length]);
  expect(run.reason).toBe(`the same ${length} calls were already made 3 times in a row`);
});

test('a read whose result changes is progress, alone or in a cycle', async () => {
  for (const cycle of [[look(1)], [look(1), order(2)]]) {
    const run = await play([loops()], turns(...times(6, ...cycle)), { tools: { look: counting() } });
    expect(run.ended).toBe('no_tool_calls');
  }
});

test("a write's new receipt is no progress, nor is a result that the model may not read", async () => {
  const tools = { order: counting(), look: counting() };
  expect((await play([loops()], turns(...times(6, order(1))), { tools })).ran).toHaveLength(3);
  const withhold = { name: 'withhold', post: () => veto('private') };
  expect((await play([loops(), withhold], turns(...times(6, look(1))), { tools })).ran).toHaveLength(3);
});

test('with one repeat, a read may still follow a write', async () => {
  expect((await play([loops({ repeats: 1 })], turns(look(1), order(1), look(1), look(1)))).ran).toHaveLength(3);
});

test('a result that was summarised away is not read, and the others decide', () => {
  const hook = loops()({ look: { effect: 'read' } });
  const done = (result) => ({ ...look(1), status: 'done', withheld: false, result });
  const gone = Object.defineProperty({ ...done(null), summarised: true }, 'result', { get: expect.unreachable });
  const after = (...calls) => hook.pre(look(1), { exchange: { calls } })?.verdict;
  expect(after(gone, done(1), done(1))).toBe('veto');
  expect(after(gone, done(1), done(2))).toBeUndefined();
  expect(after(gone, gone, done(1))).toBeUndefined();
});
