import { setTimeout as sleep } from 'node:timers/promises';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { traceToText } from 'loop-veto/client';
import { defineTools } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { cliIn } from '../support/cli.js';
import codec from '../support/codec.js';
import { agentOf, gate, Lab, labTest, scratchFolder, shared, test, unique, until } from '../support/lab.js';
import { askFirst, callsOf, look, order, pay, statuses, turns } from '../support/shop.js';

const crash = () => Promise.reject(new Error('socket hang up'));
const sharedTen = (lv, { rule }) => [
  lv.budget({
    name: rule,
    tool: ['order', 'pay'],
    amount: (args) => args.quantity,
    max: 10,
    per: () => 'all',
    window: '1d',
  }),
];
const collect = async (items) => {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
};
const firstUnknown = (lab) => until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
const usedOf = async (lab, rule) => (await lab.client.budgets()).find((budget) => budget.rule === rule)?.used;
/** Waits until a run sits out a pause, and its nth check has found the pause still there. */
const waitsOutPause = (lab, id, checks = 1) =>
  until(async () => {
    const { pendingActivities } = (await lab.temporal.workflow.getHandle(id).describe()).raw;
    return pendingActivities.some(
      ({ activityType, attempt }) => activityType.name === 'loop-veto:queue' && attempt > checks,
    );
  });

describe.concurrent('an unknown write', () => {
  test('is announced and listed, takes one of two findings, and gives back its hold', async ({ lab }) => {
    const [rule, heard] = [unique('rule'), []];
    const setup = { hooks: sharedTen, params: { rule }, tools: { order: crash }, replies: turns(order(8)) };
    const { id } = await lab.run({ ...setup, onUnknown: (write) => void heard.push(write) });
    const write = await firstUnknown(lab);
    const { idempotencyKey } = lab.ran[0];
    expect(write).toMatchObject({
      run: id,
      tool: 'order',
      args: { quantity: 8 },
      idempotencyKey,
      error: 'socket hang up',
    });
    expect(heard).toEqual([write]);
    await until(async () => (await usedOf(lab, rule)) === 8);

    // Neither a worker nor the run's history is needed, and terminating the record resolves nothing.
    await lab.close();
    const execution = { workflowId: id };
    await lab.temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: execution });
    await lab.temporal.workflow.getHandle(`loop-veto-unknown/${write.id}`).terminate();
    expect(await lab.client.unknowns({ agent: lab.name })).toEqual([write]);

    const names = ['Ann', 'Bob'];
    const answers = await Promise.allSettled(names.map((by) => lab.client.resolve(write.id, { happened: false, by })));
    expect(answers.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    const winner = names[answers.findIndex(({ status }) => status === 'fulfilled')];
    expect(answers.find(({ reason }) => reason).reason).toMatchObject({
      code: 'closed',
      message: expect.stringContaining(`already resolved as not happened, by ${winner}`),
    });
    expect(await usedOf(lab, rule)).toBe(0);
    expect(await lab.client.unknowns({ agent: lab.name })).toEqual([]);
  });

  test('that did not happen becomes failed in an open run, which may then try again', async ({ lab }) => {
    const tools = { order: () => (lab.ran.length === 1 ? crash() : 'ok') };
    const options = { maxCachedWorkflows: 0 };
    await lab.worker({ tools, options, replies: [...turns(order(1)), ...turns(order(1))] });
    const run = await lab.start({ idle: '1h' });
    await run.answer();
    await lab.client.resolve((await firstUnknown(lab)).id, { happened: false, by: 'Ann' });
    expect(statuses(callsOf(await lab.client.trace(run.id)))).toEqual(['failed']);
    expect(await lab.client.send(run.id, 'Again.')).toMatchObject({ unknown: [], effects: [order(1)] });

    const trace = await lab.client.trace(run.id);
    expect(callsOf(trace).map((call) => call.idempotencyKey)).toEqual(lab.ran.map((call) => call.idempotencyKey));
    expect(callsOf(trace)[0]).toMatchObject({ status: 'failed', resolution: { happened: false, by: 'Ann' } });
    expect(traceToText(trace)).toContain(`key ${lab.ran[0].idempotencyKey}`);
    expect(traceToText(trace)).toContain('resolved did not happen, as found by Ann');
    expect((await lab.client.backtest(agentOf({ name: lab.name }))).changes).toEqual([]);
  });

  test('is found in the history of a run that was terminated, and keeps its hold if it happened', async ({ lab }) => {
    const [rule, landed] = [unique('rule'), gate()];
    await lab.worker({ hooks: sharedTen, params: { rule }, tools: { order: () => landed }, replies: turns(order(8)) });
    const { id } = await lab.start();
    await until(() => lab.ran.length === 1);
    await lab.temporal.workflow.getHandle(id).terminate();
    landed.open();
    const write = await firstUnknown(lab);
    expect(write).toMatchObject({
      idempotencyKey: lab.ran[0].idempotencyKey,
      error: expect.stringContaining('terminated'),
    });

    await expect(lab.client.resolve(`${id}@00`, { happened: true, by: 'Ann' })).rejects.toMatchObject({
      code: 'not_found',
    });
    await expect(lab.client.resolve(write.id, { happened: true, by: ' ' })).rejects.toThrow('give your name');
    await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
    expect(callsOf(await lab.client.trace(id))[0]).toMatchObject({ status: 'unknown', resolution: { happened: true } });
    expect(await lab.client.unknowns({ agent: lab.name })).toEqual([]);
    await until(async () => (await usedOf(lab, rule)) === 8);
  });

  test('is done if reconcile finds it, and otherwise stays unknown', async ({ lab }) => {
    const heard = [];
    const find = ({ quantity }, { idempotencyKey }) =>
      [() => `found ${idempotencyKey}`, () => false, () => [], crash][quantity]();
    const { trace } = await lab.run({
      ...{ tools: { order: crash }, reconcile: { order: find }, replies: turns([0, 1, 2, 3].map(order)) },
      onUnknown: ({ args }) => void heard.push(args.quantity),
    });
    expect(statuses(callsOf(trace))).toEqual(['done', 'unknown', 'unknown', 'unknown']);
    expect(callsOf(trace)[0]).toMatchObject({ reconciled: true, result: `found ${lab.ran[0].idempotencyKey}` });
    expect(heard).toEqual([1, 2, 3]);
    for (const name of ['look', 'other']) {
      expect(() => defineTools(agentOf({}), () => crash, { reconcile: { [name]: find } })).toThrow(`reconcile.${name}`);
    }
  });
});

describe.concurrent('a pause', () => {
  test('holds writes back with no hold and no growth, and an approval given meanwhile stands', async ({ lab }) => {
    const rule = unique('rule');
    const pause = await lab.client.pause(lab.name, { by: 'Ann', force: true });
    expect(await lab.client.pause(lab.name, { by: 'Bob', force: true })).toEqual(pause);
    expect(await lab.client.pauses({ agent: lab.name })).toEqual([
      { agent: lab.name, tool: null, by: 'Ann', at: pause.at },
    ]);
    const hooks = (lv, { rule }) => [
      lv.approval({ name: 'ask', tool: 'order' }),
      lv.budget({ name: rule, tool: 'order', amount: () => 8, max: 10, per: () => 'all', window: '1d' }),
    ];
    await lab.worker({ hooks, params: { rule }, replies: turns(look(1), order(8)) });
    const run = await lab.start();
    await lab.client.approve((await lab.event(run.id, 'approval')).request.id, { by: 'Cy' });
    await waitsOutPause(lab, run.id);
    const { events } = await lab.history(run.id);
    await waitsOutPause(lab, run.id, 3);
    expect((await lab.history(run.id)).events).toHaveLength(events.length);
    expect(await usedOf(lab, rule)).toBe(0);
    expect(lab.quantities).toEqual([1]);

    await expect(lab.client.resume(lab.name, { by: 'Bob', tool: 'order' })).rejects.toThrow('naming no tool');
    await lab.client.resume(lab.name, { by: 'Bob' });
    await expect(lab.client.resume(lab.name, { by: 'Bob' })).rejects.toMatchObject({ code: 'closed' });
    expect(await run.result()).toMatchObject({ ended: 'no_tool_calls', effects: [order(8)] });
    expect(callsOf(await lab.client.trace(run.id))[1]).toMatchObject({
      lapses: [`Ann paused ${lab.name}`],
      approvals: [{}],
    });
    expect(await lab.client.pauses({ agent: lab.name })).toEqual([]);
  });

  test('of one tool reaches a worker that has just checked, and the call is judged by the hooks of the resume', async ({
    lab,
  }) => {
    const pauseOrders = () => lab.client.pause(lab.name, { by: 'Ann', tool: 'order' }).then(() => sleep(2000));
    const replies = turns(order(1), pay(2), order(3));
    await lab.worker({ tools: { order: pauseOrders }, replies });
    const run = await lab.start();
    await waitsOutPause(lab, run.id);
    await lab.deploy({ replies, hooks: (lv) => [lv.maxCalls({ name: 'once', tool: 'order', max: 1 })] });
    await lab.client.resume(lab.name, { by: 'Ann', tool: 'order' });
    expect((await run.result()).vetoes).toMatchObject([{ by: 'once' }]);
    expect(lab.quantities).toEqual([1, 2]);
  });

  for (const ending of ['resumed', 'cancelled']) {
    test(`holds back a retry, which keeps its hold and its key, in a run that is then ${ending}`, async ({ lab }) => {
      const rule = unique('rule');
      const tools = {
        async pay() {
          if (lab.ran.length > 1) return 'paid';
          await lab.client.pause(lab.name, { by: 'Ann' }).then(() => sleep(1000));
          return crash();
        },
      };
      await lab.worker({ hooks: sharedTen, params: { rule }, tools, replies: turns(pay(8)) });
      const run = await lab.start();
      await waitsOutPause(lab, run.id);
      expect([lab.ran.length, await usedOf(lab, rule)]).toEqual([1, 8]);

      await (ending === 'resumed' ? lab.client.resume(lab.name, { by: 'Ann' }) : lab.client.cancel(run.id));
      const result = await run.result().catch((error) => error.progress);
      const [first, second] = lab.ran.map((call) => call.idempotencyKey);
      if (ending === 'resumed') expect([result.effects, second]).toEqual([[pay(8)], first]);
      else expect([result.unknown, (await firstUnknown(lab)).idempotencyKey]).toEqual([[pay(8)], first]);
      expect(await usedOf(lab, rule)).toBe(8);
    });
  }

  test('that cannot be checked lets no write begin until it can', async ({ lab }) => {
    let isDown = true;
    const failDescribe = (context) => ({
      inbound: {
        execute(input, next) {
          const { workflowService } = context.client;
          const describeWorkflowExecution = (request) =>
            isDown ? Promise.reject(new Error('no route')) : workflowService.describeWorkflowExecution(request);
          const client = Object.create(context.client, { workflowService: { value: { describeWorkflowExecution } } });
          Object.defineProperty(context, 'client', { value: isDown ? client : context.client });
          return next(input);
        },
      },
    });
    await lab.worker({ replies: turns(order(1)), options: { interceptors: { activity: [failDescribe] } } });
    const run = await lab.start();
    await waitsOutPause(lab, run.id);
    expect(lab.ran).toEqual([]);
    isDown = false;
    expect((await run.result()).effects).toEqual([order(1)]);
    expect(callsOf(await lab.client.trace(run.id))[0].lapses).toEqual([
      'it could not be checked for a pause (no route)',
    ]);
  });

  test.skipIf(!shared.timeSkipping)('and an unknown write leave the time-skipping server able to skip', async () => {
    const env = await TestWorkflowEnvironment.createTimeSkipping({ server: { executable: shared.timeSkipping } });
    const lab = await Lab.open({ env });
    try {
      const heard = [];
      await lab.client.pause(lab.name, { by: 'Ann' });
      await lab.worker({
        tools: { order: crash },
        onUnknown: (write) => void heard.push(write),
        replies: turns(order(1)),
      });
      const run = await lab.start({ idle: '1d' });
      await waitsOutPause(lab, run.id);
      expect(lab.ran).toEqual([]);
      await lab.client.resume(lab.name, { by: 'Ann' });
      expect((await run.result()).unknown).toEqual([order(1)]);
      for (const idle of ['1d', '2d']) expect((await (await lab.start({ idle })).result()).ended).toBe('no_tool_calls');
      await lab.client.resolve(heard[0].id, { happened: true, by: 'Bob' });
      expect(callsOf(await lab.client.trace(run.id))[0].resolution).toMatchObject({ by: 'Bob' });
    } finally {
      await lab.close();
      await env.teardown();
    }
  });
});

const sealedTest = labTest(() => ({ namespace: 'sealed', dataConverter: { payloadCodecs: [codec] } }));

sealedTest('the audit has each call, pause and resolution in its period, under a codec too', async ({ lab }) => {
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({ name: 'limit', tool: 'pay', amount: (args) => args.quantity, max: 5 }),
  ];
  await lab.worker({ hooks, tools: { order: crash }, replies: turns(pay(9), order(1)) });
  const run = await lab.start();
  const { request } = await lab.event(run.id, 'approval');
  await sleep(5);
  const noon = new Date();
  await lab.client.approve(request.id, { by: 'Ann', args: { quantity: 2 } });
  await run.result();
  await lab.client.resolve((await firstUnknown(lab)).id, { happened: true, by: 'Bob' });
  await lab.client.pause(lab.name, { by: 'Cy', tool: 'pay' });
  await lab.client.resume(lab.name, { by: 'Di', tool: 'pay' });

  const audit = (period) => collect(lab.client.audit({ agent: lab.name, ...period }));
  await until(async () => (await audit({ since: '1h' })).length === 5);
  const { idempotencyKey } = lab.ran[0];
  expect(await audit({ since: noon })).toMatchObject([
    { kind: 'call', run: run.id, ...order(2), status: 'unknown', rule: 'ask', approver: 'Ann', idempotencyKey },
    { kind: 'resolution', run: run.id, ...order(2), status: 'happened', approver: 'Bob', idempotencyKey },
    { kind: 'pause', tool: 'pay', status: 'paused', approver: 'Cy' },
    { kind: 'pause', tool: 'pay', status: 'resumed', approver: 'Di' },
  ]);
  expect(await audit({ since: '2020-01-01', until: noon.toISOString() })).toMatchObject([
    { kind: 'gap', time: '2020-01-01T00:00:00.000Z' },
    {
      ...pay(9),
      status: 'vetoed',
      rule: 'limit',
      reason: expect.stringContaining('over the budget'),
      idempotencyKey: null,
    },
  ]);
  for (const since of ['30', '2026-02-30', '2026-03-01T09:00', 'yesterday']) {
    await expect(audit({ since })).rejects.toThrow('which is no duration');
  }
});

test('runs are found by waiting and by a veto that did not end them, and summaries name edits and all vetoes', async ({
  lab,
}) => {
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({ name: 'limit', tool: 'pay', amount: (args) => args.quantity, max: 5 }),
    lv.budget({ name: 'looks', tool: 'look', amount: (args) => args.quantity, max: 5 }),
  ];
  await lab.worker({ hooks, replies: turns(order(1), [pay(9), look(9)]), options: { maxCachedWorkflows: 0 } });
  const [waits, vetoed] = [await lab.start(), await lab.start({ idle: '1h' })];
  const { request } = await lab.event(vetoed.id, 'approval');
  const { currentDetails } = await lab.temporal.workflow.getHandle(vetoed.id).query('__temporal_workflow_metadata');
  const sample = JSON.parse(/`({"id".*)`/.exec(currentDetails)[1]);
  await expect(lab.client.approve(sample.id, { by: sample.by })).rejects.toThrow('give your name');
  await lab.client.approve(request.id, { by: 'Ann', args: { quantity: 2 } });
  await vetoed.answer();

  const listed = async (filter) => (await collect(lab.client.runs({ agent: lab.name, ...filter }))).map(({ id }) => id);
  const searched = async (filter) => {
    const query = `WorkflowType = '${lab.name}' AND ${filter}`;
    return (await collect(lab.temporal.workflow.list({ query }))).map(({ workflowId }) => workflowId);
  };
  const patiently = { timeout: 60_000 };
  await expect.poll(() => listed({ waiting: true }), patiently).toEqual([waits.id]);
  await expect.poll(() => searched("LoopVetoWaiting = 'approval'"), patiently).toEqual([waits.id]);
  await expect.poll(() => listed({ vetoed: true }), patiently).toEqual([vetoed.id]);
  await expect.poll(() => searched("LoopVetoVetoed = 'yes'"), patiently).toEqual([vetoed.id]);

  const { events } = await lab.history(vetoed.id);
  const summaries = events.flatMap(({ userMetadata }) =>
    userMetadata?.summary ? JSON.parse(Buffer.from(userMetadata.summary.data)) : [],
  );
  expect(summaries).toContain('approved by Ann, edited to {"quantity":2}; allow order');
  expect(summaries).toContainEqual(
    expect.stringMatching(/^2 vetoes: 9 is over .*\(pay by limit\); 9 is over .*\(look by looks\)$/),
  );
});

test('the commands pause, resolve and export, and a spreadsheet reads each cell as text', async ({ lab }) => {
  const cli = (...args) => cliIn(scratchFolder())(...args, '--address', shared.address);
  await lab.worker({ tools: { order: crash }, replies: turns(order(1)) });
  const started = await cli('start', lab.name, 'Go.', '--wait');
  expect(started.stderr).toMatch(/may have happened: order.*\n.*loop-veto unknowns/);
  await firstUnknown(lab);
  const [{ id }] = (await cli('unknowns', '--agent', lab.name, '--json')).json();
  expect(await cli('resolve', id, '--not-happened', '--by', '=HYPERLINK("x")')).toMatchObject({ status: 0 });
  expect(await cli('pause', lab.name, '--tool', 'ordr', '--by', '007')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/no tool ordr\. Did you mean "order".*--force/),
  });
  expect(await cli('pause', lab.name, '--tool', 'ship', '--force', '--by', '007')).toMatchObject({ status: 0 });
  expect(await cli('resume', lab.name, '--tool', 'ship', '--by', 'Ann, "A"\nB')).toMatchObject({ status: 0 });

  const period = { agent: lab.name, since: '1h' };
  await until(async () => (await collect(lab.client.audit(period))).length === 4);
  const audit = (format) => cli('audit', '--agent', lab.name, '--since', '1h', format);
  expect((await audit('--json')).json()).toEqual(await collect(lab.client.audit(period)));
  const [header, call, resolution, pause, resume] = (await audit('--csv')).stdout.split('\r\n');
  expect(header).toBe(
    'time,kind,run,agent,tool,args,status,rule,reason,approver,idempotencyKey,user,tenant,proposed,answers',
  );
  expect(call).toContain('"order","{""quantity"":1}","unknown",,,,"');
  expect(resolution).toContain(`"not_happened",,,"'=HYPERLINK(""x"")"`);
  expect(pause).toContain(`"paused",,,"'007",`);
  expect(resume).toContain('"resumed",,,"Ann, ""A""\nB",');
});

test('of a run that rolls over while a request waits, only the open execution is listed as waiting', async ({
  lab,
}) => {
  await lab.worker({ hooks: askFirst, replies: [{ calls: [order(1)] }, 'One.', 'Two.', 'Three.', 'Ordered.'] });
  const { id } = await lab.start({ idle: '1h', rollover: { afterEvents: 20 } });
  const { request } = await lab.event(id, 'approval');
  for (const message of ['One?', 'Two?', 'Three?']) await lab.client.send(id, message);
  const query = `WorkflowId = '${id}' AND LoopVetoWaiting = 'approval'`;
  const waiting = async () => (await collect(lab.temporal.workflow.list({ query }))).map(({ status }) => status.name);
  await expect.poll(waiting, { timeout: 60_000 }).toEqual(['RUNNING']);
  await lab.client.approve(request.id, { by: 'Ada' });
  await expect.poll(waiting, { timeout: 60_000 }).toEqual([]);
  expect((await lab.client.trace(id)).executions).toBeGreaterThan(1);
});
