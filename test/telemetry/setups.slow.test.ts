import path from 'node:path';
import { trace } from '@opentelemetry/api';
import { ParentBasedSampler, TraceIdRatioBasedSampler } from '@opentelemetry/sdk-trace-node';
import { OpenTelemetryPlugin } from '@temporalio/interceptors-opentelemetry';
import { Worker } from '@temporalio/worker';
import { agentsPlugin, createWorker, scriptedModel } from 'loop-veto/worker';
import { afterEach, expect } from 'vitest';
import { collect } from '../support/collector.js';
import { bundleOf, test, until } from '../support/lab.js';
import { askFirst, order, turns } from '../support/shop.js';

afterEach(() => trace.disable());

test('with no SDK a worker gets no sink, and its open run goes on under one that has an SDK', async ({ lab }) => {
  const setup = { hooks: askFirst, replies: turns(order(1)) };
  const configure = () =>
    agentsPlugin({ tools: [lab.toolset(setup)] }).configureWorker({
      workflowBundle: bundleOf({ name: lab.name, ...setup }),
    });
  expect(await configure()).not.toHaveProperty('sinks');
  await lab.worker(setup);
  const { id, result } = await lab.start();
  await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);

  const collector = await collect();
  expect(await configure()).toHaveProperty('sinks');
  await lab.deploy(setup);
  await lab.client.approve(`${id}#1`, { by: 'ann' });
  await result();
  await lab.close();
  const names = (await collector.spans(id)).map(({ name }) => name.split(' ')[0]);
  expect(names).toEqual(['execute_tool', 'chat', 'invoke_agent']);
  await Worker.runReplayHistory({ workflowBundle: bundleOf({ name: lab.name, ...setup }) }, await lab.history(id), id);
});

test("the app's sampler keeps or drops a run whole", async ({ lab }) => {
  const collector = await collect({ sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0.5) }) });
  await lab.worker({ replies: ['Done.'] });
  const runs = await Promise.all(Array.from({ length: 24 }, () => lab.start()));
  await Promise.all(runs.map((run) => run.result()));
  await lab.close();
  const counts = await Promise.all(runs.map(async ({ id }) => (await collector.spans(id)).length));
  expect(new Set(counts)).toEqual(new Set([0, 2]));
});

test("createWorker traces a run beside Temporal's plugin, whose activity links to the call", async ({ lab }) => {
  const collector = await collect();
  // The plugin makes its workflows' spans in the shape of version 1 of the SDK.
  const ofWorkflows = [];
  const spanProcessor = { onEnd: (span) => ofWorkflows.push(span.name) };
  const worker = await createWorker({
    ...lab.base,
    agents: [path.join(import.meta.dirname, '../../examples/groceries')],
    taskQueue: lab.name,
    model: scriptedModel(turns({ tool: 'place_order', args: { item: 'milk', quantity: 1 } })),
    plugins: [new OpenTelemetryPlugin({ resource: { attributes: {} }, spanProcessor })],
  });
  const start = { taskQueue: lab.name, workflowId: lab.name, args: [{ prompt: 'Buy milk.' }] };
  await worker.runUntil(lab.temporal.workflow.execute('groceries', start));
  const spans = await collector.spans(lab.name);
  expect(spans.map(({ name }) => name.split(' ')[0])).toEqual(['chat', 'execute_tool', 'chat', 'invoke_agent']);
  expect(ofWorkflows).toContain('RunWorkflow:groceries');
  const activity = (await collector.spans()).find(({ name }) => name === 'RunActivity:place_order');
  expect(activity.links).toMatchObject([{ traceId: spans[1].traceId, spanId: spans[1].spanId }]);
});
