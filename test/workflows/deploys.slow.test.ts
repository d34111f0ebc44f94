import { setTimeout } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { scriptedModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { bundleOf, gate, test, until } from '../support/lab.js';
import { askFirst, callsOf, order, turns } from '../support/shop.js';
import { startWithShortTasks } from '../support/short-tasks.js';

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
