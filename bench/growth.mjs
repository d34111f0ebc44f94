// Whether loop-veto's own costs stay flat as runs get many.
import assert from 'node:assert/strict';
import path from 'node:path';
import { loadAgent } from '../dist/esm/worker/agent-folder.js';
import { agents, atOnce, figure, seconds, startWorker } from './rig.mjs';

/** 5,000 one-turn runs on one worker, with a back-test over the first 1,000. */
export async function many() {
  const worker = startWorker('loop-veto');
  for (let done = 1000; done <= 5000; done += 1000) {
    await atOnce(50, 1000, () => worker.run('local', 1));
    console.log(`after ${done} runs: ${figure((await worker.usage()).mb)} MB`);
    if (done === 1000) await backtest(done);
  }
  await worker.stop();
}

async function backtest(atLeast) {
  const agent = await loadAgent(path.join(import.meta.dirname, 'agents/local'));
  let report;
  const took = await seconds(async () => {
    report = await agents.backtest(agent);
  });
  assert.ok(report.runs >= atLeast - 50 && report.changes.length === 0);
  console.log(`back-test of ${report.runs} runs: ${figure(took)} s`);
}

/** 6,000 runs that wait for approval, on a worker that may cache 200. */
export async function waiting() {
  const worker = startWorker('loop-veto', { maxCachedWorkflows: 200 });
  const startAndWait = async () => {
    const { workflowId } = await worker.start('waiting', 1);
    for await (const { type } of agents.follow(workflowId)) if (type === 'approval') break;
  };
  for (let done = 1000; done <= 6000; done += 1000) {
    await atOnce(50, 1000, startAndWait);
    const { mb, cached } = await worker.usage();
    console.log(`${done} waiting: ${cached} cached, ${figure(mb)} MB`);
  }
  await worker.stop();
}
