// These skip time. Where no time-skipping server can be had, an hour lasts a moment on the dev server.
import { createHash } from 'node:crypto';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { createTestEnvironment, scriptedModel } from 'loop-veto/testing';
import { defineTools, liveModel } from 'loop-veto/worker';
import { test as base, expect } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { example } from '../support/cli.js';
import { connection, Lab, shared, unique, until } from '../support/lab.js';
import { providerOf, says } from '../support/provider.js';
import { askFirst, callsOf, order, turns } from '../support/shop.js';

const executable = shared.timeSkipping;
const HOUR = executable ? 3_600_000 : 400;
/** Real waits need room for a slow machine. */
const JUST_UNDER_A_DAY = (executable ? 23 : 6) * HOUR;

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  env: async ({}, use) => {
    await connection();
    const start = () =>
      executable
        ? TestWorkflowEnvironment.createTimeSkipping({ server: { executable } })
        : TestWorkflowEnvironment.createFromExistingServer({ address: shared.address });
    // The SDK gives a server five seconds to start, which a JVM on a busy machine can miss.
    const env = await until(() => start().catch(() => false));
    await use(env);
    await env.teardown();
  },
  lab: async ({ env }, use) => {
    const lab = await Lab.open({ env });
    await use(lab);
    await lab.close();
  },
});

test('a run outlasts a model outage whose backoff spans many minutes', async ({ lab }) => {
  const failures = executable ? 11 : 2;
  const provider = await providerOf(...Array(failures).fill({ status: 503, raw: 'Down' }), says('Back.'));
  const { result, trace } = await lab.run({ model: liveModel({ ...provider, model: 'm' }) });
  expect(result).toMatchObject({ output: 'Back.', turns: 1 });
  expect(provider.requests).toHaveLength(failures + 1);
  expect(trace.durationMs).toBeGreaterThan(executable ? 9 * 60_000 : 2000);
});

test('an outage that never ends fails the run', async ({ lab }) => {
  const provider = await providerOf({ status: 503, raw: 'Down' });
  const { result } = await lab.run({
    model: liveModel({ ...provider, model: 'm', attempts: executable ? undefined : 2 }),
  });
  expect(result).toMatchObject({ type: 'ModelError', message: 'The provider answered 503: Down' });
  expect(provider.requests).toHaveLength(executable ? 12 : 2);
});

const asking = { hooks: askFirst, params: { timeout: 24 * HOUR }, replies: turns(order(8)) };

test('an approval after 23 hours lets the call run', async ({ lab, env }) => {
  await lab.worker(asking);
  const { id, result } = await lab.start();
  const { request } = await lab.event(id, 'approval');
  await env.sleep(JUST_UNDER_A_DAY);
  await lab.client.approve(request.id, { by: 'Ada' });
  expect((await result()).effects).toEqual([order(8)]);
});

test('no answer in 24 hours is a veto', async ({ lab }) => {
  const { result, trace } = await lab.run(asking);
  expect(result).toMatchObject({ effects: [], vetoes: [{ by: 'ask', reason: 'nobody approved it in time' }] });
  expect(callsOf(trace)[0].durationMs).toBeGreaterThanOrEqual(24 * HOUR);
});

test('a run closes when it has been idle for long enough, counted from its last answer', async ({ lab, env }) => {
  await lab.worker({ replies: ['First.', 'Second.'] });
  const { id, answer, result } = await lab.start({ idle: 24 * HOUR });
  await answer();
  await env.sleep(JUST_UNDER_A_DAY);
  await lab.client.send(id, 'Again.');
  expect(await result()).toMatchObject({ ended: 'no_tool_calls', output: 'Second.' });
  expect((await lab.client.trace(id)).durationMs).toBeGreaterThanOrEqual(JUST_UNDER_A_DAY + 24 * HOUR);
  await expect(lab.client.send(id, 'Late.')).rejects.toThrow(/ended no_tool_calls/);
});

test('time skips for a run that has rolled over, which still has one result and one trace', async ({ lab }) => {
  await lab.worker({ replies: turns(order(1), order(1), order(1), order(1)) });
  const { id, result } = await lab.start({ rollover: { afterEvents: 20 }, idle: 2 * HOUR });
  expect(await result()).toMatchObject({ output: 'Done.', turns: 5 });
  const trace = await lab.client.trace(id);
  expect(trace.executions).toBeGreaterThan(1);
  expect(callsOf(trace)).toHaveLength(4);
  expect(trace.durationMs).toBeGreaterThanOrEqual(2 * HOUR);
});

test("a shared budget's window rolls, and its ledger closes when it is empty", async ({ lab, env }) => {
  const hooks = (lv, { name, window }) => [
    lv.budget({ name, tool: 'order', amount: (args) => args.quantity, max: 10, per: () => 'all', window }),
  ];
  await lab.worker({ hooks, params: { name: lab.name, window: 24 * HOUR }, replies: turns(order(5)) });
  const allowedAfter = async (hours) => {
    if (hours > 0) await env.sleep(hours * HOUR);
    // Waiting for `result()` would let time skip on to the ledger's own timer.
    return (await (await lab.start()).answer()).effects.length === 1;
  };
  const allowed = [];
  // At hour 25 the hold of hour 0 has gone, and that of hour 12 has not.
  for (const hours of [0, 12, 0, 13, 0]) allowed.push(await allowedAfter(hours));
  expect(allowed).toEqual([true, true, false, true, false]);

  const key = createHash('sha256')
    .update(JSON.stringify([lab.name, 'all']))
    .digest('hex')
    .slice(0, 24);
  await env.client.workflow.getHandle(`loop-veto-budget/${lab.name}/${key}`).result();
  expect([await allowedAfter(0), await allowedAfter(0), await allowedAfter(0)]).toEqual([true, true, false]);
});

test("a user's agent folder runs whole, with fake tools", async ({ env }) => {
  const { client, withWorker } = await createTestEnvironment(env);
  const ordered = [];
  const tools = defineTools(groceries, { place_order: ({ quantity }) => ordered.push(quantity) });
  const [dir, taskQueue] = [example('groceries'), unique('groceries')];
  const result = await withWorker(
    { agents: [{ dir, tools }], model: scriptedModel(`${dir}/script.json`), taskQueue },
    async () => {
      const run = await client.start(groceries, { prompt: 'Milk, please.', idle: 2 * HOUR, taskQueue });
      return run.result();
    },
  );
  expect([result.ended, ordered]).toEqual(['no_tool_calls', [8, 4]]);
});
