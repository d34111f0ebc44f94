// A write begins while its clearance is fresh, or not at all, and never twice.

import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { backtest } from 'loop-veto/client';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { askFirst, callsOf, look, order, statuses, turns } from '../support/shop.js';

const NO_SLOTS = { enableNonLocalActivities: false };
const sharedBudget = (lv, { key }) => [
  lv.budget({ name: 'shared', tool: 'order', amount: (args) => args.quantity, max: 10, window: '7d', per: () => key }),
];

/** Leaves a run with a write that is dispatched, and that no worker takes. */
async function queued(lab, setup) {
  await lab.worker(setup);
  const run = await lab.start();
  await lab.event(run.id, 'approval');
  await lab.deploy({ ...setup, options: NO_SLOTS });
  await lab.client.approve(run.id, { by: 'Ada' });
  await until(async () => callsOf(await lab.client.trace(run.id))[0].decisions.length > 1);
  return run;
}

/** Worker options under which the first `order` stands still between reaching its worker and beginning. */
function freezer() {
  const [reached, thaw, over] = [gate(), gate(), gate()];
  const execute = (context) => async (input, next) => {
    if (context.info.activityType !== 'order') return next(input);
    reached.open();
    await thaw;
    return next(input).finally(over.open);
  };
  const options = { interceptors: { activity: [(context) => ({ inbound: { execute: execute(context) } })] } };
  // A worker trusts a task without asking only for its first two seconds.
  return {
    options,
    reached,
    resume: () =>
      sleep(2100)
        .then(thaw.open)
        .then(() => over),
  };
}

describe.concurrent('a write that no worker has taken', () => {
  test('is withdrawn by a cancel', async ({ lab }) => {
    const setup = { hooks: askFirst, replies: turns(order(1)) };
    const { id, result } = await queued(lab, setup);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { effects: [], unknown: [] } });
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['skipped']);
  });

  test('is judged again by the rules of the time at which a worker is free', async ({ lab }) => {
    const { id, result } = await queued(lab, { hooks: askFirst, replies: turns(order(1)) });
    await until(async () => callsOf(await lab.client.trace(id))[0].lapses.length > 0);
    await lab.deploy({ hooks: (lv) => [lv.deadline({ name: 'late', after: '5s' })], replies: turns(order(1)) });
    expect(await result()).toMatchObject({ ended: 'vetoed', vetoes: [{ by: 'late' }], unknown: [] });
    expect(lab.ran).toEqual([]);
  });

  test('gives its hold back, takes a new one, and runs once', async ({ lab }) => {
    const setup = { hooks: sharedBudget, params: { key: lab.name }, replies: turns(order(8)) };
    // The first `order` fails as it does on a worker that got it late and could not reach the server.
    let orders = 0;
    const late = () => Promise.reject(ApplicationFailure.nonRetryable('late', 'ToolNotBegun'));
    const lateOnce = ({ info }) => ({
      inbound: { execute: (input, next) => (info.activityType === 'order' && orders++ === 0 ? late() : next(input)) },
    });
    const { id, result, trace } = await lab.run({ ...setup, options: { interceptors: { activity: [lateOnce] } } });
    expect(result.effects).toEqual([order(8)]);
    expect(lab.quantities).toEqual([8]);
    expect(callsOf(trace)[0].holds.map(({ receipt, released }) => [receipt.outcome, released])).toEqual([
      ['granted', true],
      ['granted', false],
    ]);
    const stored = [{ startedAt: 0, load: () => lab.history(id) }];
    expect((await backtest(agentOf({ name: lab.name, ...setup }), stored)).changes).toEqual([]);
  });
});

describe.concurrent('a write that a worker has taken', () => {
  test('does not begin once its run has closed', async ({ lab }) => {
    const { options, reached, resume } = freezer();
    await lab.worker({ replies: turns(order(1)), options });
    const { id } = await lab.start();
    await reached;
    await lab.temporal.workflow.getHandle(id).terminate();
    await resume();
    expect(lab.ran).toEqual([]);
  });

  test('does not begin late once its run is cancelled', async ({ lab }) => {
    const { options, reached, resume } = freezer();
    await lab.worker({ replies: turns(order(1)), options });
    const { id, result } = await lab.start();
    await reached;
    await lab.client.cancel(id);
    await until(async () =>
      (await lab.history(id)).events.some((event) => event.activityTaskCancelRequestedEventAttributes),
    );
    await resume();
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { unknown: [] } });
    expect(lab.ran).toEqual([]);
  });

  test('begins late, as under a skewed clock, if the server still wants it', async ({ lab }) => {
    const { options, reached, resume } = freezer();
    await lab.worker({ replies: turns(order(1)), options });
    const { result } = await lab.start();
    await reached;
    await resume();
    expect((await result()).effects).toEqual([order(1)]);
  });

  test('is not aborted by a cancel once it has begun', async ({ lab }) => {
    const tools = { order: () => Context.current().cancelled.catch(() => setImmediate('landed')) };
    await lab.worker({ tools, replies: turns(order(1)) });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { effects: [order(1)] } });
    expect(lab.ran[0].signal.aborted).toBe(false);
  });
});

describe.concurrent('a run that Temporal starts again', () => {
  const start = (lab, options) => ({ taskQueue: lab.name, args: [{ prompt: 'Go.' }], ...options });

  test.for(['cron', 'a Schedule'])('by %s has keys of its own, and takes its own hold', async (how, { lab }) => {
    await lab.worker({ hooks: sharedBudget, params: { key: lab.name }, replies: turns(order(4), look(0)) });
    const action = { type: 'startWorkflow', workflowType: lab.name, ...start(lab) };
    const handle =
      how === 'cron'
        ? await lab.temporal.workflow.start(lab.name, start(lab, { workflowId: lab.name, cronSchedule: '@every 1s' }))
        : await lab.temporal.schedule.create({ scheduleId: lab.name, spec: { intervals: [{ every: '1s' }] }, action });
    await until(() => lab.ran.filter(({ tool }) => tool === 'look').length >= 3);
    await (how === 'cron' ? lab.temporal.workflow.getHandle(lab.name).terminate() : handle.delete());
    const orders = lab.ran.filter(({ tool }) => tool === 'order');
    expect(new Set(orders.map((call) => call.idempotencyKey)).size).toBe(2);
    expect(orders).toHaveLength(2);
  });

  test('by a retry policy refuses to go on, and repeats no write', async ({ lab }) => {
    await lab.worker({ replies: turns(order(1)) });
    const options = { workflowId: lab.name, workflowRunTimeout: '8s', retry: { maximumAttempts: 2 } };
    const handle = await lab.temporal.workflow.start(
      lab.name,
      start(lab, { ...options, args: [{ prompt: 'Go.', idle: '1h' }] }),
    );
    await expect(handle.result()).rejects.toMatchObject({
      cause: { message: expect.stringContaining('cannot be retried') },
    });
    expect(lab.ran.length).toBeLessThan(2);
  });
});

test('20 local reads of 300 KB in one reply all reach the model', async ({ lab }) => {
  const extra = (_lv, shop) => ({ ...shop, tools: { look: { ...shop.tools.look, local: true } } });
  const reads = Array.from({ length: 20 }, (_, index) => look(index));
  const { trace } = await lab.run({ extra, tools: { look: () => 'x'.repeat(300_000) }, replies: turns(reads) });
  expect(callsOf(trace).map((call) => call.result.length)).toEqual(Array(20).fill(300_000));
});

test("a hold's window begins when its write is over", async ({ lab }) => {
  const hooks = (lv, { key }) => [
    lv.budget({ name: 'rate', tool: 'order', amount: () => 1, max: 1, window: '1s', per: () => key }),
  ];
  const landing = gate();
  await lab.worker({ hooks, params: { key: lab.name }, tools: { order: () => landing }, replies: turns(order(1)) });
  const first = await lab.start();
  await until(() => lab.ran.length > 0);
  await sleep(1100);
  expect((await (await lab.start()).result()).vetoes).toMatchObject([{ by: 'rate' }]);
  landing.open();
  await first.result();
  await sleep(1100);
  expect((await (await lab.start()).result()).effects).toEqual([order(1)]);
});
