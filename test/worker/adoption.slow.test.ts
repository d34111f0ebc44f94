import { Worker } from '@temporalio/worker';
import { agentsPlugin, createWorker, defineTools, scriptedModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import { freePort } from '../../dist/esm/cli/embedded/ports.js';
import groceries from '../../examples/groceries/agent.js';
import { kitchenWorker } from '../../examples/own-worker/worker.js';
import { example, writeFiles } from '../support/cli.js';
import { bundleOf, installRuntime, logs, scratchFolder, test, until } from '../support/lab.js';
import { limit, order, turns } from '../support/shop.js';

const metrics = `127.0.0.1:${await freePort()}`;
installRuntime({ metrics: { prometheus: { bindAddress: metrics } } });

const groceryTools = defineTools(groceries, { place_order: () => 'ordered' });
const groceryModel = scriptedModel(`${example('groceries')}/script.json`);

test("a team's workflow starts an agent as a child, on its own worker", async ({ lab }) => {
  const worker = await kitchenWorker(lab.base.connection, groceryTools, groceryModel);
  const restock = lab.temporal.workflow.execute('restock', {
    workflowId: lab.name,
    taskQueue: 'kitchen',
    args: ['north'],
  });
  expect(await worker.runUntil(restock)).toBe(12);

  const { events } = await lab.history(lab.name);
  const child = events.find((event) => event.childWorkflowExecutionStartedEventAttributes);
  const trace = await lab.client.trace(child.childWorkflowExecutionStartedEventAttributes.workflowExecution.workflowId);
  expect(trace).toMatchObject({
    ended: 'no_tool_calls',
    messages: { 1: { content: expect.stringContaining('north') } },
  });
});

test("two agents and the worker's own activity can all be named order", async ({ lab }) => {
  const names = [`${lab.name}-a`, `${lab.name}-b`];
  const worker = await Worker.create({
    ...lab.base,
    taskQueue: lab.name,
    workflowBundle: bundleOf(...names.map((name) => ({ name }))),
    activities: { order: async (text) => `not a tool, ${text}` },
    plugins: [
      agentsPlugin({
        tools: names.map((name) => lab.toolset({ name, tools: { order: () => name } })),
        model: scriptedModel(turns(order(1))),
      }),
    ],
  });
  await worker.runUntil(async () => {
    for (const name of names) {
      const { id, result } = await lab.client.start(name, { prompt: 'Go.', taskQueue: lab.name });
      await result();
      expect((await lab.client.trace(id)).messages[3].content).toBe(name);
    }
    const options = { workflowId: lab.name, taskQueue: lab.name, args: ['order'] };
    expect(await lab.temporal.workflow.execute('stranger', options)).toBe('not a tool, theirs');
  });
});

test('counters for verdicts, endings, tokens and unknown writes do not count replays', async ({ lab }) => {
  const replies = [
    { calls: [order(8), order(7)], usage: { input: 70 } },
    { text: 'Done.', usage: { input: 30 } },
  ];
  const tools = { order: () => Promise.reject(new Error('socket hang up')) };
  await lab.run({ hooks: limit, tools, replies, options: { maxCachedWorkflows: 0 } });
  const lines = (await (await fetch(`http://${metrics}/metrics`)).text()).split('\n');
  const value = (name, tag) =>
    lines
      .find((line) => [name, tag, lab.name].every((part) => line.includes(part)))
      ?.split(' ')
      .at(-1);
  expect([
    value('loop_veto_verdicts', 'verdict="allow"'),
    value('loop_veto_verdicts', 'verdict="veto"'),
    value('loop_veto_endings', 'ended="no_tool_calls"'),
    value('loop_veto_tokens', 'kind="input"'),
    value('loop_veto_unknown_writes', 'tool="order"'),
  ]).toEqual(['1', '1', '1', '100', '1']);
});

test("interceptors and Temporal's logger pass through", async ({ lab }) => {
  const source = `import { log } from '@temporalio/workflow';
    export const interceptors = () => ({ inbound: [{ execute: (input, next) => (log.info('intercepted'), next(input)) }] });`;
  const folder = writeFiles(scratchFolder(), { 'interceptors.ts': source });
  const seen = new Set();
  const activity = ({ info }) => ({
    inbound: { execute: (input, next) => seen.add(info.activityType) && next(input) },
  });
  const worker = await createWorker({
    ...lab.base,
    agents: [{ dir: example('groceries'), tools: groceryTools }],
    model: groceryModel,
    taskQueue: lab.name,
    interceptors: { workflowModules: [`${folder}/interceptors.ts`], activity: [activity] },
  });
  await worker.runUntil(async () =>
    (await lab.client.start(groceries, { prompt: 'Go.', taskQueue: lab.name })).result(),
  );
  expect([...seen].sort()).toEqual(['loop-veto:journal', 'loop-veto:model', 'place_order']);
  expect((await until(() => logs.find((entry) => entry.message === 'intercepted'))).meta.workflowType).toBe(
    'groceries',
  );
});
