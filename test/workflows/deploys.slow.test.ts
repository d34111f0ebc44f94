import { setTimeout } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { scriptedModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';
import { bundleOf, gate, scratchFolder, shared, test, until } from '../support/lab.js';
import { askFirst, callsOf, limit, order, statuses, turns } from '../support/shop.js';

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

/** Starts a run as any Temporal client can, with a workflow task timeout that keeps a test short. */
const startWithShortTasks = (lab, input) =>
  lab.temporal.workflow.start(lab.name, {
    workflowId: lab.name,
    taskQueue: lab.name,
    workflowTaskTimeout: '1s',
    args: [{ prompt: 'Go.', ...input }],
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

describe.concurrent('a run that a new worker is slow to replay', () => {
  /** Options for a worker whose every replay waits for `delay`, where it decodes the run's first journal entry. */
  function slowedBy(delay) {
    async function decode(payloads) {
      if (payloads.some(({ data }) => Buffer.from(data ?? []).includes('"type":"started"'))) await delay();
      return payloads;
    }
    return { dataConverter: { payloadCodecs: [{ encode: async (payloads) => payloads, decode }] } };
  }
  const attemptOf = async (run) => (await run.describe()).raw.pendingWorkflowTask?.attempt;

  test('takes each message once, though the server refuses updates after two timeouts', async ({ lab }) => {
    const replies = ['One.', 'Two.', 'Three.'];
    await lab.worker({ replies });
    const run = await startWithShortTasks(lab, { idle: '1h' });
    await lab.event(lab.name, 'answer');

    const slow = gate();
    await lab.deploy({ replies, options: slowedBy(() => Promise.all([slow, setTimeout(1100)])) });
    const first = lab.client.send(lab.name, 'First.');
    await until(async () => (await attemptOf(run)) >= 3);
    const second = lab.client.send(lab.name, 'Second.');
    const sent = Promise.allSettled([first, second]);
    await until(async () => (await attemptOf(run)) >= 4);
    slow.open();
    expect((await sent).map(({ value, reason }) => reason ?? value.output).sort()).toEqual(['Three.', 'Two.']);
    const said = (await lab.client.trace(lab.name)).turns.flatMap((turn) => turn.said ?? []);
    expect(said.sort()).toEqual(['First.', 'Go.', 'Second.']);
  });

  test('is told from one whose workflow task fails, where a message is refused', async ({ lab }) => {
    await lab.worker({ replies: ['One.'] });
    await lab.start({ id: lab.name, idle: '1h' });
    const run = lab.temporal.workflow.getHandle(lab.name);
    await lab.event(lab.name, 'answer');
    await lab.deploy({ replies: ['One.'], options: { workflowBundle: bundleOf({ name: 'another' }) } });
    await run.signal('wake');
    await until(async () => (await attemptOf(run)) >= 3);
    await expect(lab.client.post(lab.name, 'More.')).rejects.toThrow('Workflow Update failed');
    await run.terminate();
  });

  test("outlasts its model's timeout and attempts, and the deadline of the query for its transcript", async ({
    lab,
  }) => {
    const script = scriptedModel(turns(order(1)));
    const complete = (request) => request.transcript().then(() => script.complete(request));
    const model = { ...script, complete, timeoutMs: 1000, attempts: 1 };
    // This worker takes no activities. The prompt is too long to travel with one, so the next worker queries for it.
    await lab.worker({ model, options: { enableNonLocalActivities: false } });
    const { id, result } = await lab.start({ prompt: 'x'.repeat(70_000) });
    await until(async () => (await lab.history(id)).events.some((event) => event.activityTaskScheduledEventAttributes));

    const query = (input, next) => Context.current().client.withDeadline(Date.now() + 2500, () => next(input));
    const options = { ...slowedBy(() => setTimeout(4000)), interceptors: { client: { workflow: [{ query }] } } };
    await lab.deploy({ model, options });
    expect(await result()).toMatchObject({ ended: 'no_tool_calls', effects: [order(1)] });
  });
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
