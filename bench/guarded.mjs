// What the guards that reach outside a run cost. The runs with and without them take turns in every round.
import assert from 'node:assert/strict';
import { agents, atOnce, figure, median, seconds, startWorker, table } from './rig.mjs';

const ratioOf = (some, others) => median(some.map((each, round) => each / others[round])).toFixed(2);

async function inRounds(rounds, kinds, measure) {
  const samples = kinds.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, kind] of kinds.entries()) samples[index].push(await measure(kind));
  return samples;
}

/** 200 four-turn runs, 50 at once, without and with a shared budget under one key: 3 rounds. */
export async function ledger() {
  const workers = [];
  let [started, claims] = [0, 0];
  function run(type) {
    if (type === 'shared') claims += 4;
    return workers[started++ % workers.length].run(type, 4);
  }
  const row = table('Workers', 'Calls a second, no shared budget', 'One key for all', 'Ratio');
  for (const size of [1, 16]) {
    while (workers.length < size) workers.push(startWorker('loop-veto'));
    for (const type of ['write', 'shared']) await atOnce(16, 32, () => run(type));
    const callsASecond = async (type) => 800 / (await seconds(() => atOnce(50, 200, () => run(type))));
    const [none, oneKey] = await inRounds(3, ['write', 'shared'], callsASecond);
    row(size, figure(median(none)), figure(median(oneKey)), ratioOf(oneKey, none));
  }
  const [{ used }] = await agents.budgets();
  assert.equal(used, claims);
  await Promise.all(workers.map((worker) => worker.stop()));
}

/** Runs of one refund, one at a time, each for a new order: 61 rounds after 20 to warm up. */
export async function refund() {
  const worker = startWorker('loop-veto');
  let order = 0;
  const ms = async (type) => 1000 * (await seconds(() => worker.run(type, 1, ++order)));
  await inRounds(20, ['bare', 'refund'], ms);
  const [bare, guarded] = await inRounds(61, ['bare', 'refund'], ms);
  const row = table('ms a run', 'No hooks', 'A look-up, a lock and a shared budget', 'Ratio');
  row('loop-veto', figure(median(bare)), figure(median(guarded)), ratioOf(guarded, bare));
  const [{ used }] = await agents.budgets();
  assert.equal(used, 81);
  await worker.stop();
}
