// What a turn costs on Temporal Cloud, by the rules at https://docs.temporal.io/cloud/actions.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../dist/esm/cli/embedded/ports.js';
import { CONTENDERS, figure, inFlight, seconds, startWorker, table, temporal, typeFor } from './rig.mjs';

const MODEL_MS = 10_000;
const ONE_EACH = [
  'workflowExecutionStarted',
  'workflowExecutionSignaled',
  'workflowExecutionUpdateAccepted',
  'upsertWorkflowSearchAttributes',
  'timerStarted',
];

/** An activity counts for each attempt, and all the local activities of a workflow task count as one. */
function actionsIn({ events }) {
  const all = (kind) => events.flatMap((event) => event[`${kind}EventAttributes`] ?? []);
  const attempts = all('activityTaskStarted').reduce((sum, { attempt }) => sum + attempt, 0);
  const locals = all('markerRecorded').filter(({ markerName }) => markerName === 'core_local_activity');
  const tasks = new Set(locals.map((marker) => String(marker.workflowTaskCompletedEventId)));
  return attempts + tasks.size + ONE_EACH.flatMap(all).length;
}

/** Heartbeats and queries leave no event, so they are read from the worker's count of its requests. */
async function unrecorded(metrics) {
  const text = await (await fetch(`http://${metrics}/metrics`)).text();
  const counts = text.matchAll(
    /^temporal_request\{.*operation="(?:RecordActivityTaskHeartbeat|QueryWorkflow)".* (\d+)$/gm,
  );
  assert.match(text, /^temporal_request\{/m);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Half of what a run of three turns costs more than a run of one. */
async function aTurn(contender) {
  const metrics = `127.0.0.1:${await freePort(0)}`;
  const worker = startWorker(contender, { modelMs: MODEL_MS, metrics });
  const cost = async (calls) => {
    const recorded = actionsIn(await (await worker.run(typeFor(contender), calls)).fetchHistory());
    return { recorded, sent: await unrecorded(metrics) };
  };
  const [short, long] = [await cost(0), await cost(2)];
  await worker.stop();
  return [(long.recorded - short.recorded) / 2, (long.sent - 2 * short.sent) / 2];
}

async function cancelling() {
  const worker = startWorker('loop-veto', { modelMs: 60_000 });
  const handle = await worker.start('write', 1);
  while (inFlight.now === 0) await sleep(10);
  const ended = await seconds(() => handle.cancel().then(() => assert.rejects(handle.result())));
  const closed = await seconds(async () => {
    while (inFlight.now > 0) await sleep(10);
  });
  console.log(
    `\nA cancelled run ended after ${figure(ended)} s, and its model call after ${figure(ended + closed)} s.`,
  );
  await worker.stop();
}

export async function actions() {
  const counts = await Promise.all(CONTENDERS.map(aTurn));
  const row = table('Contender', 'In history', 'Heartbeats and queries', 'Actions a turn');
  for (const [index, [recorded, sent]] of counts.entries()) row(CONTENDERS[index], recorded, sent, recorded + sent);
  await cancelling();
}

/** The Actions in every workflow of the server. Visibility lags, so it is given time. */
async function allActions() {
  await sleep(3000);
  let sum = 0;
  for await (const { workflowId, runId } of temporal.workflow.list())
    sum += actionsIn(await temporal.workflow.getHandle(workflowId, runId).fetchHistory());
  return sum;
}

/** What a guard adds to a call, in the run and in its ledger. The model takes 2 s, so that no two requests go together. */
export async function claims() {
  const worker = startWorker('loop-veto', { modelMs: 2000 });
  let before = 0;
  async function cost(type, bytes) {
    await worker.run(type, 1, bytes);
    const [earlier, now] = [before, await allActions()];
    before = now;
    return now - earlier;
  }
  const plain = await cost('write');
  const row = table('Guard', 'Actions added to the first call on a key', 'To a later call');
  for (const [what, type] of Object.entries({ 'A shared budget': 'shared', 'A lock': 'locked' }))
    row(what, (await cost(type)) - plain, (await cost(type)) - plain);
  await worker.stop();
}
