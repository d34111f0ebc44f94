// What a worker makes of Temporal's own settings: bundles, codecs, plugins and versions.
import { setTimeout as sleep } from 'node:timers/promises';
import { CompleteAsyncError } from '@temporalio/activity';
import { Worker } from '@temporalio/worker';
import { AgentClient } from 'loop-veto/client';
import { agentsPlugin, createWorker, defineTools, memoryStream, scriptedModel } from 'loop-veto/worker';
import { afterEach, describe, expect, vi } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { example, ROOT, writeFiles } from '../support/cli.js';
import codec from '../support/codec.js';
import { bundleOf, labTest, logs, scratchFolder, test, until } from '../support/lab.js';
import { callsOf, order, pay, turns } from '../support/shop.js';

afterEach(() => vi.unstubAllEnvs());

const pluginOf = (lab, options) =>
  agentsPlugin({ tools: [lab.toolset({})], model: scriptedModel(['Done.']), ...options });

describe('in a bundle of your own', () => {
  /** A scratch folder has no packages above it. */
  const webpackConfigHook = (config) => ({
    ...config,
    resolve: { ...config.resolve, modules: [...config.resolve.modules, `${ROOT}/node_modules`] },
  });
  const readsCap = (lv) => {
    let max = 1000;
    try {
      max = Number(globalThis.process?.env.LOOP_VETO_CAP ?? max);
    } catch {}
    return [lv.maxCalls({ name: 'cap', max })];
  };

  test('a variable that is read at loading stops the worker, however the bundle is given', async ({ lab }) => {
    vi.stubEnv('LOOP_VETO_CAP', '1');
    const { code } = bundleOf({ name: lab.name, hooks: readsCap });
    const dir = writeFiles(scratchFolder(), {
      'bundle.js': code,
      'workflows.js': 'export const cap = globalThis.process?.env.LOOP_VETO_CAP ?? 1000;',
    });
    for (const source of [
      { workflowBundle: { code } },
      { workflowBundle: { codePath: `${dir}/bundle.js` } },
      { workflowsPath: `${dir}/workflows.js`, bundlerOptions: { webpackConfigHook } },
    ]) {
      const starting = Worker.create({ ...lab.base, taskQueue: lab.name, ...source, plugins: [pluginOf(lab)] });
      await expect(starting).rejects.toThrow('process.env.LOOP_VETO_CAP cannot be read');
    }
  });

  test('a variable that is read in a hook stops the call', async ({ lab }) => {
    vi.stubEnv('LOOP_VETO_CAP', '1');
    const hooks = (lv) => [
      {
        name: 'cap',
        pre: () => (Number(globalThis.process?.env.LOOP_VETO_CAP ?? 1000) < 8 ? lv.veto('No.') : undefined),
      },
    ];
    const { trace } = await lab.run({ hooks, replies: turns(order(8)) });
    expect(lab.ran).toEqual([]);
    expect(JSON.stringify(trace)).toContain('process.env.LOOP_VETO_CAP cannot be read');
  });

  test('other workflows get no `process`, and the build id owes nothing to the variables', async ({ lab }) => {
    const dir = writeFiles(scratchFolder(), { 'workflows.js': 'export const own = async () => typeof process;' });
    const start = (options) => Worker.create({ ...lab.base, taskQueue: lab.name, ...options });
    const own = await start({
      workflowsPath: `${dir}/workflows.js`,
      bundlerOptions: { webpackConfigHook },
      plugins: [pluginOf(lab)],
    });
    const run = lab.temporal.workflow.execute('own', { workflowId: lab.name, taskQueue: lab.name });
    expect(await own.runUntil(run)).toBe('undefined');

    const ids = [];
    for (const variable of ['LOOP_VETO_ONE', 'LOOP_VETO_TWO']) {
      vi.stubEnv(variable, 'set');
      const worker = await start({ workflowBundle: bundleOf({ name: lab.name }), plugins: [pluginOf(lab)] });
      ids.push(await worker.runUntil(async () => worker.options.buildId));
    }
    expect(ids[1]).toBe(ids[0]);
  });
});

describe('with a codec', () => {
  const sealedTest = labTest(() => ({ namespace: 'sealed', dataConverter: { payloadCodecs: [codec] } }));

  sealedTest("a prebuilt bundle keeps a failed run's message out of history", async ({ lab }) => {
    const model = { timeoutMs: 10_000, attempts: 1, complete: () => Promise.reject(new Error('CONFIDENTIAL')) };
    const { id, result } = await lab.run({ model });
    expect(result.message).toContain('CONFIDENTIAL');
    const request = { namespace: 'sealed', execution: { workflowId: id } };
    const stored = JSON.stringify(await lab.temporal.workflowService.getWorkflowExecutionHistory(request));
    expect(stored).toContain('workflowExecutionFailedEventAttributes');
    expect(stored).not.toContain('CONFIDENTIAL');
  });

  test('a worker does not run if a later plugin adds the codec', async ({ lab }) => {
    const late = {
      name: 'late',
      configureWorker: (options) => ({ ...options, dataConverter: { payloadCodecs: [codec] } }),
    };
    const worker = await Worker.create({ ...lab.base, taskQueue: lab.name, plugins: [pluginOf(lab), late] });
    await expect(worker.runUntil(async () => {})).rejects.toThrow('List that plugin before agentsPlugin');
  });

  /** Its calls finish out of order, and it tags each payload with the run that it is for. */
  let calls = 0;
  const slowly = (convert) => async (payloads, context) => {
    await sleep([30, 15, 0][calls++ % 3]);
    return payloads.map((payload) => convert(payload, context));
  };
  const tagging = {
    encode: slowly((payload, { workflowId }) => ({
      ...payload,
      metadata: { ...payload.metadata, run: Buffer.from(workflowId ?? '') },
    })),
    decode: slowly(({ metadata: { run, ...metadata }, data }, { workflowId = '' }) => {
      if (run && String(Buffer.from(run)) !== workflowId) throw new Error('This is for another run');
      return { metadata, data };
    }),
  };
  const twoCodecs = labTest(() => ({ namespace: 'sealed', dataConverter: { payloadCodecs: [codec, tagging] } }));

  twoCodecs('deltas travel encoded, and arrive in order', async ({ lab }) => {
    const reply = 'One two three four five six CONFIDENTIAL.';
    const stream = memoryStream();
    const done = new AbortController();
    const published = [];
    await stream.subscribe(`loop-veto:sealed:${lab.name}`, (message) => published.push(message), done.signal);
    const plugins = [pluginOf(lab, { model: scriptedModel([reply]), stream })];
    await lab.worker({ replies: [reply], options: { plugins } });
    const deltas = await new AgentClient(lab.temporal, { stream }).deltas(lab.name, done.signal);
    await (await lab.start({ id: lab.name })).result();

    let text = '';
    for await (const delta of deltas) {
      text += delta.text;
      if (text.length >= reply.length) break;
    }
    done.abort();
    expect([text, published.length]).toEqual([reply, 7]);
    const readable = published.join().replace(/[\w+/=]{16,}/g, (part) => Buffer.from(part, 'base64').toString());
    expect(readable).not.toContain('CONFIDENTIAL');
  });
});

test("createWorker bundles a plugin's workflow interceptors, whichever way it adds them", async ({ lab }) => {
  const logging = (message) => `import { log } from '@temporalio/workflow';
    export const interceptors = () => ({ inbound: [{ execute: (input, next) => (log.info(${message}), next(input)) }] });`;
  const dir = writeFiles(scratchFolder(), { 'worker.ts': logging("'by the worker'"), 'bundler.ts': logging('WORDS') });
  const pluginSaying = (words) => ({
    name: 'tracing',
    configureWorker: (options) => ({ ...options, interceptors: { workflowModules: [`${dir}/worker.ts`] } }),
    configureBundler: (options) => ({
      ...options,
      workflowInterceptorModules: [...options.workflowInterceptorModules, `${dir}/bundler.ts`],
      webpackConfigHook: (config) => ({
        ...config,
        plugins: [
          ...config.plugins,
          (compiler) => new compiler.webpack.DefinePlugin({ WORDS: `'${words}'` }).apply(compiler),
        ],
      }),
    }),
  });
  for (const words of ['by the bundler', 'after a change']) {
    const worker = await createWorker({
      ...lab.base,
      agents: [{ dir: example('groceries'), tools: defineTools(groceries, { place_order: () => 'ordered' }) }],
      model: scriptedModel(['Done.']),
      taskQueue: lab.name,
      plugins: [pluginSaying(words)],
    });
    await worker.runUntil(async () =>
      (await lab.client.start(groceries, { prompt: 'Go.', taskQueue: lab.name })).result(),
    );
    expect(logs.map(({ message }) => message)).toEqual(expect.arrayContaining(['by the worker', words]));
  }
});

test('under worker versioning with a pinned default, a chat and its ledger move to the new version', async ({
  lab,
}) => {
  const hooks = (lv, { max, key }) => [
    lv.budget({ name: 'all', tool: 'order', amount: (args) => args.quantity, max: 50, per: () => key, window: '1h' }),
    { name: 'most', pre: ({ args }) => (args.quantity > max ? lv.veto('Too many.') : undefined) },
  ];
  const replies = [...turns(order(8)), ...turns(order(7), order(2))];
  const { workflowService } = lab.temporal;
  async function release(buildId, max) {
    const version = { deploymentName: lab.name, buildId };
    const workerDeploymentOptions = { version, useWorkerVersioning: true, defaultVersioningBehavior: 'PINNED' };
    await lab.worker({ hooks, params: { max, key: lab.name }, replies, options: { workerDeploymentOptions } });
    const request = { namespace: 'default', ...version };
    await until(() => workflowService.setWorkerDeploymentCurrentVersion(request).catch(() => false));
  }
  await release('old', 10);
  await lab.client.chat(lab.name, { id: lab.name, message: 'Go.' });
  const query = `TaskQueue = '${lab.name}'`;
  const list = async () => (await workflowService.listWorkflowExecutions({ namespace: 'default', query })).executions;
  const executions = await until(async () => (await list()).length === 2 && list());
  const versioning = () =>
    Promise.all(
      executions.map(async ({ execution }) => {
        const { raw } = await lab.temporal.workflow.getHandle(execution.workflowId).describe();
        return raw.workflowExecutionInfo.toJSON().versioningInfo;
      }),
    );
  expect((await versioning()).map(({ behavior }) => behavior)).toEqual(
    Array(2).fill('VERSIONING_BEHAVIOR_AUTO_UPGRADE'),
  );

  await release('new', 5);
  await until(async () => {
    const request = { namespace: 'default', deploymentName: lab.name };
    const { workerDeploymentInfo } = await workflowService.describeWorkerDeployment(request);
    return workerDeploymentInfo.toJSON().routingConfigUpdateState !== 'ROUTING_CONFIG_UPDATE_STATE_IN_PROGRESS';
  });
  await lab.client.chat(lab.name, { id: lab.name, message: 'More.' });
  expect(lab.quantities).toEqual([8, 2]);
  expect((await versioning()).map(({ deploymentVersion }) => deploymentVersion.buildId)).toEqual(['new', 'new']);
});

test('a tool that throws CompleteAsyncError is told what to do instead, and is not tried again', async ({ lab }) => {
  const throws = () => Promise.reject(new CompleteAsyncError());
  const { trace } = await lab.run({ tools: { order: throws, pay: throws }, replies: turns(order(1), pay(2)) });
  const unknown = { status: 'unknown', lastFailure: expect.stringContaining('return later({ timeout })') };
  expect(callsOf(trace)).toMatchObject([unknown, unknown]);
  expect(lab.quantities).toEqual([1, 2]);
});
