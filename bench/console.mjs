// Times each page of the console while many runs wait for approval. It needs a build, and no other package.
// Usage: node bench/console.mjs [runs]
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { consoleHandler } from '../dist/esm/http.js';
import { agents, atOnce, figure, median, seconds, server, startWorker } from './rig.mjs';

const LOADS = 7;
const runs = Number(process.argv[2] ?? 1000);
assert(Number.isSafeInteger(runs) && runs > 0, 'The number of runs must be a whole number above 0.');

const handler = consoleHandler({ agents, authorize: () => ({ name: 'bench' }) });
async function load(query) {
  const response = await handler(new Request(`http://localhost/${query}`));
  assert.equal(response.status, 200);
  return response.text();
}

const worker = startWorker('loop-veto', { maxCachedWorkflows: 200 });
try {
  await atOnce(50, runs, async () => {
    const { workflowId } = await worker.start('waiting', 1);
    for await (const { type } of agents.follow(workflowId)) if (type === 'approval') break;
  });
  // Temporal's list of runs can lag behind them.
  while (!(await load('')).includes(`>${runs} call`)) await setTimeout(500);
  const last = (await agents.approvals()).at(-1);
  const search = `?${new URLSearchParams({ view: 'approvals', q: last.run })}`;
  assert.match(await load(search), / 1 found/);

  const pages = {
    'approvals, first page': '?view=approvals',
    'approvals, last page': `?${new URLSearchParams({ view: 'approvals', after: last.deadline })}`,
    'approvals, a search': search,
    "a request's page": `?${new URLSearchParams({ request: last.id })}`,
    pauses: '?view=pauses',
    'unknown writes': '?view=unknowns',
    "a run's trace": `?view=trace&run=${last.run}`,
  };
  for (const [name, query] of Object.entries(pages)) {
    const times = [];
    while (times.length < LOADS) times.push(await seconds(() => load(query)));
    console.log(`${runs} waiting, ${name}: median ${figure(median(times))} s, slowest ${figure(Math.max(...times))} s`);
  }
} finally {
  await worker.stop();
  await server.stop();
}
