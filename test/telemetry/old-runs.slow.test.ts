import path from 'node:path';
import { Worker } from '@temporalio/worker';
import { agentsPlugin } from 'loop-veto/worker';
import { expect, test } from 'vitest';
import { files, readJson } from '../format/recorded.js';
import { collect } from '../support/collector.js';
import { bundleOf, connection } from '../support/lab.js';

test('every stored history replays with tracing on', async () => {
  await connection();
  await collect();
  const { workflowBundle } = await agentsPlugin({ tools: [], telemetry: { content: true } }).configureWorker({
    workflowBundle: bundleOf(...['fixture', 'desk', 'errand', 'clerk'].map((name) => ({ name }))),
  });
  const agents = new Set();
  const sinks = {
    loopVetoSpans: { emit: { fn: ({ workflowType }) => agents.add(workflowType), callDuringReplay: true } },
  };
  const histories = files.map((file) => ({ workflowId: path.basename(file, '.json'), history: readJson(file) }));
  for await (const { error } of Worker.runReplayHistories({ workflowBundle, sinks }, histories)) {
    expect(error).toBeUndefined();
  }
  expect(agents).toContain('fixture');
});
