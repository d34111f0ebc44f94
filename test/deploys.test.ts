import { describe, expect } from 'vitest';
import { gate, test, until } from './support/lab.js';
import { askFirst, callsOf, limit, order, statuses, turns } from './support/shop.js';

// The run orders 8, is refused 8 and answers. After the deploy it gets a message, and asks for 4 and then 1.
const replies = [...turns(order(8), order(8)), ...turns(order(4), order(1))];

const CHANGES = {
  'a tighter limit': [{ hooks: limit, params: { max: 5 } }, ['vetoed', 'vetoed']],
  'a looser limit': [{ hooks: limit, params: { max: 100 } }, ['done', 'done']],
  'no hooks': [{}, ['done', 'done']],
  'a new first hook that replaces': [
    {
      hooks: (lv) => [{ name: 'one', pre: () => lv.replace({ quantity: 1 }) }, lv.maxCalls({ name: 'limit', max: 2 })],
    },
    ['done', 'vetoed'],
  ],
  'a new hook that would reject on the past': [
    {
      hooks: () => [
        { name: 'bad', pre: (_call, run) => (run.turn < 3 ? Promise.reject(new Error('replayed')) : undefined) },
      ],
    },
    ['done', 'done'],
  ],
  'a stricter schema': [
    {
      extra: ({ z }, shop) => ({
        ...shop,
        tools: { order: { description: '', input: z.object({ quantity: z.number().max(2) }) } },
      }),
    },
    ['invalid', 'done'],
  ],
  'another effect': [
    { extra: (_lv, shop) => ({ ...shop, tools: { order: { ...shop.tools.order, effect: 'read', local: true } } }) },
    ['done', 'done'],
  ],
  'a hard stop': [
    { hooks: limit, params: { max: 5 }, extra: (_lv, shop) => ({ ...shop, onVeto: 'stop' }) },
    ['vetoed'],
  ],
  'a lower turn cap and new instructions': [
    { hooks: limit, extra: (_lv, shop) => ({ ...shop, maxTurns: 1, instructions: 'Other.' }) },
    ['done', 'vetoed'],
  ],
  'a removed tool': [{ extra: (_lv, shop) => ({ ...shop, tools: {} }) }, ['invalid', 'invalid']],
};

describe.concurrent('an open run keeps its past, and new code judges its next call', () => {
  test.for(Object.entries(CHANGES))('after %s', async ([, [change, expected]], { lab }) => {
    await lab.worker({ hooks: limit, replies });
    const { id, answer } = await lab.start({ idle: '1h' });
    await answer();
    const before = await lab.client.trace(id);

    await lab.deploy({ ...change, replies });
    await lab.client.send(id, 'More.');
    const after = await lab.client.trace(id);
    const [old, , ...fresh] = callsOf(after);
    expect(after.turns.slice(0, 3)).toEqual(before.turns);
    expect(after.messages.slice(0, 7)).toEqual(before.messages);
    expect(statuses(fresh)).toEqual(expected);
    expect(fresh[0].decisions[0].build).not.toBe(old.decisions[0].build);
    expect((await lab.history(id)).events.filter((event) => event.workflowTaskFailedEventAttributes)).toEqual([]);
  });

  test('after hooks are reordered in the middle of a reply', async ({ lab }) => {
    const landing = gate();
    const hooks = (lv, { names }) => names.map((name) => ({ name, pre: () => lv.note(name) }));
    const setup = { hooks, tools: { order: () => landing }, replies: turns([order(1), order(2)]) };
    const stop = await lab.worker({ ...setup, params: { names: ['a', 'b'] } });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    const stopping = stop();
    await lab.worker({ ...setup, params: { names: ['b', 'a'] } });
    landing.open();
    await Promise.all([stopping, result()]);
    const calls = callsOf(await lab.client.trace(id));
    expect(calls.map((call) => call.hooks.map((hook) => hook.by).join())).toEqual(['a,b', 'b,a']);
  });
});

test('a decision that its worker never stored is made by the next one', async ({ lab }) => {
  // This worker's journal gives back nothing, as when a worker is lost and its successor replays the placeholder.
  let placeholders = 2;
  const lose = (context) => ({
    inbound: { execute: (input, next) => (context.info.isLocal && placeholders-- > 0 ? null : next(input)) },
  });
  const options = { interceptors: { activity: [lose] }, maxCachedWorkflows: 0 };
  const { result } = await lab.run({ hooks: limit, replies: turns(order(8), order(8)), options });
  expect(result).toMatchObject({ ended: 'no_tool_calls', effects: [order(8)] });
});

test('a write whose tool is removed before it starts has failed, not maybe happened', async ({ lab }) => {
  await lab.worker({ hooks: askFirst, replies: turns(order(1)) });
  const { id, result } = await lab.start();
  await lab.event(id, 'approval');
  // This worker decides the call, and cannot run it.
  await lab.deploy({ hooks: askFirst, replies: turns(order(1)), options: { enableNonLocalActivities: false } });
  await lab.client.approve(id, { by: 'lead' });
  await until(async () => callsOf(await lab.client.trace(id))[0].status === 'running');

  await lab.deploy({ extra: (_lv, shop) => ({ ...shop, tools: {} }), replies: turns(order(1)) });
  expect(await result()).toMatchObject({ ended: 'no_tool_calls', unknown: [] });
  expect(callsOf(await lab.client.trace(id))[0].result).toBe("['order'] failed: the tool is no longer available");
});
