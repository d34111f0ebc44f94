// A run that `start` begins with `idle` is the same kind of conversation as one that `chat` begins.
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { executionsOf } from '../support/long-runs.js';
import { asks, complaintAbout, providerOf, says } from '../support/provider.js';
import { askFirst, callsOf, look, order, statuses, turns } from '../support/shop.js';

const IDLE = { idle: '1h' };

describe.concurrent('a run with idle', () => {
  test("goes on after a provider's error", async ({ lab }) => {
    const provider = await providerOf({ status: 401, body: { error: { message: 'bad key' } } }, says('Better.'));
    await lab.worker({ model: liveModel({ ...provider, model: 'm' }) });
    const { id, answer } = await lab.start(IDLE);
    await expect(answer()).rejects.toMatchObject({ name: 'RunError', type: 'ModelError' });
    expect(await lab.client.send(id, 'Again.')).toMatchObject({ ended: 'no_tool_calls', output: 'Better.' });
  });

  test('goes on after its turn cap', async ({ lab }) => {
    await lab.worker({ replies: turns(order(1), order(2)) });
    const { id, answer } = await lab.start({ ...IDLE, maxTurns: 2 });
    expect(await answer()).toMatchObject({ ended: 'turns_exhausted', output: null, turns: 2 });
    expect(await lab.client.send(id, 'Well?')).toMatchObject({ output: 'Done.', effects: [order(1), order(2)] });
  });

  test('goes on after a vetoed message, which the model never reads', async ({ lab }) => {
    const hooks = (lv) => [{ name: 'polite', prompt: ({ text }) => (text === 'Fool.' ? lv.veto('rude') : undefined) }];
    const provider = await providerOf(says('Hello.'));
    await lab.worker({ hooks, model: liveModel({ ...provider, model: 'm' }) });
    const { id, answer } = await lab.start({ ...IDLE, prompt: 'Fool.' });
    expect(await answer()).toMatchObject({ ended: 'vetoed', reason: 'rude', turns: 0 });
    expect(await lab.client.send(id, 'Sorry.')).toMatchObject({ output: 'Hello.', turns: 1 });
    expect(provider.requests[0].body.messages.map(({ content }) => content)).toEqual(['Be brief.', 'Sorry.']);
  });

  test('takes up a message while a call waits for approval', async ({ lab }) => {
    await lab.worker({ hooks: askFirst, replies: [{ calls: [order(8)] }, 'Soon.', 'It is ordered.'] });
    const { id, answer } = await lab.start(IDLE);
    const { request } = await lab.event(id, 'approval');
    expect(await lab.client.send(id, 'Any news?')).toMatchObject({ output: 'Soon.', effects: [] });
    expect(await answer()).toMatchObject({ ended: 'waiting', output: null });

    await lab.client.approve(request.id, { by: 'Ada' });
    expect((await lab.event(id, 'answer', 2)).result).toMatchObject({ output: 'It is ordered.', effects: [order(8)] });
    expect(lab.quantities).toEqual([8]);
  });

  test('can be interrupted, and then takes the next message', async ({ lab }) => {
    const landing = gate();
    await lab.worker({ tools: { order: () => landing }, replies: turns([order(1), order(2)]) });
    const { id, answer } = await lab.start(IDLE);
    await until(() => lab.ran.length > 0);
    await lab.client.interrupt(id);
    landing.open('landed');
    expect(await answer()).toMatchObject({ ended: 'interrupted', effects: [order(1)] });
    expect((await lab.client.send(id, 'Well?')).output).toBe('Done.');
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['done', 'skipped']);
  });

  test('can be joined by chat, which does not repeat a message', async ({ lab }) => {
    await lab.worker({ replies: ['Hello.', ...turns(order(1))] });
    const { id } = await lab.start(IDLE);
    const say = () => lab.client.chat(lab.name, { id, message: 'Order.', messageId: 'a' });
    const first = await say();
    expect(first).toMatchObject({ id, output: 'Done.', turns: 3 });
    expect([await say(), lab.quantities]).toEqual([first, [1]]);
  });
});

test.concurrent.for([
  ['rolls over by default', IDLE, 2],
  ['does not roll over if it is told not to', { ...IDLE, rollover: false }, 1],
])('a run with idle and a long history %s', async ([, options, executions], { lab }) => {
  // Its history passes the 8 MB at which a run rolls over, and what the model reads stays short.
  const hooks = (lv) => [{ name: 'short', post: () => lv.replace('short') }];
  await lab.worker({ hooks, tools: { look: () => 'x'.repeat(900_000) }, replies: turns(Array(10).fill(look(1))) });
  const { id, answer } = await lab.start(options);
  expect((await answer()).output).toBe('Done.');
  expect(await executionsOf(lab, id)).toHaveLength(executions);
});

describe.concurrent('when an unknown write is resolved', () => {
  async function resolving(lab, happened) {
    const provider = await providerOf(asks(order(8)), says('I am not sure.'), asks(order(8)), says('Done.'));
    const tools = { order: () => lab.ran.length > 1 || Promise.reject(new Error('lost')) };
    await lab.worker({ tools, model: liveModel({ ...provider, model: 'm' }) });
    const { id, answer } = await lab.start(IDLE);
    await answer();
    const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
    await lab.client.resolve(write.id, { happened, by: 'Ada' });
    await lab.client.send(id, 'Try again.');
    const { body } = provider.requests.at(-1);
    expect(complaintAbout(body)).toBeUndefined();
    const heard = ({ messages }) => messages.filter(({ role }) => role === 'user').map(({ content }) => content);
    expect(heard(body)).toEqual(heard(provider.requests[2].body));
    return heard(body);
  }

  test('as not happened, the model is told in a notice and may make it again', async ({ lab }) => {
    expect(await resolving(lab, false)).toEqual([
      'Go.',
      'Try again.',
      expect.stringMatching(/^This is a notice from the system.*order \{"quantity":8\} was unknown.*did not happen\.$/),
    ]);
    expect(lab.quantities).toEqual([8, 8]);
  });

  test('as happened, the model is told, and is still refused the same call', async ({ lab }) => {
    expect(await resolving(lab, true)).toEqual(['Go.', 'Try again.', expect.stringMatching(/it did happen\.$/)]);
    expect(lab.quantities).toEqual([8]);
  });
});
