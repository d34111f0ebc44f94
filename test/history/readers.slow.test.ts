// Reading runs back: on any connection, and under cron, retries and a pause.
import { Client, Connection } from '@temporalio/client';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { AgentClient } from 'loop-veto/client';
import { describe, expect, onTestFinished } from 'vitest';
import { agentOf, Lab, shared, test, until } from '../support/lab.js';
import { callsOf, order, turns } from '../support/shop.js';

/** A client on a `Connection` with default settings, which takes at most 4 MB in a message. */
async function plainClient() {
  const connection = await Connection.connect({ address: shared.address });
  onTestFinished(() => connection.close());
  return new AgentClient(new Client({ connection }));
}

async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

describe('on a connection with default settings', () => {
  test('every answer and every event arrives, also after refused updates', async ({ lab }) => {
    const answers = ['1', '2', '3'];
    await lab.worker({ replies: answers.flatMap((text) => [{ calls: [order(1)] }, text]) });
    const client = await plainClient();
    const converse = async () => {
      const { id, answer } = await client.start(lab.name, { prompt: 'Go.', idle: '1h' });
      const followed = all(client.follow(id));
      const outputs = [(await answer()).output];
      for (const _ of answers.slice(1)) {
        const refused = expect(client.approve(id, { by: 'Ada' })).rejects.toThrow(/not waiting/);
        outputs.push((await client.send(id, 'Again.')).output);
        await refused;
      }
      await client.cancel(id);
      expect(outputs).toEqual(answers);
      const exchange = ['turn', 'call', 'turn', 'answer'];
      expect((await followed).map(({ type }) => type)).toEqual([...exchange, ...exchange, ...exchange, 'end']);
    };
    await Promise.all(Array.from({ length: 6 }, converse));
  });

  test('an event is not lost when it gets the id of a workflow task that was never stored', async ({ lab }) => {
    const setup = { replies: ['First.'], options: { maxCachedWorkflows: 0 } };
    const stop = await lab.worker(setup);
    const { id, answer } = await lab.start({ idle: '1h' });
    await answer();
    await stop();
    const { workflowService } = lab.temporal;
    const execution = { workflowId: id };
    const client = await plainClient();
    // An update's task is stored only if the update is accepted. With no worker, this one stays in view for a while.
    const refused = expect(client.approve(id, { by: 'Ada' })).rejects.toThrow(/not waiting/);
    await until(
      async () =>
        (await workflowService.describeWorkflowExecution({ namespace: 'default', execution })).pendingWorkflowTask,
    );
    const events = client.follow(id);
    while ((await events.next()).value.type !== 'answer');
    const last = events.next();
    await lab.worker(setup);
    await refused;
    await lab.temporal.workflow.getHandle(id).terminate('enough');
    expect((await last).value).toMatchObject({ type: 'end', outcome: { ended: 'terminated' } });
  });

  test('approvals whose arguments exceed 4 MB together are listed whole', async ({ lab }) => {
    const note = 'n'.repeat(400_000);
    const extra = (lv, definition) => ({
      ...definition,
      tools: { order: { description: 'Order.', input: lv.z.object({ note: lv.z.string() }) } },
    });
    const hooks = (lv) => [{ name: 'ask', pre: () => lv.ask('Check this.') }];
    await lab.worker({ hooks, extra, replies: turns({ tool: 'order', args: { note } }) });
    const runs = await Promise.all(Array.from({ length: 12 }, () => lab.start()));
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length === runs.length);
    const requests = await (await plainClient()).approvals({ agent: lab.name });
    expect(requests.map(({ args }) => args.note === note)).toEqual(runs.map(() => true));
    // Other tests list every run of the namespace.
    for (const { id } of runs) await lab.client.cancel(id);
    await Promise.allSettled(runs.map(({ result }) => result()));
  });
});

test.concurrent('each firing of a cron schedule is read as a run of its own', async ({ lab }) => {
  await lab.worker({ replies: turns(order(8)) });
  const id = lab.name;
  const options = { workflowId: id, taskQueue: id, args: [{ prompt: 'Go.' }] };
  const cron = await lab.temporal.workflow.start(id, { ...options, cronSchedule: '@every 3s' });
  expect(await lab.client.result(id)).toMatchObject({ ended: 'no_tool_calls', effects: [order(8)] });
  expect((await all(lab.client.follow(id))).at(-1).outcome.ended).toBe('no_tool_calls');
  await lab.client.cancel(id);
  await cron.result().catch(() => {});

  const done = await until(async () => {
    const runs = await all(lab.client.runs({ agent: id, ended: 'no_tool_calls' }));
    return runs.length >= 2 && runs;
  });
  for (const { runId, startedAt } of done) {
    const trace = await lab.client.trace(id, runId);
    const { events } = await lab.temporal.workflow.getHandle(id, runId).fetchHistory();
    const due = Number(events[1].eventTime.seconds) * 1000;
    expect(trace).toMatchObject({ runId, ended: 'no_tool_calls' });
    expect(Date.parse(trace.startedAt)).toBeGreaterThanOrEqual(due - 500);
    expect(Date.parse(startedAt)).toBeGreaterThan(Number(events[0].eventTime.seconds) * 1000 + 999);
  }
  const hooks = (lv) => [lv.maxCalls({ name: 'none', max: 0 })];
  const { rules } = await lab.client.backtest(agentOf({ name: id, hooks }));
  expect(rules[0].runs).toBe(rules[0].changes);
  expect(rules[0].runs).toBeGreaterThanOrEqual(2);
});

test.concurrent('under a retry policy, an id means the attempt that acted, not a retry that has done nothing', async ({
  lab,
}) => {
  await lab.worker({ replies: turns(order(8)) });
  const id = lab.name;
  const { firstExecutionRunId: runId } = await lab.temporal.workflow.start(id, {
    workflowId: id,
    taskQueue: id,
    args: [{ prompt: 'Go.', idle: '1h' }],
    workflowRunTimeout: '15s',
    retry: { initialInterval: '1h' },
  });
  const timedOut = { ended: 'timed_out', progress: { effects: [order(8)] } };
  await expect(lab.client.result(id)).rejects.toMatchObject(timedOut);
  expect((await lab.temporal.workflow.getHandle(id).describe()).runId).not.toBe(runId);
  await expect(lab.client.result(id)).rejects.toMatchObject(timedOut);
  expect((await all(lab.client.follow(id))).at(-1).outcome).toMatchObject(timedOut);
  expect(await lab.client.trace(id)).toMatchObject({ runId, ended: 'timed_out' });
});

test('a paused run is open, keeps its approval, and says why it does not move, as does a paused ledger', async () => {
  const extraArgs = ['--dynamic-config-value=frontend.WorkflowPauseEnabled=true'];
  const server = { executable: { type: 'existing-path', path: shared.cli }, extraArgs };
  const env = await until(() => TestWorkflowEnvironment.createLocal({ server }).catch(() => false));
  const lab = await Lab.open({ env });
  onTestFinished(() => lab.close().then(() => env.teardown()));
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({ name: 'all', tool: 'order', amount: () => 1, max: 10, per: () => 'all', window: '1h' }),
  ];
  await lab.worker({ hooks, replies: turns(order(8)) });
  const { id, result } = await lab.start();
  const { request } = await lab.event(id, 'approval');
  const target = { namespace: 'default', workflowId: id, reason: 'audit' };
  // Server 1.31 loses either the pause or the task when a workflow is paused in the middle of a task.
  await until(async () => {
    const { raw } = await env.client.workflow.getHandle(id).describe();
    return !raw.pendingWorkflowTask && raw.pendingActivities.length === 0;
  });
  await env.client.workflowService.pauseWorkflowExecution({ ...target, requestId: 'pause' });
  await until(async () => (await all(env.client.workflow.list({ query: "ExecutionStatus = 'Paused'" }))).length);

  expect(await all(lab.client.runs({ ended: 'open' }))).toMatchObject([{ id, ended: 'open', closedAt: null }]);
  expect(await lab.client.approvals()).toEqual([request]);
  expect(await lab.client.trace(id)).toMatchObject({ ended: 'open', reason: expect.stringMatching(/paused.*audit/) });
  await expect(lab.client.approve(request.id, { by: 'Ada' })).rejects.toThrow(/an operator has paused/);

  await env.client.workflowService.unpauseWorkflowExecution({ ...target, requestId: 'unpause' });
  expect((await lab.client.trace(id)).reason).toBeNull();
  await lab.client.approve(request.id, { by: 'Ada' });
  expect((await result()).effects).toEqual([order(8)]);

  const query = "WorkflowType = 'loopVetoLedger'";
  const { workflowId } = await until(async () => (await all(env.client.workflow.list({ query })))[0]);
  await env.client.workflowService.pauseWorkflowExecution({ ...target, workflowId, requestId: 'pause' });
  expect(await lab.client.budgets()).toMatchObject([{ used: 1, broken: expect.stringContaining('is paused') }]);
  const next = await lab.start();
  await lab.client.approve((await lab.event(next.id, 'approval')).request.id, { by: 'Ada' });
  await next.result();
  expect(callsOf(await lab.client.trace(next.id))[0].holds[0].receipt.error).toMatch(/^The ledger .* is paused/);
});
