import { describe, expect } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';
import { bundleOf, gate, scratchFolder, shared, test, until } from '../support/lab.js';
import { callsOf, limit, order, statuses, turns } from '../support/shop.js';
import { startWithShortTasks } from '../support/short-tasks.js';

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

test('a decision that a killed worker never stored is made by the next one', async ({ lab, onTestFinished }) => {
  const dir = writeFiles(scratchFolder(), { 'bundle.js': bundleOf({ name: lab.name, hooks: limit }).code });
  const doomed = node(['test/support/stalling-worker.mjs', shared.address, lab.name, `${dir}/bundle.js`], {
    cwd: ROOT,
  });
  onTestFinished(() => doomed.stop('SIGKILL'));
  const run = await startWithShortTasks(lab);
  await until(() => doomed.output.stdout.includes('decided'));
  // A worker completes its task while a local activity is slow. History then has that task, but not the decision.
  const tasks = async () =>
    (await run.fetchHistory()).events.filter((event) => event.workflowTaskCompletedEventAttributes).length;
  const before = await tasks();
  await until(async () => (await tasks()) > before);
  expect((await doomed.stop('SIGKILL')).stdout).not.toContain('ordered');

  await lab.worker({ hooks: limit, params: { max: 5 }, replies: turns(order(8), order(4)) });
  expect(await run.result()).toMatchObject({ ended: 'no_tool_calls', effects: [order(4)] });
  expect(statuses(callsOf(await lab.client.trace(lab.name)))).toEqual(['vetoed', 'done']);
  expect(lab.quantities).toEqual([4]);
});
