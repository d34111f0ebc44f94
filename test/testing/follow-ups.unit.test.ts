// `simulate` with `followUps` is a conversation.
import { approval, budget, veto } from 'loop-veto';
import { describe, expect, test } from 'vitest';
import { order, statuses, turns } from '../support/shop.js';
import { play } from '../support/simulated.js';

const ask = approval({ name: 'ask', tool: 'order' });
const endings = ({ exchanges }) => exchanges.map(({ ended }) => ended);
const heard = ({ transcript }) => transcript.filter(({ role }) => role === 'user').map(({ content }) => content);

describe('a simulated conversation', () => {
  test('gives the result of each exchange, and is itself the result of the last', async () => {
    const run = await play([], [...turns(order(1)), 'Second.', 'Third.'], { followUps: ['Two.', { text: 'Three.' }] });
    expect(run.exchanges).toMatchObject([
      { ended: 'no_tool_calls', output: 'Done.', turns: 2, effects: [order(1)] },
      { ended: 'no_tool_calls', output: 'Second.', turns: 3 },
      { ended: 'no_tool_calls', output: 'Third.', turns: 4 },
    ]);
    expect(run).toMatchObject(run.exchanges[2]);
    expect(heard(run)).toEqual(['Go on.', 'Two.', 'Three.']);
  });

  test('goes on after its turn cap', async () => {
    const run = await play([], turns(order(1), order(2)), { maxTurns: 2, followUps: ['Well?'] });
    expect([endings(run), run.output, run.ran]).toEqual([['turns_exhausted', 'no_tool_calls'], 'Done.', [1, 2]]);
  });

  test('goes on after a vetoed message', async () => {
    const polite = { name: 'polite', prompt: ({ text }) => (text === 'Fool.' ? veto('rude') : undefined) };
    const run = await play([polite], ['Hello.', 'Fine.'], { followUps: ['Fool.', 'Sorry.'] });
    expect(endings(run)).toEqual(['no_tool_calls', 'vetoed', 'no_tool_calls']);
    expect([run.output, heard(run)]).toEqual(['Fine.', ['Go on.', 'Sorry.']]);
  });

  test("goes on after a model's error, and throws only that of its last exchange", async () => {
    // A script that has run out fails as a provider does. The last message is vetoed, so it needs no reply.
    const last = { name: 'last', prompt: ({ text }) => (text === 'Bye.' ? veto('over') : undefined) };
    const error = { name: 'RunError', type: 'ModelError' };
    const run = await play([last], ['Hello.'], { followUps: ['More.', 'Bye.'] });
    expect(run.exchanges).toMatchObject([{ output: 'Hello.' }, error, { ended: 'vetoed', reason: 'over' }]);
    await expect(play([last], ['Hello.'], { followUps: ['More.'] })).rejects.toMatchObject(error);
  });

  test('is closed by a hard stop', async () => {
    const limit = budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 5, onVeto: 'stop' });
    const run = await play([limit], turns(order(8)), { followUps: ['Hello?'] });
    expect([endings(run), heard(run), run.ran]).toEqual([['vetoed'], ['Go on.'], []]);
  });
});

describe('a follow-up', () => {
  test('with interrupt is heard, and gets no reply', async () => {
    const followUps = [{ text: 'Order.', interrupt: true }, 'Never mind.'];
    const run = await play([], ['Hello.', 'Fine.'], { followUps });
    expect(endings(run)).toEqual(['no_tool_calls', 'interrupted', 'no_tool_calls']);
    expect([run.output, heard(run)]).toEqual(['Fine.', ['Go on.', 'Order.', 'Never mind.']]);
  });

  test('that is interrupted last is the ending of the simulation', async () => {
    const run = await play([], ['Hello.', 'Fine.'], { followUps: [{ text: 'Order.', interrupt: true }] });
    expect([run.ended, endings(run)]).toEqual(['interrupted', ['no_tool_calls', 'interrupted']]);
  });

  test.each([
    [{ approve: { by: 'Ada' } }, 'done', [8]],
    [{ approve: { by: 'Ada', args: { quantity: 3 } } }, 'done', [3]],
    [{ deny: { by: 'Ada', reason: 'too many' } }, 'vetoed', []],
  ])('%j answers the call that waits', async (answer, status, ran) => {
    const run = await play([ask], turns(order(8)), { followUps: [answer] });
    expect([statuses(run.calls), run.ran, endings(run)]).toEqual([[status], ran, ['no_tool_calls']]);
  });

  test.each([
    [{ approve: { by: 'Ada' } }, [8], 'did 8'],
    [{ deny: { by: 'Ada', reason: 'too many' } }, [], 'too many'],
  ])('is taken up while a call waits, and the model is then told of %j', async (answer, ran, told) => {
    const run = await play([ask], [{ calls: [order(8)] }, 'Soon.', 'Settled.'], { followUps: ['Any news?', answer] });
    expect(run.exchanges.slice(0, 2)).toMatchObject([{ ended: 'waiting' }, { output: 'Soon.', effects: [] }]);
    expect([run.output, run.ran]).toEqual(['Settled.', ran]);
    expect(heard(run)).toEqual(['Go on.', 'Any news?', expect.stringContaining(told)]);
  });

  test('that answers when no call waits is refused', async () => {
    await expect(play([ask], ['Hello.'], { followUps: [{ approve: { by: 'Ada' } }] })).rejects.toThrow(
      'No call is waiting',
    );
  });
});
