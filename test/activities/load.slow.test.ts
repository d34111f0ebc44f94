// A worker whose model is slow, and whose runs are many.
import { Worker } from '@temporalio/worker';
import { AgentClient } from 'loop-veto/client';
import { agentsPlugin, createWorker, liveModel, scriptedModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { cliIn, example, writeFiles } from '../support/cli.js';
import { bundleOf, gate, scratchFolder, shared, test, unique, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { asks, says, startProvider, turnOf } from '../support/provider.js';
import { callsOf, order, statuses } from '../support/shop.js';

const promptOf = (body) => body.messages.at(-1).content;

/** A provider that holds each request until `answer` is called with its last message, or `answerAll`. */
async function slowProvider(reply = (_body) => says('Done.')) {
  const held = new Map();
  const all = gate();
  const closed = [];
  const { baseUrl, requests } = await startProvider((body) => async (response) => {
    response.on('close', () => closed.push(promptOf(body)));
    held.set(promptOf(body), gate());
    await Promise.race([all, held.get(promptOf(body))]);
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply(body).body));
  });
  return {
    baseUrl,
    closed,
    model: liveModel({ baseUrl, model: 'm' }),
    asked: () => requests.map(({ body }) => promptOf(body)),
    answer: (prompt) => held.get(prompt).open(),
    answerAll: () => all.open(),
  };
}

const pendingOf = async (lab, id) => (await lab.temporal.workflow.getHandle(id).describe()).raw.pendingActivities[0];

/** Starts a run, and waits until a worker has taken its model call. */
async function taken(lab, prompt) {
  const run = await lab.start({ prompt });
  await until(async () => (await pendingOf(lab, run.id))?.lastStartedTime);
  return run;
}

/** The files of an agent whose one tool is a write. */
const folder = (name) => ({
  [`${name}/agent.ts`]: `import { defineAgent } from 'loop-veto';
    import { z } from 'zod';
    const order = { description: 'Order.', input: z.object({ quantity: z.number() }) };
    export default defineAgent({ name: '${name}', instructions: 'Be brief.', tools: { order } });`,
  [`${name}/tools.ts`]: `import { defineTools } from 'loop-veto/worker';
    import agent from './agent.js';
    export default defineTools(agent, { order: () => 'Ordered.' });`,
});

/** A lab's own workers load their agent for each run, and other tests list every run of the usual namespace. */
async function withCrowdWorker(options, use) {
  const lab = await labInOwnNamespace();
  const dir = writeFiles(scratchFolder(), folder(lab.name));
  const worker = await createWorker({ ...lab.base, agents: [`${dir}/${lab.name}`], shutdownGraceTime: 0, ...options });
  await worker.runUntil(() => use(lab, worker));
}

async function startMany(lab, count) {
  const runs = [];
  const agents = new AgentClient(lab.native);
  while (runs.length < count) runs.push(await agents.start(lab.name, { prompt: `${runs.length}`, eager: true }));
  return runs;
}

describe('activity slots', () => {
  test('a worker holds 1,000 model calls at once', async () => {
    const provider = await slowProvider();
    await withCrowdWorker({ model: provider.model }, async (lab) => {
      const runs = await startMany(lab, 1000);
      await until(() => provider.asked().length === 1000);
      expect([new Set(provider.asked()).size, provider.closed]).toEqual([1000, []]);
      provider.answer('999');
      expect((await runs[999].result()).output).toBe('Done.');
    });
  });

  const tuner = { tunerOptions: { targetMemoryUsage: 0.9, targetCpuUsage: 0.9 } };
  test.for([
    ['nothing', {}, { numSlots: 4000 }],
    ['a number of slots', { maxConcurrentActivityTaskExecutions: 7 }, { numSlots: 7 }],
    ['a tuner', { tuner }, { type: 'resource-based' }],
  ])('createWorker and agentsPlugin respect a user who set %s', async ([_what, options, slots], { lab }) => {
    const model = scriptedModel(['Done.']);
    const plugins = [agentsPlugin({ tools: [lab.toolset({})], model })];
    for (const create of [
      (base) => createWorker({ ...base, agents: [example('groceries')], model }),
      (base) => Worker.create({ ...base, workflowBundle: bundleOf({ name: lab.name }), plugins }),
    ]) {
      const worker = await create({ ...lab.base, taskQueue: unique('slots'), ...options });
      await worker.runUntil(async () => expect(worker.options.tuner.activityTaskSlotSupplier).toMatchObject(slots));
    }
  });
});

describe('a cap on model calls', () => {
  test('holds up no write while more calls wait than Temporal has slots by default', async () => {
    const provider = await slowProvider((body) => (promptOf(body) === 'Order.' ? asks(order(3)) : says('Done.')));
    await withCrowdWorker({ model: provider.model, maxConcurrentModelCalls: 1 }, async (lab, worker) => {
      const writer = await taken(lab, 'Order.');
      await startMany(lab, 150);
      await until(() => worker.getStatus().numInFlightNonLocalActivities === 151);
      provider.answer('Order.');
      await until(async () => statuses(callsOf(await lab.client.trace(writer.id)))[0] === 'done');
      expect(provider.asked()).toEqual(['Order.', expect.any(String)]);
    });
  });

  test("lets a call wait past its timeout and a worker's longest silence, on its first attempt", async ({ lab }) => {
    const release = gate();
    const script = scriptedModel(['Done.']);
    // A model's timeout is read as each call begins, so the first call has a long one and the second a short one.
    const model = { ...script, attempts: 1, complete: (request) => release.then(() => script.complete(request)) };
    await lab.worker({ model, maxConcurrentModelCalls: 1 });
    const first = await taken(lab, 'First.');
    const second = await taken(lab, 'Second.');
    model.timeoutMs = 5000;
    const beats = new Set();
    await until(async () => beats.add(String((await pendingOf(lab, second.id)).lastHeartbeatTime?.seconds)).size > 3);
    expect((await pendingOf(lab, second.id)).attempt).toBe(1);
    release.open();
    for (const run of [first, second]) expect((await run.result()).output).toBe('Done.');
  });

  test('never asks the model for a run that was cancelled while it waited, and keeps the order', async ({ lab }) => {
    const provider = await slowProvider();
    const ended = [];
    const execute = (context) => (input, next) => next(input).finally(() => ended.push(context.info));
    const interceptors = { activity: [(context) => ({ inbound: { execute: execute(context) } })] };
    await lab.worker({ model: provider.model, maxConcurrentModelCalls: 1, options: { interceptors } });
    const runs = [];
    for (const prompt of ['a', 'b', 'c', 'd']) runs.push(await taken(lab, prompt));
    const [cancelled] = runs.splice(1, 1);
    await lab.client.cancel(cancelled.id);
    await expect(cancelled.result()).rejects.toMatchObject({ ended: 'cancelled' });
    await until(() =>
      ended.some(({ isLocal, workflowExecution }) => !isLocal && workflowExecution.workflowId === cancelled.id),
    );
    provider.answerAll();
    await Promise.all(runs.map((run) => run.result()));
    expect(provider.asked()).toEqual(['a', 'c', 'd']);
  });

  test("puts a rule's question ahead of the turns that wait", async ({ lab }) => {
    const provider = await slowProvider((body) =>
      promptOf(body) === 'a' && turnOf(body) === 1 ? asks(order(3)) : says('Yes.'),
    );
    const hooks = (lv) => [{ name: 'asking', pre: (_call, run) => lv.note(run.askModel({ prompt: 'Wise?' })) }];
    await lab.worker({ model: provider.model, maxConcurrentModelCalls: 1, hooks });
    const runs = [];
    for (const prompt of ['a', 'b', 'c']) runs.push(await taken(lab, prompt));
    provider.answer('a');
    await until(async () => {
      const pending = await pendingOf(lab, runs[0].id);
      return /question/i.test(pending?.activityType.name) && pending.lastHeartbeatTime;
    });
    provider.answerAll();
    await Promise.all(runs.map((run) => run.result()));
    expect(provider.asked().slice(0, 4)).toEqual(['a', 'b', 'Wise?', 'c']);
  });

  test('in the CLI is one for all the agents of a process', async ({ lab }) => {
    const provider = await slowProvider();
    const names = [lab.name, unique('other')];
    const cli = cliIn(writeFiles(scratchFolder(), Object.assign(...names.map(folder))));
    const flags = ['--model', 'm', '--base-url', provider.baseUrl, '--address', shared.address];
    const worker = cli('worker', ...names, ...flags, '--max-concurrent-model-calls', '1');
    try {
      const first = await taken(lab, 'a');
      const second = await lab.client.start(names[1], { prompt: 'b' });
      await until(async () => (await pendingOf(lab, second.id))?.lastHeartbeatTime);
      expect(provider.asked()).toEqual(['a']);
      provider.answerAll();
      for (const run of [first, second]) expect((await run.result()).output).toBe('Done.');
    } finally {
      await worker.stop();
    }
  });
});

describe.concurrent("a model call's heartbeats", () => {
  test('are none for a call of ten seconds', async ({ lab }) => {
    let beats = 0;
    const counting = (context) => {
      const { heartbeat } = context;
      context.heartbeat = () => heartbeat(void beats++);
      return {};
    };
    const interceptors = { activity: [counting] };
    const script = scriptedModel(['Done.']);
    const tenSeconds = () => new Promise((resolve) => setTimeout(resolve, 10_000));
    const model = { ...script, complete: (request) => tenSeconds().then(() => script.complete(request)) };
    await lab.worker({ model, options: { interceptors } });
    // A worker that is slow at the wrong moment sends one.
    await until(async () => {
      beats = 0;
      expect((await (await lab.start()).result()).output).toBe('Done.');
      return beats === 0;
    });
  });

  test("bring the cancel of a run that is on another worker, which closes the provider's request", async ({ lab }) => {
    const provider = await slowProvider();
    await lab.worker({ model: provider.model, options: { enableNonLocalActivities: false } });
    await lab.worker({ model: provider.model, options: { workflowBundle: undefined } });
    const run = await lab.start();
    await until(() => provider.asked().length === 1);
    await lab.client.cancel(run.id);
    await expect(run.result()).rejects.toMatchObject({ ended: 'cancelled' });
    await until(() => provider.closed.length === 1);
    expect(provider.asked()).toHaveLength(1);
  });
});
